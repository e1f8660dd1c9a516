"""Fit a slide's text into a space: the largest size at which its wrapped lines and their backing fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import regex
from PIL import Image

from slotcast.render import pango
from slotcast.render.frame import Box
from slotcast.render.paragraphs import SMALLEST, Paragraph
from slotcast.render.styles import Backing, Paint, Style

BLOCK_GAP = 40  # the least room between two blocks
_MOST_BLOCKS = 4
_MODEST = 48  # only text this small may use all of its space

# Room that a backing takes around the ink, in ems: at the sides, and above and below.
MARGINS: dict[Backing, tuple[float, float]] = {
    "outline": (0.13, 0.13),
    "thin-outline": (0.13, 0.13),
    "boxes": (0.42, 0.42),
    "card": (0.8, 0.85),
    "shadow": (0.0, 0.0),
}
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")


class Line(NamedTuple):
    """A drawn line. `band` is its share of the block: as wide as its ink and one line pitch high."""

    image: Image.Image
    top: int
    band: Box
    size: int
    emoji: bool


@dataclass(frozen=True)
class Block:
    """Laid-out text. Coordinates start at the corner of a `width` by `height` area that includes the backing."""

    lines: list[Line]
    rule: Box | None
    size: int
    width: int
    height: int
    backing: Backing
    loose: bool


_Wrapped = list[tuple[Paragraph, list[str]]]


class Sketch(NamedTuple):
    """Text that is wrapped but not drawn, so the `heights` of its blocks are estimates."""

    size: int
    blocks: list[_Wrapped]
    heights: list[int]


@dataclass(frozen=True)
class Setting:
    """Text and its space. `share` is 0 for left, 0.5 for centre and 1 for right; large text stays under `modest` px."""

    paragraphs: list[Paragraph]
    style: Style
    zone: Box
    share: float
    modest: int

    def sketches(self, largest: int) -> Iterator[Sketch]:
        """The ways in which the text seems to fit, largest first."""
        size = max(SMALLEST, largest)
        while True:
            width = self.zone.width - 2 * round(MARGINS[self.style.backing][0] * size)
            # Words are measured one by one, so a drawn line can come out wider: then a narrower measure is next.
            for narrowing in (0.99, 0.94, 0.8):
                if not (sketch := self._sketch(size, round(width * narrowing))):
                    break
                yield sketch
            if size == SMALLEST:
                return
            size = max(SMALLEST, round(size * 0.95))

    def fit(self, largest: int, paint: Paint) -> list[Block] | None:
        """The text drawn at up to `largest` px, or None if it does not fit at any size."""
        for size, wrapped, _ in self.sketches(largest):
            blocks = [self._block(_stack(each, size, paint), size, loose=at > 0) for at, each in enumerate(wrapped)]
            tall = stacked_height([block.height for block in blocks]) > self.zone.height
            if not tall and all(block.width <= self.zone.width for block in blocks):
                return blocks
        return None

    def fits_easily(self) -> bool:
        """Whether plain text in the bundled fonts has so much room to spare that `fit` need not draw it to know."""
        sketch = self._sketch(SMALLEST, self.zone.width * 2 // 3)
        return sketch is not None and stacked_height(sketch.heights) <= self.zone.height * 0.6

    def _sketch(self, size: int, width: int) -> Sketch | None:
        blocks: list[_Wrapped] = []
        for paragraph in self.paragraphs:
            if not (lines := paragraph.lines(size, width, self.style.size)):
                return None
            if not blocks or (self.style.loose and paragraph.gap and len(blocks) < _MOST_BLOCKS):
                blocks.append([])
            blocks[-1].append((paragraph, lines))
        heights = [round(_height(block, size)) for block in blocks]
        if stacked_height(heights) > self.zone.height:
            return None
        heights[0] += round(size * (2 * MARGINS[self.style.backing][1] + 0.6 * self.style.rule))
        # Large text that fills the zone hides the photo and shouts.
        return None if size > _MODEST and stacked_height(heights) > self.modest else Sketch(size, blocks, heights)

    def _block(self, lines: list[Line], size: int, *, loose: bool) -> Block:
        backing = self.style.loose if loose and self.style.loose else self.style.backing
        side, above = (round(margin * size) for margin in MARGINS[backing])
        inner = max(line.band.width for line in lines)
        if backing == "card":
            inner = max(inner, self.zone.width - 2 * side)
        rule, top = None, above
        if self.style.rule:
            length = min(inner, size)
            left = side + round((inner - length) * self.share)
            rule = Box(left, top, left + length, top + (4 if self.share == 0.5 else max(6, size // 9)))
            top = rule.bottom + round(size * 0.5)
        down = top - min(line.top for line in lines)
        if backing == "boxes":  # boxes follow the bands, which ink may not reach
            down = max(down, size // 4)
        placed = []
        for line in lines:
            left, band = side + round((inner - line.band.width) * self.share), line.band.raised(-down)
            placed.append(line._replace(top=line.top + down, band=band._replace(left=left, right=left + band.width)))
        bottom = max(line.top + line.image.height for line in placed) + above
        if backing == "boxes":
            bottom = max(bottom, placed[-1].band.bottom + size // 4)
        return Block(placed, rule, size, inner + 2 * side, bottom, backing, loose)


def stacked_height(heights: list[int]) -> int:
    return sum(heights) + BLOCK_GAP * max(0, len(heights) - 1)


def _stack(wrapped: _Wrapped, size: int, paint: Paint) -> list[Line]:
    lines: list[Line] = []
    y = 0
    for paragraph, texts in wrapped:
        own_size, color = paragraph.size_at(size), paint.title if paragraph.title else paint.body
        pitch = round(own_size * paragraph.type.leading)
        baseline = (pitch + pango.cap_height(paragraph.face, own_size)) // 2
        # Every line takes its paragraph's direction, even one that starts with a digit or a foreign word.
        mark = "\u200f" if paragraph.right_to_left else "\u200e"
        y += round(paragraph.gap * size) if lines else 0
        for text in texts:
            ink = pango.draw(mark + text, paragraph.face, own_size, color)
            band = Box(0, y, ink.image.width, y + pitch)
            lines.append(Line(ink.image, y + baseline + ink.top, band, own_size, bool(_EMOJI.search(text))))
            y += pitch
    return lines


def _height(wrapped: _Wrapped, size: int) -> float:
    gaps = sum(paragraph.gap for paragraph, _ in wrapped[1:]) * size
    return gaps + sum(len(lines) * paragraph.type.leading * paragraph.size_at(size) for paragraph, lines in wrapped)
