"""A reviewer's round trip with a writer, approving many, and editing one platform's wording."""

import pytest

from tests.posts.support import BLUESKY, THREADS, published
from tests.support import automation

COMMENT = "Drop the <b>price</b> & say `why`"


def draft(app, *more):
    accounts = ["--account", THREADS, "--account", BLUESKY]
    app("post", "add", "--text", "Common words", *accounts, "--at", "2027-03-01T11:00Z", "--draft", *more)
    return app.run()["id"]


@pytest.mark.parametrize("mode", ["review", "auto"])
def test_a_post_that_is_sent_back_waits_for_its_edit_and_then_for_approval(app, mode):
    app.apply(automation(posting_mode=mode))
    app.tick()
    id_ = app.run()["id"]
    assert "comment" in app("runs", "send-back", id_, "--comment", " ", fails=True)
    app("runs", "send-back", id_, "--comment", COMMENT)
    app.tick()
    run = app.json("runs", "show", id_)
    assert (run["code"], run["sent_back"]) == ("sent_back", {"by": "the command line", "comment": COMMENT})
    assert COMMENT in app("why", id_) and COMMENT in app.messages[-1] and app.posts == []

    app("runs", "edit", id_, "--post", "Better words")
    app.run_until("10:46")
    run = app.json("runs", "show", id_)
    assert (run["status"], run["code"], run["sent_back"], app.posts) == ("ready_for_review", "needs_review", None, [])
    (asking,) = [message for message in app.sandbox.telegram.messages if message.buttons]
    assert "Better words" in asking.text and COMMENT in asking.text
    app.sandbox.telegram.press(asking, "Approve")
    app.run_until("11:04")
    assert [post.content for post in published(app)] == ["Better words"]


def test_a_one_off_post_returns_to_review_when_it_is_edited_where_it_was_written(app):
    app("runs", "send-back", id_ := draft(app), "--comment", COMMENT)
    app("post", "edit", id_, "--text", "Better words")
    app.tick()
    run = app.json("runs", "show", id_)
    assert (run["status"], run["code"], run["sent_back"]) == ("draft", "needs_review", None)
    assert [message for message in app.sandbox.telegram.messages if message.buttons and "Better" in message.text]


def test_approving_many_gives_a_result_for_each_and_a_bad_id_stops_no_other(app):
    app.apply(automation("11:00", "11:05", posting_mode="review"))
    app.tick()
    first, second = (run["id"] for run in app.runs())
    lines = app("runs", "approve", first, "nosuchrun", second[:8], fails=True).splitlines()
    assert [line.partition(":")[0] for line in lines] == [first, "nosuchrun (refused)", second[:8], "Error"]
    app.tick()
    assert len(app.posts) == 2


def test_one_platforms_wording_is_edited_checked_and_taken_back(app):
    id_ = draft(app, "--text-for", "bluesky=Short", "--text-for", "threads=Other")
    assert "posts_for.bluesky[0]" in app("runs", "edit", id_, "--post-for", "bluesky", "long " * 70, fails=True)
    assert "posts_for" in app("runs", "edit", id_, "--post-for", "tiktok", "Not there", fails=True)
    app("runs", "edit", id_, "--post-for", "Bluesky", "Shorter", "--post-for", "threads", "")
    app("runs", "approve", id_)
    app.run_until("11:04")
    assert sorted(post.content for post in published(app)) == ["Common words", "Shorter"]
