"""Many rows in one statement. They travel as one JSON parameter, several times faster than a parameter a value."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, CursorResult, Dialect, Table, text

from slotcast.store.database import Statement
from slotcast.store.tables import millis

_millis = lru_cache(maxsize=4096)(millis)  # a batch holds the same few instants over and over


def insert_new(
    conn: Connection, table: Table, columns: Sequence[str], rows: Sequence[Sequence[Any]], **same: Any
) -> set[str]:
    """Insert the rows that do not exist yet, each also with the values in `same`, and return their ids."""
    return set(_insert(conn, table, columns, rows, same, " RETURNING id").scalars().all()) if rows else set()


def count_new(
    conn: Connection, table: Table, columns: Sequence[str], rows: Sequence[Sequence[Any]], **same: Any
) -> int:
    """Like `insert_new`, but quicker for returning only how many were new."""
    return _insert(conn, table, columns, rows, same, "").rowcount if rows else 0


def _insert(
    conn: Connection,
    table: Table,
    columns: Sequence[str],
    rows: Sequence[Sequence[Any]],
    same: Mapping[str, Any],
    returning: str,
) -> CursorResult[Any]:
    # In order of id, the index is filled a page at a time, and two batches that overlap cannot deadlock.
    ordered = sorted(rows, key=itemgetter(columns.index("id")))
    statement = _inserting(conn.dialect, table, tuple(columns), tuple(same), returning)
    return statement.execute(conn, **_parameters(ordered, same))


@lru_cache(maxsize=32)
def _inserting(
    dialect: Dialect, table: Table, columns: tuple[str, ...], same: tuple[str, ...], returning: str
) -> Statement:
    values = [*_fields(dialect, table, columns), *(f":{name}" for name in same)]
    return Statement(
        f"INSERT INTO {table.name} ({', '.join([*columns, *same])}) SELECT {', '.join(values)} "
        f"FROM {_source(dialect)} WHERE true ON CONFLICT DO NOTHING{returning}"
    )


def update_each(conn: Connection, table: Table, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    """Give each row its own values. `columns` includes those of the primary key, which find the row."""
    if not rows:
        return
    pairs = list(zip(columns, _fields(conn.dialect, table, columns), strict=True))
    changes = ", ".join(f"{name} = {field}" for name, field in pairs if name not in table.primary_key.columns)
    match = " AND ".join(f"{table.name}.{name} = {field}" for name, field in pairs if name in table.primary_key.columns)
    conn.execute(
        text(f"UPDATE {table.name} SET {changes} FROM {_source(conn.dialect)} WHERE {match}"), _parameters(rows, {})
    )


def _source(dialect: Dialect) -> str:
    if dialect.name == "sqlite":
        return "json_each(:rows) AS batch"
    return "jsonb_array_elements(CAST(:rows AS jsonb)) AS batch"


def _fields(dialect: Dialect, table: Table, columns: Sequence[str]) -> list[str]:
    if dialect.name == "sqlite":
        return [f"json_extract(batch.value, '$[{index}]')" for index in range(len(columns))]
    types = [table.c[name].type.compile(dialect).split()[0] for name in columns]
    return [f"CAST(batch.value ->> {index} AS {kind})" for index, kind in enumerate(types)]


def _parameters(rows: Sequence[Sequence[Any]], same: Mapping[str, Any]) -> dict[str, Any]:
    plain = {name: millis(value) if isinstance(value, datetime) else value for name, value in same.items()}
    return {"rows": json.dumps(rows, default=_millis, separators=(",", ":"), check_circular=False), **plain}
