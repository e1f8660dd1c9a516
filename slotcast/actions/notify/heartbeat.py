"""Each function notes that it ran, and raises the alarm when the other has gone quiet."""

import logging
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection

from slotcast import clock
from slotcast.context import Context
from slotcast.errors import SlotcastError
from slotcast.runs import notices
from slotcast.store import duties

Name = Literal["scheduler", "worker"]
NAMES: tuple[Name, ...] = ("scheduler", "worker")
BEAT_EVERY = timedelta(seconds=30)
PING_SECONDS = 10.0

log = logging.getLogger(__name__)


def quiet_after(ctx: Context) -> timedelta:
    """Two calls in a row have not come. One span serves both functions, so a pause of the whole host blames neither."""
    return 3 * max(ctx.functions.scheduler.cadence, ctx.functions.worker.cadence, timedelta(minutes=2))


def last_ran(conn: Connection, name: Name) -> datetime | None:
    row = duties.last(conn, name)
    return row.ran_at if row else None


def silence(conn: Connection, ctx: Context, name: Name) -> str | None:
    """A sentence if the function is not running."""
    ran_at = last_ran(conn, name)
    if ran_at and clock.now() - ran_at <= quiet_after(ctx):
        return None
    since = f"it last ran at {clock.show(ran_at)}" if ran_at else "it has never run"
    return f"The {name} is not running: {since}. Start `slotcast dev`, or call `slotcast {name}` from cron."


def beat(ctx: Context, name: Name) -> None:
    other: Name = "worker" if name == "scheduler" else "scheduler"
    with ctx.db.transaction() as conn:
        duties.beat(conn, name, quiet_after(ctx))
        incident = _other_is_quiet(conn, ctx, name, other)
        ping = ctx.settings.slotcast_heartbeat_url and duties.take_turn(conn, "heartbeat-url", BEAT_EVERY)
    try:
        if incident and other == "worker":  # no worker is there to take the alert's job
            from slotcast.actions.notify.delivery import deliver

            deliver(ctx, notices.notice_id(ctx.owner, incident))
    except SlotcastError as error:
        log.warning("Could not send the alert that the worker is not running: %s", error)
    if ping and ctx.settings.slotcast_heartbeat_url:
        _ping(ctx.settings.slotcast_heartbeat_url)


def _other_is_quiet(conn: Connection, ctx: Context, name: Name, other: Name) -> str | None:
    mine, text = duties.last(conn, name), silence(conn, ctx, other)
    # After both were down, whichever starts first gives the other time to start too.
    if not (text and mine) or clock.now() - mine.since < quiet_after(ctx):
        return None
    incident = f"quiet:{other}:{last_ran(conn, other)}"
    notices.alert(conn, ctx, incident, f"{text} Until then, no new posts go out.")
    return incident


def _ping(url: str) -> None:
    import httpx

    from slotcast.providers import transport

    try:
        status = transport.run(transport.exchange(httpx.Request("GET", url), PING_SECONDS)).status_code
        fault = None if httpx.codes.is_success(status) else f"status {status}"
    except (transport.NoAnswer, httpx.InvalidURL, ValueError) as error:
        fault = type(error).__name__  # its text may hold the address, which is a secret
    if fault:
        log.warning("Could not reach SLOTCAST_HEARTBEAT_URL (%s)", fault)
