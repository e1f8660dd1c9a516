"""Rows out of CSV and xlsx files as people save them."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from slotcast.imports.csv_in import csv_lines
from slotcast.imports.sheet_layout import MAX_ROWS, Layout, Line, refusal
from slotcast.imports.spreadsheets_out import unguarded
from slotcast.schemas.base import quoted
from slotcast.schemas.problems import field_path
from slotcast.schemas.views import Advised, Sentence
from slotcast.support.errors import InputError, NothingImported, Problem

MAX_MB = 50
CELL_ERROR = re.compile(r"#(?:REF!|NAME\?|VALUE!|DIV/0!|N/A|NUM!|NULL!|SPILL!|ERROR!)")


class Row(NamedTuple):
    place: str
    cells: dict[str, str]  # by column, without the empty ones
    problems: list[Problem]


class Table(NamedTuple):
    rows: list[Row]
    headings: dict[str, str]  # by column, as the file spells them
    unused: str  # the other headings, for a message
    notes: list[str]

    def refusal(self, problems: Iterable[Problem]) -> InputError:
        """In the order of the rows and under the file's own headings. An unused column is often the cause."""
        rank = {row.place: number for number, row in enumerate(self.rows)}
        ordered = sorted(problems, key=lambda problem: rank.get(problem.source, -1))
        named = [replace(problem, field=self.headings.get(problem.field, problem.field)) for problem in ordered]
        return InputError([*named, *(Problem("", note) for note in _unused_note(self.unused))])


class Imported(Advised):
    added: int
    existing: int
    notes: list[Sentence]


@contextmanager
def all_or_none() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise NothingImported(error.problems) from None


def read_table(name: str, data: bytes, layout: Layout, sheet: str | None = None) -> Table:
    lines, notes = _lines(name, data, layout, sheet)
    if (at := layout.header_in(line.cells for line in lines)) is None:
        raise refusal(name, f"The file has no header row that can be used. {layout.advice}")
    headings, lines = lines[at].cells, lines[at + 1 :]
    if len(lines) > MAX_ROWS:
        raise refusal(name, f"The file has over {MAX_ROWS:,} rows. Split it.")
    columns = layout.columns(headings)
    named = {column: field_path((each,)) for each, column in zip(headings, columns, strict=True) if column}
    for column in named:
        if len(same := [quoted(each) for each, meant in zip(headings, columns, strict=True) if meant == column]) > 1:
            raise refusal(name, f"The columns {' and '.join(same[:5])} both mean {column}. Rename or remove one.")
    rows = [_row(line, columns) for line in lines if line.cells != headings]  # it recurs where files were joined
    unused = ", ".join(
        [quoted(each) for each, column in zip(headings, columns, strict=True) if each and not column][:20]
    )
    return Table([row for row in rows if row.cells or row.problems], named, unused, notes + _unused_note(unused))


def parts_of(cell: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(separators, cell) if part.strip()]


def _unused_note(unused: str) -> list[str]:
    return [f"Columns that were not used: {unused}."] if unused else []


def _lines(name: str, data: bytes, layout: Layout, sheet: str | None) -> tuple[list[Line], list[str]]:
    if len(data) > MAX_MB << 20:
        raise refusal(name, f"The file is larger than {MAX_MB} MB. Split it.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise refusal(name, "This is an old .xls file, or it has a password. Save it as .xlsx or CSV, with none.")
    if data.startswith(b"PK\x03\x04"):
        from slotcast.imports.xlsx_in import xlsx_lines  # openpyxl is slow to load

        return xlsx_lines(name, data, layout, sheet), []
    return csv_lines(name, data, layout)


def _row(line: Line, columns: list[str | None]) -> Row:
    named = {column: unguarded(cell) for column, cell in zip(columns, line.cells, strict=False) if column and cell}
    problems = [
        Problem(column, f"holds the spreadsheet error {cell}; correct the cell", line.place)
        for column, cell in named.items()
        if CELL_ERROR.fullmatch(cell)
    ]
    if beyond := next(filter(None, line.cells[len(columns) :]), None):
        fix = "put text that holds the separator in double quotes, or give the column a heading"
        problems.append(Problem("", f"has more cells than the header, such as {quoted(beyond)}; {fix}", line.place))
    if line.doubt:
        problems.append(Problem("", line.doubt, line.place))
    return Row(line.place, named, problems)
