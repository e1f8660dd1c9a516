"""The first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "account_pauses",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "account"),
    )
    op.create_table(
        "accounts",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fault", sa.Text()),
        sa.Column("warned", sa.Boolean(), nullable=False),
        sa.Column("seen_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "id"),
    )
    op.create_table(
        "article_marks",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("mark", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "automation_id", "mark"),
    )
    op.create_table(
        "articles",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("feed", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("summary", sa.Text(), nullable=False),
        sa.Column("link", sa.Text(), nullable=False),
        sa.Column("published_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "automation_id", "key"),
    )
    op.create_table(
        "assets",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("file", sa.Text(), nullable=False),
        sa.Column("size", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "name"),
    )
    op.create_table(
        "automation_accounts",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("posting_mode", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "automation_id", "account"),
    )
    op.create_index("automations_of_account", "automation_accounts", ["owner_id", "account"])
    op.create_table(
        "automations",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("spec", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("held", sa.Boolean(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("source", sa.Text(), nullable=False),
        sa.Column("timetable", sa.Text(), nullable=False),
        sa.Column("lead_minutes", sa.Integer(), nullable=False),
        sa.Column("run_accounts", sa.Text(), nullable=False),
        sa.Column("armed_at", sa.BigInteger()),
        sa.Column("next_slot", sa.BigInteger()),
        sa.Column("next_due_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("owner_id", "id"),
    )
    op.create_index("automations_by_source", "automations", ["source", "owner_id", "id"])
    op.create_index(
        "automations_due",
        "automations",
        ["next_due_at"],
        postgresql_where=sa.text("next_due_at IS NOT NULL"),
        sqlite_where=sa.text("next_due_at IS NOT NULL"),
    )
    op.create_table(
        "deliveries",
        sa.Column("notice_id", ID, nullable=False),
        sa.Column("channel", sa.Text(), nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("slides_sent", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("pieces_sent", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("sent_at", sa.BigInteger()),
        sa.Column("run_id", ID),
        sa.Column("chat", sa.Text()),
        sa.Column("chat_id", sa.BigInteger()),
        sa.Column("message_id", sa.BigInteger()),
        sa.PrimaryKeyConstraint("notice_id", "channel"),
    )
    op.create_index("deliveries_by_time", "deliveries", ["created_at"])
    op.create_index(
        "deliveries_with_buttons",
        "deliveries",
        ["owner_id"],
        postgresql_where=sa.text("message_id IS NOT NULL"),
        sqlite_where=sa.text("message_id IS NOT NULL"),
    )
    op.create_table(
        "digests",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("at", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("next_at", sa.BigInteger(), nullable=False),
        sa.Column("sent_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("owner_id"),
    )
    op.create_table(
        "direct_posts",
        sa.Column("send_id", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("job_id", ID, nullable=False),
        sa.Column("prepared_at", sa.BigInteger(), nullable=False),
        sa.Column("deadline", sa.BigInteger(), nullable=False),
        sa.Column("asked_at", sa.BigInteger()),
        sa.Column("first_comment", sa.Text()),
        sa.Column("comment_state", sa.Text()),
        sa.PrimaryKeyConstraint("send_id"),
    )
    op.create_index(
        "direct_posts_asked",
        "direct_posts",
        ["owner_id"],
        postgresql_where=sa.text("asked_at IS NOT NULL"),
        sqlite_where=sa.text("asked_at IS NOT NULL"),
    )
    op.create_index("direct_posts_by_job", "direct_posts", ["job_id"])
    op.create_table(
        "duties",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("ran_at", sa.BigInteger(), nullable=False),
        sa.Column("since", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "events",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("events_of_run", "events", ["run_id"])
    op.create_table(
        "feeds",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("feed", sa.Text(), nullable=False),
        sa.Column("etag", sa.Text()),
        sa.Column("modified", sa.Text()),
        sa.Column("checked_at", sa.BigInteger(), nullable=False),
        sa.Column("first_read_at", sa.BigInteger()),
        sa.Column("read_at", sa.BigInteger()),
        sa.Column("error", sa.Text()),
        sa.Column("failing_since", sa.BigInteger()),
        sa.PrimaryKeyConstraint("owner_id", "automation_id", "feed"),
    )
    op.create_table(
        "holds",
        sa.Column("backup_at", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("backup_at"),
    )
    op.create_table(
        "images",
        sa.Column("id", ID, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("collection", sa.Text()),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("width", sa.Integer(), nullable=False),
        sa.Column("height", sa.Integer(), nullable=False),
        sa.Column("description", sa.Text()),
        sa.Column("added_at", sa.BigInteger(), nullable=False),
        sa.Column("turn", sa.BigInteger(), server_default=sa.text("0"), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("images_by_use", "images", ["owner_id", "collection", "turn", "id"])
    op.create_index("images_once", "images", ["owner_id", "collection", "digest"], unique=True)
    op.create_table(
        "jobs",
        sa.Column("id", ID, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), nullable=False),
        sa.Column("dedupe_key", sa.Text(), nullable=False),
        sa.Column("payload", sa.JSON(), nullable=False),
        sa.Column("subject", ID),
        sa.Column("status", sa.Text(), server_default=sa.text("'queued'"), nullable=False),
        sa.Column("priority", sa.BigInteger(), nullable=False),
        sa.Column("available_at", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("max_attempts", sa.Integer(), nullable=False),
        sa.Column("waits", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("leased_by", sa.Text()),
        sa.Column("leased_until", sa.BigInteger()),
        sa.Column("lease_token", sa.Text()),
        sa.Column("last_error", sa.Text()),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger()),
        sa.CheckConstraint("(status = 'processing') = (lease_token IS NOT NULL)", name="lease_only_while_processing"),
        sa.CheckConstraint("(status IN ('queued', 'processing')) = (finished_at IS NULL)", name="open_until_finished"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(
        "jobs_by_owner",
        "jobs",
        ["owner_id", "priority", "available_at"],
        postgresql_where=sa.text("finished_at IS NULL"),
        sqlite_where=sa.text("finished_at IS NULL"),
    )
    op.create_index(
        "jobs_claimable",
        "jobs",
        ["priority", "available_at"],
        postgresql_where=sa.text("finished_at IS NULL"),
        sqlite_where=sa.text("finished_at IS NULL"),
    )
    op.create_index(
        "jobs_dead",
        "jobs",
        ["owner_id"],
        postgresql_where=sa.text("finished_at IS NOT NULL AND last_error IS NOT NULL"),
        sqlite_where=sa.text("finished_at IS NOT NULL AND last_error IS NOT NULL"),
    )
    op.create_index(
        "jobs_finished",
        "jobs",
        ["finished_at"],
        postgresql_where=sa.text("finished_at IS NOT NULL"),
        sqlite_where=sa.text("finished_at IS NOT NULL"),
    )
    op.create_table(
        "linkedin_members",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("full_name", sa.Text(), nullable=False),
        sa.Column("connected_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.Column("fault", sa.Text()),
        sa.PrimaryKeyConstraint("owner_id", "id"),
    )
    op.create_table(
        "model_calls",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("run_id", ID),
        sa.Column("at", sa.BigInteger(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("prompt_tokens", sa.Integer(), nullable=False),
        sa.Column("completion_tokens", sa.Integer(), nullable=False),
        sa.Column("cost", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("model_calls_by_time", "model_calls", ["owner_id", "at"])
    op.create_index("model_calls_of_run", "model_calls", ["run_id"])
    op.create_table(
        "notices",
        sa.Column("id", ID, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("run_id", ID),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("carrier", ID),
        sa.Column("sent_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("notices_by_time", "notices", ["owner_id", "created_at"])
    op.create_table(
        "owners",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("paused_at", sa.BigInteger()),
        sa.Column("monthly_cap", sa.Float()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "planned",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("slot", sa.BigInteger(), nullable=False),
        sa.Column("theme", sa.Text()),
        sa.Column("angle", sa.Text()),
        sa.Column("planning_since", sa.BigInteger()),
        sa.Column("untold_since", sa.BigInteger()),
        sa.PrimaryKeyConstraint("run_id"),
    )
    op.create_index("planned_by_slot", "planned", ["owner_id", "automation_id", "slot"])
    op.create_index(
        "planned_untold",
        "planned",
        ["untold_since"],
        postgresql_where=sa.text("untold_since IS NOT NULL"),
        sqlite_where=sa.text("untold_since IS NOT NULL"),
    )
    op.create_table(
        "post_links",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("platform", sa.Text(), nullable=False),
        sa.Column("identity", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("platform_post_id", sa.Text()),
        sa.Column("linked_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "platform", "identity"),
    )
    op.create_index("post_links_of_run", "post_links", ["run_id"])
    op.create_table(
        "posts",
        sa.Column("id", ID, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("accounts", sa.Text(), nullable=False),
        sa.Column("spec", sa.JSON(), nullable=False),
        sa.Column("attached", sa.JSON(), nullable=False),
        sa.Column("folder", ID, nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("origin", sa.JSON(), nullable=False),
        sa.Column("slot_of", sa.Text()),
        sa.Column("slot", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("posts_by_folder", "posts", ["owner_id", "folder"])
    op.create_table(
        "provider_calls",
        sa.Column("provider", sa.Text(), nullable=False),
        sa.Column("within_ms", sa.Integer(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("provider", "within_ms"),
    )
    op.create_table(
        "publications",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("account_id", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("post_id", sa.Text()),
        sa.Column("scheduled_at", sa.BigInteger()),
        sa.Column("published_at", sa.BigInteger()),
        sa.Column("platform_post_id", sa.Text()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("publications_of_account", "publications", ["owner_id", "account_id", "scheduled_at"])
    op.create_index("publications_once", "publications", ["run_id", "account_id"], unique=True)
    op.create_table(
        "rate_limits",
        sa.Column("key_hash", sa.Text(), nullable=False),
        sa.Column("endpoint", sa.Text(), nullable=False),
        sa.Column("blocked_until", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key_hash", "endpoint"),
    )
    op.create_table(
        "restores",
        sa.Column("lifted_at", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("lifted_at"),
    )
    op.create_table(
        "result_pulls",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("due_at", sa.BigInteger(), nullable=False),
        sa.Column("pulled_at", sa.BigInteger()),
        sa.Column("error", sa.Text()),
        sa.PrimaryKeyConstraint("owner_id"),
    )
    op.create_table(
        "results",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("account_id", sa.Text(), nullable=False),
        sa.Column("account", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text()),
        sa.Column("link", sa.Text()),
        sa.Column("template", sa.Text()),
        sa.Column("opening", sa.Text(), nullable=False),
        sa.Column("published_at", sa.BigInteger(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("day", sa.Text(), nullable=False),
        sa.Column("weekday", sa.Integer(), nullable=False),
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("views", sa.BigInteger()),
        sa.Column("interactions", sa.BigInteger()),
        sa.Column("likes", sa.BigInteger()),
        sa.Column("comments", sa.BigInteger()),
        sa.Column("shares", sa.BigInteger()),
        sa.Column("settled", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "run_id", "account_id"),
    )
    op.create_index("results_by_day", "results", ["owner_id", "day"])
    op.create_index("results_of_automation", "results", ["owner_id", "automation_id", "published_at"])
    op.create_table(
        "runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("automation_id", sa.Text()),
        sa.Column("account", sa.Text(), server_default=sa.text("('')"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("slot", sa.BigInteger()),
        sa.Column("scheduled_for", sa.BigInteger()),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text()),
        sa.Column("content", sa.JSON()),
        sa.Column("approved_at", sa.BigInteger()),
        sa.Column("asked_at", sa.BigInteger()),
        sa.Column("moved_to", sa.BigInteger()),
        sa.Column("check_at", sa.BigInteger()),
        sa.Column("media_at", sa.BigInteger()),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("runs_by_status", "runs", ["owner_id", "status", "scheduled_for"])
    op.create_index("runs_by_time", "runs", ["owner_id", "scheduled_for"])
    op.create_index("runs_of_automation", "runs", ["owner_id", "automation_id", "slot"])
    op.create_index(
        "runs_to_check",
        "runs",
        ["check_at"],
        postgresql_where=sa.text("check_at IS NOT NULL"),
        sqlite_where=sa.text("check_at IS NOT NULL"),
    )
    op.create_index(
        "runs_with_media",
        "runs",
        ["media_at"],
        postgresql_where=sa.text("media_at IS NOT NULL"),
        sqlite_where=sa.text("media_at IS NOT NULL"),
    )
    op.create_table(
        "sends",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("publication_id", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("wanted", sa.Boolean(), nullable=False),
        sa.Column("scheduled_at", sa.BigInteger(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("media_keys", sa.JSON(), nullable=False),
        sa.Column("post_id", sa.Text()),
        sa.Column("looks", sa.Integer(), server_default=sa.text("0"), nullable=False),
        sa.Column("looked_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("sends_by_post", "sends", ["owner_id", "post_id"], unique=True)
    op.create_index("sends_of_publication", "sends", ["publication_id"])
    op.create_index(
        "sends_one_kept",
        "sends",
        ["publication_id"],
        unique=True,
        postgresql_where=sa.text("state = 'live' AND wanted"),
        sqlite_where=sa.text("state = 'live' AND wanted"),
    )
    op.create_table(
        "telegram_bots",
        sa.Column("token_hash", sa.Text(), nullable=False),
        sa.Column("webhook", sa.Boolean(), nullable=False),
        sa.Column("taken_until", sa.BigInteger(), nullable=False),
        sa.Column("next_offset", sa.BigInteger()),
        sa.Column("offset_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("token_hash"),
    )
    op.create_table(
        "tokens",
        sa.Column("id", ID, nullable=False),
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("parent_id", ID),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger()),
        sa.Column("used_at", sa.BigInteger()),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("tokens_by_digest", "tokens", ["digest"], unique=True)
    op.create_table(
        "unchecked_owners",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("backup_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id"),
    )
    op.create_table(
        "uses",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("automation_id", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("used_at", sa.BigInteger(), nullable=False),
        sa.Column("tentative", sa.Boolean(), nullable=False),
        sa.Column("text", sa.Text()),
        sa.PrimaryKeyConstraint("owner_id", "run_id"),
    )
    op.create_index("uses_of_automation", "uses", ["owner_id", "automation_id", "used_at"])
    op.create_table(
        "vault",
        sa.Column("owner_id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("updated_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "name"),
    )
    op.execute("INSERT INTO owners (id) VALUES ('default')")
    if op.get_context().dialect.name == "postgresql":
        # Jobs of one slot have equal keys. Merged into one entry, the finished ones would be read by every claim.
        for index in ("jobs_claimable", "jobs_by_owner"):
            op.execute(f"ALTER INDEX {index} SET (deduplicate_items = off)")
        # Wakes the workers that listen in jobs/doorbell.py.
        op.execute(
            "CREATE FUNCTION slotcast_announce() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN NOTIFY slotcast_jobs; RETURN NULL; END'"
        )
        op.execute("CREATE TRIGGER jobs_announced AFTER INSERT ON jobs EXECUTE FUNCTION slotcast_announce()")
