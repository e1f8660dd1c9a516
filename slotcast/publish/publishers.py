"""The two ways to an account, behind one interface. Neither loads HTTP code until it has something to send."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from slotcast.context import Context
from slotcast.errors import PermanentError, TransientError, WaitError
from slotcast.publish import accounts, ledger
from slotcast.publish.accounts import Account
from slotcast.publish.ledger import Publication

if TYPE_CHECKING:
    from slotcast.publish.sending import Handover, Message


class Publisher(Protocol):
    def hand_over(self, handover: "Handover", pub: Publication, message: "Message") -> None:
        """See to it that the post goes out at the run's time, and record it as `scheduled`."""

    def settle(self, run_id: str) -> None:
        """Find out what became of the run's sends. Safe at any moment, in any number of processes, with no lease."""


def publisher(ctx: Context, direct: bool) -> Publisher:
    if direct:
        from slotcast.publish.direct import DirectPublisher

        return DirectPublisher(ctx)
    from slotcast.publish.via_postfast import PostFastPublisher

    return PostFastPublisher(ctx)


def settle(ctx: Context, run_id: str) -> None:
    """Direct posts come first, since nothing outside can hold them up."""
    with ctx.db.connect() as conn:
        ways = {send.direct for send in ledger.sends_of(conn, run_id)}
    for direct in sorted(ways, reverse=True):
        publisher(ctx, direct).settle(run_id)


def reach(ctx: Context, names: Sequence[str]) -> tuple[list[Account], WaitError | TransientError | None]:
    """The accounts to post to now, and why PostFast's have to wait if they do. It never holds up a direct one."""
    with ctx.db.connect() as conn:
        known = accounts.directory(conn, ctx.owner)
    targets = known.resolve(names)
    if targets and all(each.direct for each in targets):
        return targets, None
    from slotcast.publish.client import postfast_for

    try:
        return accounts.current(ctx, postfast_for(ctx), names).resolve(names), None
    except (PermanentError, WaitError, TransientError) as error:
        if not any(each.direct for each in targets):
            raise
        if isinstance(error, PermanentError):
            return [each if each.direct else replace(each, barred_by=error.reason) for each in targets], None
        return [each for each in targets if each in known.accounts], error
