"""The connection to SQLite or PostgreSQL, and the few places where the two differ."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from threading import Semaphore
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import (
    URL,
    ColumnElement,
    Connection,
    Engine,
    Executable,
    Table,
    create_engine,
    event,
    exc,
    func,
    make_url,
    select,
)

from slotcast.store.sqlite_log import manage_checkpoints
from slotcast.store.statements import Statement
from slotcast.support import secrets
from slotcast.support.errors import InputError, PermanentError, Problem, WaitError
from slotcast.support.reasons import Reason

P = ParamSpec("P")
T = TypeVar("T")

REVISION = "0018"  # the newest migration; named here so that a start need not import Alembic
BUSY_SECONDS = 15
CONNECTIONS = 10
LONGEST_MESSAGE = 3000
LOCK_NOT_AVAILABLE, DISK_FULL = "55P03", "53100"
# A quota or a limit on file size shows as a failed write.
SQLITE_FULL = {sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_SHMSIZE}
BEGIN = {
    # Taking the write lock up front makes a busy file wait, where an upgrade from reading would fail.
    "sqlite": "BEGIN IMMEDIATE",
    # The timeout frees the row locks of a process that froze inside a transaction.
    "postgresql": "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '30s'",
}
_LOCK_SUBJECT = Statement("SELECT pg_advisory_xact_lock(CAST(:number AS bigint))")


class DatabaseUnavailable(WaitError):
    """Down, locked or full: worth trying again, and never the job's fault."""


class RowLocked(DatabaseUnavailable):
    """An impatient transaction met a row that another one holds."""


class DatabaseFull(DatabaseUnavailable):
    """Its disk takes no more, so not even an alert can be stored."""


class Database:
    actor = "Slotcast"  # whom the events written through it name; `Context.acting_as` sets it on a copy

    def __init__(self, url: str | None, home: Path, file_only: bool = False) -> None:
        """`file_only` reads SQLite's file without its log, for which a full disk has no room."""
        self.engine = _postgres(url) if url else _sqlite_file(home) if file_only else _sqlite(home)
        self.name = secrets.redact(self.engine.url.set(query={}).render_as_string()).replace("+psycopg", "")
        # SQLite has one writer anyway, and its own way of waiting is to sleep and try again.
        self._writers = Semaphore(CONNECTIONS if url else 1)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection on which each statement commits by itself."""
        try:
            with self.engine.connect() as conn:
                conn.info["actor"] = self.actor
                yield conn
        except (exc.DBAPIError, exc.TimeoutError) as error:
            if not _is_outage(error):
                raise
            cause = secrets.redact(str(getattr(error, "orig", error)).strip().splitlines()[0])
            check = "DATABASE_URL and the server" if self.engine.name == "postgresql" else "the file and its disk"
            kind = _kind_of(getattr(error, "orig", None))
            raise kind(f"The database {self.name} is not usable: {cause}. Check {check}.") from None

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        """Threads queue here, so that some connections stay free for renewals and for reads made inside one."""
        if not self._writers.acquire(timeout=2 * BUSY_SECONDS):
            raise DatabaseUnavailable(
                f"The database {self.name} is too busy: a write waited {2 * BUSY_SECONDS} seconds."
            )
        try:
            with self.connect() as conn, conn.begin():
                conn.exec_driver_sql(BEGIN[conn.dialect.name])
                yield conn
        finally:
            self._writers.release()

    @contextmanager
    def impatient(self) -> Iterator[Connection]:
        """A transaction that gives up on a locked row, for a loop that must not wait for a frozen process."""
        with self.connect() as conn, conn.begin():
            brief = "; SET LOCAL lock_timeout = '200ms'" if conn.dialect.name == "postgresql" else ""
            conn.exec_driver_sql(BEGIN[conn.dialect.name] + brief)
            yield conn

    def call(self, act: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Give a function a connection of its own, outside any transaction."""
        with self.connect() as conn:
            return act(conn, *args, **kwargs)

    def rows(self, query: Executable, /, **parameters: object) -> Sequence[Any]:
        with self.connect() as conn:
            return conn.execute(query, parameters).all()

    def value(self, query: Executable) -> Any:
        """The first column of the first row, or None."""
        with self.connect() as conn:
            return conn.scalar(query)

    def values(self, query: Executable, /, **parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(query, **parameters)]

    def write(self, statement: Executable) -> int:
        """Commit one statement, and return how many rows it changed."""
        with self.connect() as conn:
            return conn.execute(statement).rowcount

    def revision(self) -> str | None:
        with self.connect() as conn:
            if conn.dialect.has_table(conn, "alembic_version"):
                return conn.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        return None

    def migrate(self) -> None:
        revision = self.revision()
        if revision == REVISION:
            return
        if revision and revision > REVISION:
            raise PermanentError(
                f"The database {self.name} is in format {revision}, newer than this Slotcast's {REVISION}. "
                "Upgrade Slotcast."
            )
        from slotcast.store.migrations import upgrade

        with self.transaction() as conn:
            upgrade(conn)

    def close(self) -> None:
        self.engine.dispose()


def earliest(conn: Connection, instant: ColumnElement[Any], where: Any) -> datetime | None:
    found: datetime | None = conn.scalar(select(func.min(instant)).where(where))
    return found


def storable(message: str) -> str:
    """An error or a reason as it may be stored: without secrets, short, and free of what a database refuses."""
    return secrets.redact(message)[:LONGEST_MESSAGE].replace("\0", "").encode(errors="replace").decode()


def reason_columns(reason: Reason | None, sentence: str = "reason") -> dict[str, str | None]:
    if reason is None:
        return dict.fromkeys((sentence, "code", "target"))
    return {sentence: storable(reason.text), "code": str(reason.code), "target": reason.target}


def upsert(conn: Connection, table: Table) -> Any:
    """An INSERT with `on_conflict_do_nothing` and `on_conflict_do_update`, which both databases spell alike."""
    if conn.dialect.name == "sqlite":
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def put(conn: Connection, table: Table, row: Mapping[str, Any], changes: Mapping[str, Any], where: Any = None) -> None:
    """Add a row from `changes` and `row`. If its key is taken, only the changes are made, if `where` holds."""
    insert = upsert(conn, table).values({**changes, **row})
    conn.execute(insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=changes, where=where))


def _is_outage(error: exc.SQLAlchemyError) -> bool:
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.InternalError | exc.TimeoutError):
        return True
    return type(error) is exc.DatabaseError or getattr(error, "connection_invalidated", False)


def _kind_of(cause: Exception | None) -> type[DatabaseUnavailable]:
    state = getattr(cause, "sqlstate", None)
    if state == DISK_FULL or getattr(cause, "sqlite_errorcode", None) in SQLITE_FULL:
        return DatabaseFull
    return RowLocked if state == LOCK_NOT_AVAILABLE else DatabaseUnavailable


def _engine(url: URL, **connect_args: Any) -> Engine:
    return create_engine(
        url,
        isolation_level="AUTOCOMMIT",
        # Far fewer than a worker's threads, which hold one only for a moment: hosts allow few connections.
        pool_size=CONNECTIONS,
        max_overflow=CONNECTIONS,
        pool_use_lifo=True,
        hide_parameters=True,
        connect_args=connect_args,
    )


def _sqlite(home: Path) -> Engine:
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError([Problem("SLOTCAST_HOME", f"cannot use the folder {home}: {error.strerror}")]) from None
    file = home / "slotcast.db"
    engine = _engine(URL.create("sqlite", database=str(file)), timeout=BUSY_SECONDS)
    event.listen(engine, "connect", _prepare_sqlite)
    manage_checkpoints(engine, file)
    return engine


def _sqlite_file(home: Path) -> Engine:
    address = (home / "slotcast.db").as_uri()
    return _engine(URL.create("sqlite", database=address, query={"immutable": "1", "uri": "true"}))


def _prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.execute("PRAGMA synchronous = FULL")
    give_up = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # Switching a new file to WAL ignores the busy timeout, so processes that start together collide.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.02)


def _postgres(address: str) -> Engine:
    try:
        url = make_url(address)
    except (exc.ArgumentError, ValueError):
        url = URL.create("")
    if url.get_backend_name() not in {"postgres", "postgresql"}:
        fix = "must look like postgresql://user:password@host:5432/name. Leave it unset to use SQLite."
        raise InputError([Problem("DATABASE_URL", fix)])
    if "@" in (url.host or "") + (url.database or ""):  # the rest of a password, which an error would then show
        raise InputError([Problem("DATABASE_URL", "has an @ in its password; write it as %40, and a / as %2F")])
    # Without keep-alives, a server that vanished would hold a worker for hours.
    patience = {"connect_timeout": "10", "keepalives_idle": "20", "tcp_user_timeout": "30000"}
    engine = _engine(url.set(drivername="postgresql+psycopg", query=patience | dict(url.query)))
    event.listen(engine, "connect", _prepare_postgres)
    return engine


def _prepare_postgres(connection: Any, _record: object) -> None:
    # A pooler such as PgBouncer announces a process id of its own, and cannot keep prepared statements.
    if connection.execute("SELECT pg_backend_pid()").fetchone()[0] != connection.info.backend_pid:
        connection.prepare_threshold = None


def lock_subject(conn: Connection, *subject: str) -> None:
    """Keep others from the subject until the transaction ends. On SQLite, a transaction is the only writer already."""
    if conn.dialect.name == "postgresql":
        number = int.from_bytes(sha256(repr(subject).encode()).digest()[:8], signed=True)
        _LOCK_SUBJECT.rows(conn, {"number": number})
