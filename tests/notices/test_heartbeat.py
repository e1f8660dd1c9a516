import pytest

from slotcast.actions.notify import heartbeat
from slotcast.sandbox import Trickle


def test_a_monitor_that_answers_is_not_mentioned(ctx, sandbox, caplog):
    ctx.settings.slotcast_heartbeat_url = f"{sandbox.openrouter.local_url}/v1/models"
    heartbeat.beat(ctx, "worker")
    assert len(sandbox.calls()) == 1 and "HEARTBEAT" not in caplog.text


@pytest.mark.parametrize("ending", ["", "\x7f"], ids=["trickles", "unusable address"])
def test_a_broken_monitor_neither_holds_nor_stops_the_beat(ctx, sandbox, monkeypatch, caplog, ending):
    monkeypatch.setattr(heartbeat, "PING_SECONDS", 0.2)
    sandbox.fail("openrouter.models", Trickle(3))
    ctx.settings.slotcast_heartbeat_url = f"{sandbox.openrouter.local_url}/v1/models{ending}"
    heartbeat.beat(ctx, "worker")
    assert "Could not reach SLOTCAST_HEARTBEAT_URL" in caplog.text
