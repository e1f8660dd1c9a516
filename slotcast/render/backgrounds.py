"""What lies behind the text: photos, a grid of them, or a palette's gradient."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import cycle, islice, pairwise, product
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFilter, ImageOps
from propcache.api import cached_property

from slotcast.render.colors import WHITE, Palette
from slotcast.render.crops import GUTTER, Crops, Marks, View, plain_crops
from slotcast.render.decoding import decoded
from slotcast.render.frame import SIZES, WIDTH, Box, Size
from slotcast.render.pixels import BAND, resized, to_jpeg
from slotcast.render.strips import Strip, open_strip, pieces_of, side_by_side

_HALF_GUTTER = GUTTER // 2  # stacked photos meet at the edge of a band, which in every ratio is this near to the middle
_FACES_AT = {1: [0.3], 2: [0.36, 0.62]}  # how far down each row of photos, to leave room for the text


class Cell(NamedTuple):
    """The `window` of a view, shown in the `place` on the slide."""

    view: View
    window: Box
    place: Box

    @property
    def marks(self) -> Marks:
        return self.view.marks.moved(self.window, self.place)

    @property
    def busy(self) -> list[int]:
        """For each band of its place."""
        top, scale, busy = self.window.top, self.window.height / self.place.height, self.view.cut().busy
        return [busy[int(top + row * scale) // BAND] for row in range(0, self.place.height, BAND)] if busy else []

    def image(self) -> Image.Image:
        image = decoded(self.view.cut().jpeg, self.view.box.moved(self.window, self.place).size)
        shown = self.window.moved(self.view.box, Box(0, 0, *image.size))
        return resized(image if shown.size == image.size else image.crop(shown), self.place.size)


class Background:
    """`count` photos that fill a slide, each cropped about its subject. Too few photos repeat."""

    def __init__(self, photos: Sequence[Crops], size: Size, count: int) -> None:
        self.size = width, height = size
        self.columns = 2 if count == 4 or (count == 2 and width > height) else 1
        self.rows = count // self.columns
        seam = round(height / 2 / BAND) * BAND if self.columns == 1 else height // 2
        rows = zip(pairwise([0, seam, height] if self.rows == 2 else [0, height]), _FACES_AT[self.rows], strict=True)
        columns = pairwise(range(0, width + 1, width // self.columns))
        quarters = [photo.quarter for photo in islice(cycle(photos), count) if photo.quarter]
        self._quarters = quarters if len(quarters) == 4 and size == SIZES["9:16"] else []
        self.cells = []
        for (((top, bottom), down), (left, right)), photo in zip(product(rows, columns), cycle(photos)):
            place = Box(left, top, right, bottom)
            view = photo.view_for(place.size)
            self.cells.append(Cell(view, view.window(place.size, down), place))

    @property
    def views(self) -> list[View]:
        """Those that it is drawn from."""
        return [*(cell.view for cell in self.cells), *self._quarters]

    @property
    def gutters(self) -> list[Box]:
        """The lines to paint where photos meet."""
        width, height = self.size
        upright = Box(width // 2 - _HALF_GUTTER, 0, width // 2 + _HALF_GUTTER, height)
        level = Box(0, height // 2 - _HALF_GUTTER, width, height // 2 + _HALF_GUTTER)
        return [upright] * (self.columns - 1) + [level] * (self.rows - 1)

    @cached_property
    def faces(self) -> list[Box]:
        """As far as they show on the slide."""
        return [shown for cell in self.cells for face in cell.marks.faces if (shown := cell.place.shared_with(face))]

    def open_under(self, boxes: Sequence[Box]) -> Strip:
        """At least the rows that the boxes cover, ready to paint on."""
        if self._pieces:
            rows = [row for box in boxes for row in (box.top, box.bottom)] or [0, 1]
            return open_strip(self._pieces, self.size[1], min(rows), max(rows))
        slide = Image.new("RGB", self.size, None)  # the cells cover all of it
        for cell in self.cells:
            slide.paste(cell.image(), cell.place)
        return Strip(slide, slide.height)

    @cached_property
    def _pieces(self) -> list[bytes]:
        """Empty unless every photo can be shown as it is stored."""
        if self._quarters:
            rows = self._quarters[:2], self._quarters[2:]
            runs = [side_by_side(left.cut().jpeg, right.cut().jpeg, self.size[1] // 2) for left, right in rows]
        elif all(cell.window.size == cell.place.size and cell.place.width == WIDTH for cell in self.cells):
            runs = [pieces_of(cell.view.cut().jpeg, cell.view.box.height, cell.window) for cell in self.cells]
        else:
            return []
        return [piece for run in runs for piece in run] if all(runs) else []


@lru_cache(maxsize=128)  # every palette in every ratio, at about 60 kB each
def plain_photo(palette: Palette, size: Size, *, mirrored: bool) -> Crops:
    """A stand-in for a photo. Mirrored on every other slide, its glow runs on across the swipe."""
    image = _gradient(palette, size)
    return plain_crops(to_jpeg(ImageOps.mirror(image) if mirrored else image))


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
