"""What each automation knows of its feeds."""

from sqlalchemy import Column, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Instant, metadata, required

feeds = Table(
    "feeds",
    metadata,
    required("owner_id"),
    required("automation_id"),
    required("feed"),  # a digest of its address, which may hold a token
    Column("etag", Text),
    Column("modified", Text),
    required("checked_at", Instant),
    Column("first_read_at", Instant),
    Column("read_at", Instant),
    Column("error", Text),
    Column("failing_since", Instant),  # names the outage, which therefore alerts once
    PrimaryKeyConstraint("owner_id", "automation_id", "feed"),
)

# The articles that are fresh enough to post. `uses` says which of them a run has.
articles = Table(
    "articles",
    metadata,
    required("owner_id"),
    required("automation_id"),
    required("key"),
    required("feed"),
    required("title"),
    required("summary"),
    required("link"),
    required("published_at", Instant),
    PrimaryKeyConstraint("owner_id", "automation_id", "key"),
)

# A digest of every id and link that was ever seen. Never pruned: the row is what stops an article from coming back.
article_marks = Table(
    "article_marks",
    metadata,
    required("owner_id"),
    required("automation_id"),
    required("mark"),
    PrimaryKeyConstraint("owner_id", "automation_id", "mark"),
)
