"""The real posts that a person has linked to runs."""

from sqlalchemy import Column, Index, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Id, Instant, metadata, required

post_links = Table(
    "post_links",
    metadata,
    required("owner_id"),
    required("platform"),
    required("identity"),  # the platform's id of the post, or else its address
    required("run_id", Id),
    required("url"),
    Column("platform_post_id", Text),
    required("linked_at", Instant),
    PrimaryKeyConstraint("owner_id", "platform", "identity"),  # one post links to one run
    Index("post_links_of_run", "run_id"),
)
