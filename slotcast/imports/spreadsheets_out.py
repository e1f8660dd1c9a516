"""CSV that a spreadsheet opens as data."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Spreadsheets skip leading blanks, and some read the full-width signs as the plain ones.
_FORMULA = r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@\uff1d\uff0b\uff0d\uff20]"
# Where the list separator is a semicolon, Excel ignores the quotes of later cells and starts a new cell at these.
_INNER_FORMULA = r'[ "]*[=+\-@]'
_NEEDS_GUARD = re.compile(rf"^(?={_FORMULA})|(?<=[;\t])(?={_INNER_FORMULA})")
_GUARD = re.compile(rf"^'(?={_FORMULA})|(?<=[;\t])'(?={_INNER_FORMULA})")


def csv_text(headers: Sequence[str], rows: Iterable[Sequence[object]], quote_all: bool = False) -> str:
    """Text that could be a formula gets an apostrophe in front. Numbers stay numbers, and None is an empty cell."""
    out = io.StringIO()
    writer = csv.writer(out, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerow(map(_inert, headers))
    writer.writerows(map(_inert, row) for row in rows)
    return out.getvalue()


def csv_bytes(headers: Sequence[str], rows: Iterable[Sequence[object]], quote_all: bool = False) -> bytes:
    """As a file. Without the byte order mark, Excel reads UTF-8 as a local code page."""
    return csv_text(headers, rows, quote_all).encode("utf-8-sig", "replace")


def unguarded(cell: str) -> str:
    """Without the apostrophes that keep an exported cell from becoming a formula."""
    return _GUARD.sub("", cell)


def _inert(cell: object) -> object:
    return cell if cell is None or isinstance(cell, int | float) else _NEEDS_GUARD.sub("'", str(cell))
