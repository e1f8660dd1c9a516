"""Which script an edit has turned into which, and whether it mends the text or makes another one.

A waiting run follows its script through an edit if the slides or posts are at least 75% the same and it stayed in
place, or 90% the same and it moved.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import OSA, Levenshtein

from slotcast.content.checks import UNSPACED, word_count
from slotcast.content.likeness import likeness, plain
from slotcast.schemas.content import Script

# How alike an edited script must be to count as a correction: where it stood, or moved as well.
CORRECTED, CORRECTED_AND_MOVED = 75, 90
NEARBY = 50  # changed scripts on each side that one is compared with, which bounds an edit of thousands
_PIECE = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[^\s\d])+")  # figures are left out


class _Changed(NamedTuple):
    key: str
    before: str  # the key of the unchanged script before it
    words: str
    rest: str


def _changed(scripts: dict[str, Script], others: dict[str, Script]) -> Iterator[_Changed]:
    """Each script that `others` lacks."""
    before = ""
    for key, script in scripts.items():
        if key in others:
            before = key
        else:
            words = plain(" ".join(script.texts or script.posts))
            yield _Changed(key, before, words, f"{script.title} {script.caption}")


def likely_edits(was: dict[str, Script], now: dict[str, Script]) -> list[tuple[str, str, str, str]]:
    """The old key, new key, old words and new words of each pair of scripts that are alike, the closest first."""
    added, ranked = list(_changed(now, was)), []
    for place, old in enumerate(_changed(was, now)):
        first = max(0, min(place, len(added)) - NEARBY)
        for new_place, new in enumerate(added[first : place + NEARBY], first):
            score = likeness(old.words, new.words)
            if score >= (CORRECTED if old.before == new.before else CORRECTED_AND_MOVED):
                rank = -score, -likeness(old.rest, new.rest), abs(place - new_place)
                ranked.append((rank, (old.key, new.key, old.words, new.words)))
    return [pair for _, pair in sorted(ranked)]


def _changed_words(old: list[str], new: list[str]) -> int:
    one, other = "".join(old), "".join(new)
    shorter = min(len(one), len(other))
    if OSA.distance(one, other) <= (2 if shorter >= 8 else 1 if shorter >= 3 else 0):  # a typo
        return 0
    if UNSPACED.search(one + other):
        return max(word_count(one), word_count(other))
    if len(old) == len(new) > 1:
        return sum(_changed_words([before], [after]) for before, after in zip(old, new, strict=True))
    return max(len(old), len(new))


def is_correction(old: str, new: str) -> bool:
    """Whether two `plain` texts differ only in figures, typos and at most one word."""
    before, after = _PIECE.findall(old), _PIECE.findall(new)
    kept = Levenshtein.opcodes(before, after).as_matching_blocks()  # the last one is empty, at the end of both
    changed = old_at = new_at = 0
    for block in kept:
        changed += _changed_words(before[old_at : block.a], after[new_at : block.b])
        old_at, new_at = block.a + block.size, block.b + block.size
    return changed <= 1
