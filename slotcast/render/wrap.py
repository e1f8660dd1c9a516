"""Where a paragraph breaks into lines of even length."""

from collections.abc import Callable
from itertools import accumulate

import regex

Measure = Callable[[str], float]

_BREAK = regex.compile(
    r"""
    (?<=[ \u200b\u3000])(?![ !?:;»])(?<!«[ ])            # after a space, but not inside French punctuation
    | (?<=\p{L}{2}[-—/])(?=\p{L}{2})
    | (?<=[\p{Han}\p{Hiragana}、。，！？：；）」』》])(?=[\p{Han}\p{Katakana}（「『《])(?!々)
    | (?<=[、。，！？：；])(?=[\p{L}\p{N}])
    | (?<=\p{Han})(?=[A-Za-z0-9]) | (?<=[A-Za-z])(?=\p{Han})
    | (?<=\p{Thai})(?<![เ-ไ])(?=[เ-ไ]) | (?<=[ะำๆ])(?=[ก-ฮ])  # Thai has no spaces; these always start a syllable
    """,
    regex.VERBOSE,
)
_CHARACTER = regex.compile(r"[（「『《]*\X[ 、。，！？：；）」』》ーっゃゅょッャュョ]{0,3}")
_PAUSE = regex.compile(r"[.,:;!?…、。，！？：；،؟।] ?$")
_COMPOUND = regex.compile(r"\p{Han}{2}")


def words(paragraph: str) -> list[str]:
    """The pieces between which a line may break, each with the space that follows it."""
    return [word for word in _BREAK.split(paragraph) if word]


def split_wide(pieces: list[str], measure: Measure, width: float) -> list[str]:
    """Let any piece that is wider than a line break between its characters."""
    return [
        part for piece in pieces for part in (_CHARACTER.findall(piece) if measure(piece.rstrip()) > width else [piece])
    ]


def _penalty(before: str, after: str) -> float:
    """Readers expect a break at punctuation, and not between two Han characters that may be one word."""
    if _PAUSE.search(before):
        return -0.2
    return 0.08 if _COMPOUND.match(before[-1] + after[0]) else 0


def wrap(pieces: list[str], measure: Measure, width: float) -> list[str]:
    """The fewest lines no wider than `width`, as even as they can be."""
    inked = [measure(piece.rstrip()) for piece in pieces]
    spaces = [measure(" ") if piece[-1].isspace() else 0 for piece in pieces]
    starts = [0, *accumulate(ink + space for ink, space in zip(inked, spaces, strict=True))]
    best: list[tuple[float, int]] = [(0, 0)]  # for each end: the least cost, and where its last line starts
    for end in range(1, len(pieces) + 1):
        fixed = 2 + (_penalty(pieces[end - 1], pieces[end]) if end < len(pieces) else 0)
        options: list[tuple[float, int]] = []
        for start in reversed(range(end)):
            slack = 1 - (starts[end] - starts[start] - spaces[end - 1]) / width
            if slack < 0 and options:
                break
            options.append((best[start][0] + fixed + slack**2, start))
        best.append(min(options))
    lines, end = [], len(pieces)
    while end:
        start = best[end][1]
        lines.append("".join(pieces[start:end]).strip())
        end = start
    return lines[::-1]
