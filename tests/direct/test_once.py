"""Crashes, restores, copies of the database and racing workers."""

import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from slotcast.actions import automations, backups, networks
from slotcast.context import open_context
from slotcast.providers.networks import client_for
from slotcast.providers.networks.client import Options
from slotcast.providers.networks.seam import Part, Pending
from slotcast.publish import direct_sending
from slotcast.sandbox import Drop, Hold, RateLimit
from slotcast.scheduler import passes
from slotcast.schemas.automation import parse_automation
from slotcast.store.database import DatabaseUnavailable
from slotcast.support import clock
from slotcast.worker.loop import Worker
from tests.direct.support import THREAD, THREADED, Founder, on
from tests.feeds import FeedServer, item
from tests.linkedin.test_unknown import restore
from tests.reliability.processes import Processes, wait_for, write_functions
from tests.support import automation, moment


@pytest.mark.slow
@on("bluesky", "mastodon", "x")
def test_a_worker_killed_in_a_thread_is_followed_by_one_that_goes_on(sandbox, ctx, tmp_path, platform):
    write_functions(tmp_path, lease_seconds=2, request_timeout_seconds=3, backoff_seconds=1)
    stand_in = sandbox.networks[platform]
    networks.connect(ctx, platform, stand_in.add_account().answers)
    sandbox.fail(f"{platform}.create", Hold(callback=lambda: None))
    sandbox.fail(f"{platform}.create", hold := Hold(after=True))
    soon, name = clock.now() + timedelta(seconds=2), networks.overview(ctx).members[0].name
    written = automation(f"{soon:%H:%M:%S}", accounts=[name], content={"scripts": [{"posts": THREAD}]})
    automations.apply(ctx, [parse_automation(written)])
    passes.run_pass(ctx)
    with Processes(tmp_path) as start:
        doomed = start("worker", "--watch")
        assert hold.arrived.wait(60)
        doomed.stop(signal.SIGKILL)
        start("worker", "--watch")
        wait_for(lambda: len(stand_in.published()) == 3)
    assert stand_in.chains() == [THREAD] and len(sandbox.calls(f"{platform}.create")) == 3


@on(*THREADED)
def test_a_restore_finds_the_parts_that_are_out_and_sends_the_rest(founder, app, monkeypatch, tmp_path):
    founder.writes(*THREAD)
    founder.gets_ready()
    backups.back_up(app.ctx, Path("backup.zip"))
    founder.fail("create", Hold(callback=lambda: None), times=2)
    founder.fail("create", RateLimit(3600))
    founder.wait(lambda: len(founder.calls("create")) == 3)
    assert founder.chains == [THREAD[:2]]
    restore(app, "11:10", monkeypatch, tmp_path)
    with closing(app.ctx.db):
        founder.wait()
        assert founder.pub["status"] == "published"
    assert founder.chains == [THREAD]


@on("bluesky", "mastodon", "x", "threads", "instagram")
@pytest.mark.parametrize("copied_at", ["10:20", "10:57"], ids=["before its run", "when ready"])
def test_a_copy_of_the_database_does_not_post_again(founder, public, app, monkeypatch, tmp_path, copied_at):
    app.at("10:00")
    founder.shows("One")
    for time in ("10:20", "10:40", "10:56", "10:57"):
        founder.tick(time)
        if time == copied_at:
            shutil.copytree(tmp_path / "home", tmp_path / "copy")
    founder.wait()
    monkeypatch.setenv("SLOTCAST_HOME", str(tmp_path / "copy"))
    monkeypatch.setenv("SLOTCAST_PUBLIC_URL", public)
    app.ctx = open_context()
    app.at("11:10")
    with closing(app.ctx.db):
        founder.wait()
        assert founder.pub["status"] == "published", founder.pub["reason"]
    assert founder.chains == [["My slides"]]


@pytest.mark.parametrize(
    ("platform", "content"), [("x", None), ("mastodon", None), ("threads", {"topic": "sleep"})], ids=str
)
def test_a_copy_that_a_second_install_sends_at_the_same_moment_is_reported(founder, app, content):
    founder.stand_in.duplicate_window = timedelta()
    founder.writes("Hello", **({"content": content} if content else {}))
    founder.gets_ready()
    # The other install's post, as the network sees it.
    client, words = client_for(founder.platform, Options(app.sandbox.env, True)), "Other words" if content else "Hello"
    credential, _ = client.connect(founder.account.answers)
    prepared = client.prepare(credential, Part(words))
    while isinstance(prepared, Pending):
        app.traveller.shift(prepared.seconds)
        prepared = client.prepare(credential, Part(words), resume=prepared)
    founder.tick("11:00")
    client.publish(credential, prepared, key=client.new_key())
    for time in ("11:15", "11:30"):
        founder.tick(time)
    assert founder.pub["code"] == "duplicated" and sum("went out twice" in text for text in founder.alerts) == 1


@on("threads")
def test_of_two_posts_in_doubt_with_the_same_words_neither_takes_the_others(founder):
    for time in ("10:59:59", "11:00"):
        founder.app("post", "add", "--text", "Hello", "--account", founder.name, "--at", f"2027-03-01T{time}Z")
    founder.gets_ready()
    founder.fail("create", Drop(after=True))
    founder.fail("create", Drop())
    founder.wait()
    assert len(founder.chains) == 1 and len(founder.state["questions"]) == 2


@pytest.mark.parametrize(
    ("platform", "mode", "ends"),
    [("x", "auto", "published"), ("x", "review", "published"), ("linkedin", "review", "failed")],
)
def test_a_restore_does_not_repeat_a_slot_that_was_posted_early(founder, app, monkeypatch, tmp_path, mode, ends):
    founder.stand_in.duplicate_window = timedelta()
    founder.writes("Hello", posting_mode=mode)
    founder.tick("10:40")
    backups.back_up(app.ctx, Path("backup.zip"))
    app("runs", "move", run := app.run()["id"], "--to", "2027-03-01T10:45Z")
    if mode == "review":
        app("runs", "approve", run)
    for time in ("10:41", "10:45"):
        founder.tick(time)
    assert founder.chains == [["Hello"]]
    restore(app, "10:50", monkeypatch, tmp_path)
    with closing(app.ctx.db):
        if mode == "review":
            app("runs", "approve", run)
        founder.gets_ready()
        founder.wait()
        assert (founder.chains, founder.pub["status"]) == ([["Hello"]], ends)


@on("bluesky", "x")
def test_a_slot_after_a_restore_is_looked_for_in_time_to_leave_on_time(founder, app, monkeypatch, tmp_path):
    founder.writes("Hello")
    app.at("10:00")
    backups.back_up(app.ctx, Path("backup.zip"))
    restore(app, "10:05", monkeypatch, tmp_path)
    with closing(app.ctx.db):
        for time in ("10:40", "10:56", "11:00"):
            founder.tick(time)
        assert founder.chains == [["Hello"]]


@on("threads")
@pytest.mark.parametrize("source", ["topic", "feed"])
def test_a_restore_asks_about_what_a_model_writes_anew(founder, app, monkeypatch, tmp_path, source):
    """No look-up knows the words that the old install's model chose: for the same slot, or for the same article."""
    app.ctx.settings.slotcast_allow_private_urls = True
    monkeypatch.setenv("SLOTCAST_ALLOW_PRIVATE_URLS", "1")
    with FeedServer() as feeds:
        app.at("10:00")
        content = {"topic": "sleep"} if source == "topic" else {"feeds": [feeds.serve(item("news"))]}
        app.apply(automation("11:00", "15:00", accounts=[founder.name], content=content))
        founder.tick("10:01")
        backups.back_up(app.ctx, Path("backup.zip"))
        founder.gets_ready()
        founder.wait()
        restore(app, "11:05" if source == "topic" else "14:40", monkeypatch, tmp_path)
        with closing(app.ctx.db):
            for time in ["11:06", "11:08", "11:10"] if source == "topic" else ["14:41", "14:56", "14:57", "15:00"]:
                founder.tick(time)
            assert len(founder.chains) == len(founder.state["questions"]) == 1


def test_racing_workers_send_each_post_of_a_burst_once_and_none_early(each_database, app):
    founders = [Founder(app, "x", f"user{number:02}") for number in range(12)]
    founders[0].writes("Hello", accounts=[each.name for each in founders])
    founders[0].gets_ready()
    app.at("10:59:59")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Worker(app.ctx).drain(), range(3)))
    assert [each.chains for each in founders] == [[["Hello"]]] * 12 and len(app.sandbox.calls("x.create")) == 12
    assert min(post.at for post in founders[0].stand_in.published()) >= moment("11:00")


@on("linkedin")
def test_an_outcome_is_recorded_once_the_database_is_back(founder, monkeypatch):
    founder.writes("Hello")
    founder.gets_ready()
    record, outages = direct_sending._record, [DatabaseUnavailable("The database is away.")]

    def away_once(ctx, outcomes):
        if outages:
            raise outages.pop()
        record(ctx, outcomes)

    monkeypatch.setattr(direct_sending, "_record", away_once)
    founder.tick("11:00")
    assert (founder.chains, founder.pub["status"]) == ([["Hello"]], "published")
