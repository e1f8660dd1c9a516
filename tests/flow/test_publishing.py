"""Unknown outcomes, outages, limits and confirmation."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from slotcast.accounts.client import postfast_for
from slotcast.providers.postfast_shapes import NewPost
from slotcast.publish import ledger
from slotcast.sandbox import Delay, Drop, Hold, RateLimit, Status
from slotcast.store.tables import jobs
from tests.support import automation, moment

pytestmark = pytest.mark.usefixtures("each_database")
HALF_MINUTE = timedelta(seconds=31)


def creates(app):
    return len(app.sandbox.calls("postfast.create"))


def publication(app):
    (only,) = app.run()["publications"]
    return only


@pytest.mark.parametrize("fault", [Drop(after=True), Status(502, after=True), Status(201, after=True, body=b"<html>")])
def test_a_stored_post_whose_reply_is_lost_is_adopted(app, fault):
    app.apply(automation())
    app.sandbox.fail("postfast.create", fault)
    app.tick()
    assert publication(app)["status"] == "sending"
    assert "looking it up" in app("jobs", "retry", app.jobs()[0]["id"], fails=True)
    app.run_until("10:42", every=HALF_MINUTE)
    assert (creates(app), app.run()["status"], publication(app)["post_id"]) == (1, "posted", app.posts[0].id)
    assert app.messages == []


def test_a_lost_request_is_sent_again_only_just_before_its_slot(app):
    app.apply(automation())
    app.sandbox.fail("postfast.create", Drop())
    app.tick()
    app.run_until("10:55", every=timedelta(minutes=5))
    assert creates(app) == 1
    app.run_until("10:57")
    assert (creates(app), app.times) == (2, [moment("11:00")])


def test_a_post_that_is_listed_late_is_adopted_at_the_second_look(app):
    app.sandbox.postfast.listing_delay = 60
    app.apply(automation(kind="slideshow"))
    app.sandbox.fail("postfast.create", Drop(after=True))
    app.tick()
    app.run_until("10:43", every=HALF_MINUTE)
    assert (creates(app), app.run()["status"]) == (1, "posted")


def test_a_post_that_surfaces_after_its_resend_is_swept_with_an_alert(app):
    app.sandbox.postfast.listing_delay = 18 * 60
    app.apply(automation())
    app.sandbox.fail("postfast.create", Drop(after=True))
    app.tick()
    app.sandbox.postfast.listing_delay = 0
    app.run_until("10:57", every=timedelta(minutes=6))
    assert len(app.posts) == 2
    app.run_until("11:02", every=timedelta(minutes=1))
    (alert,) = app.messages
    assert [post.status for post in app.posts] == ["PUBLISHED"] and "second copy" in alert
    assert publication(app)["status"] == "published"


def test_a_look_up_leaves_other_posts_at_the_same_time_alone(app):
    account = app.sandbox.postfast.account("threads:@acme").id
    postfast_for(app.ctx).create(NewPost(account, "Written in the dashboard", moment("11:00")))
    app.apply(automation())
    app.sandbox.fail("postfast.create", Drop())
    app.run_until("10:57", every=timedelta(minutes=4))
    assert len({post.content for post in app.posts}) == 2


def test_two_automations_with_the_same_words_and_time_each_keep_their_post(app):
    app.apply(automation(), automation(id="twin"))
    app.sandbox.fail("postfast.create", Drop())
    app.run_until("10:57", every=timedelta(minutes=4))
    assert {run["publications"][0]["post_id"] for run in app.runs()} == {post.id for post in app.posts}
    assert len(app.posts) == 2


@pytest.mark.parametrize(("route", "fault"), [("postfast.*", 503), ("postfast.*", Drop()), ("postfast.create", 500)])
def test_fifteen_minutes_of_outage_cost_no_slot_and_no_attempt(app, route, fault):
    app.at("10:29")
    app.apply(automation())
    app.sandbox.fail(route, fault, times=None)
    app.run_until("10:45")
    app.sandbox.clear()
    app.run_until("10:57", every=timedelta(minutes=4))
    assert (app.times, app.jobs()[0]["attempts"], app.messages) == ([moment("11:00")], 1, [])


def test_automatic_posting_stops_at_max_late_minutes(app):
    app.apply(automation(max_late_minutes=20))
    app.sandbox.fail("postfast.*", 503, times=None)
    app.run_until("11:18", every=timedelta(minutes=5))
    app.sandbox.clear()
    app.at("11:21")
    app.tick()
    assert (app.posts, app.run()["status"]) == ([], "ready_for_review")
    assert [message.split(":")[0] for message in app.messages] == ["Running late", "Not posted"]
    app("runs", "approve", app.run()["id"])
    app.tick()
    assert len(app.posts) == 1


def test_an_unknown_outcome_is_still_looked_up_after_its_run_gave_up(app):
    app.apply(automation(max_late_minutes=5))
    app.sandbox.fail("postfast.create", Drop(after=True))
    app.sandbox.fail("postfast.list", 503, times=None)
    app.run_until("11:08", every=timedelta(minutes=7))
    assert "looking it up" in app("runs", "approve", app.run()["id"], fails=True)
    app.sandbox.clear()
    app.run_until("11:14")
    assert (creates(app), app.run()["status"], publication(app)["status"]) == (1, "posted", "published")


def test_a_worker_that_comes_too_late_posts_no_burst(app):
    app.apply(automation())
    app("scheduler")
    app.at("13:00")
    app.tick()
    assert (app.posts, app.run()["status"], len(app.messages)) == ([], "missed", 1)


def test_one_disconnected_account_leaves_the_others_alone(app):
    app.sandbox.postfast.disconnect("x:@acme")
    app.apply(automation(accounts=["threads:@acme", "x:@acme", "bluesky:@acme"]))
    app.run_until("10:54", every=timedelta(minutes=7))
    (alert,) = app.messages
    assert sorted(post.platform for post in app.posts) == ["bluesky", "threads"]
    assert "x:@acme" in alert and "Reconnect" in alert

    app.sandbox.postfast.reconnect("x:@acme")
    app("jobs", "retry", app.jobs()[0]["id"])
    app.tick()
    assert (app.times, app.run()["status"]) == ([moment("11:00")] * 3, "posted")


def test_a_disconnection_is_reported_once_before_the_next_slot(app):
    app.apply(automation("19:00"))
    app.sandbox.postfast.disconnect("threads:@acme")
    app.run_until("11:30", every=timedelta(minutes=11))
    (alert,) = app.messages
    assert "threads:@acme" in alert and "19:00" in alert
    assert "disconnected" in app("why", "tips")


def test_a_misspelt_account_is_named_with_the_likely_one(app):
    app.apply(automation(accounts=["threads:@acne"]))
    app.tick()
    (alert,) = app.messages
    assert "Did you mean threads:@acme?" in alert
    app.apply(automation())
    app.tick()
    assert (app.times, app.run()["status"]) == ([moment("11:00")], "posted")


def test_a_rate_limit_holds_every_run_off_the_endpoint_and_costs_no_attempt(app):
    app.at("09:00")
    app.apply(automation(generation_lead_minutes=120), automation(id="later", generation_lead_minutes=110))
    app.sandbox.fail("postfast.create", RateLimit(3600))
    app.tick()
    app.run_until("09:59", every=timedelta(minutes=10))
    assert creates(app) == 1
    assert [job["attempts"] for job in app.jobs()] == [0, 0]
    assert "backing off until 2027-03-01 10:00" in app("why", app.jobs()[0]["id"])
    app.run_until("10:03")
    assert app.times == [moment("11:00")] * 2


def test_a_full_queue_waits_but_a_bad_key_is_dead_at_once(app, monkeypatch):
    app.apply(automation())
    app.sandbox.postfast.queue_size = 0
    app.tick()
    assert (app.jobs()[0]["status"], "queue is full" in app.jobs()[0]["last_error"]) == ("queued", True)
    monkeypatch.setenv("POSTFAST_API_KEY", "a-revoked-key-for-this-test")
    app.at("10:45")
    app("worker")
    (job,) = app.jobs()
    assert (job["status"], job["code"], job["target"]) == ("dead", "key_refused", "POSTFAST_API_KEY")
    assert "a-revoked-key" not in app("alerts")


def test_a_published_post_is_confirmed_with_the_platforms_id(app):
    app.apply(automation())
    app.tick()
    app.at("11:01")
    app.tick()
    assert (publication(app)["status"], publication(app)["platform_post_id"]) == (
        "published",
        app.posts[0].platform_post_id,
    )
    app.at("18:00")  # until about now, upkeep looks for copies of it
    calls = len(app.sandbox.calls("postfast.list"))
    app.run_until("20:00", every=timedelta(hours=1))
    assert len(app.sandbox.calls("postfast.list")) == calls


def test_a_failed_post_is_reported_and_never_sent_again(app):
    app.sandbox.postfast.fail_publishing("spam_risk")
    app.apply(automation())
    app.tick()
    app.at("11:01")
    app.tick()
    app.apply(automation(accounts=["threads:@acme", "x:@acme"]))
    app("runs", "approve", app.run()["id"], fails=True)
    app.tick()
    (alert,) = app.messages
    assert (creates(app), publication(app)["status"]) == (1, "failed") and "spam_risk" in alert


def test_a_post_still_scheduled_after_half_an_hour_is_flagged_once(app):
    app.sandbox.postfast.stall()
    app.apply(automation())
    app.tick()
    app.run_until("11:29", every=timedelta(minutes=8))
    assert app.messages == []
    app.run_until("12:30", every=timedelta(minutes=8))
    (alert,) = app.messages
    assert "overdue" in alert and "Overdue" in app("why", app.run()["id"])


def test_a_post_deleted_in_postfast_is_reported(app):
    app.apply(automation())
    app.tick()
    app.sandbox.postfast.remove(app.posts[0].id)
    app.at("11:31")
    app.tick()
    assert (publication(app)["status"], "no longer lists" in app.messages[0]) == ("failed", True)


def test_a_lead_of_zero_generates_at_the_slot_and_posts_as_soon_as_allowed(app):
    app.apply(automation(generation_lead_minutes=0))
    app.at("10:59")
    app.tick()
    assert app.posts == []
    app.at("11:00")
    app.tick()
    assert moment("11:02") <= app.times[0] <= moment("11:02:30")


def test_fifteen_minutes_without_the_model_cost_no_slot_and_no_attempt(app):
    app.at("10:29")
    app.apply(automation(content={"topic": "Sleeping well"}))
    app.sandbox.fail("openrouter.complete", 503, times=None)
    app.run_until("10:45")
    assert app.posts == [] and len(app.sandbox.calls("openrouter.complete")) > 3
    app.sandbox.clear()
    app.run_until("10:50")
    assert (app.times, app.jobs()[0]["attempts"], app.messages) == ([moment("11:00")], 1, [])


def test_an_account_that_was_reconnected_under_a_new_id_gets_no_second_post(app):
    postfast = app.sandbox.postfast
    postfast.disconnect("x:@acme")
    app.apply(automation(accounts=["threads:@acme", "x:@acme"]))
    app.tick()
    app.at("11:05")
    app.tick()
    postfast.disconnect("threads:@acme")
    postfast.add_account("threads", "twin").username = "acme"
    postfast.reconnect("x:@acme")
    app("jobs", "retry", app.jobs()[0]["id"])
    app.tick()
    assert (sorted(post.platform for post in app.posts), app.run()["status"]) == (["threads", "x"], "posted")


def test_a_worker_that_lost_its_lease_keeps_a_post_that_is_nearly_due(app):
    def lose_lease():
        with app.ctx.db.connect() as conn:
            conn.execute(update(jobs).where(jobs.c.status == "processing").values(lease_token="another's"))
        app.at("10:59:55")

    app.at("10:59:30")
    app.apply(automation())
    app.sandbox.fail("postfast.create", Hold(callback=lose_lease))
    app.tick()
    app.run_until("11:06")
    assert (app.times, publication(app)["status"], app.messages) == ([moment("11:00")], "published", [])


def test_a_worker_that_stalls_between_its_commit_and_its_request_sends_nothing(app, monkeypatch):
    def stall(conn, **values):
        monkeypatch.setattr(ledger, "add_send", add_send)
        app.at("10:40:45")
        stalled.append(add_send(conn, **values))
        return stalled[0]

    add_send, stalled = ledger.add_send, []
    monkeypatch.setattr(ledger, "add_send", stall)
    app.apply(automation())
    app.tick()
    with app.ctx.db.connect() as conn:
        assert ledger.send(conn, stalled[0].id).state == "closed"
    assert (creates(app), app.times) == (1, [moment("11:00")])


def test_a_post_that_is_listed_only_after_it_went_out_is_not_sent_again(app):
    app.sandbox.postfast.listing_delay = 170
    app.at("10:59:45")
    app.apply(automation())
    app.sandbox.fail("postfast.create", Drop(after=True))
    app.tick()
    app.sandbox.postfast.listing_delay = 0
    app.run_until("11:08")
    assert (creates(app), app.times, publication(app)["status"]) == (1, [moment("11:00")], "published")


def test_a_post_that_is_listed_only_after_both_copies_went_out_is_reported(app):
    app.sandbox.postfast.listing_delay = 20 * 60 + 20
    app.apply(automation())
    app.sandbox.fail("postfast.create", Drop(after=True))
    app.tick()
    app.sandbox.postfast.listing_delay = 0
    app.run_until("11:04", every=timedelta(seconds=40))
    assert [post.status for post in app.posts] == ["PUBLISHED"] * 2
    assert any("went out twice" in message for message in app.messages)


def test_many_threads_stop_at_zero_remaining_and_never_earn_a_429(app):
    app.sandbox.postfast.quotas["create"] = (180, 180, 7, 1260)
    app.sandbox.fail("postfast.create", Delay(0.05), times=None)
    app.apply(*(automation(id=f"a{n}", content={"scripts": [{"posts": [f"Post {n}"]}]}) for n in range(20)))
    app.tick()
    assert [call.status for call in app.sandbox.calls("postfast.create")] == [201] * 7
