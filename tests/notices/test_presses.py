import subprocess
import sys
import threading

import pytest

from slotcast.actions import automations, decisions
from slotcast.sandbox import Delay
from slotcast.schemas.automation import Automation
from slotcast.support.errors import WaitError
from slotcast.views import listings
from tests.notices.support import asking, configure, review, second_owner, watching
from tests.reliability.processes import wait_for
from tests.support import automation, moment


def polls(app):
    return app.sandbox.calls("telegram.getUpdates")


def test_one_cron_call_reads_an_old_press_posts_and_answers(each_database, app):
    message, telegram = review(app), app.sandbox.telegram
    telegram.press(message, "Approve")
    telegram.press(message, "Approve")
    telegram.age_presses()
    app.at("10:44")
    app("worker")
    assert (app.times, message.buttons) == ([moment("11:00")], {})
    answers = sorted(each.text for each in telegram.messages if each.reply_to == message.id)
    assert len(answers) == 2 and answers[0].startswith("Approved tips") and "already" in answers[1]


def test_reject_posts_nothing(app):
    app.sandbox.telegram.press(review(app), "Reject")
    app.tick()
    assert (app.run()["status"], app.posts) == ("skipped", [])
    assert [list(message.buttons) for message in asking(app)] == [["Undo"]]
    (toast,) = app.sandbox.telegram.answers.values()
    assert app.messages[-1].startswith(toast)


def test_mark_as_posted_sends_nothing(app):
    app.sandbox.telegram.press(review(app, posting_mode="manual"), "Mark as posted")
    app.tick()
    assert (app.run()["status"], app.posts) == ("posted", [])
    assert [list(message.buttons) for message in asking(app)] == [["Undo"]]


def test_regenerate_brings_a_new_review_that_old_buttons_cannot_decide(app):
    first = review(app)
    old = dict(first.buttons)
    app.sandbox.telegram.press(first, "Regenerate")
    app.tick()
    for data in old.values():
        app.sandbox.telegram.press(first, data)
    app.tick()
    (second,) = asking(app)
    assert second is not first and second.buttons != old
    assert (app.run()["status"], app.posts) == ("ready_for_review", [])
    assert all("has changed" in text for text in app.messages[-3:])


def test_a_regeneration_that_changes_nothing_still_brings_buttons(app):
    first = review(app, content={"scripts": [{"posts": ["The only one"]}]})
    app.sandbox.telegram.press(first, "Regenerate")
    app.tick()
    (second,) = asking(app)
    assert second is not first


def test_a_refusal_is_explained_and_keeps_the_buttons(app):
    message = review(app)
    app("account", "pause", "threads:@acme")
    app.sandbox.telegram.press(message, "Approve")
    app.tick()
    assert "is paused" in app.messages[-1] and message.buttons


def test_other_chats_and_other_data_do_nothing(app):
    message, telegram = review(app), app.sandbox.telegram
    telegram.press(message, "Approve", chat_id=777)
    for data in ("approve", f"approve:{app.run()['id']}:", "reject:abcd:00000000"):
        telegram.press(message, data)
    app.tick()
    assert (app.run()["status"], len(app.messages), len(telegram.answers)) == ("ready_for_review", 1, 4)


def test_a_chat_that_is_no_longer_configured_does_not_count(app, monkeypatch):
    message = review(app)
    configure(app, monkeypatch, TELEGRAM_CHAT_ID="555")
    app.sandbox.telegram.press(message, "Approve")
    app.tick()
    assert app.run()["status"] == "ready_for_review"


def test_in_a_chat_given_by_name_its_administrators_decide(app, monkeypatch):
    telegram = app.sandbox.telegram
    telegram.names["@acme_posts"] = telegram.chat_id
    configure(app, monkeypatch, TELEGRAM_CHAT_ID="@acme_posts")
    message = review(app)
    telegram.press(message, "Reject", user_id=7)
    telegram.press(message, "Approve")
    app.tick()
    assert app.times == [moment("11:00")]


def test_presses_count_in_a_group_that_has_moved(app):
    app.sandbox.telegram.migrated[app.sandbox.telegram.chat_id] = -1009
    app.sandbox.telegram.press(review(app), "Approve")
    app.tick()
    assert app.times == [moment("11:00")]


def test_owners_who_share_a_bot_decide_only_their_own_runs(app):
    telegram = app.sandbox.telegram
    telegram.chats.add(555)
    bea = second_owner(app, TELEGRAM_BOT_TOKEN=telegram.token, TELEGRAM_CHAT_ID="555")
    automations.apply(bea, [Automation.model_validate(automation(posting_mode="review"))])
    review(app)
    mine, hers = sorted(asking(app), key=lambda message: message.chat_id)
    telegram.press(hers, mine.buttons["Reject"])
    telegram.press(hers, "Reject")
    app.tick()
    assert (app.run()["status"], listings.list_runs(bea)[0].status) == ("ready_for_review", "skipped")


def test_a_press_that_could_not_be_acted_on_is_read_again(app, monkeypatch):
    def away(*_):
        raise WaitError("The database is away.")

    app.sandbox.telegram.press(review(app), "Approve")
    with monkeypatch.context() as patch:
        patch.setattr(decisions, "approve", away)
        app.tick()
    assert app.posts == []
    app.run_until("10:42")
    assert len(app.posts) == 1


def test_an_answer_outlasts_an_outage(app):
    app.sandbox.telegram.press(review(app), "Approve")
    for method in ("sendMessage", "answerCallbackQuery", "editMessageReplyMarkup"):
        app.sandbox.fail(f"telegram.{method}", 502, times=2)
    app.run_until("10:48")
    assert (len(app.posts), asking(app), len(app.messages)) == (1, [], 2)


def test_with_no_button_showing_nothing_is_polled(app):
    app.tick()
    assert polls(app) == []
    review(app)
    app("runs", "reject", app.run()["id"])
    app.tick()
    before = len(polls(app))
    app.run_until("10:44")
    assert (asking(app), len(polls(app))) == ([], before)


def test_another_reader_of_the_bot_is_reported_once(app):
    review(app)
    app.sandbox.fail("telegram.getUpdates", 409, times=None)
    app.run_until("10:48")
    assert len(app.messages) == 2 and "Something else reads" in app.messages[1]


def test_a_bounded_call_never_long_polls_and_leaves_no_thread(app):
    review(app)
    app.sandbox.fail("telegram.getUpdates", Delay(1.2), times=None)  # longer than the rest between polls
    before = set(threading.enumerate())
    app.tick()
    for thread in set(threading.enumerate()) - before:
        if thread.name == "upkeep":
            thread.join(0.5)
            assert not thread.is_alive()
    assert {call.json["timeout"] for call in polls(app)} == {"0"}


def test_workers_that_stay_up_take_turns_at_one_long_poll(each_database, app, caplog):
    message = review(app)
    with watching(app.ctx, 3):
        wait_for(lambda: any(call.json["timeout"] != "0" for call in polls(app)))
        app.sandbox.telegram.press(message, "Approve")
        wait_for(lambda: app.posts and len(app.messages) == 2 and not message.buttons)
    assert len(app.posts) == 1 and "Something else reads" not in caplog.text


@pytest.mark.parametrize("telegram", [{}, {"TELEGRAM_BOT_TOKEN": "1:abcdefgh", "TELEGRAM_CHAT_ID": "1"}])
def test_an_idle_cron_call_loads_no_http_code(monkeypatch, telegram):
    for name, value in telegram.items():
        monkeypatch.setenv(name, value)
    code = (
        "import sys; from slotcast.context import open_context; from slotcast.worker.loop import Worker;"
        "Worker(open_context()).drain(); print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "slotcast.worker.listening" in loaded and not {"httpx", "telegram", "smtplib"} & set(loaded)
