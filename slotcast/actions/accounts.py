"""Listing accounts, and warning about one that cannot take its next post."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select, update

from slotcast import clock
from slotcast.context import Context
from slotcast.publish import accounts
from slotcast.publish.accounts import Account, Directory
from slotcast.runs import notices
from slotcast.runs.records import WORKING
from slotcast.store import tables
from slotcast.store.tables import automation_accounts, automations, publications, runs

KEY = "POSTFAST_API_KEY"


def refresh(ctx: Context) -> Directory:
    """An owner who has only LinkedIn members needs no PostFast key."""
    with ctx.db.connect() as conn:
        known = accounts.directory(conn, ctx.owner)
    if any(account.direct for account in known.accounts) and not ctx.key(KEY):
        return known
    from slotcast.publish.client import postfast_for

    return accounts.refresh(ctx, postfast_for(ctx))


def describe(known: Directory) -> list[dict[str, Any]]:
    return [
        {
            "id": each.id,
            "name": each.name,
            "connected": not each.fault,
            "fault": each.fault,
            "paused": known.is_paused(each),
        }
        for each in known.accounts
    ]


def in_use(
    conn: Connection, owner: str, known: Directory, among: Sequence[Account] | None = None
) -> dict[Account, datetime]:
    """Each unpaused account that has a post coming, with the time of the first."""
    links, now = automation_accounts.c, clock.now()
    linked = (automations.c.owner_id == links.owner_id) & (automations.c.id == links.automation_id)
    planned = select(links.account, func.min(automations.c.next_slot)).join(automations, linked)
    planned = planned.where(
        links.owner_id == owner, links.posting_mode != "manual", automations.c.next_slot.is_not(None)
    )
    if among is not None:
        planned = planned.where(links.account.in_({each for account in among for each in account.spellings}))
    handed_over = select(publications.c.account_id, func.min(publications.c.scheduled_at)).where(
        publications.c.owner_id == owner,
        publications.c.account_id.in_([account.id for account in known.accounts if account.fault]),
        publications.c.scheduled_at > now,
        publications.c.status == "scheduled",
    )
    times = defaultdict(list)
    for query in (planned.group_by(links.account), handed_over.group_by(publications.c.account_id)):
        for name, first in conn.execute(query):
            times[known.find(name)].append(first)
    return {account: min(each) for account, each in times.items() if not known.is_paused(account)}


def watch(ctx: Context) -> None:
    """Warn once per disconnection. An owner who has only ever reviewed is not yet using PostFast, and is left alone."""
    links = automation_accounts.c
    automatic = select(links.account).where(links.owner_id == ctx.owner, links.posting_mode == "auto").limit(1)
    with ctx.db.connect() as conn:
        if not (ctx.key(KEY) and (accounts.directory(conn, ctx.owner).seen_at or conn.scalar(automatic))):
            return
    known = refresh(ctx)
    with ctx.db.transaction() as conn:
        for account, first in in_use(conn, ctx.owner, known).items():
            if account.fault and not _run_will_tell(conn, ctx.owner, account):
                _warn(conn, ctx, known, account, first)


def _run_will_tell(conn: Connection, owner: str, account: Account) -> bool:
    """One incident gives one alert, and a run that is failing on this account raises its own."""
    links, now = automation_accounts.c, clock.now()
    named = select(links.automation_id).where(
        links.owner_id == owner, links.account.in_(account.spellings), links.posting_mode == "auto"
    )
    own = (automations.c.owner_id == runs.c.owner_id) & (automations.c.id == runs.c.automation_id)
    troubled = select(runs.c.scheduled_for, automations.c.lead_minutes).join(automations, own)
    troubled = troubled.where(
        runs.c.owner_id == owner,
        runs.c.automation_id.in_(named),
        runs.c.status.in_([*WORKING, "failed"]),
        runs.c.slot > now - timedelta(hours=6),
    )
    return any(due - timedelta(minutes=lead) <= now for due, lead in conn.execute(troubled))


def _warn(conn: Connection, ctx: Context, known: Directory, account: Account, first: datetime) -> None:
    incident = f"account:{account.id}"
    if account in known.accounts:
        row = tables.accounts.c
        unwarned = update(tables.accounts).where(row.owner_id == ctx.owner, row.id == account.id, ~row.warned)
        if not conn.execute(unwarned.values(warned=True)).rowcount:
            return
        incident += f":{clock.now()}"
    text = f"{account.name} cannot take its next post, due at {clock.show(first)}. {account.fault}"
    notices.alert(conn, ctx, incident, text)
