"""Changes take effect at once: their posts are deleted at PostFast before the command returns.

The nearest goes first, and a job keeps trying what is left, more often as its time nears. A run that replaces another
sends nothing until the other's posts are gone. A worker without POSTFAST_API_KEY raises one alert per post and leaves
the withdrawal waiting, until 30 minutes after the post's time, for the next worker that has the key.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection

from slotcast.accounts.directory import OutOfReach
from slotcast.context import Context
from slotcast.lifecycle import capping
from slotcast.lifecycle.change import Change, begin_change
from slotcast.lifecycle.follow_up import settle
from slotcast.publish import ledger
from slotcast.publish.ledger import Publication
from slotcast.store.states import PubStatus
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import SlotcastError
from slotcast.support.reasons import Code


@contextmanager
def changing(ctx: Context) -> Iterator[Change]:
    """Commit the change, then withdraw its posts. Each also has a job by then, in case this process cannot."""
    with begin_change(ctx) as change:
        yield change
        capping.conclude(change)
    trouble = ""
    try:
        nearest_first = sorted(change.withdrawn, key=lambda pub: pub.scheduled_at or clock.now())
        # What has failed before comes last, so that it cannot hold up the rest.
        for run_id in dict.fromkeys(pub.run_id for pub in [*nearest_first, *change.left_over]):
            try:
                settle(ctx, run_id)
            except OutOfReach as error:  # the other posts may well be within it
                trouble = f" {error}"
    except SlotcastError as error:
        trouble = f" {error}"
    if tried := [*change.withdrawn, *change.left_over]:
        with ctx.db.connect() as conn:
            change.notes += filter(None, (_outcome(conn, pub, trouble, pub.id in change.resent) for pub in tried))


def _outcome(conn: Connection, before: Publication, trouble: str, resent: bool) -> str | None:
    pub = ledger.publication(conn, before.id)
    left = [send for send in ledger.sends_of(conn, pub.run_id) if send.publication_id == pub.id and not send.wanted]
    post = f"the post to {pub.account}" + (f" for {clock.show(before.scheduled_at)}" if before.scheduled_at else "")
    if pub.code == Code.CUT_SHORT:
        leaving = " One more was being sent; an alert follows if it went out." if left else ""
        return Note(f"Too late to withdraw all of {post}. {pub.reason}{leaving}", Step.SEND_REST(pub.run_id))
    if pub.status == PubStatus.PUBLISHED:
        return f"Too late to withdraw {post}: it is already published."
    if pub.status == PubStatus.FAILED:
        return f"It may have been too late to withdraw {post}. {pub.reason}"
    if any(send.direct for send in left):
        return f"It may have been too late to withdraw {post}: it was being sent. An alert follows if it went out."
    if left and (trouble or any(send.stray for send in left)):
        return f"Could not withdraw {post} yet.{trouble} The worker keeps trying; to be sure, delete it in PostFast."
    if left:
        return (
            f"Stopped {post} while it was being sent, and PostFast does not list it yet. The worker deletes it if it "
            "turns up in time, and an alert follows if it goes out."
        )
    return None if resent else f"Withdrew {post}."
