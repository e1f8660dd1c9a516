"""Rows out of CSV and xlsx files as people save them."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any, NamedTuple

from slotcast.actions.files.spreadsheets_out import FORMULA, INNER_FORMULA
from slotcast.charsets import encoding_of
from slotcast.errors import InputError, Problem
from slotcast.schemas.base import quoted

MAX_MB = 50
MAX_UNPACKED_MB = 200
MAX_ROWS = 100_000
MAX_COLUMNS = 200
SHEET_ROWS = 1_048_576  # all that a spreadsheet has, empty ones included
HEADER_WITHIN = 30
SEPARATORS = ",;\t|"
CELL_ERROR = re.compile(r"#(?:REF!|NAME\?|VALUE!|DIV/0!|N/A|NUM!|NULL!|SPILL!|ERROR!)")
_GUARD = re.compile(r"(?<=[;\t])'")

Line = tuple[str, list[str]]  # its place in the file, and its cells


@dataclass(frozen=True)
class Layout:
    """Which columns a kind of file has."""

    column: Callable[[str], str | None]  # from a heading in lower case, without punctuation
    enough: Callable[[set[str]], bool]  # whether a row that names these is the header
    advice: str


class Row(NamedTuple):
    place: str
    cells: dict[str, str]  # by column, without the empty ones
    problems: list[Problem]


class Table(NamedTuple):
    rows: list[Row]
    notes: list[str]


def read_table(name: str, data: bytes, layout: Layout, sheet: str | None = None) -> Table:
    if len(data) > MAX_MB << 20:
        raise _refusal(name, f"The file is larger than {MAX_MB} MB. Split it.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise _refusal(name, "This is an old .xls file, or it has a password. Save it as .xlsx or CSV, with none.")
    if data.startswith(b"PK\x03\x04"):
        lines, notes = _workbook(name, data, layout, sheet), list[str]()
    else:
        text, notes = _decoded(name, data)
        lines = _delimited(name, text, layout)
    for _, headings in islice(lines, HEADER_WITHIN):
        if _score(headings, layout):
            table = _table(name, headings, lines, layout)
            return Table(table.rows, [*notes, *table.notes])
    raise _refusal(name, f"The file has no header row that can be used. {layout.advice}")


def _refusal(source: str, message: str) -> InputError:
    return InputError([Problem("", message, source)])


def _columns(headings: Iterable[str], layout: Layout) -> list[str | None]:
    return [layout.column(" ".join(re.findall(r"[^\W_]+", heading[:100].lower()))) for heading in headings]


def _score(cells: list[str], layout: Layout) -> int:
    """How many columns the row names, if it can be the header."""
    named = set(filter(None, _columns(cells[:MAX_COLUMNS], layout)))
    return len(named) if layout.enough(named) else 0


def _table(name: str, headings: list[str], lines: Iterator[Line], layout: Layout) -> Table:
    columns = _columns(headings, layout)
    for column in set(filter(None, columns)):
        if len(same := [quoted(each) for each, meant in zip(headings, columns, strict=True) if meant == column]) > 1:
            raise _refusal(name, f"The columns {' and '.join(same[:5])} both mean {column}. Rename or remove one.")
    rows = []
    for place, cells in lines:
        if cells == headings:  # the header again, where two files were joined
            continue
        if (row := _row(place, cells, headings, columns)).cells or row.problems:
            rows.append(row)
        if len(rows) > MAX_ROWS:
            raise _refusal(name, f"The file has over {MAX_ROWS:,} rows. Split it.")
    unused = [quoted(each) for each, column in zip(headings, columns, strict=True) if each and not column]
    return Table(rows, [f"Columns that were not used: {', '.join(unused[:20])}."] if unused else [])


def _row(place: str, cells: list[str], headings: list[str], columns: list[str | None]) -> Row:
    named = {column: _unguarded(cell) for column, cell in zip(columns, cells, strict=False) if column and cell}
    problems = [
        Problem(column, f"holds the spreadsheet error {cell}; correct the cell", place)
        for column, cell in named.items()
        if CELL_ERROR.fullmatch(cell)
    ]
    if beyond := next(filter(None, cells[len(headings) :]), None):
        fix = "put text that holds the separator in double quotes, or give the column a heading"
        problems.append(Problem("", f"has more cells than the header, such as {quoted(beyond)}; {fix}", place))
    return Row(place, named, problems)


def _unguarded(cell: str) -> str:
    """Without the apostrophes that keep an exported cell from becoming a formula."""
    if cell.startswith("'") and FORMULA.match(cell, 1):
        cell = cell[1:]
    return _GUARD.sub(lambda found: "" if _guards(cell, found.end()) else "'", cell)


def _guards(cell: str, at: int) -> bool:
    return INNER_FORMULA.match(";" + cell[at : at + 100], 1) is not None


def _trimmed(cells: Iterable[str]) -> list[str]:
    kept = [cell.strip() for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept


def _decoded(name: str, data: bytes) -> tuple[str, list[str]]:
    """The text, and a note if its encoding had to be guessed."""
    encoding = encoding_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise _refusal(name, 'The file is not CSV or xlsx. Save it as xlsx or as "CSV UTF-8".') from None
    sample = re.search(r"\S{0,15}[^\0-\x7f]\S{0,15}", text) if "utf" not in encoding.lower() else None
    fix = 'If that is garbled, save it as "CSV UTF-8".'
    return text, [f"The file was read as {encoding}, as in {quoted(sample[0])}. {fix}"] if sample else []


def _delimited(name: str, decoded: str, layout: Layout) -> Iterator[Line]:
    text = re.sub(r"\r+\n?", "\n", decoded).lstrip("\ufeff").rstrip("\x1a")

    def fit(separator: str) -> int:
        opening = text[:100_000].split("\n")
        split = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in opening[:200])
        return next(filter(None, (_score(cells, layout) for cells in split)), 0)

    stated = re.match(r'"?sep=([^\w\n"])"?[,;\t]*\n', text, re.IGNORECASE)
    return _records(name, text, stated[1] if stated else max(SEPARATORS, key=fit))


def _records(name: str, text: str, separator: str) -> Iterator[Line]:
    source = io.StringIO(text)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    number, line, start = 1, 1, 0
    try:
        for cells in reader:
            _require_closed_quotes(text[start : source.tell()], separator)
            if cells := _trimmed(cells):
                yield _place(number, line), cells
            number, line, start = number + 1, reader.line_num + 1, source.tell()
    except csv.Error:
        fix = 'Close it, and write a quote inside quoted text twice: "She said ""yes"" today".'
        raise _refusal(
            f"{name}, {_place(number, line)}", f"A double quote opens a cell but does not end it. {fix}"
        ) from None


def _require_closed_quotes(record: str, separator: str) -> None:
    """Read leniently, a stray quote would vanish from the text, or swallow the rows after it."""
    if '"' in record:
        padded = re.sub(rf'" +(?=[{re.escape(separator)}\n]|$)', '"', record)
        list(csv.reader(io.StringIO(padded), delimiter=separator, skipinitialspace=True, strict=True))


def _place(number: int, line: int) -> str:
    """A spreadsheet counts rows and an editor lines, which differ after a cell with a line break."""
    return f"row {number}" if number == line else f"row {number} (line {line})"


def _workbook(name: str, data: bytes, layout: Layout, wanted: str | None) -> Iterator[Line]:
    from openpyxl import load_workbook

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            _require_modest(name, archive.infolist())
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
            usable = [each for each in sheets if any(_score(cells, layout) for _, cells in _opening(each))]
            chosen = [each for each in usable if not wanted or each.title.casefold() == wanted.casefold()]
            if usable and len(chosen) != 1:
                titles = " and ".join(quoted(each.title) for each in usable[:10])
                raise _refusal(name, f"The workbook has rows to import in {titles}. Name one with --sheet.")
            return iter(list(islice(_sheet(chosen[0]), HEADER_WITHIN + MAX_ROWS + 1)) if chosen else [])
    except InputError:
        raise
    except Exception:  # openpyxl lets whatever its zip and XML readers raise pass through
        raise _refusal(
            name, "The file is not an xlsx workbook, or it is damaged. Save it again as xlsx or CSV."
        ) from None


def _require_modest(name: str, entries: list[zipfile.ZipInfo]) -> None:
    # Python unpacks other methods without a bound, whatever size the entry claims.
    usual = all(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries)
    packed, unpacked = sum(entry.compress_size for entry in entries), sum(entry.file_size for entry in entries)
    if not usual or unpacked > min(MAX_UNPACKED_MB << 20, max(10 << 20, packed * 100)):
        raise _refusal(name, "The workbook unpacks to far more than its rows could need. Save it as CSV.")


def _opening(sheet: Any) -> Iterator[Line]:
    return islice(_sheet(sheet), HEADER_WITHIN)


def _sheet(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, row in enumerate(islice(sheet.iter_rows(), SHEET_ROWS), 1):
        if cells := _trimmed(map(_cell_text, row[:MAX_COLUMNS])):
            yield f"row {number}", cells


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime):
        value = (value + timedelta(milliseconds=500)).replace(microsecond=0)
        only_a_day = value.time() == time() and "h" not in cell.number_format.lower()
        return str(value.date() if only_a_day else value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    # Excel writes the carriage return of a line break as an escape.
    return "" if value is None else str(value).replace("_x000D_", "")
