import json
import logging
from datetime import timedelta

import pytest
from sqlalchemy import select

from slotcast.access import tokens
from slotcast.context import Role, open_context
from slotcast.runs import records
from slotcast.sandbox import Status
from slotcast.store.schema import every_table
from slotcast.store.states import RunStatus
from tests.direct.support import THREAD, Founder
from tests.guides.support import blocks
from tests.posts.support import BLUESKY, THREADS, add
from tests.receiver import TOKEN, Receiver
from tests.support import automation
from tests.web.support import client, fields, ok, served


@pytest.fixture(autouse=True)
def settings(environment, monkeypatch):
    monkeypatch.setenv("SLOTCAST_KEYRING", f"v1:{'k' * 43}")
    monkeypatch.setenv("SLOTCAST_ALLOW_PRIVATE_URLS", "1")
    monkeypatch.setenv("SLOTCAST_PUBLIC_URL", "https://slotcast.example")


@pytest.fixture
def receiver(app):
    with Receiver() as running:
        added = app.json("webhook", "add", running.url, "--name", "n8n")
        running.id, running.secret = added["id"], added["secret"]
        yield running


def test_a_post_through_postfast_is_told_once_at_each_step(each_database, app, receiver):
    app.sandbox.postfast.fail_publishing("The platform was down", BLUESKY)
    content = {"scripts": [{"posts": ["Sleep “well” 🌙"]}]}
    app.apply(automation(posting_mode="review", accounts=[THREADS, BLUESKY], content=content))
    app.tick()
    id_ = app.run()["id"]
    app("runs", "send-back", id_, "--comment", "Shorter")
    app.tick()
    app("runs", "edit", id_, "--post", "Sleep 🌙")
    app.tick()
    app("runs", "approve", id_)
    app.run_until("11:20", every=timedelta(minutes=5))
    told = receiver.told("account", "text", "reason_code")
    assert told[:3] + sorted(told[3:]) == [
        ("post.needs_review", None, "Sleep “well” 🌙", None),
        ("post.needs_review", None, "Sleep “well” 🌙", "sent_back"),
        ("post.needs_review", None, "Sleep 🌙", "needs_review"),
        ("post.failed", BLUESKY, "Sleep 🌙", "not_published"),
        ("post.published", THREADS, "Sleep 🌙", None),
    ]
    (out,) = [event["data"] for event in receiver.events if event["type"] == "post.published"]
    assert (out["platform"], out["dashboard_url"]) == ("threads", f"https://slotcast.example/runs/{id_}")
    assert out["published_at"].startswith("2027-03-01T11:00") and out["platform_post_id"]
    assert sorted(receiver.events[0]["data"]["accounts"]) == [BLUESKY, THREADS]


def test_a_direct_thread_that_is_refused_and_retried_is_told_with_its_link(app, receiver):
    founder = Founder(app, "mastodon")
    founder.writes(*THREAD)
    founder.gets_ready()
    founder.fail("create", Status(422))
    founder.wait()
    app("runs", "retry", app.run()["id"])
    founder.wait()
    founder.tick("12:00")
    assert founder.pub["url"]
    assert sorted(receiver.told("account", "parts", "link")) == [
        ("post.failed", founder.name, THREAD, None),
        ("post.published", founder.name, THREAD, founder.pub["url"]),
    ]


def test_drafts_missed_slots_and_posts_that_cannot_be_made_are_told(app, receiver):
    add(app, "--draft")
    app.apply(automation(kind="slideshow", images={"collection": "empty"}), automation("12:00", id="noon"))
    app.tick()
    app.at("13:00")
    app.tick()
    assert sorted(receiver.told("account", "reason_code")) == [
        ("post.failed", THREADS, "missed"),
        ("post.failed", "tiktok:@acme", "no_photos"),
        ("post.needs_review", THREADS, None),
    ]


def test_an_event_that_is_rolled_back_or_not_wanted_makes_no_job(app):
    id_ = add(app)
    with Receiver() as receiver:
        app("webhook", "add", "--event", "post.needs_review", stdin=f"{receiver.url}\n")
    with pytest.raises(ZeroDivisionError), records.locked(app.ctx, id_) as (conn, run):
        records.move(conn, run, RunStatus.DRAFT)
        raise ZeroDivisionError
    app.run_until("12:10", every=timedelta(minutes=45))
    assert app.run()["publications"][0]["status"] == "published" and app.jobs("send-webhook") == []


def test_a_dead_webhook_backs_off_alerts_once_and_catches_up_and_shows_no_secret(each_database, app, receiver, caplog):
    caplog.set_level(logging.INFO)
    receiver.status = 308
    add(app, "--draft", at="2027-03-09T12:00Z")
    app.run_until("13:00", every=timedelta(minutes=10))
    assert 3 < len(receiver.tries) < 7
    (alert,) = [text for text in app.messages if "n8n" in text]
    (state,) = app.json("webhook", "list")
    assert "308" in alert and "308" in state["fault"] and state["waiting"] == 1
    shown = [alert, caplog.text, str(state), app("webhook", "test", receiver.id, fails=True)]
    shown += [str(app.ctx.db.rows(select(table))) for table in every_table().sorted_tables]
    assert not [text for text in shown if TOKEN in text or receiver.secret[6:] in text]

    receiver.status = 200
    app("webhook", "test", receiver.id)
    app.tick()
    assert [event["type"] for event in receiver.events] == ["webhook.test", "post.needs_review"]
    assert receiver.events[0]["data"].keys() == receiver.events[1]["data"].keys()
    assert len({each["webhook-id"] for each in [*receiver.tries[:-3], receiver.tries[-1]]}) == 1
    assert app.json("webhook", "list")[0]["fault"] is None


def test_an_event_is_given_up_aloud_and_can_be_sent_again(app, receiver):
    receiver.status = 500
    add(app, "--draft", at="2027-03-09T12:00Z")
    app.at("11:00", day=3)
    app.tick()
    (job,) = app.jobs("send-webhook")
    assert job["status"] == "dead" and [text for text in app.messages if "n8n" in text]
    receiver.status = 200
    app("jobs", "retry", job["id"])
    app.tick()
    assert len(receiver.events) == 1 and "completed" in app("why", job["id"])


def test_a_private_address_is_refused_when_it_is_added_and_when_it_is_sent_to(app, receiver, monkeypatch):
    monkeypatch.delenv("SLOTCAST_ALLOW_PRIVATE_URLS")
    said = [app("webhook", "add", url, fails=True) for url in (receiver.url, receiver.url.replace("http", "https"))]
    said.append(app("webhook", "test", receiver.id, fails=True))
    assert all("SLOTCAST_ALLOW_PRIVATE_URLS" in text and TOKEN not in text for text in said) and not receiver.tries


def test_only_an_admin_manages_webhooks_through_the_api(app):
    with Receiver() as receiver, served(app.ctx) as url, client(url, app.ctx) as api:
        given = {"url": receiver.url.replace("//", "//ada:p%40ss@")}
        added = ok(api.post("/api/webhooks", json=given))
        receiver.secret, path = added["secret"], f"/api/webhooks/{added['id']}"
        for bad in (given["url"], "hooks/abc", "https://", "http://[", f"{receiver.url} x", f"{receiver.url}\0"):
            assert fields(api.post("/api/webhooks", json={"url": bad})) == ["url"]
        reviewer = {"Authorization": f"Bearer {tokens.create(app.ctx, 'api', 'rae', role=Role.REVIEWER).secret}"}
        for method, route in [
            ("GET", "/api/webhooks"),
            ("POST", "/api/webhooks"),
            ("POST", f"{path}/test"),
            ("DELETE", path),
        ]:
            assert api.request(method, route, json=given, headers=reviewer).status_code == 403
        ok(api.post(f"{path}/test"))
        assert receiver.tries[0]["Authorization"] == "Basic YWRhOnBAc3M="
        add(app, "--draft")
        ok(api.delete(path))
        assert ok(api.get("/api/webhooks")) == app.jobs("send-webhook") == []
        assert not app.ctx.db.rows(select(every_table().tables["vault"]))


def test_a_backup_carries_a_webhook_with_its_secret_and_what_waits_for_it(app, receiver, monkeypatch, tmp_path):
    add(app, "--draft")
    app("backup", "copy.zip")
    monkeypatch.setenv("SLOTCAST_HOME", str(tmp_path / "new"))
    app("restore", "copy.zip")
    app("hold", "lift", "--yes")
    app.ctx = open_context()
    app.tick()
    app.ctx.db.close()
    assert receiver.told("text") == [("post.needs_review", "Hello there")]


def test_the_guide_shows_the_keys_that_are_sent(app, receiver):
    shown = json.loads(*blocks("docs/guides/webhooks.md", "json"))
    app("webhook", "test", receiver.id)
    assert [(each.keys(), each["data"].keys()) for each in receiver.events] == [(shown.keys(), shown["data"].keys())]


def test_a_webhook_gives_way_to_a_direct_post_that_is_about_to_leave(app, receiver):
    founder = Founder(app, "mastodon")
    founder.writes("On the dot")
    founder.gets_ready()
    app.at("10:59:51")
    add(app, "--draft")
    founder.tick()
    assert not receiver.tries
    founder.wait()
    founder.tick("11:01")
    assert sorted(receiver.told()) == [("post.needs_review",), ("post.published",)]
