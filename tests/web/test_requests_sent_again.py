"""Idempotency keys, versions, and forms with several problems."""

import json
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from sqlalchemy import select

from slotcast.actions import idempotency
from slotcast.store.tables.access import receipts
from slotcast.worker.pruning import prune
from tests.support import automation
from tests.web.support import client, fields, ok, photo

KEY = {"Idempotency-Key": "one"}
POST = {"text": "Hello", "accounts": ["threads:@acme", "x:@acme"]}


def posts(api):
    return ok(api.get("/api/posts"))["items"]


def test_publishing_again_under_one_key_gives_one_post(each_database, app, api):
    given = {"text": "Hello", "accounts": ["threads:@acme"], "now": True}
    assert fields(api.post("/api/posts", json=given | {"text": "x" * 600}, headers=KEY)) == ["text"]
    first = ok(api.post("/api/posts", json=given, headers=KEY))
    app.at("10:59")
    assert ok(api.post("/api/posts", json=given, headers=KEY))["id"] == first["id"]
    other = api.post("/api/posts", json=given | {"text": "Hallo"}, headers=KEY)
    assert (other.status_code, other.headers["Saved-Id"]) == (409, first["id"])
    assert other.headers["Saved-Version"] == first["version"]
    app.tick()
    assert len(posts(api)) == len(app.posts) == 1


@pytest.mark.parametrize("path", ["/api/posts", "/api/automations/tips/generate", "/api/automations/tips/clone"])
def test_two_requests_at_once_make_one_thing(each_database, app, api, monkeypatch, path):
    app.apply(automation())
    earlier, both_looked = idempotency._earlier, Barrier(2, timeout=30)

    def in_step(ctx, request):
        if (found := earlier(ctx, request)) is None:
            both_looked.wait()
        return found

    monkeypatch.setattr(idempotency, "_earlier", in_step)
    body = {"posts": POST, "generate": None, "clone": {"id": "copy"}}[path.rpartition("/")[2]]
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda _: ok(api.post(path, json=body, headers=KEY)), range(2))
    assert one | {"notes": []} == other | {"notes": []}
    assert len(app.runs()) + len(app.json("automation", "list")) == 2


def test_a_key_covers_the_files_belongs_to_one_owner_and_ends_after_a_week(app, api, url):
    def send(color):
        form = {"data": {"post": json.dumps(POST)}, "files": {"media": ("a.jpg", photo(color))}}
        return api.post("/api/posts/with-media", **form, headers=KEY)

    assert ok(send("teal"))["id"] == ok(send("teal"))["id"]
    assert send("navy").status_code == 409
    app("owner", "add", "other")
    with client(url, app.ctx.for_owner("other")) as other:
        assert ok(other.post("/api/posts", json=POST, headers=KEY))["id"] != posts(api)[0]["id"]
    assert fields(api.post("/api/posts", json=POST, headers={"Idempotency-Key": "k" * 256})) == ["Idempotency-Key"]
    for day, left in ((6, 2), (8, 0)):
        app.at("10:00", day)
        prune(app.ctx)
        assert len(app.ctx.db.rows(select(receipts))) == left


def test_a_save_that_is_sent_again_blames_nobody(api):
    for _ in range(2):
        assert ok(api.post("/api/automations", json=automation(), headers=KEY))["version"] == 1
    for _ in range(2):
        headers = {"Idempotency-Key": "two", "If-Match": '"1"'}
        assert ok(api.put("/api/automations/tips", json=automation("12:00"), headers=headers))["version"] == 2
    post = ok(api.post("/api/posts", json=POST))
    for _ in range(2):
        change = {"text": "New", "version": post["version"]}
        ok(api.patch(f"/api/posts/{post['id']}", json=change, headers={"Idempotency-Key": "three"}))


@pytest.mark.parametrize(
    "change",
    [
        {"accounts": ["threads:@acme"]},
        {"draft": True},
        {"at": "2027-03-02T13:00Z"},
        {"options": ["threads.topic=a"]},
        None,
    ],
)
def test_a_posts_version_covers_everything(app, api, change):
    post = ok(api.post("/api/posts", json=POST | {"at": "2027-03-01T13:00Z"}))
    path = f"/api/posts/{post['id']}"
    app.tick()
    assert ok(api.get(path))["version"] == post["version"], "handing it over is no change"
    ok(api.patch(path, json=change) if change else api.post(f"{path}/cancel"))
    stale = POST | {"text": "Hallo", "draft": False, "version": post["version"]}
    assert api.patch(path, json=stale).status_code == 409
    assert ok(api.get(path))["text"] == "Hello"


def test_an_approval_does_not_land_on_accounts_that_were_added_since(api):
    id_ = ok(api.post("/api/posts", json=POST | {"accounts": ["threads:@acme"]}))["id"]
    seen = {"version": ok(api.get(f"/api/runs/{id_}"))["version"]}
    ok(api.patch(f"/api/posts/{id_}", json=POST))
    assert api.post(f"/api/runs/{id_}/approve", json=seen).status_code == 409


def test_all_problems_of_a_post_come_at_once(api):
    assert set(fields(api.post("/api/posts", json={"at": "", "draft": False}))) == {"at", "accounts", "text"}
    wrong = {"text": "x" * 600, "accounts": ["threads:@acme"], "at": "2020-01-01T00:00Z", "options": ["what"]}
    form = {"data": {"post": json.dumps(wrong)}, "files": {"media": ("a.jpg", b"no picture")}}
    id_ = ok(api.post("/api/posts", json=POST))["id"]
    for answer in (api.post("/api/posts/with-media", **form), api.put(f"/api/posts/{id_}/media", **form)):
        assert sorted(fields(answer)) == ["at", "media", "options", "text"]


def test_all_problems_of_an_automation_come_at_once(api):
    long = {"scripts": [{"posts": ["x" * 600]}]}
    wrong = automation("25:00", id="no good", content=long)
    expected = ["id", "schedule.posting_times[0].time", "content.scripts[0].posts[0]"]
    assert fields(api.post("/api/automations", json=wrong)) == expected
    crowded = automation(*(f"{hour}:00" for hour in range(10, 22)), accounts=["x:@acme"], content=long)
    assert len(set(fields(api.post("/api/automations", json=crowded)))) == 2
