"""A person's answer for a direct post whose outcome is unknown."""

from datetime import timedelta
from typing import Literal

from slotcast.accounts import connections, directory
from slotcast.actions.decisions import lock_run
from slotcast.actions.networks import means
from slotcast.choices import Action, Bar
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.withdrawals import changing
from slotcast.providers.networks.seam import Posted
from slotcast.publish import ledger
from slotcast.publish.direct_post import DirectPost
from slotcast.runs import records
from slotcast.schemas.views import Notes
from slotcast.store.states import PubStatus, SendState
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

Answer = Literal["there", "again", "drop"]
PATIENCE = timedelta(hours=1)


@needs(Role.REVIEWER)
def answer(ctx: Context, platform: str, ref: str, account: str, said: Answer) -> Notes:
    with changing(ctx) as change:
        conn, now = change.conn, lock_run(change, ref)
        now.require(Action.ANSWER)
        if said == "again":
            now.require_none(Bar.ALL_PAUSED)
        run = now.run
        for send in now.sends:
            pub = ledger.publication(conn, send.publication_id)
            if send.state == SendState.ASKED and means(platform, account, pub.account_id, pub.account):
                return Notes(notes=_ANSWERS[said](change, DirectPost.load(conn, ctx, run, send.id)))
        raise ConflictError(Note(f"No post of {run.label} to {account} waits for an answer.", Step.NETWORK(platform)))


def _is_there(change: Change, post: DirectPost) -> list[str]:
    """Nothing can reply to a part whose id is unknown, so the rest is left to the person."""
    conn, pub, at = change.conn, post.pub, post.pub.scheduled_at or clock.now()
    post.change_part(post.part, posted=Posted(id=None, url=None, at=at))
    post.enter(SendState.CLOSED)
    whole = post.parts.thread[-1].posted
    seen = f"A person saw it on {post.network.name}."
    reason = Reason(Code.BY_HAND, seen if whole else f"{seen} {ledger.progress(conn, pub)} Add the rest by hand.")
    ids = {"published_at": pub.published_at or at, "post_id": pub.platform_post_id or ledger.UNCONFIRMED}
    ledger.move(conn, post.run, pub, PubStatus.PUBLISHED, reason, **ids)
    conclude(conn, change.ctx, post.run)
    by_hand = [
        f"Slotcast does not know its id, so add the {post.name_of(part)} by hand: {part.content.text}"
        for part in post.parts.unsent
    ]
    return [f"Marked the post to {pub.account} as published.", *by_hand]


def _send_again(change: Change, post: DirectPost) -> list[str]:
    conn, pub, now = change.conn, post.pub, clock.now()
    known = directory.load(conn, pub.owner_id)
    if (account := known.find(pub.account_id)).fault or known.is_paused(account):
        connected = account in known.accounts
        cause = (account.fault or ledger.ACCOUNT_PAUSED.text) if connected else connections.removed(pub.account_id)
        raise ConflictError(Note(f"{pub.account} cannot take it now.", cause))
    post.enter(SendState.HELD, wanted=True, scheduled_at=(at := max(post.send.scheduled_at, now)))
    post.change(deadline=max(post.held.deadline, at + PATIENCE))
    again = Reason(Code.STARTED, "Sent again by a person.")
    ledger.move(conn, post.run, pub, PubStatus.SCHEDULED, again, post_id=None, scheduled_at=at)
    post.start_job(post.ready_by)
    conclude(conn, change.ctx, records.change(conn, post.run, asked_at=now))
    return [f"The worker sends the post to {pub.account} again."]


def _drop(change: Change, post: DirectPost) -> list[str]:
    post.enter(SendState.CLOSED, wanted=False)
    if post.pub.begun:
        post.finish(ledger.cut_short(change.conn, post.pub))
        conclude(change.conn, change.ctx, post.run)
        return [f"The rest of the thread will not be sent to {post.pub.account}."]
    dropped = Reason(Code.DROPPED, "It did not go out, and a person chose to go without it.")
    ledger.move(change.conn, post.run, post.pub, PubStatus.FAILED, dropped)
    return [f"The post to {post.pub.account} will not be sent."]


_ANSWERS = {"there": _is_there, "again": _send_again, "drop": _drop}
