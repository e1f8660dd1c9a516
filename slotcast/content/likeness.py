"""How alike two texts are, in any writing system."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex
from rapidfuzz import fuzz, process

SAME_HOOK = 85
SAME_POST = 75


def plain(text: str) -> str:
    """Letters, marks and digits only, in one case, with single spaces."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(regex.findall(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*", folded)) or folded


def likeness(one: str, other: str) -> float:
    """From 0 to 100, by characters, since not every language puts spaces between words."""
    return fuzz.ratio(one, other)


def nearest(text: str, others: Sequence[str], at_least: float) -> int | None:
    """The place of the text with the greatest `likeness`, if that is high enough."""
    found = process.extractOne(text, others, scorer=fuzz.ratio, score_cutoff=at_least)
    return found[2] if found else None


def repeated(text: str, earlier: Iterable[str], *, own_hook: bool) -> str | None:
    """The first line of an earlier text that this one repeats. A text is its slides or posts, one a line.

    `own_hook` says that the model chose the opening line, so that repeating it alone is a fault too.
    """
    hook, whole = plain(text.partition("\n")[0]), plain(text)
    for old in earlier:
        old_hook = old.partition("\n")[0]
        if likeness(whole, plain(old)) >= SAME_POST or (own_hook and likeness(hook, plain(old_hook)) >= SAME_HOOK):
            return old_hook
    return None
