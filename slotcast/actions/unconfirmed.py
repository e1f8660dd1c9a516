"""A person's answer for a direct post whose outcome is unknown."""

from datetime import timedelta
from typing import Literal

from slotcast.accounts import directory, members
from slotcast.accounts.directory import Account
from slotcast.actions.decisions import lock_run
from slotcast.actions.linkedin import spelling
from slotcast.choices import Action, Bar
from slotcast.context import Context
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.withdrawals import changing
from slotcast.publish import direct, ledger
from slotcast.publish.direct import Prepared
from slotcast.publish.ledger import Publication
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.store.states import PubStatus, SendState
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError
from slotcast.support.reasons import Code, Reason

Answer = Literal["there", "again", "drop"]
PATIENCE = timedelta(hours=1)


def answer(ctx: Context, ref: str, account: str, said: Answer) -> list[str]:
    with changing(ctx) as change:
        conn, now = change.conn, lock_run(change, ref)
        now.require(Action.ANSWER)
        if said == "again":
            now.require_none(Bar.ALL_PAUSED)
        run = now.run
        for send in now.sends:
            pub = ledger.publication(conn, send.publication_id)
            if send.state == SendState.ASKED and spelling(account) in Account(pub.account_id, pub.account).spellings:
                ledger.change_send(conn, send, state=SendState.CLOSED)
                held = direct.details(conn, send_id=send.id)
                post = Prepared(send.text, send.media_keys, held.first_comment if held else None)
                return _ANSWERS[said](change, run, pub, post)
        raise ConflictError(Note(f"No post of {run.label} to {account} waits for an answer.", Step.LINKEDIN()))


def _is_there(change: Change, run: Run, pub: Publication, post: Prepared) -> list[str]:
    ledger.move(
        change.conn,
        run,
        pub,
        PubStatus.PUBLISHED,
        Reason(Code.BY_HAND, "A person saw it on LinkedIn."),
        published_at=pub.scheduled_at,
    )
    conclude(change.conn, change.ctx, run)
    comment = post.first_comment
    by_hand = [f"Slotcast does not know its id, so add the first comment by hand: {comment}"] if comment else []
    return [f"Marked the post to {pub.account} as published.", *by_hand]


def _send_again(change: Change, run: Run, pub: Publication, post: Prepared) -> list[str]:
    conn, now = change.conn, clock.now()
    known = directory.load(conn, run.owner_id)
    if (account := known.find(pub.account_id)).fault or known.is_paused(account):
        cause = (account.fault or ledger.ACCOUNT_PAUSED.text) if account in known.accounts else members.REMOVED
        raise ConflictError(f"{pub.account} cannot take it now. {cause}")
    ledger.move(conn, run, pub, PubStatus.PENDING, Reason(Code.STARTED, "Sent again by a person."), post_id=None)
    direct.schedule(conn, change.ctx, run, pub, post, now + PATIENCE)
    conclude(conn, change.ctx, records.change(conn, run, asked_at=now))
    return [f"The worker sends the post to {pub.account} again."]


def _drop(change: Change, run: Run, pub: Publication, post: Prepared) -> list[str]:
    ledger.move(
        change.conn,
        run,
        pub,
        PubStatus.FAILED,
        Reason(Code.DROPPED, "It did not go out, and a person chose to go without it."),
    )
    return [f"The post to {pub.account} will not be sent."]


_ANSWERS = {"there": _is_there, "again": _send_again, "drop": _drop}
