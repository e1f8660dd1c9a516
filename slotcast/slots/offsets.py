"""A zone as stretches of constant UTC offset, so that finding a slot is integer arithmetic.

All instants here are seconds since 1970.
"""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from slotcast.schemas.zones import load_zone

DAY = 86_400
WEEK = 7 * DAY
SINCE_MONDAY = 3 * DAY  # 1970 began on a Thursday
BLOCK_BITS = 21  # about 24 days: quick to scan once, and most windows lie inside one


def _offset(zone: ZoneInfo, instant: int) -> int:
    return int((datetime.fromtimestamp(instant, zone).utcoffset() or timedelta()).total_seconds())


def _changes(zone: ZoneInfo, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Each instant at which the clocks change, with the new offset. No zone changes twice in a day."""
    before = _offset(zone, start)
    for high in range(start + DAY, end + DAY, DAY):
        if (after := _offset(zone, high)) != before:
            low = high - DAY
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if _offset(zone, middle) == before else (low, middle)
            yield high, after
            before = after


@lru_cache(maxsize=16_384)
def _stretches(timezone: str, block: int) -> tuple[tuple[int, int, int], ...]:
    """`(start, end, offset)`: an instant in `[start, end)` is a slot if a row names the time `instant + offset`.

    Both daylight saving rules live here. When clocks go forward, the old offset runs on for the length of the gap,
    which moves skipped times forward by it. When they go back, the new offset starts only after the repeated
    times, so those fire once, the first time.
    """
    zone = load_zone(timezone)
    block_start, block_end = block << BLOCK_BITS, (block + 1) << BLOCK_BITS
    start = block_start - 2 * DAY  # a change just before the block can reach into it
    offset = _offset(zone, start)
    found = []
    for change, new_offset in _changes(zone, start, block_end):
        found.append((start, change + max(new_offset - offset, 0), offset))
        start, offset = change + max(offset - new_offset, 0), new_offset
    found.append((start, block_end, offset))
    clipped = ((max(start, block_start), min(end, block_end), offset) for start, end, offset in found)
    return tuple(stretch for stretch in clipped if stretch[0] < stretch[1])


@lru_cache(maxsize=4096)  # many schedules are asked about one window, so it is converted once for each zone
def weeks(timezone: str, start: int, end: int) -> list[tuple[int, int, int, int]]:
    """`[start, end)` in pieces `(monday, low, high, offset)`, each holding those seconds of one local week."""
    pieces = []
    for block in range(start >> BLOCK_BITS, (end >> BLOCK_BITS) + 1):
        for low, high, offset in _stretches(timezone, block):
            low, high = max(low, start), min(high, end)
            if low < high:
                for monday in range(low - (low + offset + SINCE_MONDAY) % WEEK, high, WEEK):
                    pieces.append((monday, low - monday, high - monday, offset))
    return pieces
