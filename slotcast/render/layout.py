"""Fit a slide's text into a space: the largest size at which its wrapped lines and their backing fit."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import regex
from PIL import Image

from slotcast.render import pango
from slotcast.render.fonts import UserFont
from slotcast.render.frame import Box
from slotcast.render.styles import Paint, Style, Type
from slotcast.render.wrap import split_wide, words, wrap

SMALLEST = 36  # px on a 1080 px slide, about 13 pt on a phone
_WHOLE_WORDS_DOWN_TO = 48  # below this size, breaking a long word reads better than shrinking further

# Room that a backing takes around the ink, in ems: at the sides, and above and below.
MARGINS = {"outline": (0.13, 0.13), "boxes": (0.42, 0.42), "card": (0.8, 0.85), "shadow": (0.0, 0.0)}

# The first sentence, which neither "Dr." nor "a.m." ends.
_TITLE_END = regex.compile(r"(?<=[^\d\s]{3}[.!?]|[^\d\s]:)(?<!\.\p{L}\.) (?=\S)|(?<=[。！？])(?=\w)")
_TALL = regex.compile(r"[\p{Arabic}\p{Thai}\p{Devanagari}\p{Bengali}\p{Tamil}\u1ea0-\u1ef9]")
_SQUARE = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Hebrew}]")
_TOWER = regex.compile(r"\p{Mark}{30}")  # accents stacked higher than a slide
_ACCENTED = regex.compile(r"[À-ſЙЁЇ\p{Extended_Pictographic}]")
_LANGUAGES = {"ja": regex.compile(r"[\p{Hiragana}\p{Katakana}]"), "ko": regex.compile(r"\p{Hangul}")}


class Line(NamedTuple):
    """A drawn line. `band` is its share of the block: as wide as its ink and one line pitch high."""

    image: Image.Image
    top: int
    band: Box


@dataclass(frozen=True)
class Block:
    """Laid-out text. Coordinates start at the corner of a `width` by `height` area that includes the backing."""

    lines: list[Line]
    rule: Box | None
    size: int
    width: int
    height: int


class _Paragraph(NamedTuple):
    text: str
    type: Type
    face: pango.Face
    color: str
    gap: float  # above it, in ems


def tidy(text: str) -> str:
    """One kind of line end and of space, and at most one empty line in a row."""
    lines = (regex.sub(r"[ \t]+", " ", line).strip() for line in unicodedata.normalize("NFC", text).splitlines())
    return regex.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def right_to_left(text: str) -> bool:
    """Whether the first letter is of a script that is written from the right."""
    directions = (unicodedata.bidirectional(character) for character in text)
    return next((direction for direction in directions if direction in ("L", "R", "AL")), "L") != "L"


def _paragraphs(text: str, style: Style, paint: Paint, own: UserFont | None) -> Iterator[_Paragraph]:
    language = next((code for code, script in _LANGUAGES.items() if script.search(text)), "en")
    title, body = text, ""
    if style.body and (end := regex.search(r"\n+", text) or _TITLE_END.search(text)):
        title, body = text[: end.start()], text[end.end() :]
    gap = 0.0
    for part, type_, color in ((title, style.title, paint.title), (body, style.body, paint.body)):
        if not part or not type_:
            continue
        part = part.upper() if type_.capitals else part
        # Styles are spaced for plain Latin letters; other scripts and emoji need more room between lines.
        needed = 1.5 if _TALL.search(part) else 1.26 if _SQUARE.search(part) else 1.1 if _ACCENTED.search(part) else 0
        type_ = replace(type_, leading=max(type_.leading, needed, 1.15 if own else 0))
        face = pango.Face((own.family, type_.family) if own else (type_.family,), language)
        for paragraph in part.split("\n"):
            if paragraph:
                yield _Paragraph(paragraph, type_, face, color, gap)
            gap = 0 if paragraph else 0.7 * type_.scale
        gap = 0.36 * min(1, 2 * (style.body or type_).scale)


def _size_of(paragraph: _Paragraph, size: int) -> int:
    return max(SMALLEST, round(size * paragraph.type.scale))


def _wrapped(paragraph: _Paragraph, size: int, width: int) -> list[str] | None:
    """The paragraph's lines, or None if a smaller size would keep a word whole."""
    measure = partial(pango.advance, face=paragraph.face)
    ems = width / _size_of(paragraph, size)
    pieces = words(paragraph.text)
    widest = max(measure(piece.rstrip()) for piece in pieces)
    if ems < widest <= width / _WHOLE_WORDS_DOWN_TO:
        return None
    return wrap(split_wide(pieces, measure, ems), measure, ems)


def _stack(paragraphs: list[_Paragraph], wrapped: list[list[str]], size: int) -> list[Line]:
    lines, y = [], 0
    for paragraph, texts in zip(paragraphs, wrapped, strict=True):
        own_size = _size_of(paragraph, size)
        pitch = round(own_size * paragraph.type.leading)
        baseline = (pitch + pango.cap_height(paragraph.face, own_size)) // 2
        # Every line takes its paragraph's direction, even one that starts with a digit or a foreign word.
        mark = "\u200f" if right_to_left(paragraph.text) else "\u200e"
        y += round(paragraph.gap * size)
        for text in texts:
            ink = pango.draw(mark + text, paragraph.face, own_size, paragraph.color)
            lines.append(Line(ink.image, y + baseline + ink.top, Box(0, y, ink.image.width, y + pitch)))
            y += pitch
    return lines


def _arrange(lines: list[Line], style: Style, size: int, share: float, width: int) -> Block:
    side, above = (round(margin * size) for margin in MARGINS[style.backing])
    inner = max(line.band.width for line in lines)
    if style.backing == "card":
        inner = max(inner, width - 2 * side)
    rule, top = None, above
    if style.rule:
        length = min(inner, size)
        left = side + round((inner - length) * share)
        rule = Box(left, top, left + length, top + (4 if share == 0.5 else max(6, size // 9)))
        top = rule.bottom + round(size * 0.5)
    down = top - min(line.top for line in lines)
    if style.backing == "boxes":  # boxes follow the bands, which ink may not reach
        down = max(down, size // 4)
    placed = []
    for image, y, band in lines:
        left = side + round((inner - band.width) * share)
        placed.append(Line(image, y + down, Box(left, band.top + down, left + band.width, band.bottom + down)))
    bottom = max(line.top + line.image.height for line in placed) + above
    if style.backing == "boxes":
        bottom = max(bottom, placed[-1].band.bottom + size // 4)
    return Block(placed, rule, size, inner + 2 * side, bottom)


def fit(
    text: str, style: Style, paint: Paint, own: UserFont | None, *, largest: int, zone: Box, share: float
) -> Block | None:
    """Lay `text` out inside `zone`, or None if it cannot be. `share` is 0 for left, 0.5 for centre, 1 for right."""
    if _TOWER.search(text):
        return None
    pango.load_fonts(own)
    paragraphs = list(_paragraphs(text, style, paint, own))
    size = largest
    while True:
        width = zone.width - 2 * round(MARGINS[style.backing][0] * size)
        # Large text that fills the zone hides the photo and shouts, so only small text may use all of it.
        height = min(zone.height, max(760, zone.height * 0.66)) if size > _WHOLE_WORDS_DOWN_TO else zone.height
        # Words are measured one by one, so a drawn line can come out wider: narrow the measure and look again.
        for narrowing in (0.99, 0.94, 0.8):
            wrapped = [lines for each in paragraphs if (lines := _wrapped(each, size, round(width * narrowing)))]
            if len(wrapped) < len(paragraphs) or _height(paragraphs, wrapped, size) > height:
                break
            block = _arrange(_stack(paragraphs, wrapped, size), style, size, share, zone.width)
            if block.height > zone.height:
                break
            if block.width <= zone.width:
                return block
        if size == SMALLEST:
            return None
        size = max(SMALLEST, round(size * 0.94))


def fits_easily(text: str, style: Style, paint: Paint, zone: Box) -> bool:
    """Whether plain text in the bundled fonts has so much room to spare that `fit` need not draw it to know."""
    if not text.isascii():
        return False
    pango.load_fonts()
    paragraphs = list(_paragraphs(text, style, paint, None))
    wrapped = [lines for each in paragraphs if (lines := _wrapped(each, SMALLEST, zone.width * 2 // 3))]
    return len(wrapped) == len(paragraphs) and _height(paragraphs, wrapped, SMALLEST) <= zone.height / 2


def _height(paragraphs: list[_Paragraph], wrapped: list[list[str]], size: int) -> float:
    return sum(
        paragraph.gap * size + len(lines) * paragraph.type.leading * _size_of(paragraph, size)
        for paragraph, lines in zip(paragraphs, wrapped, strict=True)
    )
