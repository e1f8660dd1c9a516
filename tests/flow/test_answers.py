"""`why`, `doctor`, alerts and the watch that each function keeps on the other."""

from datetime import timedelta

import pytest

from slotcast.jobs import leases
from slotcast.runs import notices
from slotcast.sandbox import Status
from slotcast.support import clock
from slotcast.views import overview
from tests.support import automation


def test_why_follows_an_automation_from_paused_to_published(each_database, app):
    app.apply(automation(status="paused"))
    assert "not live" in app("why", "tips")
    app("automation", "resume", "tips")
    assert "scheduler is not running" in app("why", "tips")
    app("scheduler")
    assert "worker is not running" in app("why", "tips")
    app("worker")
    assert "scheduled for 2027-03-01 11:00 UTC" in app("why", app.jobs()[0]["id"])
    app.at("11:01")
    app.tick()
    assert "published at" in app("why", app.run()["id"])
    events = [event["text"] for event in app.json("runs", "show", app.run()["id"])["events"]]
    assert [text.split()[-1] for text in events] == [
        *("created", "generating", "generated", "sending", "scheduled", "posting", "published")
    ]
    app("automation", "pause", "tips")
    assert "is paused" in app("why", "tips")
    assert "No automation, run or job" in app("why", "nothing", fails=True)


def test_why_counts_the_jobs_ahead_and_names_the_lease_holder(each_database, app):
    app.apply(*(automation(f"11:0{number}", id=f"a{number}") for number in range(3)))
    app("scheduler")
    assert "waiting behind 2 jobs" in app("why", "a2")
    with app.ctx.db.connect() as conn:
        lease = leases.claim(conn, "host:42", 60)
    assert "lease held by host:42" in app("why", lease.id)


def test_why_names_a_missing_key_a_review_and_a_refusal(app, monkeypatch):
    app.apply(automation(), automation(id="reviewed", posting_mode="review"))
    app.sandbox.fail("postfast.create", Status(400, body={"message": "media.invalidMedia"}))
    app.tick()
    assert "awaiting review" in app("why", "reviewed")
    assert "media.invalidMedia" in app("why", "tips") and "runs retry" in app("why", "tips")
    monkeypatch.delenv("POSTFAST_API_KEY")
    assert "POSTFAST_API_KEY is missing" in app("why", "tips")


def test_doctor_passes_a_healthy_install_and_its_smoke_test_leaves_nothing(each_database, app):
    app.tick()
    checks = app.json("doctor", "--smoke")
    assert {check["state"] for check in checks} == {"ok"}
    names = {"database", "migrations", "media", "POSTFAST_API_KEY", "Telegram", "DEEPL_KEY", "scheduler", "worker"}
    assert names <= {check["name"] for check in checks}
    assert [(event.kind, event.post.status) for event in app.sandbox.postfast.history] == [
        ("create", "DRAFT"),
        ("delete", "DRAFT"),
    ]


@pytest.mark.parametrize("name", ["POSTFAST_API_KEY", "OPENROUTER_API_KEY", "DEEPL_KEY", "TELEGRAM_BOT_TOKEN"])
def test_doctor_names_a_bad_key_without_showing_it(app, monkeypatch, name):
    monkeypatch.setenv(name, "12345678:not-the-right-key")
    output = app("doctor", fails=True)
    assert name in next(line for line in output.splitlines() if line.startswith("failed"))
    assert "not-the-right-key" not in output


def test_doctor_fails_for_a_disconnected_account_in_use_and_a_function_gone_quiet(app):
    app.apply(automation("19:00"))
    app.tick()
    app.sandbox.postfast.disconnect("threads:@acme")
    app.at("12:00")
    failed = {check["name"] for check in app.json("doctor") if check["state"] == "failed"}
    assert {"threads:@acme", "scheduler", "worker"} <= failed


@pytest.mark.parametrize(("running", "quiet"), [("scheduler", "worker"), ("worker", "scheduler")])
def test_each_function_alerts_once_when_the_other_goes_quiet(app, running, quiet):
    app.tick()
    for _ in range(8):
        app.traveller.shift(timedelta(minutes=5))
        app(running)
    app.tick()
    (alert,) = app.messages
    assert f"The {quiet} is not running" in alert


def test_the_heartbeat_url_is_called_and_never_logged(app, monkeypatch, caplog):
    monkeypatch.setenv("SLOTCAST_HEARTBEAT_URL", f"{app.sandbox.postfast.url}/social-posts?secret-check-id")
    app("scheduler")
    assert len(app.sandbox.calls("postfast.list")) == 1
    assert "SLOTCAST_HEARTBEAT_URL" in caplog.text and "secret-check-id" not in caplog.text


def raise_alerts(app, count):
    with app.ctx.db.transaction() as conn:
        for number in range(count):
            notices.alert(conn, app.ctx, f"{clock.now()}:{number}", f"Incident {number}")


def test_a_few_alerts_go_singly_and_a_flood_becomes_a_digest(each_database, app):
    raise_alerts(app, 3)
    app.tick()
    assert sorted(app.messages) == ["Incident 0", "Incident 1", "Incident 2"]
    raise_alerts(app, 40)
    app.run_until("10:46")
    assert len(app.messages) == 4 and app.messages[-1].startswith("40 alerts")
    assert all(notice["sent_at"] for notice in app.json("alerts"))


def test_an_alert_outlasts_a_telegram_outage_and_causes_no_other(app):
    app.sandbox.fail("telegram.*", 502, times=None)
    raise_alerts(app, 1)
    app.run_until("20:00", every=timedelta(hours=2))
    app.sandbox.clear()
    app.run_until("20:04")
    assert [text.partition("\n")[0] for text in app.messages] == ["Incident 0"]

    app.sandbox.fail("telegram.*", 502, times=None)
    raise_alerts(app, 1)
    app.run_until("21:00", day=1, every=timedelta(hours=9))
    assert [job["status"] for job in app.jobs("send-backlog")] == ["queued"]
    assert len(app.json("alerts")) == 2 and app.sandbox.telegram.token not in app("jobs", "list", "--json")


def test_running_out_of_scripts_is_told_on_saving_and_again_days_before(app):
    scripts = [{"posts": [f"Post {number}"]} for number in range(7)]
    assert "running out" in app.apply(automation(id="short", status="live", content={"scripts": scripts[:1]}))
    app("automation", "delete", "short")
    assert "running out" not in app.apply(automation(content={"scripts": scripts}))
    for day in range(5):
        app.at("10:45", day)
        app.tick()
    (alert,) = app.messages
    assert "running out of scripts" in alert


def test_saving_a_live_automation_tells_what_would_make_it_fail_or_repeat(app, monkeypatch):
    monkeypatch.delenv("POSTFAST_API_KEY")
    said = app.apply(automation(kind="slideshow", images={"collection": "bedrooms"}))
    assert "POSTFAST_API_KEY is missing" in said and "bedrooms" in said and "twice" not in said
    assert "slotcast automation delete tips" in app.apply(automation(kind="slideshow", id="renamed"))


@pytest.mark.usefixtures("each_database")
def test_an_accounts_next_post_is_the_one_that_waits_for_review(app):
    def next_post():
        items = overview.of_accounts(app.ctx).model_dump(mode="json")["items"]
        return next(item["next_post_at"][:16] for item in items if item["name"] == "threads:@acme")

    app.apply(automation(posting_mode="review"))
    app.tick()
    assert next_post() == "2027-03-01T11:00"
    app("runs", "skip", app.run()["id"])
    assert next_post() == "2027-03-02T11:00"
