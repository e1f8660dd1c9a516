"""A decision can be taken back until the post is out."""

import pytest

from slotcast.schemas.platforms import LIMITS
from tests.notices.support import asking, review
from tests.posts.support import BLUESKY, THREADS, add, listed, published
from tests.support import automation, moment

LINK = "https://www.threads.net/@acme/post/C1abcdefgh"


def statuses(app):
    return {pub["account"]: pub["status"] for pub in app.run()["publications"]}


def made(app, **changes):
    app.apply(automation(**changes))
    app.tick()
    return app.run()["id"]


@pytest.mark.parametrize("decision", ["skip", "reject"])
@pytest.mark.parametrize("mode", ["auto", "review"])
def test_a_scheduled_post_goes_out_after_all(each_database, app, decision, mode):
    app("runs", "approve", id_ := made(app, posting_mode=mode))
    app.tick()
    (before,) = app.posts
    assert f"runs reopen {id_}" in app("runs", decision, id_)
    assert app.posts == []
    app("runs", "reopen", id_)
    app.tick()
    assert [(post.content, post.scheduled_at) for post in app.posts] == [(before.content, moment("11:00"))]
    app("runs", "reopen", id_, fails=True)


@pytest.mark.parametrize(("mode", "status"), [("review", "ready_for_review"), ("manual", "awaiting_manual_post")])
@pytest.mark.parametrize("decision", ["skip", "reject", "mark-published"])
def test_a_waiting_post_waits_again_at_once(app, decision, mode, status):
    app("runs", decision, id_ := made(app, posting_mode=mode))
    app("runs", "reopen", id_)
    assert app.run()["status"] == status
    app("runs", "approve", id_)
    app.tick()
    assert len(app.posts) == 1


def test_a_slot_with_no_run_yet_is_reopened_for_every_account_and_made_at_its_usual_time(app):
    app.apply(automation("15:00", accounts=[THREADS, BLUESKY], per_account=True))
    app("runs", "skip", "tips", "--at", "2027-03-01T15:00Z")
    app("runs", "reopen", "tips", "--at", "2027-03-02T15:00Z", fails=True)
    app("runs", "reopen", "tips")
    app.tick()
    assert app.posts == []
    app.at("14:35")
    app.tick()
    assert app.times == [moment("15:00")] * 2


def test_reopening_never_posts_late(app):
    app("runs", "skip", id_ := made(app))
    app.at("11:05")
    app("runs", "reopen", id_)
    app.tick()
    assert (app.run()["status"], app.posts) == ("ready_for_review", [])


def test_a_post_of_a_paused_automation_carries_on_when_that_is_resumed(app):
    app("runs", "skip", id_ := made(app))
    app("automation", "pause", "tips")
    app("runs", "reopen", id_)
    app.tick()
    assert app.posts == []
    app("automation", "resume", "tips")
    app.tick()
    assert app.times == [moment("11:00")]


def test_a_script_that_went_to_a_later_slot_is_not_posted_twice(app):
    both = automation("11:00", "11:30", generation_lead_minutes=30)
    app.apply(both)
    app.tick()
    app("runs", "skip", id_ := app.runs()[0]["id"])
    app.at("10:58")
    app.apply(both | {"generation_lead_minutes": 60})
    app.tick()
    assert "afresh" in app("runs", "reopen", id_)
    app.tick()
    assert len({post.content for post in app.posts}) == 2


@pytest.mark.parametrize("decision", ["skip", "mark-published"])
def test_a_post_that_may_be_out_is_not_sent_again_by_reopening(app, decision):
    app.sandbox.postfast.fail_publishing("The platform was down", THREADS)
    id_ = made(app)
    app.at("11:10")
    app.tick()
    app("runs", decision, id_)
    app("runs", "reopen", id_)
    app.tick()
    shown = app.json("runs", "show", id_)
    assert (shown["state"], shown["may_be_out"], len(app.sandbox.calls("postfast.create"))) == ("failed", True, 1)
    assert "retry" in shown["actions"]


def test_a_one_off_post_takes_its_slot_again(app):
    app.apply(automation("12:00"))
    app("post", "cancel", id_ := add(app, "--next-slot", "tips", at=None))
    app("runs", "reopen", id_)
    app.at("11:45")
    app.tick()
    assert [(post.content, post.scheduled_at) for post in app.posts] == [("Hello there", moment("12:00"))]


def test_a_post_whose_day_has_filled_up_waits(app):
    app("post", "cancel", id_ := add(app, accounts=["x:@acme"]))
    for number in range(LIMITS["x"].daily_posts):
        add(app, text=f"Post {number}", accounts=["x:@acme"])
    app("runs", "reopen", id_)
    assert [post["state"] for post in listed(app) if post["id"] == id_] == ["draft"]


@pytest.mark.parametrize("made_first", [True, False])
def test_a_skip_follows_its_time_there_and_back(each_database, app, made_first):
    app.apply(automation("11:00"))
    if made_first:
        app.tick()
    app("runs", "skip", "tips")
    for time in ("11:05", "11:10", "11:00", "11:05"):
        assert "stays skipped" in app.apply(automation(time))
        app.at("10:45")
        app.tick()
        assert app.posts == []
    app("runs", "reopen", "tips")
    app.apply(automation("11:00"))
    app.tick()
    assert [(post.content, post.scheduled_at) for post in app.posts] == [("Tip 0: dim the lights", moment("11:00"))]


def test_a_skip_follows_a_time_that_is_moved_after_it_has_passed(app):
    app("runs", "skip", made(app))
    app.at("11:02")
    app.apply(automation("11:20"))
    app.tick()
    assert app.posts == []


@pytest.mark.parametrize("mode", ["manual", "review"])
def test_a_link_marks_its_own_platform_alone(each_database, app, mode):
    id_ = made(app, posting_mode=mode, accounts=[THREADS, BLUESKY])
    waiting = app.run()["status"]
    for _ in range(2):
        assert BLUESKY in app("runs", "mark-published", id_, "--url", LINK)
        app.tick()
        assert (app.run()["status"], statuses(app)) == (waiting, {THREADS: "published", BLUESKY: "pending"})
    app("runs", "approve", id_)
    app.tick()
    app.at("11:10")
    assert len(published(app)) == 1
    assert statuses(app) == {THREADS: "published", BLUESKY: "scheduled"}


def test_the_rest_is_marked_next_and_taking_that_back_forgets_the_links(app):
    id_ = made(app, posting_mode="manual", accounts=[THREADS, BLUESKY])
    app("runs", "mark-published", id_, "--url", LINK)
    app("runs", "mark-published", id_)
    assert (app.run()["status"], set(statuses(app).values())) == ("posted", {"published"})
    app("runs", "reopen", id_)
    assert (app.json("runs", "show", id_)["links"], set(statuses(app).values())) == ([], {"withdrawn"})


def test_a_rejection_is_undone_in_telegram(app):
    app.sandbox.telegram.press(review(app), "Reject")
    app("worker")
    (answer,) = asking(app)
    app.sandbox.telegram.press(answer, "Undo")
    app("worker")
    (again,) = asking(app)
    app.sandbox.telegram.press(again, "Approve")
    app("worker")
    assert app.times == [moment("11:00")]


def test_undo_leaves_telegram_after_an_hour(app):
    app.sandbox.telegram.press(review(app), "Reject")
    app("worker")
    app("worker")
    assert [list(message.buttons) for message in asking(app)] == [["Undo"]]
    app.at("12:00")
    app("worker")
    assert asking(app) == []
