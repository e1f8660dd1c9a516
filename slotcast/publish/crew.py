"""Threads that are started ahead of their work, which for a burst of requests takes longer than the work itself."""

import logging
import resource
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self, TypeVar

T = TypeVar("T")
R = TypeVar("R")
MOST_AT_ONCE = 6_000  # requests, each with a thread and a socket
OTHER_FILES = 256  # that the process may need open beside those sockets
BATCH = 200

log = logging.getLogger(__name__)


class Crew:
    """Its threads are daemons, so that a request that hangs cannot hold up a stop."""

    def __init__(self, size: int) -> None:
        self._tasks, self._size = SimpleQueue[Callable[[], None] | None](), 0
        try:
            for _ in range(min(size, _most_at_once())):
                Thread(target=self._work, name="request", daemon=True).start()
                self._size += 1
        except RuntimeError:  # a container may allow fewer threads, and those that run take on the rest
            if not self._size:
                raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for _thread in range(self._size):
            self._tasks.put(None)

    def start(self, act: Callable[[T], R | None], items: Sequence[T]) -> Iterator[list[R]]:
        """Set them all going. The results come in batches, without those that are None."""
        done = SimpleQueue[R | None]()
        for item in items:
            self._tasks.put(partial(_attempt, act, item, done))
        return _batches(done, len(items))

    def _work(self) -> None:
        while task := self._tasks.get():
            task()


def do_all(act: Callable[[T], None], items: Sequence[T], most: int = MOST_AT_ONCE) -> None:
    with Crew(min(len(items), most)) as crew:
        list(crew.start(act, items))


def _attempt(act: Callable[[T], object], item: T, done: SimpleQueue[Any]) -> None:
    try:
        done.put(act(item))
    except Exception:  # a part that was marked as leaving is looked for, as after a crash
        log.exception("A request to a network hit an unexpected error")
        done.put(None)


def _batches(done: SimpleQueue[R | None], left: int) -> Iterator[list[R]]:
    while left:
        batch = [done.get()]
        with suppress(Empty):
            while len(batch) < BATCH:
                batch.append(done.get_nowait())
        left -= len(batch)
        yield [each for each in batch if each is not None]


def _most_at_once() -> int:
    """Many systems start a process with 1,024 open files, and let it ask for more."""
    files, ceiling = resource.getrlimit(resource.RLIMIT_NOFILE)
    if files < (wanted := MOST_AT_ONCE + OTHER_FILES):
        files = wanted if ceiling == resource.RLIM_INFINITY else min(wanted, ceiling)
        resource.setrlimit(resource.RLIMIT_NOFILE, (files, ceiling))
    return min(MOST_AT_ONCE, max(files - OTHER_FILES, files // 4))
