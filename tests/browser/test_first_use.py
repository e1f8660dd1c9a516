"""From an empty install to a live automation, and each way of connecting."""

import re

import pytest
from playwright.sync_api import expect

from slotcast.access import tokens
from slotcast.providers.networks import NETWORKS
from tests.browser.support import button, confirm, follow, go, told
from tests.browser.test_every_page import phone_faults
from tests.direct.support import Founder
from tests.notices.support import configure
from tests.support import automation
from tests.web.support import photo

PHONE = {"width": 390, "height": 844}


@pytest.fixture(autouse=True)
def no_postfast(app, monkeypatch):
    configure(app, monkeypatch, POSTFAST_API_KEY="")


def connect(page, answers):
    for name, value in answers.items():
        page.fill(f"main [name={name}]", value)
    button(page, "Check and connect").click()


def test_an_empty_install_leads_to_a_live_automation(app, page, monkeypatch):
    configure(app, monkeypatch, TELEGRAM_BOT_TOKEN="", TELEGRAM_CHAT_ID="")
    telegram, onward = app.sandbox.telegram, page.get_by_label("Getting started")
    page.set_viewport_size(PHONE)
    page.goto("/")
    assert phone_faults(page) == []
    follow(page.locator("[aria-current=step]"), "Connect an account")
    follow(page, "PostFast")
    connect(page, {"value": "not-the-key"})
    expect(page.locator("form .error")).to_contain_text("Copy it again")
    connect(page, {"value": app.sandbox.env["POSTFAST_API_KEY"]})
    expect(page.get_by_role("article", name="tiktok:@acme")).to_contain_text("Through PostFast")

    follow(onward, "Set up alerts")
    for name, value in {"TELEGRAM_BOT_TOKEN": telegram.token, "TELEGRAM_CHAT_ID": str(telegram.chat_id)}.items():
        page.click(f"#set-{name}")
        page.locator("dialog[open] input").fill(value)
        page.keyboard.press("Enter")
        told(page, f"Stored {name}")
    follow(onward, "Add photos")
    page.get_by_label("Collection name", exact=True).fill("rooms")
    page.get_by_label("Drop photos here").set_input_files(
        [{"name": "a.jpg", "mimeType": "image/jpeg", "buffer": photo("teal")}]
    )
    told(page, "Added 1")
    follow(onward, "Create your first automation")
    expect(page.get_by_role("heading", level=1)).to_have_text("New automation")
    app.apply(automation(status="paused"))

    page.goto("/")
    page.goto("/automations")
    button(onward, "Make a preview").click()
    page.wait_for_url(re.compile("/runs/"))
    app.tick()
    page.reload()
    assert app.run()["status"] == "draft" and not app.sandbox.postfast.posts
    follow(onward, "Go to its switch")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    go(page, "Calendar")
    expect(page.locator(".entry").first).to_be_visible()
    expect(page.locator(".guide")).to_have_count(0)


def test_every_network_is_checked_connected_and_disconnected_on_a_phone(app, page):
    page.set_viewport_size(PHONE)
    page.goto("/accounts")
    for platform, network in NETWORKS.items():
        follow(page, "Connect", exact=True)
        assert phone_faults(page) == []
        follow(page.locator(".cards"), re.compile(f"^{network.name} "))
        expect(page.locator(".steps").last.locator("li")).to_have_text(list(network.steps))
        answers = app.sandbox.networks[platform].add_account().answers
        connect(page, answers | {each.name: "abcd-efgh-ijkl-mnop" for each in network.fields if each.secret})
        expect(page.locator(".field .error")).to_contain_text(network.fix)
        assert phone_faults(page) == [], platform
        connect(page, answers)
        told(page, f"Connected {platform}:@")
        button(page, "Disconnect").click()
        confirm(page, "Disconnect")
        told(page, "Disconnected")
        assert app.json(platform, "list")["members"] == []


def test_a_wrong_server_and_a_lapsed_token_name_their_fix_on_the_page_and_by_command(app, page, closed_port):
    server = f"http://127.0.0.1:{closed_port}"
    token = app.sandbox.networks["mastodon"].add_account().answers["token"]
    page.goto("/accounts/connect/mastodon")
    connect(page, {"server": server, "token": token})
    expect(page.locator(".field:has([name=server]) .error")).to_contain_text("SLOTCAST_ALLOW_PRIVATE_URLS")
    assert "SLOTCAST_ALLOW_PRIVATE_URLS" in app("mastodon", "connect", "--server", server, stdin=token, fails=True)

    name = Founder(app, "threads").name
    app.at("11:00", day=61)
    assert "`slotcast threads connect`" in app("threads", "list")
    page.goto("/accounts")
    page.goto(tokens.sign_in_link(app.ctx, page.url.removesuffix("/login")))  # the session has run out too
    card = page.get_by_role("article", name=name)
    expect(card).to_contain_text("ran out")
    follow(card, "Connect it")
    expect(page.get_by_text(f"{name} needs a new sign-in")).to_be_visible()
