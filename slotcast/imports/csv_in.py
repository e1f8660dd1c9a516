"""The lines of a CSV file, whether a program or a person wrote it.

Unquoted text is refused if the comma after it could be its own and the next column would take any words: that is, if a
space follows the comma, it stands between digits, or the row has a cell too many. A file that is not Unicode is read if
chardet finds one reading twice as likely as any other, and a note shows a sample.
"""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice

from slotcast.imports.sheet_layout import HEADER_WITHIN, MOST_LINES, Layout, Line, refusal, trimmed
from slotcast.schemas.base import quoted
from slotcast.support.advice import Note, Step
from slotcast.support.charsets import encodings_of
from slotcast.support.errors import InputError, Problem

SEPARATORS = ",;\t|"
_FENCE = re.compile(r"```\w*\s*")  # around a table that was copied from a chat
_ACCENTED = re.compile(r'[^\s,;"]{0,15}[^\0-\x7f][^\s,;"]{0,15}')
_NOT_TEXT = 'The file is not CSV or xlsx. Save it as "CSV UTF-8" or as xlsx.'


def csv_lines(name: str, data: bytes, layout: Layout, encoding: str | None) -> tuple[list[Line], str, list[str]]:
    """With its separator, and a note if the file is in a legacy encoding."""
    text, notes = (_decoded_as(name, data, encoding), []) if encoding else _decoded(name, data)
    if "\0" in text[:1000]:
        raise refusal(name, _NOT_TEXT)
    text = re.sub(r"\r+\n?", "\n", text).lstrip("\ufeff").rstrip("\x1a")
    stated = re.match(r'"?sep=([^\w\n"])"?[,;\t]*(?=\n)', text, re.IGNORECASE)
    text, separator = (text[stated.end() :], stated[1]) if stated else (text, _separator(text, layout))
    return list(islice(_lines(name, text, separator), MOST_LINES)), separator, notes


def _decoded_as(name: str, data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
    except (LookupError, ValueError):
        fault = f"the file cannot be read as {quoted(encoding)}; name another, such as windows-1252 or macroman"
        raise InputError([Problem("encoding", fault, name)]) from None


def _decoded(name: str, data: bytes) -> tuple[str, list[str]]:
    encoding, *others = encodings_of(data)
    try:
        text = data.decode(encoding)
    except UnicodeError:
        raise refusal(name, _NOT_TEXT) from None
    if encoding.lower().startswith(("utf", "ascii")):
        return text, []
    for number, line in enumerate(data.splitlines(), 1):
        if not (line.isascii() or "\ufffd" in line.decode(errors="replace")):
            fix = "Copy its rows into one spreadsheet, and save that as xlsx."
            raise refusal(name, f"Line {number} is in UTF-8 and others are not, as where files were joined. {fix}")
    readings = " or ".join(f"{each} ({_sample(data, each)})" for each in [encoding, *others[:3]])
    if others:
        fix = 'give its encoding, or save it as "CSV UTF-8".'
        fault = Note(f"the file is not UTF-8, and may be {readings}; {fix}", Step.NAME_ENCODING("NAME"))
        raise InputError([Problem("encoding", fault, name)])
    return text, [
        Note(f"The file was read as {readings}. If that is garbled, give its encoding.", Step.NAME_ENCODING("NAME"))
    ]


def _sample(data: bytes, encoding: str) -> str:
    words = (found[0] for found in _ACCENTED.finditer(data.decode(encoding, "replace")))
    return quoted(" ".join(dict.fromkeys(islice(words, 4))))


def _separator(text: str, layout: Layout) -> str:
    """The one under which a row names the most columns. csv.Sniffer fails on a title row and on rows left short."""
    opening = [line for line in text[:100_000].split("\n")[:200] if line]

    def fit(separator: str) -> tuple[int, int]:
        split = [next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in opening]
        parted = sum(len(cells) > 1 for cells in split[:HEADER_WITHIN])  # decides where no heading is known
        score = next(filter(None, map(layout.score, split)), 0)
        return score, 0 if score else parted * 2 - any(separator + " " in line for line in opening)

    return max(SEPARATORS, key=fit)


def _lines(name: str, text: str, separator: str) -> Iterator[Line]:
    source = io.StringIO(text)
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    number, line, start = 1, 1, 0
    try:
        for cells in reader:
            written = text[start : source.tell()]
            _require_closed_quotes(written, separator)
            if (kept := trimmed(cells)) and not _FENCE.fullmatch(written):
                yield Line(_place(number, line), kept, len(cells), written)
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


def cut_texts(rows: Sequence[Line], columns: Sequence[str | None], layout: Layout, separator: str) -> Iterator[Problem]:
    """Unquoted text that its own separator may have cut in two, where the next column would take the rest unnoticed.

    A separator may be the text's own if a space follows it, it stands between digits, or the row has a cell too many.
    """
    width = max(len(columns), min((row.width for row in rows), default=0))  # some programs end rows with a separator
    joints = list(_open_joints(rows, columns, layout))
    for row in rows if joints else ():
        text = re.sub(rf'{re.escape(separator)} +"?', lambda _: f"{separator} ", row.text)
        for at, item in joints if len(row.cells) <= len(columns) else ():  # a longer row is refused anyway
            left, right = [*row.cells[at : at + 2], "", ""][:2]
            if not (left and right and re.match(item, right)):
                continue
            spaced, tight = f"{left}{separator} {right}", f"{left}{separator}{right}"
            in_number = separator == "," and left[-1].isdigit() and right[0].isdigit()
            if whole := spaced * (spaced in text) or tight * (tight in text and (in_number or row.width > width)):
                shown = quoted(whole if len(left) < 40 else f"...{whole[len(left) - 25 :]}")
                cause = f"{shown} may be one text that {quoted(separator)} splits over two columns"
                yield Problem("", f"{cause}; put each cell's text in double quotes, or save as xlsx", row.place)
                break


def _open_joints(rows: Sequence[Line], columns: Sequence[str | None], layout: Layout) -> Iterator[tuple[int, str]]:
    """Each column whose text could run on into the next, with a pattern for what could."""

    def takes_words(at: int) -> bool:
        if column := columns[at]:
            return not layout.strict(column)
        return len(rows) == 1 or not all(re.fullmatch(r"[\d\W]+", "".join(row.cells[at : at + 1])) for row in rows)

    last_used = max((at for at, column in enumerate(columns) if column), default=-1)
    for at, column in enumerate(columns[: min(last_used + 1, len(columns) - 1)]):
        if (takes_words(at) or column in layout.lists) and takes_words(at + 1):
            yield at, layout.lists.get(column or "", "")
