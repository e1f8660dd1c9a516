"""A person's words are never replaced unasked, and those that are replaced can be brought back."""

import pytest

from slotcast.content.model import RunContent
from slotcast.content.revise import MOST_VERSIONS, in_place_of
from tests.posts.support import add
from tests.support import automation

MODEL = {"posting_mode": "review", "content": {"topic": "Sleep"}}


def made(app, **changes):
    app.apply(automation(**{"posting_mode": "review"} | changes))
    app.tick()
    return app.json("runs", "show", app.run()["id"])


def shown(app):
    return app.json("runs", "show", app.run()["id"])


@pytest.mark.parametrize("steps", [["edit"], ["approve"], ["edit", "approve"]])
@pytest.mark.parametrize(
    ("first", "then"),
    [
        (MODEL, {"content": {"topic": "Sleep", "audience": "New parents"}}),
        (MODEL, {"translate": {"target": "DE"}}),
        ({}, {"content": {"scripts": [{"posts": ["Quite another script"]}]}}),
        ({}, {"content": {"scripts": [{"posts": ["Tip 0: dim the lights!"]}]}}),
    ],
)
def test_an_edit_of_the_automation_spares_what_a_person_edited_or_approved(app, first, then, steps):
    id_ = made(app, **first)["id"]
    for step in steps:
        app("runs", step, id_, *(["--post", "My own words"] if step == "edit" else []))
    app.tick()
    before = shown(app)
    assert "keeps the words" in app.apply(automation(**{"posting_mode": "review"} | first | then))
    app.tick()
    status = before["status"] if first is MODEL else "ready_for_review"  # a changed script may hold a correction
    assert (shown(app)["version"], shown(app)["status"]) == (before["version"], status)
    app("automation", "pause", "tips")
    app("automation", "resume", "tips")
    app.tick()
    app("runs", "approve", id_)
    app.tick()
    assert [post.content for post in app.posts] == before["posts"]


def test_an_untouched_post_follows_its_automation_and_keeps_what_it_said(app):
    before = made(app)
    after = made(app, content={"scripts": [{"posts": ["Quite another script"]}]})
    assert (after["posts"], [each["posts"] for each in after["earlier"]]) == (
        ["Quite another script"],
        [before["posts"]],
    )


@pytest.mark.parametrize("worker_ran", [True, False])
@pytest.mark.parametrize("settings", [MODEL, {}])
def test_regenerate_can_be_taken_back(each_database, app, settings, worker_ran):
    first = made(app, **settings)
    app("runs", "edit", id_ := first["id"], "--post", "My own words")
    app("runs", "regenerate", id_)
    if worker_ran:
        app.tick()
    assert "My own words" in app("runs", "show", id_)
    app("runs", "revert", id_)
    app.tick()
    assert (shown(app)["posts"], shown(app)["status"]) == (["My own words"], "ready_for_review")
    app("runs", "revert", id_, "nonsense", fails=True)
    app("runs", "revert", id_, first["version"])
    app("runs", "approve", id_, "--version", first["version"])
    app.tick()
    assert [post.content for post in app.posts] == first["posts"]


def test_going_back_frees_the_other_script_and_draws_the_slides_again(app):
    first = made(app, kind="slideshow")
    app("runs", "regenerate", first["id"])
    app.tick()
    second = shown(app)
    app("runs", "revert", first["id"])
    assert (shown(app)["slides"], shown(app)["slide_files"]) == (first["slides"], first["slide_files"])
    assert app.json("generate", "tips")["slides"] == second["slides"]


def test_a_version_whose_script_another_post_has_is_refused(app):
    id_ = made(app)["id"]
    app("runs", "regenerate", id_)
    app.tick()
    app("runs", "approve", app.json("generate", "tips")["id"])
    assert "Another post" in app("runs", "revert", id_, fails=True)


def test_a_one_off_post_goes_back_to_its_earlier_text(app):
    app("post", "edit", id_ := add(app), "--text", "Second thoughts")
    app("post", "move", id_, "--at", "2027-03-01T13:00Z")
    app("runs", "revert", id_)
    app.tick()
    assert [post.content for post in app.posts] == ["Hello there"]


def test_versions_that_nobody_touched_are_forgotten_first():
    content = RunContent(posts=["Mine"], kept=True)
    for number in range(MOST_VERSIONS + 5):
        content = in_place_of(content, RunContent(posts=[str(number)]))
    assert (len(content.earlier), content.earlier[-1].posts) == (MOST_VERSIONS, ["Mine"])
