"""The posts that stand in queues, and the queues that are known to be running dry."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "queued",
        sa.Column("id", ID, primary_key=True),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("place", sa.Integer(), nullable=False),
        sa.Column("slot", sa.BigInteger()),
        sa.Column("evergreen_days", sa.Integer()),
        sa.Column("rests_until", sa.BigInteger()),
    )
    op.create_index("queued_by_place", "queued", ["owner_id", "automation_id", "place"])
    op.create_table(
        "dry_queues",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "automation_id"),
    )
