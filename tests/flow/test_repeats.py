"""A copy of an automation under a new id does not give an account the same words again, unless a person means it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from threading import Barrier, BrokenBarrierError

import pytest

from slotcast.publish import ledger
from slotcast.scheduler import passes
from slotcast.worker.loop import Worker
from tests.support import automation


def refused(app):
    (run,) = (run for run in app.runs() if run["status"] == "failed")
    return run["id"]


def test_a_copy_posts_only_once_a_person_has_been_told_and_approves(each_database, app):
    app.apply(automation(), automation(id="copy"))
    app.tick()
    assert len(app.posts) == 1
    assert any(f"`slotcast runs approve {refused(app)}`" in text for text in app.messages)
    app("jobs", "retry", *(job["id"] for job in app.jobs() if job["status"] == "dead"))
    app.tick()
    assert len(app.posts) == 1
    app("runs", "approve", refused(app))
    app.tick()
    assert len(app.posts) == 2


def test_two_workers_that_reach_twins_together_send_one(each_database, app, monkeypatch):
    both, open_send = Barrier(2), ledger.open_send

    def together(*arguments):
        with suppress(BrokenBarrierError):  # the other is kept out, as it should be
            both.wait(1)
        return open_send(*arguments)

    monkeypatch.setattr(ledger, "open_send", together)
    app.apply(automation(), automation(id="copy"))
    passes.run_pass(app.ctx)
    with ThreadPoolExecutor() as threads:
        list(threads.map(lambda _: Worker(app.ctx).drain(), range(2)))
    assert len(app.posts) == 1


def test_approving_each_of_two_twins_is_not_meaning_both(app):
    app.apply(automation(posting_mode="review"), automation(id="copy", posting_mode="review"))
    app.tick()
    for run in app.runs():
        app("runs", "approve", run["id"])
    app.tick()
    assert len(app.posts) == 1 and refused(app)


def test_only_the_account_that_has_the_words_goes_without(app):
    app.apply(automation())
    app.tick()
    app.apply(automation(id="copy", accounts=["threads:@acme", "x:@acme"], schedule={"jitter_minutes": 5}))
    app.tick()
    assert sorted(post.platform for post in app.posts) == ["threads", "x"]


@pytest.mark.parametrize(("recycle", "day", "posts"), [(None, 30, 1), (7, 6, 1), (7, 7, 2), (0, 1, 2)])
def test_a_renamed_automation_repeats_the_old_ones_scripts_only_as_it_would_its_own(app, recycle, day, posts):
    app.apply(automation())
    app.tick()
    app.at("11:05")
    app.tick()
    app("automation", "delete", "tips")
    app.at("10:40", day)
    app.apply(automation(id="renamed", recycle_after_days=recycle))
    app.tick()
    assert len(app.posts) == posts


def test_words_that_were_withdrawn_are_free(app):
    app.apply(automation())
    app.tick()
    app("automation", "delete", "tips")
    app.apply(automation(id="renamed"))
    app.tick()
    assert len(app.posts) == 1 and app.messages == []


def test_slideshows_may_share_a_caption(app):
    def show(name):
        return automation(id=name, kind="slideshow", content={"scripts": [{"slides": [name, "Two"], "caption": "#a"}]})

    app.apply(show("first"), show("second"))
    app.tick()
    assert len(app.posts) == 2
