from playwright.sync_api import expect

from tests.browser.support import button, told
from tests.support import automation
from tests.web.support import photo, upload


def test_an_obstacle_is_told_until_it_is_mended_and_the_post_retried(app, page, api):
    app.apply(automation(kind="slideshow", status="paused", images={"collection": "rooms"}))
    page.clock.install()
    page.goto("/automations")
    page.get_by_role("switch").click()
    told(page, "has no images")
    page.clock.fast_forward(120_000)
    told(page, "has no images")
    expect(page.get_by_role("article")).to_contain_text("has no images")
    app.tick()
    page.reload()
    expect(page.get_by_role("article")).to_contain_text("Failed")

    page.goto("/")
    page.locator(".entry[data-state=planned]").first.click()
    expect(page.locator("#entry .why")).to_contain_text("generated at Tue 2 Mar, 18:30, and then posts by itself")
    expect(page.locator("#entry .why")).to_contain_text("has no images")
    page.keyboard.press("Escape")
    page.locator(".entry[data-state=failed]").click()
    button(page, "Retry").click()
    told(page, "again")
    app.tick()
    upload(api, "teal", "navy")
    app.tick()
    assert len(app.posts) == 1


def test_an_upload_tells_the_rule_for_names_and_which_file_was_left_out(page):
    page.goto("/collections")
    page.get_by_label("Collection name").fill("Before/after")
    files = {"teal.jpg": photo("teal"), "broken.jpg": b"no picture"}
    page.get_by_label("Drop photos here").set_input_files(
        [{"name": name, "mimeType": "image/jpeg", "buffer": data} for name, data in files.items()]
    )
    expect(page.get_by_role("alert")).to_contain_text("no slash")
    page.get_by_label("Collection name").fill("Before and after")
    page.keyboard.press("Tab")
    told(page, "Added 1")
    told(page, "Left out broken.jpg")
    expect(page.locator("#toasts")).not_to_contain_text("Nothing was added")


def test_the_editor_shows_every_source_and_a_second_pause_only_while_it_is_set(app, page):
    app.apply(automation(schedule={"paused": True}))
    page.goto("/automations/tips")
    expect(page.locator('[data-path="schedule.paused"]')).to_be_visible()
    page.goto("/new-automation")
    expect(button(page, "Add to Themes")).to_be_visible()
    expect(button(page, "Add to Feeds")).to_be_visible()
    expect(page.locator('[data-path="schedule.paused"]')).to_have_count(0)
