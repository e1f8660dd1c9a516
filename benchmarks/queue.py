"""The queue on PostgreSQL beside procrastinate, pgqueuer and graphile-worker, each working one job at a time."""

import gc
import time
from functools import partial
from statistics import median
from threading import Event, Thread

import psycopg
from sqlalchemy import func, select

from benchmarks.harness import check, in_turns, install, peer, report, seconds
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.store.tables import jobs
from slotcast.support import clock
from slotcast.worker.execution import HANDLERS
from slotcast.worker.loop import Worker
from tests.postgres import Postgres

JOBS, BULK, PINGS = 3_000, 20_000, 200
PEERS = {"procrastinate": "procrastinate_queue.py", "pgqueuer": "pgqueuer_queue.py", "graphile-worker": "graphile.cjs"}


def enqueue(ctx: Context, prefix: str, count: int) -> int:
    now = clock.now()
    keys = [f"{prefix}:{number}" for number in range(count)]
    new = [queue.new_job(ctx.owner, "no-op", key, {"n": number}, key, 0, now) for number, key in enumerate(keys)]
    with ctx.db.connect() as conn:
        return queue.enqueue(conn, new, 3)


def jobs_per_second(ctx: Context) -> float:
    done: list[str] = []
    HANDLERS["no-op"] = lambda ctx, lease: done.append(lease.id)
    enqueue(ctx, "job", JOBS)
    took = seconds(Worker(ctx, concurrency=1).drain)
    with ctx.db.connect() as conn:
        completed = conn.scalar(select(func.count()).where(jobs.c.status == "completed"))
    check(completed == len(done) == len(set(done)) == JOBS, "a job was lost or done twice")
    return JOBS / took


def latency(ctx: Context) -> float:
    """The worker is told nothing: it learns of each job through the database, as from another process."""
    started, stamps, waits = Event(), [], []
    HANDLERS["no-op"] = lambda ctx, lease: (stamps.append(time.perf_counter()), started.set())
    worker = Worker(ctx, concurrency=1)
    thread = Thread(target=worker.watch)
    thread.start()
    time.sleep(0.5)
    for number in range(PINGS):
        time.sleep(0.01)
        started.clear()
        began = time.perf_counter()
        enqueue(ctx, f"ping{number}", 1)
        check(started.wait(5), "a job never started")
        waits.append(stamps[-1] - began)
    worker.stop.set()
    thread.join()
    return median(waits) * 1000


def slotcast(url: str | None) -> dict[str, float]:
    with install(url) as ctx:
        figures = {"jobs": jobs_per_second(ctx), "latency": latency(ctx)}
        gc.collect()  # the peers start in fresh processes, without the heap of earlier benchmarks
        figures["bulk"] = BULK / seconds(lambda: check(enqueue(ctx, "bulk", BULK) == BULK, "jobs were not enqueued"))
        check(enqueue(ctx, "bulk", 10) == 0, "a dedupe key was taken twice")
    return figures


def warm_up(url: str) -> None:
    """A server in use recycles its log files. A new one must create each, which falls on whoever is writing then."""
    with psycopg.connect(url, autocommit=True) as conn:
        conn.execute("ALTER SYSTEM SET min_wal_size = '1GB'")
        conn.execute("SELECT pg_reload_conf()")
        for _ in range(48):
            conn.execute("SELECT pg_logical_emit_message(true, 'warm', 'up'), pg_switch_wal()")
        conn.execute("CHECKPOINT")


def main() -> None:
    with Postgres(fsync=True) as postgres:
        warm_up(postgres.url("postgres"))

        def run_peer(script: str) -> dict[str, float]:
            return peer(script, postgres.new_database(), JOBS, BULK, PINGS)

        contenders = {"ours": lambda: slotcast(postgres.new_database())}
        got = in_turns(contenders | {name: partial(run_peer, script) for name, script in PEERS.items()}, rounds=7)
    for work, figure, unit, targets in (
        ("No-op jobs, one lease at a time", "jobs", "jobs/s", {"procrastinate": 4, "graphile-worker": 1.3}),
        ("Bulk enqueue with dedupe", "bulk", "jobs/s", {"pgqueuer": 2, "graphile-worker": 1}),
        ("Enqueue to start, p50", "latency", "ms", {"pgqueuer": 1, "graphile-worker": 1}),
    ):
        for name, target in targets.items():
            report(work, got["ours"][figure], name, got[name][figure], unit, target)
    with install(None) as ctx:
        print(f"No-op jobs, SQLite: Slotcast {jobs_per_second(ctx):,.0f} jobs/s")
