"""Finding things as a person would."""

from playwright.sync_api import expect

TRICKY = "Q&A <b>{{ 7*7 }}"


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def box(scope, label):
    return scope.get_by_label(label, exact=True)


def go(page, tab):
    page.get_by_role("navigation", name="Main").get_by_role("link", name=tab).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(tab)
    page.wait_for_load_state()


def told(page, text):
    expect(page.locator("#toasts")).to_contain_text(text)


def confirm(page, verb):
    button(page.get_by_role("dialog", name="Are you sure?"), verb).click()


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return expect(target).to_have_css("outline-style", "solid")
    raise AssertionError("Tab never gets there")
