"""Requests, replies and routes, as every stand-in sees them."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from typing import Any, NamedTuple, Protocol


@dataclass
class Request:
    route: str
    path: str
    parts: tuple[str, ...]  # what the route's pattern captured
    query: dict[str, str]
    headers: dict[str, str]  # names in lower case
    body: bytes = field(repr=False)  # emptied once handled
    pairs: list[tuple[str, str]] = field(default_factory=list)  # the query, with names that repeat
    json: Any = None  # the body's fields, if it has any
    at: datetime = field(default_factory=lambda: datetime.now(UTC))
    status: int | None = None  # None while unanswered, and for a dropped connection
    number: int = field(default_factory=count().__next__)  # order of arrival, whatever a test does to the clock


@dataclass
class Reply:
    body: Any = b""  # bytes go out as they are, anything else as JSON
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    padding_seconds: float = 0  # blank lines trickle out for this long before the body

    def encoded(self) -> bytes:
        return self.body if isinstance(self.body, bytes) else json.dumps(self.body).encode()


class Refusal(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class Route(NamedTuple):
    name: str
    method: str
    pattern: str
    act: Callable[[Request], Reply]


class StandIn(Protocol):
    def routes(self) -> list[Route]: ...

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        """A failure in this service's own format."""


def require(condition: object, message: str, status: int = 400) -> None:
    if not condition:
        raise Refusal(message, status)


def fields(value: Any, required: Mapping[str, type], optional: Mapping[str, type] | None = None) -> dict[str, Any]:
    """An object with these fields, of these types, and no others."""
    require(isinstance(value, dict), "expected a JSON object")
    kinds = {**required, **(optional or {})}
    only(value, kinds)
    for name in required:
        require(name in value, f"{name} is required")
    for name, item in value.items():
        require(type(item) is kinds[name], f"{name} must be of type {kinds[name].__name__}")
    return dict(value)


def only(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        require(name in known, f"unknown field or parameter: {name}")


def is_uuid(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", text))


def utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "replace")) // 2


def retry_header(seconds: int | None) -> dict[str, str]:
    return {} if seconds is None else {"Retry-After": str(seconds)}
