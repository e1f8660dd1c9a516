"""The two ways to an account, behind one interface. Neither loads HTTP code until it has something to send."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Protocol

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.accounts.directory import Account
from slotcast.context import Context
from slotcast.providers.errors import OutcomeUnknown, ProviderDown
from slotcast.publish import ledger
from slotcast.publish.direct import DirectPublisher
from slotcast.publish.handover import Handover, Message
from slotcast.publish.ledger import Publication
from slotcast.support.errors import PermanentError, SlotcastError, TransientError, WaitError


class Publisher(Protocol):
    def hand_over(self, handover: Handover, pub: Publication, message: Message) -> None:
        """See to it that the post goes out at the run's time, and record it as `scheduled`."""

    def settle(self, run_id: str) -> None:
        """Find out what became of the run's sends. Safe at any moment, in any number of processes, with no lease."""


def publisher(ctx: Context, direct: bool) -> Publisher:
    if direct:
        return DirectPublisher(ctx)
    from slotcast.publish.via_postfast import PostFastPublisher

    return PostFastPublisher(ctx)


def settle(ctx: Context, run_id: str) -> None:
    """Direct posts come first, since nothing outside can hold them up."""
    with ctx.db.connect() as conn:
        ways = {send.direct for send in ledger.sends_of(conn, run_id)}
    for direct in sorted(ways, reverse=True):
        publisher(ctx, direct).settle(run_id)


def reach(ctx: Context, run_id: str, names: Sequence[str]) -> tuple[list[Account], WaitError | TransientError | None]:
    """The accounts to post to now, and why PostFast's have to wait if they do. It never holds up a direct one."""
    with ctx.db.connect() as conn:
        known = directory.load_for(conn, ctx.owner, names)
        pubs, open_sends = ledger.publications_of(conn, run_id), ledger.sends_of(conn, run_id)
    unsettled = {send.publication_id for send in open_sends}
    handed = {pub.account_id for pub in pubs if pub.reached_postfast or pub.id in unsettled}

    def one_way(found: Sequence[Account]) -> list[Account]:
        """The direct one, unless PostFast has the post already."""
        return [each.at_postfast if each.at_postfast and each.at_postfast.id in handed else each for each in found]

    targets = one_way(known.resolve(names))
    if targets and all(each.direct for each in targets):
        return targets, None
    try:
        return one_way(directory.current(ctx, postfast_for(ctx), names).resolve(names)), None
    except (PermanentError, WaitError, TransientError) as error:
        if not any(each.direct for each in targets):
            raise
        if isinstance(error, PermanentError):
            return [each if each.direct else replace(each, barred_by=error.reason) for each in targets], None
        return [each for each in targets if each.id in known.ids], error


def send_all(handover: Handover, targets: Sequence[Account], postfast_away: SlotcastError | None) -> None:
    """Send what is still unsent. Raises the most pressing reason to come back, after trying every account."""
    setbacks = list(_send_through(handover, True, [account for account in targets if account.direct]))
    if postfast_away:
        setbacks.append(postfast_away)
    else:
        setbacks += _send_through(handover, False, directory.via_postfast(targets))
    if setbacks:
        raise min(setbacks, key=lambda error: getattr(error, "seconds", None) or 0)


def _send_through(handover: Handover, direct: bool, targets: Sequence[Account]) -> Iterator[SlotcastError]:
    if not targets:
        return
    through, run_id = publisher(handover.ctx, direct), handover.run.id
    through.settle(run_id)
    with handover.ctx.db.connect() as conn:
        unsent = {pub.account_id: pub for pub in ledger.publications_of(conn, run_id) if pub.status in ledger.UNSENT}
    for account in (account for account in targets if account.id in unsent):
        try:
            _send(handover, through, unsent[account.id], account)
        except PermanentError as error:
            handover.refused(unsent[account.id], error)
        except (WaitError, TransientError) as error:
            yield error
            if isinstance(error, ProviderDown) and not isinstance(error, OutcomeUnknown):
                return


def _send(handover: Handover, through: Publisher, pub: Publication, account: Account) -> None:
    handover.ctx.db.call(handover.require_clear, pub)
    if why := account.obstacle:
        raise PermanentError(why.text).about(why.code, why.target)
    through.hand_over(handover, pub, handover.compose(account))
