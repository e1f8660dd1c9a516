"""Periodic duties. Each is bounded, and falls to whichever worker asks first."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta
from threading import Thread

from sqlalchemy import delete, select, tuple_

from slotcast import clock
from slotcast.actions import heartbeat
from slotcast.context import Context
from slotcast.errors import SlotcastError
from slotcast.jobs import queue
from slotcast.runs import notices, records
from slotcast.runs.records import WAITING, WORKING
from slotcast.store import duties, tables
from slotcast.store.media import run_folder
from slotcast.store.tables import automations, owners, runs

BATCH = 500
MOST_BATCHES = 20
KEEP_NOTICES = timedelta(days=90)

log = logging.getLogger(__name__)


class Upkeep:
    """Runs the duties on a thread of its own, so that a slow one never delays a lease's renewal."""

    def __init__(self, ctx: Context, on_done: Callable[[], None]) -> None:
        self.ctx, self.on_done = ctx, on_done
        self.busy = False
        self._next = 0.0

    def start_if_due(self) -> None:
        if not self.busy and time.monotonic() >= self._next:
            self.busy, self._next = True, time.monotonic() + heartbeat.BEAT_EVERY.total_seconds()
            Thread(target=self._run, daemon=True).start()

    def _run(self) -> None:
        try:
            _attempt(lambda: heartbeat.beat(self.ctx, "worker"))
            for duty, every in DUTIES:
                _attempt(lambda: _on_turn(self.ctx, duty, every))  # noqa: B023
        finally:
            self.busy = False
            self.on_done()


def _attempt(step: Callable[[], None]) -> None:
    try:
        step()
    except Exception as error:
        log.warning("Upkeep will be tried again: %s", error, exc_info=not isinstance(error, SlotcastError))


def _on_turn(ctx: Context, duty: Callable[[Context], None], every: timedelta) -> None:
    with ctx.db.connect() as conn:
        my_turn = duties.take_turn(conn, duty.__name__, every)
    if my_turn:
        duty(ctx)


def watch_accounts(ctx: Context) -> None:
    from slotcast.actions.accounts import watch

    with ctx.db.connect() as conn:
        everyone = conn.scalars(select(owners.c.id)).all()
    for owner in everyone:
        _attempt(lambda: watch(ctx.for_owner(owner)))  # noqa: B023


def warn_of_shortages(ctx: Context) -> None:
    """Alert once per version of an automation. Saving it gave the warning too, so a fresh edit is left alone."""
    from slotcast.content import uses
    from slotcast.store.automations import Stored

    now = clock.now()
    soon = select(automations).where(
        automations.c.next_due_at < now + uses.WARNING, automations.c.updated_at < now - timedelta(hours=12)
    )
    after = ("", "")
    while True:
        key = automations.c.owner_id, automations.c.id
        with ctx.db.connect() as conn:
            rows = conn.execute(soon.where(tuple_(*key) > after).order_by(*key).limit(BATCH)).all()
            readable = [(row, automation) for row in rows if (automation := Stored.of(row).readable)]
            short = [(row, text) for row, each in readable if (text := uses.shortage(conn, row.owner_id, each, now))]
        for row, text in short:
            with ctx.db.transaction() as conn:
                notices.alert(conn, ctx.for_owner(row.owner_id), f"shortage:{row.id}:{row.version}", text)
        if len(rows) < BATCH:
            return
        after = rows[-1].owner_id, rows[-1].id


def prune(ctx: Context) -> None:
    """Drop finished jobs, old notices and old media. Runs stay: they are what guards a slot."""
    for step in (_prune_jobs, _prune_notices, _prune_media):
        for _ in range(MOST_BATCHES):
            if step(ctx) < BATCH:
                break


def _prune_jobs(ctx: Context) -> int:
    with ctx.db.connect() as conn:
        return queue.prune(conn, timedelta(days=ctx.functions.worker.keep_jobs_days), BATCH)


def _prune_notices(ctx: Context) -> int:
    old = select(tables.notices.c.id).where(tables.notices.c.created_at < clock.now() - KEEP_NOTICES).limit(BATCH)
    with ctx.db.connect() as conn:
        return conn.execute(delete(tables.notices).where(tables.notices.c.id.in_(old))).rowcount


def _prune_media(ctx: Context) -> int:
    before = clock.now() - timedelta(days=ctx.functions.worker.keep_media_days)
    with ctx.db.connect() as conn:
        old = conn.scalars(select(runs.c.id).where(runs.c.media_at < before).limit(BATCH)).all()
    for run_id in old:
        with records.locked(ctx, run_id) as (conn, run):
            if run.status in WORKING or run.status in WAITING or run.ahead or run.check_at:
                records.change(conn, run, media_at=clock.now())
                continue
            # Under the lock, so that an approval at this moment renders its slides after the delete, not before.
            ctx.media.delete_folder(run_folder(run.owner_id, run.id))
            gone = {"slide_files": {}, "video_files": {}, "rendi_commands": {}, "finished": False}
            records.change(conn, run, media_at=None, content=run.content and run.content | gone)
    return len(old)


DUTIES: list[tuple[Callable[[Context], None], timedelta]] = [
    (watch_accounts, timedelta(minutes=10)),
    (prune, timedelta(minutes=30)),
    (warn_of_shortages, timedelta(hours=6)),
]
