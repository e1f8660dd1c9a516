"""Nothing that a person typed or chose is lost: to another tab, a slow or lost reply, or leaving the page."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.support import TRICKY, box, button, confirm, told
from tests.support import automation
from tests.web.support import ok, photo, waiting_run

THREADS, X = "threads:@acme", "x:@acme"


def scripts(*texts):
    return {"scripts": [{"posts": [text]} for text in texts]}


def stored(api):
    return ok(api.get("/api/automations/tips"))["automation"]


def posts(api):
    return ok(api.get("/api/posts"))["items"]


def text_box(page):
    return page.locator("[name=text]")


def lose_reply(page, pattern):
    """The next request is carried out, and the page gets an answer that breaks off."""
    page.route(pattern, lambda route: route.fulfill(response=route.fetch(), body="{"), times=1)


def hold(page, pattern):
    """The next request waits until the function that is returned is called."""
    held = []
    page.route(pattern, lambda route: held.append(route), times=1)

    def release():
        while not held:
            page.wait_for_timeout(20)
        held[0].continue_()

    return release


def files(*colors):
    return [{"name": f"{color}.jpg", "mimeType": "image/jpeg", "buffer": photo(color)} for color in colors]


def photos(api, collection="rooms"):
    return sorted(image["name"] for image in ok(api.get(f"/api/collections/{collection}/images"))["items"])


def script(slide, caption=""):
    return {"slides": [slide], "caption": caption}


MERGES = [  # base, mine, theirs, the result if mine wins each clash, and the clashes
    (["a", "b"], ["a", "b", "m"], ["a", "b", "t"], ["a", "b", "t", "m"], []),
    (["a", "b"], ["a", "b", "n"], ["a", "b", "n"], ["a", "b", "n"], []),
    (["a", "b", "c"], ["a", "b", "C"], ["b", "c"], ["b", "C"], []),
    (["a", "b c"], ["a", "b c d"], ["a", "new", "b c"], ["a", "new", "b c d"], []),
    (["a", "b", "c"], ["c", "a", "b"], ["a", "B", "c"], ["c", "a", "B"], []),
    (["a", "a"], ["a"], ["a", "a", "t"], ["a", "t"], []),
    (["a", "b"], ["a", "m"], ["a", "t"], ["a", "m"], ["[1]"]),
    (["a", "b"], ["a"], ["a", "t"], ["a"], ["[1]"]),
    (["x y", "z"], ["x y m", "z"], ["new", "x y t", "z"], ["new", "x y m", "z"], ["[0]"]),
    ({"accounts": ["a"]}, {"accounts": ["m"]}, {"accounts": ["t"]}, {"accounts": ["t", "m"]}, []),
    ([script("a", "b")], [script("m", "b")], [script("a", "t")], [script("m", "t")], []),
    ([script("a", "b")], [script("m", "n")], [script("a", "t")], [script("m", "n")], ["[0]"]),
    ({"video": {"a": 1}}, {"video": None}, {"video": {"a": 2}}, {"video": None}, ["video"]),
]


def test_lists_merge_by_item(page):
    run = """async ([base, mine, theirs]) => {
        const [{ merge }, clashes] = [await import("/static/merge.js"), []];
        return [merge(base, mine, theirs, (clash) => (clashes.push(clash.path), clash.mine)), clashes];
    }"""
    for *sides, result, clashes in MERGES:
        assert page.evaluate(run, sides) == [result, clashes], sides


def test_combining_keeps_their_script_and_account_and_asks_about_a_real_clash(app, page, api):
    app.apply(automation(content=scripts("One")))
    page.goto("/automations/tips")
    box(page, "Name").fill("Mine")
    box(page, "Posts 1").fill("One, edited")
    button(page, "Add to Accounts").click()
    page.keyboard.type("bluesky:@acme")
    app.apply(automation(name=TRICKY, accounts=[THREADS, X], content=scripts("One", "Two")))
    button(page, "Save").click()
    button(page, "Combine with mine").click()
    expect(page.locator("#trouble").get_by_role("radiogroup")).to_have_count(1)
    button(page, "Combine").click()
    expect(box(page, "Name").last).to_have_value("Mine")
    page.get_by_role("radiogroup", name="Name").get_by_label(f"Theirs: {TRICKY}").check()
    button(page, "Combine").click()
    button(page, "Save").click()
    told(page, "Saved")
    saved = stored(api)
    assert (saved["name"], saved["accounts"]) == (TRICKY, [THREADS, X, "bluesky:@acme"])
    assert [each["posts"] for each in saved["content"]["scripts"]] == [["One, edited"], ["Two"]]


def test_an_automation_outlives_its_deletion_a_lost_reply_and_typing_during_a_save(app, page, api):
    app.apply(automation())
    page.goto("/automations/tips")
    box(page, "Name").fill("First")
    app("automation", "delete", "tips")
    button(page, "Save").click()
    lose_reply(page, "**/api/automations")
    button(page, "Keep it as a new one").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    box(page, "Name").fill("Second")
    release = hold(page, "**/api/automations")
    button(page, "Create").click()
    box(page, "Name").fill("Third")
    release()
    expect(page.locator("#progress")).to_contain_text("not saved yet")
    assert stored(api)["name"] == "Second"
    lose_reply(page, "**/api/automations/tips")
    button(page, "Save").click()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    button(page, "Save").click()
    told(page, "Saved Third")


@pytest.mark.parametrize("again", ["Hello", "Hello, mended"])
def test_publishing_again_after_a_lost_reply_gives_one_post(page, api, again):
    page.goto("/posts/new")
    page.fill("[name=accounts]", THREADS)
    page.get_by_text("Now", exact=True).click()
    lose_reply(page, "**/api/posts")
    for text, then in (("Hello", ".error"), (again, ".post")):
        text_box(page).fill(text)
        page.click("#save")
        confirm(page, "Publish now")
        expect(page.locator(then)).to_be_visible()
    assert [post["text"] for post in posts(api)] == [again]


def test_a_typo_mended_in_a_stale_tab_does_not_schedule_the_post_again(page, api):
    post = ok(api.post("/api/posts", json={"text": "Helo", "accounts": [THREADS, X], "at": "2027-03-02T09:00Z"}))
    page.goto(f"/posts/{post['id']}")
    ok(api.patch(f"/api/posts/{post['id']}", json={"accounts": [THREADS], "draft": True}))
    text_box(page).fill("Hello")
    button(page, "Schedule").click()
    button(page, "Combine with mine").click()
    release = hold(page, f"**/api/posts/{post['id']}")
    button(page, "Save draft").click()
    text_box(page).fill("Hello there")
    release()
    expect(page.locator("#progress")).to_contain_text("not saved yet")
    button(page, "Save draft").click()
    expect(page.locator(".post")).to_contain_text("Hello there")
    assert [(each["accounts"], each["draft"]) for each in posts(api)] == [([THREADS], True)]


def test_words_typed_during_a_save_in_review_stay(app, page, api):
    run = waiting_run(app, api)
    page.goto("/review")
    words = page.locator("[data-edit] textarea").first
    words.fill("First")
    release = hold(page, f"**/api/runs/{run['id']}")
    button(page, "Save changes").click()
    words.fill("First and second")
    release()
    told(page, "not saved yet")
    expect(words).to_have_value("First and second")
    button(page, "Save changes").click()
    told(page, "Saved.")
    assert ok(api.get(f"/api/runs/{run['id']}"))["posts"] == ["First and second"]


def test_every_problem_of_a_form_stands_beside_its_field(page):
    for path, press, names in (
        ("/posts/new", "Schedule", "text accounts at"),
        ("/collections", "Add asset", "name file"),
    ):
        page.goto(path)
        for _ in range(2):
            button(page, press).click()
            for name in names.split():
                expect(page.locator(f".field:has([name={name}][aria-invalid]) .error")).to_have_count(1)
        expect(page.locator(f"[name={names.split()[0]}][aria-invalid]")).to_be_focused()


def test_pictures_chosen_later_join_those_of_a_post(page):
    page.goto("/posts/new")
    for color in ("teal", "navy"):
        page.set_input_files("[name=media]", files(color))
    expect(page.locator("#attached img")).to_have_count(2)


def test_no_photo_is_lost_to_a_second_choice_a_lost_reply_or_leaving(page, api):
    page.goto("/collections")
    box(page, "Collection name").fill("rooms")
    chooser = page.get_by_label("Drop photos here")
    lose_reply(page, "**/images?*")
    chooser.set_input_files(files("teal", "navy"))
    expect(button(page, "Try again")).to_be_visible()
    release = hold(page, "**/images?*")
    button(page, "Try again").click()
    chooser.set_input_files(files("red"))
    release()
    told(page, "Added 2")
    assert photos(api) == ["navy.jpg", "red.jpg", "teal.jpg"]

    asked = []
    page.wait_for_load_state()
    page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    hold(page, "**/images?*")
    chooser.set_input_files(files("gold", "pink"))
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Posts").click()
    told(page, "gold.jpg, pink.jpg")
    assert asked == ["beforeunload"]


@pytest.mark.parametrize("how", ["dropped", "chosen"])
def test_a_folder_is_added_under_its_own_name(page, api, how):
    Path("Trip/day two").mkdir(parents=True)
    for name, data in {"teal.jpg": photo("teal"), "day two/navy.jpg": photo("navy"), ".DS_Store": b"x"}.items():
        Path("Trip", name).write_bytes(data)
    page.goto("/collections")
    if how == "chosen":
        with page.expect_file_chooser() as chooser:
            button(page, "Choose a folder").click()
        chooser.value.set_files("Trip")
    else:
        session = page.context.new_cdp_session(page)
        data = {"items": [], "files": [str(Path("Trip").resolve())], "dragOperationsMask": 1}
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, "x": 600, "y": 300, "data": data})
    expect(page.locator("#toasts p")).to_have_text("Added 2 of your photos.")
    assert photos(api, "Trip") == ["navy.jpg", "teal.jpg"]
