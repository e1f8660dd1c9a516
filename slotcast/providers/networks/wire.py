"""One request to a network. No redirect is followed, and a user's server is reached only where a feed could be."""

import asyncio
import json
import socket
import time
from collections.abc import Awaitable, Collection
from typing import NamedTuple

import httpx

from slotcast.providers import fetch, pools, transport
from slotcast.providers.networks.errors import WrongServer
from slotcast.providers.networks.messages import Answer, Content, Cue, NoAnswer
from slotcast.providers.service import SLOWEST_LINK, wait_in, words
from slotcast.support import latency, secrets

ADDRESSES_LAST = 60.0  # seconds, so that a burst looks a name up once

_addresses: dict[tuple[str, bool], tuple[float, list[str]]] = {}


class Way(NamedTuple):
    network: str
    seconds: float
    users_server: bool
    allow_private: bool
    fresh: bool  # a connection of its own
    cue: Cue


def send(method: str, url: str, content: Content, way: Way, hidden: Collection[str]) -> Answer:
    try:
        request = _request(method, url, content)
    except httpx.InvalidURL:
        raise WrongServer(f"The {way.network} server is not a web address. Write it as https://host.") from None
    seconds = way.seconds + len(request.read()) / SLOWEST_LINK
    exchange = _to_checked_address if way.users_server else _exchange
    try:
        status, headers, raw = transport.run(exchange(request, seconds, way))
    except transport.NoAnswer as silence:
        raise NoAnswer(_without(hidden, str(silence)), silence.sent) from None
    if httpx.codes.is_success(status):
        return Answer(status, headers, _parsed(raw), "", None)
    body = _parsed(_without(hidden, raw.decode(errors="replace")))
    said = ": ".join(filter(None, [str(status), _explanation(body)]))
    return Answer(status, headers, body, said, wait_in(headers.get("Retry-After")))


def _request(method: str, url: str, content: Content) -> httpx.Request:
    headers, data = dict(content.get("headers", {})), content.get("data")
    if "json" in content:
        headers["Content-Type"], data = "application/json", json.dumps(content["json"]).encode()
    form, files = content.get("form"), content.get("files")
    return httpx.Request(
        method, url, headers=headers, params=content.get("query"), content=data, data=form, files=files
    )


async def _exchange(request: httpx.Request, seconds: float, way: Way, address: str | None = None) -> pools.Reply:
    latency.name(f"{request.url.scheme}://{request.url.netloc.decode()}/{request.url.path.split('/')[1]}", way.network)
    return await pools.exchange(request, seconds, fresh=way.fresh, address=address, cue=way.cue)


async def _to_checked_address(request: httpx.Request, seconds: float, way: Way) -> pools.Reply:
    """Connect to the very address that was checked."""
    url, give_up = request.url, time.monotonic() + way.cue() + seconds
    if url.scheme != "https" and not (url.scheme == "http" and way.allow_private):
        raise WrongServer(f"{url.host} has to be reached by https://. Plain HTTP needs SLOTCAST_ALLOW_PRIVATE_URLS=1.")

    def attempt(address: str) -> Awaitable[pools.Reply]:
        return _exchange(request, give_up - time.monotonic() - way.cue(), way, address)

    *others, last = known = await _addresses_of(url, way)
    for address in others:
        try:
            return await attempt(address)
        except transport.NoAnswer as silence:
            if silence.sent:
                raise
            known.remove(address)
            known.append(address)  # so that the next post does not wait for it too
    return await attempt(last)


async def _addresses_of(url: httpx.URL, way: Way) -> list[str]:
    until, found = _addresses.get((url.host, way.allow_private), (0.0, []))
    if time.monotonic() < until:
        return found
    try:
        found = await asyncio.wait_for(fetch.checked_addresses(url, way.allow_private), way.seconds)
    except fetch.FetchError as error:
        raise WrongServer(f"{url.host} cannot be used: {error}.") from None
    except (socket.gaierror, TimeoutError, UnicodeError):
        raise transport.NoAnswer(f"the host name {url.host} was not found", sent=False) from None
    _addresses[url.host, way.allow_private] = time.monotonic() + ADDRESSES_LAST, found
    return found


def _parsed(body: str | bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return None


def _explanation(body: object) -> str:
    if not isinstance(body, dict):
        return ""
    inner = body.get("error")
    for_people = inner.get("error_user_msg") if isinstance(inner, dict) else body.get("error_description")
    return words(for_people) or words(body) or words(body.get("errors")) or words(body.get("title"))


def _without(hidden: Collection[str], text: str) -> str:
    """Tokens are many and short-lived, so they are hidden here and not registered for the life of the process."""
    for secret in hidden:
        if len(secret) >= secrets.SHORTEST:
            text = text.replace(secret, secrets.HIDDEN)
    return text
