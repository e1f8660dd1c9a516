"""Stored automations."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, lru_cache
from typing import Any

from pydantic import ValidationError
from sqlalchemy import Connection, Row, select

from slotcast.batches import batches
from slotcast.errors import NotFoundError, PermanentError
from slotcast.schemas.automation import Automation
from slotcast.store.tables import automation_accounts, automations, owners

BATCH = 5000  # values in one statement; the databases refuse many more

_parse = lru_cache(maxsize=64)(Automation.model_validate_json)  # a run reads its automation at every step


@dataclass(frozen=True)
class Stored:
    id: str
    spec: str
    version: int
    held: bool
    live: bool
    next_slot: datetime | None

    @staticmethod
    def of(row: Row[Any]) -> "Stored":
        return Stored(row.id, row.spec, row.version, row.held, row.armed_at is not None, row.next_slot)

    @cached_property
    def readable(self) -> Automation | None:
        try:
            return _parse(self.spec)
        except ValidationError:
            return None

    @property
    def automation(self) -> Automation:
        if self.readable is None:
            raise PermanentError(f"The stored settings of {self.id} are damaged. Apply its file again.")
        return self.readable


def find(conn: Connection, owner: str, automation_id: str | None) -> Stored | None:
    mine = select(automations).where(automations.c.owner_id == owner, automations.c.id == automation_id)
    row = conn.execute(mine).first()
    return Stored.of(row) if row else None


def get(conn: Connection, owner: str, automation_id: str | None) -> Stored:
    if stored := find(conn, owner, automation_id):
        return stored
    raise NotFoundError(f"There is no automation {automation_id!r}. `slotcast automation list` shows them all.")


def on_accounts(conn: Connection, owner: str, spellings: Iterable[str]) -> list[Stored]:
    """The automations that name any of these accounts."""
    links, names, found = automation_accounts.c, sorted(set(map(str.lower, spellings))), dict[str, Stored]()
    named = select(links.automation_id).where(links.owner_id == owner)
    mine = select(automations).where(automations.c.owner_id == owner)
    for batch in batches(names, BATCH):
        some = named.where(links.account.in_(batch))
        found |= {row.id: Stored.of(row) for row in conn.execute(mine.where(automations.c.id.in_(some)))}
    return list(found.values())


def lock_owner(conn: Connection, owner: str) -> bool:
    """Wait for the owner's other changes to finish, and return whether everything of theirs is paused.

    Locks are always taken in the order owner, automation, run, job.
    """
    row = conn.execute(select(owners.c.paused_at).where(owners.c.id == owner).with_for_update()).first()
    if row is None:
        raise NotFoundError(f"There is no owner {owner!r}.")
    return row.paused_at is not None
