"""One-off posts. Each is a run with no automation, which holds its words, time and status."""

from sqlalchemy import Column, Index, Integer, Table, Text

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
    required("origin", Json),  # its accounts, time and words as first saved, and what else its row last said
    Column("slot_of", Text),  # the automation whose slot it has taken
    Column("slot", Instant),
    Index("posts_by_folder", "owner_id", "folder"),
)

# The latest imports, for undoing them.
imports = Table(
    "imports",
    metadata,
    Column("id", Id, primary_key=True),  # the folder of the posts that it added
    required("owner_id"),
    required("name"),
    required("created_at", Instant),
    required("added", Integer),
    required("updated", Integer),
    required("changes", Json),  # each post that it updated, before and after
)
