"""What a person has set for single accounts."""

from sqlalchemy import Column, Integer, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Instant, Json, metadata, required

# An account with nothing set has no row.
account_settings = Table(
    "account_settings",
    metadata,
    required("owner_id"),
    required("name"),  # platform:@name
    Column("account_id", Text),  # by which the settings outlast a new name; null if it was not connected yet
    Column("daily_cap", Integer),
    Column("ramp_days", Integer),
    Column("ramp_from", Instant),
    required("groups", Json),
    PrimaryKeyConstraint("owner_id", "name"),
)
