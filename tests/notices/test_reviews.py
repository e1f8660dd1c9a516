from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slotcast.providers.telegram import pieces
from slotcast.sandbox import RateLimit
from tests.notices.support import asking, configure, review
from tests.support import automation


def albums(app):
    return [len(message.photos) for message in app.sandbox.telegram.messages if message.photos]


def test_a_review_is_its_slides_then_its_words_and_buttons(app, monkeypatch):
    configure(app, monkeypatch, SLOTCAST_PUBLIC_URL="https://posts.example.com/")
    script = {"slides": ["Q&A <b>{{ 7*7 }}", "Second slide"], "caption": "The caption"}
    review(app, kind="slideshow", content={"scripts": [script]})
    slides, message = app.sandbox.telegram.messages
    run = app.json("runs", "show", app.run()["id"])
    assert slides.photos == [Path(file).read_bytes() for file in run["files"]]
    assert all(words in message.text for words in [*script["slides"], "The caption"])
    assert message.text.endswith(f"\nhttps://posts.example.com/runs/{run['id']}")
    assert list(message.buttons) == ["Approve", "Reject", "Regenerate"]
    assert all(data.endswith(run["version"]) for data in message.buttons.values())


def test_a_review_gives_its_time_in_the_automations_zone(app):
    schedule = {"timezone": "America/Chicago", "posting_times": [{"time": "05:00"}]}
    assert "That is Mon 01 Mar, 05:00 in America/Chicago." in review(app, schedule=schedule).text


def test_a_retry_does_not_repeat_the_slides(each_database, app):
    app.sandbox.fail("telegram.sendMessage", 502, times=2)
    app.apply(automation(kind="slideshow", posting_mode="review"))
    app.run_until("10:48")
    assert (albums(app), len(asking(app))) == ([2], 1)


@pytest.mark.parametrize("status", [400, 502])
def test_failing_photos_do_not_cost_the_message(app, status):
    app.sandbox.fail("telegram.sendMediaGroup", status, times=None)
    assert "slides could not be sent" in review(app, kind="slideshow").text


def test_slides_wait_out_a_short_rate_limit(app):
    app.sandbox.fail("telegram.sendMediaGroup", RateLimit(30))
    app.apply(automation(kind="slideshow", posting_mode="review"))
    app.run_until("10:44")
    assert (albums(app), len(asking(app))) == ([2], 1)


@pytest.mark.parametrize("decision", ["approve", "reject"])
def test_a_reminder_is_dropped_once_its_run_is_decided(app, decision):
    app.sandbox.fail("telegram.sendMessage", 502)
    app.apply(automation(posting_mode="review"))
    app.tick()
    app("runs", decision, app.run()["id"])
    app.run_until("10:44")
    assert app.messages == []


def test_only_the_latest_version_is_announced(app):
    app.sandbox.fail("telegram.sendMessage", 502)
    for words in ("Old words", "New words"):
        app.apply(automation(posting_mode="review", content={"scripts": [{"posts": [words]}]}))
        app.tick()
    app.run_until("10:44")
    (message,) = app.messages
    assert "New words" in message


def test_a_long_thread_arrives_whole_with_its_button_last(app):
    posts = [f"Part {number} " + "word " * 90 + "end" for number in range(12)]
    message = review(app, content={"scripts": [{"posts": posts}]})
    assert len(app.messages) == 2 and all(post in "".join(app.messages) for post in posts)
    assert (message.text, list(message.buttons)) == (app.messages[-1], ["Mark as posted"])


@given(st.lists(st.tuples(st.sampled_from(["a", "🔥", " ", "\n", "ab "]), st.integers(1, 5000)), max_size=6))
def test_pieces_fit_and_lose_no_word(stretches):
    text = "".join(unit * times for unit, times in stretches)
    assert all(piece.strip() and len(piece.encode("utf-16-le")) <= 2 * 4096 for piece in pieces(text))
    assert "".join("".join(pieces(text)).split()) == "".join(text.split())
