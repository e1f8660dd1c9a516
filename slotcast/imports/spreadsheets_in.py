"""Rows out of CSV and xlsx files as people save them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from slotcast.imports.csv_in import csv_lines, cut_texts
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


class Sheet(NamedTuple):
    """A file's lines, before anything is known of its columns."""

    name: str
    lines: list[Line]
    separator: str  # empty for a workbook
    notes: list[str]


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


def read_sheet(name: str, data: bytes, layout: Layout, sheet: str | None = None, encoding: str | None = None) -> Sheet:
    if len(data) > MAX_MB << 20:
        raise refusal(name, f"The file is larger than {MAX_MB} MB. Split it.")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise refusal(name, "This is an old .xls file, or it has a password. Save it as .xlsx or CSV, with none.")
    if data.startswith(b"PK\x03\x04"):
        from slotcast.imports.xlsx_in import xlsx_lines  # openpyxl is slow to load

        return Sheet(name, xlsx_lines(name, data, layout, sheet), "", [])
    return Sheet(name, *csv_lines(name, data, layout, encoding))


def headed_table(sheet: Sheet, layout: Layout, advice: str) -> Table:
    if (at := layout.header_in(line.cells for line in sheet.lines)) is None:
        raise refusal(sheet.name, f"The file has no header row that can be used. {advice}")
    headings = sheet.lines[at].cells
    columns = list(map(layout.column, headings))
    if fault := next(doubled(headings, columns), None):
        raise refusal(sheet.name, f"{fault} Rename or remove one.")
    return table_of(sheet._replace(lines=sheet.lines[at + 1 :]), headings, columns, layout)


def doubled(headings: Sequence[str], columns: Sequence[str | None]) -> Iterator[str]:
    for column in filter(None, dict.fromkeys(columns)):
        if len(same := [quoted(each) for each, meant in zip(headings, columns, strict=True) if meant == column]) > 1:
            yield f"The columns {' and '.join(same[:5])} both mean {column}."


def table_of(body: Sheet, headings: list[str], columns: Sequence[str | None], layout: Layout) -> Table:
    """From the lines under the header. Several columns of one kind become one cell, with a line for each."""
    if len(body.lines) > MAX_ROWS:
        raise refusal(body.name, f"The file has over {MAX_ROWS:,} rows. Split it.")
    lines = [line for line in body.lines if line.cells != headings]  # it recurs where files were joined
    rows = {line.place: _row(line, columns) for line in lines}
    for problem in cut_texts(lines, columns, layout, body.separator) if body.separator else ():
        rows[problem.source].problems.append(problem)
    pairs = list(zip(headings, columns, strict=True))
    named = {column: field_path((each,)) for each, column in reversed(pairs) if column}
    unused = ", ".join([quoted(each) for each, column in pairs if each and not column][:20])
    return Table(
        [row for row in rows.values() if row.cells or row.problems], named, unused, body.notes + _unused_note(unused)
    )


def parts_of(cell: str, separators: str) -> list[str]:
    return [part.strip() for part in re.split(separators, cell) if part.strip()]


def _unused_note(unused: str) -> list[str]:
    return [f"Columns that were not used: {unused}."] if unused else []


def _row(line: Line, columns: Sequence[str | None]) -> Row:
    named: dict[str, str] = {}
    for column, cell in zip(columns, line.cells, strict=False):
        if column and cell:
            named[column] = f"{named[column]}\n{unguarded(cell)}" if column in named else unguarded(cell)
    problems = [
        Problem(column, f"holds the spreadsheet error {cell}; correct the cell", line.place)
        for column, cell in named.items()
        if CELL_ERROR.fullmatch(cell)
    ]
    if beyond := next(filter(None, line.cells[len(columns) :]), None):
        fix = "put text that holds the separator in double quotes, or give the column a heading"
        problems.append(Problem("", f"has more cells than the header, such as {quoted(beyond)}; {fix}", line.place))
    return Row(line.place, named, problems)
