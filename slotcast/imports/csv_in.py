"""The lines of a CSV file, whether a program or a person wrote it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from slotcast.imports.sheet_layout import MOST_LINES, Layout, Line, refusal, trimmed
from slotcast.schemas.base import quoted
from slotcast.support.charsets import encoding_of

SEPARATORS = ",;\t|"
_FENCE = re.compile(r"```\w*\s*")  # around a table that was copied from a chat


class _Record(NamedTuple):
    place: str
    cells: list[str]  # trimmed
    width: int  # with the empty cells at its end
    text: str  # as it stands in the file


def csv_lines(name: str, data: bytes, layout: Layout) -> tuple[list[Line], list[str]]:
    """With a note if the file is in a legacy encoding."""
    text, notes = _decoded(name, data)
    text = re.sub(r"\r+\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")
    separator = _separator(text, layout)
    records = list(islice(_records(name, text, separator), MOST_LINES))
    if (at := layout.header_in(record.cells for record in records)) is None:
        return [], notes
    header, *rows = records[at:]
    spills = _Spills(header, rows, layout, separator)
    return [Line(header.place, header.cells), *(Line(row.place, row.cells, spills.doubt(row)) for row in rows)], notes


def _decoded(name: str, data: bytes) -> tuple[str, list[str]]:
    try:
        text = data.decode(encoding := encoding_of(data))
    except UnicodeError:
        raise refusal(name, 'The file is not CSV or xlsx. Save it as "CSV UTF-8" or as xlsx.') from None
    if encoding.lower().startswith("utf") or not (sample := re.search(r"\S{0,15}[^\0-\x7f]\S{0,15}", text)):
        return text, []
    for number, line in enumerate(data.splitlines(), 1):
        if not line.isascii() and "\ufffd" not in line.decode(errors="replace"):
            fix = "Copy its rows into one spreadsheet, and save that as xlsx."
            raise refusal(name, f"Line {number} is in UTF-8 and others are not, as where files were joined. {fix}")
    fix = 'If that is garbled, save it as "CSV UTF-8".'
    return text, [f"The file was read as {encoding}, as in {quoted(sample[0])}. {fix}"]


def _separator(text: str, layout: Layout) -> str:
    """The one under which a row names the most columns. csv.Sniffer fails on a title row and on rows left short."""

    def fit(separator: str) -> int:
        opening = text[:100_000].split("\n")[:200]
        split = (next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in opening)
        return next(filter(None, map(layout.score, split)), 0)

    stated = re.match(r'"?sep=([^\w\n"])"?[,;\t]*\n', text, re.IGNORECASE)
    return stated[1] if stated else max(SEPARATORS, key=fit)


def _records(name: str, text: str, separator: str) -> Iterator[_Record]:
    source = io.StringIO(text)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    number, line, start = 1, 1, 0
    try:
        for cells in reader:
            written = text[start : source.tell()]
            _require_closed_quotes(written, separator)
            if (kept := trimmed(cells)) and not _FENCE.fullmatch(written):
                yield _Record(_place(number, line), kept, len(cells), written)
            number, line, start = number + 1, reader.line_num + 1, source.tell()
    except csv.Error:
        fix = 'Close it, and write a quote inside quoted text twice: "She said ""yes"" today".'
        place = f"{name}, {_place(number, line)}"
        raise refusal(place, f"A double quote opens a cell but does not end it. {fix}") from None


def _require_closed_quotes(record: str, separator: str) -> None:
    """Read leniently, a stray quote would vanish from the text, or swallow the rows after it."""
    if '"' in record:
        padded = re.sub(rf'" +(?=[{re.escape(separator)}\n]|$)', '"', record)
        list(csv.reader(io.StringIO(padded), delimiter=separator, skipinitialspace=True, strict=True))


def _place(number: int, line: int) -> str:
    """A spreadsheet counts rows and an editor lines, which differ after a cell with a line break."""
    return f"row {number}" if number == line else f"row {number} (line {line})"


class _Spills:
    """Finds unquoted text that its own comma cut in two, where the next column would take the rest unnoticed."""

    def __init__(self, header: _Record, rows: list[_Record], layout: Layout, separator: str) -> None:
        self.separator, self.strict, self.columns = separator, layout.strict, layout.columns(header.cells)
        self.last_used = max(at for at, column in enumerate(self.columns) if column)
        self.spaced = f"{separator} " in header.text
        widths = {row.width for row in rows}
        self.width = max(header.width, min(widths, default=0))  # some programs end every row with a separator
        self.typed = len(rows) == 1 or len(widths) > 1  # a program writes rows of one width

    def doubt(self, row: _Record) -> str:
        if len(row.cells) > len(self.columns):  # refused anyway
            return ""
        text = re.sub(rf'{re.escape(self.separator)} +"?', lambda _: f"{self.separator} ", row.text)
        joints = list(zip(pairwise(self.columns), pairwise(row.cells), strict=False))[: self.last_used + 1]
        gaps = [f"{left}{self.separator} {right}" in text for _, (left, right) in joints]
        spaced = self.spaced or any(gap and to in self.strict for gap, ((_, to), _) in zip(gaps, joints, strict=True))
        for gap, ((column, to), (left, right)) in zip(gaps, joints, strict=True):
            if not (left and right) or to in self.strict:
                continue
            whole = f"{left}{self.separator}{' ' * gap}{right}"
            lost = to is None and column is not None and column not in self.strict
            in_sentence = gap and (lost or not spaced)
            in_number = lost and self.typed and left[-1].isdigit() and re.match(r"\d{3}\b|\d\d\b.", right)
            pushed = row.width > self.width and not (column in self.strict and right == row.cells[-1])
            if in_sentence or ((in_number or pushed) and whole in text):
                shown = whole if len(left) < 40 else f"...{whole[len(left) - 25 :]}"
                return (
                    f"{quoted(shown)} may be one text that {quoted(self.separator)} "
                    "splits over two columns; put each cell's text in double quotes"
                )
        return ""
