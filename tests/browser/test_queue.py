from playwright.sync_api import expect

from tests.browser.support import TRICKY, box, button, confirm, follow, go, told
from tests.browser.test_every_page import phone_faults
from tests.posts.support import add, listed
from tests.posts.test_queue import a_queue, daily, line, queue_up


def words(page):
    return page.locator(".queue p.lines")


def test_a_queue_is_filled_from_the_calendar_and_reordered_by_keyboard_and_by_dragging(app, page):
    app.apply(a_queue())
    *_, c = queue_up(app, "A", "B", "C")
    page.goto("/")
    page.locator(".entry[data-state=free]").first.click()
    follow(page, "Add a post")
    page.locator("[name=text]").fill(TRICKY)
    box(page, "Put it at the top of the queue").check()
    button(page, "Schedule").click()
    expect(words(page)).to_have_text([TRICKY, "A", "B", "C"])
    page.wait_for_load_state()
    page.locator(f"#up-{c}").focus()
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    expect(words(page)).to_have_text([TRICKY, "C", "A", "B"])
    expect(page.locator(f"#up-{c}")).to_be_focused()
    told(page, "number 2")
    words(page).first.drag_to(words(page).last)
    expect(words(page)).to_have_text(["C", "A", "B", TRICKY])
    page.locator(f"#more-{c}").click()
    button(page.locator(f"#post-{c}"), "Evergreen").click()
    button(page, "Save").click()
    expect(page.get_by_text("Back after 30 days")).to_be_visible()
    page.locator(f"#post-{c} h2 a").click()
    page.wait_for_load_state()
    page.locator("[name=text]").fill("c")
    button(page, "Schedule").click()
    expect(words(page)).to_have_text(["c", "A", "B", TRICKY])
    assert line(app) == daily(["c", "A", "B", TRICKY])
    page.set_viewport_size({"width": 390, "height": 844})
    assert phone_faults(page) == []


def test_posts_are_cancelled_together_and_each_card_leads_to_its_post(app, page):
    *_, kept = (add(app, text=text, at=f"2027-03-0{day}T12:00Z") for day, text in enumerate("ABC", 2))
    go(page, "Posts")
    box(page, "Select A").check()
    box(page, "Select B").check()
    button(page, "Cancel the posts").click()
    confirm(page, "Cancel 2 posts")
    told(page, "Cancelled 2 posts.")
    assert [post["state"] for post in listed(app)] == ["cancelled", "cancelled", "planned"]
    page.locator(".post h2 a").click()
    page.wait_for_url(f"**/runs/{kept}")


def test_a_queue_is_made_in_the_editor(app, page):
    page.goto("/new-automation")
    box(page, "ID").fill("tips")
    box(page, "Queue").check()
    button(page, "Add to Accounts").click()
    page.locator("[data-path='accounts[0]'] input").fill("threads:@acme")
    page.locator("#save").click()
    page.get_by_role("link", name="Open the queue").click()
    expect(page.get_by_text("Nothing is queued")).to_be_visible()
