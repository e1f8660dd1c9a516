"""What every client shares: checking its key and address, sending within rate limits, and sorting failures."""

import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from threading import Condition
from typing import Any, TypeVar

import httpx

from slotcast.providers import pools, transport
from slotcast.providers.errors import BadKey, OutcomeUnknown, ProviderDown, RateLimited
from slotcast.support import latency, secrets
from slotcast.support.errors import PermanentError, SlotcastError, TransientError
from slotcast.support.reasons import Code

T = TypeVar("T")
DEFAULT_WAIT = 60.0  # after a 429 that names no time
LONGEST_WAIT = 86_400.0
SLOWEST_LINK = 100_000  # bytes a second; an upload's deadline grows with its size
LARGEST_ANSWER = 300 * transport.MEGABYTE  # above the largest video that PostFast takes
MOST_IN_FLIGHT = 16
IN_FLIGHT_SHARE = 4  # other processes draw on the same budget


@dataclass(frozen=True)
class Service:
    name: str
    key_variable: str
    url_variable: str
    key_statuses: tuple[int, ...] = (401,)  # its ways to refuse a key

    def checked_key(self, key: str) -> str:
        key = key.strip()
        if not key:
            unset = BadKey(f"{self.key_variable} is not set. Set it to your {self.name} key.")
            raise unset.about(Code.NO_KEY, self.key_variable)
        if not all("!" <= character <= "~" for character in key):
            raise self.bad_key(
                f"{self.key_variable} holds a space or an unusual character. Copy it from {self.name} again."
            )
        secrets.register(key)
        return key

    def checked_url(self, url: str) -> str:
        url = url.strip().rstrip("/")
        if not _is_web_address(url):
            raise PermanentError(f"{self.url_variable} is not a web address. Write it as https://host, or unset it.")
        latency.name(url, self.name)
        return url

    def send(self, request: httpx.Request, seconds: float, *, once: bool = False) -> httpx.Response:
        """`once` is for a request that is not safe to repeat. Pass its answer to `require_clear`."""
        return transport.run(self.exchange(request, seconds, once=once))

    async def exchange(self, request: httpx.Request, seconds: float, *, once: bool = False) -> httpx.Response:
        try:
            reply = await pools.exchange(request, seconds, fresh=once, most_bytes=LARGEST_ANSWER)
        except transport.NoAnswer as silence:
            raise (self.unknown if once and silence.sent else self.down)(str(silence)) from None
        # The body is unpacked already.
        kept = (pair for pair in reply.headers.items() if pair[0].lower() != "content-encoding")
        headers = [(name.encode(), value.encode(errors="replace")) for name, value in kept]
        return httpx.Response(reply.status, headers=headers, content=reply.body)

    def require_clear(self, response: httpx.Response) -> None:
        """Only success or a refusal tells whether the service acted."""
        if not (response.is_success or response.is_client_error) or response.status_code == 408:
            raise self.unknown(f"status {response.status_code}")

    def transfer(self, method: str, url: str, seconds: float, data: bytes = b"", kind: str = "") -> httpx.Response:
        """Use a link into the service's file storage. It gets no key, and its errors may quote the signature."""
        if not _is_web_address(url):
            raise self.unusable()
        request = httpx.Request(method, url, content=data, headers={"Content-Type": kind} if kind else {})
        response = self.send(request, seconds + len(data) / SLOWEST_LINK)
        if response.status_code in (401, 403):  # the link ran out, which says nothing about the key
            raise TransientError(f"{self.name}'s file storage refused its own link. Try again to get a new one.")
        if not response.is_success:
            raise self.failure(response.status_code, "from its file storage", retry_after(response))
        return response

    def refusal(self, response: httpx.Response) -> SlotcastError:
        return self.failure(response.status_code, explanation(response), retry_after(response))

    def failure(self, status: int, reason: str, wait: float | None = None) -> SlotcastError:
        said = f"{status}: {reason}" if reason else str(status)
        if status == 429:
            return self.rate_limited(wait or DEFAULT_WAIT)
        if status == 408 or status >= 500:
            return self.down(said)
        if status in self.key_statuses:
            return self.bad_key(f"{self.name} refused the key ({said}). Set {self.key_variable} to a valid one.")
        if status < 400:
            return PermanentError(f"{self.name} answered with a redirect ({status}). Check {self.url_variable}.")
        return PermanentError(f"{self.name} refused the request ({said}). Correct that, then retry.")

    def bad_key(self, message: str) -> BadKey:
        return BadKey(message).about(Code.KEY_REFUSED, self.key_variable)

    def no_credit(self, message: str) -> PermanentError:
        return PermanentError(message).about(Code.NO_CREDIT, self.key_variable)

    def down(self, reason: str) -> ProviderDown:
        return ProviderDown(
            f"{self.name} is not available ({reason}). If this lasts, check the network and {self.url_variable}."
        )

    def rate_limited(self, seconds: float) -> RateLimited:
        return RateLimited(f"{self.name}'s rate limit is reached. It lifts in {math.ceil(seconds)} s.", seconds)

    def unknown(self, reason: str) -> OutcomeUnknown:
        return OutcomeUnknown(f"{self.name} gave no clear answer ({reason}).")

    def unusable(self) -> TransientError:
        return TransientError(f"{self.name}'s answer could not be read. If this repeats, check {self.url_variable}.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Around code that picks an answer apart: any surprise in its shape makes the answer unusable."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
            raise self.unusable() from None


def json_request(
    method: str, url: str, headers: Mapping[str, str], body: object = None, query: Mapping[str, Any] | None = None
) -> httpx.Request:
    if body is None:
        return httpx.Request(method, url, headers=headers, params=query)
    content = json.dumps(body)  # ASCII, so that half an emoji in a model's text cannot break the encoding
    return httpx.Request(method, url, headers={**headers, "Content-Type": "application/json"}, content=content)


def explanation(response: httpx.Response) -> str:
    """The words in an error body, wherever the service puts them."""
    try:
        return words(response.json())
    except (ValueError, RecursionError):
        return ""


def words(error: object) -> str:
    """One short line that is safe to store and show."""
    if isinstance(error, dict):
        parts = [error[key] for key in ("message", "description", "detail", "msg") if error.get(key)]
        return words(parts or error.get("error"))
    text = "; ".join(map(words, error)) if isinstance(error, list) else str(error or "")
    return one_line(secrets.redact(text))[:400].rstrip(".")


def one_line(text: str) -> str:
    return "".join(filter(str.isprintable, " ".join(text.split())))


def retry_after(response: httpx.Response) -> float | None:
    waits = (wait_in(value) for name, value in response.headers.multi_items() if name.startswith("retry-after"))
    return max(filter(None, waits), default=None)


def wait_in(value: Any) -> float | None:
    with suppress(ValueError, TypeError):
        if (seconds := float(value)) >= 0:
            return min(max(seconds, 1.0), LONGEST_WAIT)
    return None


def expect(kind: type[T], value: object) -> T:
    if not isinstance(value, kind) or value == "":
        raise TypeError(kind)
    return value


def _is_web_address(url: str) -> bool:
    try:
        address = httpx.URL(url)
        return address.scheme in ("http", "https") and bool(address.host) and 0 < (address.port or 80) < 65_536
    except (httpx.InvalidURL, ValueError):
        return False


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
        self._allowed = (
            MOST_IN_FLIGHT if remaining is None else max(1, min(remaining // IN_FLIGHT_SHARE, MOST_IN_FLIGHT))
        )


_throttles: dict[tuple[str, ...], Throttle] = {}


def throttle_for(*budget: str) -> Throttle:
    return _throttles.setdefault(budget, Throttle())
