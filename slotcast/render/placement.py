"""The space that one slide's text and logo have, or why its text cannot go on it."""

import unicodedata
from dataclasses import dataclass, replace

import regex
from propcache.api import cached_property

from slotcast.render import pango
from slotcast.render.colors import ON_PHOTO
from slotcast.render.fonts import UserFont, uncovered
from slotcast.render.frame import Box, Size, safe_zone
from slotcast.render.languages import right_to_left
from slotcast.render.layout import Block, Setting, Sketch
from slotcast.render.logos import LOGO_SIZE
from slotcast.render.paragraphs import paragraphs_of, tidy
from slotcast.render.styles import STYLES, Paint, Style, choose_paint
from slotcast.schemas.look import Layout, Look, Position, Ratio, Role, SlideLook
from slotcast.support.errors import PermanentError

MAX_CHARACTERS = 1500  # more than fits in any style, so longer text is refused unmeasured
SHARE = {"left": 0, "top": 0, "center": 0.5, "auto": 0.5, "right": 1, "bottom": 1}
_LOGO_ROOM = LOGO_SIZE[1] + 36
_SCALES = {"hook": 1.25, "body": 1.0, "cta": 1.05, "small": 0.75, "medium": 1.0, "large": 1.35}
_TOWER = regex.compile(r"\p{Mark}{30}")  # accents stacked higher than a slide


@dataclass(frozen=True)
class Placement:
    """`own` is what `Look.of_slide` gives. With `column`, the text stands at one side of a whole picture."""

    text: str
    look: Look
    ratio: Ratio
    role: Role
    own: SlideLook
    font: UserFont | None
    language: str
    with_logo: bool
    column: bool = False

    def laid_out(self, layout: Layout, *, column: bool = False) -> "Placement":
        return replace(self, own=self.own.model_copy(update={"layout": layout}), column=column)

    @property
    def style(self) -> Style:
        return STYLES[self.own.style or self.look.styles[0]]

    @property
    def position(self) -> Position:
        return self.own.position or self.look.position

    @property
    def beside(self) -> bool:
        """Whether the text is beside a whole picture, rather than on a background."""
        return self.own.layout in ("fit", "phone")

    @property
    def largest(self) -> int:
        return round(self.style.size * _SCALES[self.own.size or self.role] * (0.8 if self.ratio == "3:2" else 1))

    @cached_property
    def across(self) -> float:
        """Where lines sit from left (0) to right (1). A style is mirrored for Arabic or Hebrew."""
        if self.look.alignment:
            return SHARE[self.look.alignment]
        share = SHARE[self.style.alignment]
        return 1 - share if right_to_left(self.shown) else share

    @cached_property
    def zone(self) -> Box:
        """Where the text may be."""
        zone, room = self._safe_zone, _LOGO_ROOM * self.with_logo
        return zone._replace(top=zone.top + room) if self._logo_on_top else zone._replace(bottom=zone.bottom - room)

    @cached_property
    def shown(self) -> str:
        """The text as it will be drawn, if it is worth measuring."""
        if len(self.text) > MAX_CHARACTERS or _TOWER.search(self.text):
            raise self._too_long()
        text = tidy(self.text)
        if missing := uncovered(text, self.font):
            names = ", ".join(f"U+{ord(each):04X} {unicodedata.name(each, '')}".strip() for each in missing[:5])
            raise PermanentError(f"No font has {names}. Remove it, or set look.font to a font that has it.")
        return text

    @cached_property
    def setting(self) -> Setting:
        pango.load_fonts(self.font)
        paragraphs, zone = list(paragraphs_of(self.shown, self.style, self.font, self.language)), self.zone
        if self.beside and not self.column:  # the picture keeps at least the rest
            zone, modest = zone._replace(bottom=zone.top + zone.height * 6 // 10), zone.height * 0.34
        else:
            modest = zone.height if self.column or self.own.size == "large" else max(420, zone.height * 0.58)
        return Setting(paragraphs, self.style, zone, self.across, round(modest))

    @cached_property
    def sketch(self) -> Sketch | None:
        """The text at the size that it would have alone. None if it does not fit."""
        return next(self.setting.sketches(self.largest), None) if self.shown else Sketch(self.largest, [], [])

    def check(self) -> None:
        """Raise PermanentError if the text cannot go on the slide."""
        if self.shown and (self.font or not self.shown.isascii() or not self.setting.fits_easily()):
            self.blocks(self.largest, choose_paint(self.style, self.look, ON_PHOTO))

    def blocks(self, size: int, paint: Paint) -> list[Block]:
        """The text drawn at up to `size`."""
        blocks = self.setting.fit(size, paint) if self.shown else []
        if blocks is None:
            raise self._too_long()
        return blocks

    def logo(self, size: Size) -> Box:
        """In line with the text, at the end of the safe zone that the text and a whole picture leave free."""
        return self._safe_zone.place(size, self.across, 0 if self._logo_on_top else 1)

    @property
    def _logo_on_top(self) -> bool:
        return self.position == "bottom" or self.beside

    @property
    def _safe_zone(self) -> Box:
        zone = safe_zone(self.ratio, centered=self.across == 0.5 or self.style.backing == "card")
        if self.column:
            return zone.place((zone.width * 53 // 100, zone.height), right_to_left(self.shown), 0)
        return zone

    def _too_long(self) -> PermanentError:
        where = f"a {self.ratio} slide in the {self.own.style or self.look.styles[0]} style"
        where += f" and the {self.own.layout} layout" * self.beside + f" with the font {self.look.font}" * bool(
            self.font and self.look.font
        )
        return PermanentError(
            f"The text ({len(self.text)} characters) does not fit {where} at a readable size. "
            "Shorten it, or split it over two slides."
        )
