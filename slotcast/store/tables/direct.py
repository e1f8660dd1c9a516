"""Posting to LinkedIn without PostFast. Tokens are in the vault."""

from sqlalchemy import BigInteger, Column, Index, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Id, Instant, metadata, partial_index, required

PREFIX = "linkedin-"  # of a member's account id; PostFast's ids are UUIDs

linkedin_members = Table(
    "linkedin_members",
    metadata,
    required("owner_id"),
    required("id"),  # PREFIX and LinkedIn's id of the member
    required("name"),  # linkedin:@name
    required("full_name"),
    required("connected_at", Instant),
    required("expires_at", Instant),
    Column("fault", Text),  # how LinkedIn refused the token
    PrimaryKeyConstraint("owner_id", "id"),
)

# What a send needs besides its row in `sends`, when Slotcast itself holds the post until its time.
direct_posts = Table(
    "direct_posts",
    metadata,
    Column("send_id", BigInteger, primary_key=True, autoincrement=False),
    required("owner_id"),
    required("job_id", Id),  # the job that publishes it, and then the one that comments on it
    required("prepared_at", Instant),
    required("deadline", Instant),
    Column("asked_at", Instant),  # when a person was asked whether it went out
    Column("first_comment", Text),
    Column("comment_state", Text),  # waiting, sending, posted or failed
    Index("direct_posts_by_job", "job_id"),
    partial_index("direct_posts_asked", "owner_id", where="asked_at IS NOT NULL"),
)

# When the hold after a restore was lifted. Until then, the old install may have published unseen.
restores = Table("restores", metadata, Column("lifted_at", Instant, primary_key=True, autoincrement=False))
