"""The event loop on which every request runs.

A blocking socket only has a timeout per read, which a trickling server resets for ever. So requests run on one
background event loop, where they can be cancelled at any point, while the calling thread waits.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from functools import cache
from typing import Any, TypeVar

import httpx

T = TypeVar("T")
MEGABYTE = 1_000_000

certificates = cache(httpx.create_ssl_context)
_starting = threading.Lock()


class NoAnswer(Exception):
    """The exchange broke off. Unless `sent`, the server saw nothing."""

    def __init__(self, reason: str, sent: bool) -> None:
        super().__init__(reason)
        self.sent = sent


def run(work: Coroutine[Any, Any, T]) -> T:
    with _starting:
        loop = _loop(os.getpid())
    future = asyncio.run_coroutine_threadsafe(work, loop)
    try:
        return future.result()
    finally:
        future.cancel()  # after Ctrl-C, the request must not go on behind the caller's back


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """Cached by process id, since a forked child inherits neither the thread nor the right to its sockets."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="http", daemon=True).start()
    return loop
