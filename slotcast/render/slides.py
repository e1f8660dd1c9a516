"""Slides: text, photos and a look in; JPEGs out."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Literal

from PIL import Image

from slotcast.render.backgrounds import Background, plain_master
from slotcast.render.colors import BLACK, ON_PHOTO, Palette, pick_palette
from slotcast.render.fonts import read_font
from slotcast.render.frame import SIZES, Box
from slotcast.render.lettering import paint_text, touched_by
from slotcast.render.logos import read_logo
from slotcast.render.placement import Placement
from slotcast.render.shading import darken, paint_shade, shade_needed
from slotcast.render.strips import Strip
from slotcast.render.styles import choose_paint, fixed_colors
from slotcast.schemas.look import Look, Ratio
from slotcast.support.errors import PermanentError

Role = Literal["hook", "body", "cta"]

PAINTERS = min(8, os.cpu_count() or 1)
_TEXT_SCALE = {"hook": 1.3, "body": 1.0, "cta": 1.1}

# Shared by all callers, so memory follows the number of cores and not the number of jobs.
_painters = ThreadPoolExecutor(PAINTERS, thread_name_prefix="render")


@dataclass(frozen=True)
class Slide:
    """`photos` are masters from `prepare_photo`. With none, the slide gets a plain background."""

    text: str
    photos: Sequence[bytes] = field(default=(), repr=False)
    role: Role = "body"


def photos_per_slide(look: Look) -> int:
    """How many photos fill the look's grid."""
    return {"none": 1, "1x2": 2, "2x2": 4}[look.grid]


def text_faults(text: str, look: Look, ratio: Ratio, *, role: Role = "body", font: bytes | None = None) -> list[str]:
    """Why `text` cannot go on a slide. Empty if it can."""
    placement = Placement(look, ratio, read_font(font) if font else None, with_logo=look.logo is not None)
    try:
        placement.check(text, _TEXT_SCALE[role])
    except PermanentError as error:
        return [str(error)]
    return []


def render_slides(
    slides: Sequence[Slide],
    look: Look,
    ratio: Ratio,
    *,
    seed: str = "",
    logo: bytes | None = None,
    font: bytes | None = None,
) -> list[bytes]:
    """One JPEG for each slide. `seed` picks the palette of slides with no photo."""
    placement = Placement(look, ratio, read_font(font) if font else None, with_logo=bool(logo))
    mark = read_logo(logo) if logo else None
    palette = pick_palette(look, seed, fixed_colors(placement.style, look))

    def numbered(index: int, slide: Slide) -> bytes:
        try:
            return _render(slide, index, placement, palette, mark)
        except PermanentError as error:
            raise PermanentError(f"Slide {index + 1}: {error}") from error

    return list(_painters.map(numbered, range(len(slides)), slides))


def _render(slide: Slide, index: int, placement: Placement, palette: Palette, logo: Image.Image | None) -> bytes:
    look, style, size = placement.look, placement.style, SIZES[placement.ratio]
    if slide.photos:
        background = Background(slide.photos, size, photos_per_slide(look))
    else:
        background = Background([plain_master(palette, size, mirrored=index % 2 == 1)], size, 1)
    paint = choose_paint(style, look, ON_PHOTO if slide.photos else palette)
    text = placement.text(slide.text, _TEXT_SCALE[slide.role], paint, on_grid=bool(background.gutters))
    block, at = text or (None, None)
    logo_at = placement.logo(logo.size, slide.text) if logo else None

    boxes = [box for box in (*background.gutters, at and touched_by(at, style), logo_at) if box]
    if slide.photos and look.overlay:
        strip = background.open_all()
        strip = replace(strip, image=darken(strip.image, look.overlay))
    else:
        strip = background.open_under(boxes)
    if slide.photos and at and look.overlay is None and style.backing == "shadow":
        strip = _shaded(background, strip, at, paint.backing)
    for gutter in background.gutters:
        strip.image.paste(BLACK, gutter.raised(strip.top))
    if block and at:
        paint_text(strip.image, block, at.raised(strip.top), style, paint, on_photo=bool(slide.photos))
    if logo and logo_at:
        strip.image.paste(logo, logo_at.raised(strip.top), logo)
    return strip.whole_jpeg()


def _shaded(background: Background, strip: Strip, text: Box, backing: str) -> Strip:
    """A photo on which the text reads as it is needs no more of its rows decoded."""
    if shade := shade_needed(strip.image.crop(text.raised(strip.top)), text, backing):
        strip = background.open_all() if strip.above or strip.below else strip
        paint_shade(strip.image, shade)
    return strip
