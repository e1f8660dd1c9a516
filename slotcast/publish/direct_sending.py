"""Publishing a held post at its time, and then its first comment. Each request leaves at most once."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from sqlalchemy import Connection, Row, select

from slotcast.accounts import members
from slotcast.context import Context
from slotcast.jobs import leases, queue
from slotcast.jobs.leases import Lease
from slotcast.providers.errors import BadKey, OutcomeUnknown
from slotcast.providers.linkedin import Duplicate, LinkedIn, NotReady
from slotcast.publish import direct, ledger, timing
from slotcast.publish.ledger import Publication, Send
from slotcast.runs import notices, records, work
from slotcast.runs.records import Run
from slotcast.store.database import DatabaseUnavailable
from slotcast.store.states import PubStatus, SendState
from slotcast.store.tables import sends
from slotcast.support import clock
from slotcast.support.advice import Note
from slotcast.support.errors import SlotcastError, WaitError

PROCESSING = timedelta(minutes=2)  # how long a new image or post may be refused as not ready
NOT_READY_SECONDS = 2
COMMENT_WITHIN = timedelta(hours=1)
Step = Callable[[Connection, Run], None]


@dataclass(frozen=True)
class DirectSend:
    ctx: Context
    lease: Lease
    held: Row[Any]
    send: Send
    pub: Publication

    @staticmethod
    def of(ctx: Context, lease: Lease) -> "DirectSend | None":
        with ctx.db.connect() as conn:
            if not (held := direct.details(conn, job_id=lease.id)):
                return None
            send = ledger.send(conn, held.send_id)
            return DirectSend(ctx, lease, held, send, ledger.publication(conn, send.publication_id))

    def publish(self) -> None:
        if (
            self.send.state != SendState.HELD
        ):  # if it is `leaving`, the run's follow-up waits for the answer, and then asks
            return
        while (early := (self.send.scheduled_at - clock.now()).total_seconds()) > 0:
            time.sleep(min(early, 0.1))
        if not (left_at := self._begin()):
            return
        try:
            urn = self._request(left_at)
        except SlotcastError as error:
            self._record(partial(self._failed, error, left_at))
            if self._can_wait(error, left_at) and not isinstance(error, OutcomeUnknown):
                left = max((self.held.deadline - clock.now()).total_seconds(), 0) + 1
                raise WaitError.because(error, (seconds := _pause(error)) and min(seconds, left)) from error
        else:
            self._record(partial(self._published, urn))

    def _begin(self) -> datetime | None:
        """Commit `sending` before the request, under the lock that every withdrawal takes."""
        with records.locked(self.ctx, self.lease.subject, self.lease) as (conn, run):
            send = ledger.send(conn, self.send.id)
            if send.state != SendState.HELD or not direct.may_leave(conn, self.ctx, run, send):
                return None
            ledger.change_send(conn, send, state=SendState.LEAVING, looked_at=(now := clock.now()))
            ledger.move(conn, run, ledger.publication(conn, self.pub.id), PubStatus.SENDING)
            work.check_by(conn, run, timing.answer_due(now, self.ctx.functions.worker))
            return now

    def _client(self) -> LinkedIn:
        return members.client_for(self.ctx, self.pub.account_id)

    def _request(self, left_at: datetime) -> str:
        linkedin = self._client()
        timing.require_awake(left_at, self.ctx.functions.worker)
        return linkedin.publish(members.member_id(self.pub.account_id), self.send.text, self.send.media_keys)

    def _record(self, step: Step) -> None:
        """Whoever made the request records it, with a lease or without, and outlasts a database that is away."""
        give_up = time.monotonic() + self.ctx.functions.worker.job_timeout_seconds
        while True:
            try:
                with records.locked(self.ctx, self.lease.subject) as (conn, run):
                    return step(conn, run)
            except DatabaseUnavailable:
                if time.monotonic() > give_up:
                    raise
                time.sleep(0.5)

    def _published(self, urn: str, conn: Connection, run: Run) -> None:
        send, now = ledger.send(conn, self.send.id), clock.now()
        if send.post_id:  # the commit before this one was lost only on its way back
            return
        ledger.change_send(conn, send, post_id=urn)
        ledger.record_published(conn, self.ctx, run, send, urn, urn, now)
        if self.held.first_comment and send.wanted:
            job = work.comment_job(run, send.id)
            queue.restart(conn, job, self.ctx.functions.worker.max_attempts)
            direct.change(conn, send, job_id=job.id)
        work.follow_up_now(conn, self.ctx, run)

    def _failed(self, error: SlotcastError, left_at: datetime, conn: Connection, run: Run) -> None:
        ctx, send = self.ctx, ledger.send(conn, self.send.id)
        if isinstance(error, Duplicate) and self._is_our_own(conn, error.urn):
            return self._published(error.urn, conn, run)
        if send.state != SendState.LEAVING or send.looked_at > left_at:  # a person has been asked meanwhile
            return None
        if isinstance(error, OutcomeUnknown):
            direct.ask(conn, ctx, run, send, str(error))
        elif send.wanted and self._can_wait(error, left_at):
            return self._hold_again(conn, run, send, error)
        elif isinstance(error, BadKey):
            members.refused(conn, run.owner_id, self.pub.account_id, str(error), left_at)
            direct.fail(conn, ctx, run, send, error.reason.saying(Note(error, members.RECONNECT)))
        else:
            direct.fail(conn, ctx, run, send, error.reason)
        return work.follow_up_now(conn, ctx, run)

    def _is_our_own(self, conn: Connection, urn: str) -> bool:
        """The post that LinkedIn calls a duplicate is this one's earlier try, unless another run has it."""
        claimed = conn.scalar(select(sends.c.id).filter_by(owner_id=self.pub.owner_id, post_id=urn))
        return claimed is None and direct.was_in_doubt(conn, self.pub.id)

    def _can_wait(self, error: SlotcastError, left_at: datetime) -> bool:
        processing = isinstance(error, NotReady) and left_at < self.held.prepared_at + PROCESSING
        return processing or isinstance(error, WaitError)

    def _hold_again(self, conn: Connection, run: Run, send: Send, error: SlotcastError) -> None:
        ledger.change_send(conn, send, state=SendState.HELD)
        ledger.move(conn, run, ledger.publication(conn, self.pub.id), PubStatus.SCHEDULED, error.reason)
        limits = self.ctx.functions.worker
        if not leases.stands(conn, self.lease):  # the job's next worker may have found it leaving, and finished
            queue.restart(conn, work.publish_job(run, send.id, clock.now()), limits.max_attempts)
        if clock.now() + timedelta(seconds=_pause(error) or 0) > send.scheduled_at + timing.margin(limits):
            until = f"Slotcast keeps trying until {clock.show(self.held.deadline)}."
            text = f"Running late: the post to {self.pub.account} ({run.label}).\n{error}\n{until}"
            notices.alert(conn, self.ctx, f"late:{run.id}:{send.id}", text, run.id)

    def comment(self) -> None:
        """Whatever becomes of the comment, the post and the account's connection stand."""
        if self.held.comment_state == "sending":
            return self._record(partial(self._commented, "Its worker stopped while sending it."))
        if self.held.comment_state != "waiting":
            return None
        with records.locked(self.ctx, self.lease.subject, self.lease) as (conn, _):
            direct.change(conn, self.send, comment_state="sending")
        try:
            member = members.member_id(self.pub.account_id)
            self._client().comment(member, self.send.post_id or "", self.held.first_comment)
        except SlotcastError as error:
            patience = PROCESSING if isinstance(error, NotReady) else COMMENT_WITHIN
            unsent = isinstance(error, NotReady | WaitError) and not isinstance(error, OutcomeUnknown)
            if not (unsent and clock.now() < self.send.looked_at + patience):
                return self._record(partial(self._commented, str(error)))
            self._record(lambda conn, _: direct.change(conn, self.send, comment_state="waiting"))
            raise WaitError.because(error, _pause(error)) from error
        return self._record(partial(self._commented, None))

    def _commented(self, trouble: str | None, conn: Connection, run: Run) -> None:
        direct.change(conn, self.send, comment_state="failed" if trouble else "posted")
        if not trouble:
            records.note(conn, run, f"{self.pub.account}: first comment posted")
            return
        pub = ledger.publication(conn, self.pub.id)
        ledger.comment_failed(conn, self.ctx, run, pub, trouble, self.held.first_comment)


def _pause(error: SlotcastError) -> float | None:
    return NOT_READY_SECONDS if isinstance(error, NotReady) else getattr(error, "seconds", None)
