"""Sending alerts and reminders to Telegram, one by one or, in a flood, as a digest."""

from collections.abc import Sequence
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, func, select, update

from slotcast import clock
from slotcast.context import Context
from slotcast.errors import PermanentError, TransientError, WaitError
from slotcast.store.tables import notices, owners

if TYPE_CHECKING:
    from slotcast.providers.telegram import Telegram

RETRY_FOR = timedelta(days=1)
FLOOD = {"alert": 5, "reminder": 20}  # more than this many within the window become a digest
FLOOD_WINDOW = timedelta(minutes=10)
DIGEST_GAP = timedelta(minutes=1)
DIGEST_LINES = 10


def telegram_for(ctx: Context) -> "tuple[Telegram, str] | None":
    """The owner's bot and chat, if they have one."""
    token, chat = ctx.key("TELEGRAM_BOT_TOKEN"), ctx.key("TELEGRAM_CHAT_ID")
    if not (token and chat):
        return None
    from slotcast.providers.telegram import Telegram

    return Telegram(token, ctx.settings.telegram_api_url), chat


def deliver(ctx: Context, notice_id: str) -> None:
    """Send the notice unless a digest has it. Without Telegram it stays in `slotcast alerts` alone."""
    if not (channel := telegram_for(ctx)):
        return
    with ctx.db.transaction() as conn:
        batch = _take(conn, ctx.owner, notice_id)
    if not batch:
        return
    telegram, chat = channel
    try:
        telegram.send_message(chat, batch[0].text if len(batch) == 1 else _digest(batch))
    except (WaitError, TransientError) as error:
        if clock.now() > batch[-1].created_at + RETRY_FOR:
            raise PermanentError(f"Gave up after a day. {error}") from None
        raise WaitError(str(error), getattr(error, "seconds", None)) from None
    with ctx.db.connect() as conn:
        conn.execute(update(notices).where(notices.c.id.in_([row.id for row in batch])).values(sent_at=clock.now()))


def _take(conn: Connection, owner: str, notice_id: str) -> Sequence[Row[Any]]:
    """The notices that this one's job carries. The choice is stored, so a retry sends the same and no job another's."""
    conn.execute(select(owners.c.id).where(owners.c.id == owner).with_for_update())
    notice, now = conn.execute(select(notices).where(notices.c.id == notice_id)).first(), clock.now()
    if notice is None:
        return []
    alike = (notices.c.owner_id == owner) & (notices.c.kind == notice.kind)
    alike &= notices.c.created_at >= notice.created_at - FLOOD_WINDOW
    if notice.carrier is None:
        count, last_sent = conn.execute(select(func.count(), func.max(notices.c.sent_at)).where(alike)).one()
        flood = count > FLOOD[notice.kind]
        if flood and last_sent and now < last_sent + DIGEST_GAP:
            raise WaitError("Collecting a digest.", (last_sent + DIGEST_GAP - now).total_seconds())
        chosen = alike & notices.c.carrier.is_(None) if flood else notices.c.id == notice_id
        conn.execute(update(notices).where(chosen).values(carrier=notice_id))
    carried = select(notices).where(alike, notices.c.carrier == notice_id, notices.c.sent_at.is_(None))
    return conn.execute(carried.order_by(notices.c.created_at)).all()


def _digest(batch: Sequence[Row[Any]]) -> str:
    lines = [f"• {' '.join(row.text.split())[:300]}" for row in batch[:DIGEST_LINES]]
    more = [f"… and {len(batch) - DIGEST_LINES} more."] if len(batch) > DIGEST_LINES else []
    return "\n".join(
        [f"{len(batch)} {batch[0].kind}s from Slotcast:", *lines, *more, "`slotcast alerts` has them all."]
    )
