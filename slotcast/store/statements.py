"""SQL for the hot paths, where SQLAlchemy's execution layer would cost as much as the statement itself."""

import re
from collections.abc import Callable, Mapping
from operator import attrgetter, methodcaller
from typing import Any, TypeVar

from sqlalchemy import Connection, exc

T = TypeVar("T")
_ROWS: Callable[[Any], list[tuple[Any, ...]]] = methodcaller("fetchall")
_COUNT: Callable[[Any], int] = attrgetter("rowcount")


class Statement:
    """Written once for both databases, with `:name` parameters, and handed to the driver as it is."""

    def __init__(self, sql: str) -> None:
        locks = {"for_update": "FOR UPDATE", "skip_locked": "FOR UPDATE SKIP LOCKED"}
        self.sql = {
            "sqlite": sql.format(for_update="", skip_locked=""),  # its single writer does that work
            "postgresql": re.sub(r":(\w+)", r"%(\1)s", sql.format(**locks)),
        }

    def rows(self, conn: Connection, parameters: Mapping[str, Any]) -> list[tuple[Any, ...]]:
        return self._run(conn, parameters, _ROWS)

    def count(self, conn: Connection, parameters: Mapping[str, Any]) -> int:
        """Run it, and return how many rows it changed."""
        return self._run(conn, parameters, _COUNT)

    def _run(self, conn: Connection, parameters: Mapping[str, Any], read: Callable[[Any], T]) -> T:
        dialect, sql = conn.dialect, self.sql[conn.dialect.name]
        driver: Any = conn.connection.dbapi_connection
        try:
            return read(driver.execute(sql, parameters))
        except dialect.loaded_dbapi.Error as error:  # raised as SQLAlchemy would, so that an outage is known as one
            if dead := dialect.is_disconnect(error, driver, None):
                conn.invalidate()
            kind = dialect.loaded_dbapi.Error
            raise exc.DBAPIError.instance(sql, None, error, kind, connection_invalidated=dead) from None
