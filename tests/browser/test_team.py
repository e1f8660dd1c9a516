from playwright.sync_api import expect

from tests.support import automation
from tests.web.support import ok


def test_an_invited_writer_drafts_and_is_out_once_removed(app, api, page, browser):
    ok(api.post("/api/accounts/refresh"))
    ok(api.post("/api/automations", json=automation(posting_mode="review")))
    app.tick()
    page.goto("/settings")
    page.get_by_role("button", name="Invite").click()
    form = page.get_by_role("dialog", name="Invite a person")
    form.get_by_label("Name").fill("Wen")
    form.locator("[value='threads:@acme']").check()
    form.get_by_role("button", name="Create the link").click()
    expect(page.get_by_role("dialog", name="Send them this link")).to_be_visible()
    link = page.locator("#secret-value").input_value()
    page.keyboard.press("Escape")

    with browser.new_context(base_url=link.partition("/join")[0], timezone_id="UTC") as context:
        wen, asked = context.new_page(), []
        wen.on("request", lambda request: asked.append(request.url + request.headers.get("referer", "")))
        wen.goto(link)
        wen.get_by_role("button", name="Join").click()
        wen.get_by_role("link", name="Review").click()
        expect(wen.get_by_role("button", name="Regenerate")).to_be_visible()
        expect(wen.get_by_role("button", name="Approve")).to_have_count(0)
        wen.goto("/posts/new")
        expect(wen.locator("[name=account]")).to_have_count(1)
        wen.locator("[name=account]").check()
        wen.locator("[name=text]").fill("Dark mode is here.")
        wen.get_by_role("button", name="Save draft").click()
        expect(wen.get_by_role("link", name="Edit", exact=True)).to_be_visible()
        expect(wen.get_by_role("button", name="Publish now")).to_have_count(0)
        assert not [each for each in asked if link.partition("#")[2] in each]

        page.get_by_role("button", name="Remove Wen").click()
        page.get_by_role("dialog").get_by_role("button", name="Remove").click()
        expect(page.get_by_role("button", name="Remove Wen")).to_have_count(0)
        wen.reload()
        expect(wen.get_by_role("heading", name="Sign in to Slotcast")).to_be_visible()
