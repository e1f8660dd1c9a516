"""A code beside each reason, and what a send needs to be looked for and counted."""

import re
import time

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

# The sentences of format 0001 that later steps depend on, as LIKE patterns. Any other becomes `error`.
CODES = {
    "The account is paused.": "account_paused",
    "Everything was paused.": "everything_paused",
    "The automation was paused.": "automation_paused",
    "The automation was deleted.": "automation_deleted",
    "The automation no longer names this account.": "account_removed",
    "The scheduler was not running at its time.": "missed",
    "Rejected by a person.": "rejected",
    "Skipped by a person.": "skipped",
    "Cancelled by a person.": "cancelled",
    "Posted by hand.": "by_hand",
    "Today's post had already gone out%": "day_used",
    "This slot was posted or skipped%": "slot_used",
    "Its slot went to the one-off post %": "slot_taken",
    "%Found at PostFast after a restore.%": "adopted",
    "Its post was deleted at PostFast after the backup.": "deleted_there",
    "PostFast could not publish it%": "not_published",
    "It was deleted at PostFast only after its time%": "maybe_out",
    "%It may or may not be on LinkedIn.%": "unconfirmed",
    "It did not go out, and a person chose%": "dropped",
    "POSTFAST_API_KEY is not set.%": "no_key",
}
# Those that a person can mend. The groups make the target, and that of `account_down` is the account.
MENDABLE = {
    r"(\w+_KEY) is not set\.": "no_key",
    r"Set (\w+_KEY) to a valid one": "key_refused",
    r"(?:no credit left|DeepL quota) for (\w+_KEY)": "no_credit",
    r"PostFast subscription has lapsed": "subscription_lapsed",
    r"account is disconnected|[Nn]o such account|LinkedIn (?:refused the token|sign-in ran out)": "account_down",
    r"The collection '(.+)' has no images": "no_photos",
    r"There is no (font|logo|audio) named '(.+)'\. Add": "no_asset",
    r"^Model calls have cost": "spend_cap",
    r"^(\S+) has run out of": "run_out",
}
TAKEN_BY = len("Its slot went to the one-off post ") + 1


def upgrade() -> None:
    for name, column in (("runs", "reason"), ("publications", "reason"), ("jobs", "last_error")):
        op.add_column(name, sa.Column("code", sa.Text()))
        op.add_column(name, sa.Column("target", sa.Text()))
        table = sa.table(name, sa.column(column, sa.Text()), sa.column("code"), sa.column("target"))
        text = table.c[column]
        code = sa.case(*((text.like(pattern), code) for pattern, code in CODES.items()), else_="error")
        op.execute(table.update().where(text.is_not(None)).values(code=code))
        op.execute(table.update().where(table.c.code == "no_key").values(target="POSTFAST_API_KEY"))
    op.execute(f"UPDATE runs SET target = rtrim(substr(reason, {TAKEN_BY}), '.') WHERE code = 'slot_taken'")
    _add_causes()
    op.drop_column("accounts", "warned")  # a row in `causes` takes its place

    # The default lead of text automations grows from 10 minutes to 30.
    op.execute(
        "UPDATE automations SET lead_minutes = 30, next_due_at = next_due_at - 20 * 60000 "
        """WHERE kind = 'text' AND spec LIKE '%"generation_lead_minutes"_null%'"""
    )
    op.add_column("sends", sa.Column("doubt_until", sa.BigInteger()))
    op.add_column("sends", sa.Column("published_at", sa.BigInteger()))
    op.execute(
        "UPDATE sends SET published_at = "
        "(SELECT published_at FROM publications WHERE id = sends.publication_id AND post_id = sends.post_id)"
    )

    op.add_column("images", sa.Column("lost_at", sa.BigInteger()))

    op.add_column("deliveries", sa.Column("kept_at", sa.BigInteger()))
    kept = sa.text("kept_at IS NOT NULL")
    op.create_index("deliveries_kept", "deliveries", ["owner_id", "channel"], postgresql_where=kept, sqlite_where=kept)
    unheard = "SELECT carrier FROM notices WHERE sent_at IS NULL"
    op.execute(f"UPDATE deliveries SET kept_at = created_at WHERE sent_at IS NULL AND notice_id IN ({unheard})")
    op.create_table(
        "channel_checks",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("fault", sa.Text()),
        sa.PrimaryKeyConstraint("owner_id", "channel"),
    )


def _add_causes() -> None:
    """Failed posts whose time is still to come carry on once their cause is mended. Their alerts have gone out."""
    causes = op.create_table(
        "causes",
        *(sa.Column(name, sa.Text(), nullable=False) for name in ("owner_id", "code", "target", "text")),
        sa.Column("times_seen", sa.Integer(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.Column("look_at", sa.BigInteger(), nullable=False),
        sa.Column("trial", sa.JSON()),
        sa.Column("losses_told_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("owner_id", "code", "target"),
    )
    conn, now, found = op.get_bind(), int(time.time() * 1000), {}
    to_come = f"SELECT id FROM runs WHERE status = 'failed' AND scheduled_for > {now}"
    failures = {
        "publications": f"status = 'failed' AND post_id IS NULL AND run_id IN ({to_come})",
        "runs": f"id IN ({to_come}) AND id NOT IN (SELECT run_id FROM publications WHERE status = 'failed')",
    }
    for table, which in failures.items():
        for row in conn.execute(sa.text(f"SELECT id, owner_id, account, reason FROM {table} WHERE {which}")).all():
            for pattern, code in MENDABLE.items():
                if match := re.search(pattern, row.reason or ""):
                    target = (row.account.lower() if code == "account_down" else ":".join(match.groups())) or None
                    coded = sa.text(f"UPDATE {table} SET code = :code, target = :target WHERE id = :id")
                    conn.execute(coded, {"code": code, "target": target, "id": row.id})
                    found[row.owner_id, code, target or ""] = row.reason
                    break
    for (owner, code, target), text in found.items():
        named = {"owner_id": owner, "code": code, "target": target, "text": text}
        conn.execute(causes.insert().values(**named, times_seen=1, seen_at=now, look_at=now))
