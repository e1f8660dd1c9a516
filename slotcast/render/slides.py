"""Slides: text, photos and a look in; JPEGs out."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from slotcast.render.colors import ON_PHOTO, Palette, pick_palette
from slotcast.render.crops import Crops, View, plain_crops
from slotcast.render.fonts import read_font
from slotcast.render.logos import read_logo
from slotcast.render.painting import Painter
from slotcast.render.placement import Placement
from slotcast.render.plans import Plan, plan_slide, shared_sizes
from slotcast.render.showcase import main_hue
from slotcast.render.styles import fixed_colors
from slotcast.schemas.look import Look, Ratio, SlideLook
from slotcast.schemas.look import Role as Role
from slotcast.support.errors import PermanentError

PAINTERS = min(8, os.cpu_count() or 1)

# Shared by all callers, so memory follows the number of cores and not the number of jobs.
_painters = ThreadPoolExecutor(PAINTERS, thread_name_prefix="render")
# Apart from the painters, who would otherwise idle while a cut comes from a bucket.
_fetchers = ThreadPoolExecutor(PAINTERS + 4, thread_name_prefix="crops")
_Result = TypeVar("_Result")
Memo = dict[int, tuple[bytes, int]]


@dataclass(frozen=True)
class Slide:
    """With no `photos`, the slide gets a plain background.

    A master serves in place of its crops, but is cropped about its centre, and more slowly.
    `own` is the slide's own settings. With `whole` and no layout, its picture is left uncropped if the text allows.
    """

    text: str
    photos: Sequence[Crops | bytes] = field(default=(), repr=False)
    role: Role = "body"
    own: SlideLook | None = None
    whole: bool = False


def photos_per_slide(look: Look, role: Role = "body", own: SlideLook | None = None) -> int:
    """How many photos a slide shows. One with a picture of its own, or a whole picture, is never a grid."""
    own = look.of_slide(role, own)
    if own.layout == "text":
        return 0
    return 1 if own.image or own.layout in ("fit", "phone") else {"none": 1, "1x2": 2, "2x2": 4}[look.grid]


def text_faults(
    text: str,
    look: Look,
    ratio: Ratio,
    *,
    role: Role = "body",
    own: SlideLook | None = None,
    font: bytes | None = None,
    language: str = "",
) -> list[str]:
    """Why `text` cannot go on a slide, with `font` if the look has one. Empty if it can, whatever the photo."""
    try:
        face = read_font(font) if font else None
        Placement(text, look, ratio, role, look.of_slide(role, own), face, language, look.logo is not None).check()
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
    language: str = "",
    memo: Memo | None = None,
) -> list[bytes]:
    """One JPEG for each slide. `seed` picks the palette of slides with no photo, and `language` is a name or a code.

    Calls that share a `memo` paint only the slides that come out differently.
    """
    face = read_font(font) if font else None

    def plan(index: int) -> Plan:
        slide = slides[index]
        own, cells = look.of_slide(slide.role, slide.own), photos_per_slide(look, slide.role, slide.own)
        placement = Placement(slide.text, look, ratio, slide.role, own, face, language, bool(logo))
        photos = [each if isinstance(each, Crops) else plain_crops(each) for each in slide.photos[:cells]]
        return plan_slide(placement, photos, cells, slide.whole)

    plans = [_numbered(plan, index) for index in range(len(slides))]  # all Python, so threads would not help
    shown = {view for each in plans for view in (each.background or each).views}
    list(_fetchers.map(View.cut, [view for view in shown if not view.fetched]))
    painter = Painter(plans, _palette(plans, look, seed), read_logo(logo) if logo else None)
    sizes = shared_sizes(plans, [each.size for each in plans])

    def paint(index: int) -> tuple[bytes, int]:
        if memo is None:
            return painter.paint(index, sizes[index])
        key = hash((slides[index], index, sizes[index], painter.palette, look, ratio, logo, font, language))
        memo[key] = done = memo.get(key) or painter.paint(index, sizes[index])
        return done

    while True:
        painted = list(_painters.map(partial(_numbered, paint), range(len(slides))))
        # Now and then, drawn text comes out larger than it measured and shrinks. Then the others follow it.
        drawn = [size for _, size in painted]
        if (shared := shared_sizes(plans, drawn)) == drawn:
            return [jpeg for jpeg, _ in painted]
        sizes[:] = shared


def _palette(plans: Sequence[Plan], look: Look, seed: str) -> Palette:
    """Among photos, slides without one keep the colours that text has on a photo."""
    inks = [color for plan in plans for color in fixed_colors(plan.placement.style, look)]
    hue = next((main_hue(plan.screen) for plan in plans if plan.screen), None)
    among_photos = any(plan.background for plan in plans)
    palette = pick_palette(look, seed, inks or [ON_PHOTO.ink] * among_photos, hue)
    alike = among_photos and palette.ink == ON_PHOTO.ink and not look.background_color
    return palette._replace(accent=ON_PHOTO.accent) if alike else palette


def _numbered(work: Callable[[int], _Result], index: int) -> _Result:
    try:
        return work(index)
    except PermanentError as error:
        raise PermanentError(f"Slide {index + 1}: {error}") from error
