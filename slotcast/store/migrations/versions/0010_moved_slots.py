"""A slot's run can have a time that a person gave it."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("runs", sa.Column("placed_at", sa.BigInteger()))
    placed = sa.text("placed_at IS NOT NULL")
    op.create_index("runs_placed", "runs", ["owner_id", "slot"], sqlite_where=placed, postgresql_where=placed)
