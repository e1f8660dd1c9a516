"""A process dies after every one of its commits and requests in turn. Each death gets a day and a slot of its own."""

import json
import signal
from collections import Counter
from datetime import timedelta
from functools import partial
from pathlib import Path

import pytest

from slotcast.scheduler import passes
from slotcast.support import clock
from tests.reliability import patches
from tests.support import automation, moment

pytestmark = pytest.mark.usefixtures("on_postgres")
TEXT_ACCOUNTS = ["bluesky:@acme", "threads:@acme"]


def priced(price):
    content = {"scripts": [{"posts": [f"The annual plan costs ${price} until Friday"]}]}
    return automation(accounts=TEXT_ACCOUNTS, content=content, recycle_after_days=0)


def recover(app, day):
    """Long enough for a lease to run out and for the first looks, and then on to the last moment for a resend."""
    app.run_until("10:46", day, every=timedelta(seconds=100))
    app.at("10:56", day)
    app.tick()


def published(app, day):
    for time in ("11:01", "18:00"):  # by the second, the search for a lost request's post has ended
        app.at(time, day)
        app.tick()
    posts = [post for post in app.posts if post.scheduled_at >= moment("00:00", day)]
    assert {(post.status, post.scheduled_at) for post in posts} <= {("PUBLISHED", moment("11:00", day))}
    assert {pub["post_id"] for pub in app.runs()[-1]["publications"]} - {None} == {post.id for post in posts}
    return sorted((post.platform, post.content) for post in posts)


def each_death(app, start, prepare, *command):
    """Yield the day after a run that counts the boundaries, and then after a death at each of them."""

    def attempt(day, fatal):
        app.at("10:40", day)
        prepare()
        instruments = [partial(patches.at_time, clock.now()), partial(patches.die_at_boundary, fatal)]
        process = start(*command, patches=instruments)
        assert process.wait() == (-signal.SIGKILL if fatal else 0), process.output
        return Path("boundaries").read_text().split()

    boundaries = attempt(0, None)
    kinds = Counter(boundaries)
    assert kinds["commit"] >= 3 and kinds["request"] >= 3
    print(len(boundaries), "boundaries")
    yield 0
    for fatal in range(1, len(boundaries) + 1):
        assert attempt(fatal, fatal) == boundaries[:fatal]
        yield fatal
    assert app.messages == []


def test_a_slideshow_run_ends_with_one_post_per_account(app, start):
    content = {"scripts": [{"slides": ["Dim the lights", "Try it tonight"], "caption": "Tip"}]}
    accounts = ["tiktok:@acme", "instagram:@acme"]
    app.apply(automation(kind="slideshow", accounts=accounts, content=content, recycle_after_days=0))
    for day in each_death(app, start, lambda: passes.run_pass(app.ctx), "worker", "--concurrency", 1):
        recover(app, day)
        assert published(app, day) == [("instagram", "Tip"), ("tiktok", "Tip")]


def test_a_withdrawal_leaves_no_post_and_its_undo_one_per_account(app, start):
    app.apply(priced(49))
    for day in each_death(app, start, app.tick, "automation", "pause", "tips"):
        app.tick()
        assert [post for post in app.posts if post.status == "SCHEDULED"] == []
        app("automation", "resume", "tips")
        app.tick()
        assert [platform for platform, _ in published(app, day)] == ["bluesky", "threads"]


@pytest.mark.parametrize("dying", ["the edit", "the worker"])
def test_an_edit_and_resend_ends_with_the_corrected_post_once_per_account(app, start, dying):
    Path("corrected.json").write_text(json.dumps(priced(59)))
    edit = ("automation", "apply", "corrected.json")

    def prepare():
        app.apply(priced(49))
        app.tick()
        assert sum(post.status == "SCHEDULED" and "$49" in post.content for post in app.posts) == 2
        if dying == "the worker":  # which then has both to delete and to resend
            app.sandbox.fail("postfast.delete", 503)
            assert "Could not withdraw" in app(*edit)

    corrected = priced(59)["content"]["scripts"][0]["posts"][0]
    for day in each_death(app, start, prepare, *(edit if dying == "the edit" else ("worker", "--concurrency", 1))):
        recover(app, day)
        assert published(app, day) == [("bluesky", corrected), ("threads", corrected)]
