"""Which accounts have had what, and the hooks that the model has added."""

from sqlalchemy import Column, Index, PrimaryKeyConstraint, Table

from slotcast.store.tables import Id, Instant, metadata, required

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
