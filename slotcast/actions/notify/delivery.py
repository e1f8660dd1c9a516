"""Sending notices to Telegram and by e-mail. Each channel has a job and a record of its own."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import Row, select, update

from slotcast import clock
from slotcast.actions.edits.change import content_of
from slotcast.actions.notify import buttons, email_alerts
from slotcast.actions.notify.messages import Message, compose
from slotcast.context import Context
from slotcast.errors import PermanentError, SlotcastError, TransientError, WaitError
from slotcast.jobs import queue
from slotcast.providers.errors import RateLimited
from slotcast.runs.notices import add_job
from slotcast.store.database import upsert
from slotcast.store.notice_tables import deliveries
from slotcast.store.tables import notices

if TYPE_CHECKING:
    from slotcast.providers.telegram import Telegram

RETRY_FOR = timedelta(days=1)
WAIT_FOR_SLIDES = timedelta(minutes=5)  # under a rate limit; after that, the message goes without them

log = logging.getLogger(__name__)


def telegram_for(ctx: Context) -> "tuple[Telegram, str] | None":
    """The owner's bot and chat, if they have one."""
    token, chat = ctx.key("TELEGRAM_BOT_TOKEN"), ctx.key("TELEGRAM_CHAT_ID")
    if not (token and chat):
        return None
    from slotcast.providers.telegram import Telegram

    return Telegram(token, ctx.settings.telegram_api_url), chat


def has_channel(ctx: Context) -> bool:
    return bool(ctx.key("TELEGRAM_BOT_TOKEN")) or email_alerts.wanted(ctx)


def dispatch(ctx: Context, notice_id: str) -> None:
    """Queue the e-mail, then send to Telegram. With neither, the notice stays in `slotcast alerts` alone."""
    if not (has_channel(ctx) and (message := compose(ctx, notice_id))):
        return
    if email_alerts.wanted(ctx):
        with ctx.db.transaction() as conn:
            add_job(conn, ctx, "email", notice_id, {"noticeId": notice_id})
    if channel := telegram_for(ctx):
        _once(ctx, message, "telegram", lambda done: _to_telegram(ctx, *channel, message, done))


def send_email(ctx: Context, notice_id: str) -> None:
    if email_alerts.wanted(ctx) and (message := compose(ctx, notice_id)):
        _once(ctx, message, "email", lambda done: email_alerts.send(ctx, message.id, message.text))


def deliver(ctx: Context, notice_id: str) -> None:
    """Send on every channel now, for when no worker is there to take the jobs."""
    try:
        dispatch(ctx, notice_id)
    finally:
        send_email(ctx, notice_id)


def send_answer(ctx: Context, job_id: str) -> None:
    with ctx.db.connect() as conn:
        job = queue.find(conn, job_id)
    if job and (channel := telegram_for(ctx)):
        with _patiently(job.created_at):
            channel[0].send(job.payload["chatId"], job.payload["text"], reply_to=job.payload["messageId"])


def _once(ctx: Context, message: Message, channel: str, send: Callable[[Row[Any]], None]) -> None:
    key = {"notice_id": message.id, "channel": channel, "owner_id": ctx.owner}
    with ctx.db.connect() as conn:
        conn.execute(upsert(conn, deliveries).values(created_at=clock.now(), **key).on_conflict_do_nothing())
        done = conn.execute(select(deliveries).filter_by(**key)).one()
    if done.sent_at:
        return
    with _patiently(message.created_at):
        send(done)
    unsent = update(notices).where(notices.c.id.in_(message.notice_ids), notices.c.sent_at.is_(None))
    with ctx.db.transaction() as conn:
        conn.execute(update(deliveries).filter_by(**key).values(sent_at=clock.now()))
        conn.execute(unsent.values(sent_at=clock.now()))


@contextmanager
def _patiently(since: datetime) -> Iterator[None]:
    try:
        yield
    except (WaitError, TransientError) as error:
        if clock.now() > since + RETRY_FOR:
            raise PermanentError(f"Gave up after a day. {error}") from None
        raise WaitError(str(error), getattr(error, "seconds", None)) from None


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
    sent = telegram.send(chat, last, [Button(*each) for each in buttons.of(message.run)])
    _note(ctx, done, run_id=message.run.id, chat=chat, sent_at=clock.now(), **sent._asdict())


def _send_slides(ctx: Context, telegram: "Telegram", chat: str, message: Message, done: Row[Any]) -> bool:
    """False if some are missing, which must not cost the message."""
    from slotcast.providers.telegram import PHOTOS_PER_GROUP

    shapes = content_of(message.run).slide_files.values() if message.run and message.with_slides else ()
    keys: list[str] = next(iter(shapes), [])
    try:
        for start in range(done.slides_sent, len(keys), PHOTOS_PER_GROUP):
            group = keys[start : start + PHOTOS_PER_GROUP]
            telegram.send_photos(chat, [ctx.media.get(key) for key in group])
            _note(ctx, done, slides_sent=start + len(group))
    except SlotcastError as error:
        if isinstance(error, RateLimited) and clock.now() < message.created_at + WAIT_FOR_SLIDES:
            raise
        log.warning("Could not send the slides of a review: %s", error)
        return False
    return True


def _note(ctx: Context, done: Row[Any], **progress: Any) -> None:
    with ctx.db.connect() as conn:
        conn.execute(update(deliveries).filter_by(notice_id=done.notice_id, channel=done.channel).values(progress))
