"""Seeing an import first, correcting it, undoing it, and carrying posts elsewhere."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from tests.posts.support import BLUESKY, THREADS, add, listed, opened, picture, uploads
from tests.posts.test_import import CLEAN, EXPECTED, FORMS, START, load, saved


def sheet(status="ready", media="", comment="", more=""):
    return f"text,at,account,status,media,first comment\nHello,{START},{status},{media},{comment}\n{more}"


def imported(app, table, *options):
    return json.loads(load(app, table, *options, "--json"))


def only(app):
    (post,) = listed(app)
    return post["state"], post["first_comment"], [opened(app.ctx.media.get(key)).size for key in post["media"]]


def test_check_lists_each_row_with_its_problems(app):
    table = sheet(media=picture("a.jpg"), comment="More", more=f"Late,2020-01-01 09:00,{THREADS}\nOdd,soon,{THREADS}")
    lines = load(app, table, "--check", fails=True).splitlines()
    assert lines[1:5] == [
        f"row 2  new  Tue 02 Mar 2027 09:00 Europe/Rome  {THREADS}",
        *("    Hello", "    First comment: More", "    Media: a.jpg"),
    ]
    assert lines[5].startswith("row 3  refused  Wed 01 Jan 2020") and "past" in lines[7]
    assert lines[8].startswith("row 4  refused  soon") and "not a date" in lines[10]
    assert listed(app) == [] and not list(Path("home").rglob("*.jpg"))


def test_a_corrected_sheet_updates_its_posts_and_can_be_undone(each_database, app):
    load(app, sheet("draft", picture("a.jpg")))
    corrected = sheet("ready", picture("b.jpg", (800, 800)), "More")
    assert imported(app, corrected, "--check")["rows"][0]["outcome"] == "updated" and only(app)[0] == "draft"
    result = imported(app, corrected)
    assert (result["added"], result["updated"], only(app)) == (0, 1, ("planned", "More", [(800, 800)]))
    app.tick()
    assert [post.first_comment for post in app.posts] == ["More"]
    assert imported(app, corrected)["existing"] == 1
    app("post", "undo-import", result["id"])
    assert app.posts == [] and only(app) == ("draft", "", [(1200, 900)])
    assert imported(app, corrected)["updated"] == 1


def test_a_picture_saved_again_under_its_name_replaces_the_one_at_postfast(app):
    load(app, sheet(media=picture("a.jpg")))
    app.tick()
    load(app, sheet(media=picture("a.jpg", (800, 800))))
    app.tick()
    assert [opened(each).size for post in app.posts for each in uploads(app, post)] == [(800, 800)]
    Path("a.jpg").unlink()
    assert imported(app, sheet(media="a.jpg"))["existing"] == 1


def test_what_a_person_changed_stays_unless_the_sheet_changes_it_too(app):
    load(app, sheet("draft", comment="First"))
    app("post", "edit", listed(app)[0]["id"], "--first-comment", "Mine")
    assert "were kept in 1 post" in load(app, sheet("draft", comment="First"))
    load(app, sheet("ready", comment="First"))
    assert only(app) == ("planned", "Mine", [])


def test_drafts_stay_drafts_when_a_sheet_without_a_status_comes_again(app):
    load(app, CLEAN, "--draft")
    assert imported(app, CLEAN)["existing"] == 2 and all(post["draft"] for post in listed(app))


def test_a_row_does_not_change_a_post_that_other_accounts_share(app):
    add(app, text="Hello", at="2027-03-02T08:00Z", accounts=[THREADS, BLUESKY])
    assert "other accounts" in load(app, sheet("draft"), fails=True)


def test_undoing_cancels_all_but_what_went_out_and_importing_again_brings_them_back(each_database, app):
    table = CLEAN + f"Soon,2027-03-05 09:00,{THREADS}\n"
    mine, id_ = add(app, at=None), imported(app, table)["id"]
    app.tick()
    app.at("09:00", day=1)
    assert app.posts
    app.tick()
    assert "Cancelled 2 posts.\nLeft 1 post" in app("post", "undo-import", id_)
    assert [post["state"] for post in listed(app)] == ["draft", "published", "cancelled", "cancelled"]
    assert listed(app)[0]["id"] == mine and "no import" in app("post", "undo-import", id_, fails=True)
    again = imported(app, table)
    assert (again["added"], again["updated"], again["existing"]) == (0, 2, 1)
    assert [each["id"] for each in app.json("post", "imports")] == [again["id"]]
    app.tick()
    assert [post["state"] for post in listed(app)] == ["draft", "published", "scheduled", "planned"]


def test_an_export_with_media_and_an_overdue_draft_comes_back_once(app):
    add(app, "--draft", "--timezone", "Asia/Tokyo", text="Overdue")
    for name, size in (("a.jpg", (900, 900)), ("b.jpg", (800, 600))):
        add(app, "--media", picture(name, size), text="", at=None)
    app.at("09:00", day=2)
    app("post", "export", "posts.zip")
    app("owner", "add", "other")
    for owner, added in (("default", 0), ("other", 3), ("other", 0)):
        result = app.json("post", "import", "posts.zip", "--owner", owner)
        assert (result["added"], result["updated"]) == (added, 0)

    def kept(found):
        sizes = ([opened(app.ctx.media.get(key)).size for key in post["media"]] for post in found)
        return sorted(
            repr((p["text"], p["scheduled_for"], p["timezone"], s)) for p, s in zip(found, sizes, strict=True)
        )

    assert kept(app.json("post", "list", "--owner", "other")) == kept(listed(app))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
@pytest.mark.parametrize("form", ["xlsx", "csv:Text - txt - csv (StarCalc):44,34,76"], ids=["xlsx", "csv"])
@pytest.mark.parametrize("source", ["xlsx", "xlsx with two columns"])
def test_files_saved_by_libreoffice_give_the_same_posts(app, tmp_path, source, form):
    Path("plan.xlsx").write_bytes(FORMS[source])
    office = ["soffice", f"-env:UserInstallation={(tmp_path / 'office').as_uri()}", "--headless"]
    subprocess.run([*office, "--convert-to", form, "--outdir", "saved", "plan.xlsx"], check=True, capture_output=True)
    load(app, next(Path("saved").iterdir()).read_bytes())
    assert saved(app) == EXPECTED


def test_a_thread_with_wordings_pictures_and_alt_text_round_trips_and_can_be_corrected(app):
    def held(*options):
        (post,) = app.json("post", "list", *options)
        sizes = [
            [opened(app.ctx.media.get(key)).size for key in keys] for keys in (post["media"], *post["reply_media"])
        ]
        return post["text"], post["replies"], post["text_for"], post["alts"], post["first_comment"], sizes

    header = "at,account,Tweet 1,Tweet 2,Tweet 3,Text for Bluesky,Image,Media for post 3,Alt text(s),First comment"
    files = f"{picture('a.jpg')},{picture('b.jpg', (800, 800))}"
    table = f'{header}\n2027-03-02 09:00,{THREADS};{BLUESKY},One,"Tip 2",3 more,Short,{files},|| A square,a || b'
    load(app, table)
    expected = (
        "One",
        ["Tip 2", "3 more"],
        {"bluesky": ["Short"]},
        ["", "A square"],
        "a || b",
        [[(1200, 900)], [], [(800, 800)]],
    )
    assert held() == expected
    app("post", "export", "posts.zip")
    app("owner", "add", "other")
    app("post", "import", "posts.zip", "--owner", "other")
    assert held("--owner", "other") == expected and app.json("post", "import", "posts.zip")["existing"] == 1
    id_ = imported(app, table.replace("3 more", "Three").replace("b.jpg", "a.jpg"))["id"]
    assert (held()[1], held()[5][2]) == (["Tip 2", "Three"], [(1200, 900)])
    app("post", "undo-import", id_)
    assert held() == expected


def test_correcting_more_posts_takes_no_more_statements(app):
    def statements(days):
        def table(comment):
            rows = (f"Day {day},2027-05-{day:02} 09:00Z,{THREADS},{comment}\n" for day in days)
            return f"text,at,account,first comment\n{''.join(rows)}"

        load(app, table("Old"))
        made = []
        event.listen(Engine, "before_cursor_execute", count := lambda *_: made.append(1))
        try:
            assert imported(app, table("New"))["updated"] == len(days)
        finally:
            event.remove(Engine, "before_cursor_execute", count)
        return len(made)

    assert 0 < statements(range(3, 30)) <= statements(range(1, 3))
    assert {post["first_comment"] for post in listed(app)} == {"New"}


def test_a_post_that_was_published_by_hand_holds_up_neither_a_correction_nor_its_undoing(app):
    other = f"Other,2027-05-01 09:00Z,{THREADS},ready,,"
    load(app, sheet("draft", more=other))
    first = imported(app, sheet("draft", comment="One", more=f"{other}One"))
    app("runs", "mark-published", next(post["id"] for post in listed(app) if post["text"] == "Hello"))
    assert imported(app, sheet("draft", comment="Two", more=f"{other}One"), "--check")["updated"] == 0
    assert "put back 1.\nLeft 1 post" in app("post", "undo-import", first["id"])
