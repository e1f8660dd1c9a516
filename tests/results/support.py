from datetime import timedelta
from itertools import count

from sqlalchemy import insert

from slotcast.store.tables.figures import FIGURES, results
from tests.support import moment

_numbers = count()


def result(views, *, day=0, hour=11, account="tiktok:@acme", **changes):
    """A row as a pull would store it, some days after Monday 1 March 2027."""
    at = moment("00:00", day) + timedelta(hours=hour)
    return {
        "owner_id": "default",
        "run_id": f"run{next(_numbers):08}",
        "account_id": account,
        "account": account,
        "automation_id": "tips",
        "template": None,
        "opening": "An opening",
        "published_at": at,
        "timezone": "UTC",
        "day": at.date().isoformat(),
        "weekday": at.weekday(),
        "hour": at.hour,
        "settled": True,
        **dict.fromkeys(FIGURES),
        "watch_seconds": None,
        "views": views,
        **changes,
    }


def store(ctx, rows):
    with ctx.db.transaction() as conn:
        conn.execute(insert(results), rows)
