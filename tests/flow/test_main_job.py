"""From a live automation to a post at its slot, in each posting mode."""

from datetime import datetime
from io import BytesIO
from pathlib import Path

import pytest
from PIL import Image

from tests.support import automation, moment, script


def test_repeated_calls_give_one_job_one_run_and_one_post_per_account(each_database, app):
    app.apply(automation(kind="slideshow", accounts=["tiktok:@acme", "instagram:@acme"]))
    outputs = [app(command) for command in ["scheduler"] * 3 + ["worker"] * 2]

    assert outputs[0] == "scheduler: 1 due, 1 enqueued, 0 missed\n"
    assert outputs[3] == "worker: 1 completed, 0 retrying, 0 waiting, 0 dead\n"
    (job,) = app.json("jobs", "list")
    assert (job["type"], job["status"], job["attempts"]) == ("run-automation", "completed", 1)
    assert job["dedupe_key"] == "auto:tips:2027-03-01T11:00:00.000Z"
    assert job["payload"] == {"automationId": "tips", "scheduledFor": "2027-03-01T11:00:00.000Z"}
    assert app.run()["status"] == "posted"
    assert app.times == [moment("11:00")] * 2
    uploads = app.sandbox.postfast.uploads
    sizes = {post.platform: Image.open(BytesIO(uploads[post.media_keys[0]])).size for post in app.posts}
    assert sizes == {"tiktok": (1080, 1920), "instagram": (1080, 1350)}
    assert app.messages == []


@pytest.mark.parametrize(("mode", "status"), [("review", "ready_for_review"), ("manual", "awaiting_manual_post")])
def test_review_and_manual_runs_touch_postfast_only_once_approved(each_database, app, mode, status):
    app.apply(automation(posting_mode=mode))
    app.tick()
    run = app.run()
    assert run["status"] == status
    assert app.sandbox.calls("postfast.*") == []
    (reminder,) = app.messages
    assert "tips, slot 2027-03-01 11:00 UTC" in reminder and run["id"] in reminder

    app("runs", "approve", run["id"][:8])
    assert "already" in app("runs", "approve", run["id"])
    app.tick()
    assert app.times == [moment("11:00")]


def test_a_rejected_run_posts_nothing_and_its_script_is_not_offered_again(app):
    app.apply(automation("11:00", "12:00", posting_mode="review"))
    app.tick()
    first = app.json("runs", "show", app.run()["id"])
    app("runs", "reject", first["id"])
    assert "skipped" in app("runs", "approve", first["id"], fails=True)
    app.at("11:40")
    app.tick()
    assert app.json("runs", "show", app.runs()[1]["id"])["posts"] != first["posts"]
    assert app.posts == []


def test_approving_after_the_slot_posts_as_soon_as_postfast_allows(app):
    app.apply(automation(posting_mode="review"))
    app.tick()
    app.at("15:00")
    app("runs", "approve", app.run()["id"])
    app.tick()
    assert moment("15:02") <= app.times[0] <= moment("15:02:30")


def test_an_open_review_gets_one_more_reminder_as_its_slot_nears(app):
    app.apply(automation(posting_mode="review"))
    app.run_until("10:48")
    assert len(app.messages) == 1
    app.run_until("11:10")
    assert [message.split(":")[0] for message in app.messages] == ["Ready for review", "Still waiting for review"]


def test_a_thread_stays_a_draft(app):
    app.apply(automation(content={"scripts": [{"posts": ["First", "Second"]}]}))
    app.tick()
    run = app.run()
    assert (run["status"], app.posts) == ("draft", [])
    assert app.jobs()[0]["dedupe_key"].startswith("x-auto:tips:")
    assert "threads" in app("runs", "approve", run["id"], fails=True)
    assert "Post 2 of 2\nSecond" in app("runs", "show", run["id"])


def test_ten_slides_are_uploaded_in_batches_and_kept_in_order(app):
    slides = [f"Slide {number}" for number in range(10)]
    app.apply(automation(kind="slideshow", content={"scripts": [{"slides": slides, "caption": "Ten"}]}))
    app.tick()
    files = app.json("runs", "show", app.run()["id"])["files"]
    uploads = app.sandbox.postfast.uploads
    assert [uploads[key] for key in app.posts[0].media_keys] == [Path(file).read_bytes() for file in files]
    assert len(app.sandbox.calls("postfast.upload")) == 2


def test_an_account_named_by_id_gets_its_own_shape(app):
    app.apply(automation(kind="slideshow", accounts=[app.sandbox.postfast.account("instagram:@acme").id]))
    app.tick()
    assert Image.open(BytesIO(app.sandbox.postfast.uploads[app.posts[0].media_keys[0]])).size == (1080, 1350)


def test_one_account_spelt_two_ways_gets_one_post(app):
    app.apply(automation(accounts=["threads:@acme", app.sandbox.postfast.account("threads:@acme").id]))
    app.tick()
    assert len(app.posts) == 1


def test_generate_is_unpublished_undated_and_uses_nothing_up(app, tmp_path):
    app.apply(automation(kind="slideshow", content={"scripts": [script(0)]}))
    app("generate", "tips", "--out", tmp_path / "out")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["caption.txt", "slide-01.jpg", "slide-02.jpg"]
    draft = app.run()
    assert (draft["status"], draft["scheduled_for"], app.posts) == ("draft", None, [])
    app.tick()
    assert app.times == [moment("11:00")]
    assert "Another run" in app("runs", "approve", draft["id"], fails=True)


def test_an_approved_draft_of_a_paused_automation_is_posted(app):
    app.apply(automation(status="paused"))
    app("runs", "approve", app.json("generate", "tips")["id"])
    app.apply(automation(status="paused", name="Renamed"))
    app.tick()
    assert len(app.posts) == 1


def test_a_missing_collection_dead_letters_at_once_and_names_itself(app):
    app.apply(automation(kind="slideshow", images={"collection": "bedrooms"}))
    app.tick()
    (job,), (alert,) = app.jobs(), app.messages
    assert (job["status"], job["attempts"], app.run()["status"]) == ("dead", 1, "failed")
    for part in ("tips", "2027-03-01 11:00 UTC", "bedrooms"):
        assert part in alert

    Image.new("RGB", (1200, 2000), "navy").save("photo.jpg")
    app("collection", "add", "bedrooms", "photo.jpg")
    app.tick()
    assert app.times == [moment("11:00")]


def test_a_missing_key_dead_letters_at_once_and_shows_without_telegram(app, monkeypatch):
    for name in ("POSTFAST_API_KEY", "TELEGRAM_BOT_TOKEN", "TELEGRAM_CHAT_ID"):
        monkeypatch.delenv(name)
    app.apply(automation())
    app("scheduler")
    assert "1 dead" in app("worker")
    assert app.jobs()[0]["attempts"] == 1
    assert "POSTFAST_API_KEY" in app("alerts")


def test_markup_in_a_caption_and_a_reminder_stays_as_typed(app):
    text = "Q&A <b>{{ 7*7 }} [bold]"
    app.apply(automation(posting_mode="review", content={"scripts": [{"posts": [text]}]}))
    app.tick()
    assert text in app.messages[0] and text in app("runs", "show", app.run()["id"])
    app("runs", "approve", app.run()["id"])
    app.tick()
    assert app.posts[0].content == text


def test_each_of_twenty_accounts_gets_its_own_words_and_time(each_database, app):
    names = [f"threads:@{app.sandbox.postfast.add_account('threads', f'shop{n}').username}" for n in range(20)]
    scripts = [{"posts": [f"Offer {number}"]} for number in range(20)]
    app.at("10:00")
    app.apply(
        automation(accounts=names, per_account=True, content={"scripts": scripts}, schedule={"jitter_minutes": 9})
    )
    app.at("10:45")
    app.tick()
    assert len({post.content for post in app.posts}) == len({post.account_id for post in app.posts}) == 20
    shown = app.json("slots", "tips", "--to", "2027-03-02")
    assert sorted(datetime.fromisoformat(slot["scheduled_for"]) for slot in shown) == app.times
    assert len(set(app.times)) > 15
