"""The size of a slide in each ratio, and the part of it that apps leave uncovered."""

from collections.abc import Sequence
from typing import NamedTuple

from slotcast.schemas.look import Ratio

Size = tuple[int, int]

WIDTH = 1080  # feeds show pictures this wide, whatever their shape
SIZES: dict[Ratio, Size] = {
    "9:16": (WIDTH, 1920),
    "4:5": (WIDTH, 1350),
    "3:4": (WIDTH, 1440),
    "1:1": (WIDTH, 1080),
    "3:2": (WIDTH, 720),
}


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int

    @property
    def width(self) -> int:
        return self.right - self.left

    @property
    def height(self) -> int:
        return self.bottom - self.top

    @property
    def size(self) -> Size:
        return self.width, self.height

    def holds(self, other: "Box") -> bool:
        return self.shared_with(other) == other

    def shared_with(self, other: "Box") -> "Box | None":
        box = Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))
        return box if box.width > 0 and box.height > 0 else None

    def grown(self, by: int) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def moved(self, source: "Box", target: "Box") -> "Box":
        """Where this box lands when `source` is shown in `target`."""
        across, down = target.width / source.width, target.height / source.height
        left, right = (target.left + round((x - source.left) * across) for x in (self.left, self.right))
        top, bottom = (target.top + round((y - source.top) * down) for y in (self.top, self.bottom))
        return Box(left, top, right, bottom)

    def raised(self, rows: int) -> "Box":
        return Box(self.left, self.top - rows, self.right, self.bottom - rows)

    def place(self, size: Size, across: float, down: float) -> "Box":
        """A box of `size` inside this one. 0 puts it at the left or the top, and 1 at the right or the bottom."""
        left = self.left + round((self.width - size[0]) * across)
        top = self.top + round((self.height - size[1]) * down)
        return Box(left, top, left + size[0], top + size[1])


def around(boxes: Sequence[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def safe_zone(ratio: Ratio, *, centered: bool) -> Box:
    """On 9:16, clear of TikTok's tabs, caption and buttons, and inside the 4:5 crop of a profile grid."""
    if ratio == "9:16":
        return Box(180 if centered else 90, 290, 900, 1440)
    width, height = SIZES[ratio]
    return Box(90, height // 12, width - 90, height - height // 12)
