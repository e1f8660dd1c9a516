"""`position: auto`: where a photo is calm and no face is."""

import math
from collections.abc import Sequence
from itertools import accumulate

from slotcast.render.backgrounds import Background
from slotcast.render.crops import head_of
from slotcast.render.frame import Box, Size
from slotcast.render.layout import BLOCK_GAP, stacked_height
from slotcast.render.pixels import BAND

_STEP = BAND  # rows between the places that are tried
_CLEARANCE = 12
# Costs, on the scale of a view's `busy`: of covering these, and of straying by the zone's whole height.
_FACE, _DOUBTFUL, _HAIR, _NECK, _AIM = 100_000.0, 250.0, 90.0, 60.0, 45.0
_OFF_MIDDLE, _OFF_SEAM, _APART = 22, 700, 40


def stacked(sizes: Sequence[Size], zone: Box, across: float, down: float) -> list[Box]:
    """Blocks one under the other, `down` of the way through the room that the zone has to spare."""
    top, boxes = zone.place((0, stacked_height([height for _, height in sizes])), 0, down).top, []
    for size in sizes:
        boxes.append(zone._replace(top=top).place(size, across, 0))
        top += size[1] + BLOCK_GAP
    return boxes


def clears_faces(heights: Sequence[int], zone: Box, background: Background) -> bool:
    """Whether blocks of these heights have room between the faces, with enough to spare for `calmest` to find it."""
    faces = [_with_room(face).grown(_CLEARANCE + _STEP // 2) for face in background.faces if _matters(face)]
    top = zone.top
    for height in heights:
        for face in sorted(faces, key=lambda face: face.top):
            if face.shared_with(zone._replace(top=top, bottom=top + height)):
                top = face.bottom
        top += height + BLOCK_GAP
    return top - BLOCK_GAP <= zone.bottom


def calmest(sizes: Sequence[Size], zone: Box, across: float, background: Background) -> list[Box]:
    """The best place for each block, in reading order. They part only to clear something."""
    grid = len(background.cells) > 1
    total = stacked_height([height for _, height in sizes])
    middle = background.size[1] / 2 if grid else (zone.top + zone.bottom) / 2
    ideal = stacked(sizes, zone, across, min(1, max(0, (middle - total / 2 - zone.top) / max(1, zone.height - total))))
    # Every block is tried at the same distances from where it would be in a plain stack.
    up, down = zone.top - ideal[0].top, zone.bottom - ideal[-1].bottom
    shifts = sorted({up, down, *range(0, up, -_STEP), *range(0, down, _STEP)})
    above = [0, *accumulate(_row_costs(background))]

    def cost(box: Box, shift: int) -> float:
        rows = above[box.top // _STEP + box.height // _STEP] - above[box.top // _STEP]
        covered = sum(_covered(box, face) for face in background.faces)
        strayed = abs(shift) / zone.height * (_OFF_SEAM if grid else _OFF_MIDDLE)
        return (rows * _STEP + strayed * box.height) / total + covered

    paths: list[tuple[float, list[Box]]] = [(0, [])] * len(shifts)
    for block in ideal:
        best: tuple[float, list[Box]] = paths[0]
        for index, shift in enumerate(shifts):
            best = min((best[0] + _APART * _STEP / zone.height, best[1]), paths[index], key=lambda path: path[0])
            box = block.raised(-shift)
            paths[index] = best[0] + cost(box, shift), [*best[1], box]
    return min(paths, key=lambda path: path[0])[1]


def _matters(face: Box) -> bool:
    """Faces in a crowd or far away cannot all be kept clear."""
    return face.height >= 60


def _with_room(face: Box) -> Box:
    """Text that touches a hairline or a chin looks as if it were on the face."""
    return face._replace(top=face.top - face.height // 5, bottom=face.bottom + face.height // 8)


def _covered(box: Box, face: Box) -> float:
    room = _with_room(face)
    rows = min(box.bottom, room.bottom) - max(box.top, room.top) + _CLEARANCE
    if rows <= 0 or box.right + _CLEARANCE <= face.left or face.right + _CLEARANCE <= box.left:
        return 0
    return _FACE * rows / face.height + _HAIR if _matters(face) else _HAIR / 3


def _row_costs(background: Background) -> list[float]:
    costs = [0.0] * math.ceil(background.size[1] / _STEP)
    for cell in background.cells:
        for index, busy in enumerate(cell.busy, cell.place.top // _STEP):
            costs[index] += busy / background.columns
        marks = cell.marks
        # Without faces, the top and just above it count most, because an animal's head is usually there.
        upper = marks.aim.raised(marks.aim.height // 3)
        areas = [(head_of(face), _HAIR) for face in marks.main] or [(marks.aim, _AIM / 2), (upper, _AIM)]
        areas += [(face.raised(-face.height // 2), _NECK) for face in marks.main]
        areas += [(head_of(face), _DOUBTFUL) for face in marks.doubtful]
        for area, weight in areas:
            if shown := area.shared_with(cell.place):
                for index in range(shown.top // _STEP, shown.bottom // _STEP):
                    costs[index] += weight / len(background.cells)
    return costs
