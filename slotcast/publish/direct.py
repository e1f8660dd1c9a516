"""The publisher for connected accounts. No network can schedule, so Slotcast holds each post until its time."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, insert, select

from slotcast.accounts import connections, sessions
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.providers.networks.seam import Limits
from slotcast.publish import after_restore, ledger, parts, timing
from slotcast.publish.attachments import HOW_TO_LINK, outgoing
from slotcast.publish.direct_post import DirectPost, network_of
from slotcast.publish.handover import Handover, Message
from slotcast.publish.ledger import Publication
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.store import holds
from slotcast.store.states import SendState
from slotcast.store.tables import publications, runs, sends
from slotcast.store.tables.direct import direct_posts, restores
from slotcast.store.tables.direct import parts as part_rows
from slotcast.support import clock
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code

CRASHED = "Its worker stopped while sending it."


@dataclass(frozen=True)
class DirectPublisher:
    ctx: Context

    def hand_over(self, handover: Handover, pub: Publication, message: Message) -> None:
        self._require_postable(pub, message)
        client = sessions.new_client(self.ctx, network_of(pub.account_id).platform)
        with handover.recording(pub) as found:
            if found:
                conn, run, pub = found
                _require_same_start(parts.of(conn, pub.id), message)
                parts.replace_unsent(conn, client, run, pub, message.parts)
                _hold(conn, self.ctx, run, pub, message.text, handover.deadline)

    def settle(self, run_id: str) -> None:
        """Take over from a job that has died, or from a worker that never came back from its request."""
        with records.locked(self.ctx, run_id) as (conn, run):
            for send in ledger.sends_of(conn, run_id):
                if send.state in ledger.UNDER_WAY and timing.next_look(send, self.ctx.functions.worker) <= clock.now():
                    _take_over(DirectPost.load(conn, self.ctx, run, send.id))

    def _require_postable(self, pub: Publication, message: Message) -> None:
        with self.ctx.db.connect() as conn:
            if not (connected := connections.find(conn, pub.owner_id, pub.account_id)):
                raise PermanentError(connections.removed(pub.account_id)).about(Code.ACCOUNT_DOWN)
        network, limits = network_of(pub.account_id), Limits.model_validate(connected.limits)
        found = network.faults([outgoing(self.ctx, network, limits, part) for part in message.parts], limits)
        thread = sum(not part.first_comment for part in message.parts) > 1
        faults = [f"in part {fault.part + 1}, {fault.message}" if thread else fault.message for fault in found]
        if faults:
            public = any(fault.code == "public_media" for fault in found)
            fix = f" {HOW_TO_LINK}" if public else ""
            raise PermanentError(f"It cannot be posted: {'; '.join(faults)}.{fix}")


def _require_same_start(chain: parts.Chain, message: Message) -> None:
    """The rest of another version would not follow from the parts that are out, or could repeat one of them."""
    out = [part.content.text for part in chain if part.posted]
    if out != [part.text for part in message.parts[: len(out)]]:
        raise PermanentError(
            "The parts that are out have other words than this version, so its rest would not follow from them. "
            "Put their words back and try again, or add the rest by hand."
        )


def _hold(conn: Connection, ctx: Context, run: Run, pub: Publication, text: str, deadline: datetime) -> None:
    """Keep the post for the run's time, or for now if that has passed."""
    at = max(run.scheduled_for or clock.now(), clock.now())
    send = ledger.open_send(conn, run, pub, SendState.HELD, at, text, [])
    held = {
        "send_id": send.id,
        "owner_id": run.owner_id,
        "job_id": queue.job_id(run.owner_id, work.publish_key(send.id)),
    }
    conn.execute(insert(direct_posts).values(deadline=max(deadline, at + timing.margin(ctx.functions.worker)), **held))
    post = DirectPost.load(conn, ctx, run, send.id)
    if post.parts.thread[-1].posted:  # the part that had failed was edited away
        post.finish()
    if not post.parts.next:
        post.enter(SendState.CLOSED)
        return
    post.start_job(post.ready_by)
    after_restore.doubt(conn, post)


def _take_over(post: DirectPost) -> None:
    job = queue.find(post.conn, post.held.job_id)
    if post.send.state == SendState.LEAVING and post.held.ticket:
        post.in_doubt(CRASHED)
    elif job and not job.finished_at:
        ledger.change_send(post.conn, post.send, looked_at=clock.now())
    elif clock.now() <= post.held.deadline:
        post.enter(post.send.state)
        post.start_job()
    elif post.send.state == SendState.LEAVING or post.held.elsewhere_until:
        post.ask("It could not be looked up in time.")
    else:
        post.fail(post.too_late)


def unanswered(owner: str) -> Select[Any]:
    """With the text of the part that is in question."""
    pub, post, part = publications.c, direct_posts.c, part_rows.c
    missing = select(part.content["text"].as_string()).where(part.publication_id == pub.id, part.posted.is_(None))
    text = missing.order_by(part.number).limit(1).scalar_subquery().label("text")
    asked = select(pub.run_id, runs.c.automation_id, pub.account, sends.c.scheduled_at, text)
    asked = asked.select_from(direct_posts).join(sends, sends.c.id == post.send_id)
    asked = asked.join(publications, pub.id == sends.c.publication_id).join(runs, runs.c.id == pub.run_id)
    return asked.where(post.owner_id == owner, post.asked_at.is_not(None), sends.c.state == SendState.ASKED).order_by(
        sends.c.id
    )


def waiting(conn: Connection, ctx: Context, *where: Any) -> list[DirectPost]:
    """The posts that are held or leaving, each with its run locked."""
    found = select(publications.c.run_id, sends.c.id).join(sends, sends.c.publication_id == publications.c.id)
    found = found.where(sends.c.state.in_(ledger.UNDER_WAY), *where).order_by(publications.c.run_id)
    return [DirectPost.load(conn, ctx, records.lock(conn, run_id), id_) for run_id, id_ in conn.execute(found).all()]


def note_restore(conn: Connection, ctx: Context) -> None:
    """Call it before the hold is lifted."""
    conn.execute(insert(restores).values(lifted_at=clock.now(), backup_at=holds.since(conn)))
    for post in waiting(conn, ctx):
        after_restore.doubt(conn, post)
