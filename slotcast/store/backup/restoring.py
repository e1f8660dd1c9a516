"""Loading a backup into an empty install, whole or not at all. Nothing in the file is trusted."""

import json
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from alembic.util import CommandError
from pydantic import ValidationError
from sqlalchemy import Connection, Select, Table, delete, exc, func, literal, select

from slotcast.store import bulk, holds, owners, tables
from slotcast.store.backup.rows import LONGEST_ROW, MEGABYTE, Rows, open_rows
from slotcast.store.backup.writing import FORMAT, MANIFEST, MEDIA, Manifest
from slotcast.store.database import REVISION, Database
from slotcast.store.media import Store, checked
from slotcast.store.schema import every_table
from slotcast.store.tables import DEFAULT_OWNER
from slotcast.store.tables.access import tokens
from slotcast.support.errors import ConflictError, PermanentError, SlotcastError

LARGEST_FILE = 500 * MEGABYTE
# Past this, indexes are built after the rows, which is several times quicker but keeps readers out of the table.
MANY_ROWS = 200_000
MOST_GROWTH = 200  # times its size that an archive may unpack to; real ones stay under 20
# What processes write by merely running. An install that holds nothing else is empty.
BOOKKEEPING = {
    *("accounts", "deliveries", "duties", "jobs", "notices", "provider_calls", "rate_limits", "telegram_bots"),
    *("article_marks", "articles", "causes", "channel_checks", "feeds", "hook_askings", "receipts", "result_pulls"),
}
# The other tables, as a person knows them.
CONTENTS = {
    "automations": ("automations", "automation_specs", "automation_accounts", "automation_edits", "dry_queues"),
    "posts or their history": (
        *("runs", "posts", "planned", "events", "uses", "publications", "sends", "direct_posts", "post_links"),
        *("parts", "results", "imports", "queued", "use_accounts", "written_hooks"),
    ),
    "photos": ("images",),
    "fonts, logos or audio": ("assets",),
    "other owners": ("owners",),
    "webhooks": ("webhooks",),
    "stored keys": ("vault",),
    "API tokens or a calendar link": ("tokens",),
    "a connected account": ("connections",),
    "paused accounts": ("account_pauses",),
    "settings of accounts": ("account_settings",),
    "a daily digest": ("digests",),
    "a record of spending": ("model_calls", "network_costs"),
    "an earlier restore": ("holds", "restores", "unchecked_owners"),
}
UNREADABLE = (
    *(BadZipFile, zlib.error, EOFError, ValueError, OverflowError, RuntimeError, exc.StatementError),
    CommandError,  # a revision that never existed
)


def restore_backup(db: Database, media: Store, path: Path) -> Manifest:
    """The install is on hold from the same commit."""
    added: list[str] = []
    try:
        with ZipFile(path) as archive, db.transaction() as conn:
            manifest = _manifest(archive, path)
            _take_over(conn, db)
            with open_rows(archive, manifest) as rows_of:
                for table in every_table().sorted_tables:
                    _load(conn, table, rows_of(table), manifest.tables.get(table.name, 0))
            holds.begin(conn, manifest.created_at)
            try:
                _load_media(archive, media, _owners(conn), added)
            except BaseException:
                _take_back(media, added)
                raise
    except UNREADABLE as error:
        raise PermanentError(
            f"{path} is not a whole Slotcast backup ({_cause(error)}). Nothing was restored."
        ) from None
    except OSError as error:
        raise PermanentError(f"Cannot read {path}: {error.strerror}. Nothing was restored.") from None
    return manifest


def _cause(error: Exception) -> str:
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return ": ".join([error.title, *(part for part in fault["loc"] if isinstance(part, str)), fault["msg"]])[:200]
    return str(getattr(error, "orig", error)).partition("\n")[0][:200]


def _manifest(archive: ZipFile, path: Path) -> Manifest:
    members, names = archive.infolist(), set(archive.namelist())
    if MANIFEST not in names or archive.getinfo(MANIFEST).file_size > MEGABYTE:
        raise ValueError(f"it has no usable {MANIFEST}")
    if sum(member.file_size for member in members) > MOST_GROWTH * path.stat().st_size + LONGEST_ROW:
        raise ValueError(f"it unpacks to over {MOST_GROWTH} times its size")
    written = json.loads(archive.read(MANIFEST))
    if isinstance(written, dict) and written.get("format") != FORMAT:
        raise _too_new(path, f"format {written.get('format')!s:.10}", f"format {FORMAT}")
    manifest = Manifest.model_validate(written)
    if manifest.revision > REVISION:
        raise _too_new(path, f"revision {manifest.revision}", f"revisions up to {REVISION}")
    if len(_media_keys(archive)) != manifest.media_files:
        raise ValueError("media files are missing or added")
    return manifest


def _too_new(path: Path, written: str, readable: str) -> PermanentError:
    return PermanentError(
        f"{path} was made by a later Slotcast ({written}), and this one reads {readable}. "
        "Upgrade Slotcast, then restore it."
    )


def _take_over(conn: Connection, db: Database) -> None:
    """Lock out everyone else, make sure that there is nothing to lose, and clear the bookkeeping."""
    everything = every_table().sorted_tables
    if conn.dialect.name == "postgresql":
        conn.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")  # media may take hours
        conn.execute(select(tables.owners).with_for_update())
    kept = (table for table in everything if table.name not in BOOKKEEPING)
    if used := {table.name for table in kept if conn.execute(_worth_keeping(table).limit(1)).first()}:
        what = next((words for words, names in CONTENTS.items() if used.intersection(names)), "data of its own")
        raise ConflictError(
            f"{db.name} is not empty: it has {what}. Restore into a new database or a new SLOTCAST_HOME."
        )
    for table in reversed(everything):
        conn.execute(delete(table))


def _worth_keeping(table: Table) -> Select[Any]:
    rows = select(literal(1)).select_from(table)
    if table is tables.owners:
        return rows.where(table.c.id != DEFAULT_OWNER)
    return rows.where(table.c.kind.not_in(["link", "session"])) if table is tokens else rows  # those are mere sign-ins


def _load(conn: Connection, table: Table, rows: Rows, count: int) -> None:
    if conn.dialect.name == "sqlite":  # its indexes stay, since their order decides between plans that tie
        bulk.load(conn, table, rows)
        return
    rebuilt = table.indexes if count > MANY_ROWS else set()
    for index in rebuilt:
        index.drop(conn)
    bulk.load(conn, table, rows)
    for index in rebuilt:
        index.create(conn)
    if count:  # or the first queries would be planned for an empty table
        conn.exec_driver_sql(f"ANALYZE {table.name}")
    if (serial := table.autoincrement_column) is not None:
        sequence = func.pg_get_serial_sequence(table.name, serial.name)
        conn.execute(select(func.setval(sequence, func.coalesce(func.max(serial), 0) + 1, False)))


def _owners(conn: Connection) -> list[str]:
    everyone = owners.everyone(conn)
    if DEFAULT_OWNER not in everyone or not all(map(owners.OWNER_ID.fullmatch, everyone)):
        raise ValueError("its owners are not valid")
    return everyone


def _media_keys(archive: ZipFile) -> set[str]:
    return {name.removeprefix(MEDIA) for name in archive.namelist() if name.startswith(MEDIA) and name[-1] != "/"}


def _load_media(archive: ZipFile, media: Store, everyone: list[str], added: list[str]) -> None:
    """A file is never changed under its key, so those that outlived the database are kept as they are."""
    present = {key for owner in everyone for key in media.files_in(owner)}
    for key in sorted(_media_keys(archive) - present):
        owner, inside, _ = checked(key).partition("/")
        if archive.getinfo(MEDIA + key).file_size > LARGEST_FILE:
            raise ValueError(f"{key} is over {LARGEST_FILE // MEGABYTE} MB")
        if inside and owner in everyone:  # an owner can be removed while a backup runs
            added.append(key)
            media.put(key, archive.read(MEDIA + key))


def _take_back(media: Store, added: list[str]) -> None:
    with suppress(SlotcastError, OSError):  # the store may be what failed
        for key in added:
            media.delete(key)
