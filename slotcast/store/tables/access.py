"""Who may use the dashboard and the API, and what keeps one request from repeating or undoing another."""

from sqlalchemy import BigInteger, Column, Index, Integer, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Id, Instant, Json, metadata, required

tokens = Table(
    "tokens",
    metadata,
    Column("id", Id, primary_key=True),
    required("owner_id"),
    required("kind"),  # api, person, invite, feed, link or session
    required("digest"),  # SHA-256 of the secret, which is never stored
    required("name"),
    Column("parent_id", Id),  # the API token or person whose role it has, and with which it ends
    required("created_at", Instant),
    Column("expires_at", Instant),
    Column("used_at", Instant),
    required("role", default="'admin'"),
    Column("accounts", Json),  # the only ones that it reaches, as written
    Column("telegram_id", BigInteger),  # a person's, by which their presses are known
    Column("made_by", Text),  # the person or API token that made it, which has to stay an admin for it to last
    Index("tokens_by_digest", "digest", unique=True),
)


# Paused owners about whom PostFast could not be asked. They cannot resume until it has been.
unchecked_owners = Table(
    "unchecked_owners",
    metadata,
    Column("owner_id", Text, primary_key=True),
    required("backup_at", Instant),
)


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
