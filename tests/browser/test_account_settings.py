from playwright.sync_api import expect

from tests.browser.support import box, button


def test_settings_change_for_many_accounts_and_leave_the_rest_alone(app, page):
    app("account", "set", "tiktok:@acme", "--daily-cap", 2, "--group", "old")
    page.goto("/accounts")
    for name in ("tiktok:@acme", "instagram:@acme"):
        page.get_by_label(f"Select {name}").check()
    page.locator("#set-picked").click()
    page.locator("[name=ramp_days]").fill("21")
    page.locator("[name=add_groups]").fill("New ones")
    button(page, "Save").click()
    expect(page.locator("[name=add_groups]")).to_have_attribute("aria-invalid", "true")
    page.locator("[name=add_groups]").fill("New")
    button(page, "Save").click()
    expect(page.get_by_text("Day 1 of 21")).to_have_count(2)
    box(page, "Group").select_option("group:old")
    expect(page.locator("[data-account]")).to_have_count(1)
    expect(page.locator("[data-account]")).to_contain_text("2 posts a day")
    page.locator("[data-set-one]").click()
    page.locator("[name=daily_cap]").fill("")
    button(page, "Save").click()
    expect(page.locator("[data-account]")).not_to_contain_text("2 posts a day")
    assert {each["name"]: each["groups"] for each in app.json("account", "list") if each["ramp_days"]} == {
        "instagram:@acme": ["new"],
        "tiktok:@acme": ["new", "old"],
    }
