"""Palettes for slides with no photo, and colours that stand out from each other."""

import colorsys
import hashlib
import math
from typing import NamedTuple

from PIL import ImageColor

from slotcast.schemas.look import Look

WHITE = "#ffffff"
BLACK = "#111114"


class Palette(NamedTuple):
    """A gradient from `base` to `far` with a `glow` in one corner, and the colours that read well on it."""

    base: str
    far: str
    glow: str
    ink: str
    accent: str


ON_PHOTO = Palette(BLACK, "#f0563f", BLACK, WHITE, "#ffdd55")
ON_BRIGHT_PHOTO = Palette(WHITE, "#f0563f", WHITE, BLACK, BLACK)
PALETTES = (
    Palette("#1b1464", "#6a2ccf", "#ff6fa5", WHITE, "#ffd66b"),
    Palette("#06283d", "#0b6585", "#4fe0c6", WHITE, "#8ff7dc"),
    Palette("#5b1140", "#c8324f", "#ffa45b", WHITE, "#ffe29a"),
    Palette("#0c2b22", "#1c6647", "#b9dd6b", WHITE, "#e3f78f"),
    Palette("#0a1a5c", "#1d54de", "#6fd3ff", WHITE, "#ffe66d"),
    Palette("#131320", "#33284f", "#ff8a5c", WHITE, "#ffb380"),
    Palette("#fbf5e9", "#f5e3c8", "#f4b183", "#2b2018", "#b8431a"),
    Palette("#fff1f0", "#fbd9dd", "#cdb4f6", "#38182a", "#b81f5c"),
    Palette("#f2f6ec", "#d8e8d5", "#f3e3a1", "#17291f", "#1c6b47"),
    Palette("#f1f5ff", "#d9e2fd", "#f9c9e2", "#151c3d", "#3343cc"),
)


def _luminance(color: str) -> float:
    red, green, blue = (math.pow(channel / 255, 2.2) for channel in ImageColor.getrgb(color))
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one: str, other: str) -> float:
    """The contrast ratio, from 1 (the same) to 21 (black and white)."""
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def ink_on(color: str) -> str:
    """White or black, whichever reads on `color`. White wins close calls, as it looks better on strong colours."""
    return WHITE if contrast(WHITE, color) >= 3.2 else BLACK


def readable(color: str, behind: str) -> str:
    """`color` if it reads on `behind`, else white or black."""
    return color if contrast(color, behind) >= 3 else ink_on(behind)


def _hue_gap(color: str, hue: float) -> float:
    gap = abs(colorsys.rgb_to_hsv(*ImageColor.getrgb(color)[:3])[0] - hue)
    return min(gap, 1 - gap)


def pick_palette(look: Look, seed: str, inks: list[str], hue: float | None = None) -> Palette:
    """The user's background colour, or the palette that `seed` picks among those on which all `inks` read.

    Given the `hue` of an app, from 0 to 1, it picks between the two that are nearest to it.
    """
    if color := look.background_color:
        accent = readable(ON_PHOTO.accent if ink_on(color) == WHITE else "#b8431a", color)
        return Palette(color, color, color, ink_on(color), accent)
    suited = [palette for palette in PALETTES if all(ink_on(palette.base) != ink_on(ink) for ink in inks)] or PALETTES
    if hue is not None:
        suited = sorted(suited, key=lambda palette: min(_hue_gap(palette.far, hue), _hue_gap(palette.glow, hue)))[:2]
    return suited[int.from_bytes(hashlib.sha256(seed.encode()).digest()[:4]) % len(suited)]
