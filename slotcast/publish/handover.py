"""What a publisher is given: a run's message for one account, and the transactions in which to record its send."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection

from slotcast.accounts.directory import Account
from slotcast.context import Context
from slotcast.jobs.leases import Lease
from slotcast.publish import ledger, timing
from slotcast.publish.ledger import Publication, Send
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.schemas.parts import PostPart
from slotcast.store.states import PubStatus, SendState
from slotcast.support import clock
from slotcast.support.errors import PermanentError, WaitError
from slotcast.support.reasons import Code

MOST_TRIES = 2  # requests with no clear answer, after which a person decides
UNANSWERED = (
    "PostFast gave no clear answer twice, and lists no post. One may still have gone out, so Slotcast will not send it "
    "again by itself. Look at the account and in PostFast, and retry only if it is not there."
)


@dataclass(frozen=True)
class Message:
    parts: Sequence[PostPart]
    controls: Mapping[str, Any]

    @property
    def text(self) -> str:
        return self.parts[0].text

    @property
    def first_comment(self) -> str | None:
        return self.parts[-1].text if self.parts[-1].first_comment else None


@dataclass(frozen=True)
class Handover:
    ctx: Context
    lease: Lease
    run: Run
    deadline: datetime
    compose: Callable[[Account], Message]

    @contextmanager
    def recording(self, pub: Publication) -> Iterator[tuple[Connection, Run, Publication] | None]:
        """The transaction in which a publisher records its send. None if that is no longer wanted."""
        with records.locked(self.ctx, self.run.id, self.lease) as (conn, run):
            pub = ledger.publication(conn, pub.id)
            if pub.status in ledger.UNSENT:
                self.require_clear(conn, pub)
            yield (conn, run, pub) if pub.status in ledger.UNSENT else None  # or adopted or withdrawn meanwhile

    def until_looked_up(self, send: Send, reason: str) -> WaitError:
        wait = timing.next_look(send, self.ctx.functions.worker) - clock.now()
        return WaitError(reason, max(wait.total_seconds(), 0))

    def require_clear(self, conn: Connection, pub: Publication) -> None:
        """Nothing is sent while an earlier request of the publication might have made a post."""
        own = [send for send in ledger.sends_of(conn, pub.run_id) if send.publication_id == pub.id]
        for send in own:
            if send.unknown or send.stray:
                raise self.until_looked_up(send, f"An earlier post to {pub.account} has to be accounted for first.")
        if sum(send.state == SendState.OPEN and send.wanted for send in own) >= MOST_TRIES:
            raise PermanentError(UNANSWERED).about(Code.UNCONFIRMED)
        if clock.now() > self.deadline:
            raise WaitError("The time for posting ran out.", 0)

    def refused(self, pub: Publication, error: PermanentError) -> None:
        with records.locked(self.ctx, self.run.id, self.lease) as (conn, run):
            if (pub := ledger.publication(conn, pub.id)).status in ledger.UNSENT:
                ledger.move(conn, run, pub, PubStatus.FAILED, error.reason)
