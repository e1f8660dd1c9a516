"""Stored automations."""

import json
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from propcache.api import cached_property
from pydantic import AliasPath, BaseModel, ConfigDict, Field, ValidationError
from sqlalchemy import Connection, Row, bindparam, select

from slotcast.schemas.automation import Automation, Kind, PostingMode, Status
from slotcast.store.tables import automation_accounts, automation_specs, automations, owners
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches
from slotcast.support.errors import NotFoundError, PermanentError

# What `Stored.of` reads.
WITH_SPECS = select(automations, automation_specs.c.spec).join(
    automation_specs,
    (automation_specs.c.owner_id == automations.c.owner_id) & (automation_specs.c.automation_id == automations.c.id),
)
_ONE = WITH_SPECS.where(automations.c.owner_id == bindparam("owner"), automations.c.id == bindparam("id"))


@lru_cache(maxsize=64)  # a run reads its automation at every step
def parsed(spec: str, members: str | None) -> Automation:
    return Automation.model_validate_json(spec).with_members(json.loads(members or "{}"))


def is_switched_on(automation: Automation) -> bool:
    """Whether it is live by its own settings. It posts unless everything is paused."""
    return automation.status == "live" and not automation.schedule.paused


class Services(NamedTuple):
    """What makes an automation's posts, besides Slotcast."""

    model: str | None  # None if it asks none, and empty for the default
    uses_deepl: bool
    uses_rendi: bool


def services_of(automation: Automation) -> Services:
    content, variants = automation.content, automation.variants()
    asks = not (content.scripts or automation.is_queue) or any(each.images and each.images.match for each in variants)
    rendi = automation.video is not None and automation.video.renderer == "rendi"
    return Services((content.model or "") if asks else None, any(each.translate for each in variants), rendi)


class Heading(BaseModel):
    """What a list shows of an automation. It parses many times faster than the whole."""

    model_config = ConfigDict(defer_build=True)

    name: str
    kind: Kind
    status: Status
    posting_mode: PostingMode
    accounts: list[str]
    timezone: str = Field(validation_alias=AliasPath("schedule", "timezone"))


@dataclass(frozen=True)
class Stored:
    id: str
    spec: str
    version: int
    paused_by_command: bool
    live: bool
    timetable: str
    run_accounts: list[str] | None
    members: str | None

    @staticmethod
    def of(row: Row[Any]) -> "Stored":
        return Stored(
            row.id,
            row.spec,
            row.version,
            row.paused_by_command,
            row.armed_at is not None,
            row.timetable,
            row.run_accounts,
            row.members,
        )

    @property
    def heading(self) -> Heading | None:
        try:
            return Heading.model_validate_json(self.spec)
        except ValidationError:
            return None

    @cached_property
    def readable(self) -> Automation | None:
        try:
            return parsed(self.spec, self.members)
        except ValidationError:
            return None

    def equals(self, other: Automation) -> bool:
        """The texts usually decide it, without parsing. They differ for equal settings if a release added a key."""
        return (not self.members and self.spec == other.model_dump_json()) or self.readable == other

    @property
    def automation(self) -> Automation:
        if self.readable is None:
            raise PermanentError(f"The stored settings of {self.id} are damaged. Apply its file again.")
        return self.readable


def find(conn: Connection, owner: str, automation_id: str | None) -> Stored | None:
    row = conn.execute(_ONE, {"owner": owner, "id": automation_id}).first()
    return Stored.of(row) if row else None


def get(conn: Connection, owner: str, automation_id: str | None) -> Stored:
    if stored := find(conn, owner, automation_id):
        return stored
    raise NotFoundError(Note(f"There is no automation {automation_id!r}.", Step.AUTOMATIONS()))


def on_accounts(
    conn: Connection, owner: str, spellings: Iterable[str], apart_from: Collection[str] = ()
) -> list[Stored]:
    """The automations that name any of these accounts."""
    links, ids = automation_accounts.c, set[str]()
    named = select(links.automation_id).where(links.owner_id == owner)
    for batch in batches(sorted(set(map(str.lower, spellings)))):
        ids.update(conn.scalars(named.where(links.account.in_(batch))))
    return list(by_id(conn, owner, ids.difference(apart_from)).values())


def by_id(conn: Connection, owner: str, ids: Iterable[str], lock: bool = False) -> dict[str, Stored]:
    mine = WITH_SPECS.where(automations.c.owner_id == owner).order_by(automations.c.id)
    mine = mine.with_for_update() if lock else mine
    queries = (mine.where(automations.c.id.in_(some)) for some in batches(sorted(ids)))
    return {row.id: Stored.of(row) for query in queries for row in conn.execute(query)}


def lock_owner(conn: Connection, owner: str) -> bool:
    """Wait for the owner's other changes to finish, and return whether everything of theirs is paused.

    Locks are always taken in the order owner, automation, run, job.
    """
    row = conn.execute(select(owners.c.paused_at).where(owners.c.id == owner).with_for_update()).first()
    if row is None:
        raise NotFoundError(f"There is no owner {owner!r}.")
    return row.paused_at is not None
