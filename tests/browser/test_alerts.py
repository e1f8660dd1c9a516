from playwright.sync_api import expect

from tests.browser.support import button, told
from tests.notices.support import configure


def test_a_missing_channel_is_shown_until_it_is_set_up_and_tested(app, page, monkeypatch):
    def save(label, name, value):
        page.get_by_role("button", name=f"Add {label}").click()
        page.get_by_label(name, exact=True).fill(value)
        page.keyboard.press("Enter")

    telegram, banner = app.sandbox.telegram, page.locator("main > .banner")
    configure(app, monkeypatch, TELEGRAM_BOT_TOKEN="", TELEGRAM_CHAT_ID="")
    app.tick()
    page.goto("/review")
    page.get_by_role("link", name="Set up alerts").click()
    save("Telegram bot token", "TELEGRAM_BOT_TOKEN", telegram.token)
    expect(banner).to_contain_text("TELEGRAM_CHAT_ID is not set")
    save("Telegram chat", "TELEGRAM_CHAT_ID", "555")
    expect(page.get_by_role("dialog")).to_contain_text("chat not found")
    page.get_by_label("TELEGRAM_CHAT_ID", exact=True).fill(str(telegram.chat_id))
    page.keyboard.press("Enter")
    expect(banner).to_have_count(0)
    button(page, "Send a test message").click()
    told(page, "Sent a test message")
    assert len(app.messages) == 1
