"""The master that a collection stores of each photo: an sRGB JPEG with no metadata, cropped ready for every ratio.

A master is up to four JPEGs end to end, all as wide as a slide, shortest first. Viewers show only the first. Any slide
is a run of rows from the first frame that is tall enough, so drawing resizes nothing.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from PIL import Image

from slotcast.render.decoding import opened, read_picture
from slotcast.render.frame import SIZES, WIDTH, Size
from slotcast.render.pixels import filling, to_jpeg

_SHORTEST, _TALLEST = SIZES["3:2"][1], SIZES["9:16"][1]
# 4:5 is within 7% of 3:4, too near to be worth a frame, which would add a quarter to a wide photo's file.
_CROPS = (SIZES["1:1"][1], SIZES["3:4"][1], _TALLEST)
_SEAM = re.compile(b"\xff\xd9(?=\xff\xd8)")  # one JPEG ends and the next starts


@dataclass(frozen=True)
class Photo:
    """A master, and the upright size of the picture that it was made from."""

    jpeg: bytes = field(repr=False)
    width: int
    height: int


def prepare_photo(data: bytes) -> Photo:
    """The master of a picture in any of the accepted formats."""
    with read_picture(data) as picture:
        frames = picture.middles([(WIDTH, height) for height in _frame_heights(picture.size)])
        return Photo(b"".join(map(to_jpeg, frames)), *picture.size)


def _frame_heights(size: Size) -> list[int]:
    """The photo's own shape, as far as a slide can show it, and then each taller crop."""
    own = min(max(round(WIDTH * size[1] / size[0]), _SHORTEST), _TALLEST)
    crops = [height for height in _CROPS if height >= own]
    return crops if own > crops[0] * 0.99 else [own, *crops]


def frame_for(master: bytes, size: Size) -> tuple[bytes, int]:
    """The first frame that is tall enough for the shape of `size`, or else the last, and its height."""
    for frame in _frames(master):
        with opened(frame) as image:
            if image.height * size[0] >= size[1] * WIDTH:
                break
    return frame, image.height


def _frames(master: bytes) -> Iterator[bytes]:
    start = 0
    for seam in _SEAM.finditer(master):
        yield master[start : seam.end()]
        start = seam.end()
    yield master[start:]


def cover(jpeg: bytes, size: Size) -> Image.Image:
    """The middle of a JPEG, in RGB at `size`."""
    with opened(jpeg) as photo:
        photo.draft("RGB", size)
        photo.load()
        return filling(photo if photo.mode == "RGB" else photo.convert("RGB"), size)


def thumbnail(jpeg: bytes, width: int) -> bytes:
    """A JPEG at most `width` pixels wide."""
    with opened(jpeg) as image:
        image.thumbnail((width, image.height))
        return to_jpeg(image.convert("RGB"), 85)
