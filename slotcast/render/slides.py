"""Slides: text, photos and a look in; JPEGs out."""

import os
import unicodedata
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Literal

from PIL import Image

from slotcast.errors import PermanentError
from slotcast.render import backgrounds
from slotcast.render.colors import ON_PHOTO, Palette, pick_palette
from slotcast.render.fonts import UserFont, read_font, uncovered
from slotcast.render.frame import SIZES, Box, safe_zone
from slotcast.render.layout import Block, fit, fits_easily, right_to_left, tidy
from slotcast.render.lettering import REACH, paint_text
from slotcast.render.photos import read_logo, to_jpeg
from slotcast.render.strips import open_strip
from slotcast.render.styles import STYLES, Paint, choose_paint, fixed_colors
from slotcast.schemas.look import Look, Ratio

Role = Literal["hook", "body", "cta"]

MAX_CHARACTERS = 1500  # more than fits in any style, so longer text is refused unmeasured
PAINTERS = min(8, os.cpu_count() or 1)
_LOGO_SIZE = (300, 84)
_LOGO_GAP = 36
_ROLE_SCALE = {"hook": 1.3, "body": 1.0, "cta": 1.1}
_SHARE = {"left": 0, "top": 0, "center": 0.5, "right": 1, "bottom": 1}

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
    paint = choose_paint(STYLES[look.style], look, ON_PHOTO)
    own, with_logo = read_font(font) if font else None, look.logo is not None
    try:
        shown = _drawable(text, look, ratio, own)
        if own or not fits_easily(shown, STYLES[look.style], paint, _text_zone(shown, look, ratio, with_logo)):
            _lay_out(Slide(text, role=role), look, ratio, paint, own, with_logo=with_logo)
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
    style = STYLES[look.style]
    own = read_font(font) if font else None
    mark = read_logo(logo, _LOGO_SIZE) if logo else None
    palette = pick_palette(look, seed, fixed_colors(style, look))

    size, shades = SIZES[ratio], look.overlay is None and style.backing == "shadow"
    keeps_photo = look.grid == "none" and not (look.overlay or shades)

    def render(index: int, slide: Slide) -> bytes:
        paint = choose_paint(style, look, ON_PHOTO if slide.photos else palette)
        text = _lay_out(slide, look, ratio, paint, own, with_logo=mark is not None)
        mark_at = mark and _logo_box(mark, look, ratio, _across(slide.text, look))
        strip = None
        if slide.photos and keeps_photo:
            boxes = [box for box in (text and text[1], mark_at) if box]
            strip = open_strip(
                slide.photos[0], size, *_rows(boxes, REACH if style.backing in ("card", "shadow") else 0)
            )
        image, top = (strip.image, strip.top) if strip else (_background(slide, index, look, size, palette), 0)
        if text:
            block, at = text
            if slide.photos and shades:
                backgrounds.shade_behind(image, at, paint.backing)
            paint_text(image, block, at.raised(top), style, paint, on_photo=bool(slide.photos))
        if mark and mark_at:
            image.paste(mark, mark_at.raised(top), mark)
        return strip.whole_jpeg() if strip else to_jpeg(image)

    def numbered(index: int, slide: Slide) -> bytes:
        try:
            return render(index, slide)
        except PermanentError as error:
            raise PermanentError(f"Slide {index + 1}: {error}") from error

    return list(_painters.map(numbered, range(len(slides)), slides))


def _background(slide: Slide, index: int, look: Look, size: tuple[int, int], palette: Palette) -> Image.Image:
    if not slide.photos:
        return backgrounds.plain_background(palette, size, index)
    image = backgrounds.photo_background(slide.photos, size, photos_per_slide(look))
    return backgrounds.darken(image, look.overlay) if look.overlay else image


def _rows(boxes: Sequence[Box], margin: int) -> tuple[int, int]:
    """The first and last rows that painting the boxes can touch."""
    return min((box.top - margin for box in boxes), default=0), max((box.bottom + margin for box in boxes), default=1)


def _across(text: str, look: Look) -> float:
    """Where lines sit from left (0) to right (1). A style that starts at the left is mirrored for Arabic or Hebrew."""
    if look.alignment:
        return _SHARE[look.alignment]
    share = _SHARE[STYLES[look.style].alignment]
    return 1 - share if right_to_left(text) else share


def _too_long(text: str, look: Look, ratio: Ratio) -> PermanentError:
    return PermanentError(
        f"The text ({len(text)} characters) does not fit a {ratio} slide in the {look.style} style at a "
        "readable size. Shorten it, or split it over two slides."
    )


def _drawable(text: str, look: Look, ratio: Ratio, own: UserFont | None) -> str:
    """The text as it will be drawn, if it is worth measuring."""
    if len(text) > MAX_CHARACTERS:
        raise _too_long(text, look, ratio)
    text = tidy(text)
    if missing := uncovered(text, own):
        names = ", ".join(f"U+{ord(each):04X} {unicodedata.name(each, '')}".strip() for each in missing[:5])
        raise PermanentError(f"No font has {names}. Remove it, or set look.font to a font that has it.")
    return text


def _zone(look: Look, ratio: Ratio, across: float) -> Box:
    return safe_zone(ratio, centered=across == 0.5 or STYLES[look.style].backing == "card")


def _text_zone(text: str, look: Look, ratio: Ratio, with_logo: bool) -> Box:
    zone, room = _zone(look, ratio, _across(text, look)), _LOGO_SIZE[1] + _LOGO_GAP if with_logo else 0
    return zone._replace(top=zone.top + room) if look.position == "bottom" else zone._replace(bottom=zone.bottom - room)


def _lay_out(
    slide: Slide, look: Look, ratio: Ratio, paint: Paint, own: UserFont | None, *, with_logo: bool
) -> tuple[Block, Box] | None:
    """The slide's text and where it goes, or None if it has none."""
    if not (text := _drawable(slide.text, look, ratio, own)):
        return None
    style, across, zone = STYLES[look.style], _across(text, look), _text_zone(text, look, ratio, with_logo)
    largest = round(style.size * _ROLE_SCALE[slide.role] * (0.85 if ratio == "3:2" else 1))
    block = fit(text, style, paint, own, largest=largest, zone=zone, share=across)
    if not block:
        raise _too_long(slide.text, look, ratio)
    down = _SHARE[look.position]
    if look.position == "center" and look.grid != "none" and slide.photos:  # centre on the seam between the photos
        down = min(1, max(0, ((SIZES[ratio][1] - block.height) / 2 - zone.top) / max(1, zone.height - block.height)))
    return block, _place((block.width, block.height), zone, across, down)


def _place(size: tuple[int, int], zone: Box, across: float, down: float) -> Box:
    left = zone.left + round((zone.width - size[0]) * across)
    top = zone.top + round((zone.height - size[1]) * down)
    return Box(left, top, left + size[0], top + size[1])


def _logo_box(logo: Image.Image, look: Look, ratio: Ratio, across: float) -> Box:
    return _place(logo.size, _zone(look, ratio, across), across, 0 if look.position == "bottom" else 1)
