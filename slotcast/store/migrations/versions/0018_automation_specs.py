"""Automations' settings in a table of their own, which keeps the rows that a pass changes small."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.create_table(
        "automation_specs",
        sa.Column("owner_id", sa.Text(), primary_key=True),
        sa.Column("automation_id", sa.Text(), primary_key=True),
        sa.Column("spec", sa.Text(), nullable=False),
    )
    op.execute("INSERT INTO automation_specs SELECT owner_id, id, spec FROM automations")
    op.drop_column("automations", "spec")
