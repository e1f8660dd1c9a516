"""Change a few rows of a stored photo without decoding or encoding the rest, which is most of a slide's time.

`to_jpeg` writes bands of rows that are compressed apart, with restart markers between them. Any run of bands under
a header with the same tables is a JPEG, so bands can be taken out and put back as bytes.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from PIL import Image

from slotcast.render.photos import BAND, cover, to_jpeg

_TABLES, _SCAN, _END = b"\xff\xdb", b"\xff\xda", b"\xff\xd9"
_SCAN_HEADER = 14  # bytes, for three channels
_RESTART = re.compile(b"\xff[\xd0-\xd7]")  # compressed data never holds a marker


@dataclass(frozen=True)
class Strip:
    """`image` holds the rows from `top` down of a picture of `size`."""

    image: Image.Image
    top: int
    size: tuple[int, int]
    above: list[bytes]
    below: list[bytes]

    def whole_jpeg(self) -> bytes:
        """The picture with `image` as it is now."""
        return _joined([*self.above, *_bands(to_jpeg(self.image), self.image.size), *self.below], self.size)


def open_strip(master: bytes, size: tuple[int, int], top: int, bottom: int) -> Strip | None:
    """At least the rows from `top` to `bottom`, or None if the master has no frame of `size` in such bands."""
    bands = _bands(master, size)
    if len(bands) != -(-size[1] // BAND):
        return None
    first, last = max(0, top // BAND), -(-bottom // BAND)
    part = (size[0], min(size[1], last * BAND) - first * BAND)
    return Strip(cover(_joined(bands[first:last], part), part), first * BAND, size, bands[:first], bands[last:])


@cache
def _header(size: tuple[int, int]) -> bytes:
    blank = to_jpeg(Image.new("RGB", size))
    return blank[: blank.index(_SCAN) + _SCAN_HEADER]


def _bands(jpeg: bytes, size: tuple[int, int]) -> list[bytes]:
    """Those of the frame whose size and tables are exactly what `to_jpeg` writes; none if there is no such frame."""
    header = _header(size)
    data, end, _ = jpeg.partition(header[header.index(_TABLES) :])[2].partition(_END)
    return _RESTART.split(data) if end else []


def _joined(bands: Sequence[bytes], size: tuple[int, int]) -> bytes:
    parts = [part for index, band in enumerate(bands) for part in (band, bytes([0xFF, 0xD0 + index % 8]))]
    return b"".join([_header(size), *parts[:-1], _END])
