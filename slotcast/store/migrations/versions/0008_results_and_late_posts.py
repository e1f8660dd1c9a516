"""Saves and watch time, the results of one-off posts on their own clocks, and a mark on late posts."""

from datetime import UTC, datetime

import sqlalchemy as sa
from alembic import op

from slotcast.schemas.zones import load_zone

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("results", sa.Column("saves", sa.BigInteger()))
    op.add_column("results", sa.Column("watch_seconds", sa.Float()))
    _to_own_clocks()
    op.add_column(
        "publications", sa.Column("off_schedule", sa.Boolean(), nullable=False, server_default=sa.text("false"))
    )
    op.execute(
        "UPDATE publications SET off_schedule = true "
        "WHERE scheduled_at <> (SELECT scheduled_for FROM runs WHERE runs.id = publications.run_id)"
    )
    marked = sa.text("off_schedule")
    columns = ["owner_id", "scheduled_at"]
    op.create_index("publications_off_schedule", "publications", columns, sqlite_where=marked, postgresql_where=marked)


def _to_own_clocks() -> None:
    conn = op.get_bind()
    misplaced = sa.text(
        "SELECT r.owner_id, r.run_id, r.account_id, r.published_at, p.timezone FROM results r "
        "JOIN posts p ON p.id = r.run_id WHERE p.timezone NOT IN ('UTC', r.timezone)"
    )
    place = sa.text(
        "UPDATE results SET timezone = :timezone, day = :day, weekday = :weekday, hour = :hour "
        "WHERE owner_id = :owner_id AND run_id = :run_id AND account_id = :account_id"
    )
    for row in conn.execute(misplaced).all():
        local = datetime.fromtimestamp(row.published_at / 1000, UTC).astimezone(load_zone(row.timezone))
        when = {"day": local.date().isoformat(), "weekday": local.weekday(), "hour": local.hour}
        conn.execute(place, row._asdict() | when)
