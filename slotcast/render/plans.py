"""What is decided before drawing: each slide's layout, and the sizes that the slides of a slideshow share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from slotcast.render.backgrounds import Background
from slotcast.render.crops import Crops, View
from slotcast.render.frame import SIZES
from slotcast.render.placement import Placement
from slotcast.render.positions import clears_faces
from slotcast.schemas.look import Layout

# To clear a face, text shrinks to this share of its size, and these pixels. Then the photo is shown smaller instead.
_SHRINK_FOR_FACE, _LEAST_FOR_FACE = 0.68, 52


@dataclass(frozen=True)
class Plan:
    """A slide has a `background` of photos, or `views` to choose its whole picture from, or neither."""

    placement: Placement
    size: int
    background: Background | None = None
    views: Sequence[View] = ()
    screenshot: bool = False

    @property
    def screen(self) -> View | None:
        """The whole picture, if it is of an app."""
        return self.views[0] if self.views and (self.screenshot or self.placement.own.layout == "phone") else None


def plan_slide(placement: Placement, photos: Sequence[Crops], cells: int, uncropped: bool = False) -> Plan:
    """With no layout given, a screenshot goes in a phone, and a photo whose faces would suffer is shown smaller."""
    layout = placement.own.layout
    if not photos or layout == "text":
        placement = placement.laid_out("text")
        return Plan(placement, _size(placement))
    photo = photos[0]
    if layout in ("fit", "phone"):
        whole = _whole(photo, layout)
        return _beside(placement, layout, photo, whole) or Plan(placement, placement.largest, views=whole)
    suited: Layout | None = "phone" if photo.screenshot else "fit" if uncropped else None
    if not layout and suited and (plan := _beside(placement, suited, photo, _whole(photo, suited))):
        return plan
    background = Background(photos, SIZES[placement.ratio], cells)
    clear = _size_clear_of_faces(placement, background)
    if not layout and cells == 1 and not (clear and background.cells[0].marks.kept_in(background.cells[0].place)):
        views = [view for view in photo.views if view.marks.kept_in(view.box)]
        if plan := _beside(placement, "fit", photo, views or photo.views[:1]):
            return plan
    return Plan(placement, clear or _size(placement), background)


def shared_sizes(plans: Sequence[Plan], sizes: Sequence[int]) -> list[int]:
    """Of slides in one style with no size of their own, the body ones get one size, and none outgrows the hook."""

    def limits(one: Placement, other: Placement) -> bool:
        alike = one.style is other.style and not (one.own.size or other.own.size) and bool(one.shown)
        return alike and (one.role == "hook" or one.role == other.role == "body")

    slides = [(plan.placement, size) for plan, size in zip(plans, sizes, strict=True)]
    return [min([size, *(limit for one, limit in slides if limits(one, slide))]) for slide, size in slides]


def _size(placement: Placement) -> int:
    sketch = placement.sketch
    return sketch.size if sketch else placement.largest  # drawing it then says what is wrong


def _whole(photo: Crops, layout: Layout) -> Sequence[View]:
    return [photo.screen if layout == "phone" else photo.views[0]]


def _beside(placement: Placement, layout: Layout, photo: Crops, views: Sequence[View]) -> Plan | None:
    """None if the text leaves no room for the picture."""
    (width, height), picture = SIZES[placement.ratio], views[-1].box
    upright = height <= width and picture.height * width > picture.width * height * 1.2
    for column in (True, False) if upright and placement.shown else (False,):
        beside = placement.laid_out(layout, column=column)
        sketch = beside.sketch
        # Heights are estimates, so a layout that was not asked for needs room to spare.
        if sketch and sum(sketch.heights) <= beside.setting.zone.height * 0.85:
            return Plan(beside, sketch.size, views=views, screenshot=photo.screenshot)
    return None


def _size_clear_of_faces(placement: Placement, background: Background) -> int | None:
    """None if the text covers a face at every size that is near enough to its own."""
    if placement.position != "auto" or not placement.shown or not background.faces:
        return _size(placement)
    least = min(_size(placement), max(_LEAST_FOR_FACE, placement.largest * _SHRINK_FOR_FACE))
    sketches = takewhile(lambda sketch: sketch.size >= least, placement.setting.sketches(placement.largest))
    return next((each.size for each in sketches if clears_faces(each.heights, placement.zone, background)), None)
