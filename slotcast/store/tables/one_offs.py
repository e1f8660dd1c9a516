"""One-off posts. Each is a run with no automation, which holds its words, time and status."""

from sqlalchemy import Column, Index, Table, Text

from slotcast.store.tables import Id, Instant, Json, metadata, required

posts = Table(
    "posts",
    metadata,
    Column("id", Id, primary_key=True),  # its run's
    required("owner_id"),
    required("accounts", Json),
    required("spec", Json),  # its idea, first comment and options
    required("attached", Json),
    required("folder", Id),  # where its files are; the posts of one import share it
    required("timezone"),  # the one that its time was given in
    required("origin", Json),  # its accounts, time and words as first saved, by which an import knows it
    Column("slot_of", Text),  # the automation whose slot it has taken
    Column("slot", Instant),
    Index("posts_by_folder", "owner_id", "folder"),
)
