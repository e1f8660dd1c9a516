"""The publisher for PostFast's accounts: one request per account, with the slot as the post's time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from propcache.api import cached_property

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.context import Context
from slotcast.jobs import leases
from slotcast.jobs.leases import LeaseLost
from slotcast.providers.errors import OutcomeUnknown, TimeInPast
from slotcast.providers.postfast import PostFast
from slotcast.providers.postfast_shapes import NewPost
from slotcast.publish import copies, ledger, outcomes, timing
from slotcast.publish.handover import Handover, Message
from slotcast.publish.ledger import Publication, Send
from slotcast.runs import records, work
from slotcast.schemas.platforms import comment_faults, platform_of
from slotcast.store.states import SendState
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError, TransientError
from slotcast.support.reasons import Code


@dataclass
class PostFastPublisher:
    ctx: Context

    @cached_property
    def postfast(self) -> PostFast:
        return postfast_for(self.ctx)

    def hand_over(self, handover: Handover, pub: Publication, message: Message) -> None:
        if (platform := platform_of(pub.account)) and (faults := comment_faults(platform, message.first_comment)):
            raise PermanentError(f"It cannot be posted through PostFast: {'; '.join(faults)}.")
        if sum(not part.first_comment for part in message.parts) > 1:
            raise PermanentError("PostFast cannot post threads.")
        self.postfast.require_budget("create")
        # Each send gets uploads of its own: their keys identify its post, and a delete takes them away.
        media = message.parts[0].media
        files = [each.key for each in media]
        keys = self.postfast.upload(files, media[0].content_type, self.ctx.media.get) if files else []
        slot = handover.run.scheduled_for
        try:
            self._create(handover, pub, message, keys, self._time(slot, exact=True))
        except TimeInPast:
            self._create(handover, pub, message, keys, self._time(slot, exact=False))
        except PermanentError as error:
            if error.code == Code.ERROR:
                self._blame_account(pub)
            raise

    def _blame_account(self, pub: Publication) -> None:
        """The accounts on record may be an earlier key's. That refusal has no code of its own, but can be mended."""
        try:
            directory.require_in_reach(directory.refresh(self.ctx, self.postfast), pub.account_id, pub.account)
        except directory.OutOfReach as error:
            raise PermanentError(str(error)).about(Code.ACCOUNT_DOWN) from None
        except (PermanentError, TransientError):  # the refusal stands; after a wait, the post is tried again
            return

    def settle(self, run_id: str) -> None:
        with self.ctx.db.connect() as conn:
            unsettled = not all(send.direct for send in ledger.sends_of(conn, run_id))
        if unsettled:
            outcomes.settle(self.ctx, self.postfast, run_id)

    def _time(self, slot: datetime | None, exact: bool) -> datetime:
        """The slot itself while PostFast can still take it, else as soon as PostFast allows."""
        now, margin = clock.now(), timing.margin(self.ctx.functions.worker)
        slot = slot or now
        if exact and slot > now + margin / 12:
            return slot
        return max(slot, (now + margin + timing.SECOND).replace(microsecond=0))

    def _create(
        self, handover: Handover, pub: Publication, message: Message, keys: Sequence[str], at: datetime
    ) -> None:
        limits = self.ctx.functions.worker
        # The intent is committed before the request, so that no crash can leave a post that nobody looks for.
        with handover.recording(pub) as found:
            if found is None:
                return
            conn, run, pub = found
            doubt = timing.doubt_until(at, limits)
            send = ledger.open_send(conn, run, pub, SendState.OPEN, at, message.text, keys, doubt_until=doubt)
            work.check_by(conn, run, timing.answer_due(send.looked_at, limits))
        try:
            timing.require_awake(send.looked_at, limits)
            post_id = self.postfast.create(
                NewPost(pub.account_id, message.text, at, keys, message.first_comment, message.controls)
            )
        except OutcomeUnknown as error:
            with records.locked(self.ctx, pub.run_id) as (conn, run):
                send = send._replace(looked_at=clock.now())
                # Looks made while the request was still on its way prove nothing.
                ledger.change_send(conn, send, looked_at=send.looked_at, looks=0)
                records.note(conn, run, f"{pub.account}: outcome unknown: {error}")
            raise handover.until_looked_up(send, f"{pub.account}: {error}") from None
        except SlotcastError:
            with records.locked(self.ctx, pub.run_id) as (conn, run):
                ledger.close_unsent(conn, run, send)
            raise
        self._accepted(handover, send, post_id)

    def _accepted(self, handover: Handover, send: Send, post_id: str) -> None:
        with records.locked(self.ctx, handover.run.id) as (conn, run):
            leased = leases.stands(conn, handover.lease)
            # A lease cannot recall a request, so the post is taken back, unless it is still wanted and nearly due.
            margin = timing.margin(self.ctx.functions.worker)
            if not leased and send.scheduled_at > clock.now() + margin and ledger.send(conn, send.id).post_id is None:
                ledger.change_send(conn, send, wanted=False)
            tied = copies.tie(conn, run, send, post_id)
            stray = tied is not None and tied.stray
            if stray or not leased:
                work.follow_up_now(conn, self.ctx, run)
        if stray:
            self.settle(handover.run.id)
        if not leased:
            raise LeaseLost(handover.lease.id)
