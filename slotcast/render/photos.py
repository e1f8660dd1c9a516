"""The master that a collection stores of each photo: all of it, as an upright sRGB JPEG with no metadata.

Its colours are converted from its ICC profile, transparency is put on white, and it is no larger than a 9:16 slide
needs. With its usual cut, which backups leave out, it typically takes 1 MB. A photo that was stored without a subject
gains one when it is next drawn, in a short-lived process beside the worker.
"""

import os
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from slotcast.render.crops import Crops, cut_of, jpegs_in, read_crops
from slotcast.render.decoding import decoded, opened, read_picture
from slotcast.render.frame import SIZES, Size
from slotcast.render.pixels import resized, to_jpeg
from slotcast.render.subject import Subject
from slotcast.support.errors import TransientError

_LONGEST = 8192
_FINDING_SECONDS = 120

# Few threads decode masters, since each keeps the memory that it has once needed for one.
_cutters = ThreadPoolExecutor(min(4, os.cpu_count() or 1), thread_name_prefix="cuts")


@dataclass(frozen=True)
class Photo:
    """A master, the upright size of the picture that it was made from, its subject, and its usual cut."""

    jpeg: bytes = field(repr=False)
    width: int
    height: int
    subject: Subject
    cut: bytes = field(repr=False)

    @property
    def crops(self) -> Crops:
        return make_crops(self.jpeg, self.subject)


def prepare_photo(data: bytes) -> Photo:
    """All that is kept of a picture in any of the accepted formats."""
    with read_picture(data) as picture:
        image = picture.at(_master_size(picture.size))
    subject = _subject(image)
    return Photo(to_jpeg(image), *picture.size, subject, cut_of(image, subject))


def find_subject(master: bytes) -> Subject:
    """For a photo that was stored without one."""
    return _subject(_pixels(master))


def find_subjects_apart(masters: Sequence[bytes]) -> list[Subject]:
    """In a process that ends, so that a worker does not carry the detector's memory from then on."""
    paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        with TemporaryDirectory() as folder:
            files = [Path(folder, str(number)) for number in range(len(masters))]
            for file, master in zip(files, masters, strict=True):
                file.write_bytes(master)
            command = [sys.executable, "-P", "-m", __name__, *map(str, files)]
            found = subprocess.run(
                command, env=os.environ | paths, capture_output=True, check=True, timeout=_FINDING_SECONDS
            )
    except (OSError, subprocess.SubprocessError) as error:
        raise TransientError(f"The photos' subjects could not be found ({type(error).__name__}).") from error
    return [Subject.model_validate_json(line) for line in found.stdout.splitlines()]


def make_cut(master: bytes, subject: Subject, name: str) -> bytes:
    """For a cache that lacks it."""
    return _cutters.submit(lambda: cut_of(_pixels(master), subject, name)).result()


def make_crops(master: bytes, subject: Subject) -> Crops:
    """For a photo that has no cache."""
    return read_crops(partial(make_cut, master, subject))


def thumbnail(jpeg: bytes, width: int) -> bytes:
    """A JPEG at most `width` pixels wide."""
    with opened(jpeg) as image:
        image.thumbnail((width, image.height), reducing_gap=1)  # most of the shrinking is then done in decoding
        return to_jpeg(image.convert("RGB"), 85)


def _subject(image: Image.Image) -> Subject:
    from slotcast.render.detection import subject_of

    return subject_of(image)


def _master_size(size: Size) -> Size:
    """Just large enough for any part of it to fill the tallest slide, and never enlarged."""
    (width, height), (across, down) = size, SIZES["9:16"]
    scale = min(1, max(across / width, down / height), _LONGEST / max(size))
    return max(1, round(width * scale)), max(1, round(height * scale))


def _pixels(master: bytes) -> Image.Image:
    """In format 0001 the widest view comes first, and each later one shows its middle in more detail."""
    widest, *middles = map(decoded, jpegs_in(master))
    height = max(view.height for view in (widest, *middles))
    whole, *middles = (resized(view, (round(view.width * height / view.height), height)) for view in (widest, *middles))
    for middle in middles:
        whole.paste(middle, ((whole.width - middle.width) // 2, 0))
    return whole


if __name__ == "__main__":
    sys.stdout.writelines(find_subject(Path(name).read_bytes()).model_dump_json() + "\n" for name in sys.argv[1:])
