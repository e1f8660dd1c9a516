"""The one word that a person sees for a slot, from its run's status and its publications."""

from collections.abc import Collection
from typing import Literal

from slotcast.store.states import WORKING
from slotcast.support.reasons import Code

State = Literal[
    "free",  # a slot of a queue that has no post
    "planned",
    "nothing_to_post",
    "left_out",  # by an account's own cap or ramp
    "generating",
    "needs_action",
    "draft",
    "scheduled",
    "published",
    "failed",
    "missed",
    "skipped",
    "cancelled",
    "withdrawing",
]

_BY_STATUS: dict[str, State] = {
    **dict.fromkeys(WORKING, "generating"),
    "ready_for_review": "needs_action",
    "awaiting_manual_post": "needs_action",
    "draft": "draft",
    "failed": "failed",
    "missed": "missed",
    "skipped": "skipped",
    "cancelled": "cancelled",
}


def state_of(status: str, publications: Collection[str], lingers: bool = False, code: str | None = None) -> State:
    """`publications` are their statuses. Of several accounts, the one that is worst off decides.

    A post that `lingers` at PostFast is not called stopped, since it may still go out.
    """
    state = _state_of(status, publications)
    if lingers and state in {"skipped", "cancelled"}:
        return "withdrawing"
    return "left_out" if code == Code.LEFT_OUT and state == "cancelled" else state


def _state_of(status: str, publications: Collection[str]) -> State:
    if status != "posted":
        return _BY_STATUS[status]
    if "failed" in publications:
        return "failed"
    if "scheduled" in publications or "sending" in publications or "pending" in publications:
        return "scheduled"
    return "published" if "published" in publications else "cancelled"
