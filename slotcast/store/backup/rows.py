"""The rows of a backup, checked and brought up to this version's tables."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from zipfile import ZipFile

from pydantic import AfterValidator, ConfigDict, TypeAdapter
from sqlalchemy import JSON, BigInteger, Column, Connection, MetaData, Table, delete
from typing_extensions import TypedDict

from slotcast.store import bulk, migrations
from slotcast.store.backup.writing import Manifest, lines_of, member_of
from slotcast.store.database import REVISION, Database
from slotcast.store.schema import every_table
from slotcast.store.tables import Instant, millis

MEGABYTE = 1_000_000
LONGEST_ROW = 64 * MEGABYTE
CHUNK = MEGABYTE // 8

Rows = Iterator[tuple[Any, ...]]


@contextmanager
def open_rows(archive: ZipFile, manifest: Manifest) -> Iterator[Callable[[Table], Rows]]:
    """An earlier revision is migrated in a scratch database, so that the install's own tables are never dropped."""
    if manifest.revision == REVISION:
        _require_tables(archive, manifest, every_table().sorted_tables)
        yield partial(_read, archive, manifest)
        return
    with TemporaryDirectory() as folder, closing(Database(None, Path(folder))) as scratch:
        with scratch.transaction() as conn:
            _load_as_it_was(conn, archive, manifest)
            migrations.upgrade(conn)
        with scratch.connect() as conn:
            yield lambda table: _as_stored(table, lines_of(conn, table))


def _load_as_it_was(conn: Connection, archive: ZipFile, manifest: Manifest) -> None:
    migrations.upgrade(conn, manifest.revision)
    earlier = MetaData()
    earlier.reflect(conn, only=lambda name, _: name != "alembic_version")
    _require_tables(archive, manifest, earlier.sorted_tables)
    for table in earlier.sorted_tables:
        conn.execute(delete(table))  # what the migrations put there
        bulk.load(conn, table, _read(archive, manifest, table))


def _require_tables(archive: ZipFile, manifest: Manifest, tables: list[Table]) -> None:
    if set(manifest.tables) != {table.name for table in tables} or set(map(member_of, tables)) - {*archive.namelist()}:
        raise ValueError(f"its tables are not those of revision {manifest.revision}")


def _read(archive: ZipFile, manifest: Manifest, table: Table) -> Rows:
    count = 0
    with archive.open(member_of(table)) as member:
        for row in _as_stored(table, iter(lambda: member.read(CHUNK) + member.readline(LONGEST_ROW), b"")):
            count += 1
            yield row
    if count != manifest.tables[table.name]:
        raise ValueError(f"{table.name} has {count} rows of {manifest.tables[table.name]}")


def _as_stored(table: Table, chunks: Iterable[bytes]) -> Rows:
    """Every value is checked, since SQLite would store anything in any column."""
    shape = TypedDict(table.name, {column.name: _kind(column) for column in table.c})  # type: ignore[misc]
    config = ConfigDict(extra="forbid", use_enum_values=True, title=table.name)
    check = TypeAdapter(list[shape], config=config).validate_python
    for lines in chunks:
        for row in check(json.loads(b"[%b]" % b",".join(lines.splitlines()))):
            yield tuple(row.values())


def _kind(column: Column[Any]) -> Any:
    kind: Any
    if isinstance(column.type, JSON):
        kind = Annotated[dict[str, Any] | list[Any], AfterValidator(lambda value: json.dumps(value))]
    elif isinstance(column.type, Instant):
        kind = Annotated[str, AfterValidator(_millis)]
    elif isinstance(column.type, BigInteger):  # as which an Instant is reflected
        kind = int | Annotated[str, AfterValidator(_millis)]
    else:
        kind = column.type.python_type
    return kind | None if column.nullable else kind


def _millis(written: str) -> int:
    instant = datetime.fromisoformat(written)
    if instant.tzinfo is None:
        raise ValueError("a time needs its zone")
    return millis(instant)
