"""axe-core looks at every page and its dialogs, in both themes and at both sizes, and Tab goes through each."""

import re

import pytest
from axe_playwright_python.base import AXE_SCRIPT
from fastapi.routing import APIRoute
from playwright.sync_api import expect

from slotcast.web.app import PAGES
from slotcast.web.pages.shell import MAIN_TABS, MORE_TABS
from tests.posts.support import add
from tests.results.support import result, store
from tests.support import automation
from tests.web.support import ok, upload, waiting_run

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
TABS = [tab.path for tab in MAIN_TABS + MORE_TABS]
RUN_AXE = """async (scope) => (await axe.run(scope ?? document, { resultTypes: ["violations"] })).violations"""
# Marks what can be pressed, and takes the mark off when it has focus and shows it.
WATCH_FOCUS = """() => {
    const shown = (e) => e.checkVisibility({ visibilityProperty: true })
        && !e.matches(":disabled, [type=radio]:not(:checked)");
    const ringed = (e) => e && (getComputedStyle(e).outlineStyle !== "none" || ringed(e.parentElement));
    const wanted = [...document.querySelectorAll("a[href], button, summary, input, select, textarea")].filter(shown);
    window.unreached = new Set(wanted.filter((e) => e.tabIndex >= 0));
    document.addEventListener("focusin", ({ target }) => ringed(target) && unreached.delete(target));
    return unreached.size;
}"""


def violations(page, scope=None):
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE_SCRIPT)
    found = page.evaluate(RUN_AXE, scope)
    return [f"{each['id']}: {node['html'][:150]} {node['failureSummary']}" for each in found for node in each["nodes"]]


def faults_of(page, path):
    assert page.goto(path).ok, path
    if page.locator("#editor").count():
        expect(page.locator("#sections details").first).to_be_visible()
        page.evaluate("document.querySelectorAll('#sections details').forEach(details => details.reveal())")
    found = violations(page)
    if page.locator(".entry:visible").count():
        page.locator(".entry:visible").first.click()
        found += violations(page, "#entry")
        page.keyboard.press("Escape")
    for dialog in page.locator("dialog:not(#entry, #confirm)").all() if "?" not in path else ():
        dialog.evaluate("dialog => dialog.showModal()")
        found += violations(page, "dialog[open]")
        dialog.evaluate("dialog => dialog.close()")
    return found


def require_sound(page, paths, theme, size):
    page.emulate_media(color_scheme=theme)
    page.set_viewport_size(size)
    found = [f"{path} {fault}" for path in paths for fault in faults_of(page, path)]
    assert not found, "\n".join(found)


@pytest.fixture
def paths(app, api):
    """An install in use, and an address for each of its pages."""
    upload(api, "teal", "navy")
    content = {"scripts": [{"slides": ["Sleep better", "No screens after ten"], "caption": "Save this"}]}
    run = waiting_run(app, api, kind="slideshow", name="Sleep tips", content=content, images={"collection": "rooms"})
    app.apply(automation("16:00", id="notes", content={"queue": {}}))
    app("post", "add", "--text", "A queued post", "--next-slot", "notes")
    post = add(app, at="2027-03-03T09:00Z")
    app("post", "cancel", add(app, text="Called off", at="2027-03-04T09:00Z"))
    app.tick()
    ok(api.post("/api/accounts/refresh"))
    store(app.ctx, [result(1_000 * number, day=-number) for number in range(1, 7)])
    return [
        *TABS,
        *("/?view=month", "/?view=day", f"/runs/{run['id']}", "/automations/tips", "/new-automation"),
        *("/posts/new", f"/posts/{post}", "/posts/import", "/queues/notes", "/collections/rooms", "/login"),
        *("/accounts/connect", "/accounts/connect/postfast", "/accounts/connect/bluesky", "/accounts/connect/x"),
    ]


def test_no_page_is_left_out(paths):
    routes = [route for subject in PAGES for route in subject.router.routes if isinstance(route, APIRoute)]
    pages = [route.path for route in routes if "GET" in route.methods]
    assert [
        page for page in pages if not any(re.fullmatch(re.sub(r"{.*?}", "[^/]+", page), each) for each in paths)
    ] == []


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("theme", "size"), [("light", DESKTOP), ("dark", PHONE)], ids=["light", "dark"])
def test_pages_in_use(page, paths, theme, size):
    require_sound(page, paths, theme, size)


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("theme", "size"), [("light", PHONE), ("dark", DESKTOP)], ids=["light", "dark"])
def test_pages_of_an_empty_install(page, theme, size):
    require_sound(page, TABS, theme, size)


def test_axe_finds_what_is_wrong(page):
    page.evaluate("document.querySelector('h1').style.color = '#eee'")
    assert [fault.partition(":")[0] for fault in violations(page)] == ["color-contrast"]


@pytest.mark.timeout(600)
def test_tab_reaches_every_control_and_shows_where_it_is(page, paths):
    missed = {}
    for path in (each for each in paths if each != "/?view=month"):  # a week has the same controls
        page.goto(path)
        if page.locator("#editor").count():
            expect(page.locator("#sections details").first).to_be_visible()
        left = page.evaluate(WATCH_FOCUS)
        for _ in range(4):  # a date has a stop for each of its parts
            for _ in range(left and left + 6):
                page.keyboard.press("Tab")
            left = page.evaluate("unreached.size")
        if left := page.evaluate("[...unreached].filter((e) => e.isConnected).map((e) => e.outerHTML.slice(0, 120))"):
            missed[path] = left
    assert not missed, str(missed)
