"""A cause that is mended in time costs no post, and gives one alert."""

from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import select

from slotcast.actions.keys import set_key
from slotcast.context import open_context
from slotcast.runs.causes import CARRIES_ON, standing
from slotcast.sandbox.faults import Status
from slotcast.store import migrations
from slotcast.store.database import Database
from slotcast.store.tables import millis, runs
from slotcast.support import clock
from slotcast.support.reasons import Code
from tests.linkedin.support import ADA, alerts, connect, saying
from tests.posts.support import add, picture
from tests.support import automation, moment

TOPIC = {"topic": "Small habits for better sleep"}
ACCOUNT = "threads:@acme"
MINUTE = timedelta(minutes=1)
LAPSED = Status(400, body={"statusCode": 400, "message": "subscription.required"})


def codes(app):
    with app.ctx.db.connect() as conn:
        return list(conn.scalars(select(runs.c.code).order_by(runs.c.scheduled_for)))


def open_causes(app):
    with app.ctx.db.connect() as conn:
        return [cause.code for cause in standing(conn)]


def stopped_by(app, code, *documents):
    app.apply(*documents or [automation()])
    app.tick()
    assert (set(codes(app)), app.posts) == ({code}, [])


def went_out_on_time(app):
    assert app.times == [moment("11:00")]
    (alert,) = alerts(app)
    assert CARRIES_ON in alert
    assert "Restarted by itself" in app("runs", "show", app.run()["id"], "--json")


KEYS = pytest.mark.parametrize(
    ("name", "service", "settings"),
    [
        ("POSTFAST_API_KEY", "postfast", {}),
        ("OPENROUTER_API_KEY", "openrouter", {"content": TOPIC}),
        ("DEEPL_KEY", "deepl", {"translate": {"target": "DE"}}),
    ],
)


@KEYS
def test_a_refused_key_that_is_mended_outside(app, name, service, settings):
    app.sandbox.fail(f"{service}.*", 403 if service == "deepl" else 401, times=None)
    stopped_by(app, Code.KEY_REFUSED, automation(**settings))
    app.run_until("10:50", every=MINUTE)
    assert len(app.sandbox.calls(f"{service}.*")) <= 15
    app.sandbox.clear()
    app.run_until("10:52", every=MINUTE)
    went_out_on_time(app)


def test_storing_a_key_restarts_at_once(each_database, app, monkeypatch):
    monkeypatch.setenv("SLOTCAST_KEYRING", f"v1:{'k' * 43}")
    monkeypatch.delenv("POSTFAST_API_KEY")
    app.ctx = open_context()
    stopped_by(app, Code.NO_KEY)
    set_key(app.ctx, "POSTFAST_API_KEY", app.sandbox.postfast.key)
    assert app.run()["status"] == "accepted"
    app.tick()
    went_out_on_time(app)
    app.ctx.db.close()


def test_a_reconnected_account_gets_its_post_and_the_other_no_second_one(each_database, app):
    app.sandbox.postfast.disconnect(ACCOUNT)
    app.apply(automation(accounts=[ACCOUNT, "x:@acme"]))
    app.run_until("10:45", every=MINUTE)
    app.sandbox.postfast.reconnect(ACCOUNT)
    app.run_until("10:48", every=MINUTE)
    assert sorted(post.platform for post in app.posts) == ["threads", "x"]
    assert (app.run()["status"], len(alerts(app)), open_causes(app)) == ("posted", 1, [])


def test_a_one_off_that_failed_a_week_ahead(app):
    add(app, at="2027-03-07T12:00:00Z")
    app.sandbox.fail("postfast.*", 401, times=None)
    app.run_until("12:00", every=timedelta(minutes=20))
    assert codes(app) == [Code.KEY_REFUSED]
    app.sandbox.clear()
    app.run_until("12:10", every=timedelta(minutes=5))
    assert (app.times, len(alerts(app))) == ([moment("12:00", day=6)], 1)


def test_added_credit_is_found_by_trying_one_run_of_many(app):
    app.sandbox.fail("openrouter.complete", 402, times=None)
    stopped_by(app, Code.NO_CREDIT, *(automation(id=f"tips-{n}", content=TOPIC) for n in range(4)))
    app.run_until("10:50", every=MINUTE)
    assert len(app.sandbox.calls("openrouter.complete")) <= 4 + 7
    app.sandbox.clear()
    app.run_until("10:54", every=MINUTE)
    assert (app.times, len(alerts(app)), open_causes(app)) == ([moment("11:00")] * 4, 1, [])


def test_a_renewed_subscription(app):
    app.sandbox.fail("postfast.create", LAPSED, times=None)
    stopped_by(app, Code.SUBSCRIPTION_LAPSED)
    app.run_until("10:46")
    app.sandbox.clear()
    app.run_until("10:50")
    went_out_on_time(app)


def test_a_raised_cap_approves_nothing(app):
    app("spend", "--cap", "0")
    stopped_by(app, Code.SPEND_CAP, automation(content=TOPIC, posting_mode="review"))
    app("spend", "--no-cap")
    assert app.run()["status"] == "accepted"
    app.tick()
    assert (app.run()["status"], app.posts) == ("ready_for_review", [])


def test_photos_then_a_logo_are_added(app):
    picture("a.jpg", (1200, 900))
    stopped_by(app, Code.NO_PHOTOS, automation(kind="slideshow", images={"collection": "Rooms"}, look={"logo": "mark"}))
    app("collection", "add", "rooms", "a.jpg")
    app.tick()
    assert codes(app) == [Code.NO_ASSET]
    app("asset", "add", "mark", "a.jpg")
    app("jobs", "retry", app.jobs()[0]["id"])  # a person who also does this is not refused
    app("runs", "approve", app.run()["id"])
    app.tick()
    assert app.times == [moment("11:00")]


def test_added_scripts(app):
    scripts = [{"posts": ["Dim the lights"]}, {"posts": ["Walk at noon"]}]
    app.apply(automation("10:50", "11:00", content={"scripts": scripts[:1]}))
    app.tick()
    assert Code.RUN_OUT in codes(app)
    app.apply(automation("10:50", "11:00", content={"scripts": scripts}))
    app.tick()
    assert app.times == [moment("10:50"), moment("11:00")]


def test_a_renewed_linkedin_token_sends_a_held_post(app, monkeypatch):
    monkeypatch.setenv("SLOTCAST_KEYRING", f"v1:{'k' * 43}")
    app.ctx, linkedin = open_context(), app.sandbox.linkedin
    connect(linkedin.token())
    app.apply(saying())
    app.tick()
    app.sandbox.fail("linkedin.*", 401)
    app.at("11:00")
    app.tick()
    assert (codes(app), linkedin.posts) == ([Code.ACCOUNT_DOWN], [])
    app.at("11:05")
    connect(linkedin.token())
    app.tick()
    (alert,) = alerts(app)
    assert len(linkedin.posts) == 1 and ADA in alert
    app.ctx.db.close()


@pytest.mark.parametrize("when", ["10:45", "11:05"])
@pytest.mark.parametrize("stop", ["skip", "pause", "pause-all", "delete"])
def test_a_mend_revives_nothing_that_a_person_stopped(app, stop, when):
    app.sandbox.postfast.disconnect(ACCOUNT)
    stopped_by(app, Code.ACCOUNT_DOWN)
    app.at(when)
    commands = {"skip": ["runs", "skip", app.run()["id"]], "pause-all": ["pause-all"]}
    app(*commands.get(stop, ["automation", stop, "tips"]))
    app.sandbox.postfast.reconnect(ACCOUNT)
    app.run_until("11:15", every=timedelta(minutes=5))
    assert app.sandbox.calls("postfast.create") == []


def test_one_disconnection_gives_one_alert_and_every_lost_slot_is_named(each_database, app):
    app.sandbox.postfast.disconnect(ACCOUNT)
    app.apply(automation("11:00", "12:00", "13:00", max_late_minutes=10))
    app.run_until("13:40", every=timedelta(minutes=10))
    assert len(alerts(app)) == 2  # the cause, and the first loss
    app.sandbox.postfast.reconnect(ACCOUNT)
    app.run_until("14:10", every=timedelta(minutes=10))
    assert (len(alerts(app)), codes(app), app.posts) == (3, [Code.NOT_MENDED] * 3, [])
    assert all(run["id"] in "".join(alerts(app)) for run in app.runs())

    app.sandbox.postfast.disconnect(ACCOUNT)
    app.run_until("14:40", every=timedelta(minutes=10))
    assert len(alerts(app)) == 4


def test_accounts_that_fail_together_share_an_alert(app):
    names = [ACCOUNT, "x:@acme"]
    app.apply(automation("20:00", accounts=names))
    for name in names:
        app.sandbox.postfast.disconnect(name)
    app.tick()
    (alert,) = alerts(app)
    assert all(name in alert for name in names)


@KEYS
def test_upkeep_tells_of_a_refused_key_before_any_slot(app, name, service, settings):
    app.apply(automation("20:00", **settings))
    app.sandbox.fail(f"{service}.*", 401, times=None)
    app.tick()
    assert name in app.messages[0] and not app.runs()
    app.run_until("19:50", every=timedelta(hours=1))
    assert len(alerts(app)) == 1


def test_a_failure_stored_by_the_first_format_gets_its_cause():
    db, now = Database(None, Path("old")), millis(clock.now())
    said = "The collection 'rooms' has no images. Add some with `slotcast collection add rooms PATH`."
    with db.transaction() as conn:
        migrations.upgrade(conn, "0001")
        for id_, due in (("past", now - 10**9), ("to-come", now + 10**8)):
            conn.exec_driver_sql(
                "INSERT INTO runs (id, owner_id, kind, scheduled_for, status, reason, created_at) "
                "VALUES (?, 'default', 'slideshow', ?, 'failed', ?, 0)",
                (id_, due, said),
            )
        migrations.upgrade(conn)
        assert dict(conn.execute(select(runs.c.id, runs.c.code)).all()) == {"past": "error", "to-come": "no_photos"}
        assert [(cause.code, cause.target) for cause in standing(conn)] == [(Code.NO_PHOTOS, "rooms")]
    db.close()
