"""Requests and answers as a network's file sees them, so that it imports no HTTP code."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypedDict


class Content(TypedDict, total=False):
    headers: Mapping[str, str]
    query: Mapping[str, str | Sequence[str]]
    json: object
    form: Mapping[str, str]
    files: Mapping[str, tuple[str, bytes, str]]  # a file's name, bytes and type. With them, `form` is multipart
    data: bytes


class Answer(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: Any  # None unless it is JSON
    said: str  # of a failure: its status and words, safe to store and show
    retry_after: float | None

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    def get(self, name: str) -> Any:
        """For reading a failure, whose body may be anything."""
        return self.body.get(name) if isinstance(self.body, dict) else None


class NoAnswer(Exception):
    def __init__(self, reason: str, sent: bool) -> None:
        super().__init__(reason)
        self.sent = sent  # if not, the server saw nothing


def bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}


def word(value: object) -> str:
    """A token from an answer, which will go into a header."""
    if not (isinstance(value, str) and re.fullmatch(r"[!-~]{1,8192}", value)):
        raise ValueError
    return value


def identifier(value: object) -> str:
    """An id from an answer, which will go into a path."""
    if not (isinstance(value, str) and re.fullmatch(r"[A-Za-z0-9_-]{1,100}", value)):
        raise ValueError
    return value


def web_address(value: object) -> str | None:
    """An address from an answer, which will become a link on a page."""
    return value if isinstance(value, str) and re.fullmatch(r"https?://[!-~]{1,2000}", value) else None


def total(source: Mapping[str, Any], *names: str) -> int | None:
    """The sum of those of these counts that are there."""
    counts = [source[name] for name in names if type(source.get(name)) is int and 0 <= source[name] < 2**31]
    return sum(counts) if counts else None


Cue = Callable[[], float]
"""How many seconds a request must still be held back, or 0. It raises WaitError if the request may no longer leave."""


def at_once() -> float:
    return 0
