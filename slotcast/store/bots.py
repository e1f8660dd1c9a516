"""Each Telegram bot's reading state: whose turn it is, how far it has been read, and whether a webhook is on."""

from datetime import datetime
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Row, select

from slotcast.store.database import upsert
from slotcast.store.tables import EPOCH
from slotcast.store.tables.alerts import telegram_bots as bots
from slotcast.support import clock


def take_turn(conn: Connection, token: str, until: datetime) -> Row[Any] | None:
    """The bot's row, unless another reader has it."""
    turn = _write(conn, token, {"taken_until": until}, bots.c.taken_until <= clock.now())
    row: Row[Any] | None = conn.execute(turn.returning(bots)).first()
    return row


def end_turn(conn: Connection, token: str, taken_until: datetime, free_at: datetime) -> None:
    """A turn that ran out, and is another reader's by now, is left alone."""
    conn.execute(_write(conn, token, {"taken_until": free_at}, bots.c.taken_until == taken_until))


def save(conn: Connection, /, token: str, **values: Any) -> None:
    conn.execute(_write(conn, token, values, None))


def has_webhook(conn: Connection, token: str) -> bool:
    return bool(conn.scalar(select(bots.c.webhook).where(bots.c.token_hash == _hash(token))))


def _write(conn: Connection, token: str, values: dict[str, Any], where: Any) -> Any:
    new = {"token_hash": _hash(token), "webhook": False, "taken_until": EPOCH} | values
    return upsert(conn, bots).values(new).on_conflict_do_update(index_elements=["token_hash"], set_=values, where=where)


def _hash(token: str) -> str:
    return sha256(token.encode()).hexdigest()[:32]
