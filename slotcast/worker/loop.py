"""The worker's loop: start jobs as they come due, keep their leases alive, and stop in good order."""

import ctypes
import logging
import math
import os
import socket
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Event, Lock, Thread

from slotcast.context import Context
from slotcast.jobs import leases, queue
from slotcast.jobs.leases import Lease
from slotcast.notify import disk
from slotcast.runs import work
from slotcast.store.database import DatabaseUnavailable, RowLocked
from slotcast.support import clock
from slotcast.support.errors import SlotcastError, TransientError, WaitError
from slotcast.worker import execution, upkeep
from slotcast.worker.direct_sender import DirectSender

POLL_SECONDS = 0.2
GRACE_SECONDS = 5  # for running jobs after a signal; container hosts allow ten before they kill
RECORD_SECONDS = 60  # after that, for direct posts that have left: a job can run again, but their answers come once
RESERVE_SECONDS = 60  # a bounded worker claims nothing in its last minute
START_SECONDS = 10  # that the next call may take to start
PUNCTUAL_LANES = 32  # beside the usual ones, for jobs that cannot wait for those
M_ARENA_MAX = -8  # from glibc's malloc.h
NO_TURN = "It waits for its turn: a worker runs one last attempt at a time."

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Lane:
    """A thread that works through jobs one at a time until none is due."""

    lease: Lease
    punctual: bool = False
    started: float = field(default_factory=time.monotonic)
    renewed: float = field(default_factory=time.monotonic)


def _share_heaps() -> None:
    """glibc spreads threads over eight heaps a core, and each heap keeps the most that its jobs ever held."""
    with suppress(AttributeError):  # no other C library has this call, or needs it
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 2)


class Worker:
    def __init__(self, ctx: Context, concurrency: int | None = None, stop: Event | None = None) -> None:
        _share_heaps()
        self.ctx = ctx
        self.limits = ctx.functions.worker
        self.concurrency = concurrency or int(self.limits.concurrency)
        self.name = f"{socket.gethostname()}:{os.getpid()}"
        self.stop = stop or Event()
        self.wake = Event()
        self.counts = Counter[str]()
        self._lanes: set[Lane] = set()
        self._lock = Lock()
        self._starting = Lock()
        self._last_claim = math.inf
        self._idle = False
        self._on_last_attempt: Lane | None = None
        self._upkeep = upkeep.Upkeep(ctx, self.wake.set)
        self._direct_sender = DirectSender(ctx, self.wake.set)

    @disk.alarm_when_full()
    def drain(self, seconds: float | None = None) -> Counter[str]:
        """One bounded call: work until nothing is due or the time is nearly up."""
        seconds = seconds or self.limits.timeout_seconds
        ends = time.monotonic() + seconds
        self._last_claim = ends - min(RESERVE_SECONDS, seconds / 2)
        ends -= min(GRACE_SECONDS, seconds / 4)
        try:
            while not self.stop.is_set() and time.monotonic() < ends:
                pause = self._step()
                if self._idle:
                    break
                self.wake.wait(pause)
        finally:
            self._wind_down(min(ends, time.monotonic() + GRACE_SECONDS))
        return self.counts

    def watch(self) -> Counter[str]:
        """Work until `stop` is set."""
        self._upkeep.stay_up()
        Thread(target=queue.listen, args=[self.ctx.db, self.stop, self._start_jobs], daemon=True).start()
        while not self.stop.is_set():
            try:
                self.wake.wait(self._step())
            except Exception as error:  # a process that stays up must outlast an outage
                log.error("The worker will try again: %s", error, exc_info=not isinstance(error, SlotcastError))
                self.stop.wait(1)
        self._wind_down(time.monotonic() + GRACE_SECONDS)
        return self.counts

    @property
    def _claiming(self) -> bool:
        return not self.stop.is_set() and time.monotonic() < self._last_claim and self._upkeep.clock_is_right

    def _step(self) -> float:
        """Do what is due, and return how long to sleep."""
        self.wake.clear()
        self._tend_leases()
        self._upkeep.check_clock()
        if claiming := self._claiming:
            self._upkeep.start_if_due()
        # Noted before the queue is read: work that ends meanwhile may leave a job, such as its alert, behind.
        self._idle = not (self._lanes or self._direct_sender.busy or self._upkeep.busy or self._expects_post())
        if not claiming:
            return POLL_SECONDS
        if self._direct_sender.start_due():
            self._idle = False
        with self.ctx.db.connect() as conn:
            check = work.next_check(conn)
            job = leases.next_due(conn, POLL_SECONDS, punctual=not self._has_room(punctual=False))
        now = clock.now()
        due = [time for time in (check, job) if time]
        if check and check <= now:
            work.enqueue_checks(self.ctx)
        if due and min(due) <= now:
            self._start_jobs()
        return min([POLL_SECONDS, *((time - now).total_seconds() for time in due if time > now)])

    def _start_jobs(self) -> None:
        """One round. Jobs that end at once keep making room, and claiming on would leave no time to renew leases."""
        with self._starting:
            for punctual in (False, True):
                for _ in range(PUNCTUAL_LANES if punctual else self.concurrency):
                    if not (self._claiming and self._has_room(punctual) and (lease := self._claim(punctual))):
                        break
                    self._idle = False
                    self._lanes.add(lane := Lane(lease, punctual))
                    Thread(target=self._work, args=[lane], daemon=True).start()

    def _has_room(self, punctual: bool) -> bool:
        taken = sum(lane.punctual == punctual for lane in self._lanes.copy())
        return taken < (PUNCTUAL_LANES if punctual else self.concurrency)

    def _expects_post(self) -> bool:
        """Whether a bounded call should stay for a direct post or its job, which the next call would be late for."""
        if self._last_claim == math.inf:
            return False
        reach = min(self.limits.cadence.total_seconds() + START_SECONDS, self._last_claim - time.monotonic())
        if reach > 0 and self._direct_sender.expects(timedelta(seconds=reach)):
            return True
        due = self.ctx.db.call(leases.next_due, reach, punctual=True)
        return due is not None and 0 < (due - clock.now()).total_seconds() < reach

    def _claim(self, punctual: bool, done: Lease | None = None) -> Lease | None:
        return self.ctx.db.call(leases.claim, self.name, self.limits.lease_seconds, done, punctual)

    def _work(self, lane: Lane) -> None:
        try:
            while lease := self._finish(lane, clock.now(), self._run(lane)):
                lane.started = lane.renewed = time.monotonic()
                lane.lease = lease
        except Exception:
            log.exception("Could not record the result of job %s; it runs again when its lease ends", lane.lease.id)
        finally:
            self._lanes.discard(lane)
            self.wake.set()

    def _run(self, lane: Lane) -> Exception | None:
        """A job's last attempt runs alone, since a job that kills the worker costs those beside it an attempt too."""
        if not 1 < lane.lease.attempts == lane.lease.max_attempts:
            return execution.run(self.ctx, lane.lease)
        with self._lock:
            if self._on_last_attempt in self._lanes:
                return WaitError(NO_TURN, 1)
            self._on_last_attempt = lane
        error = execution.run(self.ctx, lane.lease)
        with self._lock:
            if self._on_last_attempt is lane:
                self._on_last_attempt = None
        return error

    def _finish(self, lane: Lane, began: datetime, error: Exception | None) -> Lease | None:
        """Record the result and lease the next job. A database that is away is waited for, so no attempt is lost."""
        while lane in self._lanes:
            with suppress(DatabaseUnavailable):
                if error is None and self._claiming:
                    lease = self._claim(lane.punctual, lane.lease)
                    self._count("completed")
                    return lease
                self._count(execution.record(self.ctx, lane.lease, error, began))
                return None
            time.sleep(1)
        return None

    def _count(self, outcome: str) -> None:
        with self._lock:
            self.counts[outcome] += 1

    def _tend_leases(self) -> None:
        now, timeout = time.monotonic(), self.limits.job_timeout_seconds
        for lane in self._lanes.copy():
            lease = lane.lease
            try:
                if now - lane.started > timeout:
                    self._abandon(
                        lane, lease, TransientError(f"The job was stopped after running for {timeout:g} seconds.")
                    )
                elif now - lane.renewed > self.limits.lease_seconds / 4:
                    with self.ctx.db.impatient() as conn:
                        leases.renew(conn, lease, self.limits.lease_seconds)
                    lane.renewed = now
            except RowLocked:
                continue  # the other leases must not run out meanwhile

    def _abandon(self, lane: Lane, lease: Lease, error: Exception) -> None:
        """A thread cannot be killed, but without its lease it can change nothing."""
        self._count(execution.record(self.ctx, lease, error))
        self._lanes.discard(lane)

    def _wind_down(self, until: float) -> None:
        with self._starting:
            self._last_claim = 0
        self._direct_sender.closed.set()
        while self._lanes and time.monotonic() < until:
            self.wake.clear()
            self._tend_leases()
            self.wake.wait(POLL_SECONDS)
        for lane in self._lanes.copy():
            self._abandon(lane, lane.lease, WaitError("Its worker stopped before it was done.", 0))
        while self._direct_sender.busy and time.monotonic() < until + RECORD_SECONDS:
            time.sleep(0.01)


def summary(counts: Counter[str]) -> str:
    parts = [f"{counts[outcome]} {outcome}" for outcome in ("completed", "retrying", "waiting", "dead")]
    return "worker: " + ", ".join(parts) + (f", {counts['taken back']} taken back" if counts["taken back"] else "")
