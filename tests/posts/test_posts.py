import subprocess
from pathlib import Path

import pytest

from slotcast.actions import review
from slotcast.actions.one_offs import posts
from slotcast.providers.postfast import PostFast
from slotcast.render.video import _find_ffmpeg
from slotcast.sandbox import Drop
from slotcast.support.errors import ConflictError
from slotcast.views import calendar
from tests.posts.support import BLUESKY, THREADS, add, listed, opened, picture, published, uploads
from tests.support import automation, moment, require
from tests.web.support import client, served


def test_a_post_goes_to_each_account_at_its_time_once(each_database, app):
    id_ = add(app, "--timezone", "Europe/Rome", at="2027-03-01 13:00", accounts=(THREADS, BLUESKY))
    app.tick()
    assert app.times == [moment("12:00")] * 2
    assert "was handed to PostFast" in app("why", id_)
    app.run_until("12:10")
    assert [post.content for post in published(app)] == ["Hello there"] * 2
    assert (listed(app)[0]["state"], app.run()["automation_id"]) == ("published", None)
    for command in (["cancel"], ["publish"], ["move", "--at", "2027-03-02T12:00Z"]):
        assert "Too late" in app("post", command[0], id_, *command[1:], fails=True)


def test_a_post_far_ahead_is_handed_over_a_week_before(app):
    add(app, at="2027-03-12T12:00Z")
    app.at("11:55", day=4)
    app.tick()
    assert app.posts == []
    app.at("12:01", day=4)
    app.tick()
    assert app.times == [moment("12:00", day=11)]


def test_publishing_again_does_not_delay_a_post_that_is_on_its_way(app):
    id_ = add(app)
    for _ in range(2):
        app("post", "publish", id_)
        app.tick()
    assert len(app.sandbox.calls("postfast.create")) == 1


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--at", "2027-03-01T10:00Z"], "in the past"),
        (["--at", "2027-03-02 10:00"], "give a timezone"),
        (["--at", "03/04/2027 10:00Z"], "--date-order"),
        (["--at", "2027-03-02T10:00Z", "--now"], "only one"),
        (["--timezone", "Rom"], "not a time zone"),
        (["--text", "x" * 501], "Threads allows 500"),
        (["--text", " "], "is empty"),
        (["--idea", "sleep"], "not both"),
        (["--account", "instagram:@acme"], "needs an image"),
        (["--account", "Threads:@ACME"], "twice"),
        (["--first-comment", "x" * 501], "the first comment is 501"),
        (["--media", "broken.jpg"], "not a picture"),
        (["--option", "board"], "not an option"),
        (["--next-slot", "nothing"], "no automation"),
    ],
)
def test_a_bad_post_is_refused_and_leaves_nothing(app, arguments, said):
    Path("broken.jpg").write_text("no")
    text = [] if "--text" in arguments else ["--text", "Hello"]
    assert said in app("post", "add", *text, "--account", THREADS, *arguments, fails=True)
    assert listed(app) == []


def test_the_daily_limit_counts_automations_and_other_posts(app):
    app.apply(automation("13:00", "14:00", "15:00", "16:00", "17:00", accounts=["x:@acme"]))
    first = add(app, accounts=["x:@acme"])
    another = ["post", "add", "--text", "More", "--account", "x:@acme"]
    assert "7 posts on Mon 2027-03-01 (5 from automations)" in app(*another, "--at", "2027-03-01T18:00Z", fails=True)
    app(*another, "--next-slot", "tips")
    app("post", "move", first, "--at", "2027-03-01T19:00Z")


def test_the_same_post_is_not_added_twice(app):
    add(app)
    again = app("post", "add", "--text", "Hello there", "--account", THREADS, "--at", "2027-03-01T12:00Z", fails=True)
    assert "already gets this text" in again


def test_move_edit_cancel_and_publish_replace_what_postfast_holds(each_database, app):
    id_ = add(app)
    app.tick()
    assert "Nothing changed" in app("post", "move", id_, "--at", "2027-03-01T12:00Z")
    assert "Withdrew" in app("post", "move", id_, "--at", "2027-03-01T11:30Z")
    app.tick()
    assert app.times == [moment("11:30")]
    app("post", "edit", id_, "--text", "Reworded", "--first-comment", "More")
    app.tick()
    assert [(post.content, post.first_comment) for post in app.posts] == [("Reworded", "More")]
    app("post", "cancel", id_)
    app.tick()
    assert app.posts == []
    assert "brings it back" in app("post", "edit", id_, "--text", "No", fails=True)
    app("post", "publish", id_)
    app.run_until("12:10")
    (post,) = published(app)
    assert post.scheduled_at < moment("10:45")


@pytest.mark.parametrize("change", [["cancel"], ["move", "--at", "2027-03-01T11:30Z"], ["publish"]])
@pytest.mark.parametrize("reply_lost", [False, True])
def test_a_change_while_the_worker_is_sending_never_posts_twice(app, monkeypatch, change, reply_lost):
    id_, create = add(app), PostFast.create

    def interrupted(self, post):
        monkeypatch.setattr(PostFast, "create", create)
        app("post", change[0], id_, *change[1:])
        return create(self, post)

    monkeypatch.setattr(PostFast, "create", interrupted)
    if reply_lost:
        app.sandbox.fail("postfast.create", Drop(after=True), times=1)
    app.run_until("12:10")
    times = [post.scheduled_at for post in published(app)]
    assert len(times) == (change != ["cancel"]) and all(time <= moment("11:30") for time in times)


def test_a_draft_waits_and_can_be_edited_in_review(app):
    id_ = add(app, "--draft")
    review.edit(app.ctx, id_, review.RunEdit(posts=["From the review"]))
    with pytest.raises(ConflictError, match="your own words"):
        review.regenerate(app.ctx, id_)
    app.tick()
    assert app.posts == []
    app("runs", "approve", id_)
    app.tick()
    assert [(post.content, post.scheduled_at) for post in app.posts] == [("From the review", moment("12:00"))]


def test_an_idea_stays_a_draft_until_a_person_has_seen_it(app):
    id_ = add(app, "--idea", "Why naps backfire", "--media", picture("a.jpg"), text=None, accounts=["instagram:@acme"])
    assert "not written" in app("post", "publish", id_, fails=True)
    app.tick()
    (draft,) = listed(app)
    assert draft["state"] == "draft" and draft["text"] and app.posts == []
    assert any("Ready for review" in message for message in app.messages)
    assert "has changed" in app("post", "schedule", id_, "--version", "00000000", fails=True)
    app("post", "schedule", id_, "--version", draft["version"])
    app.tick()
    assert [(post.content, len(post.media_keys)) for post in app.posts] == [(draft["text"], 1)]


@pytest.mark.parametrize("undo", [None, ["post", "cancel"], ["runs", "reject"], ["post", "move"]])
def test_a_post_takes_a_slot_and_gives_it_back(each_database, app, undo):
    app.apply(automation("11:00", "12:00", "13:00"))
    app.tick()  # 11:00 is written, so it is not free
    first, second = (add(app, "--next-slot", "tips", text=text, at=None, accounts=()) for text in ("One", "Two"))
    assert [post["id"] for post in listed(app)] == [first, second]
    if undo:
        app(*undo, first, *(["--at", "2027-03-02T09:00Z"] if "move" in undo else []))
    app.run_until("13:10", every=moment("10:10") - moment("10:00"))
    out = [(post.scheduled_at, post.content[:3]) for post in published(app)]
    assert out == [(moment("11:00"), "Tip"), (moment("12:00"), "Tip" if undo else "One"), (moment("13:00"), "Two")]


def test_pause_all_holds_near_and_far_posts_and_resume_reopens_them(each_database, app):
    add(app), add(app, at="2027-03-11T12:00Z")
    app("post", "cancel", add(app, text="Unwanted"))
    app.tick()
    app("pause-all")
    assert app.posts == []
    assert "Everything is paused" in app("post", "add", "--text", "a", "--account", THREADS, "--now", fails=True)
    app("resume-all")
    app.tick()
    assert app.times == [moment("12:00")]
    app("pause-all")
    app.at("12:30", day=3)
    app.tick()
    assert app.posts == []
    app("resume-all")
    app.tick()
    assert app.times == [moment("12:00", day=10)]


def test_a_paused_account_gets_nothing_until_it_is_resumed(app):
    add(app, accounts=(THREADS, BLUESKY)), add(app, text="Alone", accounts=[BLUESKY])
    app.tick()
    app("account", "pause", BLUESKY)
    assert [post.platform for post in app.posts] == ["threads"]
    app("account", "resume", BLUESKY)
    app.tick()
    assert sorted(post.platform for post in app.posts) == ["bluesky", "bluesky", "threads"]


def test_a_post_that_is_too_late_waits_for_a_person(app):
    id_ = add(app)
    app.at("14:00")
    app.tick()
    assert app.posts == [] and any("Not posted" in message for message in app.messages)
    app("post", "publish", id_)
    app.tick()
    assert len(app.posts) == 1


def test_the_calendar_shows_posts_by_account_before_they_are_sent(each_database, app):
    id_ = add(app, at="2027-03-15T12:00Z")
    add(app, at="2027-03-15T12:00Z", accounts=[BLUESKY])
    (entry,) = calendar.entries(app.ctx, moment("00:00"), moment("00:00", 21), calendar.Filter(account=THREADS), 10)
    assert (entry.run_id, entry.accounts, entry.text, entry.state) == (id_, [THREADS], "Hello there", "planned")


def test_pictures_are_upright_bare_and_whole_on_each_platform(app):
    media = ["--media", picture("tall.jpg", (4000, 2000), turned=True), "--media", picture("wide.png")]
    add(app, *media, accounts=[THREADS, "instagram:@acme", "tiktok:@acme"])
    app.tick()
    sent = {post.platform: uploads(app, post) for post in app.posts}
    assert {platform: [opened(data).size for data in files] for platform, files in sent.items()} == {
        "threads": [(1024, 2048), (1200, 900)],
        "instagram": [(1080, 1350), (1080, 1350)],
        "tiktok": [(960, 1920), (1200, 900)],
    }
    assert not any(b"SecretCamera" in data for files in sent.values() for data in files)
    assert opened(sent["instagram"][0]).getpixel((850, 20))[0] > 240  # the red corner, turned and not cropped


def test_a_video_loses_its_metadata_and_is_checked_for_length(app):
    require(_find_ffmpeg(), "FFmpeg")
    for name, seconds in (("clip.mov", 4), ("short.webm", 1)):
        source = ["-f", "lavfi", "-i", f"testsrc=d={seconds}:s=64x64:r=5", "-metadata", "title=SecretPlace"]
        subprocess.run([_find_ffmpeg(), "-loglevel", "error", *source, name], check=True)
    assert "TikTok needs 3" in app("post", "add", "--media", "short.webm", "--account", "tiktok:@acme", fails=True)
    add(app, "--media", "clip.mov", accounts=["tiktok:@acme", "youtube:@acme"])
    app.tick()
    videos = [data for post in app.posts for data in uploads(app, post)]
    assert len(videos) == 2 and all(b"avc1" in data and b"SecretPlace" not in data for data in videos)
    assert len(list(Path("home/media").rglob("*.mp4"))) == 1


def test_the_review_pages_show_a_draft_with_its_media_and_accounts(app):
    id_ = add(app, "--draft", "--media", picture("a.jpg"))
    with served(app.ctx) as url, client(url, app.ctx) as browser:
        for path in ("/review", f"/runs/{id_}"):
            html = browser.get(path).text
            assert listed(app)[0]["media"][0] in html and "<b>Threads</b> @acme" in html and "/approve" in html
        assert "One-off post" in browser.get("/").text


def test_another_owner_cannot_reach_a_post(app):
    id_ = add(app)
    app("owner", "add", "other")
    assert "no post" in app("post", "cancel", id_, "--owner", "other", fails=True)
    assert posts.cancel(app.ctx, [id_]).notes
