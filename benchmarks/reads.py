"""The dashboard's reads with 10,000 and with 1 million runs stored: `python -m benchmarks.reads`.

Both installs have 200 daily automations, so a month holds the same slots in each and only the history differs.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from statistics import median

from sqlalchemy import Connection

from benchmarks.harness import check, install, seconds
from slotcast.actions import automation_list, automations, outputs
from slotcast.context import Context
from slotcast.diagnosis import why
from slotcast.schemas.automation import parse_automation
from slotcast.schemas.zones import load_zone
from slotcast.store import schema, tables
from slotcast.store.tables import millis
from slotcast.support import clock
from slotcast.views import calendar, listings
from tests.postgres import Postgres

AUTOMATIONS = 200
ORIGINALS = 2000  # each has an account of its own; further automations are copies of these
SIZES = (10_000, 1_000_000)
ROUNDS = 9
NUMBERS = """
WITH RECURSIVE numbers(n) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {count})
"""
HISTORY = """
, slots AS (SELECT n, n - n / {posting} * {posting} AS a, {now} - (n + 1) * 432000 AS at FROM numbers)
INSERT INTO runs (id, owner_id, automation_id, kind, slot, scheduled_for, status, content, created_at)
SELECT 'a' || (n * 2654435761 & 4294967295) || 'f', 'default', 'tips-' || a, 'text', at, at, 'posted',
       '{{"posts": ["A post of ordinary length, as a script would have it"], "finished": true}}', at
FROM slots
"""
PUBLISHED = """
INSERT INTO publications (owner_id, run_id, account_id, account, status, scheduled_at, published_at)
SELECT runs.owner_id, runs.id, coalesce(accounts.id, automation_id), 'threads:@' || automation_id, 'published',
       slot, slot
FROM runs LEFT JOIN accounts ON accounts.name = 'threads:@' || automation_id WHERE automation_id LIKE 'tips-_%%'
"""


def daily(number: int) -> dict[str, object]:
    times = [{"time": f"{number % 24:02}:{number % 59:02}"}]
    schedule = {"timezone": "Europe/Rome", "jitter_minutes": 5, "posting_times": times}
    own = {"id": f"tips-{number}", "accounts": [f"threads:@tips-{number}"], "schedule": schedule}
    return own | {"kind": "text", "status": "live", "content": {"topic": "sleep"}}


def fill(ctx: Context, runs: int, count: int = AUTOMATIONS) -> None:
    """Daily automations, and a history in which the first of them published 200 posts a day."""
    automations.apply(ctx, [parse_automation(daily(number)) for number in range(min(count, ORIGINALS))])
    history = HISTORY.format(posting=min(count, AUTOMATIONS), now=millis(clock.now()))
    schema.every_table()  # or the partial indexes would be built whole
    indexes = [*tables.runs.indexes, *tables.publications.indexes]
    with ctx.db.connect() as conn:
        with _roomy(conn):
            if count > ORIGINALS:
                _copy_automations(conn, count // ORIGINALS - 1)
            for index in indexes:  # building them afterwards is several times quicker
                index.drop(conn)
            conn.exec_driver_sql(NUMBERS.format(count=runs) + history)
            conn.exec_driver_sql(PUBLISHED)
            for index in indexes:
                index.create(conn)
        if conn.dialect.name == "postgresql":  # its autovacuum does this; nothing does for SQLite
            conn.exec_driver_sql("VACUUM ANALYZE")


@contextmanager
def _roomy(conn: Connection) -> Iterator[None]:
    """More memory for the bulk load, and none of it left for what is timed."""
    more, usual = {
        "sqlite": ("PRAGMA cache_size = -1000000", "PRAGMA cache_size = -2000"),
        "postgresql": ("SET maintenance_work_mem = '512MB'", "RESET maintenance_work_mem"),
    }[conn.dialect.name]
    conn.exec_driver_sql(more)
    yield
    conn.exec_driver_sql(usual)


def _copy_automations(conn: Connection, times: int) -> None:
    renamed = """replace(spec, '"id":"' || automation_id, '"id":"' || automation_id || '-' || n)"""
    for table in tables.automations, tables.automation_specs, tables.automation_accounts:
        names, key = table.c.keys(), table.primary_key.columns.keys()[1]
        values = ", ".join({key: f"{key} || '-' || n", "spec": renamed}.get(name, name) for name in names)
        copies = f"SELECT {values} FROM numbers, {table.name} WHERE {key} LIKE 'tips-_%%'"
        conn.exec_driver_sql(f"{NUMBERS.format(count=times)} INSERT INTO {table.name} ({', '.join(names)}) {copies}")


def reads(ctx: Context) -> dict[str, Callable[[], object]]:
    first = clock.now().date() - timedelta(days=21)
    month = partial(calendar.days, ctx, first, 42, load_zone("Asia/Singapore"), shown=3)
    check(abs(sum(day.total for day in month(calendar.Filter())) - 42 * AUTOMATIONS) < 50, "slots in the month")
    return {
        "calendar month": partial(month, calendar.Filter()),
        "calendar month of one account": partial(month, calendar.Filter(account="threads:@tips-7")),
        "run list": partial(listings.list_runs, ctx, limit=50),
        "run list of one automation": partial(listings.list_runs, ctx, "tips-7", limit=50),
        "review queue": partial(outputs.review_queue, ctx, 50),
        "50 cards": partial(automation_list.cards, ctx, 50),
        "why": partial(why.why, ctx, "tips-7"),
    }


def compare(database: str, new_url: Callable[[], str | None]) -> None:
    with install(new_url()) as small, install(new_url()) as large:
        for ctx, size in zip((small, large), SIZES, strict=True):
            fill(ctx, size)
        few, many = reads(small), reads(large)
        for name in few:
            turns = [(seconds(few[name]), seconds(many[name])) for _ in range(ROUNDS)]
            low, high = (1000 * median(times) for times in zip(*turns, strict=True))
            verdict = "met" if high <= 2 * low and high < 100 else "MISSED"
            figures = f"{low:.1f} ms with {SIZES[0]:,} runs, {high:.1f} ms with {SIZES[1]:,}"
            print(f"{name}, {database}: {figures} (target: within 2x and under 100 ms, {verdict})", flush=True)


def main() -> None:
    compare("SQLite", lambda: None)
    with Postgres() as server:
        compare("PostgreSQL", server.new_database)


if __name__ == "__main__":
    main()
