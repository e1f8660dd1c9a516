"""The lines of a workbook, each cell as text."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import islice
from typing import Any

from openpyxl import load_workbook

from slotcast.imports.sheet_layout import MAX_COLUMNS, MOST_LINES, Layout, Line, refusal, trimmed
from slotcast.schemas.base import quoted
from slotcast.support.errors import InputError

MAX_UNPACKED_MB = 200
SHEET_ROWS = 1_048_576  # all that a spreadsheet has, empty ones included


def xlsx_lines(name: str, data: bytes, layout: Layout, wanted: str | None) -> list[Line]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            _require_modest(name, archive.infolist())
            book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
            sheets = [each for each in book.worksheets if each.sheet_state == "visible"]
            usable = [each for each in sheets if layout.header_in(line.cells for line in _sheet(each)) is not None]
            chosen = [each for each in usable if not wanted or each.title.casefold() == wanted.casefold()]
            if usable and len(chosen) != 1:
                titles = " and ".join(quoted(each.title) for each in usable[:10])
                raise refusal(name, f"The workbook has rows to import in {titles}. Name one with --sheet.")
            named = [each for each in sheets if wanted and each.title.casefold() == wanted.casefold()]
            return list(islice(_sheet([*chosen, *named, *sheets][0]), MOST_LINES))
    except InputError:
        raise
    except Exception:  # openpyxl lets whatever its zip and XML readers raise pass through
        raise refusal(
            name, "The file is not an xlsx workbook, or it is damaged. Save it again as xlsx or CSV."
        ) from None


def _require_modest(name: str, entries: list[zipfile.ZipInfo]) -> None:
    # Python unpacks other methods without a bound, whatever size the entry claims.
    usual = all(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries)
    packed, unpacked = sum(entry.compress_size for entry in entries), sum(entry.file_size for entry in entries)
    if not usual or unpacked > min(MAX_UNPACKED_MB << 20, max(10 << 20, packed * 100)):
        raise refusal(name, "The workbook unpacks to far more than its rows could need. Save it as CSV.")


def _sheet(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, row in enumerate(islice(sheet.iter_rows(), SHEET_ROWS), 1):
        if cells := trimmed(map(_cell_text, row[:MAX_COLUMNS])):
            yield Line(f"row {number}", cells)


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
