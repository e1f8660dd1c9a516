"""Who uses the install."""

import re

from sqlalchemy import Connection, select

from slotcast.errors import NotFoundError
from slotcast.store.tables import owners

# An id starts every media key, so it is safe as a folder's name, also where letter case is ignored.
OWNER_ID = re.compile(r"[a-z0-9][a-z0-9_-]{0,39}")


def everyone(conn: Connection) -> list[str]:
    return sorted(conn.scalars(select(owners.c.id)))


def require(conn: Connection, written: str) -> str:
    owner = written.strip().lower()
    if not (OWNER_ID.fullmatch(owner) and conn.scalar(select(owners.c.id).where(owners.c.id == owner))):
        raise NotFoundError(f"There is no owner {written!r}. `slotcast owner list` shows them all.")
    return owner
