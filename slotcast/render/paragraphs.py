"""A slide's text as a title and a body, each in its font, ready to wrap at any size.

A title or body with letters that its style's font lacks is set wholly in a plain font. In `native` and `native-box`,
the title and each paragraph after an empty line are separate blocks, up to four, which can stand above and below a
face.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import regex
from propcache.api import cached_property

from slotcast.render import fonts, pango
from slotcast.render.languages import has_right_to_left, language_of, right_to_left
from slotcast.render.styles import Style, Type
from slotcast.render.wrap import UNSPACED, can_hyphenate, inked, split_wide, words, wrap

SMALLEST = 36  # px on a 1080 px slide, about 13 pt on a phone
_EASY = 44  # a body shrinks below this only together with its title
# To keep a word whole, text shrinks by this share of its style's size; to keep a phrase or an address whole, to these.
_SHRINK_FOR_WORD, _WHOLE_PHRASE, _WHOLE_ADDRESS = 0.2, 56, 44

# The first sentence, which neither "Dr." nor "a.m." ends.
_TITLE_END = regex.compile(r"(?<=[^\d\s]{3}[.!?؟।]|[^\d\s]:)(?<!\.\p{L}\.) (?=\S*\w|\S+ \w)|(?<=[。！？])(?=\w)")
_BARE_NUMBER = regex.compile(r"^(#?\d{1,3}[.)]?)\n+")
_TALL = regex.compile(r"[\p{Arabic}\p{Thai}\p{Devanagari}\p{Bengali}\p{Tamil}\u1ea0-\u1ef9]")
_SQUARE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Hebrew}]")
_ACCENTED = regex.compile(r"[À-ſЙЁЇ\p{Extended_Pictographic}]")


@dataclass(frozen=True)
class Paragraph:
    text: str
    type: Type
    face: pango.Face
    title: bool
    gap: float  # above it, in ems of the slide's size
    right_to_left: bool

    def size_at(self, size: int) -> int:
        """Its size in pixels on a slide whose text has `size`."""
        least = SMALLEST if self.title else max(SMALLEST, min(_EASY, round(size * 0.8)))
        return max(least, round(size * self.type.scale))

    @cached_property
    def _pieces(self) -> list[str]:
        return words(self.text, self.face.language)

    @cached_property
    def _widest(self) -> tuple[float, str]:
        return max((pango.advance(inked(piece), self.face), piece) for piece in self._pieces)

    def lines(self, size: int, width: int, usual_size: int) -> list[str] | None:
        """Its lines, or None if a slightly smaller size would keep a word whole."""
        measure, ems = partial(pango.advance, face=self.face), width / self.size_at(size)
        widest, piece = self._widest
        if widest <= ems:
            return wrap(self._pieces, measure, ems)
        least = self.size_at(round(usual_size * (1 - _SHRINK_FOR_WORD)))
        if not can_hyphenate(piece):
            least = min(least, _WHOLE_PHRASE if UNSPACED.search(piece) else _WHOLE_ADDRESS)
        if widest * least <= width:
            return None
        return wrap(split_wide(self._pieces, measure, ems, self.face.language), measure, ems)


def tidy(text: str) -> str:
    """One kind of line end and of space, and at most one empty line in a row."""
    lines = (regex.sub(r"[ \t]+", " ", line).strip() for line in unicodedata.normalize("NFC", text).splitlines())
    return regex.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def paragraphs_of(text: str, style: Style, own: fonts.UserFont | None, language: str) -> Iterator[Paragraph]:
    text = _BARE_NUMBER.sub(r"\1 ", text)
    language, mirrored = language_of(text, language), right_to_left(text)
    title, body = text, ""
    if end := regex.search(r"\n+", text) or _TITLE_END.search(text):
        title, body = text[: end.start()], text[end.end() :]
    gap = 0.0
    for part, type_, is_title in ((title, style.title, True), (body, style.body, False)):
        part = part.upper() if type_.capitals and not regex.search(r"\p{Lo}", part) else part
        type_ = _suited(type_, part, own, fonts.DISPLAY if is_title else fonts.TEXT)
        face = pango.Face((own.family, type_.family) if own else (type_.family,), language)
        for line in part.split("\n"):
            if line:
                from_right = has_right_to_left(line) if mirrored else right_to_left(line)
                yield Paragraph(line, type_, face, is_title, gap, from_right)
            gap = 0 if line else 0.7 * type_.scale
        gap = 0.5 if style.backing == "boxes" else 0.4 * min(1, 2 * style.body.scale) * type_.scale


def _suited(type_: Type, text: str, own: fonts.UserFont | None, plain: str) -> Type:
    """Styles are designed for plain Latin letters."""
    if not own and not fonts.has_letters(type_.family, text):
        # All of it changes font, or its digits and brand names would keep a look that the rest lacks.
        family = type_.family if type_.family in (fonts.NATIVE, fonts.TEXT) else plain
        type_ = replace(type_, family=family, scale=type_.scale * type_.plain_scale)
    needed = 1.5 if _TALL.search(text) else 1.3 if _SQUARE.search(text) else 1.1 if _ACCENTED.search(text) else 0
    return replace(type_, leading=max(type_.leading, needed, 1.15 if own else 0))
