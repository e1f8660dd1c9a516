"""Telling people and programs: each notice's progress, channels, bots, digests and webhooks."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, PrimaryKeyConstraint, Table, Text

from slotcast.store.tables import Id, Instant, Json, Named, metadata, partial_index, required
from slotcast.support.reasons import Code

# Each step is noted as it succeeds, so that a retry repeats none.
deliveries = Table(
    "deliveries",
    metadata,
    required("notice_id", Id),  # in a flood, the one that carries the others
    required("channel"),  # telegram or email, or answer for the reply to a press
    required("owner_id"),
    required("created_at", Instant),
    required("slides_sent", Integer, "0"),
    required("pieces_sent", Integer, "0"),  # of a text too long for one message
    Column("sent_at", Instant),
    Column("kept_at", Instant),  # set while it is in its channel's backlog
    # The rest is for a message with buttons.
    Column("run_id", Id),
    Column("chat", Text),  # as configured
    Column("chat_id", BigInteger),  # where it arrived, which differs for an @name or a group that has moved
    Column("message_id", BigInteger),  # null once the buttons are gone
    PrimaryKeyConstraint("notice_id", "channel"),
    Index("deliveries_by_time", "created_at"),
    partial_index("deliveries_with_buttons", "owner_id", where="message_id IS NOT NULL"),
    partial_index("deliveries_kept", "owner_id", "channel", where="kept_at IS NOT NULL"),
)

# How the last message or check on each channel went.
channel_checks = Table(
    "channel_checks",
    metadata,
    required("owner_id"),
    required("channel"),
    required("at", Instant),
    Column("fault", Text),
    PrimaryKeyConstraint("owner_id", "channel"),
)

# Keyed by a hash of the token, not by owner: Telegram allows one reader per bot, and owners may share one.
telegram_bots = Table(
    "telegram_bots",
    metadata,
    Column("token_hash", Text, primary_key=True),
    required("webhook", Boolean),
    required("taken_until", Instant),  # the end of the current reader's turn
    Column("next_offset", BigInteger),
    Column("offset_at", Instant),
)

digests = Table(
    "digests",
    metadata,
    Column("owner_id", Text, primary_key=True),
    required("at"),  # local time of day
    required("timezone"),
    required("next_at", Instant),
    Column("sent_at", Instant),  # the next one reports from here
)


causes = Table(
    "causes",
    metadata,
    required("owner_id"),
    required("code", Named(Code)),
    required("target"),  # empty if the code needs none
    required("text"),
    required("times_seen", Integer),
    required("seen_at", Instant),  # the last of those
    required("look_at", Instant),  # when to see whether it is mended
    Column("trial", Json),  # the ids of the runs that were restarted when it seemed mended
    Column("losses_told_at", Instant),
    PrimaryKeyConstraint("owner_id", "code", "target"),
)


# Each one's URL and secret are in the vault.
webhooks = Table(
    "webhooks",
    metadata,
    required("owner_id"),
    required("id"),
    required("name"),
    required("events", Json),
    required("created_at", Instant),
    Column("delivered_at", Instant),
    Column("failing_since", Instant),
    Column("fault", Text),  # of the last try, if that failed
    PrimaryKeyConstraint("owner_id", "id"),
)
