"""Work beside the jobs, on daemon threads, so that nothing slow delays a lease's renewal or a stop."""

import logging
import time
from collections.abc import Callable
from threading import Thread

from slotcast.support.errors import SlotcastError

log = logging.getLogger(__name__)


class Recurring:
    """Runs one step at a time, with a rest after each."""

    def __init__(self, rest: float, on_done: Callable[[], None]) -> None:
        self.rest, self.on_done = rest, on_done
        self.running = self._unseen = False
        self._next = 0.0
        self._thread: Thread | None = None

    def is_busy(self) -> bool:
        """True at least once for every step, however quick, so that the caller looks for the jobs that it made."""
        unseen, self._unseen = self._unseen, False
        if unseen and not self.running:  # its end was told before, so nothing else would wake the caller
            self.on_done()
        return unseen or self.running

    def start_if_due(self, step: Callable[[], None]) -> None:
        if not self.running and time.monotonic() >= self._next:
            self.running = self._unseen = True
            self._thread = Thread(target=self._run, args=[step], name="upkeep", daemon=True)
            self._thread.start()

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    def _run(self, step: Callable[[], None]) -> None:
        try:
            attempt(step)
        finally:
            self._next, self.running = time.monotonic() + self.rest, False
            self.on_done()


def attempt(step: Callable[[], object]) -> None:
    try:
        step()
    except Exception as error:
        log.warning("Upkeep will be tried again: %s", error, exc_info=not isinstance(error, SlotcastError))
