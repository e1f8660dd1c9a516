"""Feeds between slots, their state, and what becomes of a run that finds no article."""

import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Select, func, select

from slotcast.content import polling, uses
from slotcast.content.articles import NoArticle, NothingNew
from slotcast.context import Context
from slotcast.jobs.leases import Lease
from slotcast.lifecycle.follow_up import conclude
from slotcast.runs import notices, records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.store import automations as store
from slotcast.store.states import WAITING, RunStatus
from slotcast.store.tables import EPOCH, automations, runs
from slotcast.store.tables.sources import feeds
from slotcast.support import clock
from slotcast.support.errors import WaitError
from slotcast.support.reasons import Code, Reason

POLL_EVERY = timedelta(minutes=15)
POLL_SECONDS = 15  # after this, a round starts on no further automation; the next round takes those first
AT_ONCE = 4
RETRY_SECONDS = 120
DRY_SLOTS = 3


def having(source: str) -> Select[Any]:
    return store.WITH_SPECS.where(automations.c.source == source)


def poll_due(ctx: Context) -> None:
    """Read the feeds of every live automation, so that none scrolls away or breaks unseen between two slots."""
    same = (feeds.c.owner_id == automations.c.owner_id) & (feeds.c.automation_id == automations.c.id)
    last = select(func.coalesce(func.max(feeds.c.checked_at), 0)).where(same).scalar_subquery()
    rows = ctx.db.rows(having("feeds").where(automations.c.armed_at.is_not(None)).order_by(last))
    give_up = time.monotonic() + POLL_SECONDS

    def poll(row: Any) -> None:
        if time.monotonic() < give_up and (automation := store.Stored.of(row).readable):
            polling.poll(ctx.for_owner(row.owner_id), automation, POLL_EVERY)

    with ThreadPoolExecutor(AT_ONCE) as threads:
        for polled in [threads.submit(poll, row) for row in rows]:
            polled.result()


def end_without_article(ctx: Context, lease: Lease, automation: Automation, error: NoArticle) -> None:
    """End a run that found no article. An outage alerts by itself, once, however many slots it costs."""
    with records.locked(ctx, lease.subject, lease) as (conn, run):
        due, now = run.scheduled_for, clock.now()
        uses.release(conn, run.owner_id, run.id)
        if due and now < due - timedelta(minutes=automation.lead_minutes, seconds=RETRY_SECONDS):
            # It was planned ahead, and its article may not have been written yet.
            work.start(conn, ctx, run, f"{error} It looks again before its slot.", automation.lead_minutes)
        elif isinstance(error, NothingNew):
            conclude(conn, ctx, records.move(conn, run, RunStatus.SKIPPED, Reason(Code.NO_ARTICLE, str(error))))
            _report_no_articles(conn, ctx, run)
        elif due and now + timedelta(seconds=RETRY_SECONDS) < due + timedelta(minutes=automation.max_late_minutes / 2):
            raise WaitError(str(error), RETRY_SECONDS)
        else:
            conclude(conn, ctx, records.move(conn, run, RunStatus.FAILED, Reason(Code.NO_ARTICLE, str(error))))
            polling.report_outages(conn, ctx, automation, lasting=timedelta(0))


def _report_no_articles(conn: Connection, ctx: Context, run: Run) -> None:
    """One alert for each unbroken row of slots that had nothing new. A shorter row is usual for a quiet feed."""
    if run.slot is None:
        return
    so_far = runs.c.owner_id == run.owner_id, runs.c.automation_id == run.automation_id, runs.c.slot <= run.slot
    began = conn.scalar(select(func.max(runs.c.slot)).where(*so_far, runs.c.status.in_([RunStatus.POSTED, *WAITING])))
    dry = runs.c.slot > (began or EPOCH), runs.c.status == RunStatus.SKIPPED, runs.c.code == Code.NO_ARTICLE
    spell = select(func.count(runs.c.slot.distinct()), func.min(runs.c.slot)).where(*so_far, *dry)
    count, first = conn.execute(spell).one()
    if count >= DRY_SLOTS:
        text = (
            f"{run.automation_id} has skipped {count} slots in a row, since {clock.show(first)}: its feeds have "
            "nothing new. It posts again when they do. Check the addresses under content.feeds, or add a feed."
        )
        notices.alert(conn, ctx, f"dry:{run.automation_id}:{clock.iso(first)}", text)
