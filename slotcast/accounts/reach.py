"""What an actor who is limited to some accounts may see and act on: whatever goes to those accounts alone.

For any other actor these conditions are plain truths, and cost no query.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from propcache.api import cached_property
from sqlalchemy import ColumnElement, Connection, Text, and_, cast, func, or_, select, true

from slotcast.accounts import directory
from slotcast.accounts.directory import Account, Directory
from slotcast.context import Context
from slotcast.store.tables import automation_accounts, automations, publications, runs
from slotcast.store.tables.one_offs import posts
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ForbiddenError, NotFoundError


@dataclass(frozen=True)
class Reach:
    conn: Connection
    ctx: Context

    @property
    def limited(self) -> bool:
        return bool(self.ctx.actor.accounts)

    def covers(self, names: Iterable[str]) -> bool:
        """Whether these are all the actor's. What goes to no account at all is not."""
        if not self.limited:
            return True
        meant = self._known.resolve(names)
        return bool(meant) and all(account.spellings & self._spellings for account in meant)

    def among(self, accounts: Iterable[Account]) -> list[Account]:
        return [each for each in accounts if not self.limited or each.spellings & self._spellings]

    def require(self, names: Iterable[str]) -> None:
        if not self.covers(names):
            raise ForbiddenError(f"accounts: name only your own, which are {', '.join(self.ctx.actor.accounts)}.")

    def account(self, name: ColumnElement[str]) -> ColumnElement[bool]:
        return func.lower(name).in_(self._spellings) if self.limited else true()

    def automation(self, id_: ColumnElement[str] = automations.c.id) -> ColumnElement[bool]:
        if not self.limited:
            return true()
        links = automation_accounts.alias().c
        mine = links.owner_id == self.ctx.owner
        own = [name for name in self.conn.scalars(select(links.account).where(mine).distinct()) if self.covers([name])]
        linked = select(links.automation_id).where(mine)
        return id_.in_(linked) & id_.not_in(linked.where(links.account.not_in(own)))

    @cached_property
    def runs(self) -> ColumnElement[bool]:
        """An account's own run is in reach even if its automation serves others too."""
        if not self.limited:
            return true()
        rows, pubs = posts.alias().c, publications.alias().c
        mine, named = rows.owner_id == self.ctx.owner, cast(rows.accounts, Text)
        own = [
            each for each in self.conn.scalars(select(named).where(mine).distinct()) if self.covers(json.loads(each))
        ]
        went_elsewhere = select(pubs.id).where(pubs.run_id == runs.c.id, ~self.account(pubs.account)).exists()
        return ~went_elsewhere & or_(
            self.account(runs.c.account),
            and_(runs.c.account == "", self.automation(runs.c.automation_id)),
            runs.c.id.in_(select(rows.id).where(mine, named.in_(own))),
        )

    def has_run(self, run_id: str) -> bool:
        return not self.limited or bool(self.conn.scalar(select(runs.c.id).where(runs.c.id == run_id, self.runs)))

    def require_run(self, run_id: str) -> None:
        if not self.has_run(run_id):
            raise NotFoundError(Note(f"There is no run {run_id!r} on your accounts.", Step.RUNS()))

    @cached_property
    def automation_ids(self) -> set[str]:
        mine = select(automations.c.id).where(automations.c.owner_id == self.ctx.owner, self.automation())
        return set(self.conn.scalars(mine))

    def has_automation(self, automation_id: str, account: str = "") -> bool:
        """With `account`, whether that account's own runs of it are in reach."""
        return not self.limited or (self.covers([account]) if account else automation_id in self.automation_ids)

    def require_automation(self, automation_id: str, account: str = "") -> None:
        if not self.has_automation(automation_id, account):
            raise NotFoundError(Note(f"There is no automation {automation_id!r} on your accounts.", Step.AUTOMATIONS()))

    @property
    def groups(self) -> list[str]:
        return sorted(group for group in directory.groups(self.conn, self.ctx.owner) if self.covers([group]))

    @cached_property
    def _known(self) -> Directory:
        return directory.load(self.conn, self.ctx.owner)

    @cached_property
    def _spellings(self) -> set[str]:
        return {each for account in self._known.resolve(self.ctx.actor.accounts) for each in account.spellings}
