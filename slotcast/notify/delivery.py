"""Sending notices to Telegram and by e-mail. Each channel has a job and a record of its own."""

import logging
from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row, select, update

from slotcast import choices
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.notify import backlog, buttons, channels
from slotcast.notify.channels import Channel
from slotcast.notify.messages import Message, catch_up, compose
from slotcast.providers.errors import BadKey, BadRecipient, RateLimited
from slotcast.runs import records
from slotcast.runs.notices import add_job
from slotcast.store.database import upsert
from slotcast.store.tables import notices
from slotcast.store.tables.alerts import deliveries
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError, TransientError, WaitError
from slotcast.support.settings import BOT_TOKEN, CHAT_ID

if TYPE_CHECKING:
    from slotcast.providers.telegram import Telegram

ANSWER_WITHIN = timedelta(days=1)
REST_AFTER_REFUSAL = timedelta(minutes=30)  # a mail server locks an account whose login fails too often
WAIT_FOR_SLIDES = timedelta(minutes=5)  # under a rate limit; after that, the message goes without them

log = logging.getLogger(__name__)


def dispatch(ctx: Context, notice_id: str) -> None:
    """Queue the e-mail, then send to Telegram."""
    if not (used := channels.in_use(ctx)):
        with ctx.db.transaction() as conn:
            backlog.keep_for_any_channel(conn, ctx, notice_id)
    elif message := compose(ctx, notice_id):
        if "email" in used:
            with ctx.db.transaction() as conn:
                add_job(conn, ctx, "email", notice_id, {"noticeId": notice_id})
        if "telegram" in used:
            _send_or_keep(ctx, "telegram", message)


def send_email(ctx: Context, notice_id: str) -> None:
    if message := compose(ctx, notice_id):
        _send_or_keep(ctx, "email", message)


def deliver(ctx: Context, notice_id: str) -> None:
    """Send on every channel now, for when no worker is there to take the jobs."""
    used = channels.in_use(ctx)
    if used and (message := compose(ctx, notice_id)):
        for channel in used:
            _send_or_keep(ctx, channel, message, even_if_kept=True)


def send_backlog(ctx: Context, channel: Channel) -> None:
    """Send what the channel has kept, or wait. A worker that lacks the channel leaves it to one that has it."""
    if channel not in channels.in_use(ctx):
        return
    kept = ctx.db.call(backlog.kept, ctx.owner, channel)
    messages = catch_up(ctx, kept)
    with ctx.db.transaction() as conn:
        for outdated in set(kept).difference(*(message.carriers for message in messages)):
            backlog.drop(conn, ctx.owner, channel, outdated)
    send_or_wait(ctx, channel, *messages)


def send_or_wait(ctx: Context, channel: Channel, *messages: Message) -> None:
    """For a job that comes back until the channel has taken them."""
    try:
        _send_each(ctx, channel, messages)
    except SlotcastError as error:
        raise WaitError.because(error, _rest_after(error)) from None


def _send_each(ctx: Context, channel: Channel, messages: Sequence[Message]) -> None:
    """One that is refused for what it says holds up no other."""
    refusal = None
    for message in messages:
        try:
            _send(ctx, channel, message, _record(ctx, channel, message))
        except (BadKey, BadRecipient):
            raise
        except PermanentError as error:
            refusal = error
    if refusal:
        channels.note(ctx, channel, refusal)
        raise refusal


def send_answer(ctx: Context, job_id: str) -> None:
    """With Undo, if what the press did can still be taken back."""
    from slotcast.providers.telegram import Button

    job = ctx.db.call(queue.find, job_id)
    if not (job and ctx.key(BOT_TOKEN) and (chat := ctx.key(CHAT_ID))):
        return
    undo = []
    if run_id := job.payload.get("runId"):
        now = ctx.db.call(choices.standing, ctx, records.get(ctx, run_id))
        undo = [Button(*each) for each in buttons.offered(now, buttons.UNDO)]
    try:
        sent = channels.bot(ctx).send(
            job.payload["chatId"], job.payload["text"], undo, reply_to=job.payload["messageId"]
        )
    except (WaitError, TransientError) as error:
        if clock.now() > job.created_at + ANSWER_WITHIN:
            raise PermanentError(f"Gave up after a day. {error}") from None
        raise WaitError.because(error, _rest_after(error)) from None
    if undo:  # on record, so that workers listen for the press
        key = {"notice_id": job.subject, "channel": buttons.ANSWER, "owner_id": ctx.owner, "run_id": run_id}
        row = key | {"chat": chat, "created_at": clock.now(), "sent_at": clock.now(), **sent._asdict()}
        with ctx.db.connect() as conn:
            conn.execute(upsert(conn, deliveries).values(row).on_conflict_do_nothing())


def _record(ctx: Context, channel: Channel, message: Message) -> Row[Any]:
    key = {"notice_id": message.id, "channel": channel, "owner_id": ctx.owner}
    with ctx.db.connect() as conn:
        conn.execute(upsert(conn, deliveries).values(created_at=clock.now(), **key).on_conflict_do_nothing())
        return conn.execute(select(deliveries).filter_by(**key)).one()


def _send_or_keep(ctx: Context, channel: Channel, message: Message, even_if_kept: bool = False) -> None:
    done = _record(ctx, channel, message)
    if done.sent_at or (done.kept_at and not even_if_kept):
        return
    try:
        _send(ctx, channel, message, done)
    except SlotcastError as error:
        log.warning("A message is kept until it can be sent by %s: %s", channels.LABELS[channel], error)
        with ctx.db.transaction() as conn:
            backlog.keep(conn, ctx, channel, message.id, _rest_after(error) or ctx.functions.worker.backoff_seconds)


def _send(ctx: Context, channel: Channel, message: Message, done: Row[Any]) -> None:
    try:
        if channel == "telegram":
            _to_telegram(ctx, channels.bot(ctx), ctx.require_key(CHAT_ID), message, done)
        else:
            channels.send_text(ctx, channel, message.id, message.text)
    except SlotcastError as error:
        if not isinstance(error, RateLimited):
            channels.note(ctx, channel, error)
        raise
    carriers = update(deliveries).where(deliveries.c.notice_id.in_(message.carriers)).filter_by(channel=channel)
    ids = [row.id for row in message.notices]
    unsent = update(notices).where(notices.c.id.in_(ids), notices.c.sent_at.is_(None))
    with ctx.db.transaction() as conn:
        conn.execute(carriers.values(sent_at=clock.now(), kept_at=None))
        conn.execute(unsent.values(sent_at=clock.now()))
    channels.note_success(ctx, channel)


def _rest_after(error: SlotcastError) -> float | None:
    """Seconds until the next try. None leaves it to the queue."""
    return REST_AFTER_REFUSAL.total_seconds() if isinstance(error, PermanentError) else getattr(error, "seconds", None)


def _to_telegram(ctx: Context, telegram: "Telegram", chat: str, message: Message, done: Row[Any]) -> None:
    from slotcast.providers.telegram import Button, pieces

    shown = bool(done.pieces_sent) or _send_slides(ctx, telegram, chat, message, done)
    *leading, last = pieces(message.text if shown else f"{message.text}\n\nThe slides could not be sent here.")
    for count, piece in enumerate(leading[done.pieces_sent :], done.pieces_sent + 1):
        telegram.send(chat, piece)
        _note(ctx, done, pieces_sent=count)
    if not message.run:
        telegram.send(chat, last)
        return
    with ctx.db.connect() as conn:
        offered = buttons.of(choices.standing(conn, ctx, message.run))
    sent = telegram.send(chat, last, [Button(*each) for each in offered])
    _note(ctx, done, run_id=message.run.id, chat=chat, sent_at=clock.now(), kept_at=None, **sent._asdict())


def _send_slides(ctx: Context, telegram: "Telegram", chat: str, message: Message, done: Row[Any]) -> bool:
    """False if some are missing, which must not cost the message."""
    from slotcast.providers.telegram import PHOTOS_PER_GROUP

    keys = message.slide_keys
    try:
        for start in range(done.slides_sent, len(keys), PHOTOS_PER_GROUP):
            group = keys[start : start + PHOTOS_PER_GROUP]
            telegram.send_photos(chat, [ctx.media.get(key) for key in group])
            _note(ctx, done, slides_sent=start + len(group))
    except SlotcastError as error:
        if isinstance(error, RateLimited) and clock.now() < done.created_at + WAIT_FOR_SLIDES:
            raise
        log.warning("Could not send the slides of a review: %s", error)
        return False
    return True


def _note(ctx: Context, done: Row[Any], **progress: Any) -> None:
    ctx.db.write(update(deliveries).filter_by(notice_id=done.notice_id, channel=done.channel).values(progress))
