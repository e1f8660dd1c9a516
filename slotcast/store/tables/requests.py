"""What keeps one request from repeating or undoing another."""

from sqlalchemy import Column, Index, Integer, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Instant, Json, metadata, required

# One for each idempotency key whose request was carried out.
receipts = Table(
    "receipts",
    metadata,
    required("owner_id"),
    required("key"),
    required("digest"),  # of the action and its arguments
    required("made"),  # the id of what it saved
    required("version"),  # in which it left that
    required("notes", Json),
    required("created_at", Instant),
    PrimaryKeyConstraint("owner_id", "key"),
    Index("receipts_by_age", "created_at"),
)

# Automations that were deleted, or saved in some way other than by applying a file.
automation_edits = Table(
    "automation_edits",
    metadata,
    required("owner_id"),
    required("automation_id"),
    Column("base", Text),  # its spec before those edits; null once a file has been applied again
    Column("replaced", Text),  # the last edited spec that a file overwrote
    Column("deleted_version", Integer),  # a new automation with its id counts on from here
    PrimaryKeyConstraint("owner_id", "automation_id"),
)
