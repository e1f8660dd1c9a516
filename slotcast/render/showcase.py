"""The `fit` and `phone` layouts: a whole picture on a backdrop, with the text beside it.

The text is above the picture, or below it with `position: bottom`, and may take 60% of the safe zone's height. On 1:1
and 3:2 slides it stands at the side of an upright picture.
"""

import math
from collections.abc import Sequence

from PIL import Image, ImageChops, ImageEnhance, ImageFilter, ImageStat

from slotcast.render.crops import SCREEN_WIDTH, View
from slotcast.render.decoding import decoded
from slotcast.render.frame import SIZES, Box, Size
from slotcast.render.layout import stacked_height
from slotcast.render.lettering import paint_panel, paint_panel_shadow
from slotcast.render.pixels import filling, resized, size_within
from slotcast.render.placement import SHARE, Placement
from slotcast.render.positions import stacked
from slotcast.render.shading import darken

_GAP = 48
_MARGIN = 56
_BACKDROP_GREY = 88
_BEZEL, _RIM, _CORNER = 0.03, 0.007, 0.125  # shares of a phone's width
_BODY, _METAL = "#0b0b0d", "#55565c"


def arrange(placement: Placement, sizes: Sequence[Size], views: Sequence[View]) -> tuple[list[Box], View, Box]:
    """Where the text blocks go, which of the views shows largest beside them, and where that goes."""
    zone, across, (width, height) = placement.zone, placement.across, SIZES[placement.ratio]
    tall = placement.ratio == "9:16"  # a picture may run on under TikTok's caption, though text may not
    stage = Box(_MARGIN, zone.top, width - _MARGIN, height - (120 if tall else _MARGIN))
    if placement.column:
        left, right = (zone.right + _GAP, stage.right) if zone.left < width // 4 else (stage.left, zone.left - _GAP)
        room = Box(left, _MARGIN, right, height - _MARGIN)
        view, size = _largest(views, room.size)
        return stacked(sizes, zone, across, SHARE[placement.position]), view, room.place(size, 0.5, 0.5)
    below = placement.position == "bottom" and bool(sizes)
    usual = stage._replace(bottom=zone.bottom) if below else stage
    if not placement.with_logo and (below or not sizes):
        # The picture may also run on under TikTok's tabs, unless a face would go with it.
        texts, view, at = _one_above_other(placement, sizes, views, usual._replace(top=height - stage.bottom), below)
        if not tall or all(face.top >= zone.top for face in view.marks.moved(view.box, at).main):
            return texts, view, at
    return _one_above_other(placement, sizes, views, usual, below)


def _one_above_other(
    placement: Placement, sizes: Sequence[Size], views: Sequence[View], stage: Box, below: bool
) -> tuple[list[Box], View, Box]:
    zone, text = placement.zone, stacked_height([height for _, height in sizes]) + _GAP * bool(sizes)
    view, size = _largest(views, (stage.width, stage.height - text))
    both = stage.place((stage.width, text + size[1]), 0, 0.4 if placement.ratio == "9:16" and sizes else 0.5)
    rows = zone._replace(top=both.top, bottom=both.bottom)
    overflow = 0 if below else max(0, both.top + text - _GAP - zone.bottom)
    texts = [box.raised(overflow) for box in stacked(sizes, rows, placement.across, below)]
    return texts, view, both.place(size, 0.5, not below)


def _largest(views: Sequence[View], room: Size) -> tuple[View, Size]:
    return max(((view, size_within(view.box.size, room)) for view in views), key=lambda each: each[1][0] * each[1][1])


def main_hue(view: View) -> float | None:
    """The commonest strong colour's, from 0 to 1. None if the picture is all but grey."""
    hue, saturation, value = decoded(view.cut().jpeg, (48, 96)).resize((48, 96)).convert("HSV").split()
    strong = ImageChops.darker(saturation, value).point(lambda level: 255 * (level > 70))
    counts = hue.point(lambda level: level // 16).histogram(strong)
    return (counts.index(max(counts)) + 0.5) / 16 if max(counts) > 20 else None


def blurred(view: View, size: Size) -> Image.Image:
    """A backdrop in a photo's colours, dark enough for white text."""
    small = size[0] // 30, size[1] // 30
    image = filling(decoded(view.cut().jpeg, small), small).filter(ImageFilter.GaussianBlur(3))
    grey = ImageStat.Stat(image.convert("L"))
    amount = max(0.15, 1 - _BACKDROP_GREY / (grey.mean[0] + 1), 1 - 130 / (grey.extrema[0][1] + 1))
    image = darken(ImageEnhance.Color(image).enhance(1.4), amount)
    # It is so smooth that the last step can repeat pixels, which is several times quicker.
    return image.resize((size[0] // 3, size[1] // 3), Image.Resampling.BILINEAR).resize(size, Image.Resampling.NEAREST)


def paint_picture(slide: Image.Image, view: View, at: Box, *, phone: bool) -> None:
    """Draw all of `view` in `at`, with round corners and a shadow, or as a phone's screen."""
    narrow = min(at.size)
    corner, frame = max(1, min(24, narrow // 4)), at
    if phone:
        rim, bezel, corner = (math.ceil(narrow * share) for share in (_RIM, _BEZEL, _CORNER))
        room = max(1, min(SCREEN_WIDTH, at.width - 2 * bezel)), max(1, at.height - 2 * bezel)
        at = at.place(size_within(view.box.size, room), 0.5, 0.5)
        frame = at.grown(bezel)
    paint_panel_shadow(slide, frame, corner, 0.4)
    if phone:
        paint_panel(slide, _METAL, frame, corner)
        paint_panel(slide, _BODY, frame.grown(-rim), max(1, corner - rim))
        corner = max(1, corner - bezel)
    paint_panel(slide, resized(decoded(view.cut().jpeg, at.size), at.size), at, corner)
