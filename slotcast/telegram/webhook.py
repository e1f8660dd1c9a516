"""Having Telegram bring presses to the web server, in place of polling."""

import json
import re
from hmac import compare_digest
from urllib.parse import urlencode

from sqlalchemy import select

from slotcast.context import Context
from slotcast.notify import channels
from slotcast.providers.telegram import parse_press
from slotcast.store import bots
from slotcast.store.tables import DEFAULT_OWNER, owners
from slotcast.support.errors import ConflictError, InputError, Problem
from slotcast.support.settings import BOT_TOKEN
from slotcast.telegram import presses

PATH = "/telegram/webhook"
SECRET = "TELEGRAM_WEBHOOK_SECRET"


def turn_on(ctx: Context, url: str) -> list[str]:
    """`url` is the dashboard's public address, with or without the webhook's path."""
    bot, token, secret = channels.bot(ctx), ctx.require_key(BOT_TOKEN), ctx.key(SECRET) or ""
    if not re.fullmatch(r"(?i)https://[^\s/?#@]+[^\s?#]*", url := url.strip()):
        fix = "must be the dashboard's public https:// address, such as https://slotcast.example.com"
        raise InputError([Problem("URL", fix)])
    if not re.fullmatch(r"[A-Za-z0-9_-]{16,256}", secret):
        fix = "must be set to 16 to 256 letters, digits, _ or -, such as the output of `openssl rand -hex 32`"
        raise InputError([Problem(SECRET, fix)])
    with ctx.db.connect() as conn:
        everyone, was_on = conn.scalars(select(owners.c.id)).all(), bots.has_webhook(conn, token)
    if any(other.key(BOT_TOKEN) == token and other.key(SECRET) != secret for other in map(ctx.for_owner, everyone)):
        raise ConflictError(f"Another owner uses this bot. Give them the same {SECRET}, or use a separate bot.")
    address = url.rstrip("/").removesuffix(PATH) + PATH
    address += "" if ctx.owner == DEFAULT_OWNER else f"?{urlencode({'owner': ctx.owner})}"
    _note(ctx, True)  # first, so that no worker polls into the new webhook
    try:
        bot.set_webhook(address, secret)
    except BaseException:
        _note(ctx, was_on)
        raise
    return [f"Telegram now brings presses to {address}. Keep `slotcast web` or `slotcast dev` running there."]


def turn_off(ctx: Context) -> list[str]:
    channels.bot(ctx).delete_webhook()
    _note(ctx, False)
    return ["The webhook is off. Workers ask Telegram for presses."]


def is_genuine(ctx: Context, offered: str) -> bool:
    secret = ctx.key(SECRET)
    return bool(secret and compare_digest(secret.encode(), offered.encode()) and ctx.key(BOT_TOKEN))


def receive(ctx: Context, body: bytes) -> None:
    """Anything but a press is dropped: Telegram would only bring a refused update again."""
    try:
        press = parse_press(json.loads(body))
    except (ValueError, RecursionError):
        return
    if press:
        # Whoever knows a secret can make up presses, so it speaks only for the owners who chose it.
        presses.handle(ctx, press, shared=(BOT_TOKEN, SECRET))


def _note(ctx: Context, on: bool) -> None:
    ctx.db.call(bots.save, ctx.require_key(BOT_TOKEN), webhook=on)
