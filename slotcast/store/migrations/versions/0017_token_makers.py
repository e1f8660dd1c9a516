"""Who made a token or invitation, so that it ends with their rights, and whether an owner has ever had a team."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("made_by", sa.Text()))
    op.add_column("owners", sa.Column("has_invited", sa.Boolean(), nullable=False, server_default=sa.false()))
