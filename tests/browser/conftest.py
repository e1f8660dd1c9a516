import re

import pytest
from playwright.sync_api import sync_playwright

from slotcast.access import tokens
from slotcast.web.pages.shell import ZONE_COOKIE
from tests.web.conftest import api, url  # noqa: F401

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
# Chromium logs these as errors, but they are how the API says no.
REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (409|412|422)")


def is_fault(line):
    deleted = "status of 404" in line.text and "/api/automations/" in line.location["url"]
    return line.type == "error" and not REFUSAL.match(line.text) and not deleted


@pytest.fixture(scope="package")
def browser(chromium):
    """Not for the whole session: Playwright's event loop would stay running under every later test."""
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture
def page(browser, app, url):  # noqa: F811
    """Signed in, eight hours ahead of UTC. A console error or a CSP violation fails the test."""
    context = browser.new_context(base_url=url, timezone_id="Asia/Singapore", reduced_motion="reduce")
    context.add_cookies([{"name": ZONE_COOKIE, "value": "Asia%2FSingapore", "url": url}])  # or it loads twice
    faults = []
    context.on("console", lambda line: is_fault(line) and faults.append(line.text))
    opened = context.new_page()
    opened.goto(tokens.sign_in_link(app.ctx, url))
    yield opened
    context.close()
    assert not faults
