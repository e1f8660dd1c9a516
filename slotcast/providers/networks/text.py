"""Finding links in a post, and comparing it with what a network gives back."""

import re
import unicodedata
from collections.abc import Iterator

from slotcast.schemas.text_length import links_in

_FULL_LINK = re.compile(
    r"(?i)(?<![a-z0-9])https?://[^\s<>\"“”«»\u3000-\u303f\uff00-\uffef\u2600-\u27bf\U0001f000-\U0001ffff]+"
)
_CLOSERS = {")": "(", "]": "["}
_NOISE = re.compile(r"https?://|[\s#@/\ufe0f]")


def full_links(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each link that has a scheme, without the punctuation of the sentence around it."""
    for found in _FULL_LINK.finditer(text):
        link = found[0]
        unpaired = {closer: link.count(closer) - link.count(opener) for closer, opener in _CLOSERS.items()}
        end = len(link)
        while (last := link[end - 1]) in ".,;:!?'’…" or unpaired.get(last, 0) > 0:
            unpaired[last] = unpaired.get(last, 0) - 1
            end -= 1
        if not link[:end].endswith("://"):
            yield found.start(), found.start() + end


def all_links(text: str) -> list[tuple[int, int]]:
    """Bare domains too, in the order of the text."""
    full = list(full_links(text))
    return sorted([*full, *links_in(blanked(text, full))])


def blanked(text: str, spans: list[tuple[int, int]]) -> str:
    """With spaces over these spans, so that every other position stays."""
    characters = list(text)
    for start, end in spans:
        characters[start:end] = " " * (end - start)
    return "".join(characters)


def gist(text: str) -> str:
    """A text without what networks change in it: spacing, case, schemes, and the signs of tags and mentions."""
    return _NOISE.sub("", unicodedata.normalize("NFC", text).casefold())
