"""Tokens and people have a role, and can be limited to some accounts. Every earlier token is an admin's."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("role", sa.Text(), nullable=False, server_default=sa.text("'admin'")))
    op.add_column("tokens", sa.Column("accounts", sa.JSON(none_as_null=True)))
    op.add_column("tokens", sa.Column("telegram_id", sa.BigInteger()))
