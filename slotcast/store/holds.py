"""The hold that a restored install starts in."""

from datetime import datetime

from sqlalchemy import Connection, delete, func, insert, select

from slotcast.store.tables import holds
from slotcast.store.tables.access import unchecked_owners
from slotcast.support import clock
from slotcast.support.errors import WaitError

_SINCE = select(func.min(holds.c.backup_at))


class OnHold(WaitError):
    """Nothing may be posted or deleted until a person lifts the hold."""


def since(conn: Connection) -> datetime | None:
    """The time of the backup, if the install is on hold."""
    backup_at: datetime | None = conn.scalar(_SINCE)
    return backup_at


def reason(conn: Connection) -> str | None:
    """A sentence for a person if the install is on hold."""
    if not (backup_at := since(conn)):
        return None
    return (
        f"Slotcast is on hold after restoring the backup of {clock.show(backup_at)}, so nothing is posted or "
        "withdrawn. `slotcast hold show` says what is live, and `slotcast hold lift` resumes."
    )


def require_lifted(conn: Connection) -> None:
    if why := reason(conn):
        raise OnHold(why)


def begin(conn: Connection, backup_at: datetime) -> None:
    """A backup of an install that was itself on hold keeps the earlier time."""
    if since(conn) is None:
        conn.execute(insert(holds).values(backup_at=backup_at))


def lift(conn: Connection) -> None:
    conn.execute(delete(holds))


def unchecked_since(conn: Connection, owner: str) -> datetime | None:
    """The time of the backup, if a hold was lifted without knowing what this owner had posted since."""
    backup_at: datetime | None = conn.scalar(select(unchecked_owners.c.backup_at).filter_by(owner_id=owner))
    return backup_at


def leave_unchecked(conn: Connection, owner: str) -> None:
    """Call it before `lift`. The time of an earlier restore stays."""
    if (backup_at := since(conn)) and unchecked_since(conn, owner) is None:
        conn.execute(insert(unchecked_owners).values(owner_id=owner, backup_at=backup_at))


def mark_checked(conn: Connection, owner: str) -> None:
    conn.execute(delete(unchecked_owners).filter_by(owner_id=owner))
