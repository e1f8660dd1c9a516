"""Starts the direct posts that are ready. They take no lease: marking a post as leaving is what claims it."""

import logging
from collections import defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from threading import Event, Thread

from sqlalchemy import bindparam, exists, select

from slotcast.context import Context
from slotcast.store.tables import holds
from slotcast.store.tables.direct import direct_posts
from slotcast.support import clock
from slotcast.support.errors import SlotcastError
from slotcast.worker.execution import save_timings

# For loading code, reading, decrypting and connecting before the posts' time. A burst needs longer.
LOAD_AHEAD, LOAD_EACH, LOAD_LONGEST = timedelta(seconds=5), timedelta(milliseconds=2), timedelta(seconds=20)

_held = direct_posts.c
_READY = select(_held.send_id, _held.ticket, _held.leave_at).where(
    _held.leave_at <= bindparam("by"), _held.leave_at.is_not(None), ~exists().select_from(holds)
)

Ticket = tuple[int, str]
log = logging.getLogger(__name__)


class DirectSender:
    def __init__(self, ctx: Context, wake: Callable[[], None]) -> None:
        self.ctx, self.wake = ctx, wake
        self.closed = Event()  # once set, nothing more is marked as leaving
        self._taken: set[Ticket] = set()
        self._early: dict[Ticket, datetime] = {}

    @property
    def busy(self) -> bool:
        return bool(self._taken)

    def expects(self, within: timedelta) -> bool:
        return bool(self._ready(within))

    def start_due(self) -> bool:
        """The posts of one second leave together, and so do all that are overdue."""
        now, groups = clock.now(), defaultdict(set)
        for ticket, at in self._ready(LOAD_LONGEST).items():
            groups[int(at.timestamp()) if at > now else 0].add(ticket)
        due = [each for at, each in groups.items() if at <= (now + LOAD_AHEAD + LOAD_EACH * len(each)).timestamp()]
        for tickets in due:
            self._taken.update(tickets)
            Thread(target=self._send, args=[tickets], name="direct sender", daemon=True).start()
        return bool(due)

    def _ready(self, within: timedelta) -> dict[Ticket, datetime]:
        now, taken = clock.now(), self._taken.copy()
        rows = self.ctx.db.rows(_READY, by=now + within)
        for ticket, until in self._early.copy().items():
            if not timedelta() < until - now < timedelta(minutes=2):  # the clock may have been set right since
                del self._early[ticket]
        found = {(row.send_id, row.ticket): row.leave_at for row in rows}
        return {ticket: at for ticket, at in found.items() if ticket not in taken and ticket not in self._early}

    def _send(self, tickets: set[Ticket]) -> None:
        try:
            from slotcast.publish import direct_sending

            self._early.update(direct_sending.send(self.ctx, tickets, self.closed, self.wake))
            save_timings(self.ctx.db)
        except Exception as error:
            log.error("Direct posts will be tried again: %s", error, exc_info=not isinstance(error, SlotcastError))
            self.closed.wait(1)
        finally:
            self._taken.difference_update(tickets)
            self.wake()
