"""What lies behind the text: photos, a grid of them, or a palette's gradient."""

import colorsys
import math
from collections.abc import Sequence
from itertools import cycle

from PIL import Image, ImageChops, ImageDraw, ImageFilter, ImageOps, ImageStat

from slotcast.render.colors import WHITE, Palette
from slotcast.render.frame import Box
from slotcast.render.photos import cover

_GUTTER = 8
_DEEP = 32
_GREY_BEHIND_TEXT = 135  # a contrast ratio of 3.6 with white, before the shadow adds to it


def photo_background(photos: Sequence[bytes], size: tuple[int, int], cells: int) -> Image.Image:
    """Fill the slide with `cells` photos, each cropped about its centre. Too few photos repeat."""
    if cells == 1:
        return cover(photos[0], size)
    columns, rows = (2, 2) if cells == 4 else (2, 1) if size[0] > size[1] else (1, 2)
    width, height = (size[0] - _GUTTER * (columns - 1)) // columns, (size[1] - _GUTTER * (rows - 1)) // rows
    slide = Image.new("RGB", size, "#111114")
    for cell, photo in zip(range(cells), cycle(photos)):
        row, column = divmod(cell, columns)
        slide.paste(cover(photo, (width, height)), (column * (width + _GUTTER), row * (height + _GUTTER)))
    return slide


def darken(slide: Image.Image, amount: float) -> Image.Image:
    """Darken the whole slide by a share from 0 to 1."""
    return slide.point([round(value * (1 - amount)) for value in range(256)] * 3)


def shade_behind(slide: Image.Image, text: Box, color: str) -> None:
    """Fade a band of the photo towards black or white, just enough for bare text to read on its worst part."""
    sample = slide.crop(text).reduce(8)
    behind = sample.convert("L")
    levels = sorted((ImageOps.invert(behind) if color == WHITE else behind).tobytes())
    worst = levels[len(levels) * 92 // 100]
    detail = ImageStat.Stat(ImageChops.difference(behind, behind.filter(ImageFilter.BoxBlur(2)))).mean[0]
    wanted = _GREY_BEHIND_TEXT - min(50, max(0, detail - 2) * 5)  # a busy photo competes with the letters
    if worst <= wanted:
        return
    amount = (worst - wanted) / (worst - _DEEP)
    # Plain black turns highlights grey; a deep shade of the photo's own colour keeps them rich.
    hue, saturation, _ = colorsys.rgb_to_hsv(*ImageStat.Stat(sample).mean)
    deep = tuple(round(channel) for channel in colorsys.hsv_to_rgb(hue, min(1, saturation * 3), _DEEP))
    # Most of the shade covers the whole photo, so that the band itself goes unnoticed.
    distances = (min(1, max(0, text.top - y, y - text.bottom) / 520) for y in range(slide.height))
    column = bytes(round(255 * amount * (0.7 + 0.3 * math.cos(math.pi * distance))) for distance in distances)
    mask = Image.frombytes("L", (1, slide.height), column).resize(slide.size, Image.Resampling.NEAREST)
    slide.paste(WHITE if color == WHITE else deep, mask=mask)


def plain_background(palette: Palette, size: tuple[int, int], index: int) -> Image.Image:
    """A soft gradient with a glow and fine rings that change corner from one slide to the next."""
    if palette.base == palette.far:
        return Image.new("RGB", size, palette.base)
    width, height = size[0] // 10, size[1] // 10
    ramp = Image.linear_gradient("L").resize((width, height))
    small = ImageOps.colorize(ramp, palette.base, palette.far)
    near, far = (1, 0) if index % 2 == 0 else (0, 1)  # a glow runs on across the swipe to the next slide
    reach = min(width, height)
    for x, y, radius, color, strength in ((near, 1.02, 0.5, palette.glow, 255), (far, 0, 0.42, palette.far, 230)):
        glow = Image.new("L", small.size)
        ImageDraw.Draw(glow).circle((x * width, y * height), radius * reach, strength)
        small.paste(color, mask=glow.filter(ImageFilter.GaussianBlur(reach * 0.24)))
    slide = small.resize(size, Image.Resampling.BILINEAR)
    radius = round(max(size) * 0.27) if size[1] > size[0] else round(size[1] * 0.3)
    rings = Image.new("L", (radius * 2, radius * 2))
    for share, strength in ((1, 14), (0.74, 28), (0.48, 44)):
        ImageDraw.Draw(rings).circle(
            (0, radius * 2), radius * 2 * share - 2, strength * (1 if palette.ink == WHITE else 2)
        )
    rings = rings.reduce(2)
    slide.paste(WHITE, (near * (size[0] - radius), size[1] - radius), ImageOps.mirror(rings) if near else rings)
    return slide
