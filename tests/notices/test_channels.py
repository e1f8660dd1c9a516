from datetime import timedelta

import pytest

from slotcast.actions import keys
from slotcast.notify import channels
from slotcast.support.errors import InputError
from tests.notices.support import alert, asking, configure, second_owner
from tests.support import automation

NO_TELEGRAM = {"TELEGRAM_BOT_TOKEN": "", "TELEGRAM_CHAT_ID": ""}


def broken(ctx):
    return [trouble.channel for trouble in channels.troubles(ctx)]


def doctor(app):
    return {check["name"]: check["state"] for check in app.json("doctor")}


def stored(ctx):
    return {key.name for key in keys.list_keys(ctx) if key.source == "stored"}


@pytest.mark.parametrize("fault", ["unknown", "blocked", "channel"])
def test_a_chat_that_the_bot_cannot_write_to_is_found_before_any_alert(app, monkeypatch, fault):
    telegram = app.sandbox.telegram
    if fault != "unknown":
        telegram.chats.add(555)
        (telegram.blocked if fault == "blocked" else telegram.channels).add(555)
    with pytest.raises(InputError, match="TELEGRAM_CHAT_ID"):
        keys.set_key(app.ctx, "TELEGRAM_CHAT_ID", "555")
    assert not stored(app.ctx) and not broken(app.ctx)
    app.apply(automation("18:00"))
    configure(app, monkeypatch, TELEGRAM_CHAT_ID="555")
    app.run_until("11:45", every=timedelta(hours=2))
    assert broken(app.ctx) == ["telegram"] and doctor(app)["Telegram"] == "failed"
    telegram.chats.add(555), telegram.blocked.clear(), telegram.admins.add(123456789)
    assert doctor(app)["Telegram"] == "ok" and not broken(app.ctx) and not app.messages


def test_a_refused_token_is_not_stored_but_one_that_cannot_be_checked_is(app):
    with pytest.raises(InputError, match="TELEGRAM_BOT_TOKEN"):
        keys.set_key(app.ctx, "TELEGRAM_BOT_TOKEN", "1:mistyped-token")
    assert not stored(app.ctx)
    app.sandbox.fail("telegram.*", 502, times=None)
    assert "cannot be sent" in keys.set_key(app.ctx, "TELEGRAM_BOT_TOKEN", app.sandbox.telegram.token).notes[1]
    assert stored(app.ctx) == {"TELEGRAM_BOT_TOKEN"}


def test_mail_settings_are_refused_only_for_their_own_fault(app, monkeypatch):
    box = app.sandbox.mail
    configure(app, monkeypatch, SLOTCAST_ALLOW_PRIVATE_URLS="1", **box.env)
    box.replies["RCPT"] = "550 No such user"
    with pytest.raises(InputError, match="No such user"):
        keys.set_key(app.ctx, "ALERT_EMAIL_TO", "typo@example.com")
    keys.set_key(app.ctx, "SMTP_URL", old := box.env["SMTP_URL"])
    box.password = "changed"
    with pytest.raises(InputError, match="refused the login"):
        keys.set_key(app.ctx, "SMTP_URL", old)
    keys.set_key(app.ctx, "ALERT_EMAIL_TO", "you@example.com")
    assert stored(app.ctx) == {"SMTP_URL", "ALERT_EMAIL_TO"} and broken(app.ctx) == ["email"]


def test_an_alert_for_a_bot_with_no_chat_comes_once_it_has_one(app):
    bea = second_owner(app, TELEGRAM_BOT_TOKEN=app.sandbox.telegram.token)
    alert(bea, "Something broke")
    app.tick()
    assert broken(bea) == ["telegram"] and not broken(app.ctx) and not app.messages
    keys.set_key(bea, "TELEGRAM_CHAT_ID", str(app.sandbox.telegram.chat_id))
    app.tick()
    assert app.messages == ["Something broke"] and not broken(bea)


def test_two_days_of_outage_end_in_one_summary_and_the_reviews_that_still_wait(each_database, app):
    app.sandbox.fail("telegram.*", 502, times=None)
    app("telegram", "digest", "--at", "10:42", "--timezone", "UTC")
    app.apply(automation(posting_mode="review"))
    for number in range(12):
        alert(app.ctx, f"Incident {number}")
        app.tick()
        app.traveller.shift(timedelta(hours=3))
    app.at("10:45", day=2)
    app.tick()
    assert broken(app.ctx) == ["telegram"] and not app.messages
    for run in app.runs()[:-1]:
        if run["status"] == "ready_for_review":
            app("runs", "reject", run["id"])
    app.sandbox.clear()
    app.run_until("10:49", day=2)
    summary, digest, *reviews = app.messages
    assert "Incident 11" in summary and "Daily digest" in digest and len(reviews) == len(asking(app)) == 1
    assert all(notice["sent_at"] for notice in app.json("alerts") if notice["kind"] == "alert")
    assert not broken(app.ctx) and {job["status"] for job in app.jobs("send-")} == {"completed"}


def test_a_single_late_alert_comes_whole_with_its_time(app):
    app.sandbox.fail("telegram.*", 502, times=None)
    alert(app.ctx, "Something broke")
    app.run_until("12:40", day=1, every=timedelta(hours=13))
    app.sandbox.clear()
    app.run_until("12:50", day=1)
    (message,) = app.messages
    assert message.startswith("Something broke") and "10:40" in message


@pytest.mark.parametrize("before", [NO_TELEGRAM, {"TELEGRAM_CHAT_ID": "555"}], ids=["no channel", "a wrong chat"])
def test_an_alert_that_reached_nobody_goes_to_a_channel_that_is_set_up_later(each_database, app, monkeypatch, before):
    configure(app, monkeypatch, **before)
    alert(app.ctx, "Something broke")
    app.tick()
    configure(app, monkeypatch, **app.sandbox.mail.env)
    app.run_until("10:46")
    assert [message.get_content() for message in app.sandbox.mail.messages] == ["Something broke"]


def test_a_server_that_passes_the_check_and_refuses_messages_stays_broken(app, monkeypatch):
    box = app.sandbox.mail
    configure(app, monkeypatch, **box.env)
    app.tick()
    box.replies["DATA"] = "550 Looks like spam"
    alert(app.ctx, "Something broke")
    app.run_until("10:50")
    assert box.commands.count("DATA") == 1
    assert doctor(app)["e-mail"] == "failed" and broken(app.ctx) == ["email"]
    assert "Looks like spam" in app("alerts", "test", fails=True)
    box.replies.clear()
    app("alerts", "test")
    app.tick()
    assert [message.get_content() for message in box.messages] == [channels.TEST, "Something broke"]
    assert app.messages == ["Something broke", channels.TEST, channels.TEST] and not broken(app.ctx)


@pytest.mark.parametrize(
    "settings, said", [(NO_TELEGRAM, channels.NO_CHANNEL), ({"TELEGRAM_CHAT_ID": "555"}, "chat not found")]
)
def test_going_live_says_that_nobody_would_be_told(app, monkeypatch, settings, said):
    configure(app, monkeypatch, **settings)
    assert said not in app.apply(automation(status="paused"))
    assert said in app.apply(automation())
    app("automation", "pause", "tips")
    assert said in app("automation", "resume", "tips")
    assert said in app("alerts", "test", fails=True) and said in app("doctor", fails=said != channels.NO_CHANNEL)
