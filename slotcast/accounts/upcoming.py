"""When each account posts next, and which of them cannot."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, func, select

from slotcast.accounts.directory import Account, Directory
from slotcast.store.states import PubStatus
from slotcast.store.tables import automation_accounts, automations, publications
from slotcast.support import clock
from slotcast.support.counting import batches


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
    handed_over = conn.execute(coming.where(*faulty, pub.scheduled_at > clock.now(), pub.status == PubStatus.SCHEDULED))
    times = [*planned.items(), *((known.find(id_), first) for id_, first in handed_over)]
    return {account: first for account, first in first_of_each(known, times).items() if account.fault}


def first_of_each(known: Directory, times: Iterable[tuple[Account, datetime]]) -> dict[Account, datetime]:
    """The earliest time of each account that is not paused."""
    found: dict[Account, datetime] = {}
    for account, at in times:
        if not known.is_paused(account):
            found[account] = min(at, found.get(account, at))
    return found
