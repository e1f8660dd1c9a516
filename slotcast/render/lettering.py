"""Paint laid-out text on a slide, over its outline, boxes, card or shadow."""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import groupby, pairwise, product

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFilter

from slotcast.render.colors import BLACK, WHITE
from slotcast.render.frame import Box, Size
from slotcast.render.layout import MARGINS, Block
from slotcast.render.styles import Backing, Paint

_PENS = {"outline": 0.085, "thin-outline": 0.08}  # in ems
_CARD_BLUR, _CARD_CORNER = 28, 40
_TEXT_BLUR = 10
_SMOOTH = 3  # shapes are drawn this much larger, then reduced, since Pillow does not smooth their edges


def touched_by(at: Box, backing: Backing) -> Box:
    """The rows that text in `at` and its shadow can change."""
    reach = {"card": _CARD_BLUR, "shadow": _TEXT_BLUR}.get(backing, 0) * 10 // 3
    return at._replace(top=at.top - reach, bottom=at.bottom + reach)


def paint_text(slide: Image.Image, block: Block, at: Box, paint: Paint, *, on_photo: bool) -> None:
    """Draw `block` into `at`."""
    behind = paint.loose if block.loose else paint.backing
    if pen := _PENS.get(block.backing):
        _paint_outline(slide, behind, at, block, pen)
    elif block.backing == "boxes":
        _paint(slide, behind, at[:2], _boxes(block))
    elif block.backing == "card":
        paint_panel_shadow(slide, at, _CARD_CORNER, 0.3 if on_photo else 0.16)
        paint_panel(slide, behind, at, _CARD_CORNER)
    elif on_photo:
        ink = _ink(block)
        if paint.halo:
            paint_shadow(slide, ink, at, behind, blur=_CARD_BLUR, strength=paint.halo, gain=3.5)
        paint_shadow(slide, ink, at, behind, blur=min(_TEXT_BLUR, block.size // 7), strength=0.85)
    if block.backing == "boxes" and behind not in (WHITE, BLACK):
        _edge_emoji(slide, block, at, paint.title)
    if rule := block.rule:
        shape = rounded((rule.width, rule.height), rule.height // 2)
        _paint(slide, paint.accent, (at.left + rule.left, at.top + rule.top), shape)
    for line in block.lines:
        slide.paste(line.image, (at.left + line.band.left, at.top + line.top), line.image)


def _paint(slide: Image.Image, color: str, corner: tuple[int, int], mask: Image.Image) -> None:
    """Pillow pastes a plain image through a mask in half the time that it takes to paste a colour."""
    slide.paste(Image.new("RGB", mask.size, color), corner, mask)


def _ink(block: Block) -> Image.Image:
    mask = Image.new("L", (block.width, block.height))
    for line in block.lines:
        mask.paste(255, (line.band.left, line.top), line.image)
    return mask


def _paint_outline(slide: Image.Image, color: str, at: Box, block: Block, pen: float) -> None:
    """Each size of text has a pen of its own."""
    for size, lines in groupby(block.lines, key=lambda line: line.size):
        ink = _ink(replace(block, lines=list(lines)))
        if rows := ink.getbbox():
            part = Box(*rows).grown(math.ceil(size * pen) + 6)
            outline = _widen(ink.crop(part), max(size * pen, min(4.8, size * 0.11)))
            _paint(slide, color, (at.left + part.left, at.top + part.top), outline)


def _edge_emoji(slide: Image.Image, block: Block, at: Box, ink: str) -> None:
    """An emoji would vanish in a box of its own colour, so whatever is not in the ink's colour gets a line round it."""
    for line in block.lines:
        if line.emoji:
            image = line.image.crop(Box(0, 0, *line.image.size).grown(8))
            unlike = ImageChops.difference(image.convert("RGB"), Image.new("RGB", image.size, ink)).convert("L")
            shape = ImageChops.darker(_crisp(image.getchannel("A"), 8), unlike.point(lambda level: 255 * (level > 12)))
            _paint(slide, ink, (at.left + line.band.left - 8, at.top + line.top - 8), _widen(shape, 3.5))


def _widen(mask: Image.Image, radius: float) -> Image.Image:
    """Grow a shape evenly. Six short smears, 30 degrees apart, add up to a twelve-sided pen.

    NumPy takes a fifth of Pillow's time. Its rows are end to end here, so the shape needs a margin of `radius` + 3.
    """
    step = radius * 2 * math.tan(math.pi / 12)
    angles = [turn * math.pi / 6 for turn in range(6)]
    smears = [(round(step * math.cos(angle)), round(step * math.sin(angle))) for angle in angles]
    # Every step takes its stride off the end and moves the shape back by half of that, which padding makes up for.
    across, down = sum(x for x, _ in smears) + 4, sum(y for _, y in smears) + 4
    before, after = down // 2 * mask.width + across // 2, (down + 1) // 2 * mask.width + (across + 1) // 2
    levels = np.frombuffer(bytes(before) + mask.tobytes() + bytes(after), np.uint8)
    for stride in (y * mask.width + x for x, y in smears):
        levels = np.maximum(levels[stride:], levels[:-stride])
    sums = levels.astype(np.int16)
    for stride in (1, mask.width):  # of the 5 by 5 pixels around each, to smooth the edge
        pairs = sums[stride:] + sums[:-stride]
        sums = pairs[: -3 * stride] + pairs[2 * stride : -stride] + sums[4 * stride :]
    crisp = ((sums - 18 * 128) // 7).clip(0, 255)  # half covered stays half covered
    return Image.frombuffer("L", mask.size, crisp.astype(np.uint8))


def paint_shadow(
    slide: Image.Image, mask: Image.Image, at: Box, color: str, *, blur: int, strength: float, gain: float = 1
) -> None:
    """`gain` makes up for thin shapes, of which a wide blur leaves little."""
    spread = blur * 3
    padded = mask.crop((-spread, -spread, mask.width + spread, mask.height + spread))
    small = padded.reduce(3).filter(ImageFilter.GaussianBlur(blur / 3))
    small = small.point(_shadow_levels(gain, round(strength, 2)))
    soft = small.resize((small.width * 3, small.height * 3), Image.Resampling.BILINEAR)
    _paint(slide, color, (at.left - spread, at.top - spread + blur // 3), soft)


@lru_cache(maxsize=256)
def _shadow_levels(gain: float, strength: float) -> list[int]:
    return [round(min(255, value * gain) * strength) for value in range(256)]


def paint_panel_shadow(slide: Image.Image, at: Box, corner: int, strength: float) -> None:
    """The shadow of a panel in `at`, but for the part that the panel will hide, which is most of it."""
    for part, shadow in _panel_shadow(at.size, corner, strength):
        slide.paste(shadow, (at.left + part.left, at.top + part.top), shadow)


@lru_cache(maxsize=4)  # at about 2 MB each. Pictures of one shape mostly get one size
def _panel_shadow(size: Size, corner: int, strength: float) -> list[tuple[Box, Image.Image]]:
    """Its four sides, premultiplied, which Pillow pastes in a third of the time."""
    panel, scale = Box(0, 0, *size), 6
    reach = panel.grown(_CARD_BLUR * 3).raised(-_CARD_BLUR // 3)
    small = Image.new("L", (math.ceil(reach.width / scale), math.ceil(reach.height / scale)))
    shape = [edge / scale for edge in Box(0, 0, *reach.size).grown(-_CARD_BLUR * 3)]
    ImageDraw.Draw(small).rounded_rectangle(shape, corner / scale, round(255 * strength))
    small = small.filter(ImageFilter.GaussianBlur(_CARD_BLUR / scale))

    def shadow(part: Box) -> Image.Image:
        left, top, right, bottom = (edge / scale for edge in part.moved(reach, Box(0, 0, *reach.size)))
        soft = small.resize(part.size, Image.Resampling.BILINEAR, (left, top, right, bottom))
        return Image.merge("RGBa", [*[Image.new("L", part.size)] * 3, soft])

    hidden = panel.grown(-min(corner // 3 + 1, min(size) // 2))
    beside = reach._replace(top=hidden.top, bottom=hidden.bottom)
    parts = (
        reach._replace(bottom=hidden.top),
        reach._replace(top=hidden.bottom),
        beside._replace(right=hidden.left),
        beside._replace(left=hidden.right),
    )
    return [(part, shadow(part)) for part in parts if min(part.size) > 0]


def paint_panel(slide: Image.Image, fill: Image.Image | str, at: Box, corner: int) -> None:
    """A colour or a picture with round corners. Pasting through a mask is slow, so only the corners are."""
    size = (corner, corner)
    ends = list(product((0, 1), repeat=2))
    behind = [slide.crop(at.place(size, *end)) for end in ends]
    slide.paste(fill, at)
    outside = ImageChops.invert(_disc(corner))
    for end, patch in zip(ends, behind, strict=True):
        slide.paste(patch, at.place(size, *end), outside.crop(Box(0, 0, *outside.size).place(size, *end)))


def rounded(size: Size, radius: int) -> Image.Image:
    disc, mask = _disc(radius), Image.new("L", size, 255)
    for across, down in product((0, 1), repeat=2):
        corner = disc.crop((across * radius, down * radius, (across + 1) * radius, (down + 1) * radius))
        mask.paste(corner, (across * (size[0] - radius), down * (size[1] - radius)))
    return mask


@lru_cache(maxsize=64)
def _disc(radius: int) -> Image.Image:
    disc = Image.new("L", (2 * radius * _SMOOTH,) * 2)
    ImageDraw.Draw(disc).ellipse((0, 0, disc.width - 1, disc.height - 1), 255)
    return disc.reduce(_SMOOTH)


def _boxes(block: Block) -> Image.Image:
    """A box behind each line, merged into one shape whose inner and outer corners are both rounded."""
    side, lip, radius = round(block.size * MARGINS["boxes"][0]), round(block.size * 0.1), block.size * 0.32
    bands = [line.band for line in block.lines]
    boxes = [Box(band.left - side, band.top - lip, band.right + side, band.bottom + lip) for band in bands]
    # Neighbours of nearly one width are made equal, because a tiny step looks like a mistake.
    for _ in boxes:
        for upper, lower in pairwise(range(len(boxes))):
            one, other = boxes[upper], boxes[lower]
            if one.bottom > other.top and abs(one.width - other.width) < radius * 2.6:
                left, right = min(one.left, other.left), max(one.right, other.right)
                boxes[upper], boxes[lower] = (box._replace(left=left, right=right) for box in (one, other))
    blur = radius * 0.5
    pad = math.ceil(blur * 2)
    mask = Image.new("L", (block.width + 2 * pad, block.height + 2 * pad))
    for box in boxes:
        mask.paste(255, (box.left + pad, box.top + pad, box.right + pad, box.bottom + pad))
    shape = _crisp(mask.filter(ImageFilter.GaussianBlur(blur)), blur * 2.2)
    return shape.crop((pad, pad, pad + block.width, pad + block.height))


def _crisp(blurred: Image.Image, steepness: float) -> Image.Image:
    """Give a blurred shape a sharp edge again. Its corners stay round."""
    return blurred.point(_steep(steepness))


@lru_cache(maxsize=256)
def _steep(steepness: float) -> list[int]:
    return [max(0, min(255, round(128 + (value - 128) * steepness))) for value in range(256)]
