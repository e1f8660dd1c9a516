"""One table for every network's connections, and a row for each part of a direct post."""

from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

JSON = sa.JSON(none_as_null=True)
PREFIX = "linkedin-"
LIMITS = {
    **{"text": 3000, "first_comment": 1250, "threads": False, "alt": 4086, "daily_posts": 150},
    **{"pictures": 20, "picture_bytes": 10_000_000, "picture_types": ["image/jpeg", "image/png", "image/gif"]},
    **{"document_pages": 100, "video_bytes": 500_000_000, "video_seconds": [3, 1800]},
}


def upgrade() -> None:
    connections, parts = _create_tables()
    op.add_column("publications", sa.Column("url", sa.Text()))
    op.add_column("direct_posts", sa.Column("leave_at", sa.BigInteger()))
    op.add_column("direct_posts", sa.Column("ticket", sa.Text()))
    op.add_column("direct_posts", sa.Column("elsewhere_until", sa.BigInteger()))
    ready = sa.text("leave_at IS NOT NULL")
    op.create_index("direct_posts_ready", "direct_posts", ["leave_at"], postgresql_where=ready, sqlite_where=ready)
    _move_members(connections)
    _move_posts(parts)
    op.execute(
        f"UPDATE publications SET target = 'linkedin' WHERE code = 'unconfirmed' AND account_id LIKE '{PREFIX}%'"
    )
    op.drop_table("linkedin_members")
    for column in ("prepared_at", "first_comment", "comment_state"):
        op.drop_column("direct_posts", column)


def _required(name: str, kind: Any = sa.Text) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False)


def _create_tables() -> tuple[sa.Table, sa.Table]:
    connections = op.create_table(
        "connections",
        *map(_required, ("owner_id", "id", "platform", "name", "full_name")),
        _required("credential", JSON),
        _required("limits", JSON),
        _required("version", sa.Integer),
        _required("connected_at", sa.BigInteger),
        *(sa.Column(name, sa.BigInteger) for name in ("expires_at", "refresh_at", "refreshing_until")),
        sa.Column("fault", sa.Text),
        sa.Column("recheck_at", sa.BigInteger),
        sa.PrimaryKeyConstraint("owner_id", "id"),
    )
    parts = op.create_table(
        "parts",
        _required("publication_id", sa.BigInteger),
        _required("number", sa.Integer),
        _required("owner_id"),
        _required("content", JSON),
        _required("key"),
        *(sa.Column(name, JSON) for name in ("pending", "prepared")),
        *(sa.Column(name, sa.BigInteger) for name in ("first_sent_at", "last_sent_at")),
        _required("doubted", sa.Boolean),
        sa.Column("posted", JSON),
        sa.Column("post_id", sa.Text),
        sa.PrimaryKeyConstraint("publication_id", "number"),
    )
    op.create_table(
        "network_costs",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        *map(_required, ("owner_id", "platform")),
        _required("at", sa.BigInteger),
        _required("cost", sa.Float),
    )
    op.create_index("network_costs_by_time", "network_costs", ["owner_id", "at"])
    return connections, parts


def _move_members(connections: sa.Table) -> None:
    """Each token stays where it is in the vault, so this needs no keyring."""
    for member in op.get_bind().execute(sa.text("SELECT * FROM linkedin_members")).mappings().all():
        credential = {"secrets": ["token"], "account_id": member["id"].removeprefix(PREFIX)}
        new = {"platform": "linkedin", "credential": credential, "limits": LIMITS, "version": 1}
        fault = member["fault"] and f"{member['fault']} Connect it again."
        op.get_bind().execute(sa.insert(connections).values({**member, **new, "fault": fault}))


def _move_posts(parts: sa.Table) -> None:
    """A publication's parts are those of its last send."""
    conn = op.get_bind()
    sent = sa.text(
        "SELECT * FROM direct_posts JOIN (SELECT id, publication_id, state, text, media_keys, post_id, looked_at "
        "FROM sends) AS send ON send.id = send_id ORDER BY send_id"
    ).columns(media_keys=JSON)
    for post in {row.publication_id: row for row in conn.execute(sent).all()}.values():
        own = {"publication_id": post.publication_id, "owner_id": post.owner_id, "key": ""}
        conn.execute(sa.insert(parts).values(own | _first_part(post)))
        if post.first_comment:
            conn.execute(sa.insert(parts).values(own | _comment(post)))
        if post.post_id:
            address = sa.text("UPDATE publications SET url = :url WHERE id = :id")
            conn.execute(address, {"url": _address(post.post_id), "id": post.publication_id})
        if post.post_id and post.comment_state in ("waiting", "sending"):
            _reopen_for_comment(post)
    op.execute("DELETE FROM jobs WHERE type = 'first-comment'")
    # Its request may still be on its way, so it waits for its follow-up.
    op.execute("UPDATE direct_posts SET ticket = 'old' WHERE send_id IN (SELECT id FROM sends WHERE state = 'leaving')")


def _first_part(post: sa.Row[Any]) -> dict[str, Any]:
    pictures = [{"id": urn} for urn in post.media_keys]
    content = {"multiImage": {"images": pictures}} if pictures[1:] else {"media": pictures[0]} if pictures else None
    state = {"content": content, "slow": False}
    posted = post.post_id and {"id": post.post_id, "url": _address(post.post_id), "at": _iso(post.looked_at)}
    return {
        "number": 0,
        "content": {"text": post.text},
        "prepared": {"text": post.text, "state": state, "at": _iso(post.prepared_at), "valid_until": None},
        **dict.fromkeys(("first_sent_at", "last_sent_at"), None if post.state == "held" else post.looked_at),
        "doubted": post.asked_at is not None,
        "posted": posted,
        "post_id": post.post_id,
    }


def _comment(post: sa.Row[Any]) -> dict[str, Any]:
    posted = {"id": None, "url": None, "at": _iso(post.looked_at)} if post.comment_state == "posted" else None
    content = {"text": post.first_comment, "first_comment": True}
    return {"number": 1, "content": content, "doubted": False, "posted": posted}


def _reopen_for_comment(post: sa.Row[Any]) -> None:
    """The comment's job becomes the send's own. If it has none, the comment was never going to be sent."""
    conn, key = op.get_bind(), f"publish:{post.send_id}"
    values = {
        "job": sha256(f"{post.owner_id}\n{key}".encode()).hexdigest()[:24],
        "old": post.job_id,
        "key": key,
        "send": post.send_id,
        "state": "held" if post.comment_state == "waiting" else "leaving",
        "until": post.looked_at + 3_600_000,
    }
    if values["job"] == post.job_id:
        return
    for statement in (
        "DELETE FROM jobs WHERE id = :job",
        "UPDATE jobs SET id = :job, type = 'publish-direct', dedupe_key = :key WHERE id = :old",
        "UPDATE direct_posts SET job_id = :job, deadline = :until WHERE send_id = :send",
        "UPDATE sends SET state = :state, wanted = TRUE WHERE id = :send",
        "UPDATE runs SET check_at = 1 WHERE id IN (SELECT subject FROM jobs WHERE id = :job)",
    ):
        conn.execute(sa.text(statement), values)


def _address(urn: str) -> str:
    return f"https://www.linkedin.com/feed/update/{urn}/"


def _iso(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
