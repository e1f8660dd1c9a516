import zipfile

from playwright.sync_api import expect

from tests.browser.support import TRICKY, box, button, confirm, go, told
from tests.support import automation, moment
from tests.web.support import ok, photo, waiting_run


def test_a_users_day(app, page, api):
    expect(page.get_by_text("Nothing is planned yet")).to_be_visible()

    go(page, "Collections")
    box(page, "Collection name").fill("rooms")
    files = [
        {"name": f"{color}.jpg", "mimeType": "image/jpeg", "buffer": photo(color)} for color in ("teal", "navy", "red")
    ]
    page.get_by_label("Drop photos here").set_input_files(files)
    told(page, "Added 3")
    expect(page.locator(".photos img")).to_have_count(3)

    go(page, "Automations")
    page.get_by_role("link", name="Create your first automation").click()
    box(page, "Name").fill(TRICKY)
    page.get_by_role("radio", name="Live").check()
    button(page, "Add to Accounts").click()
    page.keyboard.type("tiktok:@acme")
    expect(box(page, "Time zone")).to_have_value("Asia/Singapore")
    box(page, "Time").fill("19:00")
    box(page, "Tue").uncheck()
    button(page, "Add to Scripts").click()
    for text in ("Dim the lights", "Try it tonight"):
        button(page, "Add to Slides").click()
        page.keyboard.type(text)
    box(page, "Images").check()
    box(page, "Collection").fill("rooms")
    expect(page.locator("#slots")).to_contain_text("Mon 1 Mar, 19:00Wed 3 Mar, 19:00")
    expect(page.get_by_alt_text("Slide 1", exact=True)).to_have_js_property("naturalWidth", 270)
    button(page, "Create").click()
    expect(page.locator("[data-path=id] .error")).to_contain_text("required")
    expect(box(page, "ID")).to_be_focused()
    page.keyboard.type("sleep")
    button(page, "Create").click()
    told(page, f"Saved {TRICKY}.")

    go(page, "Calendar")
    expect(page.locator(".entry")).to_have_count(6)
    expect(page.locator(".entry").first).to_have_text(f"19:00 Planned {TRICKY}")

    go(page, "Automations")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).not_to_be_checked()
    assert not ok(api.get("/api/automations/sleep"))["live"]
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()

    app.tick()
    (before,) = ok(api.get("/api/review"))["items"]
    go(page, "Review")
    box(page, "Safe zone").check()
    expect(page.locator(".safe-zone").first).to_be_visible()
    box(page, "Caption").fill(TRICKY)
    expect(button(page, "Approve")).to_be_hidden()
    page.get_by_text("Edit slides").click()
    box(page, "Slide 2").fill("No screens after ten")
    button(page, "Save changes").click()
    expect(page.get_by_alt_text("No screens after ten")).to_be_attached()
    images = ok(api.get("/api/collections/rooms/images"))["items"]
    (spare,) = [image for image in images if [image["id"]] not in before["photos"]]
    button(page, "Swap photo 1 of slide 1").click()
    button(page, spare["name"]).click()
    expect(page.get_by_role("dialog")).to_be_hidden()
    app.sandbox.fail("postfast.create", 400)
    expect(page.locator(".run")).to_have_attribute(
        "data-version", (run := ok(api.get(f"/api/runs/{before['id']}")))["version"]
    )
    assert run["photos"][0] == [spare["id"]]
    button(page, "Approve").click()
    expect(page.get_by_text("You are all caught up")).to_be_visible()

    app.tick()
    go(page, "Jobs")
    button(page.get_by_role("region", name="Dead jobs"), "Retry").click()
    told(page, "queued again")
    app.tick()
    assert [(post.content, post.scheduled_at, len(post.media_keys)) for post in app.posts] == [
        (TRICKY, moment("11:00"), 2)
    ]
    go(page, "Calendar")
    expect(page.locator(".entry").first).to_contain_text("19:00 Scheduled")


def test_a_thread_is_copied_downloaded_and_linked(app, page, api):
    run = waiting_run(app, api, accounts=["x:@acme"], content={"scripts": [{"posts": ["First", "Second"]}]})
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"/runs/{run['id']}")
    button(page, "Copy post 2 of 2").click()
    told(page, "Copied")
    assert page.evaluate("navigator.clipboard.readText()") == "Second"
    with page.expect_download() as download:
        page.get_by_role("link", name="Zip").click()
    assert zipfile.ZipFile(download.value.path()).read("post-01.txt") == b"First\n"
    box(page, "Once you have posted it").fill("https://www.tiktok.com/@acme/video/7300000000000000001")
    button(page, "Mark as published").click()
    expect(page.locator(".by-hand .error")).to_contain_text("TikTok")
    box(page, "Once you have posted it").fill("https://x.com/acme/status/1700000000000000001")
    button(page, "Mark as published").click()
    expect(page.get_by_role("link", name="x.com/acme/status")).to_be_visible()
    assert app.run()["status"] == "posted"


def test_a_planned_week_is_approved_at_once_except_what_is_being_edited(app, page, api):
    ok(api.post("/api/automations", json=automation(posting_mode="review")))
    page.goto("/automations")
    box(page, "More for tips").click()
    button(page, "Plan week").click()
    confirm(page, "Plan week")
    told(page, "Planned 7 posts")
    app.tick()
    go(page, "Review")
    box(page, "Post").last.fill("Half a thought")
    box(page, "Select all").check()
    button(page, "Approve selected").click()
    confirm(page, "Approve 6")
    told(page, "Approved 6 of 6")
    expect(box(page, "Post")).to_have_value("Half a thought")
    app.tick()
    assert len(app.posts) == 6


def test_cards_clone_pause_many_and_delete(app, page, api):
    app.apply(automation(), automation("15:00", id="more"))
    page.goto("/automations")
    box(page, "Select all").check()
    button(page, "Pause").click()
    told(page, "Paused 2")
    box(page, "More for more").click()
    button(page, "Delete").click()
    confirm(page, "Delete")
    told(page, "Deleted more")
    box(page, "More for tips").click()
    button(page, "Clone").click()
    button(page.get_by_role("dialog"), "Clone").click()
    told(page, "Cloned")
    assert [(card["id"], card["live"]) for card in ok(api.get("/api/automations"))["items"]] == [
        ("tips", False),
        ("tips-copy", False),
    ]


def test_dropped_files_wait_for_a_name_and_a_bad_one_holds_up_no_other(page, api):
    page.goto("/collections")
    dropped = page.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File(["not a picture"], "broken.jpg"));
            transfer.items.add(new File([new Uint8Array(bytes)], "teal.jpg"));
            return transfer;
        }""",
        list(photo("teal")),
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    expect(page.locator("#upload [name=collection]")).to_be_focused()
    page.keyboard.type("rooms\n")
    told(page, "broken.jpg")
    assert [image["name"] for image in ok(api.get("/api/collections/rooms/images"))["items"]] == ["teal.jpg"]


def test_a_key_is_stored_and_never_shown_then_sign_out(ctx, page, sandbox):
    sandbox.deepl.key = "my-own-secret-key"
    page.goto("/settings")
    button(page, "Replace DeepL").click()
    page.keyboard.type("my-own-secret-key\n")
    told(page, "Stored DEEPL_KEY")
    assert ctx.key("DEEPL_KEY") == "my-own-secret-key"
    assert "my-own-secret-key" not in page.content() + page.request.get("/api/keys").text()
    button(page, "Sign out").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sign in to Slotcast")
    assert page.request.get("/api/status").status == 401
