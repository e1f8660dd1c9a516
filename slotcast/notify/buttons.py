"""The buttons under a message, and the data that they send back."""

import re
from typing import NamedTuple

from slotcast.content.model import content_of, version_of
from slotcast.runs.records import Run
from slotcast.store.states import RunStatus

REVIEW = {"approve": "Approve", "reject": "Reject", "regenerate": "Regenerate"}
BY_HAND = {"posted": "Mark as posted"}
_DATA = re.compile(rf"({'|'.join(REVIEW | BY_HAND)}):([0-9a-z]{{1,40}}):([0-9a-f]{{8}})")


class Choice(NamedTuple):
    action: str
    run_id: str
    version: str  # what the person saw


def of(run: Run) -> list[tuple[str, str]]:
    """Each button's label and data."""
    offered, version = REVIEW if run.status == RunStatus.READY_FOR_REVIEW else BY_HAND, version_of(content_of(run))
    return [(label, f"{action}:{run.id}:{version}") for action, label in offered.items()]


def read(data: str) -> Choice | None:
    found = _DATA.fullmatch(data)
    return Choice(*found.groups()) if found else None
