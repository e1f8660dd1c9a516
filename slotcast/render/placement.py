"""Where a slide's text and logo go, or why its text cannot go on it."""

import unicodedata
from dataclasses import dataclass

from slotcast.render.colors import ON_PHOTO
from slotcast.render.fonts import UserFont, uncovered
from slotcast.render.frame import SIZES, Box, Size, safe_zone
from slotcast.render.layout import Block, fit, fits_easily, right_to_left, tidy
from slotcast.render.logos import LOGO_SIZE
from slotcast.render.styles import STYLES, Paint, Style, choose_paint
from slotcast.schemas.look import Look, Ratio
from slotcast.support.errors import PermanentError

MAX_CHARACTERS = 1500  # more than fits in any style, so longer text is refused unmeasured
_LOGO_GAP = 36
_SHARE = {"left": 0, "top": 0, "center": 0.5, "right": 1, "bottom": 1}


@dataclass(frozen=True)
class Placement:
    """What the slides of one slideshow share."""

    look: Look
    ratio: Ratio
    font: UserFont | None
    with_logo: bool

    @property
    def style(self) -> Style:
        return STYLES[self.look.style]

    def check(self, text: str, scale: float) -> None:
        """Raise PermanentError if `text` cannot go on a slide."""
        paint, shown = choose_paint(self.style, self.look, ON_PHOTO), self._drawable(text)
        if self.font or not fits_easily(shown, self.style, paint, self._text_zone(shown)):
            self.text(text, scale, paint, on_grid=False)

    def text(self, text: str, scale: float, paint: Paint, *, on_grid: bool) -> tuple[Block, Box] | None:
        """The text laid out at up to `scale` times the style's size, and where it goes. None if there is none."""
        if not (shown := self._drawable(text)):
            return None
        across, zone = self._across(shown), self._text_zone(shown)
        largest = round(self.style.size * scale * (0.85 if self.ratio == "3:2" else 1))
        block = fit(shown, self.style, paint, self.font, largest=largest, zone=zone, share=across)
        if not block:
            raise self._too_long(text)
        down = _SHARE[self.look.position]
        if on_grid and self.look.position == "center":
            on_seam = (SIZES[self.ratio][1] - block.height) / 2
            down = min(1, max(0, (on_seam - zone.top) / max(1, zone.height - block.height)))
        return block, zone.place((block.width, block.height), across, down)

    def logo(self, size: Size, text: str) -> Box:
        """In line with the text, at the other end of the safe zone if the text is at the bottom."""
        return self._zone(text).place(size, self._across(text), 0 if self.look.position == "bottom" else 1)

    def _across(self, text: str) -> float:
        """Where lines sit from left (0) to right (1). A style is mirrored for Arabic or Hebrew."""
        if self.look.alignment:
            return _SHARE[self.look.alignment]
        share = _SHARE[self.style.alignment]
        return 1 - share if right_to_left(text) else share

    def _zone(self, text: str) -> Box:
        return safe_zone(self.ratio, centered=self._across(text) == 0.5 or self.style.backing == "card")

    def _text_zone(self, text: str) -> Box:
        zone, room = self._zone(text), LOGO_SIZE[1] + _LOGO_GAP if self.with_logo else 0
        if self.look.position == "bottom":
            return zone._replace(top=zone.top + room)
        return zone._replace(bottom=zone.bottom - room)

    def _drawable(self, text: str) -> str:
        """The text as it will be drawn, if it is worth measuring."""
        if len(text) > MAX_CHARACTERS:
            raise self._too_long(text)
        text = tidy(text)
        if missing := uncovered(text, self.font):
            names = ", ".join(f"U+{ord(each):04X} {unicodedata.name(each, '')}".strip() for each in missing[:5])
            raise PermanentError(f"No font has {names}. Remove it, or set look.font to a font that has it.")
        return text

    def _too_long(self, text: str) -> PermanentError:
        return PermanentError(
            f"The text ({len(text)} characters) does not fit a {self.ratio} slide in the {self.look.style} style at a "
            "readable size. Shorten it, or split it over two slides."
        )
