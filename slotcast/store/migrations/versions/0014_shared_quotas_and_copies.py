"""Processes share a count of PostFast's quota, and direct posts are searched for copies and after a restore."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.add_column("rate_limits", sa.Column("calls_left", sa.Integer(), nullable=False, server_default=sa.text("0")))
    op.add_column("restores", sa.Column("backup_at", sa.BigInteger()))
    op.add_column("direct_posts", sa.Column("elsewhere_from", sa.BigInteger()))
    op.add_column("direct_posts", sa.Column("recount_at", sa.BigInteger()))
    due = sa.text("recount_at IS NOT NULL")
    op.create_index("direct_posts_to_recount", "direct_posts", ["recount_at"], sqlite_where=due, postgresql_where=due)
