"""Each function notes that it ran, and raises the alarm when the other has gone quiet."""

import logging
import random
import time
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import Connection

from slotcast.context import Context
from slotcast.notify import disk
from slotcast.runs import notices
from slotcast.store import last_runs, owners
from slotcast.support import clock
from slotcast.support.errors import SlotcastError

Name = Literal["scheduler", "worker"]
NAMES: tuple[Name, ...] = ("scheduler", "worker")
BEAT_EVERY = timedelta(seconds=30)
PING_SECONDS = 10.0
TELL_SECONDS = 30  # after this, the owners who are left hear at the next beat

log = logging.getLogger(__name__)


def quiet_after(ctx: Context) -> timedelta:
    """How long until a function counts as stopped. Both share it, so that a paused host raises no alert."""
    return 3 * max(ctx.functions.scheduler.cadence, ctx.functions.worker.cadence, timedelta(minutes=2))


def last_ran(conn: Connection, name: Name) -> datetime | None:
    row = last_runs.last(conn, name)
    return row.ran_at if row else None


def silence(conn: Connection, ctx: Context, name: Name) -> str | None:
    """A sentence if the function is not running."""
    ran_at = last_ran(conn, name)
    if ran_at and clock.now() - ran_at <= quiet_after(ctx):
        return None
    since = f"it last ran at {clock.show(ran_at)}" if ran_at else "it has never run"
    return f"The {name} is not running: {since}. Start `slotcast dev`, or call `slotcast {name}` from cron."


def beat(ctx: Context, name: Name) -> None:
    note(ctx, name)
    watch_other(ctx, name)


@disk.alarm_when_full()
def note(ctx: Context, name: Name) -> None:
    """The beat itself: one write, which waits for no outside service."""
    ctx.db.call(last_runs.beat, name, quiet_after(ctx))


def watch_other(ctx: Context, name: Name) -> None:
    """Tell every owner whose posts are at stake if the other function is quiet, and ping the monitor."""
    other: Name = "worker" if name == "scheduler" else "scheduler"
    with ctx.db.connect() as conn:
        text = _has_been_up(conn, ctx, name) and silence(conn, ctx, other)
        ping = ctx.settings.slotcast_heartbeat_url and last_runs.take_turn(conn, "heartbeat-url", BEAT_EVERY)
    if text:
        with ctx.db.transaction() as conn:
            incident, affected = f"quiet:{other}:{last_ran(conn, other)}", owners.with_posts_to_come(conn)
            for owner in affected:
                notices.alert(conn, ctx.for_owner(owner), incident, f"{text} Until then, no new posts go out.")
        if other == "worker":
            _deliver(ctx, incident, affected)
    if ping and ctx.settings.slotcast_heartbeat_url:
        _ping(ctx.settings.slotcast_heartbeat_url)


def _has_been_up(conn: Connection, ctx: Context, name: Name) -> bool:
    """Whether this function has run long enough to judge the other, which may be starting after the same outage."""
    mine = last_runs.last(conn, name)
    return mine is not None and mine.since <= clock.now() - quiet_after(ctx) <= mine.ran_at


def _deliver(ctx: Context, incident: str, affected: list[str]) -> None:
    """No worker is there to take the alerts' jobs. The order varies, so that a channel that hangs starves nobody."""
    from slotcast.notify.delivery import deliver

    give_up = time.monotonic() + TELL_SECONDS
    for owner in random.sample(affected, len(affected)):
        try:
            deliver(ctx.for_owner(owner), notices.notice_id(owner, incident))
        except SlotcastError as error:
            log.warning("Could not send the alert that the worker is not running: %s", error)
        if time.monotonic() > give_up:
            return


def _ping(url: str) -> None:
    import httpx

    from slotcast.providers import pools, transport

    try:
        status = transport.run(pools.exchange(httpx.Request("GET", url), PING_SECONDS)).status
        fault = None if httpx.codes.is_success(status) else f"status {status}"
    except (transport.NoAnswer, httpx.InvalidURL, ValueError) as error:
        fault = type(error).__name__  # its text may hold the address, which is a secret
    if fault:
        log.warning("Could not reach SLOTCAST_HEARTBEAT_URL (%s)", fault)
