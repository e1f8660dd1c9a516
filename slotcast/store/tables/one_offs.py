"""One-off posts, and their queues. Each post is a run with no automation, which holds its words, time and status."""

from sqlalchemy import Column, Index, Integer, PrimaryKeyConstraint, Table, Text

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
