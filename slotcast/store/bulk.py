"""Many rows in one statement. Most travel as JSON, several times faster than with a parameter for each value."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any

from pydantic_core import to_json
from sqlalchemy import Connection, Dialect, Table

from slotcast.store.statements import Statement, driver_of
from slotcast.store.tables import Instant, millis

Rows = Sequence[Sequence[Any]]


def insert_new(conn: Connection, table: Table, columns: Sequence[str], rows: Rows, **same: Any) -> set[str]:
    """Insert the rows that do not exist yet, each also with the values in `same`, and return their ids."""
    if not rows:
        return set()
    statement = _inserting(conn.dialect, table, tuple(columns), tuple(same), "RETURNING id")
    return {id_ for (id_,) in statement.rows(conn, _to_insert(conn.dialect, table, columns, rows, same))}


def count_new(conn: Connection, table: Table, columns: Sequence[str], rows: Rows, **same: Any) -> int:
    """Like `insert_new`, but quicker for returning only how many were new."""
    if not rows:
        return 0
    statement = _inserting(conn.dialect, table, tuple(columns), tuple(same), "")
    return statement.count(conn, _to_insert(conn.dialect, table, columns, rows, same))


def update_each(conn: Connection, table: Table, columns: Sequence[str], rows: Rows, **same: Any) -> None:
    """Give each row its own values and those in `same`. Among them is the primary key, which finds the row."""
    if not rows:
        return
    key = table.primary_key.columns
    values = {name: f"batch.{name}" for name in columns} | {name: f":{name}" for name in same}
    changes = ", ".join(f"{name} = {value}" for name, value in values.items() if name not in key)
    match = " AND ".join(f"{table.name}.{name} = {value}" for name, value in values.items() if name in key)
    sql = f"UPDATE {table.name} SET {changes} FROM {_batch(conn.dialect, table, columns)} WHERE {match}"
    Statement(sql).count(conn, _encoded(conn.dialect, table, columns, rows) | _plain(same))


def load(conn: Connection, table: Table, rows: Iterable[Sequence[Any]]) -> None:
    """Fill a table with whole rows, each value as it is stored. PostgreSQL stores some while the next are read."""
    quote = conn.dialect.identifier_preparer.quote
    into = f"{quote(table.name)} ({', '.join(map(quote, table.c.keys()))})"
    with driver_of(conn, into) as driver:
        if conn.dialect.name == "sqlite":
            driver.executemany(f"INSERT INTO {into} VALUES ({', '.join('?' * len(table.c))})", rows)
            return
        with driver.cursor().copy(f"COPY {into} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)


def _to_insert(
    dialect: Dialect, table: Table, columns: Sequence[str], rows: Rows, same: dict[str, Any]
) -> dict[str, Any]:
    # In order of id, the index is filled a page at a time, and two batches that overlap cannot deadlock.
    ordered = sorted(rows, key=itemgetter(columns.index("id")))
    return _encoded(dialect, table, columns, ordered) | _plain(same)


def _plain(same: dict[str, Any]) -> dict[str, Any]:
    return {name: millis(value) if isinstance(value, datetime) else value for name, value in same.items()}


@lru_cache(maxsize=32)
def _inserting(
    dialect: Dialect, table: Table, columns: tuple[str, ...], same: tuple[str, ...], returning: str
) -> Statement:
    values = ", ".join(["batch.*", *(f":{name}" for name in same)])
    return Statement(
        f"INSERT INTO {table.name} ({', '.join([*columns, *same])}) SELECT {values} "
        f"FROM {_batch(dialect, table, columns)} WHERE true ON CONFLICT DO NOTHING {returning}"
    )


def _batch(dialect: Dialect, table: Table, columns: Sequence[str]) -> str:
    """The rows as a subquery. PostgreSQL reads an array for each column quickest; SQLite cannot zip those."""
    if dialect.name == "sqlite":
        fields = [f"json_extract(value, '$[{index}]') AS {name}" for index, name in enumerate(columns)]
        return f"(SELECT {', '.join(fields)} FROM json_each(:rows)) AS batch"
    types = {name: table.c[name].type.compile(dialect).split()[0] for name in columns}
    fields = [f"CAST(json_array_elements_text(CAST(:{name} AS json)) AS {types[name]}) AS {name}" for name in columns]
    return f"(SELECT {', '.join(fields)}) AS batch"


def _encoded(dialect: Dialect, table: Table, columns: Sequence[str], rows: Rows) -> dict[str, Any]:
    arrays: dict[str, Sequence[Any]] = dict(zip(columns, zip(*rows, strict=True), strict=True))
    arrays |= {name: _all_millis(arrays[name]) for name in columns if isinstance(table.c[name].type, Instant)}
    if dialect.name == "sqlite":
        return {"rows": to_json(list(zip(*arrays.values(), strict=True))).decode()}
    return {name: to_json(values).decode() for name, values in arrays.items()}


def _all_millis(instants: Sequence[datetime | None]) -> list[int | None]:
    """A batch repeats the same few instants, so each is converted once."""
    known: dict[datetime | None, int] = {each: millis(each) for each in set(instants) if each}
    return list(map(known.get, instants))
