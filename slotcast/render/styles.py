"""The text styles, as data."""

from dataclasses import dataclass
from typing import Literal

from slotcast.render import fonts
from slotcast.render.colors import BLACK, WHITE, Palette, ink_on, readable
from slotcast.schemas.look import Look, StyleName


@dataclass(frozen=True)
class Type:
    """A font family with its line pitch in ems, and its size as a share of the style's.

    A script that the family lacks is set in a plain font, which is wider, at `plain_scale` times that size.
    """

    family: str
    leading: float
    scale: float = 1
    capitals: bool = False
    plain_scale: float = 1


Backing = Literal["outline", "thin-outline", "boxes", "card", "shadow"]


@dataclass(frozen=True)
class Style:
    """`size` is the largest, in pixels. The first line or sentence is the title, and the rest is the body.

    With a `loose` backing, each paragraph of the body is a block of its own on that backing, placed by itself.
    """

    title: Type
    body: Type
    size: int
    backing: Backing
    alignment: Literal["left", "center"] = "center"
    fill: str | None = None  # of boxes or a card; None is the accent colour
    accent_title: bool = False
    rule: bool = False
    loose: Backing | None = None

    @property
    def filled(self) -> bool:
        return self.backing in ("boxes", "card")

    @property
    def outlined(self) -> bool:
        return self.backing in ("outline", "thin-outline")


_BOXED, _BOXED_BODY = Type(fonts.TEXT, 1.36), Type(fonts.TEXT, 1.36, 0.74)
_NATIVE_BODY = Type(fonts.NATIVE, 1.24, 0.84)
STYLES: dict[StyleName, Style] = {
    "outline": Style(Type(fonts.DISPLAY, 1.16), Type(fonts.TEXT, 1.2, 0.72), 76, "outline"),
    "light-box": Style(_BOXED, _BOXED_BODY, 64, "boxes", fill=WHITE),
    "dark-box": Style(_BOXED, _BOXED_BODY, 64, "boxes", fill=BLACK),
    "accent-box": Style(Type(fonts.DISPLAY, 1.34), Type(fonts.TEXT, 1.34, 0.68), 68, "boxes"),
    "shadow": Style(Type(fonts.DISPLAY, 1.12), Type(fonts.TEXT, 1.22, 0.66), 80, "shadow"),
    "headline": Style(
        Type(fonts.DISPLAY, 1.08, plain_scale=0.85),
        Type(fonts.TEXT, 1.32, 0.54),
        96,
        "shadow",
        "left",
        accent_title=True,
        rule=True,
    ),
    "editorial": Style(
        Type(fonts.SERIF, 1.16, plain_scale=0.85), Type(fonts.ITALIC, 1.34, 0.58), 92, "shadow", rule=True
    ),
    "poster": Style(
        Type(fonts.CONDENSED, 0.96, capitals=True, plain_scale=0.64),
        Type(fonts.TEXT, 1.3, 0.37),
        144,
        "shadow",
        accent_title=True,
    ),
    "card": Style(Type(fonts.DISPLAY, 1.12), Type(fonts.TEXT, 1.36, 0.62), 70, "card", "left", WHITE, rule=True),
    "handwritten": Style(Type(fonts.SCRIPT, 1.2, plain_scale=0.82), Type(fonts.TEXT, 1.24, 0.54), 96, "shadow"),
    "native": Style(Type(fonts.NATIVE, 1.2), _NATIVE_BODY, 60, "thin-outline", loose="thin-outline"),
    "native-box": Style(Type(fonts.NATIVE, 1.36), _NATIVE_BODY, 58, "boxes", fill=WHITE, loose="thin-outline"),
}


@dataclass(frozen=True)
class Paint:
    """The colours of one slide's text. `backing` is that of its outline, boxes, card or shadow."""

    title: str
    body: str
    accent: str
    backing: str
    halo: float = 0  # the strength of a wide, soft shadow, where a photo is too bright or busy for the usual one

    @property
    def loose(self) -> str:
        """The backing of loose blocks."""
        return ink_on(self.body)


def fixed_colors(style: Style, look: Look) -> list[str]:
    """The colours that touch the background whatever the palette, so the palette must suit them."""
    if style.filled:
        colors = [style.fill or look.accent_color]
    else:
        colors = [look.text_color or (WHITE if style.outlined else None), look.accent_color]
    return [color for color in colors if color]


def choose_paint(style: Style, look: Look, palette: Palette) -> Paint:
    """The user's colours where given; the rest are chosen to stand out from them."""
    accent = look.accent_color or palette.accent
    if style.filled:
        fill = style.fill or accent
        ink = look.text_color or ink_on(fill)
        if style.fill or not look.accent_color:
            fill = readable(fill, ink)
        rule = palette.far if palette.ink == WHITE else palette.accent  # a palette's strong colour
        return Paint(ink, (look.text_color or WHITE) if style.loose else ink, look.accent_color or rule, fill)
    ink = look.text_color or (WHITE if style.outlined else palette.ink)
    title = (look.accent_color or look.text_color or accent) if style.accent_title else ink
    return Paint(title, ink, accent, ink_on(ink))
