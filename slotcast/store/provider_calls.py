"""Adding this process's provider timings to the stored histogram."""

from contextlib import suppress

from slotcast.store.database import Database, DatabaseUnavailable, upsert
from slotcast.store.tables import provider_calls
from slotcast.support import latency


def save(db: Database) -> None:
    """One statement, or none if no provider was called. A figure is never worth failing a job for."""
    if not (tally := latency.take()):
        return
    rows = [(*key, *sums) for key, sums in sorted(tally.items())]  # in one order, so that workers cannot deadlock
    with suppress(DatabaseUnavailable), db.connect() as conn:
        insert = upsert(conn, provider_calls).values(rows)
        added = {name: provider_calls.c[name] + insert.excluded[name] for name in ("calls", "seconds")}
        conn.execute(insert.on_conflict_do_update(index_elements=["provider", "within_ms"], set_=added))
