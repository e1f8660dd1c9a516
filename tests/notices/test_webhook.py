import pytest

from tests.notices.support import configure, review, second_owner
from tests.web.support import client, served

SECRET = "a-secret-of-enough-length"


@pytest.fixture
def bring(app):
    def post(secret, query="", **body):
        headers = {} if secret is None else {"X-Telegram-Bot-Api-Secret-Token": secret}
        return telegram.post(f"/telegram/webhook{query}", headers=headers, **body).status_code

    with served(app.ctx) as url, client(url) as telegram:
        yield post


def test_a_webhook_replaces_polling_until_it_is_turned_off(app, monkeypatch, bring):
    configure(app, monkeypatch, TELEGRAM_WEBHOOK_SECRET=SECRET)
    assert SECRET not in app("telegram", "webhook", "https://posts.example.com/")
    assert app.sandbox.telegram.webhook == ("https://posts.example.com/telegram/webhook", SECRET)
    message = review(app)
    update = app.sandbox.telegram.press(message, "Regenerate")
    assert [bring(SECRET, json=update), bring(SECRET, json=update)] == [200, 200]
    assert not message.buttons
    app.tick()
    app.tick()
    assert (len(app.messages), app.sandbox.calls("telegram.getUpdates")) == (3, [])

    app("telegram", "webhook", "--off")
    app.tick()
    assert app.sandbox.telegram.webhook is None and app.sandbox.calls("telegram.getUpdates")


def test_a_wrong_missing_or_unset_secret_is_refused(app, monkeypatch, bring):
    update = app.sandbox.telegram.press(review(app), "Reject")
    assert {bring(secret, json=update) for secret in (None, "", SECRET)} == {403}
    configure(app, monkeypatch, TELEGRAM_WEBHOOK_SECRET=SECRET)
    assert {bring(secret, json=update) for secret in (None, "", SECRET[:-1], "é".encode())} == {403}
    assert bring(SECRET, "?owner=nobody", json=update) == 403
    assert app.run()["status"] == "ready_for_review"


def test_what_is_no_press_is_dropped(app, monkeypatch, bring):
    configure(app, monkeypatch, TELEGRAM_WEBHOOK_SECRET=SECRET)
    assert {bring(SECRET, content=body) for body in (b"", b"\xff", b"[]", b"[" * 99_999, b'{"message": 1}')} == {200}
    assert bring(SECRET, content=b" " * 1_000_001) == 413


def test_one_owners_secret_does_not_speak_for_another(app, monkeypatch, bring):
    configure(app, monkeypatch, TELEGRAM_WEBHOOK_SECRET=SECRET)
    second_owner(app, TELEGRAM_BOT_TOKEN=app.sandbox.telegram.token, TELEGRAM_WEBHOOK_SECRET="hers")
    assert bring("hers", "?owner=bea", json=app.sandbox.telegram.press(review(app), "Reject")) == 200
    assert app.run()["status"] == "ready_for_review"
    assert "Another owner" in app("telegram", "webhook", "https://posts.example.com", fails=True)


def test_a_webhook_that_cannot_be_set_leaves_polling_on(app, monkeypatch):
    assert "TELEGRAM_WEBHOOK_SECRET" in app("telegram", "webhook", "https://posts.example.com", fails=True)
    configure(app, monkeypatch, TELEGRAM_WEBHOOK_SECRET=SECRET)
    assert "https://" in app("telegram", "webhook", "http://posts.example.com", fails=True)
    app.sandbox.fail("telegram.setWebhook", 400)
    app("telegram", "webhook", "https://posts.example.com", fails=True)
    app.sandbox.telegram.press(review(app), "Approve")
    app.tick()
    assert len(app.posts) == 1
