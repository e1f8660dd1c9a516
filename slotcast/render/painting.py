"""Paint a planned slide: its background or whole picture, its text and the logo."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from PIL import Image

from slotcast.render.backgrounds import Background, plain_photo
from slotcast.render.colors import BLACK, ON_BRIGHT_PHOTO, ON_PHOTO, Palette
from slotcast.render.crops import View
from slotcast.render.frame import SIZES, Box, around
from slotcast.render.layout import Block, stacked_height
from slotcast.render.lettering import paint_text, touched_by
from slotcast.render.placement import SHARE, Placement
from slotcast.render.plans import Plan
from slotcast.render.positions import calmest, stacked
from slotcast.render.shading import darken, is_bright, paint_shade, shade_needed
from slotcast.render.showcase import arrange, blurred, paint_picture
from slotcast.render.strips import Strip
from slotcast.render.styles import Paint, choose_paint


@dataclass(frozen=True)
class _Text:
    blocks: list[Block]
    places: list[Box]
    paint: Paint


@dataclass(frozen=True)
class Painter:
    """What the slides of one slideshow share."""

    plans: Sequence[Plan]
    palette: Palette
    logo: Image.Image | None

    def paint(self, index: int, size: int) -> tuple[bytes, int]:
        """A slide's JPEG, and the size that its text got, which is at most `size`."""
        plan = self.plans[index]
        strip, text = self._beside(plan, index, size) if plan.views else self._over(plan, index, size)
        for block, at in zip(text.blocks, text.places, strict=True):
            paint_text(strip.image, block, at.raised(strip.top), text.paint, on_photo=bool(plan.background))
        if self.logo:
            strip.image.paste(self.logo, plan.placement.logo(self.logo.size).raised(strip.top), self.logo)
        return strip.whole_jpeg(), text.blocks[0].size if text.blocks else size

    def _plain(self, placement: Placement, index: int) -> Background:
        size = SIZES[placement.ratio]
        return Background([plain_photo(self.palette, size, mirrored=index % 2 == 1)], size, 1)

    def _over(self, plan: Plan, index: int, size: int) -> tuple[Strip, _Text]:
        """Text over photos or a plain background."""
        placement, look = plan.placement, plan.placement.look
        background = plan.background or self._plain(placement, index)
        paint = choose_paint(placement.style, look, ON_PHOTO if plan.background else self.palette)
        blocks = placement.blocks(size, paint)
        text = _Text(blocks, _places(blocks, placement, plan.background), paint)
        # Stored cells have their upright gutter already.
        changed = self._touched(placement, text) + [line for line in background.gutters if line.width > line.height]
        if plan.background and look.overlay:
            strip = background.open_under([Box(0, 0, *background.size)])
            strip = replace(strip, image=darken(strip.image, look.overlay))
        else:
            strip = background.open_under(changed)
        if plan.background and blocks and look.overlay is None and placement.style.backing == "shadow":
            strip, text = _legible(placement, background, strip, text, changed)
        for gutter in background.gutters:
            strip.image.paste(BLACK, gutter.raised(strip.top))
        return strip, text

    def _beside(self, plan: Plan, index: int, size: int) -> tuple[Strip, _Text]:
        """Text beside a whole picture."""
        placement, scenery = plan.placement, self._scenery(plan)
        paint = choose_paint(placement.style, placement.look, ON_PHOTO if scenery else self.palette)
        blocks = placement.blocks(size, paint)
        places, view, at = arrange(placement, [(block.width, block.height) for block in blocks], plan.views)
        text, slide = _Text(blocks, places, paint), SIZES[placement.ratio]
        if scenery:
            strip = Strip(blurred(scenery, slide), slide[1])
        else:
            strip = self._plain(placement, index).open_under([touched_by(at, "card"), *self._touched(placement, text)])
        paint_picture(strip.image, view, at.raised(strip.top), phone=placement.own.layout == "phone")
        return strip, text

    def _touched(self, placement: Placement, text: _Text) -> list[Box]:
        """What the text and the logo can change."""
        changed = [touched_by(at, block.backing) for block, at in zip(text.blocks, text.places, strict=True)]
        return changed + ([placement.logo(self.logo.size)] if self.logo else [])

    def _scenery(self, plan: Plan) -> View | None:
        """A photo stands on a blur of itself, unless the look's colours need the slideshow's plain background."""
        look = plan.placement.look
        plain = look.background_color or (look.text_color and self.palette.ink != ON_PHOTO.ink)
        return None if plain or plan.screen else plan.views[0]


def _places(blocks: list[Block], placement: Placement, photos: Background | None) -> list[Box]:
    sizes, zone = [(block.width, block.height) for block in blocks], placement.zone
    if sizes and photos and placement.position == "auto":
        return calmest(sizes, zone, placement.across, photos)
    down = SHARE[placement.position]
    if photos and photos.gutters and placement.position == "center":
        height = stacked_height([height for _, height in sizes])
        down = min(1, max(0, ((photos.size[1] - height) / 2 - zone.top) / max(1, zone.height - height)))
    return stacked(sizes, zone, placement.across, down)


def _legible(
    placement: Placement, background: Background, strip: Strip, text: _Text, changed: list[Box]
) -> tuple[Strip, _Text]:
    """Bare text turns dark on a bright photo. On a mixed one, the photo is shaded."""
    look, at = placement.look, around(text.places)
    behind = strip.image.crop(at.raised(strip.top))
    if not (look.text_color or (look.accent_color and placement.style.accent_title)) and is_bright(behind):
        paint = replace(choose_paint(placement.style, look, ON_BRIGHT_PHOTO), halo=0.2)
        return strip, _Text(placement.blocks(text.blocks[0].size, paint), text.places, paint)
    if shade := shade_needed(behind, at, Box(0, 0, *background.size), text.paint.backing):
        strip = background.open_under([*changed, shade.reach]) if strip.above or strip.below else strip
        paint_shade(strip.image, shade, strip.top)
        text = replace(text, paint=replace(text.paint, halo=shade.halo))
    return strip, text
