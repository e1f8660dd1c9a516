"""From an automation to a post on a profile, with no PostFast in between."""

from datetime import timedelta

import pytest
from hypothesis import given, settings, strategies
from PIL.PdfParser import PdfParser

from slotcast.sandbox import Drop, Hold, RateLimit, Sandbox, Status
from slotcast.support import clock
from slotcast.worker.loop import Worker
from tests.linkedin.support import (
    ADA,
    alerts,
    client_of,
    connect,
    prepare,
    publish,
    saying,
    slideshow,
    statuses,
    tick_at,
)
from tests.support import moment

TRICKY = r"Five habits (tested) #sleep @you <3 *a_b* ~[c]{d}| \n"


def test_a_post_is_held_until_its_time_and_needs_no_postfast(no_postfast, each_database, app, linkedin):
    prepare(app, saying(TRICKY, "More (here): https://example.com/a_b"))
    assert (app.run()["status"], statuses(app)) == ("posted", {ADA: "scheduled"})
    tick_at(app, "10:59:00")
    assert not linkedin.posts
    tick_at(app, "10:59:59.5")
    (post,) = linkedin.posts
    assert (post.content, post.comments) == (TRICKY, ["More (here): https://example.com/a_b"])
    assert post.published_at >= moment("11:00")
    assert app.run()["publications"][0]["platform_post_id"] == post.id
    assert statuses(app) == {ADA: "published"}
    assert ADA in app("account", "list") and "failed" not in app("doctor")
    assert "POSTFAST" not in app("why", "tips")
    assert not alerts(app) and not app.sandbox.calls("postfast.*")


def test_any_text_arrives_whole():
    with Sandbox() as sandbox:
        stand_in = sandbox.linkedin
        stand_in.duplicate_window, stand_in.daily_posts = timedelta(), 10_000
        client = client_of(stand_in)

        @given(strategies.text("\\|{}@[]()<>#*_~ a\né😀", min_size=1, max_size=30))
        @settings(max_examples=40)
        def arrives(text):
            publish(*client, text)
            assert stand_in.posts[-1].content == text

        arrives()


def test_hashtags_link_and_any_other_hash_is_text(sandbox):
    stand_in, text = sandbox.linkedin, "#Sleep tip #1 in C# # (#5am) https://a.com/#top a.com/b#c\n#睡眠 #été"
    publish(*client_of(stand_in), text)
    (post,) = stand_in.posts
    assert (post.content, post.hashtags) == (text, ["#Sleep", "#5am", "#睡眠", "#été"])


def test_one_slide_is_a_picture_and_several_are_a_pdf_uploaded_ahead(app, linkedin):
    prepare(app, slideshow("One"), slideshow("One", "Two", "Three", id="three"))
    assert len(app.sandbox.calls("linkedin.put*")) == 2
    linkedin.duplicate_window = timedelta()
    tick_at(app, "11:00")
    document, picture = sorted(media for post in linkedin.published() for media in post.media)
    assert (picture.kind, picture.alt, document.kind) == ("picture", "One", "document")
    assert len(PdfParser(buf=document.data).pages) == 3


def test_a_late_post_waits_for_its_image_to_be_processed(app, linkedin):
    app.apply(slideshow("One"))
    linkedin.processing_seconds = 1.5
    tick_at(app, "11:01")
    assert [call.status for call in app.sandbox.calls("linkedin.create")][:1] == [400]
    assert len(linkedin.posts) == 1 and not alerts(app)


def test_what_linkedin_cannot_take_is_refused_when_saved(app, linkedin):
    assert "allows 1,250" in app.apply(saying(comment="a" * 1251), fails=True)
    assert "no first comment" in app.apply(saying(comment="Hi", accounts=["linkedin:@acme"]), fails=True)


def test_a_video_goes_out(app, linkedin):
    prepare(app, slideshow("One", video={"seconds_per_slide": 3}))
    tick_at(app, "11:00")
    assert [each.kind for post in linkedin.published() for each in post.media] == ["video"]


@pytest.mark.parametrize(
    "command",
    [
        ("automation", "pause", "tips"),
        ("runs", "skip", "tips"),
        ("account", "pause", ADA),
        ("pause-all",),
        ("linkedin", "disconnect", "ada-lovelace"),
    ],
)
def test_a_held_post_can_be_stopped(app, linkedin, command):
    prepare(app)
    app.at("10:59:59")
    assert ("Stopped" if "disconnect" in command else "Withdrew") in app(*command)
    tick_at(app, "11:00")
    assert not app.sandbox.calls("linkedin.create")


def test_an_edit_replaces_the_held_post_and_can_move_it_earlier(app, linkedin):
    prepare(app)
    prepare(app, saying("Better", at="10:50"))
    tick_at(app, "10:50")
    assert [post.content for post in linkedin.posts] == ["Better"]
    tick_at(app, "11:00")
    assert len(linkedin.posts) == 1


def test_a_pause_during_the_request_says_that_it_came_too_late(app, linkedin):
    prepare(app)
    said = []
    app.sandbox.fail("linkedin.create", Hold(callback=lambda: said.append(app("automation", "pause", "tips"))))
    tick_at(app, "11:00")
    assert "too late" in said[0]
    assert (app.run()["status"], statuses(app)) == ("posted", {ADA: "published"})
    assert ["Too late" in text for text in alerts(app)] == [True]


def test_a_bounded_worker_stays_only_for_a_post_that_the_next_call_would_miss(app, linkedin):
    prepare(app)
    app.at("10:57")
    Worker(app.ctx).drain()
    assert clock.now() < moment("10:58")
    app.at("10:59:57")
    Worker(app.ctx).drain()
    assert len(linkedin.posts) == 1


def test_postfast_being_down_holds_up_only_its_own_accounts(app, linkedin):
    app.sandbox.fail("postfast.*", 503, times=None)
    prepare(app, saying(accounts=["threads:@acme", ADA]))
    tick_at(app, "11:00")
    assert len(linkedin.posts) == 1 and not app.posts
    app.sandbox.clear()
    tick_at(app, "11:05")
    assert statuses(app) == {ADA: "published", "threads:@acme": "scheduled"}
    assert len(linkedin.posts) == len(app.posts) == 1


def test_a_missing_postfast_key_fails_only_its_own_accounts(no_postfast, app, linkedin):
    prepare(app, saying(accounts=["threads:@acme", ADA]))
    tick_at(app, "11:00")
    assert statuses(app) == {ADA: "published", "threads:@acme": "failed"}
    assert ["POSTFAST_API_KEY is not set" in text for text in alerts(app)] == [True]


@pytest.mark.parametrize("status", [401, 403])
def test_a_refused_token_disconnects_with_one_alert_and_spares_postfast(app, linkedin, status):
    prepare(app, saying(accounts=["threads:@acme", ADA]), saying("Other", id="other"))
    app.sandbox.fail("linkedin.create", status, times=None)
    tick_at(app, "11:00")
    assert ["linkedin connect" in text for text in alerts(app)] == [True]
    assert app.json("linkedin", "list")["members"][0]["fault"]
    app.sandbox.clear()
    connect(linkedin.token())
    app.tick()
    assert sorted(post.content for post in linkedin.posts) == ["Hello", "Other"]
    assert len(app.posts) == 1


def test_a_rate_limit_waits_and_an_edit_still_counts_meanwhile(app, linkedin):
    prepare(app)
    app.sandbox.fail("linkedin.create", RateLimit(600))
    tick_at(app, "11:00")
    tick_at(app, "11:09")
    assert statuses(app) == {ADA: "scheduled"} and len(app.sandbox.calls("linkedin.create")) == 1
    assert ["Running late" in text for text in alerts(app)] == [True]
    prepare(app, saying("Better"))
    tick_at(app, "11:11")
    assert [post.content for post in linkedin.posts] == ["Better"]


def test_a_post_is_not_published_past_max_late_minutes(app, linkedin):
    prepare(app)
    tick_at(app, "12:01")
    assert not linkedin.posts and app.run()["status"] == "failed"
    assert ["max_late_minutes" in text for text in alerts(app)] == [True]


@pytest.mark.parametrize("fault", [403, Status(500, after=True), Drop(after=True)])
def test_a_failed_comment_repeats_nothing_and_leaves_the_account_connected(app, linkedin, fault):
    prepare(app, saying(comment="First!"))
    app.sandbox.fail("linkedin.comment", fault)
    tick_at(app, "11:00")
    tick_at(app, "11:30")
    assert len(linkedin.posts) == len(app.sandbox.calls("linkedin.comment")) == 1
    assert statuses(app) == {ADA: "published"} and not app.json("linkedin", "list")["members"][0]["fault"]
    assert ["First!" in text for text in alerts(app)] == [True]


def test_a_rate_limited_comment_follows_later(app, linkedin):
    prepare(app, saying(comment="First!"))
    app.sandbox.fail("linkedin.comment", RateLimit(60))
    tick_at(app, "11:00")
    tick_at(app, "11:02")
    assert [post.comments for post in linkedin.posts] == [["First!"]] and not alerts(app)


def test_a_one_off_post_with_a_comment_can_be_moved_earlier(no_postfast, app, linkedin):
    app("post", "add", "--text", "Once", "--first-comment", "Hi", "--account", ADA, "--at", "2027-03-01T12:00:00Z")
    app.tick()
    assert statuses(app) == {ADA: "scheduled"}
    app("post", "move", app.run()["id"], "--at", "2027-03-01T11:00:00Z")
    app.tick()
    tick_at(app, "11:00")
    assert [(post.content, post.comments) for post in linkedin.posts] == [("Once", ["Hi"])]
    tick_at(app, "12:00")
    assert len(app.sandbox.calls("linkedin.create")) == 1
