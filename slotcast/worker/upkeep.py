"""Periodic duties. Each falls to whichever worker asks first, and runs on a thread of its own."""

from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from functools import partial

from slotcast.analytics.pulls import pull_results
from slotcast.context import Context
from slotcast.lifecycle import clock_watch
from slotcast.notify import disk, heartbeat
from slotcast.store import last_runs
from slotcast.store.tables import EPOCH
from slotcast.support import clock
from slotcast.worker import duties, pruning
from slotcast.worker.background import Recurring
from slotcast.worker.listening import Listener

Duty = Callable[[Context], None]

EVERY_ROUND: list[Duty] = [
    clock_watch.check,
    duties.wake_withdrawals,
    duties.look_for_mends,
    partial(heartbeat.watch_other, name="worker"),
    duties.send_digests,
    duties.route_backlogs,
]
DUTIES: list[tuple[Duty, timedelta]] = [
    (duties.watch_accounts, timedelta(minutes=10)),
    (duties.watch_keys, timedelta(hours=1)),
    (duties.plan_weeks, timedelta(minutes=5)),
    (duties.tend_queues, timedelta(minutes=10)),
    (duties.poll_feeds, timedelta(minutes=5)),
    (pruning.prune, timedelta(minutes=30)),
    (duties.warn_of_shortages, timedelta(hours=6)),
    (duties.renew_connections, timedelta(minutes=10)),
    (duties.warn_of_expiries, timedelta(minutes=30)),
    (duties.warn_of_retirements, timedelta(hours=12)),
    (duties.check_channels, timedelta(minutes=10)),
    (duties.watch_files, timedelta(minutes=30)),
    (disk.warn_of_low_disk, timedelta(minutes=5)),
    (duties.recheck_posts, timedelta(minutes=10)),
    (duties.recount_direct_posts, timedelta(minutes=10)),
    (pull_results, timedelta(minutes=10)),
]


class Upkeep:
    """Everything that a worker does besides jobs."""

    def __init__(self, ctx: Context, on_done: Callable[[], None]) -> None:
        self.ctx = ctx
        self.clock_is_right = False
        self._checked_at = EPOCH
        self._beat = Recurring(heartbeat.BEAT_EVERY.total_seconds(), on_done)
        self._round = Recurring(heartbeat.BEAT_EVERY.total_seconds(), on_done)
        self._duties: dict[Duty, Recurring] = defaultdict(partial(Recurring, 0, on_done))
        self._listener = Listener(ctx, on_done)

    @property
    def busy(self) -> bool:
        """The worker asks this when it has no job running."""
        starting = self._round.is_busy()  # asked first, since it starts the duties before it ends
        others = [each.is_busy() for each in (self._beat, *self._duties.copy().values())]
        return self._listener.is_busy() | starting | any(others)

    def stay_up(self) -> None:
        """Only a worker that stays up may poll at length: a bounded call must leave nothing running."""
        self._listener.long_polls = True

    def check_clock(self) -> None:
        """Before any claim: put the time on record, unless it is known to be wrong."""
        if abs(clock.now() - self._checked_at) <= last_runs.MARK_EVERY:
            return
        self.clock_is_right = not clock_watch.is_ahead(self.ctx)
        if self.clock_is_right:
            self.ctx.db.call(last_runs.mark_time)
        self._checked_at = clock.now()

    def start_if_due(self) -> None:
        self._beat.start_if_due(partial(heartbeat.note, self.ctx, "worker"))
        self._round.start_if_due(self._start_duties)
        self._listener.start_if_due()

    def _start_duties(self) -> None:
        for duty in EVERY_ROUND:
            self._duties[duty].start_if_due(partial(duty, self.ctx))
        for duty, every in DUTIES:
            # A duty that hangs here leaves its turns to other workers.
            if not self._duties[duty].running and self._is_my_turn(duty, every):
                self._duties[duty].start_if_due(partial(duty, self.ctx))

    def _is_my_turn(self, duty: Duty, every: timedelta) -> bool:
        return self.ctx.db.call(last_runs.take_turn, duty.__name__, every)
