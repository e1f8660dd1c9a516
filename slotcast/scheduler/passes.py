"""One pass, and the loop of a process that stays up."""

import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from threading import Event

from sqlalchemy import select

from slotcast.context import Context
from slotcast.lifecycle import clock_watch
from slotcast.notify import disk, heartbeat, keyring_alerts
from slotcast.runs.planning import DUE_COLUMNS, Due, plan
from slotcast.store import holds
from slotcast.store.database import earliest
from slotcast.store.tables import automations
from slotcast.support import clock
from slotcast.support.errors import SlotcastError

PAGE = 1000
POLL_SECONDS = 0.2  # how soon an edit made by another process is noticed
HOLD_POLL_SECONDS = 2

log = logging.getLogger(__name__)


@disk.alarm_when_full()
def run_pass(ctx: Context, seconds: float | None = None, stop: Event | None = None) -> Counter[str]:
    """Plan what should start within two cadences. A pass that runs out of time leaves the rest to the next."""
    give_up = time.monotonic() + (seconds or ctx.functions.scheduler.timeout_seconds) * 0.9
    clock_watch.check(ctx)
    horizon = clock.now() + _reach(ctx)

    def plan_rest() -> Counter[str]:
        counts = Counter[str]()
        while not (stop and stop.is_set()):
            if time.monotonic() > give_up:
                return counts | Counter(out_of_time=1)
            counts.update(page := _plan_page(ctx, horizon))
            if not page["automations"]:
                break
        return counts

    counts = _plan_page(ctx, horizon)
    if counts["automations"] == PAGE:  # with two threads, one page is computed while the database writes another
        with ThreadPoolExecutor(1) as pool:
            beside = pool.submit(plan_rest)
            counts.update(plan_rest() + beside.result())
    elif counts["automations"]:
        counts.update(plan_rest())
    keyring_alerts.watch(ctx)
    heartbeat.beat(ctx, "scheduler")
    return counts


def _plan_page(ctx: Context, horizon: datetime) -> Counter[str]:
    due = select(*DUE_COLUMNS).where(automations.c.next_due_at <= horizon).order_by(automations.c.next_due_at)
    with ctx.db.transaction() as conn:
        # Threads and schedulers that run together take different pages.
        rows = conn.execute(due.limit(PAGE).with_for_update(skip_locked=True)).all()
        if holds.since(conn):  # asked second, so that no restore can commit between the two unseen
            return Counter(on_hold=1)
        return plan(conn, ctx, [(Due(*row), horizon) for row in rows]) if rows else Counter()


def summary(counts: Counter[str]) -> str:
    if counts["on_hold"]:
        return "scheduler: on hold after a restore; see `slotcast hold show`"
    line = f"scheduler: {counts['automations']} due, {counts['enqueued']} enqueued, {counts['missed']} missed"
    line += f", {counts['broken']} broken" if counts["broken"] else ""
    return line + ("; out of time, so the next pass continues" if counts["out_of_time"] else "")


def watch(ctx: Context, stop: Event, on_enqueued: Callable[[], None] = lambda: None) -> Counter[str]:
    """Pass whenever something comes due, until `stop` is set."""
    totals, next_beat = Counter[str](), 0.0
    while not stop.is_set():
        try:
            due = _next_due(ctx)
            if time.monotonic() >= next_beat or (due and due <= clock.now() + _reach(ctx)):
                counts = run_pass(ctx, stop=stop)
                if counts["on_hold"] and not totals["on_hold"]:
                    log.warning("%s", summary(counts))
                totals.update(counts)
                totals["on_hold"] = counts["on_hold"]
                stop.wait(HOLD_POLL_SECONDS * counts["on_hold"])
                next_beat = time.monotonic() + heartbeat.BEAT_EVERY.total_seconds()
                if counts["enqueued"] or counts["missed"]:
                    log.info("%s", summary(counts))
                    on_enqueued()
        except Exception as error:  # a process that stays up must outlast an outage
            log.error(
                "The pass failed and will be tried again: %s", error, exc_info=not isinstance(error, SlotcastError)
            )
            stop.wait(2)
        stop.wait(POLL_SECONDS)
    return totals


def _reach(ctx: Context) -> timedelta:
    return 2 * ctx.functions.scheduler.cadence


def _next_due(ctx: Context) -> datetime | None:
    return ctx.db.call(earliest, automations.c.next_due_at, automations.c.next_due_at.is_not(None))
