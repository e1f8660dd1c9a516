"""Where a paragraph breaks into lines of even length.

A word that is too wide shrinks the text by up to a fifth of the style's size. Past that it is hyphenated, at its soft
hyphens or by Pyphen's dictionary, unless it is a link, handle or hashtag. A number at the start of a line stays with
its word.
"""

from collections.abc import Callable
from functools import cache, partial
from itertools import accumulate, pairwise

import budoux
import pyphen
import regex

Measure = Callable[[str], float]

SOFT_HYPHEN = "\xad"
UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]")
_BREAK = regex.compile(
    r"""
    (?<=[ \u200b\u3000])(?![ !?:;»])(?<!«[ ])            # after a space, but not inside French punctuation
    | (?<=\p{L}{2}[-—])(?=\p{L}{2})
    | (?<=\p{L}\xad)(?=\p{L})
    | (?<=[、。，！？：；])(?=[\p{L}\p{N}（「『《])
    """,
    regex.VERBOSE,
)
_INSIDE_PHRASE = regex.compile(
    r"(?<=/)(?=\w)|(?<=\p{Hiragana})(?=[\p{Han}\p{Katakana}])|(?<=[\p{Katakana}ー])(?=\p{Han})"
)
_PHRASE_START = regex.compile(r"(?<![（「『《 ])(?![ーっゃゅょッャュョ々ๆ])[\p{L}\p{N}（「『《]")
_CHARACTER = regex.compile(r"[（「『《]*\X[ \xad、。，！？：；）」』》ーっゃゅょッャュョ]{0,3}")
_PAUSE = regex.compile(r"[.,:;!?…、。，！？：；،؟।] ?$")
_NUMBER = regex.compile(r"[#№]?\d{1,3}[.):、．]? ?")
_LETTERS = regex.compile(r"[\p{Latin}\p{Cyrillic}\p{Greek}]{7,}")
_ADDRESS = regex.compile(r"[@#_]\p{L}|\p{L}[./]\p{L}")
_JOINT = regex.compile(
    r"(ungs|[kh]eits|schafts|ions|täts|beits)\xad", regex.IGNORECASE
)  # where the parts of a German word meet
_PHRASES = {
    "ja": budoux.load_default_japanese_parser,
    "th": budoux.load_default_thai_parser,
    "zh-cn": budoux.load_default_simplified_chinese_parser,
    "zh-tw": budoux.load_default_traditional_chinese_parser,
}


@cache
def _phrases(language: str) -> budoux.Parser:
    return _PHRASES[language]()


@cache
def _syllables(language: str) -> pyphen.Pyphen:
    """Without a dictionary of its own, a language gets Italian's, which breaks at plain syllables."""
    name = "en_US" if language == "en" else pyphen.language_fallback(language) or "it"
    return pyphen.Pyphen(lang=name, left=3, right=3)


def words(paragraph: str, language: str = "en") -> list[str]:
    """The pieces between which a line may break, each with the space that follows it."""
    ends = {found.end() for found in _BREAK.finditer(paragraph)}
    if language in _PHRASES:
        for end in accumulate(map(len, _phrases(language).parse(paragraph))):
            if UNSPACED.search(paragraph[end - 1 : end + 1]) and _PHRASE_START.match(paragraph, end):
                ends.add(end)
    pieces = [paragraph[start:end] for start, end in pairwise(sorted({0, *ends, len(paragraph)}))]
    if len(pieces) > 1 and _NUMBER.fullmatch(pieces[0]):
        pieces[:2] = [pieces[0] + pieces[1]]
    return pieces


def can_hyphenate(piece: str) -> bool:
    """A hyphen would change a link, a handle or a hashtag."""
    return bool(_LETTERS.search(piece)) and not _ADDRESS.search(piece)


def inked(piece: str) -> str:
    """A piece as it shows at the end of a line."""
    return piece.rstrip().replace(SOFT_HYPHEN, "") + "-" * piece.endswith(SOFT_HYPHEN)


def split_wide(pieces: list[str], measure: Measure, width: float, language: str = "en") -> list[str]:
    """Break any piece that is wider than a line, by the gentlest way that is enough."""
    ways: list[Callable[[str], list[str]]] = [
        partial(_at_joints, language=language),
        partial(_at_syllables, language=language),
        _INSIDE_PHRASE.split,
        _CHARACTER.findall,
    ]
    for split in ways:
        pieces = [part for piece in pieces for part in (split(piece) if measure(inked(piece)) > width else [piece])]
    return pieces


def _at_syllables(piece: str, language: str) -> list[str]:
    if can_hyphenate(piece):
        piece = _LETTERS.sub(lambda word: _syllables(language).inserted(word[0], SOFT_HYPHEN), piece)
    return regex.split("(?<=\xad)(?=.)", piece)


def _at_joints(piece: str, language: str) -> list[str]:
    parts = [""]
    for syllable in _at_syllables(piece, language):
        if _JOINT.search(parts[-1]):
            parts.append("")
        parts[-1] = parts[-1].removesuffix(SOFT_HYPHEN) + syllable
    return parts


def _penalty(before: str, after: str) -> float:
    """Readers expect a break at punctuation, and not inside a word, after a number or before a closing emoji."""
    if before.endswith(SOFT_HYPHEN) or not any(map(str.isalnum, after)):
        return 0.5
    if _NUMBER.fullmatch(before):
        return 0.03
    return -0.2 if _PAUSE.search(before) else 0


def wrap(pieces: list[str], measure: Measure, width: float) -> list[str]:
    """The fewest lines no wider than `width`, as even as they can be."""
    last = [measure(inked(piece)) for piece in pieces]
    inner = [measure(piece.rstrip().replace(SOFT_HYPHEN, "")) + measure(" ") * piece[-1].isspace() for piece in pieces]
    starts = [0, *accumulate(inner)]
    best: list[tuple[float, int]] = [(0, 0)]  # for each end: the least cost, and where its last line starts
    for end in range(1, len(pieces) + 1):
        fixed = 2 + (_penalty(pieces[end - 1], pieces[end]) if end < len(pieces) else 0)
        options: list[tuple[float, int]] = []
        for start in reversed(range(end)):
            slack = 1 - (starts[end - 1] - starts[start] + last[end - 1]) / width
            if slack < 0 and options:
                break
            stranded = start == end - 1 and _NUMBER.fullmatch(pieces[start])
            options.append((best[start][0] + fixed + slack**2 + (3 if stranded else 0), start))
        best.append(min(options))
    lines, end = [], len(pieces)
    while end:
        start = best[end][1]
        lines.append(inked("".join(pieces[start:end])).strip())
        end = start
    return lines[::-1]
