"""Second thoughts, slips of the finger and edits that come too late."""

import pytest
from playwright.sync_api import expect

from tests.browser.support import TRICKY, box, button, confirm, go, told
from tests.support import automation
from tests.web.support import ok, waiting_run


def undo(page):
    button(page.locator("#toasts"), "Undo").click()


def test_each_decision_has_undo(app, page, api):
    run = waiting_run(app, api)
    go(page, "Review")
    button(page, "Reject").click()
    confirm(page, "Reject")
    expect(page.get_by_text("You are all caught up")).to_be_visible()
    undo(page)
    button(page, "Approve").click()
    told(page, "Approved")
    undo(page)
    button(page, "Regenerate").click()
    told(page, "Regenerating")
    app.tick()
    undo(page)
    expect(box(page, "Post")).to_have_value(run["posts"][0])
    page.get_by_text("Earlier versions (1)").click()
    button(page, "Go back to this").click()
    expect(box(page, "Post")).not_to_have_value(run["posts"][0])
    button(page, "Mark as published").click()
    button(page, "Not published after all").click()
    expect(button(page, "Approve")).to_be_visible()
    assert app.posts == []


def test_a_skipped_slot_is_reopened_on_the_calendar(app, page):
    app.apply(automation("15:00"))
    page.reload()
    entry = page.locator(".entry").first
    for way in (undo, lambda page: (entry.click(), button(page, "Reopen").click())):
        entry.click()
        button(page, "Skip").click()
        confirm(page, "Skip")
        expect(entry).to_contain_text("Skipped")
        way(page)
        expect(entry).to_contain_text("Planned")


def test_a_second_tap_does_not_approve_the_next_post(app, page, api):
    app.apply(*(automation(id=id_, posting_mode="review") for id_ in ("one", "two")))
    app.tick()
    go(page, "Review")
    page.clock.install()
    page.clock.pause_at("2100-01-01")  # the second tap comes at once, however slow the machine is
    place = button(page, "Approve").first.bounding_box()
    middle = place["x"] + place["width"] / 2, place["y"] + place["height"] / 2
    page.mouse.click(*middle)
    expect(page.locator(".run")).to_have_count(1)
    assert button(page, "Approve").bounding_box() == place
    page.mouse.click(*middle)
    page.clock.resume()
    box(page, "Post").fill("Still here")
    button(page, "Save changes").click()
    told(page, "Saved")
    assert len(ok(api.get("/api/review"))["items"]) == 1


@pytest.mark.parametrize(("way", "slide"), [("Keep both changes", "Theirs"), ("Keep mine", "Try it tonight")])
def test_an_edit_that_comes_too_late_can_be_kept(app, page, api, way, slide):
    path = f"/api/runs/{waiting_run(app, api, kind='slideshow')['id']}"
    go(page, "Review")
    box(page, "Caption").fill(TRICKY)
    ok(api.patch(path, json={"slides": [{"index": 1, "text": "Theirs"}]}))
    button(page, "Save changes").click()
    expect(page.get_by_role("alert").filter(has_text="Slide 2 is now: Theirs")).to_be_visible()
    button(page, way).click()
    told(page, "Saved")
    run = ok(api.get(path))
    assert (run["caption"], run["slides"][1], run["earlier"][0]["slides"][1]) == (TRICKY, slide, "Theirs")


def test_unsaved_words_stay_when_their_post_leaves_the_queue(app, page, api):
    app.apply(*(automation(id=id_, posting_mode="review") for id_ in ("one", "two")))
    app.tick()
    go(page, "Review")
    box(page, "Post").first.fill("Half a thought")
    ok(api.post(f"/api/runs/{page.locator('.run').first.get_attribute('data-run')}/approve"))
    button(page, "Approve").click()
    told(page, "Approved")
    expect(box(page, "Post")).to_have_value("Half a thought")
    button(page, "Save changes").click()
    told(page, "Saved")
