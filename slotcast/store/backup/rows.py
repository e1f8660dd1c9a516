"""The rows of a backup, checked and brought up to this version's tables."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any
from zipfile import ZipFile

from pydantic import AfterValidator, AwareDatetime, ConfigDict, TypeAdapter, with_config
from sqlalchemy import JSON, BigInteger, Column, Connection, MetaData, Table, delete, insert, select
from typing_extensions import TypedDict

from slotcast.store import migrations
from slotcast.store.backup.writing import BATCH, Manifest, member_of
from slotcast.store.database import REVISION, Database
from slotcast.store.schema import every_table
from slotcast.store.tables import Instant, Json, millis

MEGABYTE = 1_000_000
LONGEST_ROW = 64 * MEGABYTE
CHUNK = MEGABYTE // 8

Batches = Iterable[Sequence[Any]]


@contextmanager
def open_rows(archive: ZipFile, manifest: Manifest) -> Iterator[Callable[[Table], Batches]]:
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
            yield lambda table: conn.execute(select(table)).mappings().partitions(BATCH)


def _load_as_it_was(conn: Connection, archive: ZipFile, manifest: Manifest) -> None:
    migrations.upgrade(conn, manifest.revision)
    earlier = MetaData()
    earlier.reflect(conn, only=lambda name, _: name != "alembic_version")
    _require_tables(archive, manifest, earlier.sorted_tables)
    for table in earlier.sorted_tables:
        for column in table.c:
            if isinstance(column.type, JSON):
                column.type = Json  # None is NULL, which a database cannot tell reflection
        conn.execute(delete(table))  # what the migrations put there
        for batch in _read(archive, manifest, table):
            conn.execute(insert(table), batch)


def _require_tables(archive: ZipFile, manifest: Manifest, tables: list[Table]) -> None:
    if set(manifest.tables) != {table.name for table in tables} or set(map(member_of, tables)) - {*archive.namelist()}:
        raise ValueError(f"its tables are not those of revision {manifest.revision}")


def _kind(column: Column[Any]) -> Any:
    if isinstance(column.type, JSON):
        return dict[str, Any] | list[Any] | None
    kind: Any
    if isinstance(column.type, Instant):
        kind = AwareDatetime
    elif isinstance(column.type, BigInteger):  # as which an Instant is reflected
        kind = int | Annotated[AwareDatetime, AfterValidator(millis)]
    else:
        kind = column.type.python_type
    return kind | None if column.nullable else kind


def _read(archive: ZipFile, manifest: Manifest, table: Table) -> Batches:
    """Every value is checked, since SQLite would store anything in any column."""
    shape = TypedDict(table.name, {column.name: _kind(column) for column in table.c})  # type: ignore[misc]
    check = TypeAdapter(with_config(ConfigDict(extra="forbid", title=table.name))(shape)).validate_python
    count = 0
    with archive.open(member_of(table)) as member:
        while lines := member.read(CHUNK) + member.readline(LONGEST_ROW):
            batch = list(map(check, json.loads(b"[%b]" % b",".join(lines.splitlines()))))
            count += len(batch)
            yield batch
    if count != manifest.tables[table.name]:
        raise ValueError(f"{table.name} has {count} rows of {manifest.tables[table.name]}")
