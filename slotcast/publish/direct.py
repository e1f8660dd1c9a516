"""LinkedIn cannot schedule, so Slotcast holds a direct post itself: prepared ahead, with a job for its time.

Its send is `held`, then `leaving` while the request is on its way, then `closed`. LinkedIn cannot be read back either,
so a send whose outcome is unknown becomes `asked`, and only a person's answer or a late reply closes it.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, Select, func, insert, select, update

from slotcast.accounts import members
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.providers.errors import BadKey
from slotcast.publish import ledger, stoppages, timing
from slotcast.publish.handover import Handover, Message
from slotcast.publish.ledger import Publication, Send
from slotcast.runs import causes, notices, records, work
from slotcast.runs.records import Run
from slotcast.schemas.platforms import post_faults
from slotcast.store.states import PubStatus, RunStatus, SendState
from slotcast.store.tables import publications, runs, sends
from slotcast.store.tables.direct import direct_posts, restores
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code, Reason

CRASHED = "Its worker stopped while sending it."
RESTORED = "Slotcast was restored from a backup, and the old install may have published it."


class Prepared(NamedTuple):
    text: str
    images: list[str]  # LinkedIn's ids
    first_comment: str | None


@dataclass(frozen=True)
class DirectPublisher:
    ctx: Context

    def hand_over(self, handover: Handover, pub: Publication, message: Message) -> None:
        images = self._upload(pub, message)
        with handover.recording(pub) as found:
            if found:
                conn, run, pub = found
                schedule(
                    conn, self.ctx, run, pub, Prepared(message.text, images, message.first_comment), handover.deadline
                )

    def settle(self, run_id: str) -> None:
        """Take over from a job that has died, or from a worker that never came back from its request."""
        with records.locked(self.ctx, run_id) as (conn, run):
            for send in ledger.sends_of(conn, run_id):
                if send.state == SendState.LEAVING and timing.next_look(send, self.ctx.functions.worker) <= clock.now():
                    ask(conn, self.ctx, run, send, CRASHED)
                elif send.state == SendState.HELD and may_leave(conn, self.ctx, run, send):
                    ledger.change_send(conn, send, looked_at=clock.now())

    def _upload(self, pub: Publication, message: Message) -> list[str]:
        video, files = message.content_type.startswith("video/"), message.files
        faults = post_faults(
            "linkedin",
            text=message.text,
            first_comment=message.first_comment,
            images=len(files),
            video=video,
            direct=True,
        )
        if faults:
            raise PermanentError(f"It cannot be posted: {'; '.join(faults)}.")
        read_at, member = clock.now(), members.member_id(pub.account_id)
        linkedin = members.client_for(self.ctx, pub.account_id)
        try:
            return [linkedin.upload(member, self.ctx.media.get(key), message.content_type) for key in files]
        except BadKey as error:  # the run's own alert tells of it
            with self.ctx.db.connect() as conn:
                members.refused(conn, pub.owner_id, pub.account_id, str(error), read_at)
            raise PermanentError(Note(error, members.RECONNECT)).about(error.code) from None


def schedule(conn: Connection, ctx: Context, run: Run, pub: Publication, post: Prepared, deadline: datetime) -> None:
    """Keep the post for the run's time, or for now if that has passed."""
    now, limits = clock.now(), ctx.functions.worker
    at = max(run.scheduled_for or now, now)
    send = ledger.open_send(conn, run, pub, SendState.HELD, at, post.text, post.images)
    queue.restart(conn, job := work.publish_job(run, send.id, at), limits.max_attempts)
    held = {"send_id": send.id, "owner_id": run.owner_id, "job_id": job.id, "prepared_at": now}
    comment = {"first_comment": post.first_comment, "comment_state": "waiting" if post.first_comment else None}
    conn.execute(insert(direct_posts).values(deadline=max(deadline, at + timing.margin(limits)), **held, **comment))
    may_leave(conn, ctx, run, send)  # a question is better asked now than at the post's time


def details(conn: Connection, **which: object) -> Row[Any] | None:
    return conn.execute(select(direct_posts).filter_by(**which)).first()


def change(conn: Connection, send: Send, **values: Any) -> None:
    conn.execute(update(direct_posts).filter_by(send_id=send.id).values(values))


def was_in_doubt(conn: Connection, publication_id: int) -> bool:
    asked = select(sends.c.id).join(direct_posts, direct_posts.c.send_id == sends.c.id)
    asked = asked.where(sends.c.publication_id == publication_id, direct_posts.c.asked_at.is_not(None))
    return conn.scalar(asked.limit(1)) is not None


def may_leave(conn: Connection, ctx: Context, run: Run, send: Send) -> bool:
    """Whether a held post can still go out by itself. If not, it ends here, with word to the owner."""
    lifted_at: datetime | None = conn.scalar(select(func.max(restores.c.lifted_at)))
    # A slot is never posted early, but a one-off post or a draft can be at any time after it was saved.
    earliest = run.scheduled_for if run.slot and run.scheduled_for else run.created_at
    if lifted_at and earliest <= lifted_at and not was_in_doubt(conn, send.publication_id):
        ask(conn, ctx, run, send, RESTORED)
        return False
    if (held := details(conn, send_id=send.id)) and clock.now() > held.deadline:
        job = queue.find(conn, held.job_id)
        cause = (job and job.last_error) or "No worker got to it."
        reason = f"It was not published by {clock.show(held.deadline)}, the limit that max_late_minutes sets. {cause}"
        fail(conn, ctx, run, send, Reason(Code.TOO_LATE, reason))
        return False
    return True


def fail(conn: Connection, ctx: Context, run: Run, send: Send, reason: Reason, tell: bool = True) -> None:
    """The post certainly did not go out, so approving the run sends it again."""
    pub = ledger.publication(conn, send.publication_id)
    ledger.change_send(conn, send, state=SendState.CLOSED)
    if not send.wanted:
        return
    reason = stoppages.for_account(reason, pub.account)
    ledger.move(conn, run, pub, PubStatus.FAILED, reason, post_id=None)
    if run.status == RunStatus.POSTED:
        records.move(conn, run, RunStatus.FAILED, reason.saying(f"{pub.account}: {reason.text}"))
    if reason.mendable:
        causes.report(conn, ctx, reason, f"Cannot post to {pub.account}: {run.label}.", run)
    elif tell:
        text = Note(f"Not posted to {pub.account}: {run.label}.", reason.note, Step.POST_AFTER_FIX(run.id), sep="\n")
        notices.alert(conn, ctx, f"not-published:{run.id}:{send.id}", text, run.id)


def ask(conn: Connection, ctx: Context, run: Run, send: Send, cause: str) -> None:
    """The post may be public. Nothing sends it again until a person has looked."""
    pub = ledger.publication(conn, send.publication_id)
    ledger.change_send(conn, send, state=SendState.ASKED)
    change(conn, send, asked_at=clock.now())
    reason = Note(cause, "It may or may not be on LinkedIn.", question(run, pub))
    ledger.move(conn, run, pub, PubStatus.FAILED, Reason(Code.UNCONFIRMED, reason), post_id=ledger.UNCONFIRMED)
    text = f"Did the post to {pub.account} ({run.label}) go out? Slotcast will not send it again by itself."
    notices.alert(conn, ctx, f"unconfirmed:{run.id}:{send.id}", Note(text, reason, sep="\n"), run.id)


def question(run: Run, pub: Publication) -> str:
    return Note("Look at the profile, then say whether it is there.", Step.ANSWER(run.id, pub.account))


def unanswered(owner: str) -> Select[Any]:
    pub, post = publications.c, direct_posts.c
    asked = select(pub.run_id, runs.c.automation_id, pub.account, sends.c.scheduled_at, sends.c.text)
    asked = asked.select_from(direct_posts).join(sends, sends.c.id == post.send_id)
    asked = asked.join(publications, pub.id == sends.c.publication_id).join(runs, runs.c.id == pub.run_id)
    return asked.where(post.owner_id == owner, post.asked_at.is_not(None), sends.c.state == SendState.ASKED).order_by(
        sends.c.id
    )


def note_restore(conn: Connection, ctx: Context) -> None:
    """Ask at once about the held posts that the old install could have published."""
    conn.execute(insert(restores).values(lifted_at=clock.now()))
    held = select(publications.c.run_id, sends.c.id).join(sends, sends.c.publication_id == publications.c.id)
    for run_id, send_id in conn.execute(
        held.where(sends.c.state == SendState.HELD).order_by(publications.c.run_id)
    ).all():
        run = records.lock(conn, run_id)
        may_leave(conn, ctx.for_owner(run.owner_id), run, ledger.send(conn, send_id))
