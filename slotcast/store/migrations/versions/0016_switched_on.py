"""Whether an automation is live by its own settings, so that resuming everything need not read them."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    op.add_column("automations", sa.Column("switched_on", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute("UPDATE automations SET switched_on = true WHERE armed_at IS NOT NULL")
    idle = op.get_bind().execute(sa.text("SELECT owner_id, id, spec FROM automations WHERE armed_at IS NULL"))
    if on := [{"owner": owner, "id": id_} for owner, id_, spec in idle if _is_on(spec)]:
        switch = sa.text("UPDATE automations SET switched_on = true WHERE owner_id = :owner AND id = :id")
        op.get_bind().execute(switch, on)


def _is_on(spec: str) -> bool:
    try:
        settings = json.loads(spec)
        return settings["status"] == "live" and not settings["schedule"]["paused"]
    except (ValueError, LookupError, TypeError):  # damaged settings cannot post
        return False
