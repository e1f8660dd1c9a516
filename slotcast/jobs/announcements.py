"""Hearing of new jobs at once on PostgreSQL, where a trigger announces them. Polling finds them anyway."""

import logging
from collections.abc import Callable
from threading import Event
from typing import Any

from slotcast.store.database import Database

CHANNEL = "slotcast_jobs"
RETRY_SECONDS = 5

log = logging.getLogger(__name__)


def listen(db: Database, stop: Event, on_job: Callable[[], None]) -> None:
    """Call `on_job` for each announcement until `stop` is set. It returns at once where none can be heard."""
    while db.engine.name == "postgresql" and not stop.is_set():
        try:
            with db.connect() as conn:
                driver: Any = conn.connection.driver_connection
                if driver.prepare_threshold is None:  # behind a pooler, which would hand the session to others
                    return
                try:
                    driver.execute(f"LISTEN {CHANNEL}")
                    while not stop.is_set():
                        for _ in driver.notifies(timeout=1, stop_after=1):
                            on_job()
                finally:
                    conn.invalidate()  # it must not go back to the pool still listening
        except Exception as error:
            log.debug("Not listening for new jobs: %s", error)
            stop.wait(RETRY_SECONDS)
