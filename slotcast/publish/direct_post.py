"""A post that Slotcast holds for a network, and every move that it can make.

Its send is `held` between requests, and `leaving` from just before a request until its outcome is known. Where only a
person can tell that, it is `asked`. The job in `readying.py` gives the next part a ticket, `direct_sending.py` spends
that on one request, and so on until the send is `closed`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any

from sqlalchemy import Connection, Row, select, update

from slotcast.accounts import connections
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.jobs.leases import Lease
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.declaration import Network
from slotcast.providers.networks.seam import Posted
from slotcast.publish import ledger, parts, stoppages, timing
from slotcast.publish.ledger import Publication, Send
from slotcast.publish.parts import Chain, Part
from slotcast.runs import causes, notices, records, work
from slotcast.runs.records import Run
from slotcast.store.states import PubStatus, RunStatus, SendState
from slotcast.store.tables import EPOCH, sends
from slotcast.store.tables.direct import direct_posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.reasons import Code, Reason

LONGEST_LEAD = timedelta(hours=1)  # from getting a post ready to its time
REST_WITHIN = timedelta(hours=1)  # from one part to the next, however late the first was


def network_of(account_id: str) -> Network:
    return NETWORKS[str(connections.platform_in(account_id))]


def question(run: Run, pub: Publication) -> str:
    answer = Step.ANSWER(network_of(pub.account_id).platform, run.id, pub.account)
    return Note("Look at the profile, then say whether it is there.", answer)


def was_asked_about(conn: Connection, publication_id: int, since: datetime = EPOCH) -> bool:
    asked = select(sends.c.id).join(direct_posts, direct_posts.c.send_id == sends.c.id)
    asked = asked.where(sends.c.publication_id == publication_id, direct_posts.c.asked_at >= since)
    return conn.scalar(asked.limit(1)) is not None


@contextmanager
def locked(ctx: Context, run_id: str, send_id: int, lease: Lease | None = None) -> Iterator["DirectPost"]:
    with records.locked(ctx, run_id, lease) as (conn, run):
        yield DirectPost.load(conn, ctx, run, send_id)


@dataclass
class DirectPost:
    """As it stood when it was loaded. Its moves need the transaction that holds the run's lock."""

    conn: Connection
    ctx: Context
    run: Run
    send: Send
    pub: Publication
    held: Row[Any]
    parts: Chain

    @staticmethod
    def load(conn: Connection, ctx: Context, run: Run, send_id: int) -> "DirectPost":
        send = ledger.send(conn, send_id)
        held = conn.execute(select(direct_posts).filter_by(send_id=send_id)).one()
        pub = ledger.publication(conn, send.publication_id)
        return DirectPost(conn, ctx.for_owner(run.owner_id), run, send, pub, held, parts.of(conn, pub.id))

    @property
    def network(self) -> Network:
        return network_of(self.pub.account_id)

    @property
    def part(self) -> Part:
        """The one that is to go out next."""
        return self.parts.unsent[0]

    @property
    def earliest(self) -> datetime:
        """A slot waits for its time, but a one-off post or a draft can go at any time after it was saved."""
        return self.run.scheduled_for if self.run.slot and self.run.scheduled_for else self.run.created_at

    @property
    def ready_by(self) -> datetime:
        """When its job starts: late enough for the uploads to last until its time."""
        lasts = self.network.media_lasts
        return self.send.scheduled_at - min(LONGEST_LEAD, lasts / 2 if lasts else LONGEST_LEAD)

    @property
    def too_late(self) -> Reason:
        job = queue.find(self.conn, self.held.job_id)
        cause = (job and job.last_error) or self.pub.reason or "No worker got to it."
        limit = f"{clock.show(self.held.deadline)}, the limit that max_late_minutes sets"
        return Reason(Code.TOO_LATE, f"It was not published by {limit}. {cause}")

    def change(self, **values: Any) -> None:
        changed = update(direct_posts).filter_by(send_id=self.send.id).values(values).returning(direct_posts)
        self.held = self.conn.execute(changed).one()

    def change_part(self, part: Part, **values: Any) -> None:
        self.parts[part.number] = parts.change(self.conn, self.parts[part.number], **values)

    def enter(self, state: SendState, **values: Any) -> None:
        """Any ticket is void from here on."""
        ledger.change_send(self.conn, self.send, state=state, looked_at=clock.now(), **values)
        self.send = self.send._replace(state=state, **values)
        self.change(leave_at=None, ticket=None)

    def give_ticket(self) -> None:
        self.change(leave_at=max(self.send.scheduled_at, clock.now()), ticket=token_hex(8))

    def start_job(self, at: datetime | None = None) -> None:
        job = work.publish_job(self.run, self.send.id, self.send.scheduled_at, at or clock.now())
        queue.restart(self.conn, job, self.ctx.functions.worker.max_attempts)

    def hold(self, reason: Reason | None = None) -> bool:
        """The next part is certainly not out. False if it is no longer wanted either."""
        if not self.send.wanted:
            self._close()
            return False
        self.enter(SendState.HELD)
        if self.pub.status != PubStatus.PUBLISHED:
            under_way = Reason(Code.STARTED, ledger.progress(self.conn, self.pub)) if self.part.number else None
            self._move(PubStatus.SCHEDULED, reason or under_way, post_id=None)
        return True

    def warn_if_late(self, reason: Reason, seconds: float) -> None:
        on_time = self.send.scheduled_at + timing.margin(self.ctx.functions.worker)
        if clock.now() + timedelta(seconds=seconds) > on_time and self.pub.status != PubStatus.PUBLISHED:
            until = f"Slotcast keeps trying until {clock.show(self.held.deadline)}."
            self.alert("late", f"Running late: the post to {self._where}.\n{reason.text}\n{until}")

    def published(self, part: Part, posted: Posted, *, elsewhere: bool = False) -> None:
        """Record that a part is out, and go on to the next. `elsewhere`: another install may be sending the rest."""
        conn, now = self.conn, clock.now()
        if (known := self.parts[part.number].posted) and (known.id or not posted.id):
            if posted.id and posted.id != known.id:
                self._move(self.pub.status, Reason(Code.DUPLICATED, "It went out twice."))
                self.alert(f"copy:{posted.id}", f"The post to {self._where} went out twice. Remove one copy.")
            return
        self.change_part(part, posted=posted, prepared=self.parts[part.number].prepared or part.prepared)
        if not part.number:
            first = {"platform_post_id": posted.id, "url": posted.url, "published_at": posted.at}
            self._move(self.pub.status, self.pub.why, scheduled_at=self.send.scheduled_at, **first)
            if posted.id and self.network.can_find and not self.network.repeatable:
                self.change(recount_at=now + parts.SENT_WITHIN)
        if len(self.parts) > 1:
            records.note(conn, self.run, f"{self.pub.account}: {self.name_of(part)} posted")
        if known:  # a person had said so, and now the network has said as what
            return
        if not self.send.wanted:
            self._came_too_late(part)
            return
        if part.number == len(self.parts.thread) - 1:
            self.finish(Reason(Code.TWIN, "It was already on the account.") if elsewhere else None)
        if not self.parts.next:
            self._close()
            return
        self.hold()
        self.change(deadline=max(self.held.deadline, now + REST_WITHIN), elsewhere_until=now if elsewhere else None)
        if self.part.ready_for(now) and posted.id and not elsewhere:
            self.give_ticket()
        else:
            self.start_job()

    def finish(self, reason: Reason | None = None) -> None:
        """Nothing more of the post itself will be sent."""
        self._move(PubStatus.PUBLISHED, reason, post_id=self.pub.platform_post_id or ledger.UNCONFIRMED)

    def in_doubt(self, cause: str) -> None:
        """The next part may be out. Its job looks for it, or else a person has to."""
        self.change_part(self.part, doubted=True)
        if not self.network.can_find:
            self.ask(cause)
            return
        self.enter(SendState.LEAVING)
        records.note(self.conn, self.run, f"{self.pub.account}: outcome unknown: {cause}")
        self.start_job()

    def ask(self, cause: str) -> None:
        """Nothing sends it again until a person has looked."""
        if self.part.content.first_comment:
            self._go_without_comment(cause)
            return
        self.enter(SendState.ASKED)
        self.change(asked_at=clock.now(), elsewhere_until=None)
        self.change_part(self.part, doubted=True)
        what = self.name_of(self.part).capitalize() if len(self.parts.thread) > 1 else "It"
        reason = Note(cause, f"{what} may or may not be on {self.network.name}.", question(self.run, self.pub))
        self._move(
            PubStatus.FAILED, Reason(Code.UNCONFIRMED, reason, self.network.platform), post_id=ledger.UNCONFIRMED
        )
        text = f"Did the post to {self._where} go out? Slotcast will not send it again by itself."
        self.alert(f"unconfirmed:{self.held.asked_at}", Note(text, reason, sep="\n"))
        work.follow_up_now(self.conn, self.ctx, self.run)

    def fail(self, reason: Reason, tell: bool = True) -> None:
        """The next part certainly did not go out, so approving the run goes on from there."""
        conn, run, pub = self.conn, self.run, self.pub
        if self.part.content.first_comment:
            self._go_without_comment(reason.text)
            return
        self._close()
        if not self.send.wanted:
            return
        reason = stoppages.for_account(reason, pub.account)
        if self.part.number:
            reason = reason.saying(Note(ledger.progress(conn, pub), reason.text))
        self._move(PubStatus.FAILED, reason, post_id=None)
        if run.status == RunStatus.POSTED:
            records.move(conn, run, RunStatus.FAILED, reason.saying(f"{pub.account}: {reason.text}"))
        if reason.mendable:
            self.report(reason)
        elif tell:
            text = Note(f"Not posted to {self._where}.", reason.note, Step.POST_AFTER_FIX(run.id), sep="\n")
            self.alert("not-published", text)

    def report(self, cause: Reason) -> None:
        headline = f"Cannot post to {self.pub.account}: {self.run.label}."
        causes.report(self.conn, self.ctx, stoppages.for_account(cause, self.pub.account), headline, self.run)

    def alert(self, incident: str, text: str) -> None:
        notices.alert(self.conn, self.ctx, f"{incident}:{self.run.id}:{self.send.id}", text, self.run.id)

    def _came_too_late(self, part: Part) -> None:
        self._close()
        whole = part.number >= len(self.parts.thread) - 1
        # A send that had taken this one's place must not repeat the part.
        ledger.unwant(self.conn, self.pub.id)
        self.finish(ledger.TOO_LATE if whole else ledger.cut_short(self.conn, self.pub))
        out = "it is already published." if whole else ledger.progress(self.conn, self.pub)
        fix = "Remove it on the platform if it should not stay."
        text = f"Too late to withdraw the post to {self._where}: {out} {fix}"
        self.alert("too-late", Note(text, not whole and Step.SEND_REST(self.run.id)))

    def _go_without_comment(self, trouble: str) -> None:
        self._close()
        ledger.comment_failed(self.conn, self.ctx, self.run, self.pub, trouble, self.part.content.text)

    def _close(self) -> None:
        self.enter(SendState.CLOSED, published_at=self.pub.published_at)
        work.follow_up_now(self.conn, self.ctx, self.run)

    def _move(self, status: PubStatus, reason: Reason | None, **values: Any) -> None:
        ledger.move(self.conn, self.run, self.pub, status, reason, **values)
        self.pub = ledger.publication(self.conn, self.pub.id)

    def name_of(self, part: Part) -> str:
        return "first comment" if part.content.first_comment else f"part {part.number + 1} of {len(self.parts.thread)}"

    @property
    def _where(self) -> str:
        return f"{self.pub.account} ({self.run.label})"
