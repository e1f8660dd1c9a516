"""What lies behind the text: photos, a grid of them, or a palette's gradient."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle, islice

from PIL import Image, ImageDraw, ImageFilter, ImageOps

from slotcast.render.colors import WHITE, Palette
from slotcast.render.frame import Box, Size
from slotcast.render.photos import cover, frame_for
from slotcast.render.pixels import to_jpeg
from slotcast.render.strips import Strip, open_strip, stacked_bands

_HALF_GUTTER = 4  # stacked photos meet at the edge of a band, which in every ratio is this near to the middle


class Background:
    """`cells` photos that fill a slide, each cropped about its centre. Too few photos repeat."""

    def __init__(self, masters: Sequence[bytes], size: Size, cells: int) -> None:
        self.size = width, height = size
        self._masters = list(islice(cycle(masters), cells))
        self._columns = 2 if cells == 4 or (cells == 2 and width > height) else 1
        self._rows = cells // self._columns
        self._bands = stacked_bands(self._masters, height) if self._columns == 1 else None

    @property
    def gutters(self) -> list[Box]:
        """The lines to paint where photos meet."""
        width, height = self.size
        upright = Box(width // 2 - _HALF_GUTTER, 0, width // 2 + _HALF_GUTTER, height)
        level = Box(0, height // 2 - _HALF_GUTTER, width, height // 2 + _HALF_GUTTER)
        return [upright] * (self._columns - 1) + [level] * (self._rows - 1)

    def open_under(self, boxes: Sequence[Box]) -> Strip:
        """At least the rows that the boxes cover, ready to paint on."""
        if not self._bands:
            return self.open_all()
        rows = [row for box in boxes for row in (box.top, box.bottom)] or [0, 1]
        return open_strip(self._bands, self.size[1], min(rows), max(rows))

    def open_all(self) -> Strip:
        if self._bands:
            return self.open_under([Box(0, 0, *self.size)])
        slide = Image.new("RGB", self.size)
        width, height = slide.width // self._columns, slide.height // self._rows
        for cell, master in enumerate(self._masters):
            row, column = divmod(cell, self._columns)
            frame, _ = frame_for(master, (width, height))
            slide.paste(cover(frame, (width, height)), (column * width, row * height))
        return Strip(slide, slide.height)


@lru_cache(maxsize=128)  # every palette in every ratio, at about 60 kB each
def plain_master(palette: Palette, size: Size, *, mirrored: bool) -> bytes:
    """A stand-in for a photo. Mirrored on every other slide, its glow runs on across the swipe."""
    image = _gradient(palette, size)
    return to_jpeg(ImageOps.mirror(image) if mirrored else image)


def _gradient(palette: Palette, size: Size) -> Image.Image:
    """A soft gradient, with a glow and fine rings in the lower right corner."""
    if palette.base == palette.far:
        return Image.new("RGB", size, palette.base)
    width, height = size[0] // 10, size[1] // 10
    ramp = Image.linear_gradient("L").resize((width, height))
    small = ImageOps.colorize(ramp, palette.base, palette.far)
    reach = min(width, height)
    for x, y, radius, color, strength in ((1, 1.02, 0.5, palette.glow, 255), (0, 0, 0.42, palette.far, 230)):
        glow = Image.new("L", small.size)
        ImageDraw.Draw(glow).circle((x * width, y * height), radius * reach, strength)
        small.paste(color, mask=glow.filter(ImageFilter.GaussianBlur(reach * 0.24)))
    slide = small.resize(size, Image.Resampling.BILINEAR)
    radius = round(max(size) * 0.27) if size[1] > size[0] else round(size[1] * 0.3)
    rings = Image.new("L", (radius * 2, radius * 2))
    boost = 1 if palette.ink == WHITE else 2  # white shows less on a light palette
    for share, strength in ((1, 14), (0.74, 28), (0.48, 44)):
        ImageDraw.Draw(rings).circle(rings.size, radius * 2 * share - 2, strength * boost)
    slide.paste(WHITE, (size[0] - radius, size[1] - radius), rings.reduce(2))
    return slide
