"""Listing accounts, and warning about one that cannot take its next post."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, func, select

from slotcast import clock
from slotcast.actions.mending.restarts import carry_on
from slotcast.batches import batches
from slotcast.context import Context
from slotcast.errors import PermanentError
from slotcast.publish import accounts
from slotcast.publish.accounts import Account, Directory
from slotcast.reasons import Code
from slotcast.runs import causes
from slotcast.store.tables import automation_accounts, automations, publications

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


def look_again(ctx: Context) -> Directory:
    """List the accounts afresh, and restart the posts of those that are back."""
    known = refresh(ctx)
    carry_on(ctx, Code.ACCOUNT_DOWN)
    carry_on(ctx, Code.KEY_REFUSED, target=KEY)
    return known


def watch(ctx: Context) -> None:
    """Warn before a post meets the fault. An owner who has only ever reviewed is not yet using PostFast."""
    links = automation_accounts.c
    automatic = select(links.account).where(links.owner_id == ctx.owner, links.posting_mode == "auto").limit(1)
    with ctx.db.connect() as conn:
        known = accounts.directory(conn, ctx.owner)
        in_use = known.seen_at or conn.scalar(automatic)
    listed = _listed(ctx) if in_use and ctx.key(KEY) else None
    if not (listed or any(account.direct for account in known.accounts)):
        return
    with ctx.db.connect() as conn:
        troubled = in_trouble(conn, ctx.owner, listed or known)
    for account, first in troubled.items():
        if account.obstacle and (listed or account.direct):
            headline = f"{account.name} cannot take its next post, due at {clock.show(first)}."
            with ctx.db.transaction() as conn:
                causes.report(conn, ctx, account.obstacle, headline)


def _listed(ctx: Context) -> Directory | None:
    try:
        return look_again(ctx)
    except PermanentError as error:
        if not error.reason.mendable:
            raise
        with ctx.db.transaction() as conn:
            causes.report(conn, ctx, error.reason, "Nothing can be posted through PostFast.")
        return None
