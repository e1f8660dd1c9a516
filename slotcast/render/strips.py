"""Crop, stack and change stored photos without decoding or encoding most of their rows, which is most of the work.

`to_jpeg` writes each band of a slide's rows as two pieces, left and right, with restart markers between them. Any run
of pieces under a header with the same tables is a JPEG, so they can be taken out and put together as bytes.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, cycle

from PIL import Image

from slotcast.render.decoding import decoded
from slotcast.render.frame import WIDTH, Box, Size
from slotcast.render.pixels import BAND, PIECE, to_jpeg

_START_OF_FRAME, _SCAN, _END = b"\xff\xc0", b"\xff\xda", b"\xff\xd9"
_SIZE_AT = 5  # bytes after the start of the frame's header
_SCAN_HEADER = 14  # bytes, for three channels
_ACROSS = math.ceil(WIDTH / PIECE)
_MARKERS = [bytes([0xFF, 0xD0 + number]) for number in range(8)]
_RESTART = re.compile(b"\xff[\xd0-\xd7]")  # compressed data never holds a marker


@dataclass(frozen=True)
class Strip:
    """Part of a slide. `image` holds its decoded rows; the pieces above and below are still compressed."""

    image: Image.Image
    height: int
    above: Sequence[bytes] = ()
    below: Sequence[bytes] = ()

    @property
    def top(self) -> int:
        return len(self.above) // _ACROSS * BAND

    def whole_jpeg(self) -> bytes:
        """The slide with `image` as it is now."""
        return _joined([*self.above, *_pieces(to_jpeg(self.image), self.image.size), *self.below], self.height)


def pieces_of(jpeg: bytes, height: int, rows: Box) -> list[bytes]:
    """Those that hold `rows`, which start at a band, of a JPEG as wide as a slide. Empty if it is not in pieces."""
    return _pieces(jpeg, (WIDTH, height))[rows.top // BAND * _ACROSS : math.ceil(rows.bottom / BAND) * _ACROSS]


def side_by_side(left: bytes, right: bytes, height: int) -> list[bytes]:
    """The pieces of two JPEGs that are each one piece wide. Empty if either is not."""
    return list(chain(*zip(_pieces(left, (PIECE, height)), _pieces(right, (PIECE, height)), strict=False)))


def open_strip(pieces: Sequence[bytes], height: int, top: int, bottom: int) -> Strip:
    """Decode at least the rows from `top` to `bottom` of a slide that is `height` tall."""
    first, last = max(0, top // BAND), math.ceil(bottom / BAND)
    rows, start, end = min(height, last * BAND) - first * BAND, first * _ACROSS, last * _ACROSS
    return Strip(decoded(_joined(pieces[start:end], rows)), height, pieces[:start], pieces[end:])


@cache
def _blank_header() -> bytes:
    blank = to_jpeg(Image.new("RGB", (1, 1)))
    return blank[: blank.index(_SCAN) + _SCAN_HEADER]


def _header(size: Size) -> bytes:
    header = _blank_header()
    at = header.index(_START_OF_FRAME) + _SIZE_AT
    return header[:at] + size[1].to_bytes(2) + size[0].to_bytes(2) + header[at + 4 :]


def _pieces(jpeg: bytes, size: Size) -> list[bytes]:
    """Empty unless the JPEG is whole, and its size and tables are exactly what `to_jpeg` writes."""
    header = _header(size)
    if not (jpeg.startswith(header) and jpeg.endswith(_END)):
        return []
    pieces = _RESTART.split(jpeg[len(header) : -len(_END)])
    return pieces if len(pieces) == math.ceil(size[0] / PIECE) * math.ceil(size[1] / BAND) else []


def _joined(pieces: Sequence[bytes], height: int) -> bytes:
    *parts, _ = chain(*zip(pieces, cycle(_MARKERS)))
    return b"".join([_header((WIDTH, height)), *parts, _END])
