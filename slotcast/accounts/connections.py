"""The accounts that an owner has connected at their own networks. Nothing here loads a network's code."""

import json
from collections.abc import Collection
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, select, update

from slotcast.schemas.platforms import LIMITS, OwnLimits, Platform
from slotcast.store.tables.direct import connections
from slotcast.support import clock
from slotcast.support.advice import Note, Step

WARNING_DAYS = (14, 3)  # before a sign-in runs out


class Connected(NamedTuple):
    owner_id: str
    id: str
    platform: Platform
    name: str
    full_name: str
    credential: dict[str, Any]
    limits: dict[str, Any]
    version: int
    connected_at: datetime
    expires_at: datetime | None
    refresh_at: datetime | None
    refreshing_until: datetime | None
    fault: str | None
    recheck_at: datetime | None

    @property
    def obstacle(self) -> str | None:
        """What stops it from posting, and the fix."""
        if self.expires_at and self.expires_at <= clock.now():
            lapsed = f"Its {LIMITS[self.platform].name} sign-in ran out at {clock.show(self.expires_at)}."
            return Note(lapsed, how_to_reconnect(self.platform))
        return self.fault and Note(self.fault, None if self.recheck_at else Step.CONNECT(self.platform))

    @property
    def expiring(self) -> bool:
        return self.expires_at is not None and self.expires_at <= clock.now() + timedelta(days=max(WARNING_DAYS))

    @property
    def own_limits(self) -> OwnLimits:
        names = ("text", "pictures", "first_comment", "threads", "daily_posts")
        text, images, comment, threads, daily = (self.limits[name] for name in names)
        pages = self.limits.get("document_pages", 0)
        return OwnLimits(text, images, comment, threads, daily, pages, json.dumps(self.limits, sort_keys=True))

    @property
    def row(self) -> ColumnElement[bool]:
        return (connections.c.owner_id == self.owner_id) & (connections.c.id == self.id)


def platform_in(account_id: str) -> Platform | None:
    """The platform of a connection's id. PostFast's ids are UUIDs, and have none."""
    prefix, dash, _ = account_id.partition("-")
    return prefix if dash and prefix in LIMITS else None


def is_direct(account_id: str) -> bool:
    return platform_in(account_id) is not None


def how_to_reconnect(platform: str) -> str:
    return Note("Connect it again.", Step.CONNECT(platform))


def removed(account_id: str) -> str:
    return Note("The account was disconnected from Slotcast.", how_to_reconnect(str(platform_in(account_id))))


# Built once: each run reads these several times, and building a query costs more than running it.
_OF_OWNER = select(connections).filter_by(owner_id=bindparam("owner")).order_by(connections.c.name)
_NAMED = _OF_OWNER.where(connections.c.name.in_(bindparam("spellings")) | connections.c.id.in_(bindparam("spellings")))


def matching(conn: Connection, *where: ColumnElement[bool]) -> list[Connected]:
    return [Connected(*row) for row in conn.execute(select(connections).where(*where).order_by(connections.c.name))]


def of(conn: Connection, owner: str) -> list[Connected]:
    return [Connected(*row) for row in conn.execute(_OF_OWNER, {"owner": owner})]


def named(conn: Connection, owner: str, spellings: Collection[str]) -> list[Connected]:
    """Those whose name or id is among these."""
    return [Connected(*row) for row in conn.execute(_NAMED, {"owner": owner, "spellings": list(spellings)})]


def find(conn: Connection, owner: str, account_id: str) -> Connected | None:
    return next(iter(matching(conn, connections.c.owner_id == owner, connections.c.id == account_id)), None)


def change(conn: Connection, /, seen: Connected, *where: ColumnElement[bool], **values: Any) -> bool:
    """Unless it has got a newer credential since it was read."""
    same = update(connections).where(seen.row, connections.c.version == seen.version, *where)
    return bool(conn.execute(same.values(values)).rowcount)
