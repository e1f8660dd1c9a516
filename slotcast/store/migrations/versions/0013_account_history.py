"""The history of scripts, hooks and copy belongs to accounts, and the model can add hooks."""

import unicodedata
from itertools import islice

import regex
import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
BATCH = 2_000

# Where its run's posts went. A use with no post yet is for its run's account, or else for all of its automation's.
SERVED = "publications p WHERE p.owner_id = u.owner_id AND p.run_id = u.run_id AND p.status <> 'withdrawn'"
ACCOUNTS = f"""
    SELECT u.owner_id, u.run_id, u.automation_id, p.account, p.account_id FROM uses u, {SERVED}
    UNION ALL
    SELECT u.owner_id, u.run_id, u.automation_id, COALESCE(r.account, a.account), NULL FROM uses u
    LEFT JOIN runs r ON r.id = u.run_id AND r.account <> ''
    LEFT JOIN automation_accounts a ON r.id IS NULL AND a.owner_id = u.owner_id AND a.automation_id = u.automation_id
    WHERE NOT EXISTS (SELECT 1 FROM {SERVED})
"""


def upgrade() -> None:
    op.add_column("uses", sa.Column("plain", sa.Text()))
    op.add_column("uses", sa.Column("reserved_at", sa.BigInteger()))
    op.create_index("uses_of_key", "uses", ["owner_id", "key", "used_at"])
    op.create_index("uses_lately", "uses", ["owner_id", "reserved_at"])
    table = op.create_table(
        "use_accounts",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "run_id", "account"),
    )
    op.create_index("uses_of_account", "use_accounts", ["owner_id", "account", "automation_id", "run_id"])
    op.create_table(
        "written_hooks",
        *_texts("owner_id", "automation_id", "subject", "hook"),
        sa.Column("written_at", sa.BigInteger(), nullable=False),
        sa.Column("dropped_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("owner_id", "automation_id", "subject", "hook"),
    )
    op.create_table(
        "hook_askings",
        *_texts("owner_id", "automation_id", "subject"),
        sa.Column("asked_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "automation_id", "subject"),
    )
    _carry_over(op.get_bind(), table)


def _texts(*names: str) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text(), nullable=False) for name in names]


def _carry_over(conn: sa.Connection, table: sa.Table) -> None:
    found = {
        (owner, run_id, name.lower(), automation_id)
        for owner, run_id, automation_id, *names in conn.execute(sa.text(ACCOUNTS))
        for name in filter(None, names)
    }
    rows = (dict(zip(table.c.keys(), row, strict=True)) for row in found)
    while batch := list(islice(rows, BATCH)):
        conn.execute(table.insert(), batch)
    texts = conn.execute(sa.text("SELECT owner_id, run_id, text FROM uses WHERE text IS NOT NULL")).all()
    rows = ({"owner": owner, "run": run_id, "plain": _plain(text)} for owner, run_id, text in texts)
    while batch := list(islice(rows, BATCH)):
        conn.execute(sa.text("UPDATE uses SET plain = :plain WHERE owner_id = :owner AND run_id = :run"), batch)


def _plain(text: str) -> str:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return " ".join(regex.findall(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*", folded)) or folded
