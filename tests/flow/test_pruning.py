"""Old files go, and a run that still waits for a person loses nothing by it."""

from pathlib import Path

from slotcast.content.model import RunContent
from slotcast.worker.pruning import NO_FILES
from tests.production.support import add_photos
from tests.support import automation


def slides(app, run):
    return [Path(file) for file in app.json("runs", "show", run["id"])["files"]]


def left_waiting(app, mode):
    """A run that nobody has looked at for 40 days, and the slides that it had."""
    add_photos()
    app.apply(automation(kind="slideshow", posting_mode=mode, images={"collection": "rooms"}))
    app.tick()
    run = app.json("runs", "show", app.run()["id"])
    files = slides(app, run)
    drawn = [file.read_bytes() for file in files]
    app.at("11:05")
    app.tick()
    app("automation", "pause", "tips")
    app.at("11:05", 40)
    app.tick()
    assert len(files) == 2 and not any(file.exists() for file in files)
    return run, drawn


def test_old_jobs_and_media_go_but_the_run_stays(each_database, app):
    app.apply(automation(kind="slideshow"))
    app.tick()
    files = slides(app, app.run())
    app.at("11:05")
    app.tick()
    app("automation", "pause", "tips")
    app.at("11:05", 40)
    app.tick()
    assert [file.exists() for file in files] == [False, False]
    assert (app.json("jobs", "list"), app.run()["status"]) == ([], "posted")


def test_an_approval_after_pruning_posts_what_was_seen(each_database, app):
    run, drawn = left_waiting(app, "review")
    assert app.json("runs", "show", run["id"])["version"] == run["version"]
    app("runs", "approve", run["id"])
    app.tick()
    (post,) = app.posts
    assert post.content == run["caption"]
    assert [app.sandbox.postfast.uploads[key] for key in post.media_keys] == drawn


def test_a_download_draws_the_slides_again_and_they_are_pruned_again(app):
    run, drawn = left_waiting(app, "manual")
    app("runs", "show", run["id"], "--out", "saved")
    assert [file.read_bytes() for file in sorted(Path("saved").glob("*.jpg"))] == drawn
    files = slides(app, run)
    app.at("11:05", 80)
    app.tick()
    assert [file.exists() for file in files] == [False, False]


def test_a_draft_keeps_the_picture_that_a_person_gave_it(app):
    add_photos()
    app("post", "add", "--text", "Hi", "--account", "threads:@acme", "--draft", "--media", next(Path().glob("*.jpg")))
    app.at("11:05", 40)
    app.tick()
    assert [file.exists() for file in slides(app, app.run())] == [True]


def test_only_fields_that_a_run_has_are_cleared():
    assert NO_FILES.keys() <= RunContent.model_fields.keys()
