"""A thread goes out only if every one of its accounts can take it. Otherwise a person posts it."""

from collections.abc import Sequence

from slotcast.accounts.directory import Account
from slotcast.content.model import RunContent


def threadless(content: RunContent, targets: Sequence[Account]) -> list[Account]:
    """Those that would get a thread, and take none."""
    return [each for each in targets if len(content.texts_for(each.platform)) > 1 and not each.takes_threads]


def stays_draft(content: RunContent, targets: Sequence[Account]) -> bool:
    return bool(threadless(content, targets)) if targets else len(content.posts) > 1
