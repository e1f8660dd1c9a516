"""Listing accounts, and warning about one that cannot take its next post."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, func, select, update

from slotcast import clock
from slotcast.batches import batches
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


def next_slots(conn: Connection, owner: str, known: Directory, among: Sequence[Account]) -> dict[Account, datetime]:
    """The first slot at which an automation will post to each of these accounts, unless it is paused."""
    links = automation_accounts.c
    linked = (automations.c.owner_id == links.owner_id) & (automations.c.id == links.automation_id)
    planned = select(links.account, func.min(automations.c.next_slot)).join(automations, linked).group_by(links.account)
    planned = planned.where(
        links.owner_id == owner, links.posting_mode != "manual", automations.c.next_slot.is_not(None)
    )
    spellings = sorted({spelling for account in among for spelling in account.spellings})
    queries = (planned.where(links.account.in_(batch)) for batch in batches(spellings))
    return first_of_each(known, ((known.find(name), first) for query in queries for name, first in conn.execute(query)))


def in_trouble(conn: Connection, owner: str, known: Directory) -> dict[Account, datetime]:
    """Each unpaused account that has a fault and a post coming, with the time of the first."""
    links, pub = automation_accounts.c, publications.c
    named = known.resolve(conn.scalars(select(links.account).distinct().where(links.owner_id == owner)))
    planned = next_slots(conn, owner, known, [account for account in named if account.fault])
    faulty = pub.owner_id == owner, pub.account_id.in_([account.id for account in known.accounts if account.fault])
    coming = select(pub.account_id, func.min(pub.scheduled_at)).group_by(pub.account_id)
    handed_over = conn.execute(coming.where(*faulty, pub.scheduled_at > clock.now(), pub.status == "scheduled"))
    times = [*planned.items(), *((known.find(id_), first) for id_, first in handed_over)]
    return {account: first for account, first in first_of_each(known, times).items() if account.fault}


def first_of_each(known: Directory, times: Iterable[tuple[Account, datetime]]) -> dict[Account, datetime]:
    """The earliest time of each account that is not paused."""
    found: dict[Account, datetime] = {}
    for account, at in times:
        if not known.is_paused(account):
            found[account] = min(at, found.get(account, at))
    return found


def watch(ctx: Context) -> None:
    """Warn once per disconnection. An owner who has only ever reviewed is not yet using PostFast, and is left alone."""
    links = automation_accounts.c
    automatic = select(links.account).where(links.owner_id == ctx.owner, links.posting_mode == "auto").limit(1)
    with ctx.db.connect() as conn:
        if not (ctx.key(KEY) and (accounts.directory(conn, ctx.owner).seen_at or conn.scalar(automatic))):
            return
    known = refresh(ctx)
    with ctx.db.transaction() as conn:
        for account, first in in_trouble(conn, ctx.owner, known).items():
            if not _run_will_tell(conn, ctx.owner, account):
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
