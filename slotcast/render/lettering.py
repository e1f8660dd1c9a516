"""Paint laid-out text on a slide, over its outline, boxes, card or shadow."""

import math
from itertools import pairwise, product

from PIL import Image, ImageChops, ImageDraw, ImageFilter

from slotcast.render.frame import Box
from slotcast.render.layout import MARGINS, Block
from slotcast.render.styles import Paint, Style

_CARD_BLUR = 28
_TEXT_BLUR = 10
_SMOOTH = 3  # shapes are drawn this much larger, then reduced, since Pillow does not smooth their edges


def touched_by(at: Box, style: Style) -> Box:
    """The rows that text in `at` and its shadow can change."""
    reach = {"card": _CARD_BLUR, "shadow": _TEXT_BLUR}.get(style.backing, 0) * 10 // 3
    return at._replace(top=at.top - reach, bottom=at.bottom + reach)


def paint_text(slide: Image.Image, block: Block, at: Box, style: Style, paint: Paint, *, on_photo: bool) -> None:
    """Draw `block` into `at`."""
    if style.backing == "outline":
        _paint(slide, paint.backing, at[:2], _widen(_ink(block), block.size * 0.085))
    elif style.backing == "boxes":
        _paint(slide, paint.backing, at[:2], _boxes(block))
    elif style.backing == "card":
        card = _rounded((block.width, block.height), 40)
        _shadow(slide, card, at, "#000000", blur=_CARD_BLUR, strength=0.3 if on_photo else 0.16)
        _paint(slide, paint.backing, at[:2], card)
    elif on_photo:
        _shadow(slide, _ink(block), at, paint.backing, blur=min(_TEXT_BLUR, block.size // 9), strength=0.75)
    if rule := block.rule:
        shape = _rounded((rule.width, rule.height), rule.height // 2)
        _paint(slide, paint.accent, (at.left + rule.left, at.top + rule.top), shape)
    for line in block.lines:
        slide.paste(line.image, (at.left + line.band.left, at.top + line.top), line.image)


def _paint(slide: Image.Image, color: str, corner: tuple[int, int], mask: Image.Image) -> None:
    """Pillow pastes a plain image through a mask in half the time that it takes to paste a colour."""
    slide.paste(Image.new("RGB", mask.size, color), corner, mask)


def _ink(block: Block) -> Image.Image:
    mask = Image.new("L", (block.width, block.height))
    for line in block.lines:
        mask.paste(255, (line.band.left, line.top), line.image.getchannel("A"))
    return mask


def _widen(mask: Image.Image, radius: float) -> Image.Image:
    """Grow a shape evenly. Six short smears, 30 degrees apart, add up to a twelve-sided pen."""
    step = radius * 2 * math.tan(math.pi / 12)
    smears = [
        (round(step * math.cos(turn * math.pi / 6)), round(step * math.sin(turn * math.pi / 6))) for turn in range(6)
    ]
    mask = _shifted(mask, -sum(x for x, _ in smears) // 2, -sum(y for _, y in smears) // 2)
    for x, y in smears:
        mask = ImageChops.lighter(mask, _shifted(mask, x, y))
    return _crisp(mask.filter(ImageFilter.BoxBlur(2)), 3.5)


def _shifted(mask: Image.Image, x: int, y: int) -> Image.Image:
    return mask.crop((-x, -y, mask.width - x, mask.height - y))


def _shadow(slide: Image.Image, mask: Image.Image, at: Box, color: str, *, blur: int, strength: float) -> None:
    spread = blur * 3
    padded = mask.crop((-spread, -spread, mask.width + spread, mask.height + spread))
    small = padded.reduce(3).filter(ImageFilter.GaussianBlur(blur / 3)).point(lambda value: round(value * strength))
    soft = small.resize((small.width * 3, small.height * 3), Image.Resampling.BILINEAR)
    _paint(slide, color, (at.left - spread, at.top - spread + blur // 3), soft)


def _rounded(size: tuple[int, int], radius: int) -> Image.Image:
    disc = Image.new("L", (2 * radius * _SMOOTH,) * 2)
    ImageDraw.Draw(disc).ellipse((0, 0, disc.width - 1, disc.height - 1), 255)
    disc, mask = disc.reduce(_SMOOTH), Image.new("L", size, 255)
    for across, down in product((0, 1), repeat=2):
        corner = disc.crop((across * radius, down * radius, (across + 1) * radius, (down + 1) * radius))
        mask.paste(corner, (across * (size[0] - radius), down * (size[1] - radius)))
    return mask


def _boxes(block: Block) -> Image.Image:
    """A box behind each line, merged into one shape whose inner and outer corners are both rounded."""
    side, lip, radius = round(block.size * MARGINS["boxes"][0]), round(block.size * 0.1), block.size * 0.32
    boxes = [Box(band.left - side, band.top - lip, band.right + side, band.bottom + lip) for _, _, band in block.lines]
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
    rounded = _crisp(mask.filter(ImageFilter.GaussianBlur(blur)), blur * 2.2)
    return rounded.crop((pad, pad, pad + block.width, pad + block.height))


def _crisp(blurred: Image.Image, steepness: float) -> Image.Image:
    """Give a blurred shape a sharp edge again. Its corners stay round."""
    return blurred.point([max(0, min(255, round(128 + (value - 128) * steepness))) for value in range(256)])
