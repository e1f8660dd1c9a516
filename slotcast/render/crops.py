"""A photo's crops: a cache, made from its master and its subject, from which slides are drawn without resizing.

Its JPEGs are called views. The first shows the whole photo. The others are as wide as a slide, each taller than the
last, and cut about the subject. A slide is a run of rows from one of them. A 9:16 view also has a quarter: a small copy
that is a finished cell of a 2x2 grid. The screen is a copy of the first view that is no wider than a drawn phone's.

Each is a file of its own, called a cut: one line of JSON, which describes all the views, and then one JPEG. The usual
cut has the last view, and is made when the photo is added. The others are made when a slide first shows them.

Two shapes borrow the next taller view of a photo that is wider than they are: a 4:5 slide leaves out 6% of its height,
and a cell of a 9:16 `1x2` grid 11%.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

from PIL import Image, ImageChops, ImageFilter

from slotcast.render.colors import BLACK
from slotcast.render.decoding import opened
from slotcast.render.frame import SIZES, WIDTH, Box, Size, around
from slotcast.render.pixels import BAND, PIECE, part_like, resized, size_within, to_jpeg
from slotcast.render.subject import Area, Subject
from slotcast.support.errors import PermanentError

USUAL, _QUARTER, _SCREEN = "usual", "quarter", "screen"  # names of cuts. The others have their views' numbers
SCREEN_WIDTH = 906  # the most that a slide has room for inside a phone
GUTTER = 2 * PIECE - WIDTH  # between the photos of a grid
_WHOLE = (WIDTH, 2656)  # as tall as any phone's screen
# 4:5 is within 7% of 3:4, too near to be worth a view.
_HEIGHTS = [SIZES[ratio][1] for ratio in ("3:2", "1:1", "3:4", "9:16")]
_SEAM = re.compile(b"\xff\xd9(?=\xff\xd8)")  # one JPEG ends and the next starts
_SIXFOLD = [min(255, level * 6) for level in range(256)]
_BYSTANDER = 0.5  # a face under this share of the largest one's height may be left out
_CROWD = 0.05  # and so may one under this share of the photo's height


@dataclass(frozen=True)
class Marks:
    """A subject in pixels. Crops centre on `aim` and must hold `main`, which are some of the `faces`."""

    aim: Box
    faces: Sequence[Box] = ()
    main: Sequence[Box] = ()
    doubtful: Sequence[Box] = ()

    def moved(self, source: Box, target: Box) -> "Marks":
        groups = ([box.moved(source, target) for box in boxes] for boxes in (self.faces, self.main, self.doubtful))
        return Marks(self.aim.moved(source, target), *groups)

    def kept_in(self, window: Box) -> bool:
        return all(window.holds(face) for face in self.main)


class Cut(NamedTuple):
    """`busy` has the amount of detail in each band of the JPEG's rows, if that is known."""

    jpeg: bytes
    busy: Sequence[int] = ()


@dataclass(eq=False)
class View:
    """One JPEG of a photo. Its cut is fetched only if a slide shows it."""

    box: Box
    marks: Marks
    fetch: Callable[[], Cut]
    fetched: Cut | None = field(default=None, repr=False)

    def cut(self) -> Cut:
        self.fetched = self.fetched or self.fetch()
        return self.fetched

    def window(self, size: Size, down: float) -> Box:
        """The part to show at `size`, starting at a band, with any faces about `down` of the way from its top."""
        part = part_like(self.box.size, size)
        middle = self.box.place(part, 0.5, 0)
        windows = (middle.raised(-top) for top in range(0, self.box.height - part[1] + 1, BAND))
        return _best(windows, self.marks, self.box, down if self.marks.main else 0.5)


@dataclass(frozen=True)
class Crops:
    """Two are equal if they have the same `source`: the JPEG that was read first, and what was known of it."""

    source: tuple[bytes, str] = field(repr=False)
    views: Sequence[View] = field(compare=False)
    screen: View = field(compare=False)
    screenshot: bool = False
    quarter: View | None = field(default=None, compare=False)

    def view_for(self, size: Size) -> View:
        """The first view that is wide enough for a slide and tall enough for the shape of `size`, or else the last."""
        wide = (view for view in self.views if view.box.width >= WIDTH)
        return next((view for view in wide if view.box.height * size[0] >= size[1] * WIDTH), self.views[-1])


def cut_of(image: Image.Image, subject: Subject, name: str = USUAL) -> bytes:
    """One file of the cache, from a photo's RGB pixels."""
    photo = Box(0, 0, *image.size)
    marks = _marks(subject, photo)
    windows = {str(number): each for number, each in enumerate(_windows(photo, marks))}
    windows[USUAL] = windows.popitem()[1]
    windows[_SCREEN] = size_within(photo.size, (SCREEN_WIDTH, _WHOLE[1])), photo
    size, window = windows[USUAL if name == _QUARTER else name]
    view = resized(image if window == photo else image.crop(window), size)
    jpeg = to_jpeg(_quarter(view) if name == _QUARTER else view)
    views = {key: [size, vars(marks.moved(window, Box(0, 0, *size)))] for key, (size, window) in windows.items()}
    head = {"screenshot": subject.screenshot, "views": views, "busy": _busy(view), "bytes": len(jpeg)}
    return b"".join([json.dumps(head).encode(), b"\n", jpeg])


def _quarter(view: Image.Image) -> Image.Image:
    """One piece wide. It ends in the gutter, which for a cell on the right lies past the slide's edge."""
    cell = Image.new("RGB", (PIECE, view.height // 2), BLACK)
    cell.paste(view.reduce(2, (0, 0, view.width - GUTTER, view.height)))
    return cell


def read_cut(data: bytes) -> tuple[dict[str, Any], Cut]:
    """Its line of JSON, and its picture."""
    line, _, jpeg = data.partition(b"\n")
    try:
        head = json.loads(line) if line.startswith(b"{") else {}
    except ValueError:
        head = {}
    if head.get("bytes") != len(jpeg):
        raise PermanentError("The photo's crops are damaged or cut short.")
    return head, Cut(jpeg, head["busy"])


def read_crops(fetch: Callable[[str], bytes]) -> Crops:
    """`fetch` gives the cut of a name. It is asked for the usual one now, and for the others if they are shown."""

    def later(name: str) -> Callable[[], Cut]:
        return lambda: read_cut(fetch(name))[1]

    head, cut = read_cut(fetch(USUAL))
    views = {name: _view(size, marks, later(name)) for name, (size, marks) in head["views"].items()}
    screen, usual = views.pop(_SCREEN), views[USUAL]
    usual.fetched = cut
    quarter = View(usual.box, usual.marks, later(_QUARTER)) if usual.box.size == SIZES["9:16"] else None
    return Crops((cut.jpeg, str(head["views"])), list(views.values()), screen, head["screenshot"], quarter)


def plain_crops(master: bytes) -> Crops:
    """A master in place of its crops, with nothing known of its subject."""
    views = [_plain_view(jpeg) for jpeg in jpegs_in(master)]
    return Crops((master, ""), views, views[0])


def jpegs_in(master: bytes) -> list[bytes]:
    """One, or in format 0001 up to four: central crops, shortest first."""
    starts = [0, *(seam.end() for seam in _SEAM.finditer(master))]
    return [master[start:end] for start, end in pairwise([*starts, len(master)])]


def head_of(face: Box) -> Box:
    """With hair and chin."""
    side = face.width // 10
    return Box(face.left - side, face.top - face.height * 2 // 5, face.right + side, face.bottom + face.height // 8)


def _with_ears(face: Box) -> Box:
    """The detector's box ends at the cheeks, so the narrower it is, the more of a turned head it leaves out."""
    side = max(0, (face.height * 11 // 10 - face.width) // 2)
    return face._replace(left=face.left - side, right=face.right + side)


def _view(size: Size, marks: dict[str, Any], fetch: Callable[[], Cut]) -> View:
    groups = ([Box(*box) for box in marks[name]] for name in ("faces", "main", "doubtful"))
    return View(Box(0, 0, *size), Marks(Box(*marks["aim"]), *groups), fetch)


def _plain_view(jpeg: bytes) -> View:
    with opened(jpeg) as image:
        box = Box(0, 0, *image.size)
    return View(box, Marks(box.place((0, 0), 0.5, 0.5)), partial(Cut, jpeg))


def _marks(subject: Subject, photo: Box) -> Marks:
    def box(area: Area) -> Box:
        return Box(*(round(edge * length) for edge, length in zip(area, photo.size * 2, strict=True)))

    def shown(areas: Sequence[Area]) -> list[Box]:
        return [face for area in areas if (face := _with_ears(box(area)).shared_with(photo))]

    faces, doubtful = shown(subject.faces), shown(subject.doubtful)
    if subject.focus:
        point = box(subject.focus * 2).grown(1)
        chosen = [face for face in faces if face.shared_with(point)]
        aim = chosen[0] if chosen else point.grown(min(photo.size) // 8)
        return Marks(aim, faces, chosen[:1], [face for face in doubtful if face.shared_with(point)])
    least = max([photo.height * _CROWD, *(face.height * _BYSTANDER for face in faces)])
    main = [face for face in faces if face.height >= least]
    return Marks(around(main) if main else box(subject.interest), faces, main, doubtful)


def _windows(photo: Box, marks: Marks) -> Iterator[tuple[Size, Box]]:
    """Each view's size, and the part of the photo that it shows."""
    whole = size_within(photo.size, _WHOLE)
    # Stretching by under 1% goes unseen, and spares a view.
    whole = next(((WIDTH, height) for height in _HEIGHTS if height * 0.99 < whole[1] <= height), whole)
    yield whole, photo
    for height in [height for height in _HEIGHTS if height > whole[1]] if whole[0] == WIDTH else _HEIGHTS[-1:]:
        part = part_like(photo.size, (WIDTH, height))
        windows = (photo.place(part, step / 100, step / 100) for step in range(101))
        yield (WIDTH, height), _best(windows, marks, photo, 0.4)


def _best(windows: Iterable[Box], marks: Marks, photo: Box, down: float) -> Box:
    """The window that holds the main faces, then their hair, cuts no other face in two, and centres on the aim."""
    aim = marks.aim
    heads = [head for face in marks.main if (head := head_of(face).shared_with(photo))]

    def cost(window: Box) -> float:
        across = ((aim.left + aim.right) / 2 - window.left) / window.width - 0.5
        below = ((aim.top + aim.bottom) / 2 - window.top) / window.height - down
        lost = sum(face.height / photo.height + 5 for face in marks.main if not window.holds(face))
        halved = sum(1 for face in marks.faces if window.shared_with(face) not in (None, face))
        trimmed = sum(1 - _share_in(window, head) for head in heads)
        # Enough to move a crop off the middle of an animal, but never off the animal.
        missed = sum(1 - _share_in(window, face) for face in marks.doubtful[:1] if min(face.size) > 0)
        return abs(across) + abs(below) + lost * 10 + halved * 0.2 + trimmed * 8 + missed * 0.5

    return min(windows, key=cost)


def _share_in(window: Box, box: Box) -> float:
    shared = window.shared_with(box)
    return shared.width * shared.height / (box.width * box.height) if shared else 0


def _busy(view: Image.Image) -> list[int]:
    """From 0 for a clear sky to about 100 for foliage, in the columns that text covers."""
    grey = view.reduce(8).convert("L")
    detail = ImageChops.difference(grey, grey.filter(ImageFilter.BoxBlur(2))).point(_SIXFOLD)
    columns = (grey.width * 0.13, 0, grey.width * 0.87, grey.height)
    return list(detail.resize((1, -(-view.height // BAND)), Image.Resampling.BOX, columns).tobytes())
