"""The text styles, as data."""

from dataclasses import dataclass
from typing import Literal

from slotcast.render import fonts
from slotcast.render.colors import BLACK, WHITE, Palette, ink_on, readable
from slotcast.schemas.look import Look, StyleName


@dataclass(frozen=True)
class Type:
    """A font family with its line pitch in ems, and its size as a share of the style's."""

    family: str
    leading: float
    scale: float = 1
    capitals: bool = False


@dataclass(frozen=True)
class Style:
    """`size` is the largest, in pixels. With a `body`, the first line or sentence is a title and the rest is body."""

    title: Type
    size: int
    backing: Literal["outline", "boxes", "card", "shadow"]
    body: Type | None = None
    alignment: Literal["left", "center"] = "center"
    fill: str | None = None  # of boxes or a card; None is the accent colour
    accent_title: bool = False
    rule: bool = False

    @property
    def filled(self) -> bool:
        return self.backing in ("boxes", "card")


_BOXED = Type(fonts.TEXT, 1.36)
STYLES: dict[StyleName, Style] = {
    "outline": Style(Type(fonts.DISPLAY, 1.2), 78, "outline"),
    "light-box": Style(_BOXED, 64, "boxes", fill=WHITE),
    "dark-box": Style(_BOXED, 64, "boxes", fill=BLACK),
    "accent-box": Style(Type(fonts.DISPLAY, 1.34), 70, "boxes"),
    "shadow": Style(Type(fonts.DISPLAY, 1.14), 82, "shadow"),
    "headline": Style(
        Type(fonts.DISPLAY, 1.08), 104, "shadow", Type(fonts.TEXT, 1.32, 0.54), "left", accent_title=True, rule=True
    ),
    "editorial": Style(Type(fonts.SERIF, 1.16), 100, "shadow", Type(fonts.ITALIC, 1.34, 0.56), rule=True),
    "poster": Style(
        Type(fonts.CONDENSED, 0.96, capitals=True), 156, "shadow", Type(fonts.TEXT, 1.3, 0.33), accent_title=True
    ),
    "card": Style(Type(fonts.DISPLAY, 1.12), 80, "card", Type(fonts.TEXT, 1.36, 0.6), "left", WHITE, rule=True),
    "handwritten": Style(Type(fonts.SCRIPT, 1.24), 98, "shadow"),
}


@dataclass(frozen=True)
class Paint:
    """The colours of one slide's text. `backing` is that of its outline, boxes, card or shadow."""

    title: str
    body: str
    accent: str
    backing: str


def fixed_colors(style: Style, look: Look) -> list[str]:
    """The colours that touch the background whatever the palette, so the palette must suit them."""
    if style.filled:
        colors = [style.fill or look.accent_color]
    else:
        colors = [look.text_color or (WHITE if style.backing == "outline" else None), look.accent_color]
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
        return Paint(ink, ink, look.accent_color or rule, fill)
    ink = look.text_color or (WHITE if style.backing == "outline" else palette.ink)
    title = (look.accent_color or look.text_color or accent) if style.accent_title else ink
    return Paint(title, ink, accent, ink_on(ink))
