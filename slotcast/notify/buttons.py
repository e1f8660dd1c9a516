"""The buttons under a message, and the data that they send back."""

import re
from datetime import timedelta
from typing import NamedTuple

from slotcast.choices import Action, Standing
from slotcast.content.model import version_of

REVIEW = {"approve": "Approve", "reject": "Reject", "regenerate": "Regenerate"}
BY_HAND = {"posted": "Mark as posted"}
UNDO = {"reopen": "Undo"}
ACTIONS = {name: Action(name) for name in REVIEW | UNDO} | {"posted": Action.MARK_PUBLISHED}
ANSWER = "answer"  # the channel on record for a message with Undo
UNDO_FOR = timedelta(hours=1)
_DATA = re.compile(rf"({'|'.join(REVIEW | BY_HAND | UNDO)}):([0-9a-z]{{1,40}}):([0-9a-f]{{8}})")


class Choice(NamedTuple):
    action: str
    run_id: str
    version: str  # what the person saw


def of(now: Standing) -> list[tuple[str, str]]:
    """Each button's label and data."""
    run, labels = now.run, BY_HAND if now.by_hand else REVIEW
    if labels is REVIEW and not run.scheduled_for:
        labels = labels | {"approve": "Post now"}
    return offered(now, labels)


def offered(now: Standing, labels: dict[str, str]) -> list[tuple[str, str]]:
    seen = f"{now.run.id}:{version_of(now.content)}"
    return [(label, f"{name}:{seen}") for name, label in labels.items() if not now.bar(ACTIONS[name])]


def read(data: str) -> Choice | None:
    found = _DATA.fullmatch(data)
    return Choice(*found.groups()) if found else None
