"""Every table. A change here needs a migration beside it; a test checks that the two agree."""

from datetime import UTC, datetime, timedelta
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

DEFAULT_OWNER = "default"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MILLISECOND = timedelta(milliseconds=1)


def millis(instant: datetime) -> int:
    return (instant - EPOCH) // MILLISECOND


class Instant(TypeDecorator[datetime]):
    """Milliseconds since 1970, so that no database or host time zone can touch a slot."""

    impl = BigInteger
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> int | None:
        return None if value is None else millis(value)

    def process_result_value(self, value: int | None, dialect: Dialect) -> datetime | None:
        return None if value is None else EPOCH + value * MILLISECOND


def _required(name: str, kind: Any = Text, default: str | None = None) -> Column[Any]:
    return Column(name, kind, nullable=False, server_default=None if default is None else text(default))


def _partial(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    return Index(name, *columns, unique=unique, postgresql_where=text(where), sqlite_where=text(where))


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
)

automations = Table(
    "automations",
    metadata,
    _required("owner_id"),
    _required("id"),
    _required("spec"),  # the automation as JSON
    _required("version", Integer),
    _required("held", Boolean),  # paused by a command or switch, which no file undoes
    _required("updated_at", Instant),
    # The rest is derived from the spec, so that a pass need not parse it.
    _required("kind"),
    _required("timetable"),
    _required("lead_minutes", Integer),
    _required("run_accounts"),  # one a line when each account gets a run of its own, else empty
    Column("armed_at", Instant),  # null unless live; a slot whose time came before this never fires
    Column("next_slot", Instant),  # the first slot that has no run yet
    Column("next_due_at", Instant),  # the earliest that its generation can start
    PrimaryKeyConstraint("owner_id", "id"),
    # Serves the pass. Paused automations drop out of it.
    _partial("automations_due", "next_due_at", where="next_due_at IS NOT NULL"),
)

# Derived from the specs too: who posts to an account, without parsing them all.
automation_accounts = Table(
    "automation_accounts",
    metadata,
    _required("owner_id"),
    _required("automation_id"),
    _required("account"),  # as written, in lower case
    _required("posting_mode"),
    PrimaryKeyConstraint("owner_id", "automation_id", "account"),
    Index("automations_of_account", "owner_id", "account"),
)

# Never pruned: the id derives from the slot, so the row is what stops a slot from firing twice.
runs = Table(
    "runs",
    metadata,
    Column("id", Id, primary_key=True),
    _required("owner_id"),
    Column("automation_id", Text),
    _required("account", default="''"),  # set for per-account runs
    _required("kind"),
    Column("slot", Instant),  # before jitter; null when made by hand
    Column("scheduled_for", Instant),
    _required("status"),
    Column("reason", Text),
    Column("content", Json),  # every finished step of generation
    Column("approved_at", Instant),
    Column("asked_at", Instant),  # when a person last asked for work on it
    Column("moved_to", Instant),  # the slot of the same day that an edit put in this one's place
    Column("check_at", Instant),  # when it next needs following up
    Column("media_at", Instant),  # when its files were stored or last found needed; null once pruned
    _required("created_at", Instant),
    Index("runs_of_automation", "owner_id", "automation_id", "slot"),  # edits, why
    Index("runs_by_time", "owner_id", "scheduled_for"),  # lists and the calendar
    Index("runs_by_status", "owner_id", "status", "scheduled_for"),  # what waits for a person
    _partial("runs_to_check", "check_at", where="check_at IS NOT NULL"),
    _partial("runs_with_media", "media_at", where="media_at IS NOT NULL"),
)

OPEN_JOB = "status IN ('queued', 'processing')"

jobs = Table(
    "jobs",
    metadata,
    Column("id", Id, primary_key=True),
    _required("owner_id"),
    _required("type"),
    _required("dedupe_key"),
    _required("payload", Json),
    Column("subject", Id),  # the id of what the job works on
    _required("status", default="'queued'"),
    _required("priority", BigInteger),  # lower goes first
    _required("available_at", Instant),
    _required("attempts", Integer, "0"),
    _required("max_attempts", Integer),
    _required("waits", Integer, "0"),  # refunded attempts
    Column("leased_by", Text),
    Column("leased_until", Instant),
    Column("lease_token", Text),
    Column("last_error", Text),
    _required("created_at", Instant),
    Column("finished_at", Instant),
    CheckConstraint("(status = 'processing') = (lease_token IS NOT NULL)", name="lease_only_while_processing"),
    # Serves the claim. Finished jobs drop out of it, so history does not slow a worker.
    _partial("jobs_claimable", "priority", "available_at", where=OPEN_JOB),
    _partial("jobs_finished", "finished_at", where="finished_at IS NOT NULL"),  # pruning
)

publications = Table(
    "publications",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("owner_id"),
    _required("run_id", Id),
    _required("account_id"),  # PostFast's id, or the name as written if PostFast has no such account
    _required("account"),  # platform:@name
    _required("status"),
    Column("reason", Text),
    Column("post_id", Text),
    Column("scheduled_at", Instant),
    Column("published_at", Instant),
    Column("platform_post_id", Text),
    Index("publications_once", "run_id", "account_id", unique=True),
    Index("publications_of_account", "owner_id", "account_id", "scheduled_at"),
)

# One row per create request, committed before the request leaves.
sends = Table(
    "sends",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("owner_id"),
    _required("publication_id", BigInteger),
    _required("state"),  # open: outcome unknown; live: waits at PostFast; closed: nothing more can come of it
    _required("wanted", Boolean),  # false once the post, if it exists, has to be deleted
    _required("scheduled_at", Instant),
    _required("text"),
    _required("media_keys", Json),
    Column("post_id", Text),
    _required("looks", Integer, "0"),  # look-ups that found nothing
    _required("looked_at", Instant),  # the last of those, or the time of sending
    Index("sends_of_publication", "publication_id"),
    Index("sends_by_post", "owner_id", "post_id", unique=True),
    _partial("sends_one_kept", "publication_id", where="state = 'live' AND wanted", unique=True),
)

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("owner_id"),
    _required("run_id", Id),
    _required("at", Instant),
    _required("text"),
    Index("events_of_run", "run_id"),
)

notices = Table(
    "notices",
    metadata,
    Column("id", Id, primary_key=True),  # derives from the incident, which therefore alerts once
    _required("owner_id"),
    _required("kind"),  # alert or reminder
    Column("run_id", Id),
    _required("text"),
    _required("created_at", Instant),
    Column("carrier", Id),  # the job that delivers it, alone or in a digest
    Column("sent_at", Instant),
    Index("notices_by_time", "owner_id", "created_at"),
)

# PostFast's accounts as last seen.
accounts = Table(
    "accounts",
    metadata,
    _required("owner_id"),
    _required("id"),
    _required("name"),  # platform:@name
    Column("fault", Text),  # why it is disconnected; null while connected
    _required("warned", Boolean),  # whether the owner has been told of that fault
    _required("seen_at", Instant),
    PrimaryKeyConstraint("owner_id", "id"),
)

account_pauses = Table(
    "account_pauses",
    metadata,
    _required("owner_id"),
    _required("account"),
    PrimaryKeyConstraint("owner_id", "account"),
)

# Keyed by a hash of the API key, not by owner: PostFast counts per key.
rate_limits = Table(
    "rate_limits",
    metadata,
    _required("key_hash"),
    _required("endpoint"),
    _required("blocked_until", Instant),
    PrimaryKeyConstraint("key_hash", "endpoint"),
)

# When each function and each upkeep duty of the install last ran.
duties = Table(
    "duties",
    metadata,
    Column("name", Text, primary_key=True),
    _required("ran_at", Instant),
    _required("since", Instant),  # the start of its unbroken streak
)

images = Table(
    "images",
    metadata,
    Column("id", Id, primary_key=True),  # also names the file
    _required("owner_id"),
    Column("collection", Text),  # null once removed; the row and its file stay while a run shows the photo
    _required("digest"),  # of the file as it was given
    _required("name"),
    _required("width", Integer),
    _required("height", Integer),
    Column("description", Text),
    _required("added_at", Instant),
    _required("turn", BigInteger, "0"),  # the lowest was used longest ago
    Index("images_once", "owner_id", "collection", "digest", unique=True),
    Index("images_by_use", "owner_id", "collection", "turn", "id"),
)

# Fonts, logos and audio that automations name.
assets = Table(
    "assets",
    metadata,
    _required("owner_id"),
    _required("name"),
    _required("kind"),
    _required("file"),  # its media key
    _required("size", BigInteger),
    PrimaryKeyConstraint("owner_id", "name"),
)

# Which run holds which script or hook, and what a model wrote for it.
uses = Table(
    "uses",
    metadata,
    _required("owner_id"),
    _required("run_id", Id),
    _required("automation_id"),
    Column("key", Text),  # of the script or hook; null when the model chose its own hook
    _required("used_at", Instant),
    _required("tentative", Boolean),  # a generate-now draft, which uses nothing up
    Column("text", Text),
    PrimaryKeyConstraint("owner_id", "run_id"),
    Index("uses_of_automation", "owner_id", "automation_id", "used_at"),
)

model_calls = Table(
    "model_calls",
    metadata,
    Column("id", Serial, primary_key=True),
    _required("owner_id"),
    Column("run_id", Id),
    _required("at", Instant),
    _required("model"),
    _required("prompt_tokens", Integer),
    _required("completion_tokens", Integer),
    _required("cost", Float),
    Index("model_calls_by_time", "owner_id", "at"),
    Index("model_calls_of_run", "run_id"),
)
