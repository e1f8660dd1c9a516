import logging
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from slotcast.accounts.client import postfast_for
from slotcast.providers.errors import (
    AccountDisconnected,
    BadKey,
    OutcomeUnknown,
    ProviderDown,
    QueueFull,
    RateLimited,
    TimeInPast,
)
from slotcast.providers.postfast import PostFast
from slotcast.providers.postfast_shapes import NewPost
from slotcast.providers.service import Throttle
from slotcast.sandbox import Delay, Drop, Hold, RateLimit, Status, Trickle
from slotcast.support.errors import PermanentError, SlotcastError, TransientError
from tests.providers.support import later, movie, new_post, picture, postfast


class Limits(dict):
    block = dict.__setitem__

    def blocked_for(self, endpoint):
        return self.get(endpoint, 0)

    def take(self, endpoint):
        return {}

    def note(self, endpoint, taken, windows):
        pass


def test_a_carousel_is_uploaded_created_listed_and_deleted(sandbox):
    client, slides = postfast(sandbox), [picture(90 + number) for number in range(10)]
    keys = client.upload(slides, "image/jpeg")
    assert [call.json["count"] for call in sandbox.calls("postfast.upload")] == [8, 2]
    assert [sandbox.postfast.uploads[key] for key in keys] == slides

    new = new_post(sandbox, "tiktok", "Save 🔥", media_keys=keys, first_comment="More", controls={"tiktokTitle": "T"})
    post_id = client.create(new)
    (post,) = client.posts(ids=[post_id])
    assert (post.account_id, post.content, post.status) == (new.account_id, "Save 🔥", "SCHEDULED")
    assert (post.scheduled_at, post.media_keys) == (new.scheduled_at, tuple(keys))
    assert (sandbox.postfast.posts[0].first_comment, sandbox.postfast.posts[0].controls) == ("More", new.controls)
    assert [client.delete(post_id), client.delete(post_id)] == [True, False]


def test_videos_go_one_at_a_time(sandbox):
    client = postfast(sandbox)
    keys = client.upload([movie(3, 90, 160)] * 2, "video/mp4")
    client.create(new_post(sandbox, "youtube", media_keys=keys[:1]))
    assert len(sandbox.calls("postfast.upload")) == 2


def test_no_time_makes_a_draft(sandbox):
    client = postfast(sandbox)
    client.create(NewPost(sandbox.postfast.account("x").id, "Draft", None))
    assert [(post.status, post.scheduled_at) for post in client.posts(statuses=["DRAFT"])] == [("DRAFT", None)]
    assert client.posts(start=later(days=-1)) == []


def test_accounts_show_who_is_disconnected(sandbox):
    sandbox.postfast.disconnect("threads:@acme", "MANUAL")
    lost = [(a.platform, a.username, a.disabled_reason) for a in postfast(sandbox).accounts() if not a.connected]
    assert lost == [("threads", "acme", "MANUAL")]


@pytest.mark.parametrize(
    ("fault", "kind", "stored"),
    [
        (Status(502, after=True), OutcomeUnknown, 1),
        (Status(500), OutcomeUnknown, 0),
        (Status(408, after=True), OutcomeUnknown, 1),
        (Status(303, after=True), OutcomeUnknown, 1),
        (Drop(after=True), OutcomeUnknown, 1),
        (Drop(), OutcomeUnknown, 0),
        (Status(201, after=True, body=b'{"postIds": ["ab'), OutcomeUnknown, 1),
        (Status(201, after=True, body={"postIds": []}), OutcomeUnknown, 1),
        (Status(201, after=True, body={"postIds": "abc"}), OutcomeUnknown, 1),
        (RateLimit(5), RateLimited, 0),
        (Status(400), PermanentError, 0),
    ],
    ids=str,
)
def test_create_says_unknown_whenever_the_post_may_exist(sandbox, fault, kind, stored):
    sandbox.fail("postfast.create", fault)
    with pytest.raises(SlotcastError) as caught:
        postfast(sandbox).create(new_post(sandbox))
    assert type(caught.value) is kind
    assert (len(sandbox.postfast.posts), len(sandbox.calls())) == (stored, 1)


@pytest.mark.parametrize("fault", [Hold(after=True), Trickle(60)], ids=["silent", "trickling"])
def test_create_has_a_total_deadline(sandbox, fault):
    sandbox.fail("postfast.create", fault)
    with pytest.raises(OutcomeUnknown, match="no answer within"):
        postfast(sandbox, timeout=0.7).create(new_post(sandbox))


def test_a_connection_that_never_opened_made_no_post(sandbox):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(ProviderDown) as caught:
            PostFast("some-key", f"http://127.0.0.1:{deaf.getsockname()[1]}").create(new_post(sandbox))
    assert not isinstance(caught.value, OutcomeUnknown)


def test_create_never_uses_a_connection_that_may_be_stale(sandbox):
    client, seen = postfast(sandbox), []
    client.accounts()
    idle = set(sandbox._server.connections)
    sandbox.fail("postfast.create", Hold(callback=lambda: seen.extend(sandbox._server.connections - idle)), times=2)
    client.create(new_post(sandbox))
    client.create(new_post(sandbox))
    assert len(set(seen)) == 2


def test_refusals_are_told_apart(sandbox):
    client = postfast(sandbox)
    with pytest.raises(TimeInPast):
        client.create(new_post(sandbox, at=later(seconds=-1)))
    sandbox.postfast.disconnect("threads")
    with pytest.raises(AccountDisconnected, match="Reconnect"):
        client.create(new_post(sandbox, "threads"))
    sandbox.postfast.queue_size = 0
    with pytest.raises(QueueFull):
        client.create(new_post(sandbox))


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (400, ["posts.0.scheduledAt cannot be in the past"], TimeInPast),
        (400, "scheduledAt.inPast", TimeInPast),
        (400, "scheduledAt.mustBeFuture", TimeInPast),
        (400, "scheduledAt cannot be more than 1 year in the future", PermanentError),
        (400, "Paste a valid board id", PermanentError),
        (403, "subscription.required", PermanentError),
        (403, "sub.pro.maxScheduledPosts", QueueFull),
        (403, "Missing organizationId or activeWorkspaceId", BadKey),
    ],
)
def test_wordings_of_refusals(sandbox, status, message, kind):
    sandbox.fail("postfast.create", Status(status, body={"message": message}))
    with pytest.raises(SlotcastError) as caught:
        postfast(sandbox).create(new_post(sandbox))
    assert type(caught.value) is kind


def test_a_429_blocks_that_endpoint_alone(sandbox):
    limits = Limits()
    client = postfast(sandbox, limits=limits)
    sandbox.fail("postfast.create", RateLimit(3600))
    for attempt in (client.create, client.create, lambda post: client.require_budget("create")):
        with pytest.raises(RateLimited) as caught:
            attempt(new_post(sandbox))
        assert caught.value.seconds == 3600
    assert len(sandbox.calls("postfast.create")) == 1
    assert client.posts() == []


def test_it_stops_at_zero_remaining_before_any_429(sandbox):
    sandbox.postfast.quotas["create"] = (2, 9, 2, 9)
    client = postfast(sandbox, limits=Limits())
    client.create(new_post(sandbox))
    client.create(new_post(sandbox))
    with pytest.raises(RateLimited) as caught:
        client.create(new_post(sandbox))
    assert 3500 < caught.value.seconds <= 3600
    assert [call.status for call in sandbox.calls()] == [201, 201]


def test_the_longest_retry_after_counts(sandbox):
    sandbox.postfast.quotas["list"] = (1, 9, 1, 9)
    postfast(sandbox).posts()
    with pytest.raises(RateLimited) as caught:
        postfast(sandbox).posts()
    assert caught.value.seconds == 3600


def test_processes_share_the_last_calls_of_a_quota(each_database, ctx, sandbox, monkeypatch):
    monkeypatch.setattr("slotcast.providers.postfast.throttle_for", lambda *_: Throttle())  # each process has its own
    sandbox.postfast.quotas["create"] = (180, 180, 4, 1260)
    postfast_for(ctx).create(new_post(sandbox))
    sandbox.fail("postfast.create", Status(503), times=3)
    for _ in range(3):  # an outage uses none of it
        with pytest.raises(OutcomeUnknown):
            postfast_for(ctx).create(new_post(sandbox))
    sandbox.fail("postfast.create", Delay(0.2), times=8)
    with ThreadPoolExecutor(8) as pool:
        calls = [pool.submit(postfast_for(ctx).create, new_post(sandbox)) for _ in range(8)]
    assert sum(isinstance(call.exception(), RateLimited) for call in calls) == 5
    assert [call.status for call in sandbox.calls("postfast.create")[4:]] == [201] * 3


def test_the_id_survives_a_failure_to_store_the_limit(sandbox, caplog):
    class Broken(Limits):
        def block(self, endpoint, seconds):
            raise RuntimeError("database is locked")

    sandbox.postfast.quotas["create"] = (1, 1, 1, 1)
    assert postfast(sandbox, limits=Broken()).create(new_post(sandbox)) == sandbox.postfast.posts[0].id
    assert "database is locked" in caplog.text


def test_listing_reads_every_page_even_while_posts_are_deleted(sandbox):
    sandbox.postfast.scale = 100
    client, start = postfast(sandbox), later()
    ids = [client.create(new_post(sandbox, at=start + timedelta(minutes=number))) for number in range(105)]
    assert [post.id for post in client.posts(ids=ids)] == ids
    window = {"start": start + timedelta(minutes=3), "end": start + timedelta(minutes=4)}
    assert [post.id for post in client.posts(account_ids=[sandbox.postfast.account("x").id], **window)] == ids[3:5]

    sandbox.fail("postfast.list", Hold(after=True, callback=lambda: sandbox.postfast.remove(ids[0])))
    assert [post.id for post in client.posts()] == ids[1:]


def test_optional_fields_may_be_missing_but_a_list_may_not(sandbox):
    client = postfast(sandbox)
    rows = [{"id": "1", "status": "failed", "lastError": {"message": "Spam", "code": "E1"}, "mediaItems": None}]
    sandbox.fail("postfast.list", Status(200, body={"data": rows}))
    assert [(post.status, post.error, post.media_keys) for post in client.posts()] == [("FAILED", "Spam; E1", ())]
    sandbox.fail("postfast.list", Status(200, body={}))
    with pytest.raises(TransientError):  # "nothing found" would lead to a resend
        client.posts()


@pytest.mark.parametrize(("status", "kind"), [(403, TransientError), (503, ProviderDown), (400, PermanentError)])
def test_storage_failures_show_no_signed_link(sandbox, caplog, status, kind):
    caplog.set_level(logging.DEBUG)
    sandbox.fail("postfast.put", status)
    with pytest.raises(kind) as caught:
        postfast(sandbox).upload([picture()], "image/jpeg")
    assert "PUT to 127.0.0.1" in caplog.text
    assert sandbox.calls("postfast.put")[0].query["X-Amz-Signature"] not in caplog.text + str(caught.value)
