"""Writing once for every network."""

from datetime import timedelta

import pillow_heif
import pytest
from playwright.sync_api import expect

from tests.browser.support import TRICKY, box, button, confirm
from tests.direct.conftest import keyring  # noqa: F401
from tests.direct.support import Founder
from tests.posts.support import picture
from tests.support import automation
from tests.web.support import ok

LONG = " ".join(f"Sentence {number} tells how we shipped the scheduler in a week." for number in range(8))


def the_post(api):
    (post,) = ok(api.get("/api/posts"))["items"]
    return post


def saved(page):
    page.click("#save")
    expect(page.locator(".post")).to_be_visible()


@pytest.mark.parametrize("width", [390, 1280])
def test_a_long_text_becomes_a_thread_here_and_other_words_there(app, page, width):
    x, bluesky, linkedin = (Founder(app, platform) for platform in ("x", "bluesky", "linkedin"))
    page.set_viewport_size({"width": width, "height": 844})
    page.goto("/posts/new")
    for each in (x, bluesky, linkedin):
        page.check(f"[value='{each.name}']")
    page.fill("[name=text]", LONG)
    expect(page.locator("#lengths [data-state=failed]")).to_have_text(
        [f"X {len(LONG)} / 280", f"Bluesky {len(LONG)} / 300"]
    )
    page.set_input_files("[name=media]", picture("a.jpg"))
    box(page, "Alt text of picture 1").fill(TRICKY)
    button(page, "Split into 2 posts for X").click()
    button(page, "Reword for Bluesky").click()
    page.fill("[name=at]", "2027-03-01T19:00")
    page.click("#save")
    expect(box(page, "Text for Bluesky")).to_have_attribute("aria-invalid", "true")
    box(page, "Text for Bluesky").fill(TRICKY)
    expect(page.get_by_role("article", name="Bluesky").locator(".chain p")).to_have_text(TRICKY)
    expect(box(page, "Text for Bluesky")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    saved(page)
    x.gets_ready()
    x.wait()
    assert [" ".join(chain) for chain in x.chains] == [LONG] and len(x.chains[0]) == 2
    assert (bluesky.chains, linkedin.chains) == ([[TRICKY]], [[LONG]])
    assert [each.alt for each in bluesky.stand_in.published()[0].media] == [TRICKY]


def test_pictures_are_added_removed_and_moved_through_a_saved_thread(app, page, api):
    pillow_heif.register_heif_opener()
    page.goto("/posts/new")
    page.fill("[name=accounts]", Founder(app, "bluesky").name)
    page.fill("[name=text]", "One")
    for number, name in enumerate(("a.jpg", "b.heic", "c.jpg"), 1):
        page.set_input_files("[name=media]", picture(name, (400 + number, 300)))
        box(page, f"Alt text of picture {number}").fill(name)
    expect(page.locator("#attached img").nth(1)).to_have_js_property("complete", True)
    expect(page.locator("#attached img").nth(1)).not_to_have_js_property("naturalWidth", 0)
    button(page, "Add to thread").click()
    page.keyboard.type("Two")
    page.fill("[name=at]", "2027-03-01T19:00")
    saved(page)
    expect(page.locator(".post")).to_contain_text("A thread of 2 posts")
    first = the_post(api)
    a, b, _ = first["media"]

    page.goto(f"/posts/{first['id']}")
    button(page, "Remove picture 3").click()
    button(page, "Move picture 2 earlier").click()
    button(page, "Move picture 2 later").click()
    box(page, "Add pictures or a video to post 2").set_input_files(picture("d.jpg"))
    saved(page)
    post = the_post(api)
    assert (post["media"], post["reply_media"][0][0], len(post["reply_media"][0])) == ([b], a, 2)
    assert (post["replies"], post["alts"]) == (["Two"], ["b.heic", "a.jpg", ""])


def test_a_post_for_an_automations_slot_is_counted_for_its_accounts(app, page):
    app.apply(automation())
    page.goto("/posts/new")
    page.get_by_text("Next free slot").click()
    page.fill("[name=text]", "Hello")
    expect(page.locator("#lengths")).to_have_text("Threads 5 / 500")


def test_a_draft_loses_its_time_and_a_waiting_post_its_typo(app, page, api):
    given = {"text": "Helo", "accounts": ["threads:@acme"], "at": "2027-03-02T09:00Z", "draft": True}
    path = f"/posts/{ok(api.post('/api/posts', json=given))['id']}"
    page.goto(path)
    page.fill("[name=at]", "")
    saved(page)
    assert the_post(api)["scheduled_for"] is None

    page.goto(path)
    page.get_by_text("Now", exact=True).click()
    page.click("#save")
    confirm(page, "Publish now")
    expect(page.locator(".post")).to_be_visible()
    app.traveller.shift(timedelta(seconds=20))
    page.goto(path)
    page.fill("[name=text]", "Hello")
    saved(page)
    app.tick()
    assert [post.content for post in app.posts] == ["Hello"]


def test_a_thread_is_edited_and_approved_in_review(app, page):
    founder = Founder(app, "bluesky")
    founder.writes("One", "Two", posting_mode="review")
    founder.tick("10:40")
    page.goto("/review")
    box(page, "Post 1 of 2").fill("")
    button(page, "Add to thread").click()
    page.keyboard.type("Three")
    button(page, "Save changes").click()
    expect(box(page, "Post 2 of 2")).to_have_value("Three")
    button(page, "Approve").click()
    expect(page.locator(".run")).to_have_count(0)
    founder.gets_ready()
    founder.wait()
    assert founder.chains == [["Two", "Three"]]
