"""Direct posts on as many accounts, all due in one second, beside APScheduler: `python -m benchmarks.burst [POSTS]`.

The worker gets them ready as it does in the hour before a slot. Its clock then skips to just before the slot.
"""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from threading import Thread
from unittest.mock import patch

import httpx
from sqlalchemy import ColumnElement, func, select

from benchmarks.harness import HERE, check, install, peer, report
from slotcast.actions import automations, networks
from slotcast.cli import collect_less
from slotcast.context import Context
from slotcast.scheduler.passes import run_pass
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.store.states import PubStatus
from slotcast.store.tables import publications
from slotcast.store.tables.direct import direct_posts
from slotcast.support import clock
from slotcast.worker.loop import Worker

POSTS = 5_000
ANSWER_SECONDS = 0.3
SLOT = datetime(2027, 3, 1, 12, tzinfo=UTC)
PREPARING, WAITING = timedelta(minutes=15), timedelta(seconds=25)  # before the slot


class Clock:
    """Runs at the real pace from wherever it is set."""

    ahead = timedelta()

    def __call__(self) -> datetime:
        return datetime.now(UTC) + self.ahead

    def set(self, to: datetime) -> None:
        self.ahead = to - datetime.now(UTC)


@contextmanager
def network() -> Iterator[str]:
    command = [HERE / ".peers/venv/bin/python", HERE / "peers/network.py", str(ANSWER_SECONDS)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@contextmanager
def working(ctx: Context) -> Iterator[None]:
    worker = Worker(ctx)
    (thread := Thread(target=worker.watch)).start()
    try:
        yield
    finally:
        worker.stop.set()
        thread.join()


def automation(number: int) -> Automation:
    schedule = {"timezone": "UTC", "posting_times": [{"time": f"{SLOT:%H:%M}"}]}
    own = {"id": f"post-{number}", "accounts": [f"linkedin:@member-{number}"], "schedule": schedule}
    content = {"scripts": [{"posts": [f"Post {number}"]}]}
    return parse_automation(own | {"kind": "text", "status": "live", "posting_mode": "auto", "content": content})


def wait_for(ctx: Context, count: int, where: ColumnElement[bool], until: datetime, what: str) -> None:
    while True:
        with ctx.db.connect() as conn:
            if conn.scalar(select(func.count()).where(where)) == count:
                return
        check(clock.now() < until, what)
        time.sleep(0.5)


def lateness(url: str, posts: int, due: float) -> dict[str, float]:
    """In seconds, by the network's own record."""
    arrivals = httpx.get(f"{url}/arrivals", trust_env=False).json()
    check(sorted(text for text, _ in arrivals) == sorted(f"Post {n}" for n in range(posts)), "each post arrives once")
    late = sorted(at - due for _, at in arrivals)
    check(late[0] >= 0, "no post is early")
    return {"first": late[0], "median": late[posts // 2], "p99": late[posts * 99 // 100]}


def ours(url: str, posts: int) -> dict[str, float]:
    with patch.object(clock, "now", Clock()) as now, install(None, LINKEDIN_API_URL=url) as ctx:
        now.set(SLOT - PREPARING)
        for number in range(posts):
            networks.connect(ctx, "linkedin", {"token": f"member-{number}"})
        automations.apply(ctx, [automation(number) for number in range(posts)])
        run_pass(ctx)
        began = time.process_time()
        with working(ctx):
            wait_for(ctx, posts, direct_posts.c.leave_at.is_not(None), SLOT - WAITING, "every post gets ready")
            print(f"Getting ready: {(time.process_time() - began) / posts * 1000:.1f} ms of CPU a post", flush=True)
            now.set(SLOT - WAITING)
            published, until = publications.c.status == PubStatus.PUBLISHED, SLOT + timedelta(minutes=3)
            wait_for(ctx, posts, published, until, "every post is recorded as published")
            print(f"All are recorded {(now() - SLOT).total_seconds():.1f} s after the slot", flush=True)
        return lateness(url, posts, (SLOT - now.ahead).timestamp())


def main(posts: int = POSTS) -> None:
    with network() as url:
        mine = ours(url, posts)
        theirs = lateness(url, posts, peer("apscheduler_burst.py", url, posts)["due"])
    for figure in ("first", "median"):
        print(f"Lateness, {figure}: Slotcast {mine[figure]:.2f} s; APScheduler {theirs[figure]:.2f} s")
    report(f"Lateness at p99 of {posts:,} posts", mine["p99"], "APScheduler", theirs["p99"], "s", 2)


if __name__ == "__main__":
    collect_less()
    main(*map(int, sys.argv[1:]))
