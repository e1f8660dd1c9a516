"""Receipts for idempotency keys, and the edits to automations that a file would undo."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "receipts",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("made", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("notes", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "key"),
    )
    op.create_index("receipts_by_age", "receipts", ["created_at"])
    op.create_table(
        "automation_edits",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("base", sa.Text()),
        sa.Column("replaced", sa.Text()),
        sa.Column("deleted_version", sa.Integer()),
        sa.PrimaryKeyConstraint("owner_id", "automation_id"),
    )
