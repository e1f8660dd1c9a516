"""Periodic duties. Each is bounded, and falls to whichever worker asks first."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial

from slotcast.actions.analytics.result_pulls import pull_results
from slotcast.actions.notify import heartbeat
from slotcast.context import Context
from slotcast.store import duties
from slotcast.worker import lookouts, missing_key, pruning
from slotcast.worker.background import Recurring, attempt
from slotcast.worker.listening import Listener

DUTIES: list[tuple[Callable[[Context], None], timedelta]] = [
    (lookouts.watch_accounts, timedelta(minutes=10)),
    (lookouts.plan_weeks, timedelta(minutes=5)),
    (lookouts.poll_feeds, timedelta(minutes=5)),
    (pruning.prune, timedelta(minutes=30)),
    (lookouts.warn_of_shortages, timedelta(hours=6)),
    (lookouts.warn_of_expiries, timedelta(minutes=30)),
    (pull_results, timedelta(minutes=10)),
]


class Upkeep:
    """Everything that a worker does besides jobs."""

    def __init__(self, ctx: Context, on_done: Callable[[], None]) -> None:
        self.ctx = ctx
        self._duties = Recurring(heartbeat.BEAT_EVERY.total_seconds(), on_done)
        self._listener = Listener(ctx, on_done)

    @property
    def busy(self) -> bool:
        """The worker asks this when it has no job running."""
        return self._duties.is_busy() | self._listener.is_busy()

    def stay_up(self) -> None:
        """Only a worker that stays up may poll at length: a bounded call must leave nothing running."""
        self._listener.long_polls = True

    def start_if_due(self) -> None:
        self._duties.start_if_due(self._run)
        self._listener.start_if_due()

    def _run(self) -> None:
        attempt(partial(missing_key.wake_withdrawals, self.ctx))
        attempt(partial(heartbeat.beat, self.ctx, "worker"))
        attempt(partial(lookouts.send_digests, self.ctx))
        for duty, every in DUTIES:
            attempt(partial(_on_turn, self.ctx, duty, every))


def _on_turn(ctx: Context, duty: Callable[[Context], None], every: timedelta) -> None:
    with ctx.db.connect() as conn:
        my_turn = duties.take_turn(conn, duty.__name__, every)
    if my_turn:
        duty(ctx)
