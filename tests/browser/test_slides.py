import pytest
from playwright.sync_api import expect

from slotcast.actions import collections
from tests.browser.support import box, button, told
from tests.support import automation
from tests.web.support import ok, upload, waiting_run

SCRIPTS = {"scripts": [{"slides": ["One", "Two", "Three"]}, {"slides": ["Alone"]}]}


def test_the_editor_sets_each_slide_and_shows_them_all(app, api, page):
    upload(api, "teal", "navy")
    app.apply(automation(kind="slideshow", status="paused", content=SCRIPTS))
    page.goto("/automations/tips")
    shown = page.locator("#sample img")
    expect(shown).to_have_count(3)
    before = shown.nth(1).get_attribute("src")
    page.get_by_text("One", exact=True).click()
    box(page, "Text of slide 2").fill("")
    second = page.locator("[data-path='content.scripts[0].slides[1]']")
    second.get_by_text("Picture and style").click()
    button(second, "Choose").click()
    button(page, "navy.jpg").click()
    box(second, "Layout").select_option("Fit")
    expect(shown.nth(1)).not_to_have_attribute("src", before)
    page.get_by_role("radio", name="Poster").check()
    expect(page.locator(".styles :checked + img")).to_have_js_property("naturalWidth", 240)
    page.locator("summary", has_text="Alone").click()
    expect(shown).to_have_count(1)
    button(page, "Save").click()
    told(page, "Saved")
    saved = ok(api.get("/api/automations/tips"))["automation"]
    own = {"text": "", "image": "rooms/navy.jpg", "layout": "fit"}
    assert (saved["content"]["scripts"][0]["slides"], saved["look"]["style"]) == (["One", own, "Three"], "poster")


def test_photos_come_from_a_search_and_take_a_focus_by_mouse_or_keyboard(app, page):
    app.sandbox.pexels.total = 2
    page.goto("/collections")
    box(page, "Add to collection").fill("beds")
    box(page, "Search words").fill("cozy bedroom")
    button(page, "Add from Pexels").click()
    expect(page.get_by_role("link", name="Photo by Photographer 2 on Pexels")).to_be_visible()
    page.wait_for_load_state()

    def focus_after(act):
        button(page, "Set the focus of pexels-1.jpg").click()
        expect(page.locator("#focus img")).to_have_js_property("naturalWidth", 180)
        with page.expect_response("**/collections/beds"):
            act()
        told(page, "Crops of")
        button(page, "Dismiss").click()
        return collections.list_images(app.ctx, "beds")[0].focus

    clicked = focus_after(lambda: button(page, "The photo").click(position={"x": 45, "y": 240}))
    assert clicked == pytest.approx((0.25, 0.75), abs=0.01)
    pressed = focus_after(lambda: [page.keyboard.press(key) for key in ("ArrowRight", "ArrowUp", "Enter")])
    assert pressed == pytest.approx((0.3, 0.7), abs=0.01)
    assert focus_after(button(page, "Automatic").click) is None


def test_review_restyles_one_slide_and_gives_it_a_picture_and_no_words(app, api, page):
    upload(api, "teal")
    run = waiting_run(app, api, kind="slideshow", content=SCRIPTS)
    page.goto("/review")
    page.get_by_text("Edit slides").click()
    second = page.locator("[data-slide='1']")
    second.get_by_text("Style of slide 2").click()
    box(second, "Style").select_option("Card")
    expect(button(page, "Approve")).to_be_hidden()
    box(second, "Alt text").fill("A teal wall")
    box(page, "Slide 2").fill("")
    button(page, "Swap photo 1 of slide 2").click()
    button(page, "teal.jpg").click()
    expect(page.get_by_alt_text("A teal wall")).to_be_attached()
    now = ok(api.get(f"/api/runs/{run['id']}"))
    assert (now["slides"][1], now["looks"][1]["style"], list(map(len, now["photos"]))) == ("", "card", [0, 1, 0])
    assert now["version"] != run["version"]
