"""Checkpoints of SQLite's write-ahead log, made while nobody else can write.

Before 3.51.3, a checkpoint that starts just as another connection resets the log can later skip committed pages
(https://sqlite.org/wal.html#walresetbug). SQLite's automatic checkpoints take no write lock, so they are turned off.
"""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Engine, event
from sqlalchemy.pool import ConnectionPoolEntry

LOG_BYTES = 4 * 1024 * 1024  # about where SQLite would checkpoint by itself
LOCK_SECONDS = 0.1


def manage_checkpoints(engine: Engine, file: Path) -> None:
    file = file.resolve()  # the log lies beside the real file, not beside a link to it
    log = file.with_name(f"{file.name}-wal")

    @event.listens_for(engine, "connect")
    def turn_off_automatic(connection: sqlite3.Connection, _entry: object) -> None:
        connection.execute("PRAGMA wal_autocheckpoint = 0")
        connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")  # a reset cuts the file, so its size tells

    @event.listens_for(engine, "checkin")
    def after_writing(connection: sqlite3.Connection | None, entry: ConnectionPoolEntry) -> None:
        # Not after a mere read, whose thread may hold the write lock on another connection.
        if connection is None or connection.total_changes == entry.info.get("changes", 0):
            return
        entry.info["changes"] = connection.total_changes
        with suppress(sqlite3.DatabaseError, OSError):  # the commit is safe in the log, and the next write tries again
            if log.stat().st_size > LOG_BYTES:
                _checkpoint(connection, file)


def _checkpoint(connection: sqlite3.Connection, file: Path) -> None:
    """Take the write lock here. SQLite's own locking modes would wait for a backup's long read, then go on unlocked."""
    with closing(sqlite3.connect(file, timeout=LOCK_SECONDS)) as guard:
        guard.execute("BEGIN IMMEDIATE")
        connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
