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
from slotcast.sandbox import Hold, RateLimit
from slotcast.scheduler import passes
from slotcast.schemas.automation import parse_automation
from slotcast.support import clock
from slotcast.worker.loop import Worker
from tests.direct.support import THREAD, THREADED, Founder, on
from tests.linkedin.test_unknown import restore
from tests.reliability.processes import Processes, wait_for, write_functions
from tests.support import automation, moment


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


def test_racing_workers_send_each_post_of_a_burst_once_and_none_early(each_database, app):
    founders = [Founder(app, "x", f"user{number:02}") for number in range(12)]
    founders[0].writes("Hello", accounts=[each.name for each in founders])
    founders[0].gets_ready()
    app.at("10:59:59")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: Worker(app.ctx).drain(), range(3)))
    assert [each.chains for each in founders] == [[["Hello"]]] * 12 and len(app.sandbox.calls("x.create")) == 12
    assert min(post.at for post in founders[0].stand_in.published()) >= moment("11:00")
