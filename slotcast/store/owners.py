"""Who uses the install."""

import re

from sqlalchemy import Connection, exists, select

from slotcast.store.tables import DEFAULT_OWNER, automations, owners, runs
from slotcast.support import clock
from slotcast.support.errors import NotFoundError

# An id starts every media key, so it is safe as a folder's name, also where letter case is ignored.
OWNER_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


def everyone(conn: Connection) -> list[str]:
    return sorted(conn.scalars(select(owners.c.id)))


def with_posts_to_come(conn: Connection) -> list[str]:
    """Who must hear that the install cannot post: its operator, and anyone with a live automation or a later post."""
    live = exists().where(automations.c.owner_id == owners.c.id, automations.c.armed_at.is_not(None))
    ahead = exists().where(runs.c.owner_id == owners.c.id, runs.c.scheduled_for > clock.now())
    return sorted(conn.scalars(select(owners.c.id).where((owners.c.id == DEFAULT_OWNER) | live | ahead)))


def is_all_paused(conn: Connection, owner: str) -> bool:
    return conn.scalar(select(owners.c.paused_at).where(owners.c.id == owner)) is not None


def require(conn: Connection, written: str) -> str:
    owner = written.strip().lower()
    if not (OWNER_ID.fullmatch(owner) and conn.scalar(select(owners.c.id).where(owners.c.id == owner))):
        raise NotFoundError(f"There is no owner {written!r}. `slotcast owner list` shows them all.")
    return owner
