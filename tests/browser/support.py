"""Finding things as a person would."""

from contextlib import contextmanager

from playwright.sync_api import expect

TRICKY = "Q&A <b>{{ 7*7 }}"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def box(scope, label):
    return scope.get_by_label(label, exact=True)


def follow(scope, name, **how):
    """A test can type into a page that no person sees yet, so this waits for its scripts."""
    link = scope.get_by_role("link", name=name, **how)
    link.click()
    link.page.wait_for_load_state()


def go(page, tab):
    follow(page.get_by_role("navigation", name="Main"), tab)
    expect(page.get_by_role("heading", level=1)).to_have_text(tab)


@contextmanager
def redrawing(page):
    """For a step after which the page is drawn again and looks the same."""
    main = page.locator("#main").element_handle()
    yield
    main.wait_for_element_state("hidden")


def told(page, text):
    expect(page.locator("#toasts")).to_contain_text(text)


def confirm(page, verb):
    button(page.get_by_role("dialog", name="Are you sure?"), verb).click()


def tab_to(page, target):
    expect(target).to_be_visible()
    focused = target.and_(page.locator(":focus"))  # asked in one step, as the page may be drawn again between two
    for _ in range(40):
        page.keyboard.press("Tab")
        if focused.count():
            return expect(target).to_have_css("outline-style", "solid")
    raise AssertionError("Tab never gets there")
