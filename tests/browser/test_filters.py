from playwright.sync_api import expect

from tests.browser.support import box, button, redrawing
from tests.results.support import result, store
from tests.support import automation


def test_the_open_figures_follow_the_period(app, page):
    store(app.ctx, [result(700, day=-1), result(30_000, day=-20)])
    page.goto("/results")
    page.get_by_text("Show the figures").click()
    expect(page.locator("#figures li")).to_have_count(2)
    box(page, "Period").select_option("7")
    expect(page.locator("#figures li")).to_have_count(1)
    expect(page.locator("#figures li")).to_be_visible()
    expect(page.locator("#main")).not_to_contain_text("30,700")


def test_each_subscription_gets_the_filters_of_its_time(app, page):
    app.apply(automation())
    page.reload()
    links = []
    for chosen in ("", "tips"):
        with redrawing(page):
            box(page, "Automation").select_option(chosen)
        button(page, "Subscribe").click()
        expect(page.locator("#feed-url")).to_be_hidden()
        button(page, "Create a link").click()
        expect(page.locator("#feed-url")).to_be_visible()
        links.append(page.locator("#feed-url").input_value())
        page.keyboard.press("Escape")
    assert ["automation=tips" in link for link in links] == [False, True]


def test_a_script_error_is_recorded_to_fail_its_test(page, script_errors):
    with page.context.expect_event("weberror"):
        page.evaluate("setTimeout(() => { throw new Error('on purpose'); })")
    assert "on purpose" in script_errors.pop()
