from playwright.sync_api import expect

from tests.support import automation


def test_a_note_and_a_banner_link_to_the_next_step(app, page):
    app.apply(automation(kind="slideshow", images={"collection": "rooms"}, status="paused"))
    page.goto("/automations")
    page.locator("[data-api$='tips/resume']").click()
    expect(page.locator(".banner").get_by_role("link", name="Add photos")).to_be_visible()
    page.locator(".toast").get_by_role("link", name="Add photos").click()
    expect(page.get_by_role("heading", name="Collections", exact=True)).to_be_visible()
