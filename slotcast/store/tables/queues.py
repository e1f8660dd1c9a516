"""Queues: automations whose slots go to one-off posts, in order."""

from sqlalchemy import Column, Index, Integer, PrimaryKeyConstraint, Table

from slotcast.store.tables import Id, Instant, metadata, required

# A row outlasts a cancellation, so that a post which is brought back returns to its place.
queued = Table(
    "queued",
    metadata,
    Column("id", Id, primary_key=True),  # its post's
    required("owner_id"),
    required("automation_id"),
    required("place", Integer),  # lower goes first; the numbers have gaps
    Column("slot", Instant),  # before jitter; null while a pause keeps it waiting
    Column("evergreen_days", Integer),  # passes to its repeat once it is out
    Column("rests_until", Instant),  # set for a repeat, which takes only an empty slot from then on
    Index("queued_by_place", "owner_id", "automation_id", "place"),
)

# The queues whose owner has been told that they are running dry.
dry_queues = Table(
    "dry_queues",
    metadata,
    required("owner_id"),
    required("automation_id"),
    PrimaryKeyConstraint("owner_id", "automation_id"),
)
