"""Prometheus metrics. All come from the database, so every process reports the same however briefly it lives."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from itertools import accumulate

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from sqlalchemy import BigInteger, Connection, case, func, select, text, type_coerce

from slotcast.context import Context
from slotcast.notify import heartbeat
from slotcast.store import holds, owners, tables
from slotcast.store.states import JobStatus, PubStatus, RunStatus
from slotcast.store.tables import OPEN_JOB, jobs, provider_calls, publications, runs
from slotcast.support import clock, latency

DAY = timedelta(days=1)


@dataclass(frozen=True)
class Metrics:
    """A collector, as prometheus-client takes it."""

    ctx: Context

    def collect(self) -> list[Metric]:
        with self.ctx.db.connect() as conn:
            everyone = owners.everyone(conn)
            return [*_queue(conn, everyone), *_lateness(conn, everyone), _latency(conn), *_functions(conn)]


def _by_owner(name: str, meaning: str, everyone: list[str], values: Mapping[str, float]) -> Metric:
    gauge = GaugeMetricFamily(f"slotcast_{name}", meaning, labels=["owner"])
    for owner in everyone:
        gauge.add_metric([owner], values.get(owner) or 0)
    return gauge


def _queue(conn: Connection, everyone: list[str]) -> Iterator[Metric]:
    now = clock.now()
    waiting = func.coalesce(jobs.c.leased_until, jobs.c.available_at) <= now
    depth = select(jobs.c.owner_id, func.count(), func.min(jobs.c.available_at)).where(text(OPEN_JOB), waiting)
    due = conn.execute(depth.group_by(jobs.c.owner_id)).all()
    yield _by_owner("queue_depth", "Jobs that are due and have no worker.", everyone, {o: n for o, n, _ in due})
    ages = {owner: (now - first).total_seconds() for owner, _, first in due}
    yield _by_owner("queue_age_seconds", "How long the oldest of those has been due.", everyone, ages)
    dead = select(jobs.c.owner_id, func.count()).where(jobs.c.finished_at > now - DAY, jobs.c.status == JobStatus.DEAD)
    counts = dict(conn.execute(dead.group_by(jobs.c.owner_id)).all())
    yield _by_owner("dead_jobs", "Jobs that died in the last day and were not retried.", everyone, counts)


def _lateness(conn: Connection, everyone: list[str]) -> Iterator[Metric]:
    now = clock.now()
    lately = runs.c.owner_id.in_(select(tables.owners.c.id)), runs.c.scheduled_for.between(now - DAY, now)
    delay = type_coerce(publications.c.scheduled_at, BigInteger) - type_coerce(runs.c.scheduled_for, BigInteger)
    posts = select(runs.c.owner_id, func.count(case((delay > 1000, 1))), func.max(delay))
    posts = posts.join(publications, publications.c.run_id == runs.c.id)
    # A post that waited for a person's decision is not Slotcast's lateness.
    unaided = runs.c.asked_at.is_(None) | (runs.c.asked_at < runs.c.scheduled_for)
    posts = posts.where(*lately, unaided, publications.c.status.in_([PubStatus.SCHEDULED, PubStatus.PUBLISHED]))
    late = conn.execute(posts.group_by(runs.c.owner_id)).all()
    counts = {owner: count for owner, count, _ in late}
    yield _by_owner("late_posts", "Posts of the last day that were scheduled after their slot.", everyone, counts)
    worst = {owner: max(millis or 0, 0) / 1000 for owner, _, millis in late}
    yield _by_owner("lateness_seconds", "The longest delay among those.", everyone, worst)
    lost = select(runs.c.owner_id, func.count()).where(*lately, runs.c.status.in_([RunStatus.MISSED, RunStatus.FAILED]))
    counts = dict(conn.execute(lost.group_by(runs.c.owner_id)).all())
    yield _by_owner("unposted_slots", "Slots of the last day that were missed or failed.", everyone, counts)


def _latency(conn: Connection) -> Metric:
    calls: dict[str, dict[int, int]] = defaultdict(dict)
    seconds: dict[str, float] = defaultdict(float)
    for row in conn.execute(select(provider_calls)):
        calls[row.provider][row.within_ms] = row.calls
        seconds[row.provider] += row.seconds
    name, meaning = "slotcast_provider_request_seconds", "How long workers' requests to providers took."
    histogram = HistogramMetricFamily(name, meaning, labels=["provider"])
    bounds = [*(str(ms / 1000) for ms in latency.BUCKETS_MS), "+Inf"]
    for provider, counts in sorted(calls.items()):
        totals = accumulate(counts.get(ms, 0) for ms in (*latency.BUCKETS_MS, latency.SLOWER))
        histogram.add_metric([provider], list(zip(bounds, totals, strict=True)), seconds[provider])
    return histogram


def _functions(conn: Connection) -> Iterator[Metric]:
    name, meaning = "slotcast_last_pass_timestamp_seconds", "When each function last ran; 0 if never."
    gauge = GaugeMetricFamily(name, meaning, labels=["function"])
    for function in heartbeat.NAMES:
        ran_at = heartbeat.last_ran(conn, function)
        gauge.add_metric([function], ran_at.timestamp() if ran_at else 0)
    yield gauge
    yield GaugeMetricFamily("slotcast_on_hold", "1 while a restore awaits confirmation.", bool(holds.since(conn)))
