"""Ways to make any route misbehave. With `after=True` the service does the work first."""

import math
import random
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from typing import Any


@dataclass
class Status:
    """Answer with this status: in the service's error format, or with `body` (JSON or bytes) if one is given."""

    code: int
    after: bool = False
    body: Any = None


@dataclass
class Drop:
    """Close the connection without an answer."""

    after: bool = False


@dataclass
class Delay:
    """Wait, then carry on, even if the client has given up."""

    seconds: float
    after: bool = False


@dataclass
class Trickle:
    """Send blank lines for this long before the answer, so that no read ever times out."""

    seconds: float


@dataclass
class RateLimit:
    """Answer 429 with this Retry-After."""

    seconds: int


@dataclass
class Hold:
    """Set `arrived`, then wait for `release()`; or, given a callback, run that instead of waiting."""

    after: bool = False
    callback: Callable[[], object] | None = None
    arrived: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)

    def release(self) -> None:
        self.released.set()


Fault = Status | Drop | Delay | Trickle | RateLimit | Hold


@dataclass
class _Rule:
    route: str
    fault: Fault
    left: float
    probability: float
    dice: random.Random


class Faults:
    """Rules in the order they were added. A request gets the first that fires."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._rules: list[_Rule] = []

    def add(self, route: str, fault: Fault, times: int | None, probability: float, seed: int) -> None:
        with self._lock:
            left = math.inf if times is None else times
            self._rules.append(_Rule(route, fault, left, probability, random.Random(seed)))

    def clear(self, route: str) -> None:
        with self._lock:
            self._rules = [rule for rule in self._rules if not fnmatchcase(rule.route, route)]

    def draw(self, route: str) -> Fault | None:
        with self._lock:
            for rule in self._rules:
                if rule.left > 0 and fnmatchcase(route, rule.route) and rule.dice.random() < rule.probability:
                    rule.left -= 1
                    return rule.fault
        return None
