"""What accounts have had, whichever automation gave it to them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import ColumnElement, Connection, Subquery, bindparam, delete, func, insert, select, union_all, update

from slotcast.accounts import directory
from slotcast.schemas.automation import Automation
from slotcast.store.statements import Statement
from slotcast.store.tables import runs, uses
from slotcast.store.tables.sources import use_accounts

# Built once: every run uses these.
_LOCK = Statement("SELECT 1 FROM owners WHERE id = :owner {for_update}")
_FORGET_USE, _FORGET_ACCOUNTS = (
    delete(table).filter_by(owner_id=bindparam("owner"), run_id=bindparam("run")) for table in (uses, use_accounts)
)


@dataclass(frozen=True)
class History:
    """The uses that count against an automation: its own, and those of any other on one of its accounts."""

    owner: str
    automation_id: str | None  # None: only what the accounts have had
    accounts: frozenset[str]  # every spelling, so that neither a new handle nor a new connection loses anything

    @property
    def row(self) -> Any:
        """The columns of its rows of `uses`."""
        return _rows(self.owner, self.automation_id, tuple(sorted(self.accounts))).c

    def last_used(self, conn: Connection, apart_from: str = "", since: datetime | None = None) -> dict[str, datetime]:
        """By key. Drafts do not count, nor does the run `apart_from`."""
        row = self.row
        return last_of(conn, row, row.run_id != apart_from, ~row.tentative, *([row.used_at > since] if since else []))


def rows_of(owner: Any, automation_id: Any, accounts: Any, reserved_after: Any = None) -> Subquery:
    """The rows of a `History`, or only those reserved lately. Each argument is a value or a bound parameter."""
    had, owned = use_accounts.c, select(uses).where(uses.c.owner_id == owner)
    given = select(had.run_id).where(had.owner_id == owner, had.account.in_(accounts))
    own = uses.c.automation_id == automation_id
    if reserved_after is not None:  # few rows, so each is looked up, and the long lists are not read
        theirs = given.where(had.run_id == uses.c.run_id).exists()
        return owned.where(uses.c.reserved_at > reserved_after, own | theirs).subquery()
    if automation_id is None:
        return owned.where(uses.c.run_id.in_(given)).subquery()
    elsewhere = given.where(had.automation_id != automation_id)
    return union_all(owned.where(own), owned.where(uses.c.run_id.in_(elsewhere))).subquery()


_rows = lru_cache(maxsize=256)(rows_of)  # building it takes longer than running it


def last_of(conn: Connection, row: Any, *where: ColumnElement[bool]) -> dict[str, datetime]:
    query = select(row.key, func.max(row.used_at)).where(row.key.is_not(None), *where).group_by(row.key)
    return dict(conn.execute(query).all())


def spellings(known: directory.Directory, names: Iterable[str]) -> frozenset[str]:
    return known.all_spellings(tuple(names))


def of_accounts(conn: Connection, owner: str, names: Collection[str]) -> History:
    return History(owner, None, spellings(directory.load_for(conn, owner, names), names) if names else frozenset())


def of_automation(conn: Connection, owner: str, automation: Automation) -> History:
    return History(owner, automation.id, of_accounts(conn, owner, automation.accounts).accounts)


def account_of(conn: Connection, run_id: str) -> str:
    """The run's own account; empty if it goes to all of its automation's."""
    return conn.scalar(select(runs.c.account).where(runs.c.id == run_id)) or ""


def lock(conn: Connection, owner: str) -> None:
    """Make the owner's other choices wait, since any two automations may share accounts or scripts.

    It is the lock that every change starts with, so take it before any run's.
    """
    _LOCK.rows(conn, {"owner": owner})


def recorded(conn: Connection, owner: str, run_id: str) -> set[str]:
    return set(conn.scalars(select(use_accounts.c.account).filter_by(owner_id=owner, run_id=run_id)))


def record(conn: Connection, owner: str, run_id: str, automation_id: str, accounts: Collection[str]) -> None:
    """Say which accounts the run's use is for."""
    conn.execute(_FORGET_ACCOUNTS, {"owner": owner, "run": run_id})
    if accounts:
        use = {"owner_id": owner, "run_id": run_id, "automation_id": automation_id}
        conn.execute(insert(use_accounts), [use | {"account": account} for account in accounts])


def forget(conn: Connection, owner: str, run_id: str) -> None:
    for statement in (_FORGET_USE, _FORGET_ACCOUNTS):
        conn.execute(statement, {"owner": owner, "run": run_id})


def hand_on(conn: Connection, owner: str, run_id: str, heir_id: str, when: datetime) -> None:
    forget(conn, owner, heir_id)
    conn.execute(update(uses).filter_by(owner_id=owner, run_id=run_id).values(run_id=heir_id, used_at=when))
    conn.execute(update(use_accounts).filter_by(owner_id=owner, run_id=run_id).values(run_id=heir_id))
