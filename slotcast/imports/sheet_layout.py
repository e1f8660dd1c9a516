"""What the readers of CSV and xlsx share: the columns to look for, and the lines that they find."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from slotcast.support.errors import InputError, Problem

MAX_ROWS = 100_000
MAX_COLUMNS = 200
HEADER_WITHIN = 30
MOST_LINES = HEADER_WITHIN + MAX_ROWS + 1  # enough to see that a file is too long


class Line(NamedTuple):
    place: str
    cells: list[str]  # trimmed
    width: int = 0  # in a CSV file, with the empty cells at its end
    text: str = ""  # as it stands in a CSV file


@dataclass(frozen=True)
class Layout:
    """Which columns a kind of file has."""

    column: Callable[[str], str | None]  # from a heading
    enough: Callable[[set[str]], bool]  # whether a row that names these is the header
    strict: Callable[[str], bool] = lambda _: False  # whether a column would refuse stray words
    lists: Mapping[str, str] = field(default_factory=dict)  # of those, the lists, each with a pattern for an item

    def score(self, cells: list[str]) -> int:
        """How many columns the row names, if it can be the header."""
        named = set(filter(None, map(self.column, cells[:MAX_COLUMNS])))
        return len(named) if self.enough(named) else 0

    def header_in(self, rows: Iterable[list[str]]) -> int | None:
        return next((at for at, cells in zip(range(HEADER_WITHIN), rows, strict=False) if self.score(cells)), None)


def words_of(heading: str) -> str:
    """In lower case, without punctuation."""
    return " ".join(re.findall(r"[^\W_]+", heading[:100].lower()))


def trimmed(cells: Iterable[str]) -> list[str]:
    kept = [cell.strip() for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept


def refusal(source: str, message: str) -> InputError:
    return InputError([Problem("", message, source)])
