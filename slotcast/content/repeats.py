"""Whether a model's copy repeats an earlier post of its automation or accounts.

It does if it is 75% the same, by characters, as any of them, or if its model-written opening is 85% the same as one of
its own account's or of the latest 200. Posts older than `recycle_after_days` do not count.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Select, select

from slotcast.content import history, pool
from slotcast.content.history import History
from slotcast.content.likeness import SAME_HOOK, SAME_POST, nearest, plain
from slotcast.content.model import RunContent, Source
from slotcast.schemas.automation import Automation
from slotcast.store.tables import uses

# Thousands of openings on one topic cannot all differ, so sister accounts share only this many.
SHARED_OPENINGS = 200
BATCH = 5_000
UNCOMMITTED = timedelta(minutes=2)  # longer than a transaction takes, or than two workers' clocks differ


def written(automation: Automation, content: RunContent) -> str:
    """The model's own words, a slide or post a line. The user's fixed lines would make all posts look alike."""
    settings, parts = automation.content, (content.original or content).parts
    source = content.source or Source(key="")
    link = source.article.link if source.article else None
    for fixed in filter(None, [source.hook, link, *settings.fixed_words]):
        parts = [part.replace(fixed, " ") for part in parts]
    return "\n".join(" ".join(part.split()) for part in parts if part.strip())[:1_500]


def _earlier(past: History, run_id: str, automation: Automation, when: datetime, draft: bool) -> Select[Any]:
    """The uses whose words may not be repeated yet."""
    row = past.row
    query = select(row.run_id, row.text, row.plain, row.used_at).where(row.text.is_not(None), row.run_id != run_id)
    if not draft:
        query = query.where(~row.tentative)
    if cutoff := pool.days_before(automation, when, automation.recycle_after_days):
        # Recycling never allows the same words on the same day, as on sister accounts.
        query = query.where(row.used_at > min(cutoff, when - timedelta(days=1)))
    return query


def _openings(conn: Connection, earlier: Select[Any], most: int | None) -> list[str]:
    row = earlier.selected_columns
    latest = earlier.with_only_columns(row.text).order_by(row.used_at.desc()).limit(most)
    return [text.partition("\n")[0] for text in conn.scalars(latest)]


def recent_openings(conn: Connection, owner: str, automation: Automation, when: datetime, most: int) -> list[str]:
    """Newest first. Drafts and a run's own discarded copy count here, so that Regenerate gets something else."""
    return _openings(conn, _earlier(history.of_automation(conn, owner, automation), "", automation, when, True), most)


def repeat_of(
    conn: Connection,
    owner: str,
    run_id: str,
    automation: Automation,
    content: RunContent,
    when: datetime,
    draft: bool,
    checked_at: datetime | None = None,
) -> str | None:
    """The opening of an earlier post that this copy repeats.

    A long history is best read with nothing locked. Ask again under `history.lock`, with the time at which the first
    check began as `checked_at`, and only what has been written since is read.
    """

    def among(past: History) -> Select[Any]:
        if checked_at is None:
            return _earlier(past, run_id, automation, when, draft)
        return _earlier(past.since(checked_at - UNCOMMITTED), run_id, automation, when, draft)

    text, past = written(automation, content), history.of_automation(conn, owner, automation)
    earlier = among(past)
    if not (content.source and content.source.hook):
        account = history.account_of(conn, run_id)
        own = among(history.of_accounts(conn, owner, [account]) if account else replace(past, automation_id=None))
        openings = [*_openings(conn, earlier, SHARED_OPENINGS), *_openings(conn, own, None)]
        if (at := nearest(plain(text.partition("\n")[0]), list(map(plain, openings)), SAME_HOOK)) is not None:
            return openings[at]
    whole, row = plain(text), earlier.selected_columns
    with conn.execute(earlier.with_only_columns(row.run_id, row.plain)) as found:
        alike = (
            batch[at].run_id
            for batch in found.partitions(BATCH)
            if (at := nearest(whole, [each[1] for each in batch], SAME_POST)) is not None
        )
        holder = next(alike, None)
    repeated = holder and conn.scalar(select(uses.c.text).filter_by(owner_id=owner, run_id=holder))
    return repeated.partition("\n")[0] if repeated else None
