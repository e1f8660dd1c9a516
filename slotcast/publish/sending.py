"""Handing a run's posts to their publishers, one account at a time."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from slotcast import clock
from slotcast.context import Context
from slotcast.errors import PermanentError, SlotcastError, TransientError, WaitError
from slotcast.jobs.leases import Lease
from slotcast.providers.errors import OutcomeUnknown, ProviderDown
from slotcast.publish import ledger, timing
from slotcast.publish.accounts import Account
from slotcast.publish.ledger import Publication, Send
from slotcast.publish.publishers import Publisher, publisher
from slotcast.reasons import Code
from slotcast.runs import records
from slotcast.runs.records import Run

MOST_TRIES = 2  # requests with no clear answer, after which a person decides
UNANSWERED = (
    "PostFast gave no clear answer twice, and lists no post. One may still have gone out, so Slotcast will not send it "
    "again by itself. Look at the account and in PostFast, and retry only if it is not there."
)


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
    lease: Lease
    run: Run
    deadline: datetime
    compose: Callable[[Account], Message]

    def send_all(self, targets: Sequence[Account], postfast_away: SlotcastError | None = None) -> None:
        """Send what is still unsent. Raises the most pressing reason to come back, after trying every account."""
        setbacks = list(self._send_through(True, [account for account in targets if account.direct]))
        if postfast_away:
            setbacks.append(postfast_away)
        else:
            setbacks += self._send_through(False, [account for account in targets if not account.direct])
        if setbacks:
            raise min(setbacks, key=lambda error: getattr(error, "seconds", None) or 0)

    @contextmanager
    def recording(self, pub: Publication) -> Iterator[tuple[Connection, Run, Publication] | None]:
        """The transaction in which a publisher records its send. None if that is no longer wanted."""
        with records.locked(self.ctx, self.run.id, self.lease) as (conn, run):
            pub = ledger.publication(conn, pub.id)
            if pub.status in ledger.UNSENT:
                self._check_clear(conn, pub)
            yield (conn, run, pub) if pub.status in ledger.UNSENT else None  # or adopted or withdrawn meanwhile

    def until_looked_up(self, send: Send, reason: str) -> WaitError:
        wait = timing.next_look(send, self.ctx.functions.worker) - clock.now()
        return WaitError(reason, max(wait.total_seconds(), 0))

    def _send_through(self, direct: bool, targets: Sequence[Account]) -> Iterator[SlotcastError]:
        if not targets:
            return
        through = publisher(self.ctx, direct)
        through.settle(self.run.id)
        with self.ctx.db.connect() as conn:
            unsent = {p.account_id: p for p in ledger.publications_of(conn, self.run.id) if p.status in ledger.UNSENT}
        for account in targets:
            try:
                if account.id in unsent:
                    self._send(through, unsent[account.id], account)
            except PermanentError as error:
                self._refused(unsent[account.id], error)
            except (WaitError, TransientError) as error:
                yield error
                if isinstance(error, ProviderDown) and not isinstance(error, OutcomeUnknown):
                    return

    def _send(self, through: Publisher, pub: Publication, account: Account) -> None:
        with self.ctx.db.connect() as conn:
            self._check_clear(conn, pub)
        if why := account.obstacle:
            raise PermanentError(why.text).about(why.code, why.target)
        through.hand_over(self, pub, self.compose(account))

    def _check_clear(self, conn: Connection, pub: Publication) -> None:
        """Nothing is sent while an earlier request of the publication might have made a post."""
        own = [send for send in ledger.sends_of(conn, pub.run_id) if send.publication_id == pub.id]
        for send in own:
            if send.unknown or send.stray:
                raise self.until_looked_up(send, f"An earlier post to {pub.account} has to be accounted for first.")
        if sum(send.state == "open" and send.wanted for send in own) >= MOST_TRIES:
            raise PermanentError(UNANSWERED).about(Code.UNCONFIRMED)
        if clock.now() > self.deadline:
            raise WaitError("The time for posting ran out.", 0)

    def _refused(self, pub: Publication, error: PermanentError) -> None:
        with records.locked(self.ctx, self.run.id, self.lease) as (conn, run):
            if (pub := ledger.publication(conn, pub.id)).status in ledger.UNSENT:
                ledger.move(conn, run, pub, "failed", error.reason)
