"""One HTTP exchange under one total deadline, over connections that the whole process shares.

A burst of posts or slideshows is bound by the processor, and aiohttp needs a fraction of httpx's share.
"""

import asyncio
import atexit
import logging
import os
import time
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from functools import cache
from io import BytesIO
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.request import getproxies, proxy_bypass

import aiohttp
import httpx
from yarl import URL

from slotcast.providers import fetch, transport
from slotcast.support import latency
from slotcast.support.errors import WaitError
from slotcast.support.secrets import redact

LARGEST_ANSWER = 10 * transport.MEGABYTE
LONGEST_HEADER = 65_536
IDLE_SECONDS = 4  # before the 5 s after which many servers close a connection

log = logging.getLogger(__name__)
_cue = ContextVar[Callable[[], float]]("cue")


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]  # found in any case
    body: bytes


class Connector(aiohttp.TCPConnector):
    """Connects at once and holds the request back until its cue, so that only the writing is left for that moment."""

    async def connect(self, *arguments: Any, **options: Any) -> aiohttp.connector.Connection:
        connection = await super().connect(*arguments, **options)
        try:
            while (early := _cue.get()()) > 0:
                await asyncio.sleep(early)
                if connection.closed:  # the server tired of waiting, and has seen nothing
                    connection.close()
                    connection = await super().connect(*arguments, **options)
        except BaseException:
            connection.close()
            raise
        return connection


async def exchange(
    request: httpx.Request,
    seconds: float,
    *,
    fresh: bool = False,
    address: str | None = None,
    cue: Callable[[], float] = lambda: 0,
    most_bytes: int = LARGEST_ANSWER,
) -> Reply:
    """`fresh` opens a connection for this request alone, so that the server cannot be closing it as idle.

    With an `address`, the name serves only for the Host header and the certificate.
    """
    _cue.set(cue)
    progress, early, url = SimpleNamespace(sent=False), cue(), request.url
    started = time.monotonic() + early
    try:
        async with (
            asyncio.timeout(early + seconds),
            _pool(os.getpid(), url.scheme, url.netloc.decode(), fresh, bool(address)).request(
                request.method,
                URL(str(url.copy_with(host=address) if address else url), encoded=True),
                headers=[(name.decode(), value.decode()) for name, value in request.headers.raw],
                data=_body(request.content),
                server_hostname=url.raw_host.decode() if address and url.scheme == "https" else None,
                allow_redirects=False,
                trace_request_ctx=progress,
            ) as response,
        ):
            log.debug("%s to %s: %s", request.method, url.host, response.status)
            return await _read(response, most_bytes)
    except WaitError:  # from the cue
        raise
    except TimeoutError:
        reason = f"no answer within {seconds:.3g} s"
    except aiohttp.ClientHttpProxyError as error:
        reason = f"the proxy answered {error.status}"
    except aiohttp.ClientResponseError:  # its text has the URL, whose query may hold a token
        reason = "the answer is not HTTP"
    except Exception as error:  # callers must always learn `sent`
        reason = redact(str(error).partition("?")[0]).rstrip(".") or "the connection broke"
    finally:
        latency.note(str(url), max(time.monotonic() - started, 0))
    raise transport.NoAnswer(reason, progress.sent)  # outside the handler, whose error carries the URL and the key


def _body(content: bytes) -> bytes | BytesIO | None:
    """A large one is written piece by piece, so that it holds up no other request."""
    return BytesIO(content) if len(content) > transport.MEGABYTE else content or None


async def _read(response: aiohttp.ClientResponse, most_bytes: int) -> Reply:
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > most_bytes:
            raise aiohttp.ClientPayloadError(f"the answer is over {most_bytes // transport.MEGABYTE} MB")
    return Reply(response.status, response.headers, bytes(body))


@cache
def _pool(pid: int, scheme: str, host: str, fresh: bool, pinned: bool) -> aiohttp.ClientSession:
    """One for each name, since a connection to a pinned address is verified for that name alone."""
    keeping = None if fresh else IDLE_SECONDS
    watch = aiohttp.TraceConfig()
    watch.on_request_headers_sent.append(_note_sent)
    pool = aiohttp.ClientSession(
        connector=Connector(limit=0, ssl=transport.certificates(), force_close=fresh, keepalive_timeout=keeping),
        proxy=None if pinned else _proxy(scheme, host),  # it would verify the address and not the name
        timeout=aiohttp.ClientTimeout(sock_connect=fetch.CONNECT_SECONDS if pinned else None),
        headers={"User-Agent": "slotcast"},
        skip_auto_headers=("Accept-Encoding", "Content-Type"),
        cookie_jar=aiohttp.DummyCookieJar(),
        max_field_size=LONGEST_HEADER,
        trace_configs=[watch],
        middlewares=[_only_once],
    )
    atexit.register(lambda: pid == os.getpid() and transport.run(pool.close()))
    return pool


async def _only_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """aiohttp would repeat a GET, PUT or DELETE whose connection broke, past every rate limit and ledger."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError(str(error)) from None


async def _note_sent(_pool: aiohttp.ClientSession, trace: SimpleNamespace, _details: object) -> None:
    trace.trace_request_ctx.sent = True


def _proxy(scheme: str, host: str) -> str | None:
    """Once for a pool: aiohttp's own `trust_env` costs every request a thread, and sends what .netrc holds."""
    proxies = getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or host.partition(":")[0] in ("127.0.0.1", "localhost") or proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
