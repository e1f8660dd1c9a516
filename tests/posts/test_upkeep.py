from pathlib import Path

from slotcast.actions import backups
from slotcast.context import open_context
from slotcast.worker.pruning import prune
from tests.posts.support import THREADS, add, picture, published


def test_a_post_that_was_sent_after_the_backup_is_not_sent_again(app, monkeypatch, tmp_path):
    add(app)
    app("backup", "backup.zip")
    app.tick()
    monkeypatch.setenv("SLOTCAST_HOME", str(tmp_path / "restored"))
    app("restore", "backup.zip")
    app.ctx = open_context()
    backups.lift(app.ctx)
    app.run_until("12:10")
    app.ctx.db.close()
    assert len(published(app)) == 1


def test_the_files_of_an_import_stay_until_its_last_post_is_old(app):
    rows = [f"Hello,{day}T09:00Z,{THREADS},{picture('a.jpg')}" for day in ("2027-03-02", "2029-03-02")]
    Path("posts.csv").write_text("\n".join(["text,at,account,media", *rows]))
    app("post", "import", "posts.csv")
    for post, day, kept in zip(app.json("post", "list"), (400, 1200), (1, 0), strict=True):
        app("post", "cancel", post["id"])
        app.at("12:00", day)
        prune(app.ctx)
        assert len(list(Path("home/media").rglob("*.jpg"))) == kept
