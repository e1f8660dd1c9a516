"""One HTTP exchange under one total deadline, over connections that the whole process shares.

A blocking socket only has a timeout per read, which a trickling server resets for ever. So requests run on one
background event loop, where they can be cancelled at any point, while the calling thread waits.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Coroutine, Mapping
from functools import cache
from typing import Any, TypeVar

import httpx

from slotcast.support import latency
from slotcast.support.secrets import redact

T = TypeVar("T")
MEGABYTE = 1_000_000
LARGEST_ANSWER = 300 * MEGABYTE  # above the largest video that PostFast takes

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


async def exchange(request: httpx.Request, seconds: float, *, fresh: bool = False) -> httpx.Response:
    """`fresh` opens a connection for this request alone, so that the server cannot be closing it as idle.

    Any other request counts as sent.
    """
    sent = not fresh

    async def watch(event: str, details: Mapping[str, Any]) -> None:
        nonlocal sent
        if event.endswith("send_request_headers.started") and details["request"].method != b"CONNECT":
            sent = True

    if not sent:  # tracing costs every step of the exchange a call
        request.extensions["trace"] = watch
    request.headers["User-Agent"] = "slotcast"
    started = time.monotonic()
    try:
        async with asyncio.timeout(seconds):
            client = _client(os.getpid(), request.headers["Host"], fresh)
            return await _read(await client.send(request, stream=True))
    except TimeoutError:
        reason = f"no answer within {seconds:.3g} s"
    except Exception as error:  # proxy and TLS set-up raise their own kinds, and callers must always learn `sent`
        reason = redact(str(error)).rstrip(".") or "the connection broke"
    finally:
        latency.note(str(request.url), time.monotonic() - started)
    raise NoAnswer(reason, sent)  # outside the handler: the library's error carries the URL and the key


async def _read(response: httpx.Response) -> httpx.Response:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > LARGEST_ANSWER:
                raise httpx.ReadError(f"the answer is over {LARGEST_ANSWER // MEGABYTE} MB")
    finally:
        await response.aclose()
        # The two refer to each other, which would keep every uploaded file in memory until a full garbage collection.
        response.stream = httpx.ByteStream(b"")
    response.headers.pop("Content-Encoding", None)
    return httpx.Response(response.status_code, headers=response.headers, content=bytes(body))


@cache
def _loop(pid: int) -> asyncio.AbstractEventLoop:
    """Cached by process id, since a forked child inherits neither the thread nor the right to its sockets."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="http", daemon=True).start()
    return loop


@cache
def _client(pid: int, host: str, fresh: bool) -> httpx.AsyncClient:
    """One for each host: a pool counts busy connections against its idle ones, so slow model calls would evict them."""
    # Idle connections are dropped before the 5 s after which many servers close them.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0 if fresh else 32, keepalive_expiry=4)
    never_by_proxy = dict.fromkeys(("all://127.0.0.1", "all://localhost"))
    return httpx.AsyncClient(verify=certificates(), limits=limits, timeout=None, mounts=never_by_proxy)


def _redact_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = redact(record.getMessage()), ()
    return True


# httpx logs every URL at INFO, and Telegram's hold the token. A filter here covers every handler, whoever set it up.
logging.getLogger("httpx").addFilter(_redact_record)
