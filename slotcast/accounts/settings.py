"""An account's own settings: its daily cap, its ramp and its groups."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from slotcast.accounts import directory
from slotcast.accounts.directory import Account
from slotcast.schemas.automation import Automation
from slotcast.schemas.base import closest
from slotcast.schemas.overrides import not_among
from slotcast.schemas.platforms import GROUP, is_group
from slotcast.store.tables.account_settings import account_settings
from slotcast.support.errors import InputError, Problem

FEW = 50  # accounts, which are cheaper to ask for by name than to find among all

_row = account_settings.c
_LIMITED = _row.daily_cap.is_not(None) | _row.ramp_days.is_not(None)
_ANY_LIMITED = select(_row.name).where(_row.owner_id == bindparam("owner"), _LIMITED).limit(1)


class Own(NamedTuple):
    name: str
    account_id: str | None = None
    daily_cap: int | None = None
    ramp_days: int | None = None
    ramp_from: datetime | None = None
    groups: Sequence[str] = ()  # without the prefix

    @property
    def limited(self) -> bool:
        return bool(self.daily_cap or self.ramp_days)

    def may_limit(self, slot: datetime) -> bool:
        """False once a ramp is over in every zone and under any jitter, unless there is a cap too."""
        if self.daily_cap or not (self.ramp_days and self.ramp_from):
            return self.limited
        return (slot - self.ramp_from).days <= self.ramp_days + 1


class Settings:
    """Those of an owner's accounts that have any."""

    def __init__(self, rows: Iterable[Own] = ()) -> None:
        self.rows = list(rows)
        self._by_id = {own.account_id.lower(): own for own in self.rows if own.account_id}
        self._by_name = {own.name.lower(): own for own in self.rows}

    def of(self, account: Account) -> Own:
        by_id = (self._by_id.get(id_.lower()) for id_ in account.ids)
        return self._by_name.get(account.name.lower()) or next(filter(None, by_id), Own(account.name))


def require_groups(names: Iterable[str], groups: Collection[str], source: str = "", field: str = "accounts") -> None:
    def fault(group: str) -> str:
        likely = closest(group.removeprefix(GROUP), (name.removeprefix(GROUP) for name in groups))
        fix = f"did you mean {GROUP}{likely}?" if likely else "put one in it first, in that account's settings"
        return f"no account is in {group}; {fix}"

    if unknown := [name for name in names if is_group(name) and name not in groups]:
        raise InputError([Problem(field, fault(name), source) for name in unknown])


def load(conn: Connection, owner: str, *where: ColumnElement[bool]) -> Settings:
    mine = select(*account_settings.c[Own._fields]).where(account_settings.c.owner_id == owner, *where)
    return Settings(map(Own._make, conn.execute(mine)))


def any_limits(conn: Connection, owner: str) -> bool:
    return bool(conn.scalar(_ANY_LIMITED, {"owner": owner}))


def with_limits(conn: Connection, owner: str, accounts: Sequence[Account] | None) -> Settings:
    """Of these accounts at least, or of all."""
    if accounts is None or len(accounts) > FEW:
        return load(conn, owner, _LIMITED)
    names, ids = [each.name.lower() for each in accounts], [id_ for each in accounts for id_ in each.ids]
    named = func.lower(_row.name).in_(names) | _row.name.in_([each.name for each in accounts])
    return load(conn, owner, _LIMITED, named | _row.account_id.in_(ids))


def filled(conn: Connection, owner: str, given: Sequence[Automation]) -> Sequence[Automation]:
    """With today's members of the groups that each names. A stored automation has them already."""
    groups, found = cache(lambda: directory.groups(conn, owner)), []
    for each in given:
        if named := each.groups:
            require_groups(named, groups(), each.id)
            each = each.with_members({group: groups()[group] for group in named})
        _require_overridden(conn, owner, each)
        found.append(each)
    return found


def _require_overridden(conn: Connection, owner: str, automation: Automation) -> None:
    """An override may wait for an account that has left its group, but not for a name that no account has."""
    named = set(map(str.lower, automation.accounts))
    if idle := [key for key in automation.overrides if not is_group(key) and key.lower() not in named]:
        known = {each.name.lower() for each in directory.load(conn, owner).accounts}
        if wrong := [key for key in idle if key.lower() not in known]:
            raise InputError(
                Problem(f"overrides.{key}", not_among(key, automation.accounts), automation.id) for key in wrong
            )
