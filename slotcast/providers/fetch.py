"""Reaching an address that a user gave, within limits, and never in the network that Slotcast stands in."""

import asyncio
import socket
import zlib
from collections.abc import Awaitable, Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import NamedTuple, TypeVar

import httpx

from slotcast.providers import transport
from slotcast.support.errors import TransientError

T = TypeVar("T")
SECONDS = 20.0  # for the look-ups, the redirects and the body together
CONNECT_SECONDS = 5.0  # for each of a name's addresses
MOST_BYTES = 10 * transport.MEGABYTE
MOST_REDIRECTS = 5

_NAT64 = ip_network("64:ff9b::/96")
_UNICAST = ip_network("2000::/3")
_PROTOCOL_USE = ip_network("192.0.0.0/24")  # older Pythons count most of it as global


class FetchError(TransientError):
    """Its message is a clause, and never holds the address, which may hold a token."""


class Page(NamedTuple):
    url: str  # after redirects
    headers: httpx.Headers
    body: bytes | None  # None if it has not changed


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_USE
    carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
    return is_public(carried) if carried else address.is_global and address in _UNICAST


def fetch(
    url: str, headers: Mapping[str, str], *, allow_private: bool, most_bytes: int = MOST_BYTES, seconds: float = 0
) -> Page:
    return _within(seconds or SECONDS, _follow(url, headers, allow_private, most_bytes))


def check(url: str, *, allow_private: bool) -> None:
    """Look the host up, and raise unless it may be reached. Nothing is sent."""
    _within(SECONDS, checked_addresses(httpx.URL(url), allow_private))


def post(url: str, headers: Mapping[str, str], body: bytes, *, allow_private: bool, seconds: float) -> None:
    """Raises unless the answer is a success. A redirect is not followed, and the answer's body is not read."""

    async def status() -> int:
        address = httpx.URL(url)
        async with httpx.AsyncHTTPTransport(verify=transport.certificates()) as wire:
            return (
                await _ask(wire, address, headers, await checked_addresses(address, allow_private), body)
            ).status_code

    if not httpx.codes.is_success(answer := _within(seconds, status())):
        raise FetchError(f"the server answered HTTP {answer}")


def _within(seconds: float, work: Awaitable[T]) -> T:
    try:
        return transport.run(asyncio.wait_for(work, seconds))
    except TimeoutError:
        reason = f"it gave no complete answer within {seconds:g} seconds"
    except socket.gaierror:
        reason = "its host name was not found"
    except zlib.error:
        reason = "its compressed answer is damaged"
    except (httpx.InvalidURL, ValueError, OverflowError):
        reason = "its address, or one that it redirects to, is not valid"
    except httpx.ProtocolError:  # its text quotes the request or the answer, and so perhaps the address
        reason = "the server broke off, or its answer is not valid HTTP"
    except (httpx.HTTPError, OSError) as error:
        reason = f"the connection failed ({str(error)[:200].rstrip('.') or type(error).__name__})"
    raise FetchError(reason)


async def _follow(first: str, headers: Mapping[str, str], allow_private: bool, most_bytes: int) -> Page:
    url = httpx.URL(first)
    for _ in range(MOST_REDIRECTS + 1):
        if url.scheme not in ("http", "https") or not url.host:
            raise FetchError("it leads to an address that is not http or https")
        # A bare transport has no proxy to resolve the name again, and no connection left from another host.
        async with httpx.AsyncHTTPTransport(verify=transport.certificates()) as wire:
            response = await _ask(wire, url, headers, await checked_addresses(url, allow_private))
            if response.has_redirect_location:
                url = url.join(response.headers["location"])
            elif response.status_code == httpx.codes.OK:
                return Page(str(url), response.headers, await _body(response, most_bytes))
            elif response.status_code == httpx.codes.NOT_MODIFIED and headers:
                return Page(str(url), response.headers, None)
            else:
                raise FetchError(f"the server answered HTTP {response.status_code}")
    raise FetchError(f"it redirects more than {MOST_REDIRECTS} times")


async def checked_addresses(url: httpx.URL, allow_private: bool) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(url.raw_host.decode(), None, type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(each[4][0]) for each in found))
    if not (allow_private or all(is_public(ip_address(address)) for address in addresses)):
        raise FetchError("it leads to a private address, which needs SLOTCAST_ALLOW_PRIVATE_URLS=1")
    return addresses


async def _ask(
    wire: httpx.AsyncHTTPTransport,
    url: httpx.URL,
    headers: Mapping[str, str],
    addresses: list[str],
    body: bytes | None = None,
) -> httpx.Response:
    """Connect to the very address that was checked. The name serves only for the Host header and the certificate."""
    sent = {
        "Host": url.netloc.decode(),
        "User-Agent": "slotcast",
        "Accept": "*/*",
        "Accept-Encoding": "gzip",
        **headers,
    }
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}}
    method, checked = "GET" if body is None else "POST", url.copy_with(host=addresses[0])
    request = httpx.Request(method, checked, headers=sent, content=body, extensions=extensions)
    try:
        return await wire.handle_async_request(request)
    except (httpx.ConnectError, httpx.ConnectTimeout):
        if len(addresses) == 1:
            raise
    return await _ask(wire, url, headers, addresses[1:], body)


async def _body(response: httpx.Response, most_bytes: int) -> bytes:
    """Unpacked here, since httpx would unpack a whole chunk before its size could be checked."""
    packed = response.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip", "deflate")
    unpacker, body = zlib.decompressobj(zlib.MAX_WBITS | 32), bytearray()
    async for chunk in response.aiter_raw():
        body += unpacker.decompress(chunk, most_bytes + 1 - len(body)) if packed else chunk
        if len(body) > most_bytes:
            raise FetchError(f"it is larger than {most_bytes // transport.MEGABYTE} MB")
        if unpacker.eof:
            break
    if packed and not unpacker.eof:
        raise FetchError("its compressed answer is cut off")
    return bytes(body)
