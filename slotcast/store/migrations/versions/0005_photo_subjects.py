"""Each photo's subject and credit, and `position: auto` in place of the default that it follows."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("images", sa.Column("subject", sa.JSON()))
    op.add_column("images", sa.Column("credit", sa.Text()))
    op.add_column("images", sa.Column("credit_url", sa.Text()))
    _follow_the_default_position()


def _follow_the_default_position() -> None:
    """`center` was stored whether or not anyone chose it.

    A run's digest of its look leaves defaults out, so going from one default to the next redraws nothing.
    """
    conn = op.get_bind()
    table = sa.table("automations", sa.column("owner_id"), sa.column("id"), sa.column("spec", sa.Text()))
    for owner, id_ in conn.execute(sa.select(table.c.owner_id, table.c.id)).all():
        one = table.c.owner_id == owner, table.c.id == id_
        try:
            spec = json.loads(conn.execute(sa.select(table.c.spec).where(*one)).scalar_one())
            centred = spec["look"]["position"] == "center"
        except (ValueError, LookupError, TypeError):  # damaged settings stay as they are
            continue
        if centred:
            spec["look"]["position"] = "auto"
            text = json.dumps(spec, ensure_ascii=False, separators=(",", ":"))
            conn.execute(table.update().where(*one).values(spec=text))
