"""Whether a model's copy repeats an earlier post of its automation or accounts.

It does if it is 75% the same, by characters, as any of them, or if its model-written opening is 85% the same as one of
its own account's or of the latest 200. Posts older than `recycle_after_days` do not count.
"""

from datetime import datetime, timedelta
from functools import cache
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, Text, bindparam, select

from slotcast.content import history, pool
from slotcast.content.history import History
from slotcast.content.likeness import SAME_HOOK, SAME_POST, nearest, plain
from slotcast.content.model import RunContent, Source
from slotcast.schemas.automation import Automation
from slotcast.store.tables import EPOCH, Instant, uses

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


class _Queries(NamedTuple):
    """Of the uses whose words may not be repeated yet."""

    latest: Select[Any, Any]
    texts: Select[Any]
    plains: Select[Any, Any]


@cache  # building them takes longer than running them
def _queries(of_automation: bool, lately: bool, draft: bool) -> _Queries:
    automation_id = bindparam("automation", type_=Text) if of_automation else None
    after = bindparam("after", type_=Instant) if lately else None
    row = history.rows_of(bindparam("owner"), automation_id, bindparam("accounts"), after).c
    counting = [row.text.is_not(None), row.run_id != bindparam("run"), row.used_at > bindparam("cutoff")]
    texts = select(row.text).where(*counting, *([] if draft else [~row.tentative]))
    latest = texts.add_columns(row.plain).order_by(row.used_at.desc()).limit(bindparam("most"))
    return _Queries(latest, texts, texts.with_only_columns(row.run_id, row.plain))


def _values(past: History, run_id: str, automation: Automation, when: datetime) -> dict[str, Any]:
    rested = pool.days_before(automation, when, automation.recycle_after_days)
    # Recycling never allows the same words on the same day, as on sister accounts.
    cutoff = min(rested, when - timedelta(days=1)) if rested else EPOCH
    whose = {"owner": past.owner, "automation": past.automation_id, "accounts": sorted(past.accounts)}
    return whose | {"run": run_id, "cutoff": cutoff}


def _opening(text: str) -> str:
    return text.partition("\n")[0]


def recent_openings(conn: Connection, owner: str, automation: Automation, when: datetime, most: int) -> list[str]:
    """Newest first. Drafts and a run's own discarded copy count here, so that Regenerate gets something else."""
    values = _values(history.of_automation(conn, owner, automation), "", automation, when) | {"most": most}
    return list(map(_opening, conn.scalars(_queries(True, False, True).latest, values)))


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
    text, lately = written(automation, content), checked_at is not None
    values = _values(history.of_automation(conn, owner, automation), run_id, automation, when)
    values |= {"most": SHARED_OPENINGS, "after": checked_at and checked_at - UNCOMMITTED}
    queries, whole = _queries(True, lately, draft), plain(text)
    latest = conn.execute(queries.latest, values).all()
    has_more = len(latest) == SHARED_OPENINGS
    if not (content.source and content.source.hook):
        openings = [_opening(each.text) for each in latest]
        if has_more:
            account = history.account_of(conn, run_id)
            own = {"accounts": sorted(history.of_accounts(conn, owner, [account]).accounts)} if account else {}
            openings += map(_opening, conn.scalars(_queries(False, lately, draft).texts, values | own))
        if (at := nearest(plain(_opening(text)), list(map(plain, openings)), SAME_HOOK)) is not None:
            return openings[at]
    if not has_more:
        at = nearest(whole, [each.plain for each in latest], SAME_POST)
        return None if at is None else _opening(latest[at].text)
    with conn.execute(queries.plains, values) as found:
        alike = (
            batch[at].run_id
            for batch in found.partitions(BATCH)
            if (at := nearest(whole, [each[1] for each in batch], SAME_POST)) is not None
        )
        holder = next(alike, None)
    repeated = holder and conn.scalar(select(uses.c.text).filter_by(owner_id=owner, run_id=holder))
    return _opening(repeated) if repeated else None
