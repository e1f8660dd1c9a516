"""Keeping a process's calls in flight within what is left of a rate limit. Overrunning one locks it for a window."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition

MOST = 16
SHARE = 4  # other processes draw on the same budget


class Throttle:
    def __init__(self) -> None:
        self._changed = Condition()
        self._in_flight = 0
        self._allowed = 1  # until an answer tells how much is left

    @contextmanager
    def turn(self, patience: float) -> Iterator[None]:
        """Wait for a turn, but not for calls that hang: after `patience` seconds with no answer, go ahead."""
        with self._changed:
            while self._in_flight >= self._allowed and self._changed.wait(patience):
                pass
            self._in_flight += 1
        try:
            yield
        finally:
            with self._changed:
                self._in_flight -= 1
                self._changed.notify_all()

    def note(self, remaining: int | None) -> None:
        self._allowed = MOST if remaining is None else max(1, min(remaining // SHARE, MOST))


_throttles: dict[tuple[str, ...], Throttle] = {}


def throttle_for(*budget: str) -> Throttle:
    return _throttles.setdefault(budget, Throttle())
