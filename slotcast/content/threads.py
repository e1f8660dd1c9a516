"""Cutting a long text into a thread, and who can post one. Unless every one of its accounts can, a person posts it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence

import regex

from slotcast.accounts.directory import Account
from slotcast.content.model import RunContent
from slotcast.schemas.parts import MOST_POSTS
from slotcast.support.advice import Note, Step


def threadless(content: RunContent, targets: Sequence[Account]) -> list[Account]:
    """Those that would get a thread, and take none."""
    return [each for each in targets if len(content.texts_for(each.platform)) > 1 and not each.takes_threads]


def stays_draft(content: RunContent, targets: Sequence[Account]) -> bool:
    return bool(threadless(content, targets)) if targets else len(content.posts) > 1


def why_no_thread(stuck: Sequence[Account]) -> str:
    if own := [each.name for each in stuck if each.direct]:
        return f"{', '.join(own)} cannot take a thread."
    from slotcast.providers.networks import NETWORKS

    possible = (each.platform for each in stuck if each.platform in NETWORKS and NETWORKS[each.platform].limits.threads)
    way = (platform := next(possible, None)) and Note("A direct connection can.", Step.CONNECT(platform))
    return Note(f"PostFast cannot post a thread to {', '.join(each.name for each in stuck)}.", way)


# The best place to cut comes first: a paragraph, a line, a sentence, a clause, a word.
_BREAKS = [
    re.compile(pattern) for pattern in (r"\n\s*\n", r"\n", r"[.!?…][\"'”’)]*\s|[。！？]", r"[,;:—]\s|[、，；]", r"\s")
]
_AHEAD = 20  # times the room, in characters. A long link can count as a short one


def split(text: str, length: Callable[[str], int], room: int) -> list[str]:
    """Posts that each fit, with every word kept. It stops at one more than a thread can have."""
    posts: list[str] = []
    while (text := text.strip()) and len(posts) <= MOST_POSTS:
        cut = _cut(text, length, room)
        posts.append(text[:cut].rstrip())
        text = text[cut:]
    return posts


def _cut(text: str, length: Callable[[str], int], room: int) -> int:
    head = text[: room * _AHEAD]
    if head == text and length(text) <= room:
        return len(text)

    def last_that_fits(ends: list[int]) -> int:
        return [0, *ends][bisect_right(ends, room, key=lambda end: length(head[:end].rstrip()))]

    cuts = [last_that_fits([found.end() for found in each.finditer(head)]) for each in _BREAKS]
    if furthest := max(cuts):
        return next(cut for cut in cuts if cut > furthest // 3)  # no better break is worth a stub of a post
    return last_that_fits([found.end() for found in regex.finditer(r"\X", head)]) or 1
