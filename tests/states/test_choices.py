"""What is offered for a run that has gone wrong, or that a person thinks again about."""

from datetime import timedelta

import pytest

from slotcast.actions import decisions, outputs, review
from slotcast.context import Actor, Role
from slotcast.sandbox import Status
from slotcast.support.errors import ForbiddenError
from tests.notices.support import asking
from tests.posts.support import BLUESKY, THREADS, add, listed, published
from tests.support import automation, moment
from tests.web.support import client, ok, served


def shown(app):
    return app.json("runs", "show", app.runs()[0]["id"])


def offered(app):
    return set(shown(app)["actions"])


@pytest.fixture
def lost(app):
    """A one-off post that PostFast accepted, and then failed to publish."""
    id_ = add(app, at="2027-03-01T11:00Z")
    app.sandbox.postfast.fail_publishing("The platform was down", THREADS)
    app.tick()
    app.at("11:20")
    app.tick()
    app.sandbox.postfast.publish_normally(THREADS)
    assert listed(app)[0]["state"] == "failed"
    assert {"retry", "move", "mark_published", "skip"} <= offered(app)
    return id_


@pytest.mark.parametrize(
    ("command", "state", "posts"),
    [
        (("runs", "retry"), "published", 1),
        (("post", "publish"), "published", 1),
        (("post", "move", "--at", "2027-03-01T11:40Z"), "published", 1),
        (("runs", "skip"), "skipped", 0),
        (("post", "cancel"), "cancelled", 0),
    ],
)
def test_a_post_that_postfast_failed_is_the_persons_to_decide(app, lost, command, state, posts):
    assert "may be out" in app(*command, lost)
    app.run_until("12:00", every=timedelta(minutes=10))
    assert (listed(app)[0]["state"], len(published(app))) == (state, posts)


def test_a_post_that_postfast_failed_can_be_marked_as_published(app, lost):
    app("runs", "mark-published", lost)
    app.tick()
    assert (listed(app)[0]["state"], len(app.sandbox.calls("postfast.create"))) == ("published", 1)


def test_a_slot_that_postfast_failed_is_sent_again_to_that_account_alone(each_database, app):
    app.apply(automation(accounts=[THREADS, BLUESKY], max_late_minutes=5))
    app.sandbox.postfast.fail_publishing("The platform was down", BLUESKY)
    app.tick()
    app.at("11:20")
    app.tick()
    app.sandbox.postfast.publish_normally(BLUESKY)
    assert "runs retry" in app("why", app.run()["id"])
    app("runs", "retry", app.run()["id"])
    app.tick()
    app.at("11:40")
    app.tick()
    assert len(published(app)) == len({post.account_id for post in published(app)}) == 2


def test_no_edit_or_pause_sends_again_what_may_be_out(app):
    app.apply(automation("09:00", generation_lead_minutes=1380))
    app.sandbox.fail("postfast.create", Status(500), times=None)
    app.run_until("03:00", day=1, every=timedelta(hours=1))
    assert [pub["code"] for pub in app.run()["publications"]] == ["unconfirmed"]
    app.sandbox.clear("postfast.create")
    app.apply(automation("09:00", generation_lead_minutes=1380, content={"scripts": [{"posts": ["Other words"]}]}))
    app.tick()
    app("automation", "pause", "tips")
    app("automation", "resume", "tips")
    app.run_until("03:02", day=1)
    assert (app.posts, app.run()["status"]) == ([], "failed")
    assert "may be out" in app("runs", "retry", app.run()["id"])
    app.run_until("03:06", day=1)
    assert [post.content for post in app.posts] == ["Other words"]


@pytest.fixture
def half_failed(app):
    app.apply(automation(accounts=[THREADS, BLUESKY]))
    app.sandbox.fail("postfast.create", Status(400), times=1)
    app.tick()
    assert sorted(pub["status"] for pub in app.run()["publications"]) == ["failed", "scheduled"]
    return app.run()["id"]


@pytest.mark.parametrize(("action", "status"), [("skip", "skipped"), ("regenerate", "ready_for_review")])
def test_with_one_account_failed_the_other_can_still_be_stopped(app, half_failed, action, status):
    assert action in offered(app)
    app("runs", action, half_failed)
    app.tick()
    assert (app.run()["status"], app.posts) == (status, [])


def test_with_one_account_failed_a_correction_goes_to_both(app, half_failed):
    app("runs", "edit", half_failed, "--post", "Corrected")
    app.tick()
    assert [post.content for post in app.posts] == ["Corrected"] * 2


def test_a_refused_post_is_corrected_and_then_retried(app):
    app.apply(automation())
    app.sandbox.fail("postfast.create", Status(400), times=1)
    app.tick()
    app("runs", "edit", app.run()["id"], "--post", "Corrected")
    app.tick()
    assert app.posts == []
    app("runs", "retry", app.run()["id"])
    app.tick()
    assert [post.content for post in app.posts] == ["Corrected"]


@pytest.mark.parametrize("mode", ["review", "auto"])
def test_a_scheduled_post_can_be_edited_and_sent_back(app, mode):
    app.apply(automation(posting_mode=mode))
    app.tick()
    app("runs", "approve", id_ := app.run()["id"])
    app.tick()
    app("runs", "edit", id_, "--post", "Second thoughts")
    app.tick()
    assert [(post.content, post.scheduled_at) for post in app.posts] == [("Second thoughts", moment("11:00"))]
    app("runs", "unapprove", id_)
    app.apply(automation(posting_mode=mode, accounts=[THREADS, BLUESKY]))
    app.tick()
    assert (app.run()["status"], app.posts) == ("ready_for_review", [])
    app("runs", "approve", id_)
    app.tick()
    assert [post.content for post in app.posts] == ["Second thoughts"] * 2


def test_a_post_for_a_paused_account_cannot_be_approved(app):
    app.apply(automation(posting_mode="review"))
    app.tick()
    app("account", "pause", THREADS)
    assert "approve" not in offered(app)
    app("runs", "approve", app.run()["id"], fails=True)
    app("account", "resume", THREADS)
    app.tick()
    assert "approve" in offered(app)


@pytest.mark.parametrize(("at", "label"), [("2027-03-01T12:00Z", "Approve"), (None, "Post now")])
def test_a_draft_from_an_idea_is_reviewed_in_telegram(app, at, label):
    add(app, "--idea", "Why naps help", text=None, at=at)
    app.tick()
    (message,) = asking(app)
    assert list(message.buttons) == [label, "Reject", "Regenerate"]
    app.sandbox.telegram.press(message, label)
    app("worker")
    assert len(app.posts) == 1


def test_a_role_limits_what_is_offered_and_what_is_allowed(app):
    app.apply(automation(posting_mode="review"))
    app.tick()
    id_, writer = app.run()["id"], app.ctx.acting_as(Actor("Wen", Role.WRITER))
    assert outputs.show(app.ctx.acting_as(Actor("Vic", Role.VIEWER)), id_).actions == []
    assert outputs.show(writer, id_).actions == ["edit", "regenerate"]
    with pytest.raises(ForbiddenError):
        decisions.approve(writer, id_)
    decisions.approve(app.ctx, id_)
    with pytest.raises(ForbiddenError):
        review.edit(writer, id_, review.RunEdit(posts=["Unreviewed"]))


def test_the_pages_offer_a_failed_post_what_the_api_does(app, lost):
    with served(app.ctx) as url, client(url, app.ctx) as api:
        pages = {path: api.get(path).text for path in (f"/runs/{lost}", "/posts", "/?view=week")}
        assert all(
            f"/api/runs/{lost}/{action}" in pages[f"/runs/{lost}"] for action in ("retry", "skip", "mark-published")
        )
        assert not any(f"/api/runs/{lost}/{action}" in pages[f"/runs/{lost}"] for action in ("approve", "regenerate"))
        assert f"/api/posts/{lost}/cancel" in pages["/posts"] and f"/api/runs/{lost}/retry" in pages["/?view=week"]
        assert ok(api.get(f"/api/posts/{lost}"))["may_be_out"]
        ok(api.post(f"/api/runs/{lost}/retry"))
