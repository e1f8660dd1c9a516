"""The hold that a restored install starts in."""

from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select

from slotcast import clock
from slotcast.errors import WaitError
from slotcast.store.tables import holds

_SINCE = select(func.min(holds.c.backup_at))


class OnHold(WaitError):
    """Nothing may be posted or deleted until a person lifts the hold."""


def since(conn: Connection) -> datetime | None:
    """The time of the backup, if the install is on hold."""
    backup_at: datetime | None = conn.scalar(_SINCE)
    return backup_at


def explain(backup_at: datetime) -> str:
    return (
        f"Slotcast is on hold after restoring the backup of {clock.show(backup_at)}, so nothing is posted or "
        "withdrawn. `slotcast hold show` says what is live, and `slotcast hold lift` resumes."
    )


def reason(conn: Connection) -> str | None:
    """A sentence for a person if the install is on hold."""
    backup_at = since(conn)
    return explain(backup_at) if backup_at else None


def begin(conn: Connection, backup_at: datetime) -> None:
    """A backup of an install that was itself on hold keeps the earlier time."""
    if since(conn) is None:
        conn.execute(insert(holds).values(backup_at=backup_at))


def lift(conn: Connection) -> None:
    conn.execute(delete(holds))
