from datetime import timedelta
from threading import Event

import pytest

from slotcast.actions import owners
from slotcast.notify import heartbeat
from slotcast.sandbox import Trickle
from slotcast.scheduler import passes
from slotcast.worker import upkeep
from slotcast.worker.loop import Worker
from tests.notices.support import second_owner, watching
from tests.reliability.processes import wait_for
from tests.support import automation, moment


def test_a_monitor_that_answers_is_not_mentioned(ctx, sandbox, caplog):
    ctx.settings.slotcast_heartbeat_url = f"{sandbox.openrouter.local_url}/v1/models"
    heartbeat.beat(ctx, "worker")
    assert len(sandbox.calls()) == 1 and "HEARTBEAT" not in caplog.text


@pytest.mark.parametrize("ending", ["", "\x7f"], ids=["trickles", "unusable address"])
def test_a_broken_monitor_neither_holds_nor_stops_the_beat(ctx, sandbox, monkeypatch, caplog, ending):
    monkeypatch.setattr(heartbeat, "PING_SECONDS", 0.2)
    sandbox.fail("openrouter.models", Trickle(60))
    ctx.settings.slotcast_heartbeat_url = f"{sandbox.openrouter.local_url}/v1/models{ending}"
    heartbeat.beat(ctx, "worker")
    assert "Could not reach SLOTCAST_HEARTBEAT_URL" in caplog.text


def test_a_duty_that_hangs_stops_neither_the_beat_nor_the_other_duties(app, monkeypatch):
    release, hung, rounds = Event(), [], []

    def hang(_):
        hung.append(1)
        release.wait()

    def count(_):
        rounds.append(1)

    def last_beat():
        with app.ctx.db.connect() as conn:
            return heartbeat.last_ran(conn, "worker")

    monkeypatch.setattr(heartbeat, "BEAT_EVERY", timedelta(seconds=0.01))
    monkeypatch.setattr(upkeep, "DUTIES", [(hang, timedelta(minutes=1)), (count, timedelta(minutes=1))])
    with watching(app.ctx, 1):
        try:
            wait_for(lambda: hung and rounds and last_beat())
            app.at("11:40")
            wait_for(lambda: len(rounds) == 2 and last_beat() >= moment("11:40"))
        finally:
            release.set()
            assert len(hung) == 1


@pytest.mark.parametrize("stopped", ["scheduler", "worker"])
def test_a_stopped_function_is_reported_once_to_every_owner_with_posts_to_come(app, stopped):
    second_owner(
        app, TELEGRAM_BOT_TOKEN=app.ctx.key("TELEGRAM_BOT_TOKEN"), TELEGRAM_CHAT_ID=app.ctx.key("TELEGRAM_CHAT_ID")
    )
    owners.add(app.ctx, "idle")
    app.apply(automation("18:00", posting_mode="manual", accounts=[]))
    app("automation", "apply", "automations.json", "--owner", "bea")
    app.tick()
    for time in ("10:50", "11:00", "11:10", "11:20"):
        app.at(time)
        Worker(app.ctx).drain() if stopped == "scheduler" else passes.run_pass(app.ctx)
    told = {
        owner: f"{stopped} is not running" in app("alerts", "--owner", owner) for owner in ("default", "bea", "idle")
    }
    assert told == {"default": True, "bea": True, "idle": False}
    assert sum(f"{stopped} is not running" in message for message in app.messages) == 2
