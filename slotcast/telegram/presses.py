"""Acting on a press of a button, whether polling or the webhook brought it."""

import logging
from collections.abc import Callable
from contextlib import suppress

from sqlalchemy import case, or_, select, update

from slotcast.access import tokens
from slotcast.actions import decisions, links, reopening, review
from slotcast.content.model import content_of, version_of
from slotcast.context import Actor, Context, Role
from slotcast.jobs import queue
from slotcast.notify import buttons, channels
from slotcast.notify.buttons import Choice
from slotcast.notify.messages import linked
from slotcast.providers.telegram import Press, Telegram
from slotcast.runs import notices
from slotcast.runs.records import Run
from slotcast.schemas.views import Notes
from slotcast.store.database import storable
from slotcast.store.states import WAITING
from slotcast.store.tables import owners, runs
from slotcast.store.tables.alerts import deliveries
from slotcast.support import clock
from slotcast.support.advice import Note, Step, advice_in
from slotcast.support.errors import ForbiddenError, PermanentError, SlotcastError
from slotcast.support.settings import BOT_TOKEN, CHAT_ID

REMOVALS_AT_ONCE = 10
ACTIONS: dict[str, Callable[[Context, Choice], Notes]] = {
    "approve": lambda ctx, choice: decisions.approve(ctx, choice.run_id, choice.version),
    "reject": lambda ctx, choice: decisions.reject(ctx, choice.run_id),
    "regenerate": lambda ctx, choice: review.regenerate(ctx, choice.run_id, choice.version),
    "posted": lambda ctx, choice: links.mark_published(ctx, choice.run_id),
    "reopen": lambda ctx, choice: reopening.reopen(ctx, choice.run_id),
}

log = logging.getLogger(__name__)


def handle(reader: Context, press: Press, shared: tuple[str, ...] = (BOT_TOKEN,)) -> None:
    """Act for the run's owner, if their `shared` keys are those of the `reader` who received the press.

    It raises only where reading the press again can help.
    """
    bot, choice = channels.bot(reader), buttons.read(press.data)
    run = choice and _find(reader, choice.run_id)
    ctx = reader.for_owner(run.owner_id) if run else reader
    if not (choice and run and all(ctx.key(key) == reader.key(key) for key in shared) and _in_own_chat(ctx, press)):
        return _toast(bot, press, "This button does nothing here.")
    actor = _actor(ctx, bot, press)
    if press.public and not (actor.token_id or actor.may(Role.REVIEWER)):
        return _toast(bot, press, "In a public chat, only its administrators can use these buttons.")
    subject = notices.notice_id(ctx.owner, f"press:{press.id}")
    with ctx.db.connect() as conn:
        if queue.find(conn, queue.job_id(ctx.owner, notices.job_key("answer", subject))):
            return None  # delivered twice
    text, spent = _act(ctx.acting_as(actor), run, choice)
    # A toast shows only in the seconds after the press, so the answer is also a message, with a job's retries.
    answer = {"chatId": press.chat_id, "messageId": press.message_id, "text": storable(linked(ctx, text, run.id))}
    undoable = Step.REOPEN(run.id) in advice_in(text)
    with ctx.db.transaction() as conn:
        notices.add_job(conn, ctx, "answer", subject, answer | {"runId": run.id if undoable else None})
    _toast(bot, press, storable(text))
    if spent:
        with suppress(SlotcastError):  # `remove_spent_buttons` tries again
            _remove_buttons(ctx, bot, press.chat_id, press.message_id)
    return None


def remove_spent_buttons(ctx: Context) -> None:
    """Take the buttons off messages whose run was decided or reworked, here or anywhere else."""
    showing = select(deliveries.c.chat_id, deliveries.c.message_id).join(runs, runs.c.id == deliveries.c.run_id)
    showing = showing.where(deliveries.c.owner_id == ctx.owner, deliveries.c.message_id.is_not(None))
    undo_lapsed = deliveries.c.sent_at < clock.now() - buttons.UNDO_FOR
    over = case((deliveries.c.channel == buttons.ANSWER, undo_lapsed), else_=runs.c.status.not_in(WAITING))
    spent = or_(over, runs.c.asked_at > deliveries.c.sent_at)
    for row in ctx.db.rows(showing.where(spent).limit(REMOVALS_AT_ONCE)):
        _remove_buttons(ctx, channels.bot(ctx), row.chat_id, row.message_id)


def _find(ctx: Context, run_id: str) -> Run | None:
    return next(map(Run._make, ctx.db.rows(select(runs).where(runs.c.id == run_id))), None)


def _in_own_chat(ctx: Context, press: Press) -> bool:
    """A chat given as @name, or one that has moved, is known by where the owner's messages to it arrived."""
    chat = ctx.key(CHAT_ID)
    if not chat or chat == str(press.chat_id):
        return bool(chat)
    arrivals = select(deliveries.c.chat_id).filter_by(owner_id=ctx.owner, chat=chat).distinct()
    return press.chat_id in ctx.db.values(arrivals)


def _actor(ctx: Context, bot: Telegram, press: Press) -> Actor:
    """A person acts with their own role. Anyone else is a reviewer only if the chat shows that they are trusted."""
    if person := next((each for each in tokens.people(ctx) if each.telegram_id == press.user_id), None):
        return tokens.actor_of(person)
    (has_team,) = ctx.db.values(select(owners.c.has_invited).filter_by(id=ctx.owner))
    trusted = press.chat_id == press.user_id or not (has_team or press.public) or _by_admin(bot, press)
    name = storable(" ".join(f"{press.user_name} (Telegram user {press.user_id})".split()))
    return Actor(name, Role.REVIEWER if trusted else Role.VIEWER)


def _by_admin(bot: Telegram, press: Press) -> bool:
    with suppress(PermanentError):  # Telegram will not say
        return bot.is_admin(press.chat_id, press.user_id)
    return False


def _act(ctx: Context, run: Run, choice: Choice) -> tuple[str, bool]:
    """What to tell the person, and whether the message's buttons are of no more use."""
    if choice.version != version_of(content_of(run)):
        return f"Nothing was done: {run.label} has changed since this message.", True
    try:
        return Note(*ACTIONS[choice.action](ctx, choice).notes, sep="\n"), True
    except ForbiddenError as error:
        fix = not ctx.actor.token_id and f"An admin can give {ctx.actor.name} a role in Settings, by that number."
        return Note(error, fix), False
    except PermanentError as error:
        return str(error), run.status not in WAITING
    except SlotcastError:
        raise
    except Exception:  # read again, it would hold up every press behind it
        log.exception("A press on run %s hit an unexpected error", run.id)
        return f"That did not work for {run.label}. The log of Slotcast says why.", False


def _toast(bot: Telegram, press: Press, text: str) -> None:
    with suppress(SlotcastError):
        bot.answer_press(press.id, text)


def _remove_buttons(ctx: Context, bot: Telegram, chat_id: int, message_id: int) -> None:
    with suppress(PermanentError):  # the chat is out of reach, and so are its buttons
        bot.remove_buttons(chat_id, message_id)
    message = update(deliveries).filter_by(owner_id=ctx.owner, chat_id=chat_id, message_id=message_id)
    ctx.db.write(message.values(message_id=None))
