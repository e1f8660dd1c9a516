"""The job of a direct post: everything slow that its next part needs, so that one request is left for its time."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from slotcast.accounts import sessions
from slotcast.accounts.sessions import Session
from slotcast.context import Context
from slotcast.jobs import leases
from slotcast.jobs.leases import Lease
from slotcast.providers.networks.errors import NeedsRefresh, PrepareAgain, Refused
from slotcast.providers.networks.seam import Absent, Attempt, Limits, Pending, Posted, Unknown
from slotcast.publish import copies, direct_post, ledger, parts, timing
from slotcast.publish.attachments import outgoing
from slotcast.publish.budget import require_room
from slotcast.publish.direct_post import DirectPost
from slotcast.publish.parts import Part
from slotcast.runs import records
from slotcast.store.automations import lock_owner
from slotcast.store.database import DatabaseUnavailable
from slotcast.store.states import SendState
from slotcast.store.tables.direct import direct_posts
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError, TransientError, WaitError

LOOK_BACK = timedelta(days=1)  # for a copy that nothing points to
LOOK_FOR = timedelta(minutes=30)  # at least, before a person is asked about a look-up that keeps failing
SPARE = timedelta(seconds=30)  # that an upload must last beyond its part's time


class Processing(WaitError):
    """The network is at work on a part, which is no reason for alarm."""


def handle(ctx: Context, lease: Lease) -> None:
    send_id = ctx.db.value(select(direct_posts.c.send_id).filter_by(job_id=lease.id))
    if send_id is not None:
        Readying(ctx, lease, send_id).run()


def _is_in_doubt(post: DirectPost) -> bool:
    return post.send.state == SendState.LEAVING or post.held.elsewhere_until is not None


@dataclass(frozen=True)
class Readying:
    ctx: Context
    lease: Lease
    send_id: int

    def run(self) -> None:
        while True:
            with self._locked() as post:
                # With a ticket it is in other hands. If those fail, the run's follow-up brings it back.
                if post.send.state not in ledger.UNDER_WAY or post.held.ticket:
                    return
                if not _is_in_doubt(post) and clock.now() > post.held.deadline:
                    post.fail(post.too_late)
                    return
            try:
                with sessions.session_of(self.ctx, post.pub.account_id) as session:
                    (self._resolve_doubt if _is_in_doubt(post) else self._get_ready)(session, post)
            except DatabaseUnavailable:
                raise
            except (PermanentError, TransientError, WaitError) as error:
                self._set_back(error)

    def _locked(self) -> AbstractContextManager[DirectPost]:
        return direct_post.locked(self.ctx, self.lease.subject, self.send_id, self.lease)

    def _get_ready(self, session: Session, post: DirectPost) -> None:
        """A thread starts only once all of it that can be is uploaded, so that a refusal does not break it."""
        network, first = post.network, post.part
        if billed := network.prices and not first.number:
            self.ctx.db.call(require_room, self.ctx.owner)
        if (parent := post.parts.parent_of(first)) and not parent.id:
            raise Refused(f"{network.name} has not said which post the part before is. Add the rest by hand.")
        later = [] if network.replies_need_parent else post.parts.thread[first.number + 1 :]
        waits = [self._prepare(session, post, part) for part in (first, *later)]
        if any(waits):
            raise Processing(f"{network.name} is still processing it.", min(filter(None, waits)))
        if not self._adopts_copy(session, post):
            self._give_ticket(bool(billed))

    def _give_ticket(self, billed: bool) -> None:
        """Posts that are billed take turns, so that each counts the ones before it against the cap."""
        with self.ctx.db.transaction() as conn:
            if billed:
                lock_owner(conn, self.ctx.owner)
                require_room(conn, self.ctx.owner)
            run = records.lock(conn, self.lease.subject)
            leases.prove(conn, self.lease)
            if (post := DirectPost.load(conn, self.ctx, run, self.send_id)).send.state == SendState.HELD:
                post.give_ticket()

    def _prepare(self, session: Session, post: DirectPost, part: Part) -> float:
        """The seconds until it is worth going on, or 0 once it is prepared."""
        if part.ready_for(max(post.send.scheduled_at, clock.now()) + SPARE):
            return 0
        content = outgoing(self.ctx, post.network, Limits.model_validate(session.connected.limits), part.content)
        try:
            step = session.client.prepare(
                session.credential, content, reply_to=post.parts.parent_of(part), resume=part.pending
            )
        except PrepareAgain:
            self._save(post, part, pending=None)
            raise
        if isinstance(step, Pending):
            self._save(post, part, pending=step, prepared=None)
            return max(step.seconds, 0.1)
        self._save(post, part, pending=None, prepared=step)
        return 0

    def _save(self, post: DirectPost, part: Part, **values: object) -> None:
        with self._locked() as current:
            current.change_part(part, **values)
        post.parts[part.number] = current.parts[part.number]

    def _adopts_copy(self, session: Session, post: DirectPost) -> bool:
        """A second install, or a copy of the database, may have posted it by now. Only a sure find counts."""
        network, part, now = post.network, post.part, clock.now()
        since = parent.at + timing.STALE if (parent := post.parts.parent_of(part)) else post.earliest
        if part.first_sent_at or post.held.asked_at or now < since:
            return False
        if network.repeatable or not network.can_find:
            return False
        found = self._find(session, post, max(post.earliest, now - LOOK_BACK), now, elsewhere=True)
        if not isinstance(found, Posted):
            return False
        with self._locked() as current:
            if parts.may_be_anothers(current.conn, current.pub, found):
                return False
            current.published(part, found, elsewhere=True)
            news = f"{network.name} already had the post to {post.pub.account} ({post.run.label})."
            copies.tell_of_twin(current.conn, self.ctx, current.run, news)
        return True

    def _resolve_doubt(self, session: Session, post: DirectPost) -> None:
        part, elsewhere_until = post.part, post.held.elsewhere_until
        if not part.prepared and (wait := self._prepare(session, post, part)):  # a look-up compares with it
            raise Processing(f"{post.network.name} is still processing it.", wait)
        times = [part.first_sent_at, part.last_sent_at]
        if elsewhere_until:  # never its own time while that is ahead, or it would count as absent only after it
            times += [post.held.elsewhere_from, min(post.earliest, elsewhere_until), elsewhere_until]
        known = [time for time in times if time]
        found = self._find(session, post, min(known), max(known), elsewhere=elsewhere_until is not None)
        if isinstance(found, Unknown) and found.look_again_in is not None:
            raise found.cause or Processing(found.reason, found.look_again_in)
        with self._locked() as post:
            if isinstance(found, Posted) and not post.network.repeatable and not post.parts[part.number].posted:
                found = parts.unless_disputed(post.conn, post.pub, part, found)
            if isinstance(found, Posted):
                post.published(part, found, elsewhere=elsewhere_until is not None)
            elif post.send.state not in ledger.UNDER_WAY or post.part.number != part.number:
                return  # a late answer has settled it
            elif isinstance(found, Unknown):
                post.ask(found.reason)
            elif post.hold():
                post.change(elsewhere_until=None)
                if found.prepare_again:
                    post.change_part(part, prepared=None)

    def _find(
        self, session: Session, post: DirectPost, first: datetime, last: datetime, elsewhere: bool
    ) -> Posted | Absent | Unknown:
        part = post.part
        assert part.prepared
        taken = self.ctx.db.call(parts.taken, post.pub, first)
        attempt = Attempt(part.prepared, part.key, post.parts.parent_of(part), first, last, taken, elsewhere)
        return session.client.find(session.credential, attempt)

    def _set_back(self, error: SlotcastError) -> None:
        """End the post or ask about it, or else raise the wait. A failed look-up is never a failed post."""
        now, limits = clock.now(), self.ctx.functions.worker
        at_once = isinstance(error, NeedsRefresh) and not self.lease.waits
        seconds = 0 if at_once else getattr(error, "seconds", None) or timing.first_wait(limits).total_seconds()
        with self._locked() as post:
            if post.send.state not in ledger.UNDER_WAY:
                return
            doubted, until = _is_in_doubt(post), post.held.deadline
            if doubted and now > max(until, (post.part.last_sent_at or post.held.elsewhere_until or now) + LOOK_FOR):
                post.ask(f"It could not be looked up. {error}")
                return
            if isinstance(error, PermanentError):
                if not doubted:
                    post.fail(error.reason)
                    return
                if not error.reason.mendable:
                    post.ask(f"It could not be looked up. {error}")
                    return
                post.report(error.reason)
            if not (isinstance(error, Processing) and now < post.send.scheduled_at + LOOK_FOR / 2):
                post.warn_if_late(error.reason, seconds)
        if not doubted:
            seconds = min(seconds, max((until - now).total_seconds(), 0) + 1)
        raise WaitError.because(error, seconds) from error
