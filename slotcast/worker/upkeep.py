"""Periodic duties. Each is bounded, and falls to whichever worker asks first."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from slotcast.actions import heartbeat
from slotcast.actions.result_pulls import pull_results
from slotcast.context import Context
from slotcast.store import duties
from slotcast.worker import lookouts, pruning
from slotcast.worker.background import Recurring, attempt
from slotcast.worker.listening import Listener

SETTLING_SECONDS = 3
IDLE_STEPS = 3
DUTIES: list[tuple[Callable[[Context], None], timedelta]] = [
    (lookouts.watch_accounts, timedelta(minutes=10)),
    (lookouts.plan_weeks, timedelta(minutes=5)),
    (lookouts.poll_feeds, timedelta(minutes=5)),
    (pruning.prune, timedelta(minutes=30)),
    (lookouts.warn_of_shortages, timedelta(hours=6)),
    (pull_results, timedelta(minutes=10)),
]


class Upkeep:
    """Everything that a worker does besides jobs."""

    def __init__(self, ctx: Context, on_done: Callable[[], None]) -> None:
        self.ctx = ctx
        self._duties = Recurring(heartbeat.BEAT_EVERY.total_seconds(), on_done)
        self._listener = Listener(ctx, on_done)
        self._born = time.monotonic()
        self._found_idle, self._idle_steps = False, 0

    @property
    def busy(self) -> bool:
        """The worker asks this when it has no job running."""
        self._found_idle = not (self._duties.is_busy() | self._listener.is_busy())
        return not self._found_idle

    def start_if_due(self) -> None:
        self._idle_steps, self._found_idle = self._idle_steps + 1 if self._found_idle else 0, False
        # A bounded call exits when idle, so a worker that goes on stepping stays up, and no long poll outlives it.
        if self._idle_steps >= IDLE_STEPS and time.monotonic() - self._born > SETTLING_SECONDS:
            self._listener.long_polls = True
        self._duties.start_if_due(self._run)
        self._listener.start_if_due()

    def _run(self) -> None:
        attempt(partial(heartbeat.beat, self.ctx, "worker"))
        attempt(partial(lookouts.send_digests, self.ctx))
        for duty, every in DUTIES:
            attempt(partial(_on_turn, self.ctx, duty, every))


def _on_turn(ctx: Context, duty: Callable[[Context], None], every: timedelta) -> None:
    with ctx.db.connect() as conn:
        my_turn = duties.take_turn(conn, duty.__name__, every)
    if my_turn:
        duty(ctx)
