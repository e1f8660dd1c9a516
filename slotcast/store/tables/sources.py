"""What posts are made from: each automation's feeds, what each account has had, and the hooks that the model added."""

from sqlalchemy import Column, Connection, Index, PrimaryKeyConstraint, Table, Text, select

from slotcast.store.tables import Id, Instant, metadata, partial_index, required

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


# A run with a row here waits for approval in any posting mode. The row outlives the run's content.
planned = Table(
    "planned",
    metadata,
    Column("run_id", Id, primary_key=True),
    required("owner_id"),
    required("automation_id"),
    required("slot", Instant),
    Column("theme", Text),
    Column("angle", Text),
    Column("planning_since", Instant),  # set while this run asks the model for the week's angles
    Column("untold_since", Instant),  # it is ready, and no reminder has said so yet
    Index("planned_by_slot", "owner_id", "automation_id", "slot"),
    partial_index("planned_untold", "untold_since", where="untold_since IS NOT NULL"),
)


def is_planned(conn: Connection, run_id: str) -> bool:
    return conn.scalar(select(planned.c.run_id).where(planned.c.run_id == run_id)) is not None


# The accounts of each row of `uses`, once by name and once by id.
use_accounts = Table(
    "use_accounts",
    metadata,
    required("owner_id"),
    required("run_id", Id),
    required("account"),  # in lower case
    required("automation_id"),
    PrimaryKeyConstraint("owner_id", "run_id", "account"),
    Index("uses_of_account", "owner_id", "account", "automation_id", "run_id"),
)

written_hooks = Table(
    "written_hooks",
    metadata,
    required("owner_id"),
    required("automation_id"),
    required("subject"),  # a digest of the language and topics that it was written for
    required("hook"),
    required("written_at", Instant),
    Column("dropped_at", Instant),
    PrimaryKeyConstraint("owner_id", "automation_id", "subject", "hook"),
)

# When a run last set out to ask for new hooks, so that the others do not.
hook_askings = Table(
    "hook_askings",
    metadata,
    required("owner_id"),
    required("automation_id"),
    required("subject"),
    required("asked_at", Instant),
    PrimaryKeyConstraint("owner_id", "automation_id", "subject"),
)
