"""The causes that stop posts and that a person can mend. A row lasts from the alert until the mend."""

from sqlalchemy import Column, Integer, PrimaryKeyConstraint, Table

from slotcast.store.tables import Instant, Json, metadata, required

causes = Table(
    "causes",
    metadata,
    required("owner_id"),
    required("code"),
    required("target"),  # empty if the code needs none
    required("text"),
    required("sightings", Integer),
    required("seen_at", Instant),  # the last of those
    required("look_at", Instant),  # when to see whether it is mended
    Column("trial", Json),  # the ids of the runs that were restarted when it seemed mended
    Column("losses_told_at", Instant),
    PrimaryKeyConstraint("owner_id", "code", "target"),
)
