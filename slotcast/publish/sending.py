"""Handing a run's posts to PostFast, one request per account."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection

from slotcast import clock
from slotcast.context import Context
from slotcast.errors import PermanentError, SlotcastError, TransientError, WaitError
from slotcast.jobs import leases
from slotcast.jobs.leases import Lease, LeaseLost
from slotcast.providers.postfast import NewPost, OutcomeUnknown, PostFast, ProviderDown, TimeInPast
from slotcast.publish import ledger, timing
from slotcast.publish.accounts import Account
from slotcast.publish.ledger import Publication, Send
from slotcast.publish.outcomes import settle
from slotcast.runs import records, work
from slotcast.runs.records import Run


@dataclass(frozen=True)
class Message:
    text: str
    first_comment: str | None
    controls: Mapping[str, Any]
    files: Sequence[str]  # keys in the media store
    content_type: str


@dataclass(frozen=True)
class Handover:
    ctx: Context
    postfast: PostFast
    lease: Lease
    run: Run
    deadline: datetime
    compose: Callable[[Account], Message]

    def send_all(self, targets: Sequence[Account]) -> None:
        """Send what is still unsent. Raises the most pressing reason to come back, after trying every account."""
        settle(self.ctx, self.postfast, self.run.id)
        with self.ctx.db.connect() as conn:
            unsent = {p.account_id: p for p in ledger.publications_of(conn, self.run.id) if p.status in ledger.UNSENT}
        setbacks: list[SlotcastError] = []
        for account in targets:
            try:
                if account.id in unsent:
                    self._send(unsent[account.id], account)
            except PermanentError as error:
                self._refused(unsent[account.id], error)
            except (WaitError, TransientError) as error:
                if isinstance(error, ProviderDown) and not isinstance(error, OutcomeUnknown):
                    raise
                setbacks.append(error)
        if setbacks:
            raise min(setbacks, key=lambda error: getattr(error, "seconds", None) or 0)

    def _send(self, pub: Publication, account: Account) -> None:
        with self.ctx.db.connect() as conn:
            self._check_clear(conn, pub)
        if account.fault:
            raise PermanentError(account.fault)
        message = self.compose(account)
        self.postfast.require_budget("create")
        # Each send gets uploads of its own: their keys identify its post, and a delete takes them away.
        files = [self.ctx.media.get(key) for key in message.files]
        keys = self.postfast.upload(files, message.content_type) if files else []
        try:
            self._create(pub, message, keys, self._time(exact=True))
        except TimeInPast:
            self._create(pub, message, keys, self._time(exact=False))

    def _check_clear(self, conn: Connection, pub: Publication) -> None:
        """Nothing is sent while an earlier request of the publication might have made a post."""
        for send in ledger.sends_of(conn, pub.run_id):
            if send.publication_id == pub.id and (send.unknown or send.stray):
                raise self._unknown(send, f"An earlier post to {pub.account} has to be accounted for first.")
        if clock.now() > self.deadline:
            raise WaitError("The time for posting ran out.", 0)

    def _time(self, exact: bool) -> datetime:
        """The slot itself while PostFast can still take it, else as soon as PostFast allows."""
        now, margin = clock.now(), timedelta(seconds=self.ctx.functions.worker.post_margin_seconds)
        slot = self.run.scheduled_for or now
        if exact and slot > now + margin / 12:
            return slot
        return max(slot, (now + margin + timing.SECOND).replace(microsecond=0))

    def _create(self, pub: Publication, message: Message, keys: Sequence[str], at: datetime) -> None:
        send = self._begin(pub, message, keys, at)
        if send is None:
            return
        try:
            if clock.now() - send.looked_at > max(timing.first_wait(self.ctx.functions.worker), timing.SECOND):
                # This process was frozen, and others may have looked for the post and sent their own since.
                raise WaitError("The worker stalled just before sending.", 0)
            post_id = self.postfast.create(
                NewPost(pub.account_id, message.text, at, keys, message.first_comment, message.controls)
            )
        except OutcomeUnknown as error:
            with records.locked(self.ctx, self.run.id) as (conn, run):
                send = send._replace(looked_at=clock.now())
                # Looks made while the request was still on its way prove nothing.
                ledger.change_send(conn, send, looked_at=send.looked_at, looks=0)
                records.note(conn, run, f"{pub.account}: outcome unknown: {error}")
            raise self._unknown(send, f"{pub.account}: {error}") from None
        except SlotcastError:
            with records.locked(self.ctx, self.run.id) as (conn, run):
                ledger.close_unsent(conn, run, send)
            raise
        self._accepted(send, post_id)

    def _begin(self, pub: Publication, message: Message, keys: Sequence[str], at: datetime) -> Send | None:
        """Commit the intent before the request, so that no crash can leave a post that nobody looks for."""
        with records.locked(self.ctx, self.run.id, self.lease) as (conn, run):
            pub, now = ledger.publication(conn, pub.id), clock.now()
            if pub.status not in ledger.UNSENT:  # adopted or withdrawn during the upload
                return None
            self._check_clear(conn, pub)
            ledger.move(conn, run, pub, "sending", scheduled_at=at)
            limits = self.ctx.functions.worker
            check_at = now + timedelta(seconds=limits.request_timeout_seconds + limits.backoff_seconds)
            records.change(conn, run, check_at=min(check_at, run.check_at or check_at))
            request = {"scheduled_at": at, "text": message.text, "media_keys": list(keys), "looked_at": now}
            return ledger.add_send(
                conn, owner_id=pub.owner_id, publication_id=pub.id, state="open", wanted=True, **request
            )

    def _accepted(self, send: Send, post_id: str) -> None:
        with records.locked(self.ctx, self.run.id) as (conn, run):
            held = leases.holds(conn, self.lease)
            # A lease cannot recall a request, so the post is taken back, unless it is still wanted and nearly due.
            margin = timedelta(seconds=self.ctx.functions.worker.post_margin_seconds)
            if not held and send.scheduled_at > clock.now() + margin and ledger.send(conn, send.id).post_id is None:
                ledger.change_send(conn, send, wanted=False)
            tied = ledger.tie(conn, run, send, post_id)
            stray = tied is not None and tied.stray
            if stray or not held:
                work.follow_up_now(conn, self.ctx, run)
        if stray:
            settle(self.ctx, self.postfast, self.run.id)
        if not held:
            raise LeaseLost(self.lease.id)

    def _unknown(self, send: Send, reason: str) -> WaitError:
        wait = timing.next_look(send, self.ctx.functions.worker) - clock.now()
        return WaitError(reason, max(wait.total_seconds(), 0))

    def _refused(self, pub: Publication, error: PermanentError) -> None:
        with records.locked(self.ctx, self.run.id, self.lease) as (conn, run):
            if (pub := ledger.publication(conn, pub.id)).status in ledger.UNSENT:
                ledger.move(conn, run, pub, "failed", str(error))
