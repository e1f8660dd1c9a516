from datetime import timedelta

import httpx
import pytest
import time_machine

from slotcast.providers.errors import RateLimited
from slotcast.providers.postfast import PostFast
from slotcast.providers.postfast_shapes import NewPost
from slotcast.sandbox import Sandbox
from slotcast.support.clock import iso
from slotcast.support.errors import PermanentError
from tests.providers.support import later, movie, new_post, picture, postfast


@pytest.fixture(scope="module")
def http():
    with httpx.Client(trust_env=False) as client:
        yield client


def send(sandbox, http, method, path, **request):
    return http.request(method, sandbox.postfast.url + path, headers={"pf-api-key": sandbox.postfast.key}, **request)


@pytest.mark.parametrize(
    ("in_post", "on_top", "named"),
    [
        ({"status": "DRAFT"}, {}, "status"),
        ({}, {"idempotencyKey": "1"}, "idempotencyKey"),
        ({}, {"controls": {"tiktokTitle": "Not for X"}}, "tiktokTitle"),
        ({}, {"status": "DRAFT"}, "scheduledAt"),
        ({"scheduledAt": "2999-01-01T08:00:00+08:00"}, {}, "YYYY"),
        ({"scheduledAt": "2999-01-01T00:00:00.000Z"}, {}, "1 year"),
        ({"mediaItems": [{"key": "image/a.jpg", "type": "IMAGE", "sortOrder": 0}]}, {}, "never uploaded"),
    ],
)
def test_what_the_real_service_would_drop_is_refused(sandbox, http, in_post, on_top, named):
    post = {"socialMediaId": sandbox.postfast.account("x").id, "content": "Hi", "scheduledAt": iso(later())}
    answer = send(sandbox, http, "POST", "/social-posts", json={"posts": [post | in_post], **on_top})
    assert (answer.status_code, sandbox.postfast.posts) == (400, [])
    assert named in answer.json()["message"]


@pytest.mark.parametrize("query", ["socialMediaId=1", "ids=", "ids=7", "limit=51", "page=-1", "statuses=LIVE"])
def test_bad_queries_are_refused(sandbox, http, query):
    assert send(sandbox, http, "GET", f"/social-posts?{query}").status_code == 400


def test_storage_wants_the_signed_type_and_no_key(sandbox, http):
    wanted = {"contentType": "image/jpeg", "count": 1}
    link = send(sandbox, http, "POST", "/file/get-signed-upload-urls", json=wanted).json()[0]["signedUrl"]
    jpeg = {"Content-Type": "image/jpeg"}
    tries = [jpeg | {"pf-api-key": sandbox.postfast.key}, {"Content-Type": "image/png"}, jpeg]
    assert [http.put(link, content=picture(), headers=headers).status_code for headers in tries] == [400, 403, 200]


@pytest.mark.parametrize(
    ("platform", "fits", "over"),
    [
        ("x", "語" * 140, "語" * 141),
        ("x", "a" * 256 + " https://example.com/" + "b" * 99, "a" * 257 + " example.com"),
        ("x", "👨‍👩‍👧‍👦" * 140, "👍🏽" * 141),
        ("threads", "語" * 496 + "🔥", "a" * 495 + "🔥🔥"),
        ("bluesky", "कि" * 300, "a" * 301),
        ("bluesky", "👨‍👩‍👧‍👦" * 120, "👨‍👩‍👧‍👦" * 121),
        ("linkedin", "🔥" * 1500, "🔥" * 1501),
    ],
    ids=lambda text: text[:9],
)
def test_text_is_counted_as_each_platform_does(sandbox, platform, fits, over):
    postfast(sandbox).create(new_post(sandbox, platform, fits))
    with pytest.raises(PermanentError, match=f"contentLength.{platform}"):
        postfast(sandbox).create(new_post(sandbox, platform, over))


@pytest.mark.parametrize(
    ("platform", "image", "kind", "count", "more", "named"),
    [
        ("tiktok", (90, 160, "PNG"), "png", 2, {}, "must be JPEG"),
        ("tiktok", (90, 160, "PNG"), "jpeg", 2, {}, "do not fit"),
        ("tiktok", (1086, 1448), "jpeg", 2, {}, "1080"),
        ("tiktok", (), "jpeg", 11, {}, "at most 10"),
        ("tiktok", (), "jpeg", 0, {}, "need media"),
        ("tiktok", (), "jpeg", 2, {"controls": {"tiktokTitle": "🔥" * 46}}, "tiktokTitle"),
        ("instagram", (90, 160), "jpeg", 2, {}, "4:5"),
        ("instagram", (80, 100), "jpeg", 2, {"content": "#a #b #c #d #e #f"}, "5 hashtags"),
        ("pinterest", (), "jpeg", 1, {}, "pinterestBoardId"),
        ("linkedin", (), "jpeg", 1, {"first_comment": "Hi"}, "firstComment"),
        ("tiktok", (), "jpeg", 2, {"first_comment": "Hi", "controls": {"tiktokAllowComments": False}}, "comments on"),
        ("telegram", (), "jpeg", 1, {"content": "a" * 1025}, "contentLength"),
        ("facebook", (90, 90, "WEBP"), "webp", 1, {}, "JPEG or PNG"),
    ],
)
def test_platform_rules(sandbox, platform, image, kind, count, more, named):
    keys = postfast(sandbox).upload([picture(*image)] * count, f"image/{kind}")
    with pytest.raises(PermanentError, match=named):
        postfast(sandbox).create(new_post(sandbox, platform, media_keys=keys, **more))


@pytest.mark.parametrize(
    ("platform", "controls", "fits", "over"),
    [
        ("x", {}, (140, 640, 360), (141, 640, 360)),
        ("x", {}, (9, 900, 300), (9, 902, 300)),
        ("threads", {}, (300, 640, 360), (301, 640, 360)),
        ("threads", {}, (9, 1920, 1080), (9, 3840, 2160)),
        ("facebook", {"facebookContentType": "REEL"}, (90, 540, 960), (91, 540, 960)),
        ("facebook", {"facebookContentType": "REEL"}, (9, 1080, 1920), (9, 1920, 1080)),
        ("instagram", {"instagramPublishType": "STORY"}, (60, 540, 960), (61, 540, 960)),
        ("youtube", {}, (9, 640, 640), (9, 640, 360)),
    ],
)
def test_a_video_is_measured(sandbox, platform, controls, fits, over):
    keys = postfast(sandbox).upload([movie(*fits), movie(*over)], "video/mp4")
    postfast(sandbox).create(new_post(sandbox, platform, media_keys=keys[:1], controls=controls))
    with pytest.raises(PermanentError):
        postfast(sandbox).create(new_post(sandbox, platform, media_keys=keys[1:], controls=controls))


def test_media_goes_with_the_last_post_that_uses_it():
    with Sandbox(keep_uploads=False) as sandbox:
        client = postfast(sandbox)
        post = new_post(sandbox, "instagram", media_keys=client.upload([picture(1080, 1350)], "image/jpeg"))
        first, second = client.create(post), client.create(post)
        client.delete(first)
        third = client.create(post)
        assert sandbox.postfast.uploads == {}
        client.delete(second)
        client.delete(third)
        with pytest.raises(PermanentError, match="deleted with a post"):
            client.create(post)


def test_the_daily_cap_counts_one_utc_day(sandbox):
    client, at = postfast(sandbox), later()
    ids = [client.create(new_post(sandbox, at=at)) for _ in range(6)]
    with pytest.raises(PermanentError, match="6 posts a day"):
        client.create(new_post(sandbox, at=at))
    client.create(new_post(sandbox, at=at + timedelta(days=1)))
    client.delete(ids[0])
    client.create(new_post(sandbox, at=at))


def test_tiktok_holds_five_drafts_in_24_hours(sandbox):
    client, at = postfast(sandbox), later()
    draft = {"media_keys": client.upload([picture()], "image/jpeg"), "controls": {"tiktokIsDraft": True}}
    for hours in (1, 2, 3, 4, 5, 25):
        client.create(new_post(sandbox, "tiktok", at=at + timedelta(hours=hours), **draft))
    with pytest.raises(PermanentError, match="5 drafts"):
        client.create(new_post(sandbox, "tiktok", at=at, **draft))


def test_a_link_in_the_text_and_one_in_the_comment_use_two_of_the_months(sandbox):
    client, at = postfast(sandbox), later()
    sandbox.postfast.x_allowances["links"] = 2
    both = client.create(new_post(sandbox, "x", "See a.com", at=at, first_comment="And b.com"))
    client.create(new_post(sandbox, "x", "No link", at=at))
    with pytest.raises(PermanentError, match="2 links"):
        client.create(new_post(sandbox, "x", "See c.com", at=at))
    client.delete(both)
    client.create(new_post(sandbox, "x", "See c.com", at=at))


def test_posts_follow_the_clock(sandbox):
    client, service, at = postfast(sandbox), sandbox.postfast, later()
    ids = [
        client.create(new_post(sandbox, name, at=at)) for name in ("x", "threads", "bluesky", "linkedin", "facebook")
    ]
    service.disconnect("threads")
    service.fail_publishing("Spam", "bluesky")
    service.stall("linkedin")
    service.stall("facebook")
    with time_machine.travel(at + timedelta(minutes=30), tick=False) as clock:
        service.reconnect("threads")  # too late
        assert [post.status for post in service.posts] == ["PUBLISHED", "FAILED", "FAILED", "SCHEDULED", "SCHEDULED"]
        service.publish_normally("linkedin")
        clock.shift(timedelta(hours=2))
        listed = {post.id: post for post in client.posts()}
    out, disconnected, spam, late, missed = (listed[post_id] for post_id in ids)
    assert (out.published_at, late.published_at) == (at, at + timedelta(minutes=30))
    assert out.platform_post_id
    assert "MISSED_DISCONNECTED" in disconnected.error
    assert spam.error == "Spam"
    assert "MISSED_NOT_PUBLISHED" in missed.error


def test_history_shows_whether_a_delete_came_in_time(sandbox):
    client, at = postfast(sandbox), later()
    early, late = (client.create(new_post(sandbox, at=at)) for _ in range(2))
    client.delete(early)
    with time_machine.travel(at + timedelta(seconds=1)):
        client.delete(late)
    events = [(event.kind, event.post.id) for event in sandbox.postfast.history[2:]]
    assert events == [("delete", early), ("publish", late), ("delete", late)]


def test_a_new_post_can_be_slow_to_show(sandbox):
    sandbox.postfast.listing_delay = 90
    post_id = postfast(sandbox).create(new_post(sandbox))
    assert postfast(sandbox).posts(ids=[post_id]) == []
    with time_machine.travel(later(minutes=2)):
        assert len(postfast(sandbox).posts(ids=[post_id])) == 1


def test_workspaces_share_nothing(sandbox):
    sandbox.postfast.add_workspace("another-workspace")
    sandbox.postfast.quotas["create"] = (1, 1, 1, 1)
    other = PostFast("another-workspace", sandbox.postfast.url)
    post_id = postfast(sandbox).create(new_post(sandbox))
    assert (other.posts(), other.posts(ids=[post_id]), other.delete(post_id)) == ([], [], False)
    assert other.create(NewPost(sandbox.postfast.account("x", key="another-workspace").id, "Hi", later()))


def test_overrunning_a_quota_locks_a_whole_window(sandbox):
    sandbox.postfast.quotas["accounts"] = (9, 1, 9, 9)
    with time_machine.travel(later(), tick=False) as clock:
        postfast(sandbox).accounts()
        clock.shift(200)
        with pytest.raises(RateLimited) as caught:
            postfast(sandbox).accounts()
        assert caught.value.seconds == 300
        clock.shift(300)
        assert postfast(sandbox).accounts()
