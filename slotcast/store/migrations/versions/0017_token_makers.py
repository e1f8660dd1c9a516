"""A token or invitation names the person who made it, so that it ends with their rights."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("made_by", sa.Text()))
