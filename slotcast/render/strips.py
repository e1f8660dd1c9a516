"""Crop, stack and change stored photos without decoding or encoding most of their rows, which is most of the work.

`to_jpeg` writes bands of rows that are compressed apart, with restart markers between them. Any run of bands under
a header with the same tables is a JPEG, so bands can be taken out and put together as bytes.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from PIL import Image

from slotcast.render.decoding import decoded
from slotcast.render.frame import WIDTH, Box
from slotcast.render.pixels import BAND, to_jpeg

_START_OF_FRAME, _SCAN, _END = b"\xff\xc0", b"\xff\xda", b"\xff\xd9"
_HEIGHT_AT = 5  # bytes after the start of the frame's header
_SCAN_HEADER = 14  # bytes, for three channels
_RESTART = re.compile(b"\xff[\xd0-\xd7]")  # compressed data never holds a marker


@dataclass(frozen=True)
class Strip:
    """Part of a slide. `image` holds its decoded rows; those above and below are still compressed."""

    image: Image.Image
    height: int
    above: Sequence[bytes] = ()
    below: Sequence[bytes] = ()

    @property
    def top(self) -> int:
        return len(self.above) * BAND

    def whole_jpeg(self) -> bytes:
        """The slide with `image` as it is now."""
        return _joined([*self.above, *_bands(to_jpeg(self.image), self.image.height), *self.below], self.height)


def bands_of(jpeg: bytes, height: int, rows: Box) -> list[bytes]:
    """The bands of a JPEG `height` tall that hold `rows`, which start at a band. Empty if it is not in such bands."""
    return _bands(jpeg, height)[rows.top // BAND : math.ceil(rows.bottom / BAND)]


def open_strip(bands: Sequence[bytes], height: int, top: int, bottom: int) -> Strip:
    """Decode at least the rows from `top` to `bottom` of a slide that is `height` tall."""
    first, last = max(0, top // BAND), math.ceil(bottom / BAND)
    rows = min(height, last * BAND) - first * BAND
    return Strip(decoded(_joined(bands[first:last], rows)), height, bands[:first], bands[last:])


@cache
def _blank_header() -> bytes:
    blank = to_jpeg(Image.new("RGB", (WIDTH, 1)))
    return blank[: blank.index(_SCAN) + _SCAN_HEADER]


def _header(height: int) -> bytes:
    header = _blank_header()
    at = header.index(_START_OF_FRAME) + _HEIGHT_AT
    return header[:at] + height.to_bytes(2) + header[at + 2 :]


def _bands(jpeg: bytes, height: int) -> list[bytes]:
    """Empty unless the JPEG is whole, and its size and tables are exactly what `to_jpeg` writes."""
    header = _header(height)
    if not (jpeg.startswith(header) and jpeg.endswith(_END)):
        return []
    bands = _RESTART.split(jpeg[len(header) : -len(_END)])
    return bands if len(bands) == math.ceil(height / BAND) else []


def _joined(bands: Sequence[bytes], height: int) -> bytes:
    parts = [part for index, band in enumerate(bands) for part in (band, bytes([0xFF, 0xD0 + index % 8]))]
    return b"".join([_header(height), *parts[:-1], _END])
