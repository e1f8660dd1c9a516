"""Sending a post back, editing one platform's wording, and setting up a webhook."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import TRICKY, box, button, confirm, go, told
from tests.posts.support import BLUESKY, THREADS, add
from tests.receiver import TOKEN, Receiver


@pytest.fixture(autouse=True)
def private_addresses(environment, monkeypatch):
    monkeypatch.setenv("SLOTCAST_ALLOW_PRIVATE_URLS", "1")


def test_a_post_is_sent_back_and_returns_with_new_wording_for_one_platform(app, page):
    id_ = add(app, "--draft", "--text-for", "bluesky=Short", accounts=[THREADS, BLUESKY])
    go(page, "Review")
    button(page, "Send back").click()
    box(page, "What should change?").fill(TRICKY)
    button(page.get_by_role("dialog"), "Send back").click()
    expect(page.locator(".run .banner")).to_contain_text(TRICKY)
    box(page, "For Bluesky").fill("long " * 70)
    button(page, "Save changes").click()
    expect(box(page, "For Bluesky")).to_have_attribute("aria-invalid", "true")
    box(page, "For Bluesky").fill("Shorter")
    button(page, "Save changes").click()
    told(page, "Saved")
    run = app.json("runs", "show", id_)
    assert (run["posts"], run["posts_for"], run["sent_back"]) == (["Hello there"], {"bluesky": ["Shorter"]}, None)


def test_a_webhook_is_added_tested_and_removed_and_its_secret_shows_once(app, page):
    go(page, "Settings")
    with Receiver() as receiver:
        button(page, "Add a webhook").click()
        box(page, "Address").fill(receiver.url)
        box(page, "Name (optional)").fill(TRICKY)
        box(page, "Needs review").uncheck()
        button(page.get_by_role("dialog"), "Add").click()
        expect(box(page, "Signing secret")).to_be_visible()
        receiver.secret = box(page, "Signing secret").input_value()
        page.keyboard.press("Escape")
        button(page, f"Send a test to {TRICKY}").click()
        told(page, "took the test")
        receiver.status = 404
        button(page, f"Send a test to {TRICKY}").click()
        told(page, "404")
        page.reload()
    assert len(receiver.events) == 1 and TOKEN not in page.content()
    expect(box(page, "Signing secret")).to_have_value("")
    assert app.json("webhook", "list")[0]["events"] == ["post.published", "post.failed"]
    button(page, f"Remove {TRICKY}").click()
    confirm(page, "Remove")
    told(page, "Removed")
