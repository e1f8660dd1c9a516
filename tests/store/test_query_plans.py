"""The claim, the pass and the calendar read what they need through an index, however much is stored."""

import re
from contextlib import contextmanager
from datetime import timedelta
from unittest.mock import patch

import pytest
from sqlalchemy import event

from benchmarks.reads import fill
from slotcast.actions import automation_list
from slotcast.jobs import leases, queue
from slotcast.lifecycle import feeds, queues
from slotcast.publish import ledger
from slotcast.scheduler.passes import run_pass
from slotcast.schemas.zones import load_zone
from slotcast.store.statements import Statement
from slotcast.store.tables import automations, runs
from slotcast.support import clock
from slotcast.views import calendar, overview

pytestmark = pytest.mark.usefixtures("each_database")
SORT = r"\bSort\b|TEMP B-TREE"


def whole(table):
    return rf"Seq Scan on {table}\b|SCAN {table}\b(?! USING (COVERING )?INDEX jobs_)"


@contextmanager
def plans_of(ctx, start):
    """Yields a list that, afterwards, holds the plan of each statement that began with `start`."""
    seen, plans = [], []

    def note(conn, cursor, statement, parameters, *_):
        if statement.lstrip().startswith(start):
            seen.append((statement, parameters))

    def rows(self, conn, parameters, original=Statement.rows):  # these go past SQLAlchemy
        note(conn, None, self.sql[conn.dialect.name], parameters)
        return original(self, conn, parameters)

    event.listen(ctx.db.engine, "before_cursor_execute", note)
    with patch.object(Statement, "rows", rows):
        yield plans
    event.remove(ctx.db.engine, "before_cursor_execute", note)
    with ctx.db.connect() as conn:
        explain = "EXPLAIN QUERY PLAN " if conn.dialect.name == "sqlite" else "EXPLAIN "
        for statement, parameters in seen:
            plans.append("\n".join(row[-1] for row in conn.exec_driver_sql(explain + statement, parameters)))


def test_a_claim_neither_scans_nor_sorts_a_burst_that_follows_an_empty_queue(ctx, monkeypatch):
    monkeypatch.setattr(leases, "_turns", leases._Turns())
    burst = [queue.new_job(f"owner{n % 9}", "test", str(n), {}, None, n % 60, clock.now()) for n in range(5000)]
    with ctx.db.connect() as conn:
        if conn.dialect.name == "postgresql":
            conn.exec_driver_sql("ANALYZE jobs")
        queue.enqueue(conn, burst, 3)
        lease = None
        for _ in range(leases.BURST):
            lease = leases.claim(conn, "worker", 60, lease)
        with plans_of(ctx, "UPDATE jobs") as plans:
            leases.claim(conn, "worker", 60, leases.claim(conn, "worker", 60, lease))
    assert {index for plan in plans for index in re.findall(r"jobs_(?:claimable|by_owner)", plan)} == {
        "jobs_claimable",
        "jobs_by_owner",
    }
    assert not [plan for plan in plans if re.search(f"{SORT}|{whole('jobs')}", plan)]


def test_a_pass_finds_what_is_due_through_its_index(ctx):
    fill(ctx, 1)
    with ctx.db.connect() as conn:
        copied = ", ".join(sorted(set(automations.c.keys()) - {"owner_id", "id", "next_due_at"}))
        for copy in range(5):
            conn.exec_driver_sql(
                f"INSERT INTO automations (owner_id, id, next_due_at, {copied}) "
                f"SELECT owner_id, id || '-copy{copy}', next_due_at + 86400000, {copied} FROM automations"
            )
        conn.exec_driver_sql("ANALYZE automations")
    with plans_of(ctx, "SELECT automations.") as plans:
        run_pass(ctx)
    assert plans and all("automations_due" in plan for plan in plans)


def test_queues_and_feeds_are_found_among_many_automations_through_an_index(ctx):
    fill(ctx, 1, 4000)
    with plans_of(ctx, "SELECT automations.") as plans:
        ctx.db.call(queues.ids, ctx.owner)
        feeds.poll_due(ctx)
    assert len(plans) == 2 and all("automations_by_source" in plan for plan in plans)


def test_cards_find_their_last_runs_by_automation_whichever_index_is_newest(ctx):
    fill(ctx, 5000)
    indexes = {index.name: index for index in runs.indexes}
    for name in "runs_of_automation", "runs_by_status", "runs_by_time":  # the order that misleads SQLite
        ctx.db.call(indexes[name].drop)
        ctx.db.call(indexes[name].create)
    with plans_of(ctx, "SELECT (SELECT runs.id") as plans:
        automation_list.cards(ctx, 50)
    assert plans and not [plan for plan in plans if "runs_by_status" in plan]


def test_the_calendar_reads_only_its_window_of_a_long_history(ctx):
    fill(ctx, 40_000)
    with plans_of(ctx, "SELECT") as plans:
        calendar.days(ctx, clock.now().date() - timedelta(days=2), 7, load_zone("UTC"), calendar.Filter(), shown=3)
    assert any("runs_by_time" in plan for plan in plans)
    assert not [plan for plan in plans if re.search(f"{whole('runs')}|{whole('publications')}", plan)]


def test_a_page_of_entries_finds_its_automations_through_an_index(each_database, ctx):
    fill(ctx, 1, 4000)
    with plans_of(ctx, "SELECT automations.timetable") as plans:
        assert len(calendar.entries(ctx, clock.now(), clock.now() + timedelta(days=60), calendar.Filter(), 20)) == 20
    index = {"sqlite": "(owner_id=?)", "postgresql": "automations_due"}[each_database]
    assert plans and all(index in plan for plan in plans)


def test_accounts_are_described_in_one_query_that_reads_no_history(ctx):
    fill(ctx, 40_000)
    with plans_of(ctx, "WITH ids") as plans:
        assert len(overview.of_accounts(ctx).items) == 200
    (plan,) = plans
    assert plan.count("publications_of_account") == 3 and not re.search(f"{SORT}|{whole('publications')}", plan)


def test_posts_left_at_postfast_are_found_without_reading_the_history(ctx):
    fill(ctx, 40_000)
    with plans_of(ctx, "SELECT") as plans, ctx.db.connect() as conn:
        ledger.lingering(conn, ctx.owner, ledger.of_automations(["tips-7"]))
    (plan,) = plans
    assert not re.search(f"{whole('runs')}|{whole('publications')}", plan)
