import logging
from concurrent.futures import ThreadPoolExecutor

import pytest

from slotcast.providers.telegram import Button, Telegram, parse_press
from slotcast.sandbox import Hold
from slotcast.support.errors import PermanentError
from tests.providers.support import picture, telegram


@pytest.fixture
def chat(sandbox):
    return sandbox.env["TELEGRAM_CHAT_ID"]


@pytest.mark.parametrize("ending", ["", "/", "/bot", "/bot/"])
def test_the_address_may_end_in_bot(sandbox, ending):
    assert Telegram(sandbox.telegram.token, sandbox.telegram.url + ending).me() == "slotcast_sandbox_bot"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Q&A <b>{{ 7*7 }} _x_ 100%+", "Q&A <b>{{ 7*7 }} _x_ 100%+"),
        ("🔥" * 2048, "🔥" * 2048),
        ("🔥" * 2049, "🔥" * 2047 + "…"),
        ("half \ud83d", "half ?"),
    ],
    ids=["markup", "full", "over", "surrogate"],
)
def test_text_arrives_as_typed_within_the_limit(sandbox, chat, text, shown):
    telegram(sandbox).send(chat, text)
    assert sandbox.telegram.messages[0].text == shown


@pytest.mark.parametrize(("count", "groups"), [(0, []), (1, [1]), (2, [2]), (10, [10]), (11, [10, 1])])
def test_photos_go_in_groups(sandbox, chat, count, groups):
    photos = [picture(20 + number) for number in range(count)]
    telegram(sandbox).send_photos(chat, photos)
    assert [len(message.photos) for message in sandbox.telegram.messages] == groups
    assert [photo for message in sandbox.telegram.messages for photo in message.photos] == photos


def test_a_press_is_read_answered_and_confirmed(sandbox, chat, caplog):
    caplog.set_level(logging.DEBUG)
    bot = telegram(sandbox)
    _, message_id = bot.send(chat, "Review", [Button("Approve", "a:1"), Button("Reject", "r:1")])
    update = sandbox.telegram.press(sandbox.telegram.messages[0], "Reject", user_id=7)

    (press,), offset = bot.presses(None)
    assert (press.chat_id, press.user_id, press.message_id, press.data) == (int(chat), 7, message_id, "r:1")
    assert parse_press(update) == press
    for _ in range(2):  # the second time, there is nothing left to do
        bot.answer_press(press.id, "Done")
        bot.remove_buttons(chat, message_id)
    assert (sandbox.telegram.answers, sandbox.telegram.messages[0].buttons) == ({press.id: "Done"}, {})
    assert bot.presses(offset) == ([], offset)
    assert "Calling Bot API endpoint" in caplog.text
    assert sandbox.telegram.token.partition(":")[2] not in caplog.text


def test_a_long_poll_holds_up_no_other_thread(sandbox, chat):
    bot, polling = telegram(sandbox), Hold(callback=lambda: None)
    sandbox.fail("telegram.getUpdates", polling)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(bot.presses, None, 30)
        assert polling.arrived.wait(10)
        bot.send(chat, "Review", [Button("Approve", "a:1")])
        sandbox.telegram.press(sandbox.telegram.messages[0], "Approve")
        assert [press.data for press in waiting.result().presses] == ["a:1"]


@pytest.mark.parametrize("update", [{}, [], {"update_id": 1, "message": {}}, {"callback_query": {"message": None}}])
def test_other_updates_are_no_press(update):
    assert parse_press(update) is None


def test_it_follows_a_migrated_chat(sandbox, chat):
    sandbox.telegram.migrated[int(chat)] = -1009
    telegram(sandbox).send(chat, "Hello")
    telegram(sandbox).send_photos(chat, [picture()] * 2)
    assert [message.chat_id for message in sandbox.telegram.messages] == [-1009, -1009]


def test_a_wrong_chat_names_its_variable(sandbox):
    with pytest.raises(PermanentError, match="TELEGRAM_CHAT_ID"):
        telegram(sandbox).send("12", "Hello")
