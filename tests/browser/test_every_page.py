from playwright.sync_api import expect

from slotcast.web.pages.shell import MAIN_TABS, MORE_TABS
from tests.browser.support import TRICKY, box, button, tab_to, told
from tests.results.support import result, store
from tests.support import automation
from tests.web.support import ok, upload, waiting_run

LONG = TRICKY + "w" * 60
FAULTS = """() => {
    const named = (e) => e.ariaLabel || e.labels?.length || e.hasAttribute("aria-labelledby")
        || (e.matches("a, button, summary") && (e.textContent.trim() || e.querySelector("img")?.alt));
    const controls = [...document.querySelectorAll("a, button, summary, select, textarea, input:not([type=hidden])")];
    const tabs = [...document.querySelectorAll("#tabs > a > span")];
    const text = document.body.textContent;
    const outside = (e) => e.checkVisibility()
        && !e.closest(".slides, .jumps") && e.getBoundingClientRect().right > 390;
    return [
        ...(document.documentElement.scrollWidth > 390 ? ["the page scrolls sideways"] : []),
        ...tabs.filter((e) => e.offsetHeight > 24).map((e) => e.outerHTML),
        ...controls.filter((e) => !named(e) || outside(e)).map((e) => e.outerHTML),
        ...(text.includes("Q&A {{") || text.includes("<b>49") ? ["text was read as code"] : []),
    ];
}"""


def phone_faults(page):
    page.wait_for_load_state()
    return page.evaluate(FAULTS)


def test_every_page_fits_a_phone_names_its_controls_and_keeps_text_as_text(app, page, api):
    upload(api, "teal", "navy")
    content = {"scripts": [{"slides": [TRICKY, "Second"], "caption": LONG}]}
    run = waiting_run(app, api, kind="slideshow", name=LONG, content=content, images={"collection": "rooms"})
    ok(api.post("/api/accounts/refresh"))
    store(app.ctx, [result(1_000_000 * number, day=-number, template=LONG) for number in range(1, 7)])
    page.set_viewport_size({"width": 390, "height": 844})
    with_text = [
        "/",
        "/?view=month",
        "/?view=day",
        "/review",
        f"/runs/{run['id']}",
        "/automations",
        "/automations/tips",
        "/results",
    ]
    others = [tab.path for tab in MAIN_TABS + MORE_TABS]
    others += ["/collections/rooms", "/new-automation", "/posts/new", "/posts/import", "/login"]
    for path in dict.fromkeys(with_text + others):
        assert page.goto(path).ok, path
        if page.locator("#editor").count():
            expect(page.get_by_alt_text("Slide 1", exact=True)).to_be_visible()
            page.evaluate("document.querySelectorAll('#sections details').forEach(details => details.reveal())")
        assert phone_faults(page) == [], path
        assert path not in with_text or LONG in page.locator("main").text_content(), path
    page.goto("/")
    button(page, "More").click()
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Settings")


def test_a_slot_is_explained_and_skipped_and_a_switch_turned_by_keyboard(app, page):
    app.apply(automation("15:00"))
    page.goto("/")
    tab_to(page, page.get_by_role("link", name="Skip to the page"))
    page.keyboard.press("Enter")
    tab_to(page, entry := page.locator(".entry").first)
    page.keyboard.press("Enter")
    expect(page.locator("#entry .why")).to_contain_text("Mon 1 Mar, 23:00")
    page.keyboard.press("Escape")
    expect(entry).to_be_focused()
    page.keyboard.press("Enter")
    tab_to(page, button(page, "Skip"))
    page.keyboard.press("Enter")
    expect(button(page, "Cancel")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    told(page, "Skipped tips")
    expect(entry).to_contain_text("Skipped")
    expect(entry).to_be_focused()
    box(page, "Status").select_option("Skipped")
    expect(page.locator(".entry")).to_have_count(1)

    page.goto("/automations")
    tab_to(page, switch := page.get_by_role("switch"))
    page.keyboard.press("Space")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
