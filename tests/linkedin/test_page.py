from playwright.sync_api import expect, sync_playwright

from slotcast.access import tokens
from slotcast.sandbox import Drop
from tests.linkedin.support import prepare, tick_at
from tests.web.support import served


def test_a_person_signs_in_answers_and_disconnects_in_a_browser(chromium, app):
    stand_in = app.sandbox.linkedin
    with served(app.ctx) as url, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(timezone_id="UTC")
        page.goto(tokens.sign_in_link(app.ctx, url))
        page.goto(f"{url}/accounts/connect/linkedin")
        page.get_by_role("link", name="Sign in with LinkedIn").click()
        expect(page.locator(".cards")).to_contain_text("@ada-lovelace")

        page.goto(f"{url}/accounts/connect/linkedin")
        page.fill("[name=token]", "not-a-real-token")
        page.get_by_role("button", name="Check and connect", exact=True).click()
        expect(page.locator(".error")).to_contain_text("LinkedIn refused the sign-in")
        page.fill("[name=token]", stand_in.token(stand_in.add_member("Grace Hopper"), days=5))
        page.get_by_role("button", name="Check and connect", exact=True).click()
        expect(page.locator(".cards")).to_contain_text("Runs out soon")

        prepare(app)
        app.sandbox.fail("linkedin.create", Drop())
        tick_at(app, "11:00")
        page.reload()
        page.get_by_role("button", name="Send it again").click()
        page.locator("#confirm [value=yes]").click()
        expect(page.locator("#toasts")).to_contain_text("again")
        app.tick()
        assert len(stand_in.posts) == 1

        page.get_by_role("button", name="Disconnect").first.click()
        page.locator("#confirm [value=yes]").click()
        expect(page.get_by_role("button", name="Disconnect")).to_have_count(1)
