"""SQL for the hot paths, where SQLAlchemy's execution layer would cost as much as the statement itself."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, exc


@contextmanager
def driver_of(conn: Connection, sql: str) -> Iterator[Any]:
    """The driver's own connection. Its errors are raised as SQLAlchemy's, so that an outage is known as one."""
    dialect, driver = conn.dialect, conn.connection.dbapi_connection
    try:
        yield driver
    except dialect.loaded_dbapi.Error as error:
        if dead := dialect.is_disconnect(error, driver, None):
            conn.invalidate()
        kind = dialect.loaded_dbapi.Error
        raise exc.DBAPIError.instance(sql, None, error, kind, connection_invalidated=dead) from None


class Statement:
    """Written once for both databases, with `:name` parameters, and handed to the driver as it is."""

    def __init__(self, sql: str) -> None:
        locks = {"for_update": "FOR UPDATE", "skip_locked": "FOR UPDATE SKIP LOCKED"}
        self.sql = {
            "sqlite": sql.format(for_update="", skip_locked=""),  # its single writer does that work
            "postgresql": re.sub(r":(\w+)", r"%(\1)s", sql.format(**locks)),
        }

    def rows(self, conn: Connection, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
        with driver_of(conn, sql := self.sql[conn.dialect.name]) as driver:
            if sql not in (kept := conn.info):  # psycopg works out a statement's types anew for each cursor
                kept[sql] = driver.cursor()
            return list(kept[sql].execute(sql, parameters).fetchall())

    def count(self, conn: Connection, parameters: Mapping[str, Any]) -> int:
        """Run it, and return how many rows it changed."""
        with driver_of(conn, sql := self.sql[conn.dialect.name]) as driver:
            return int(driver.execute(sql, parameters).rowcount)
