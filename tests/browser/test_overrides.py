from playwright.sync_api import expect

from tests.browser.support import box, button, told
from tests.browser.test_editor import stored
from tests.support import automation
from tests.web.support import ok

ACCOUNTS = ["tiktok:@acme", "instagram:@acme"]


def test_overrides_and_turns_are_edited_previewed_and_drafted(page, api):
    content = {"topic": "Sleep", "slides": 3, "body_words": "3-10", "call_to_action": "Follow us", "hashtags": ["#a"]}
    ok(api.post("/api/automations", json=automation(kind="slideshow", accounts=ACCOUNTS, content=content)))
    page.goto("/automations/tips")
    button(page, "+ Another, to take turns").click()
    page.keyboard.type("Save this")
    button(page, "+ Another set, to take turns").click()
    button(page, "Add to Hashtags 2").click()
    page.keyboard.type("#b")
    page.get_by_role("switch", name="Several that take turns").check()
    page.get_by_role("checkbox", name="Card").check()
    button(page, "Add to Overrides").click()
    page.keyboard.type("instagram:@acme")
    own = page.locator("[data-path=overrides]")
    own.get_by_text("Nothing differs yet").click()
    box(own, "Time zone").fill("Berlin time")
    button(page, "Save").click()
    expect(box(own, "Time zone")).to_have_attribute("aria-invalid", "true")
    box(own, "Time zone").fill("Europe/Berlin")
    box(own, "Topic").fill("Naps")
    expect(page.locator("#slots")).to_contain_text("11:00 Berlin")
    button(page, "Save").click()
    told(page, "Saved tips")
    saved = stored(api)
    assert (saved["content"]["call_to_action"], saved["content"]["hashtags"], saved["look"]["style"]) == (
        ["Follow us", "Save this"],
        [["#a"], ["#b"]],
        ["outline", "card"],
    )
    assert saved["overrides"]["instagram:@acme"]["topic"] == "Naps"
    button(page, "Generate now").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Review")
    expect(page.get_by_role("button", name="Approve")).to_have_count(2)
