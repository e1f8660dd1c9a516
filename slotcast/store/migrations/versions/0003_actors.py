"""Who acted, on each event (not known for those already stored), the advice of each notice, and accounts as lists."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("events", sa.Column("actor", sa.Text()))
    op.add_column("notices", sa.Column("advice", sa.JSON()))
    op.alter_column("automations", "held", new_column_name="paused_by_command")
    _lines_to_list("automations", "run_accounts", nullable=True)
    _lines_to_list("posts", "accounts", nullable=False)


def _lines_to_list(name: str, column: str, nullable: bool) -> None:
    """Accounts that were stored one a line become a JSON list. Where there were none, a nullable column gets null."""
    conn, lines = op.get_bind(), sa.column(column, sa.Text())
    table = sa.table(name, sa.column("owner_id"), sa.column("id"), lines)
    rows = conn.execute(sa.select(table).where(lines != "")).all()
    one = table.update().where(table.c.owner_id == sa.bindparam("owner"), table.c.id == sa.bindparam("key"))
    if rows:
        lists = [{"owner": owner, "key": id_, column: json.dumps(text.split("\n"))} for owner, id_, text in rows]
        conn.execute(one, lists)
    if nullable:
        with op.batch_alter_table(name) as batch:
            batch.alter_column(column, nullable=True)
        op.execute(table.update().where(lines == "").values({column: None}))
    # Declared as JSON already, so that SQLite copies the text as it is: its CAST to JSON would give 0.
    with op.batch_alter_table(name, reflect_args=(sa.Column(column, sa.JSON(), nullable=nullable),)) as batch:
        batch.alter_column(column, type_=sa.JSON(), postgresql_using=f"{column}::json")
