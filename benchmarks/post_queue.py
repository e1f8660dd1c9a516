"""Each operation on a queue of 5,000 posts, with its first week at the sandbox's PostFast."""

from datetime import timedelta
from time import process_time

from benchmarks.harness import check, install, seconds
from slotcast.actions import automations, pauses
from slotcast.actions.one_offs import post_queues, post_saving, posts
from slotcast.checks.posts import Entry
from slotcast.context import Context
from slotcast.lifecycle import queue_upkeep, queues
from slotcast.lifecycle.withdrawals import changing
from slotcast.sandbox import Sandbox
from slotcast.schemas.automation import parse_automation
from slotcast.schemas.post import Attached, Post
from slotcast.schemas.problems import parsed
from slotcast.support import clock
from slotcast.views import calendar
from slotcast.worker.loop import Worker
from tests.postgres import Postgres

POSTS = 5_000
ACCOUNTS = ["threads:@acme"]


def main() -> None:
    with Postgres() as server:
        for name, url in {"SQLite": None, "PostgreSQL": server.new_database()}.items():
            with Sandbox() as sandbox, install(url, **sandbox.env) as ctx:
                _measure(name, ctx)


def save(ctx: Context, *times: str) -> None:
    schedule = {"timezone": "Europe/Rome", "jitter_minutes": 10, "posting_times": [{"time": each} for each in times]}
    written = {"id": "daily", "status": "live", "accounts": ACCOUNTS, "schedule": schedule, "content": {"queue": {}}}
    automations.apply(ctx, [parse_automation(written)])


def fill(ctx: Context, count: int) -> list[str]:
    written = (parsed(Post, {"text": f"Post {number}", "accounts": ACCOUNTS}) for number in range(count))
    entries = [Entry(f"{number:020}", post, Attached(), None, False) for number, post in enumerate(written)]
    with changing(ctx) as change:
        post_saving.insert(change, entries, "none")
        for entry in entries:
            queues.join(change, "daily", entry.id)
    return [entry.id for entry in entries]


def _measure(name: str, ctx: Context) -> None:
    save(ctx, "09:00", "12:00")
    ids, now = fill(ctx, POSTS), clock.now()
    steps = {
        "show a page": lambda: post_queues.show(ctx, "daily", 50),
        "a month's calendar": lambda: calendar.entries(ctx, now, now + timedelta(days=31), calendar.Filter(), 100),
        "add at the end": lambda: posts.add(ctx, {"text": "Last"}, posts.When(next_slot="daily")),
        "edit a post": lambda: posts.edit(ctx, ids[100], {"text": "Reworded"}, posts.When()),
        "move one up": lambda: post_queues.move(ctx, ids[100], "up"),
        "the worker's upkeep": lambda: queue_upkeep.tend(ctx, "daily"),
        "add at the top": lambda: posts.add(ctx, {"text": "First"}, posts.When(next_slot="daily", top=True)),
        "move the last to the top": lambda: post_queues.move(ctx, ids[-1], "top"),
        "cancel 50": lambda: posts.cancel(ctx, ids[5:55]),
        "change a posting time": lambda: save(ctx, "09:00", "15:00"),
        "pause all": lambda: pauses.pause_all(ctx),
        "resume all": lambda: pauses.resume_all(ctx),
    }
    for step, work in steps.items():
        Worker(ctx).drain()
        began, took = process_time(), seconds(work)
        print(f"{name}, {step}: {took * 1000:,.0f} ms ({(process_time() - began) * 1000:,.0f} ms of CPU)", flush=True)
    check(post_queues.show(ctx, "daily", 1).waiting >= POSTS - 49, "the queue lost posts")
