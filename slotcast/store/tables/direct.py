"""Posting without PostFast. A connection's secrets are in the vault."""

from sqlalchemy import BigInteger, Boolean, Column, Float, Index, Integer, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Id, Instant, Json, Serial, metadata, partial_index, required

connections = Table(
    "connections",
    metadata,
    required("owner_id"),
    required("id"),  # the platform, a dash, and the network's id of the account
    required("platform"),
    required("name"),  # platform:@name
    required("full_name"),
    required("credential", Json),  # with the names of its secrets in place of them
    required("limits", Json),
    required("version", Integer),  # rises with each new credential
    required("connected_at", Instant),
    Column("expires_at", Instant),
    Column("refresh_at", Instant),
    Column("refreshing_until", Instant),  # the lock of the worker that refreshes it
    Column("fault", Text),  # how the network refused it, and the fix
    Column("recheck_at", Instant),  # set if that fault can be mended at the network alone
    PrimaryKeyConstraint("owner_id", "id"),
)

# What a send needs besides its row in `sends`, when Slotcast itself holds the post until its time.
direct_posts = Table(
    "direct_posts",
    metadata,
    Column("send_id", BigInteger, primary_key=True, autoincrement=False),
    required("owner_id"),
    required("job_id", Id),  # the job that gets its next part ready
    required("deadline", Instant),
    Column("asked_at", Instant),  # when a person was asked whether it went out
    Column("leave_at", Instant),  # set while its next part is ready
    Column("ticket", Text),  # good for one request: from when that is ready until its outcome is recorded
    Column("elsewhere_until", Instant),  # until then, another install may have sent its next part
    Column("elsewhere_from", Instant),  # set if that could have been before the post's time
    Column("recount_at", Instant),  # when the account is searched for another install's copy
    Index("direct_posts_by_job", "job_id"),
    partial_index("direct_posts_to_recount", "recount_at", where="recount_at IS NOT NULL"),
    partial_index("direct_posts_asked", "owner_id", where="asked_at IS NOT NULL"),
    partial_index("direct_posts_ready", "leave_at", where="leave_at IS NOT NULL"),
)

# They belong to the publication, so that a new send goes on where a failed one ended.
parts = Table(
    "parts",
    metadata,
    required("publication_id", BigInteger),
    required("number", Integer),  # from 0
    required("owner_id"),
    required("content", Json),
    required("key"),
    Column("pending", Json),
    Column("prepared", Json),
    Column("first_sent_at", Instant),
    Column("last_sent_at", Instant),  # the latest that its last request can have left
    required("doubted", Boolean),  # a request of it has had no clear answer
    Column("posted", Json),
    Column("post_id", Text),
    PrimaryKeyConstraint("publication_id", "number"),
)

network_costs = Table(
    "network_costs",
    metadata,
    Column("id", Serial, primary_key=True),
    required("owner_id"),
    required("platform"),
    required("at", Instant),
    required("cost", Float),  # US dollars
    Index("network_costs_by_time", "owner_id", "at"),
)

# When the hold after a restore was lifted. Until then, the old install may have published unseen.
restores = Table(
    "restores",
    metadata,
    Column("lifted_at", Instant, primary_key=True, autoincrement=False),
    Column("backup_at", Instant),
)
