"""Listening for presses on every bot that has a button showing. With none, no Telegram code is loaded."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial

from sqlalchemy import select

from slotcast.context import Context
from slotcast.store.tables.alerts import deliveries
from slotcast.support.settings import BOT_TOKEN
from slotcast.worker.background import Recurring, attempt

REST_SECONDS = 1.0
LONG_POLL_SECONDS = 5  # short, because a worker that is killed keeps its turn for about this long


class Listener:
    def __init__(self, ctx: Context, on_done: Callable[[], None]) -> None:
        self.ctx = ctx
        self.long_polls = False
        self._search = Recurring(REST_SECONDS, on_done)
        self._readers: dict[str, Recurring] = defaultdict(partial(Recurring, 0, on_done))  # by token

    def is_busy(self) -> bool:
        return self._search.is_busy()

    def start_if_due(self) -> None:
        self._search.start_if_due(self._find_bots)

    def _find_bots(self) -> None:
        showing = select(deliveries.c.owner_id).where(deliveries.c.message_id.is_not(None)).distinct()
        owners = self.ctx.db.values(showing)
        bots: dict[str, list[Context]] = defaultdict(list)

        def note(ctx: Context) -> None:
            if token := ctx.key(BOT_TOKEN):
                bots[token].append(ctx)

        for owner in owners:
            attempt(partial(note, self.ctx.for_owner(owner)))
        for token, users in bots.items():
            from slotcast.telegram.polling import read_presses

            step = partial(read_presses, users, LONG_POLL_SECONDS if self.long_polls else 0)
            self._readers[token].start_if_due(step)
        if not self.long_polls:  # so that `is_busy` covers them, and the rest comes after them
            for reader in self._readers.values():
                reader.join()
