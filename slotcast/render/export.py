"""Slides in the forms that people take away: PNG, a contact sheet, a zip file."""

import io
import math
import zipfile
from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw, ImageOps

from slotcast.render.pixels import to_jpeg

_GAP = 16


def to_png(jpeg: bytes) -> bytes:
    """The same pixels as a PNG."""
    output = io.BytesIO()
    Image.open(io.BytesIO(jpeg)).save(output, "PNG", compress_level=3)
    return output.getvalue()


def contact_sheet(jpegs: Sequence[bytes], *, columns: int = 6, width: int = 360, quality: int = 88) -> bytes:
    """One JPEG that shows every slide in order, each `width` pixels wide, in rows of at most `columns`."""
    tiles = [
        ImageOps.contain(Image.open(io.BytesIO(jpeg)), (width, width * 2), Image.Resampling.LANCZOS) for jpeg in jpegs
    ]
    rows = math.ceil(len(tiles) / columns)
    columns = math.ceil(len(tiles) / rows)
    height = max(tile.height for tile in tiles)
    sheet = Image.new("RGB", (columns * (width + _GAP) + _GAP, rows * (height + _GAP) + _GAP), "#17171c")
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        corners = Image.new("L", (tile.width * 2, tile.height * 2))
        ImageDraw.Draw(corners).rounded_rectangle((0, 0, *corners.size), width // 12, 255)
        top = _GAP + row * (height + _GAP) + (height - tile.height) // 2
        sheet.paste(tile, (_GAP + column * (width + _GAP), top), corners.reduce(2))
    return to_jpeg(sheet, quality)


def zip_files(files: Mapping[str, bytes]) -> bytes:
    """A zip file of `files` by name, uncompressed because pictures and video already are."""
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return output.getvalue()
