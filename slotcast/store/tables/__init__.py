"""The tables that every cron call needs, and the column types. A change to any table needs a migration."""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    Dialect,
    Float,
    Index,
    Integer,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    TypeDecorator,
    text,
)

from slotcast.store.states import JobStatus, PubStatus, RunStatus, SendState
from slotcast.support.reasons import Code

DEFAULT_OWNER = "default"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def millis(instant: datetime) -> int:
    return (instant - EPOCH) // MILLISECOND


def instant_of(milliseconds: int) -> datetime:
    return EPOCH + milliseconds * MILLISECOND


class Instant(TypeDecorator[datetime]):
    """Milliseconds since 1970, so that no database or host time zone can touch a slot."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else millis(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else instant_of(value)


class Named(TypeDecorator[StrEnum]):
    """Text that is read back as a member of an enum."""

    impl = Text
    cache_ok = True

    def __init__(self, kind: type[StrEnum]) -> None:
        super().__init__()
        self.kind = kind

    @property
    def python_type(self) -> type[StrEnum]:
        return self.kind

    def process_result_value(self, value: str | None, dialect: Dialect) -> StrEnum | None:
        return None if value is None else self.kind(value)


def required(name: str, kind: Any = Text, default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=None if default is None else text(default))


def reason_code() -> list[Column[Any]]:
    """The part of a `Reason` that logic reads, beside the column that holds its sentence."""
    return [Column("code", Named(Code)), Column("target", Text)]


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """`schema.every_table` completes it. Naming a dialect here would import it for every command."""
    return Index(name, *columns, unique=unique, info={"where": where})


# Ids are compared by range to find them by prefix, which needs byte order.
Id = Text().with_variant(Text(collation="C"), "postgresql")
Serial = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)
metadata = MetaData()

owners = Table(
    "owners",
    metadata,
    Column("id", Text, primary_key=True),
    Column("paused_at", Instant),  # set by pause-all
    Column("monthly_cap", Float),  # US dollars of model use
    required("has_invited", Boolean, "false"),  # from then on, being in the Telegram chat gives no rights
)

# The sources that duties look for. SQLite would not use an index that lists them with IN.
HAS_UPKEEP = "source = 'feeds' OR source = 'themes' OR source = 'queue'"

automations = Table(
    "automations",
    metadata,
    required("owner_id"),
    required("id"),
    required("version", Integer),
    required("paused_by_command", Boolean),  # or by the dashboard's switch; no file undoes that
    required("updated_at", Instant),
    # The rest is derived from the spec, so that a pass need not parse it.
    required("name"),
    required("kind"),
    required("source"),  # of its copy: scripts, topic, feeds or themes
    required("timetable"),
    required("lead_minutes", Integer),
    Column("run_accounts", Json),  # null unless each account gets a run of its own
    Column("armed_at", Instant),  # null unless live; a slot whose time came before this never fires
    Column("next_slot", Instant),  # the first slot that has no run yet
    Column("next_due_at", Instant),  # the earliest that its generation can start
    Column("members", Text),  # JSON: the accounts of each group that the spec names; null if it names none
    required("switched_on", Boolean, "false"),  # live by its own settings, even while everything is paused
    Column("model", Text),  # null if it asks none, and empty for the default
    required("uses_deepl", Boolean, "false"),
    required("uses_rendi", Boolean, "false"),
    PrimaryKeyConstraint("owner_id", "id"),
    partial_index("automations_by_source", "source", "owner_id", "id", where=HAS_UPKEEP),
    # Serves the pass. Paused automations drop out of it.
    partial_index("automations_due", "next_due_at", where="next_due_at IS NOT NULL"),
)

# Apart, since PostgreSQL writes a whole row anew for each change, and every slot changes its automation's row.
automation_specs = Table(
    "automation_specs",
    metadata,
    required("owner_id"),
    required("automation_id"),
    required("spec"),  # the automation as JSON
    PrimaryKeyConstraint("owner_id", "automation_id"),
)

# Derived from the specs too: who posts to an account, without parsing them all.
automation_accounts = Table(
    "automation_accounts",
    metadata,
    required("owner_id"),
    required("automation_id"),
    required("account"),  # as written, in lower case
    required("posting_mode"),
    PrimaryKeyConstraint("owner_id", "automation_id", "account"),
    Index("automations_of_account", "owner_id", "account"),
)

# Never pruned: the id derives from the slot, so the row is what stops a slot from firing twice.
runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    required("owner_id"),
    Column("automation_id", Text),
    required("account", default="''"),  # set for per-account runs
    required("kind"),
    Column("slot", Instant),  # before jitter; null when made by hand
    Column("scheduled_for", Instant),
    required("status", Named(RunStatus)),
    Column("reason", Text),
    Column("content", Json),  # every finished step of generation
    Column("approved_at", Instant),
    Column("asked_at", Instant),  # when a person last asked for work on it
    Column("moved_to", Instant),  # the slot of the same day that an edit put in this one's place
    Column("check_at", Instant),  # when it next needs following up
    Column("media_at", Instant),  # when its files were stored or last found needed; null once pruned
    required("created_at", Instant),
    *reason_code(),
    Column("placed_at", Instant),  # when a person gave a slot's run a time of its own
    Index("runs_of_automation", "owner_id", "automation_id", "slot"),  # edits, why
    Index("runs_by_time", "owner_id", "scheduled_for"),  # lists and the calendar
    Index("runs_by_status", "owner_id", "status", "scheduled_for"),  # what waits for a person
    partial_index("runs_to_check", "check_at", where="check_at IS NOT NULL"),
    partial_index("runs_placed", "owner_id", "slot", where="placed_at IS NOT NULL"),
    partial_index("runs_with_media", "media_at", where="media_at IS NOT NULL"),
)

# No index of jobs names a column that a claim or a renewal changes, so PostgreSQL makes those without touching one.
OPEN_JOB = "finished_at IS NULL"
ENDED_BADLY = "finished_at IS NOT NULL AND last_error IS NOT NULL"
DEAD_JOB = f"{ENDED_BADLY} AND status = 'dead'"

jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True),
    required("owner_id"),
    required("type"),
    required("dedupe_key"),
    required("payload", Json),
    Column("subject", Id),  # the id of what the job works on
    required("status", Named(JobStatus), default="'queued'"),
    required("priority", BigInteger),  # lower goes first
    required("available_at", Instant),
    required("attempts", Integer, "0"),
    required("max_attempts", Integer),
    required("waits", Integer, "0"),  # refunded attempts
    Column("leased_by", Text),
    Column("leased_until", Instant),
    Column("lease_token", Text),
    Column("last_error", Text),
    required("created_at", Instant),
    Column("finished_at", Instant),
    *reason_code(),
    CheckConstraint("(status = 'processing') = (lease_token IS NOT NULL)", name="lease_only_while_processing"),
    CheckConstraint("(status IN ('queued', 'processing')) = (finished_at IS NULL)", name="open_until_finished"),
    # Serves the claim. Finished jobs drop out of it, so history does not slow a worker.
    partial_index("jobs_claimable", "priority", "available_at", where=OPEN_JOB),
    partial_index("jobs_by_owner", "owner_id", "priority", "available_at", where=OPEN_JOB),  # owners' turns
    partial_index("jobs_dead", "owner_id", where=ENDED_BADLY),  # counted on every page
    partial_index("jobs_finished", "finished_at", where="finished_at IS NOT NULL"),  # pruning
)

OFF_SCHEDULE = "off_schedule"

publications = Table(
    "publications",
    metadata,
    Column("id", Serial, primary_key=True),
    required("owner_id"),
    required("run_id", Id),
    required("account_id"),  # PostFast's id, or the name as written if PostFast has no such account
    required("account"),  # platform:@name
    required("status", Named(PubStatus)),
    Column("reason", Text),
    Column("post_id", Text),
    Column("scheduled_at", Instant),
    Column("published_at", Instant),
    Column("platform_post_id", Text),
    *reason_code(),
    Column("url", Text),  # of the post, where its network has told it
    required("off_schedule", Boolean, "false"),  # its time is not its run's, as when it is late
    Index("publications_once", "run_id", "account_id", unique=True),
    Index("publications_of_account", "owner_id", "account_id", "scheduled_at"),
    partial_index("publications_off_schedule", "owner_id", "scheduled_at", where=OFF_SCHEDULE),  # the calendar
)

# One row per create request, committed before the request leaves.
sends = Table(
    "sends",
    metadata,
    Column("id", Serial, primary_key=True),
    required("owner_id"),
    required("publication_id", BigInteger),
    required("state", Named(SendState)),
    required("wanted", Boolean),  # false once the post, if it exists, has to be deleted
    required("scheduled_at", Instant),
    required("text"),
    required("media_keys", Json),
    Column("post_id", Text),
    required("looks", Integer, "0"),  # look-ups that found nothing
    required("looked_at", Instant),  # the last of those, or the time of sending
    Column("doubt_until", Instant),  # until then, a post that is not listed may only be listed late
    Column("published_at", Instant),  # when its own post was published, which may be an extra copy
    Index("sends_of_publication", "publication_id"),
    Index("sends_by_post", "owner_id", "post_id", unique=True),
    partial_index("sends_one_kept", "publication_id", where="state = 'live' AND wanted", unique=True),
)

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    required("owner_id"),
    required("run_id", Id),
    required("at", Instant),
    required("text"),
    Column("actor", Text),
    Index("events_of_run", "run_id"),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Id, primary_key=True),  # derives from the incident, which therefore alerts once
    required("owner_id"),
    required("kind"),  # alert or reminder
    Column("run_id", Id),
    required("text"),
    required("created_at", Instant),
    Column("carrier", Id),  # the job that delivers it, alone or in a digest
    Column("sent_at", Instant),
    Column("advice", Json),
    Index("notices_by_time", "owner_id", "created_at"),
)

# PostFast's accounts as last seen.
accounts = Table(
    "accounts",
    metadata,
    required("owner_id"),
    required("id"),
    required("name"),  # platform:@name
    Column("fault", Text),  # why it is disconnected; null while connected
    required("seen_at", Instant),
    PrimaryKeyConstraint("owner_id", "id"),
)

account_pauses = Table(
    "account_pauses",
    metadata,
    required("owner_id"),
    required("account"),
    PrimaryKeyConstraint("owner_id", "account"),
)

# Keyed by a hash of the API key, not by owner: PostFast counts per key.
rate_limits = Table(
    "rate_limits",
    metadata,
    required("key_hash"),
    required("endpoint"),  # alone for a lock, or with a slash and the name of a quota's window
    required("blocked_until", Instant),
    required("calls_left", Integer, "0"),  # until then
    PrimaryKeyConstraint("key_hash", "endpoint"),
)

# When each function and each upkeep duty of the install last ran.
duties = Table(
    "duties",
    metadata,
    Column("name", Text, primary_key=True),
    required("ran_at", Instant),
    required("since", Instant),  # the start of its unbroken streak
)

# Owners' keys and tokens, encrypted.
vault = Table(
    "vault",
    metadata,
    required("owner_id"),
    required("name"),
    required("key_id"),  # the keyring key that opens it
    required("sealed"),  # nonce, ciphertext and tag, in base64
    required("updated_at", Instant),
    PrimaryKeyConstraint("owner_id", "name"),
)

# One row from a restore until a person lifts it. Meanwhile nothing is planned, claimed, posted or deleted.
holds = Table(
    "holds",
    metadata,
    Column("backup_at", Instant, primary_key=True, autoincrement=False),
)

# A histogram of requests to providers, kept here because a cron call's memory does not last until the next scrape.
provider_calls = Table(
    "provider_calls",
    metadata,
    required("provider"),
    required("within_ms", Integer),
    required("calls", BigInteger),
    required("seconds", Float),
    PrimaryKeyConstraint("provider", "within_ms"),
)

images = Table(
    "images",
    metadata,
    Column("id", Id, primary_key=True),  # also names the file
    required("owner_id"),
    Column("collection", Text),  # null once removed; the row and its file stay while a run shows the photo
    required("digest"),  # of the file as it was given
    required("name"),
    required("width", Integer),
    required("height", Integer),
    Column("description", Text),
    required("added_at", Instant),
    required("turn", BigInteger, "0"),  # the lowest was used longest ago
    Column("lost_at", Instant),  # set while its file is found missing
    Column("subject", Json),  # null for a photo of the first release, until it is next drawn
    Column("credit", Text),  # of a stock photo, with its page
    Column("credit_url", Text),
    Index("images_once", "owner_id", "collection", "digest", unique=True),
    Index("images_by_use", "owner_id", "collection", "turn", "id"),
)

# Fonts, logos and audio that automations name.
assets = Table(
    "assets",
    metadata,
    required("owner_id"),
    required("name"),
    required("kind"),
    required("file"),  # its media key
    required("size", BigInteger),
    PrimaryKeyConstraint("owner_id", "name"),
)

# Which run holds which script or hook, and what a model wrote for it.
uses = Table(
    "uses",
    metadata,
    required("owner_id"),
    required("run_id", Id),
    required("automation_id"),
    Column("key", Text),  # of the script or hook; null when the model chose its own hook
    required("used_at", Instant),
    required("tentative", Boolean),  # a generate-now draft, which uses nothing up
    Column("text", Text),  # what the model wrote
    Column("plain", Text),  # the same, as the repeat check compares it
    Column("reserved_at", Instant),
    PrimaryKeyConstraint("owner_id", "run_id"),
    Index("uses_of_automation", "owner_id", "automation_id", "used_at"),
    Index("uses_of_key", "owner_id", "key", "used_at"),
    Index("uses_lately", "owner_id", "reserved_at"),
)

model_calls = Table(
    "model_calls",
    metadata,
    Column("id", Serial, primary_key=True),
    required("owner_id"),
    Column("run_id", Id),
    required("at", Instant),
    required("model"),
    required("prompt_tokens", Integer),
    required("completion_tokens", Integer),
    required("cost", Float),
    Index("model_calls_by_time", "owner_id", "at"),
    Index("model_calls_of_run", "run_id"),
)
