"""What every request passes before a route sees it, and the headers that every answer gets."""

import json
import math
import re
from collections.abc import Collection
from ipaddress import ip_address

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from slotcast.schemas.base import Location
from slotcast.schemas.problems import field_path
from slotcast.support.errors import InputError, Problem, SlotcastError
from slotcast.web import errors
from slotcast.web.deps import owner_context

MB = 1_000_000
MAX_OPEN_BODY = 1 * MB  # outside /api, where the sender may be anyone
MAX_JSON = 20 * MB
MAX_UPLOAD = 250 * MB
MAX_DEPTH = 20
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; media-src 'self'; "
        "font-src 'self'; connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",  # a cached answer to GET /cron/worker would mean that nothing ran
}
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+))(?::([0-9]{1,5}))?")
# Probes and cron services use names of their own. No cookie opens these paths, so a rebound name gains nothing.
_ANY_HOST = re.compile(r"/cron/\w+|/healthz|/metrics")
_UPLOADS = re.compile(
    r"/api/(?:collections/.+/images|assets/[^/]+|posts/(?:with-media|thumbnail|[^/]+/media)|(?:posts|automations/[^/]+)/import)"
)


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str]) -> None:
        self.app, self.hosts = app, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = Request(scope)
        try:
            receive = await self._admit(request, receive)
        except (HTTPException, SlotcastError) as error:
            return await errors.answer(request, error)(scope, receive, send_with_headers)
        return await self.app(scope, receive, send_with_headers)

    async def _admit(self, request: Request, receive: Receive) -> Receive:
        path, headers = request.scope["path"], request.headers
        if not (_ANY_HOST.fullmatch(path) or self._is_ours(headers.get("host", ""))):
            raise HTTPException(400, "Slotcast is not served under this name. Set SLOTCAST_PUBLIC_URL to its address.")
        private = path.startswith("/api/")
        if private:  # here, because FastAPI would read the whole body before it ran a dependency
            await run_in_threadpool(owner_context, request)
        _check_values({"path": path} | {name: request.query_params.getlist(name) for name in request.query_params})
        upload = bool(_UPLOADS.fullmatch(path)) and headers.get("content-type", "").startswith("multipart/")
        limit = MAX_UPLOAD if upload else MAX_JSON if private else MAX_OPEN_BODY
        if int(headers.get("content-length", 0)) > limit:
            raise _too_large(limit)
        receive = _limited(receive, limit)
        if upload or not private:
            return receive
        if body := await Request(request.scope, receive).body():
            await run_in_threadpool(_check_json, body)
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        return replay

    def _is_ours(self, header: str) -> bool:
        """DNS rebinding needs a name, so a bare address is fine. Health probes and phones on the LAN use one."""
        found = _HOST.fullmatch(header.lower())
        if not found or int(found[3] or 0) > 65535:
            return False
        try:
            return bool(found[2] in self.hosts or ip_address(found[1] or found[2]))
        except ValueError:
            return False


def _too_large(limit: int) -> HTTPException:
    return HTTPException(413, f"The request is over the limit of {limit // MB} MB. Send less at once.")


def _limited(receive: Receive, limit: int) -> Receive:
    """A chunked body is counted as it comes. Starlette's own limiter answers in plain text, and names no limit."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > limit:
            raise _too_large(limit)
        return message

    return counting


def _check_json(body: bytes) -> None:
    try:
        _check_values(json.loads(body))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise InputError([Problem("", f"The body is not JSON: {error}")]) from None


def _too_deep() -> InputError:
    return InputError([Problem("", f"The body is nested more than {MAX_DEPTH} levels deep.")])


def _check_values(value: object, at: Location = ()) -> None:
    """Refuse what no database takes, before any query can trip over it."""
    if len(at) > MAX_DEPTH:
        raise _too_deep()
    if isinstance(value, str) and (found := _UNSTORABLE.search(value)):
        raise InputError([Problem(field_path(at), f"holds the invalid character U+{ord(found[0]):04X}; remove it")])
    if isinstance(value, float) and not math.isfinite(value):
        raise InputError([Problem(field_path(at), "must be a finite number")])
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            _check_values(key, at)
            _check_values(item, (*at, key))
