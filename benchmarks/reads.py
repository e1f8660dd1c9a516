"""The dashboard's reads with 10,000 and with 1 million runs stored: `python -m benchmarks.reads`.

Both installs have 200 daily automations, so a month holds the same slots in each and only the history differs.
"""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from statistics import median

from benchmarks.harness import check, install, seconds
from slotcast import clock
from slotcast.actions import automations, outputs
from slotcast.actions.diagnosis import why
from slotcast.actions.views import calendar, listings
from slotcast.context import Context
from slotcast.schemas.automation import parse_automation
from slotcast.schemas.zones import load_zone
from slotcast.store.tables import millis
from tests.postgres import Postgres

AUTOMATIONS = 200
SIZES = (10_000, 1_000_000)
ROUNDS = 9
HISTORY = """
WITH RECURSIVE numbers(n) AS (SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n < {last}),
slots AS (SELECT n, n - n / 200 * 200 AS a, {now} - (n + 1) * 432000 AS at FROM numbers)
INSERT INTO runs (id, owner_id, automation_id, kind, slot, scheduled_for, status, content, created_at)
SELECT 'a' || (n * 2654435761 & 4294967295), 'default', 'tips-' || a, 'text', at, at, 'posted',
       '{{"posts": ["A post of ordinary length, as a script would have it"], "finished": true}}', at
FROM slots
"""
PUBLISHED = """
INSERT INTO publications (owner_id, run_id, account_id, account, status, scheduled_at, published_at)
SELECT owner_id, id, automation_id, 'threads:@' || automation_id, 'published', slot, slot FROM runs
"""


def daily(number: int) -> dict[str, object]:
    times = [{"time": f"{number % 24:02}:{number % 59:02}"}]
    schedule = {"timezone": "Europe/Rome", "jitter_minutes": 5, "posting_times": times}
    own = {"id": f"tips-{number}", "accounts": [f"threads:@tips-{number}"], "schedule": schedule}
    return own | {"kind": "text", "status": "live", "content": {"topic": "sleep"}}


def fill(ctx: Context, runs: int, count: int = AUTOMATIONS) -> None:
    automations.apply(ctx, [parse_automation(daily(number)) for number in range(count)])
    with ctx.db.connect() as conn:
        conn.exec_driver_sql(HISTORY.format(last=runs - 1, now=millis(clock.now())))
        conn.exec_driver_sql(PUBLISHED)
        if conn.dialect.name == "postgresql":  # its autovacuum does this; nothing does for SQLite
            conn.exec_driver_sql("VACUUM ANALYZE")


def reads(ctx: Context) -> dict[str, Callable[[], object]]:
    first = clock.now().date() - timedelta(days=21)
    month = partial(calendar.days, ctx, first, 42, load_zone("Asia/Singapore"), shown=3)
    check(abs(sum(day["total"] for day in month(calendar.Filter())) - 42 * AUTOMATIONS) < 50, "slots in the month")
    return {
        "calendar month": partial(month, calendar.Filter()),
        "calendar month of one account": partial(month, calendar.Filter(account="threads:@tips-7")),
        "run list": partial(listings.list_runs, ctx, limit=50),
        "run list of one automation": partial(listings.list_runs, ctx, "tips-7", limit=50),
        "review queue": partial(outputs.review_queue, ctx, 50),
        "50 cards": partial(automations.cards, ctx, 50),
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
