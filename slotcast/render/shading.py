"""Darkening or lightening a photo, so that text reads on it."""

import math
from typing import NamedTuple

from PIL import Image, ImageChops, ImageFilter, ImageOps, ImageStat

from slotcast.render.colors import WHITE
from slotcast.render.frame import Box

_GREY_BEHIND_TEXT = 140  # a contrast ratio of 3.4 with white, before the shadow adds to it
_BRIGHT = 148  # a contrast ratio of 6 with black
_DEEPEST = 0.74  # of its own level. Darker than this, white turns grey, so a halo round the letters does the rest
_FADE = 440  # rows over which a shade thins out


class Shade(NamedTuple):
    """A `curve` for each channel's levels, which applies in full to `rows` and fades away above and below them."""

    curve: list[int]
    rows: Box
    halo: float

    @property
    def reach(self) -> Box:
        return self.rows.grown(_FADE)


def darken(slide: Image.Image, amount: float) -> Image.Image:
    """Darken the whole slide by a share from 0 to 1."""
    return slide.point([round(value * (1 - amount)) for value in range(256)] * 3)


def is_bright(behind: Image.Image) -> bool:
    """Whether dark text reads on it as it is, as on a pale sky or wall, which darkening would turn grey."""
    levels = sorted(behind.reduce(8).convert("L").tobytes())
    return levels[len(levels) * 6 // 100] >= _BRIGHT


def shade_needed(behind: Image.Image, text: Box, slide: Box, backing: str) -> Shade | None:
    """Just enough for bare text to read on the worst part of what is `behind` it."""
    grey = behind.reduce(8).convert("L")
    levels = sorted((ImageOps.invert(grey) if backing == WHITE else grey).tobytes())
    worst = levels[len(levels) * 92 // 100]
    detail = ImageStat.Stat(ImageChops.difference(grey, grey.filter(ImageFilter.BoxBlur(2)))).mean[0]
    wanted = _GREY_BEHIND_TEXT - min(45, max(0, detail - 2) * 5)  # a busy photo competes with the letters
    if worst <= wanted:
        return None
    halo = min(0.75, 1.5 * max(0, 1 - wanted / (worst * _DEEPEST)) + 0.15)
    wanted = max(wanted, worst * _DEEPEST)
    # Scaling alone turns a blue sky to slate. A steeper curve deepens colours as it darkens them.
    steepness = 1 + 1.4 * (1 - wanted / worst)
    curve = [round(min(level, wanted * (level / worst) ** steepness)) for level in range(256)]
    if backing == WHITE:
        curve = [255 - level for level in reversed(curve)]
    # A band across the middle looks like a stain, so the shade runs on to the nearer edge.
    nearer_top = text.top + text.bottom < slide.height
    return Shade(curve, slide._replace(bottom=text.bottom) if nearer_top else slide._replace(top=text.top), halo)


def paint_shade(strip: Image.Image, shade: Shade, top: int) -> None:
    """`strip` holds the slide's rows from `top`, and all that the shade reaches."""
    rows, table = shade.rows.raised(top), shade.curve * 3
    strip.paste(strip.crop(rows).point(table), rows)
    fade = bytes(round(127.5 + 127.5 * math.cos(math.pi * row / _FADE)) for row in range(_FADE))
    for start, levels in ((rows.bottom, fade), (rows.top - _FADE, fade[::-1])):
        part = Box(0, start, strip.width, start + _FADE)
        if part.shared_with(Box(0, 0, *strip.size)):
            mask = Image.frombytes("L", (1, _FADE), levels).resize(part.size, Image.Resampling.NEAREST)
            strip.paste(strip.crop(part).point(table), part, mask)
