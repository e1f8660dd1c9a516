"""Writing a backup: a ZIP file of a manifest, each table as JSON lines, and the media. See docs/deployment.md."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from tempfile import NamedTemporaryFile
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from pydantic import AwareDatetime, BaseModel, Field
from sqlalchemy import Connection, Table, select

from slotcast.store import owners
from slotcast.store.database import REVISION, Database
from slotcast.store.media import MediaMissing, Store, crops_folder
from slotcast.store.schema import every_table
from slotcast.support import clock
from slotcast.support.errors import ConflictError, PermanentError

FORMAT = 1
MANIFEST = "slotcast-backup.json"
MEDIA = "media/"
BATCH = 500
SNAPSHOT = {
    "sqlite": "BEGIN",  # in WAL mode, a reader keeps its view and blocks no writer
    "postgresql": "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
}


class Manifest(BaseModel):
    format: int
    revision: str = Field(pattern=r"^[0-9]{4}$")
    created_at: AwareDatetime
    tables: dict[str, int]  # name -> rows
    media_files: int


def member_of(table: Table) -> str:
    return f"tables/{table.name}.jsonl"


def write_backup(db: Database, media: Store, path: Path) -> Manifest:
    with _new_archive(path) as archive:
        # Media goes before the snapshot, and what is new after it, so that a file replaced meanwhile is not lost.
        copied = _copy_media(db, media, archive, set())
        created_at = clock.now()
        with db.connect() as conn, conn.begin():
            conn.exec_driver_sql(SNAPSHOT[conn.dialect.name])
            counts = {table.name: _dump(conn, table, archive) for table in every_table().sorted_tables}
        files = len(_copy_media(db, media, archive, copied))
        manifest = Manifest(format=FORMAT, revision=REVISION, created_at=created_at, tables=counts, media_files=files)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2))
    return manifest


@contextmanager
def _new_archive(path: Path) -> Iterator[ZipFile]:
    """Private, and under its name only once it is whole."""
    try:
        if path.exists():
            raise ConflictError(f"{path} exists already. Choose another name.")
        with NamedTemporaryFile(dir=path.parent, prefix=".slotcast-", delete=False) as draft:
            try:
                with ZipFile(draft, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                    yield archive
                draft.flush()
                os.fsync(draft.fileno())
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise PermanentError(f"Cannot write {path}: {error.strerror}.") from None


def _copy_media(db: Database, media: Store, archive: ZipFile, copied: set[str]) -> set[str]:
    everyone = db.call(owners.everyone)
    kept = (key for owner in everyone for key in media.files_in(owner) if not key.startswith(crops_folder(owner)))
    for key in (key for key in kept if key not in copied):
        with suppress(MediaMissing):  # deleted since it was listed
            archive.writestr(MEDIA + key, media.get(key), ZIP_STORED)
            copied.add(key)
    return copied


def _dump(conn: Connection, table: Table, archive: ZipFile) -> int:
    count = 0
    with archive.open(member_of(table), "w", force_zip64=True) as member:
        for lines in lines_of(conn, table):
            member.write(lines)
            count += lines.count(b"\n")
    return count


def lines_of(conn: Connection, table: Table) -> Iterator[bytes]:
    """The table as JSON lines, many at a time."""
    encode, names = json.JSONEncoder(default=datetime.isoformat).encode, table.c.keys()
    for rows in conn.execute(select(table).execution_options(yield_per=BATCH)).partitions():
        yield "".join(encode(dict(zip(names, row, strict=True))) + "\n" for row in rows).encode()
