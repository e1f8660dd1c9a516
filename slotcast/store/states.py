"""The states of runs, publications, sends and jobs, and the moves between them. Values are stored, so none changes."""

from collections.abc import Collection, Mapping
from enum import StrEnum, auto


class RunStatus(StrEnum):
    ACCEPTED = auto()
    GENERATING = auto()
    GENERATED = auto()
    READY_FOR_REVIEW = auto()
    AWAITING_MANUAL_POST = auto()
    DRAFT = auto()
    POSTED = auto()  # handed over for every account; its publications say what came of that
    FAILED = auto()
    MISSED = auto()
    SKIPPED = auto()
    CANCELLED = auto()


class PubStatus(StrEnum):
    PENDING = auto()
    SENDING = auto()
    SCHEDULED = auto()
    PUBLISHED = auto()
    FAILED = auto()
    WITHDRAWN = auto()


class SendState(StrEnum):
    OPEN = auto()  # a request to PostFast whose outcome is unknown
    LIVE = auto()  # its post waits at PostFast
    HELD = auto()  # a direct post that Slotcast keeps until its time
    LEAVING = auto()  # a direct post whose request is under way
    ASKED = auto()  # a direct post that may be out, which only a person can say
    CLOSED = auto()  # nothing more can come of it


class JobStatus(StrEnum):
    QUEUED = auto()
    PROCESSING = auto()
    COMPLETED = auto()
    DEAD = auto()


R, P = RunStatus, PubStatus
WORKING = (R.ACCEPTED, R.GENERATING, R.GENERATED)
WAITING = (R.READY_FOR_REVIEW, R.AWAITING_MANUAL_POST, R.DRAFT)
# From any status, a run can be started again, made a draft, stopped, or found to be out after all.
FROM_ANY = (R.ACCEPTED, R.DRAFT, R.POSTED, R.SKIPPED, R.CANCELLED)

# Where each status may lead. The two kinds are kept apart because both have a `failed`.
MOVES: Mapping[type[StrEnum], Mapping[StrEnum, Collection[StrEnum]]] = {
    RunStatus: dict.fromkeys(RunStatus, FROM_ANY)
    | {
        R.ACCEPTED: (*FROM_ANY, R.GENERATING, R.READY_FOR_REVIEW, R.FAILED, R.MISSED),
        R.GENERATING: (*FROM_ANY, R.GENERATED, *WAITING, R.FAILED, R.MISSED),
        R.GENERATED: (*FROM_ANY, *WAITING, R.FAILED, R.MISSED),
        R.POSTED: (*FROM_ANY, *WAITING, R.FAILED),
        R.FAILED: (*FROM_ANY, R.READY_FOR_REVIEW),
        R.SKIPPED: (*FROM_ANY, *WAITING, R.FAILED),
        R.CANCELLED: (*FROM_ANY, R.FAILED),
    },
    PubStatus: {
        P.PENDING: (P.SENDING, P.SCHEDULED, P.PUBLISHED, P.FAILED, P.WITHDRAWN),
        P.SENDING: (P.PENDING, P.SCHEDULED, P.PUBLISHED, P.FAILED, P.WITHDRAWN),
        P.SCHEDULED: (P.SENDING, P.PUBLISHED, P.FAILED, P.WITHDRAWN),
        P.PUBLISHED: (P.FAILED, P.WITHDRAWN),  # only when a person takes back their own mark, or a thread's stop
        P.FAILED: (P.PENDING, P.SCHEDULED, P.PUBLISHED, P.WITHDRAWN),
        P.WITHDRAWN: (P.PENDING, P.SCHEDULED, P.PUBLISHED, P.FAILED),
    },
}


def require_move(old: StrEnum, new: StrEnum) -> None:
    """A move that the table lacks is a bug, which has to roll its transaction back. Staying put is always allowed."""
    if new != old and new not in MOVES[type(old)][old]:
        raise RuntimeError(f"{type(old).__name__} cannot move from {old} to {new}.")
