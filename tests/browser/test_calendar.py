import time_machine
from playwright.sync_api import expect

from slotcast.web.pages.shell import ZONE_COOKIE
from tests.browser.support import box, button, confirm, tab_to, told
from tests.posts.support import add
from tests.support import automation, moment

NEW_YORK = {"timezone": "America/New_York", "posting_times": [{"time": "20:00", "days": "Tue"}]}


def day(page, number):
    return page.locator(f'.day[data-date="2027-03-{number:02}"]')


def test_a_first_visit_takes_the_browsers_zone(page):
    page.context.clear_cookies(name=ZONE_COOKIE)
    page.goto("/", wait_until="commit")
    expect(page.get_by_text("Asia/Singapore time")).to_be_visible()


def test_a_slot_is_dragged_to_another_day_and_back(app, page):
    app.apply(automation(name="Sleep tips", schedule=NEW_YORK))
    page.goto("/")
    day(page, 3).locator(".entry").drag_to(day(page, 5).locator("header"))
    told(page, "Moved Sleep tips to Fri 5 Mar, 09:00")
    expect(day(page, 5).locator(".entry")).to_have_count(1)
    expect(page.locator(".entry")).to_have_count(1)
    button(page, "Undo").click()
    day(page, 3).locator(".entry").click()
    expect(page.locator("#entry time")).to_have_text("Wed 3 Mar, 09:00 (Tue 20:00 New York)")
    button(page, "Skip").click()
    confirm(page, "Skip")
    told(page, "Skipped Sleep tips, slot Wed 3 Mar, 09:00")


def test_a_post_dropped_where_its_time_has_passed_asks_for_another(app, page):
    add(app, at="2027-03-03T01:00Z")
    page.goto("/?view=month")
    page.locator(".entry").drag_to(day(page, 1))
    expect(time := page.locator("[name=to]")).to_have_value("2027-03-01T09:00")
    time.press("Enter")
    expect(page.locator("#move .field .error")).to_contain_text("in the past")
    time.fill("2027-03-01T22:00")
    time.press("Enter")
    expect(day(page, 1).locator(".entry")).to_contain_text("22:00")
    app.tick()
    assert app.times == [moment("14:00")]


def test_a_post_is_moved_and_another_begun_by_keyboard(app, page):
    add(app, at="2027-03-03T01:00Z")
    page.goto("/")
    tab_to(page, page.locator(".entry"))
    page.keyboard.press("Enter")
    tab_to(page, button(page.locator("#entry"), "Move"))
    page.keyboard.press("Enter")
    expect(time := box(page, "Time in Asia/Singapore")).to_be_focused()
    time.fill("2027-03-04T07:30")
    page.keyboard.press("Enter")
    told(page, "Moved the post to Thu 4 Mar, 07:30")
    expect(day(page, 4).locator(".entry")).to_be_focused()
    tab_to(page, day(page, 6).get_by_role("link", name="Write a post"))
    page.keyboard.press("Enter")
    expect(page.locator("[name=at]")).to_have_value("2027-03-06T09:00")


def test_a_page_that_waits_for_a_post_is_drawn_again_only_with_news_and_keeps_the_focus(app, page):
    def poll():
        page.evaluate("import('/static/common.js').then((common) => common.catchUp())")

    add(app, at="2027-03-03T01:00Z")
    with time_machine.travel(moment("10:41"), tick=False):
        page.goto("/")
        (entry := page.locator(".entry[data-poll]")).focus()
        first = entry.element_handle()
        poll()
        assert first.is_visible()
        page.keyboard.press("Enter")
        app.tick()
        poll()
        assert first.is_visible()
        page.keyboard.press("Escape")
        expect(entry).to_have_count(0)
        expect(page.locator(".entry")).to_be_focused()


def test_a_click_on_an_empty_day_begins_a_post_for_it(app, page):
    add(app, at="2027-03-03T01:00Z")
    page.goto("/")
    day(page, 5).click()
    expect(page.locator("[name=at]")).to_have_value("2027-03-05T09:00")


def test_one_accounts_post_of_a_slot_is_skipped_alone(app, page):
    app.apply(automation(schedule=NEW_YORK, accounts=["threads:@acme", "x:@acme"], per_account=True))
    page.goto("/")
    day(page, 3).locator(".entry").first.click()
    expect(button(page, "Skip for all")).to_be_visible()
    button(page, "Skip").click()
    confirm(page, "Skip")
    told(page, "Skipped")
    assert app.run()["account"] == "threads:@acme"
