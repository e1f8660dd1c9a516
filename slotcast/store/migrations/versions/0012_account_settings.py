"""An account's own cap, ramp and groups, and the members of the groups that an automation names."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.create_table(
        "account_settings",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("account_id", sa.Text()),
        sa.Column("daily_cap", sa.Integer()),
        sa.Column("ramp_days", sa.Integer()),
        sa.Column("ramp_from", sa.BigInteger()),
        sa.Column("groups", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "name"),
    )
    op.add_column("automations", sa.Column("members", sa.Text()))
