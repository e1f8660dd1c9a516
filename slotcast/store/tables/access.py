"""Who may use the dashboard and the API."""

from sqlalchemy import BigInteger, Column, Index, Table, Text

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
    Index("tokens_by_digest", "digest", unique=True),
)


# Paused owners about whom PostFast could not be asked. They cannot resume until it has been.
unchecked_owners = Table(
    "unchecked_owners",
    metadata,
    Column("owner_id", Text, primary_key=True),
    required("backup_at", Instant),
)
