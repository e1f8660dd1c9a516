"""Asking Telegram for presses. Workers take turns at each bot, because it allows one reader."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from sqlalchemy import Row

from slotcast.context import Context
from slotcast.notify import channels
from slotcast.runs import notices
from slotcast.store import bots
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError
from slotcast.support.settings import BOT_TOKEN
from slotcast.telegram import presses

TIME_TO_ACT = timedelta(seconds=5)
REST_AFTER_FAILURE = timedelta(seconds=10)
# Telegram has dropped what an older offset confirms, and after a quiet week it may number updates lower.
OFFSET_LIFE = timedelta(days=2)


def read_presses(users: Sequence[Context], wait: int) -> None:
    """One turn at the bot that these owners share, waiting up to `wait` seconds for a press."""
    ctx, rest = users[0], timedelta()
    token, until = ctx.require_key(BOT_TOKEN), clock.now() + timedelta(seconds=wait) + TIME_TO_ACT
    with ctx.db.connect() as conn:
        if not (bot := bots.take_turn(conn, token, until)):
            return
    try:
        if not bot.webhook:
            _poll(ctx, token, bot, wait)
        with suppress(SlotcastError):  # tidying can wait, and presses must not wait for it
            for user in users:
                presses.remove_spent_buttons(user)
    except SlotcastError as error:
        rest = max(REST_AFTER_FAILURE, timedelta(seconds=getattr(error, "seconds", None) or 0))
        if isinstance(error, PermanentError):
            _warn(users, token, error)
        raise
    finally:
        ctx.db.call(bots.end_turn, token, until, clock.now() + rest)


def _poll(ctx: Context, token: str, bot: Row[Any], wait: int) -> None:
    offset = bot.next_offset if bot.offset_at and clock.now() - bot.offset_at < OFFSET_LIFE else None
    found, next_offset = channels.bot(ctx).presses(offset, wait)
    for press in found:
        presses.handle(ctx, press)
    if next_offset != offset:
        ctx.db.call(bots.save, token, next_offset=next_offset, offset_at=clock.now())


def _warn(users: Sequence[Context], token: str, error: PermanentError) -> None:
    with users[0].db.transaction() as conn:
        if not bots.has_webhook(conn, token):  # turning one on ends the poll that was under way
            for ctx in users:
                text = f"Presses of the buttons in Telegram cannot be read. {error}"
                notices.alert(conn, ctx, f"presses:{clock.now().date()}", text)
