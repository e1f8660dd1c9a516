"""A video's length, shape and size, and the limits that platforms set on them."""

import math
from collections.abc import Iterator
from typing import NamedTuple


class Clip(NamedTuple):
    """Whatever was not measured is 0."""

    seconds: float
    width: int = 0
    height: int = 0
    megabytes: float = 0

    @property
    def suits_facebook_reel(self) -> bool:
        upright = self.height >= 960 and math.isclose(self.width / self.height, 9 / 16, rel_tol=0.01)
        return upright and 3 <= self.seconds <= 90

    @property
    def suits_youtube_short(self) -> bool:
        return self.width <= self.height and self.seconds < 180


class ClipLimits(NamedTuple):
    least_seconds: float = 0
    most_seconds: float = math.inf
    megabytes: int = 250
    stretch: float = math.inf
    """How many times the longer side may hold the shorter."""

    def faults(self, clip: Clip, name: str) -> Iterator[str]:
        if clip.seconds > self.most_seconds:
            yield f"the video lasts {clip.seconds:g} seconds, and {name} allows {self.most_seconds:g}"
        if clip.seconds < self.least_seconds:
            yield f"the video lasts {clip.seconds:g} seconds, and {name} needs {self.least_seconds:g}"
        if clip.megabytes > self.megabytes:
            yield f"the video is {clip.megabytes:.0f} MB, and {name} allows {self.megabytes}"
        shorter, longer = sorted((clip.width, clip.height))
        if shorter and longer / shorter > self.stretch:
            shapes = f"1:{self.stretch:g} to {self.stretch:g}:1"
            yield f"the video is {clip.width} by {clip.height}, and {name} takes shapes from {shapes}"


INSTAGRAM_STORY = ClipLimits(3, 60, megabytes=100)
