"""When each function and each periodic duty last ran."""

from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, case, select

from slotcast import clock
from slotcast.store.database import upsert
from slotcast.store.tables import duties


def last(conn: Connection, name: str) -> Row[Any] | None:
    return conn.execute(select(duties).where(duties.c.name == name)).first()


def beat(conn: Connection, name: str, quiet_after: timedelta) -> None:
    """Note that a function runs. A gap longer than `quiet_after` starts a new streak."""
    now = clock.now()
    insert = upsert(conn, duties).values(name=name, ran_at=now, since=now)
    since = case((duties.c.ran_at < now - quiet_after, insert.excluded.since), else_=duties.c.since)
    conn.execute(insert.on_conflict_do_update(index_elements=["name"], set_={"ran_at": now, "since": since}))


def take_turn(conn: Connection, name: str, every: timedelta) -> bool:
    """True for one caller per interval, however many processes ask."""
    now = clock.now()
    insert = upsert(conn, duties).values(name=name, ran_at=now, since=now)
    turn = insert.on_conflict_do_update(
        index_elements=["name"], set_={"ran_at": now}, where=duties.c.ran_at <= now - every
    )
    return conn.execute(turn.returning(duties.c.name)).first() is not None
