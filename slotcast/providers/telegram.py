"""Telegram alerts and buttons: python-telegram-bot behind a synchronous facade that any thread may use."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

import httpx
from telegram import (
    Bot,
    InlineKeyboardButton,
    InlineKeyboardMarkup,
    InputMediaPhoto,
    LinkPreviewOptions,
    ReplyParameters,
)
from telegram.error import ChatMigrated, TelegramError
from telegram.request import BaseRequest, RequestData

from slotcast.providers import transport
from slotcast.providers.errors import BadRecipient
from slotcast.providers.service import SLOWEST_LINK, Service, explanation, retry_after, wait_in
from slotcast.support.counting import batches
from slotcast.support.errors import PermanentError, SlotcastError
from slotcast.support.settings import BOT_TOKEN

T = TypeVar("T")
ChatId = int | str

SERVICE = Service("Telegram", BOT_TOKEN, "TELEGRAM_API_URL", key_statuses=(401, 404))
TIMEOUT = 20.0
MESSAGE_LIMIT = 4096
ANSWER_LIMIT = 200
PHOTOS_PER_GROUP = 10
BUTTONS_PER_ROW = 3
UPDATES = ["callback_query"]
NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class Button(NamedTuple):
    label: str
    data: str  # 1 to 64 bytes


class Press(NamedTuple):
    """`id` goes to `answer_press`. Anyone can send any `data`, so check the chat before acting on it."""

    id: str
    update_id: int
    chat_id: int
    user_id: int
    message_id: int
    data: str
    public: bool  # anyone can join the chat
    user_name: str = ""


class Sent(NamedTuple):
    chat_id: int  # where it arrived, whatever the chat was called
    message_id: int


class Presses(NamedTuple):
    presses: list[Press]
    next_offset: int | None  # asking from here confirms these presses, so act on them first


class _NothingToDo(PermanentError):
    """The buttons are gone already, or the press is too old to answer."""


class Telegram:
    def __init__(self, token: str, url: str | None = None) -> None:
        root = SERVICE.checked_url(url or "https://api.telegram.org").removesuffix("/bot")
        self._bot = _bot(f"{root}/bot{quote(SERVICE.checked_key(token), safe=':')}")

    def me(self) -> str:
        """The bot's username. Tests the token."""
        return _run(self._bot.get_me()).username or ""

    def check_chat(self, chat_id: ChatId) -> None:
        """Raises unless the bot may write there. Leaves no message."""
        chat = _in_chat(chat_id, self._bot.get_chat)
        if chat.type != "channel":  # knowing a chat proves little: the bot may be blocked there
            _in_chat(chat.id, lambda here: self._bot.send_chat_action(here, "typing"))
        elif not self.is_admin(chat.id, _run(self._bot.get_me()).id):  # channels take no chat action
            raise BadRecipient("The bot is not an administrator of the Telegram channel, so it cannot post there.")

    def send(self, chat_id: ChatId, text: str, buttons: Sequence[Button] = (), reply_to: int | None = None) -> Sent:
        """Plain text, shortened to fit."""
        reply = ReplyParameters(reply_to, allow_sending_without_reply=True) if reply_to else None
        keys = [InlineKeyboardButton(label, callback_data=data) for label, data in buttons]
        keyboard = InlineKeyboardMarkup(batches(keys, BUTTONS_PER_ROW)) if keys else None
        text = _shorten(text, MESSAGE_LIMIT)
        message = _in_chat(
            chat_id,
            lambda chat: self._bot.send_message(
                chat, text, reply_markup=keyboard, link_preview_options=NO_PREVIEW, reply_parameters=reply
            ),
        )
        return Sent(message.chat_id, message.message_id)

    def send_photos(self, chat_id: ChatId, jpegs: Sequence[bytes]) -> None:
        for group in batches(jpegs, PHOTOS_PER_GROUP):
            self._send_group(chat_id, group)

    def presses(self, offset: int | None, timeout: int = 0) -> Presses:
        """Button presses from `offset` on, waiting up to `timeout` seconds for the first."""
        updates = _run(self._bot.get_updates(offset, timeout=timeout, allowed_updates=UPDATES))
        found = [press for update in updates if (press := parse_press(update.to_dict()))]
        # Not the larger of old and new: after a quiet week, Telegram's ids start again from a random one.
        return Presses(found, updates[-1].update_id + 1 if updates else offset)

    def answer_press(self, id: str, text: str) -> None:
        """Stops the button's spinner. A press that a cron call reads minutes later is too old for that: no fault."""
        with suppress(_NothingToDo):
            _run(self._bot.answer_callback_query(id, _shorten(text, ANSWER_LIMIT)))

    def remove_buttons(self, chat_id: ChatId, message_id: int) -> None:
        with suppress(_NothingToDo):
            _in_chat(chat_id, lambda chat: self._bot.edit_message_reply_markup(chat, message_id))

    def is_admin(self, chat_id: int, user_id: int) -> bool:
        return _run(self._bot.get_chat_member(chat_id, user_id)).status in ("creator", "administrator")

    def set_webhook(self, url: str, secret: str) -> None:
        _run(self._bot.set_webhook(url, allowed_updates=UPDATES, secret_token=secret))

    def delete_webhook(self) -> None:
        _run(self._bot.delete_webhook())

    def _send_group(self, chat_id: ChatId, jpegs: Sequence[bytes]) -> None:
        if len(jpegs) == 1:
            _in_chat(chat_id, lambda chat: self._bot.send_photo(chat, jpegs[0], filename="slide.jpg"))
        else:
            photos = [InputMediaPhoto(jpeg, filename="slide.jpg") for jpeg in jpegs]
            _in_chat(chat_id, lambda chat: self._bot.send_media_group(chat, photos))


def parse_press(update: Mapping[str, Any]) -> Press | None:
    """The press in an update as a webhook delivers it, or None for anything else."""
    try:
        query = update["callback_query"]
        message = query["message"]
        numbers = update["update_id"], message["chat"]["id"], query["from"]["id"], message["message_id"]
        public = "username" in message["chat"] and message["chat"]["type"] != "private"
        name = f"@{query['from']['username']}" if "username" in query["from"] else query["from"].get("first_name", "")
        press = Press(query["id"], *numbers, query["data"], public, name)
    except (LookupError, TypeError):
        return None
    return press if [type(part) for part in press] == [str, int, int, int, int, str, bool, str] else None


class _Sender(BaseRequest):
    """Carries the library's requests over the shared transport, and is the only one to know the token."""

    def __init__(self, address: str) -> None:
        self._address = address

    @property
    def read_timeout(self) -> float:
        return TIMEOUT

    async def initialize(self) -> None:
        """The transport outlives every bot."""

    shutdown = initialize

    async def do_request(
        self, url: str, method: str, request_data: RequestData | None = None, *_: Any, **timeouts: Any
    ) -> tuple[int, bytes]:
        data = request_data or RequestData()
        address = f"{self._address}/{url.rpartition('/')[2]}"
        request = httpx.Request(method, address, data=data.json_parameters, files=data.multipart_data or None)
        asked = timeouts.get("read_timeout")  # longer for a long poll
        seconds = (asked if isinstance(asked, int | float) else TIMEOUT) + len(request.read()) / SLOWEST_LINK
        response = await SERVICE.exchange(request, seconds)
        if not response.is_success:
            raise _failure(response)
        with SERVICE.reading():  # the library would log a body that it cannot parse, and it may quote the address
            response.json()["result"]
        return response.status_code, response.content


@lru_cache(maxsize=64)
def _bot(address: str) -> Bot:
    sender = _Sender(address)
    return Bot("0:withheld", request=sender, get_updates_request=sender)  # the library logs its token at DEBUG


def _failure(response: httpx.Response) -> SlotcastError | ChatMigrated:
    status, reason, hints = response.status_code, explanation(response), {}
    with suppress(ValueError, LookupError, TypeError):
        hints = dict(response.json()["parameters"])
    if isinstance(new_chat := hints.get("migrate_to_chat_id"), int):
        return ChatMigrated(new_chat)
    if status == 403 or "chat not found" in reason:
        return _cannot_write(reason)
    if status == 409:
        return PermanentError(f"Something else reads this bot's updates ({reason}). Stop it, or use a separate bot.")
    if status == 400 and any(sign in reason for sign in ("not modified", "to edit not found", "query is too old")):
        return _NothingToDo(reason)
    return SERVICE.failure(status, reason, wait_in(hints.get("retry_after")) or retry_after(response))


def _cannot_write(reason: str) -> BadRecipient:
    return BadRecipient(
        f"The bot cannot write to the chat ({reason}). Check TELEGRAM_CHAT_ID, and send /start to the bot."
    )


def _run(call: Awaitable[T]) -> T:
    async def unwrapped() -> T:
        try:
            with SERVICE.reading():
                return await call
        except ChatMigrated:
            raise
        except TelegramError as error:  # the library wraps whatever `_Sender` raises
            cause = error.__cause__
        raise cause if isinstance(cause, SlotcastError) else SERVICE.unusable()

    return transport.run(unwrapped())


def _in_chat(chat_id: ChatId, call: Callable[[ChatId], Coroutine[Any, Any, T]]) -> T:
    """A group gets a new id when it becomes a supergroup."""
    for _ in range(2):
        try:
            return _run(call(chat_id))
        except ChatMigrated as moved:
            chat_id = moved.new_chat_id
    raise PermanentError(f"The Telegram chat has moved. Set TELEGRAM_CHAT_ID to {chat_id}.")


def pieces(text: str) -> list[str]:
    """The text as messages that fit, broken at a line end or a space where there is one."""
    found = []
    while len(text.encode("utf-16-le", "replace")) > 2 * MESSAGE_LIMIT:
        head = _shorten(text, MESSAGE_LIMIT)[:-1]
        cut = next((at for gap in ("\n\n", "\n", " ") if (at := head.rfind(gap)) > len(head) // 2), len(head))
        found.append(text[:cut])
        text = text[cut:].lstrip()
    return [piece for piece in [*found, text] if piece.strip()]


def _shorten(text: str, limit: int) -> str:
    """Telegram counts UTF-16 units, of two bytes each."""
    units = text.encode("utf-16-le", "replace")
    if len(units) <= 2 * limit:
        return units.decode("utf-16-le")
    return units[: 2 * (limit - 1)].decode("utf-16-le", "ignore") + "…"
