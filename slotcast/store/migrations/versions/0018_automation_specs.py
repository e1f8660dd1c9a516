"""Automations that are quick to change and to search: settings apart, services in columns, and a smaller index."""

import json
from typing import Any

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
    op.drop_index("automations_by_source", "automations")
    few, columns = sa.text("source = 'feeds' OR source = 'themes' OR source = 'queue'"), ["source", "owner_id", "id"]
    op.create_index("automations_by_source", "automations", columns, sqlite_where=few, postgresql_where=few)
    op.add_column("automations", sa.Column("model", sa.Text()))
    for name in "uses_deepl", "uses_rendi":
        op.add_column("automations", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
    stored = op.get_bind().execute(sa.text("SELECT owner_id, automation_id, spec FROM automation_specs"))
    if rows := [{"owner": owner, "id": id_, **used} for owner, id_, spec in stored if (used := _services(spec))]:
        change = "SET model = :model, uses_deepl = :deepl, uses_rendi = :rendi WHERE owner_id = :owner AND id = :id"
        op.get_bind().execute(sa.text(f"UPDATE automations {change}"), rows)


def _services(spec: str) -> dict[str, Any] | None:
    try:
        settings = json.loads(spec)
        content, variants = settings["content"], [settings, *settings.get("overrides", {}).values()]
        writes = not content.get("scripts") and content.get("queue") is None
        asks = writes or any((each.get("images") or {}).get("match") for each in variants)
        return {
            "model": (content.get("model") or "") if asks else None,
            "deepl": any(each.get("translate") for each in variants),
            "rendi": (settings.get("video") or {}).get("renderer") == "rendi",
        }
    except (ValueError, LookupError, TypeError, AttributeError):  # damaged settings use nothing
        return None
