import json
from pathlib import Path

import pytest

from slotcast.access import tokens
from tests.posts.support import THREADS, listed, picture
from tests.support import automation, moment
from tests.web.support import client, fields, ok, served


@pytest.fixture
def api(app):
    with served(app.ctx) as url, client(url, app.ctx) as signed_in:
        yield signed_in


def test_the_api_adds_moves_and_cancels(app, api):
    given = {"text": "Hello", "accounts": [THREADS], "at": "2027-03-01T12:00"}
    assert fields(api.post("/api/posts", json=given)) == ["at"]
    form, files = {"post": json.dumps(given | {"timezone": "UTC"})}, {"media": Path(picture("a.jpg")).read_bytes()}
    post = ok(api.post("/api/posts/with-media", data=form, files=files))
    assert api.get(f"/media/{post['media'][0]}").status_code == 200
    ok(api.patch(f"/api/posts/{post['id']}", json={"at": "2027-03-01T13:00Z"}))
    app.tick()
    assert [(each.scheduled_at, len(each.media_keys)) for each in app.posts] == [(moment("13:00"), 1)]
    assert ok(api.put(f"/api/posts/{post['id']}/media"))["media"] == []
    ok(api.post(f"/api/posts/{post['id']}/cancel"))
    assert app.posts == [] and ok(api.get("/api/posts?which=past"))["items"][0]["state"] == "cancelled"


def test_an_uploaded_table_can_name_only_the_files_sent_with_it(app, api):
    on_server = Path(picture("own.jpg")).resolve()
    for name in (on_server, "own.jpg", "../own.jpg"):
        table = {"file": ("posts.csv", f"text,at,account,media\nHello,2027-03-02T09:00Z,{THREADS},{name}")}
        assert fields(api.post("/api/posts/import", files=table)) == ["media"]
    assert ok(api.post("/api/posts/import", files=table | {"media": ("own.jpg", on_server.read_bytes())}))["added"] == 1
    assert "Hello" in api.get("/api/posts/export.csv").text
    exported = {"file": ("posts.zip", api.get("/api/posts/export.zip").content)}
    (row,) = (shown := ok(api.post("/api/posts/import?preview=true", files=exported)))["rows"]
    assert row["outcome"] == "there already" and shown["thumbnails"][row["picture"]].startswith("data:image/jpeg")
    app.apply(automation())
    assert ok(api.post("/api/automations/tips/import", files={"file": "text\nA new tip"}))["added"] == 1


def test_a_person_writes_moves_and_imports_posts_in_a_browser(chromium, app):
    from playwright.sync_api import expect, sync_playwright

    app("account", "list")
    with served(app.ctx) as url, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        headers = {"Authorization": f"Bearer {tokens.create(app.ctx, 'api').secret}"}
        page = browser.new_page(base_url=url, timezone_id="Europe/Rome", extra_http_headers=headers)
        page.context.add_cookies([{"name": "slotcast_zone", "value": "Europe%2FRome", "url": url}])
        page.goto("/posts/new")
        page.check(f"[value='{THREADS}']")
        page.fill("[name=text]", "x" * 501)
        expect(page.locator("#lengths")).to_have_text("Threads 501 / 500")
        page.fill("[name=at]", "2027-03-01T13:00")
        page.click("#save")
        expect(page.locator(".error")).to_contain_text("Threads allows 500")
        page.fill("[name=text]", "<b>Hello</b>")
        page.set_input_files("[name=media]", picture("a.jpg"))
        page.click("#save")
        expect(page.locator(".post")).to_contain_text("<b>Hello</b>")
        page.get_by_role("button", name="Move").click()
        page.fill("#move-form [name=at]", "2027-03-01T14:00")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".post h2")).to_have_text("Today, 14:00")
        app.tick()
        assert [(post.scheduled_at, len(post.media_keys)) for post in app.posts] == [(moment("13:00"), 1)]

        page.goto("/posts/import")
        for day, shown in (
            ("02/03", ".sheet-row:has-text('row 2') .error"),
            ("20/03", ".post:has-text('Imported one')"),
        ):
            Path(name := f"{day[:2]}.csv").write_text(f"text;at;account\nImported one;{day}/2027 09:00;{THREADS}")
            page.set_input_files("[name=file]", name)
            page.get_by_role("button", name="Import").click()
            expect(page.locator(shown)).to_be_visible()
        assert listed(app)[1]["scheduled_for"] == "2027-03-20T08:00:00.000Z"

        page.goto("/posts/import")
        Path("other.csv").write_text(f"Wording,at,account,image\n<b>Mine</b>,2027-03-21 09:00,{THREADS},a.jpg")
        page.set_input_files("[name=media]", "a.jpg")
        page.set_input_files("[name=file]", "other.csv")
        expect(page.locator("#preview .error")).to_contain_text("No column is named text")
        page.select_option("#column-1", "text")
        expect(page.locator(".sheet-row:has(img)")).to_contain_text("Sun 21 Mar 2027 09:00 Europe/Rome")
        page.get_by_role("button", name="Import").click()
        page.get_by_role("link", name="Undo the import").click()
        page.locator("#imports li:has-text('other.csv') button").click()
        page.click("#confirm [value=yes]")
        expect(page.locator("#imports li")).to_have_count(1)
        assert (listed(app)[2]["text"], listed(app)[2]["state"]) == ("<b>Mine</b>", "cancelled")
