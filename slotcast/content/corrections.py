"""Whether an edit mends a text or makes another one."""

import re

from slotcast.content.checks import UNSPACED, word_count

_PIECE = re.compile(rf"{UNSPACED.pattern}|(?:(?!{UNSPACED.pattern})[^\s\d])+")  # figures are left out


def _changed_words(old: list[str], new: list[str]) -> int:
    from rapidfuzz.distance import OSA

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
    from rapidfuzz.distance import Levenshtein

    before, after = _PIECE.findall(old), _PIECE.findall(new)
    kept = Levenshtein.opcodes(before, after).as_matching_blocks()  # the last one is empty, at the end of both
    changed = old_at = new_at = 0
    for block in kept:
        changed += _changed_words(before[old_at : block.a], after[new_at : block.b])
        old_at, new_at = block.a + block.size, block.b + block.size
    return changed <= 1
