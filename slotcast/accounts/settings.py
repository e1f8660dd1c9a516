"""An account's own settings: its daily cap, its ramp and its groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from slotcast.accounts.directory import Account
from slotcast.schemas.automation import Automation
from slotcast.schemas.base import closest
from slotcast.schemas.platforms import GROUP, is_group
from slotcast.store.tables.account_settings import account_settings
from slotcast.support.errors import InputError, Problem


class Own(NamedTuple):
    name: str
    account_id: str | None = None
    daily_cap: int | None = None
    ramp_days: int | None = None
    ramp_from: datetime | None = None
    groups: Sequence[str] = ()  # without the prefix


class Settings:
    """Those of an owner's accounts that have any."""

    def __init__(self, rows: Iterable[Own] = ()) -> None:
        self.rows = sorted(rows, key=lambda own: own.name.lower())
        self._by_id = {own.account_id.lower(): own for own in self.rows if own.account_id}
        self._by_name = {own.name.lower(): own for own in self.rows}
        self.members: dict[str, list[str]] = defaultdict(list)  # by `group:NAME`
        for own in self.rows:
            for group in own.groups:
                self.members[GROUP + group].append(own.name)

    def of(self, account: Account) -> Own:
        by_id = (self._by_id.get(id_.lower()) for id_ in account.ids)
        return self._by_name.get(account.name.lower()) or next(filter(None, by_id), Own(account.name))

    def require_groups(self, names: Iterable[str], source: str = "", field: str = "accounts") -> None:
        if unknown := [name for name in names if is_group(name) and name not in self.members]:
            raise InputError([Problem(field, self._unknown(name), source) for name in unknown])

    def _unknown(self, group: str) -> str:
        likely = closest(group.removeprefix(GROUP), (name.removeprefix(GROUP) for name in self.members))
        fix = f"did you mean {GROUP}{likely}?" if likely else "first put one in it, in the account's settings"
        return f"no account is in {group}; {fix}"

    def filled(self, automation: Automation) -> Automation:
        """With today's members of the groups that it names."""
        self.require_groups(automation.groups, automation.id)
        return automation.with_members({group: self.members[group] for group in automation.groups})


def load(conn: Connection, owner: str, *where: ColumnElement[bool]) -> Settings:
    mine = select(*account_settings.c[Own._fields]).where(account_settings.c.owner_id == owner, *where)
    return Settings(map(Own._make, conn.execute(mine)))


def groups_of(conn: Connection, owner: str, name: str) -> list[str]:
    """Each as `group:NAME`."""
    return [GROUP + group for group in load(conn, owner).of(Account(name, name)).groups]


def filled(conn: Connection, owner: str, given: Sequence[Automation]) -> Sequence[Automation]:
    """For automations that come from outside. A stored one has its members already."""
    return list(map(load(conn, owner).filled, given)) if any(each.groups for each in given) else given
