"""Darkening or lightening a photo, so that text reads on it."""

import colorsys
import math
from typing import NamedTuple

from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat

from slotcast.render.colors import WHITE
from slotcast.render.frame import Box

_DEEP = 32
_GREY_BEHIND_TEXT = 135  # a contrast ratio of 3.6 with white, before the shadow adds to it
_FADE = 520  # rows above and below the text over which a shade thins out


class Shade(NamedTuple):
    """A veil of `color` that covers a share from 0 to 1 of what is behind the text."""

    color: tuple[int, ...]
    amount: float
    text: Box


def darken(slide: Image.Image, amount: float) -> Image.Image:
    """Darken the whole slide by a share from 0 to 1."""
    return slide.point([round(value * (1 - amount)) for value in range(256)] * 3)


def shade_needed(behind: Image.Image, text: Box, backing: str) -> Shade | None:
    """Just enough of a fade towards black or white for bare text to read on the worst part of what is `behind` it."""
    sample = behind.reduce(8)
    grey = sample.convert("L")
    levels = sorted((ImageOps.invert(grey) if backing == WHITE else grey).tobytes())
    worst = levels[len(levels) * 92 // 100]
    detail = ImageStat.Stat(ImageChops.difference(grey, grey.filter(ImageFilter.BoxBlur(2)))).mean[0]
    wanted = _GREY_BEHIND_TEXT - min(50, max(0, detail - 2) * 5)  # a busy photo competes with the letters
    if worst <= wanted:
        return None
    # Plain black turns highlights grey; a deep shade of the photo's own colour keeps them rich.
    hue, saturation, _ = colorsys.rgb_to_hsv(*ImageStat.Stat(sample).mean)
    deep = tuple(round(channel) for channel in colorsys.hsv_to_rgb(hue, min(1, saturation * 3), _DEEP))
    return Shade((255, 255, 255) if backing == WHITE else deep, (worst - wanted) / (worst - _DEEP), text)


def paint_shade(slide: Image.Image, shade: Shade) -> None:
    """Most of the shade covers the whole photo, so that the deeper band behind the text goes unnoticed."""
    fade = bytes(round(255 * shade.amount * (0.7 + 0.3 * math.cos(math.pi * row / _FADE))) for row in range(_FADE))
    outward = fade.ljust(slide.height, fade[-1:])
    rows = outward[: shade.text.top][::-1] + fade[:1] * shade.text.height + outward[: slide.height - shade.text.bottom]
    column = Image.new("RGB", (1, slide.height), shade.color)
    column.putalpha(Image.frombytes("L", column.size, rows))
    column = column.convert("RGBa")  # premultiplied, it pastes in a fifth of the time of a colour through a mask
    veil = column.resize(slide.size, Image.Resampling.NEAREST)
    slide.paste(veil, mask=veil)
