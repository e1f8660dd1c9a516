"""Crop, stack and change stored photos without decoding or encoding most of their rows, which is most of the work.

`to_jpeg` writes bands of rows that are compressed apart, with restart markers between them. Any run of bands under
a header with the same tables is a JPEG, so bands can be taken out and put together as bytes.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from PIL import Image

from slotcast.render.frame import WIDTH
from slotcast.render.photos import cover, frame_for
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


def stacked_bands(masters: Sequence[bytes], height: int) -> list[bytes] | None:
    """The middles of the masters, one above the other, or None if one of them has no frame in such bands."""
    seams = (round(height * number / len(masters) / BAND) * BAND for number in range(len(masters)))
    stacked = []
    for master, (top, bottom) in zip(masters, pairwise([*seams, height]), strict=True):
        rows = bottom - top
        frame, frame_height = frame_for(master, (WIDTH, rows))
        if frame_height < rows or not (bands := _bands(frame, frame_height)):
            return None
        first = round((frame_height - rows) / 2 / BAND)
        stacked += bands[first : first + math.ceil(rows / BAND)]
    return stacked


def open_strip(bands: Sequence[bytes], height: int, top: int, bottom: int) -> Strip:
    """Decode at least the rows from `top` to `bottom` of a slide that is `height` tall."""
    first, last = max(0, top // BAND), math.ceil(bottom / BAND)
    rows = min(height, last * BAND) - first * BAND
    return Strip(cover(_joined(bands[first:last], rows), (WIDTH, rows)), height, bands[:first], bands[last:])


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
