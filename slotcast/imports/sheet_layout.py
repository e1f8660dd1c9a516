"""What the readers of CSV and xlsx share: the columns to look for, and the lines that they find."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from slotcast.support.errors import InputError, Problem

MAX_ROWS = 100_000
MAX_COLUMNS = 200
HEADER_WITHIN = 30
MOST_LINES = HEADER_WITHIN + MAX_ROWS + 1  # enough to see that a file is too long


class Line(NamedTuple):
    place: str
    cells: list[str]  # trimmed
    doubt: str = ""  # why these may not be the cells that were meant


@dataclass(frozen=True)
class Layout:
    """Which columns a kind of file has."""

    column: Callable[[str], str | None]  # from a heading in lower case, without punctuation
    enough: Callable[[set[str]], bool]  # whether a row that names these is the header
    advice: str
    strict: frozenset[str] = frozenset()  # the columns that would refuse stray words

    def columns(self, headings: Iterable[str]) -> list[str | None]:
        return [self.column(" ".join(re.findall(r"[^\W_]+", heading[:100].lower()))) for heading in headings]

    def score(self, cells: list[str]) -> int:
        """How many columns the row names, if it can be the header."""
        named = set(filter(None, self.columns(cells[:MAX_COLUMNS])))
        return len(named) if self.enough(named) else 0

    def header_in(self, rows: Iterable[list[str]]) -> int | None:
        return next((at for at, cells in zip(range(HEADER_WITHIN), rows, strict=False) if self.score(cells)), None)


def trimmed(cells: Iterable[str]) -> list[str]:
    kept = [cell.strip() for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept


def refusal(source: str, message: str) -> InputError:
    return InputError([Problem("", message, source)])
