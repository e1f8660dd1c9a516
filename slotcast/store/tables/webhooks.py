"""The addresses that are told what became of posts. Each one's URL and secret are in the vault."""

from sqlalchemy import Column, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Instant, Json, metadata, required

webhooks = Table(
    "webhooks",
    metadata,
    required("owner_id"),
    required("id"),
    required("name"),
    required("events", Json),
    required("created_at", Instant),
    Column("delivered_at", Instant),
    Column("failing_since", Instant),
    Column("fault", Text),  # of the last try, if that failed
    PrimaryKeyConstraint("owner_id", "id"),
)
