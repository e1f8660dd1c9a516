"""The size of a slide in each ratio, and the part of it that apps leave uncovered."""

from typing import NamedTuple

from slotcast.schemas.look import Ratio

# Feeds show pictures 1080 px wide, whatever their shape.
SIZES: dict[Ratio, tuple[int, int]] = {
    "9:16": (1080, 1920),
    "4:5": (1080, 1350),
    "3:4": (1080, 1440),
    "1:1": (1080, 1080),
    "3:2": (1080, 720),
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

    def raised(self, rows: int) -> "Box":
        return self._replace(top=self.top - rows, bottom=self.bottom - rows)


def safe_zone(ratio: Ratio, *, centered: bool) -> Box:
    """On 9:16, clear of TikTok's tabs, caption and buttons, and inside the 4:5 crop of a profile grid."""
    if ratio == "9:16":
        return Box(180 if centered else 90, 290, 900, 1440)
    width, height = SIZES[ratio]
    return Box(90, height // 12, width - 90, height - height // 12)
