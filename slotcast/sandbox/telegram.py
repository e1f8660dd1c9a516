"""A stand-in for the Telegram Bot API, with one bot."""

import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from email.parser import BytesParser
from itertools import count
from typing import Any
from urllib.parse import parse_qsl

from slotcast.sandbox.platforms import MEGABYTE, examine
from slotcast.sandbox.wire import Refusal, Reply, Request, Route, only, require, utf16_length

BOT = {"id": 123456789, "is_bot": True, "first_name": "Sandbox", "username": "slotcast_sandbox_bot"}
GIFTS = "unlimited_gifts limited_gifts unique_gifts premium_subscription gifts_from_channels"
Form = dict[str, Any]  # text for fields, bytes for files


@dataclass
class Message:
    id: int
    chat_id: int
    text: str = ""
    buttons: dict[str, str] = field(default_factory=dict)  # label: data
    photos: list[bytes] = field(default_factory=list, repr=False)  # an album counts as one message
    reply_to: int | None = None


class TelegramSandbox:
    """Read `messages` (each with `text`, `buttons` and `photos`), `answers` and `webhook`.

    `press(message, label)` presses a button, and `age_presses()` makes the presses too old to answer. Set `chats`,
    `migrated`, `names` and `admins`. The routes under `telegram.` are `getMe`, `sendMessage`, `sendPhoto`,
    `sendMediaGroup`, `getUpdates`, `answerCallbackQuery`, `editMessageReplyMarkup`, `getChatMember`, `setWebhook` and
    `deleteWebhook`.
    """

    def __init__(self, root: str, closing: threading.Event) -> None:
        self.url = f"{root}/telegram"
        self.token = "123456789:sandbox-telegram-token-000000000000"
        self.chat_id = -1001234567890
        self.chats = {self.chat_id}  # where the bot may write
        self.blocked: set[int] = set()  # those of them that have since shut the bot out
        self.channels: set[int] = set()  # those of them where only `admins` write
        self.migrated: dict[int, int] = {}  # old chat id: new one
        self.names: dict[str, int] = {}  # a public chat's @name: its id
        self.admins = {42}
        self.webhook: tuple[str, str] | None = None  # address and secret; nothing is sent to it
        self.messages: list[Message] = []
        self.answers: dict[str, str] = {}  # by press id
        self._closing = closing
        self._lock = threading.Condition()
        self._updates: list[dict[str, Any]] = []
        self._unanswered: set[str] = set()
        self._polls = 0
        self._update_ids = count(1000)

    def press(self, message: Message, button: str, *, user_id: int = 42, chat_id: int | None = None) -> dict[str, Any]:
        """Press a button by its label, or send `button` itself as data. Returns the update, as a webhook gets it."""
        with self._lock:
            number = next(self._update_ids)
            shown = self._described(Message(message.id, chat_id or message.chat_id, message.text))
            query = {
                "id": f"press-{number}",
                "from": {"id": user_id, "is_bot": False, "first_name": "Tester"},
                "chat_instance": "1",
                "message": shown,
                "data": message.buttons.get(button, button),
            }
            self._updates.append({"update_id": number, "callback_query": query})
            self._unanswered.add(f"press-{number}")
            self._lock.notify_all()
            return self._updates[-1]

    def age_presses(self) -> None:
        """Make the presses so far too old to answer, as they are when read minutes later."""
        with self._lock:
            self._unanswered.clear()

    def routes(self) -> list[Route]:
        return [
            self._method("getMe", "", lambda form: BOT),
            self._method(
                "sendMessage", "chat_id text reply_markup link_preview_options reply_parameters", self._send_message
            ),
            self._method("getChat", "chat_id", self._chat),
            self._method("sendChatAction", "chat_id action", self._chat_action),
            self._method("sendPhoto", "chat_id photo", self._send_photo),
            self._method("sendMediaGroup", "chat_id media", self._send_group),
            self._method("getUpdates", "offset limit timeout allowed_updates", self._get_updates),
            self._method("answerCallbackQuery", "callback_query_id text", self._answer),
            self._method("editMessageReplyMarkup", "chat_id message_id reply_markup", self._edit_buttons),
            self._method("getChatMember", "chat_id user_id", self._member),
            self._method("setWebhook", "url secret_token allowed_updates", self._set_webhook),
            self._method("deleteWebhook", "", self._delete_webhook),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        hints = {"parameters": {"retry_after": retry_after}} if retry_after else {}
        return Reply({"ok": False, "error_code": status, "description": message, **hints}, status)

    def _method(self, name: str, parameters: str, act: Callable[[Form], object]) -> Route:
        def method(request: Request) -> Reply:
            require(request.parts == (self.token,), "Unauthorized", 401)
            form = _form(request)
            request.json = {key: value for key, value in form.items() if isinstance(value, str)}
            only([*request.json, *request.query], parameters.split())
            if form.get("chat_id") in self.names:
                form["chat_id"] = self.names[form["chat_id"]]
            if new_chat := self.migrated.get(_number(form, "chat_id")):
                reply = self.error(400, "Bad Request: group chat was upgraded to a supergroup chat")
                reply.body["parameters"] = {"migrate_to_chat_id": new_chat}
                return reply
            with self._lock:
                return Reply({"ok": True, "result": act(form)})

        return Route(f"telegram.{name}", "POST", f"/telegram/bot([^/]+)/{name}", method)

    def _known(self, form: Form) -> int:
        chat_id = _number(form, "chat_id")
        require(chat_id in self.chats or chat_id in self.migrated.values(), "Bad Request: chat not found")
        return chat_id

    def _writable(self, form: Form) -> int:
        chat_id = self._known(form)
        require(chat_id not in self.blocked, "Forbidden: bot was blocked by the user", 403)
        allowed = chat_id not in self.channels or BOT["id"] in self.admins
        require(allowed, "Bad Request: need administrator rights in the channel chat")
        return chat_id

    def _chat(self, form: Form) -> object:
        chat_id = self._known(form)
        kind = "channel" if chat_id in self.channels else "supergroup"
        gifts = dict.fromkeys(GIFTS.split(), False)
        return {
            "id": chat_id,
            "type": kind,
            "accent_color_id": 0,
            "max_reaction_count": 11,
            "accepted_gift_types": gifts,
        }

    def _chat_action(self, form: Form) -> object:
        require(self._writable(form) not in self.channels, "Bad Request: the method is not for channel chats")
        return True

    def _store(self, form: Form, **content: Any) -> dict[str, object]:
        self.messages.append(Message(len(self.messages) + 1, self._writable(form), **content))
        return self._described(self.messages[-1])

    def _send_message(self, form: Form) -> object:
        text = form.get("text", "")
        require(text.strip(), "Bad Request: message text is empty")
        require(utf16_length(text) <= 4096, "Bad Request: message is too long")
        reply_to = json.loads(form.get("reply_parameters", "{}")).get("message_id")
        return self._store(form, text=text, buttons=_buttons(form), reply_to=reply_to)

    def _send_photo(self, form: Form) -> object:
        return self._store(form, photos=[_photo(form, "photo")])

    def _send_group(self, form: Form) -> object:
        media = json.loads(form.get("media", "[]"))
        require(2 <= len(media) <= 10, "Bad Request: a group takes 2-10 items")
        photos = [_photo(form, item["media"].removeprefix("attach://")) for item in media]
        return [self._store(form, photos=photos)] * len(photos)

    def _get_updates(self, form: Form) -> object:
        require(not self.webhook, "Conflict: can't use getUpdates method while webhook is active", 409)
        self._polls += 1
        poll = self._polls
        self._updates = [update for update in self._updates if update["update_id"] >= _number(form, "offset")]
        for _ in range(_number(form, "timeout") * 10):
            if self._updates or self._closing.is_set():
                break
            self._lock.wait(0.1)
            require(poll == self._polls, "Conflict: terminated by other getUpdates request", 409)
        return self._updates[: _number(form, "limit") or 100]

    def _answer(self, form: Form) -> object:
        press, text = form.get("callback_query_id", ""), form.get("text", "")
        require(press in self._unanswered, "Bad Request: query is too old and response timeout expired")
        require(utf16_length(text) <= 200, "Bad Request: MESSAGE_TOO_LONG")
        self._unanswered.remove(press)
        self.answers[press] = text
        return True

    def _edit_buttons(self, form: Form) -> object:
        wanted, buttons = (_number(form, "chat_id"), _number(form, "message_id")), _buttons(form)
        for message in reversed(self.messages):
            if (message.chat_id, message.id) == wanted:
                require(buttons != message.buttons, "Bad Request: message is not modified")
                message.buttons = buttons
                return self._described(message)
        raise Refusal("Bad Request: message to edit not found")

    def _member(self, form: Form) -> object:
        user = {"id": _number(form, "user_id"), "is_bot": False, "first_name": "Tester"}
        role = {"status": "creator", "is_anonymous": False} if user["id"] in self.admins else {"status": "member"}
        return {"user": user, **role}

    def _set_webhook(self, form: Form) -> object:
        url, secret = form.get("url", ""), form.get("secret_token", "")
        require(url.startswith("https://"), "Bad Request: bad webhook: An HTTPS URL must be provided for webhook")
        require(re.fullmatch(r"[A-Za-z0-9_-]{0,256}", secret), "Bad Request: secret token has unallowed characters")
        self.webhook = url, secret
        return True

    def _delete_webhook(self, form: Form) -> object:
        self.webhook = None
        return True

    def _described(self, message: Message) -> dict[str, object]:
        name = next(({"username": at[1:]} for at, chat_id in self.names.items() if chat_id == message.chat_id), {})
        chat = {"id": message.chat_id, "type": "supergroup", **name}
        return {"message_id": message.id, "date": int(time.time()), "chat": chat, "text": message.text}


def _form(request: Request) -> Form:
    kind = request.headers.get("content-type", "")
    if not kind.startswith("multipart/"):
        return dict(parse_qsl(request.body.decode()))
    form: Form = {}
    for part in BytesParser().parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + request.body).walk():
        if isinstance(data := part.get_payload(decode=True), bytes):
            name = str(part.get_param("name", header="content-disposition"))
            form[name] = data if part.get_filename() else data.decode()
    return form


def _number(form: Form, name: str) -> int:
    try:
        return int(form.get(name, 0))
    except ValueError:
        raise Refusal("Bad Request: " + ("chat not found" if name == "chat_id" else f"invalid {name}")) from None


def _buttons(form: Form) -> dict[str, str]:
    rows = json.loads(form.get("reply_markup", "{}")).get("inline_keyboard", [])
    require(all(len(row) <= 8 for row in rows) and sum(map(len, rows)) <= 100, "Bad Request: too many buttons")
    buttons = {button["text"]: button.get("callback_data", "") for row in rows for button in row}
    require(all(1 <= len(data.encode()) <= 64 for data in buttons.values()), "Bad Request: BUTTON_DATA_INVALID")
    return buttons


def _photo(form: Form, name: str) -> bytes:
    data = form.get(name)
    if not isinstance(data, bytes):
        raise Refusal("Bad Request: there is no photo in the request")
    photo = examine(data, "image/jpeg")
    require(photo.format and photo.size <= 10 * MEGABYTE, "Bad Request: IMAGE_PROCESS_FAILED")
    require(photo.width + photo.height <= 10_000, "Bad Request: PHOTO_INVALID_DIMENSIONS")
    return data
