"""Encrypted values by owner and name: provider keys, and any token that a feature has to keep."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, delete, func, select, update

from slotcast.store import database
from slotcast.store.keyring import Keyring
from slotcast.store.statements import Statement
from slotcast.store.tables import vault
from slotcast.support import clock

_FIND = Statement("SELECT key_id, sealed FROM vault WHERE owner_id = :owner AND name = :name")


class Entry(NamedTuple):
    key_id: str
    sealed: str


def find(conn: Connection, owner: str, name: str) -> Entry | None:
    return next(map(Entry._make, _FIND.rows(conn, {"owner": owner, "name": name})), None)


def get(conn: Connection, keyring: Keyring, owner: str, name: str) -> str | None:
    entry = find(conn, owner, name)
    return keyring.open(owner, name, *entry) if entry else None


def put(conn: Connection, keyring: Keyring, owner: str, name: str, value: str) -> None:
    key_id, sealed = keyring.seal(owner, name, value)
    fresh = {"key_id": key_id, "sealed": sealed, "updated_at": clock.now()}
    database.put(conn, vault, {"owner_id": owner, "name": name}, fresh)


def remove(conn: Connection, owner: str, name: str) -> bool:
    return bool(conn.execute(delete(vault).where(_at(owner, name))).rowcount)


def changed_since(conn: Connection, owner: str, names: Collection[str], since: datetime) -> bool:
    lately = vault.c.updated_at > since, vault.c.updated_at <= clock.now()
    changed = select(vault.c.name).where(vault.c.owner_id == owner, vault.c.name.in_(names), *lately)
    return conn.scalar(changed.limit(1)) is not None


def missing_keys(conn: Connection, keyring: Keyring) -> dict[str, int]:
    """The keys that stored values need and the keyring lacks, with how many values each has."""
    counts = conn.execute(select(vault.c.key_id, func.count()).group_by(vault.c.key_id))
    return {key_id: count for key_id, count in counts if key_id not in keyring.keys}


def rotate(conn: Connection, keyring: Keyring) -> int:
    """Encrypt every owner's values under the active key, and return how many were not yet."""
    stale = conn.execute(select(vault).where(vault.c.key_id != keyring.active()[0]).with_for_update()).all()
    for row in stale:
        value = keyring.open(row.owner_id, row.name, row.key_id, row.sealed)
        key_id, sealed = keyring.seal(row.owner_id, row.name, value)
        conn.execute(update(vault).where(_at(row.owner_id, row.name)).values(key_id=key_id, sealed=sealed))
    return len(stale)


def _at(owner: str, name: str) -> ColumnElement[bool]:
    return (vault.c.owner_id == owner) & (vault.c.name == name)
