"""An owner's two ways of being told, and whether each works."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Literal
from uuid import uuid4

from sqlalchemy import select

from slotcast.context import Context, Role, needs
from slotcast.notify import backlog
from slotcast.providers.errors import BadRecipient
from slotcast.store.database import put
from slotcast.store.keyring import KeyringError
from slotcast.store.tables.alerts import channel_checks
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, PermanentError, Problem, SlotcastError, WaitError
from slotcast.support.settings import BOT_TOKEN, CHAT_ID, TELEGRAM

if TYPE_CHECKING:
    from slotcast.providers.mail import Mail
    from slotcast.providers.telegram import Telegram

Channel = Literal["telegram", "email"]
Unsaved = Mapping[str, str]  # settings to use in place of the stored ones

AS_STORED: Unsaved = {}
LABELS: dict[Channel, str] = {"telegram": "Telegram", "email": "e-mail"}
NEEDS: dict[Channel, tuple[str, ...]] = {"telegram": TELEGRAM, "email": ("SMTP_URL", "ALERT_EMAIL_TO")}
ADDRESSES: dict[str, Channel] = {CHAT_ID: "telegram", "ALERT_EMAIL_TO": "email", "ALERT_EMAIL_FROM": "email"}
CHANNEL_OF: dict[str, Channel] = {BOT_TOKEN: "telegram", "SMTP_URL": "email", **ADDRESSES}
CHECK_EVERY = timedelta(hours=1)
NO_CHANNEL = "Neither Telegram nor e-mail is set up, so nobody is told when a post fails. Set one up in Settings."
TEST = "A test from Slotcast. Alerts will reach you here."


@dataclass(frozen=True)
class Trouble:
    channel: Channel | None  # None when there is no channel at all
    text: str


def in_use(ctx: Context) -> list[Channel]:
    """Half a set-up counts, so that it fails aloud."""
    return [channel for channel in NEEDS if _is_in_use(ctx, channel)]


def _is_in_use(ctx: Context, channel: Channel) -> bool:
    try:
        return any(map(ctx.key, NEEDS[channel]))
    except KeyringError:  # something is stored
        return True


def _setting(ctx: Context, name: str, unsaved: Unsaved) -> str:
    return unsaved.get(name) or ctx.require_key(name)


def bot(ctx: Context, unsaved: Unsaved = AS_STORED) -> "Telegram":
    from slotcast.providers.telegram import Telegram

    return Telegram(_setting(ctx, BOT_TOKEN, unsaved), ctx.settings.telegram_api_url)


def _mail(ctx: Context, unsaved: Unsaved = AS_STORED) -> "Mail":
    from slotcast.providers.mail import Mail

    url, sender = _setting(ctx, "SMTP_URL", unsaved), unsaved.get("ALERT_EMAIL_FROM") or ctx.key("ALERT_EMAIL_FROM")
    # The operator chose the one in the environment; any signed-in owner can store another.
    trusted = ctx.settings.slotcast_allow_private_urls or url == ctx.environment_key("SMTP_URL")
    return Mail(url, _setting(ctx, "ALERT_EMAIL_TO", unsaved), sender, allow_private=trusted)


def send_text(ctx: Context, channel: Channel, id_: str, text: str) -> None:
    if channel == "email":
        _mail(ctx).send(id_, "[Slotcast] " + text.partition("\n")[0], text)
    else:
        bot(ctx).send(ctx.require_key(CHAT_ID), text)


def check(ctx: Context, channel: Channel, unsaved: Unsaved = AS_STORED) -> str:
    """Ask the service whether it would take a message, sending none. Raises if it would not."""
    if channel == "email":
        return _mail(ctx, unsaved).check()
    telegram = bot(ctx, unsaved)
    name, chat = telegram.me(), _setting(ctx, CHAT_ID, unsaved)
    telegram.check_chat(chat)
    return f"@{name} can write to the chat {chat}"


def examine(ctx: Context, channel: Channel) -> str:
    """Run `check` and store the result for the pages. An outage is not stored, since it passes by itself."""
    try:
        found = check(ctx, channel)
    except PermanentError as error:
        note(ctx, channel, error)
        raise
    with ctx.db.transaction() as conn:
        refused_before = backlog.hurry(conn, ctx, channel)
    if not refused_before:  # a service can pass the check and still refuse messages, so only those clear the fault
        note(ctx, channel, None)
    return found


def examine_if_due(ctx: Context) -> None:
    """Settings in the environment are never saved, and a chat can go away, so each channel is checked now and then."""
    lately = channel_checks.c.owner_id == ctx.owner, channel_checks.c.at.between(clock.now() - CHECK_EVERY, clock.now())
    fresh = set(ctx.db.values(select(channel_checks.c.channel).where(*lately)))
    for channel in in_use(ctx):
        if channel not in fresh:
            _outcome(ctx, channel)


def _outcome(ctx: Context, channel: Channel) -> str:
    try:
        return Note(f"Checked: {examine(ctx, channel)}.", Step.TEST_ALERTS())
    except SlotcastError as error:
        return _cannot_send(channel, error)


def note(ctx: Context, channel: Channel, error: SlotcastError | None) -> None:
    """Remember how the last try went."""
    state = {"fault": error and str(error), "at": clock.now()}
    ctx.db.call(put, channel_checks, {"owner_id": ctx.owner, "channel": channel}, state)


def refuse_if_wrong(ctx: Context, name: str, value: str) -> None:
    """Refuse a setting that the service rejects. Faults in other settings pass, so that each can be mended in turn."""
    if not (channel := CHANNEL_OF.get(name)):
        return
    try:
        if channel == "email":
            from slotcast.providers.mail import require_form

            require_form(name, value)
        if name == BOT_TOKEN:
            bot(ctx, {name: value}).me()
        elif all(each == name or ctx.key(each) for each in NEEDS[channel]):
            check(ctx, channel, {name: value})
    except WaitError:  # the service is away, which says nothing about the value
        return
    except PermanentError as error:
        if isinstance(error, BadRecipient) == (name in ADDRESSES):
            raise InputError([Problem(name, f"was not stored. {error}")]) from None


def after_change(ctx: Context, name: str) -> list[str]:
    """What to tell the person who has just stored or removed this setting."""
    if not (channel := CHANNEL_OF.get(name)):
        return []
    if channel in (used := in_use(ctx)):
        return [_outcome(ctx, channel)]
    return [] if used else [NO_CHANNEL]


@needs(Role.ADMIN)
def send_test(ctx: Context) -> list[str]:
    """A real message on every channel. Raises, with each one's outcome, unless all arrive."""
    if not (used := in_use(ctx)):
        raise PermanentError(NO_CHANNEL)
    sent, failed = [], []
    for channel in used:
        try:
            send_text(ctx, channel, uuid4().hex, TEST)
        except SlotcastError as error:
            note(ctx, channel, error)
            failed.append(_cannot_send(channel, error))
        else:
            note_success(ctx, channel)
            sent.append(f"Sent a test message by {LABELS[channel]}.")
    if failed:
        raise PermanentError("\n".join([*failed, *sent]))
    return sent


def note_success(ctx: Context, channel: Channel) -> None:
    note(ctx, channel, None)
    with ctx.db.transaction() as conn:
        backlog.hurry(conn, ctx, channel)


def faults(ctx: Context) -> dict[Channel, str | None]:
    return {row.channel: row.fault for row in ctx.db.rows(select(channel_checks).filter_by(owner_id=ctx.owner))}


def troubles(ctx: Context) -> list[Trouble]:
    """Why alerts would not arrive, as far as the database knows."""
    if not (used := in_use(ctx)):
        return [Trouble(None, NO_CHANNEL)]
    known = faults(ctx)
    return [Trouble(each, _cannot_send(each, why)) for each in used if (why := _unset(ctx, each) or known.get(each))]


def warnings(ctx: Context) -> list[str]:
    """For a person who has just set something to post unattended."""
    examine_if_due(ctx)
    return [trouble.text for trouble in troubles(ctx)]


def _unset(ctx: Context, channel: Channel) -> SlotcastError | None:
    try:
        for name in NEEDS[channel]:
            ctx.require_key(name)
    except (PermanentError, KeyringError) as error:
        return error
    return None


def _cannot_send(channel: Channel, why: object) -> str:
    return f"Alerts cannot be sent by {LABELS[channel]}. {why}"
