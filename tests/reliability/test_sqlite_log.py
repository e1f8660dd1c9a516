"""SQLite's log stays small, and is never checkpointed while another connection could reset it."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import event

from slotcast.store.database import Database
from slotcast.store.sqlite_log import LOG_BYTES

ADD = f"INSERT INTO blobs VALUES (zeroblob({LOG_BYTES // 8}))"


@pytest.fixture
def db(tmp_path):
    with closing(Database(None, tmp_path)) as opened:
        with opened.connect() as conn:
            conn.exec_driver_sql("CREATE TABLE blobs (data)")
        yield opened


def add(way, times):
    for _ in range(times):
        with way() as conn:
            conn.exec_driver_sql(ADD)


@pytest.mark.parametrize("way", ["connect", "transaction"])
def test_nobody_can_write_during_a_checkpoint(db, tmp_path, way):
    others = []

    def try_writing(sql):
        if "wal_checkpoint" in sql:
            with closing(sqlite3.connect(tmp_path / "slotcast.db", timeout=0)) as other:
                try:
                    others.append(other.execute("BEGIN IMMEDIATE"))
                except sqlite3.OperationalError as error:
                    others.append(error.sqlite_errorname)

    event.listen(db.engine, "checkout", lambda connection, *_: connection.set_trace_callback(try_writing))
    add(getattr(db, way), 40)
    assert set(others) == {"SQLITE_BUSY"} and len(others) <= 5
    assert (tmp_path / "slotcast.db-wal").stat().st_size < 1.5 * LOG_BYTES
    with db.connect() as conn:
        assert conn.exec_driver_sql("PRAGMA wal_autocheckpoint").scalar() == 0


def test_a_long_read_holds_up_no_writer_and_the_log_shrinks_after_it(db, tmp_path):
    with closing(sqlite3.connect(tmp_path / "slotcast.db")) as backup, ThreadPoolExecutor(4) as threads:
        backup.execute("BEGIN").execute("SELECT count(*) FROM blobs")
        list(threads.map(add, [db.connect, db.transaction] * 2, [5] * 4))
    add(db.transaction, 2)
    assert (tmp_path / "slotcast.db-wal").stat().st_size <= LOG_BYTES
    with db.connect() as conn:
        assert conn.exec_driver_sql("SELECT count(*) FROM blobs").scalar() == 22
        assert conn.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
