"""Slideshows through a real worker: python -m benchmarks.rush [COUNT] [--concurrency N] [--only worker|rush]

`worker` sets scripted slideshows beside sharp, and `rush` has a slow model write COUNT of them for one slot.
The sandbox runs in this process and PostgreSQL beside it, so both take their share of the cores. Linux only.
"""

import os
import re
import resource
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from secrets import token_urlsafe
from statistics import median

import click
import httpx
from sqlalchemy import func, select

from benchmarks.harness import against, check, install, report
from benchmarks.render import CAPTIONS, WIDE, camera_photos, job, sharp
from slotcast.actions import automations, collections, keys, owners
from slotcast.context import Context
from slotcast.sandbox import Sandbox
from slotcast.scheduler.passes import run_pass
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.store.tables import runs
from slotcast.support import clock
from slotcast.support.settings import Settings
from tests.postgres import Postgres, free_port

COUNT, PER_OWNER, PER_ACCOUNT = 5_000, 50, 10  # TikTok takes 15 posts a day from an account
SLIDES, MODEL_SECONDS, LEAD_MINUTES = 6, 5, 30
RUSH_SECONDS, RUSH_MB, IDLE_MB = 260, 500, 150
SCRIPTED = 300

Content = dict[str, object]


def minutes_ahead(minutes: int) -> datetime:
    return (clock.now() + timedelta(minutes=minutes)).replace(second=0, microsecond=0)


def automation(name: str, account: str, slot: datetime, **fields: object) -> Automation:
    schedule = {"timezone": "UTC", "posting_times": [{"time": f"{slot:%H:%M}"}]}
    live = {"status": "live", "posting_mode": "auto", "generation_lead_minutes": LEAD_MINUTES}
    return parse_automation({"id": name, "accounts": [account], "schedule": schedule, **live, **fields})


def written(number: int) -> Content:
    return {"topic": "better sleep", "slides": {"min": SLIDES, "max": SLIDES}}


def scripted(number: int) -> Content:
    """No two slides have the same words."""
    return {"scripts": [{"slides": [f"{text} {number}" for text in CAPTIONS], "caption": f"Sleep tips {number}"}]}


def slideshow(number: int, slot: datetime, content: Content) -> Automation:
    account = f"tiktok:@brand{number % PER_OWNER // PER_ACCOUNT}"
    return automation(f"show-{number}", account, slot, content=content, images={"collection": "photos"})


def new_owner(ctx: Context, sandbox: Sandbox, name: str, photos: list[bytes]) -> Context:
    ctx, key = ctx.for_owner(owners.add(ctx, name)), f"postfast-key-of-{name}"
    sandbox.postfast.add_workspace(key)
    for account in range(PER_OWNER // PER_ACCOUNT):
        sandbox.postfast.add_account("tiktok", f"brand{account}", key=key)
    keys.set_key(ctx, "POSTFAST_API_KEY", key)
    keys.set_key(ctx, "OPENROUTER_API_KEY", sandbox.openrouter.key)
    collections.add_images(ctx, "photos", [(f"{index}.jpg", photo) for index, photo in enumerate(photos)])
    return ctx


@contextmanager
def running(ctx: Context, sandbox: Sandbox, *arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """A `slotcast` command on this install, with default settings and none of the caller's keys."""
    home = ctx.settings.slotcast_home
    env = {name: value for name, value in os.environ.items() if name.lower() not in Settings.model_fields}
    env |= sandbox.env | {"SLOTCAST_HOME": str(home), "DATABASE_URL": ctx.settings.database_url or ""}
    env["SLOTCAST_KEYRING"] = ctx.settings.slotcast_keyring or ""
    command = [Path(sys.executable).with_name("slotcast"), *arguments]
    with (home / "log").open("w") as log, subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log) as child:
        try:
            yield child
        finally:
            child.terminate()


def at_once(concurrency: int | None) -> list[str]:
    return ["--concurrency", str(concurrency)] if concurrency else []


def pause(ctx: Context, child: subprocess.Popen[bytes], seconds: float) -> None:
    time.sleep(seconds)
    if child.poll() is not None:
        raise SystemExit(f"Slotcast stopped:\n{(ctx.settings.slotcast_home / 'log').read_text()[-2000:]}")


def peak_megabytes(child: subprocess.Popen[bytes]) -> float:
    """From /proc, since getrusage would count the memory that the child had from this process before its exec."""
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{child.pid}/status").read_text())[0]) * 1024 / 1e6


def cpu_seconds() -> float:
    """Of the child processes that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def wait_for(ctx: Context, sandbox: Sandbox, worker: subprocess.Popen[bytes], posts: int, slot: datetime) -> None:
    troubled = select(func.min(runs.c.reason)).where(runs.c.status.in_(("failed", "skipped", "missed")))
    while (done := len(sandbox.postfast.posts)) < posts:
        check(clock.now() < slot, f"only {done:,} posts were scheduled before the slot")
        with ctx.db.connect() as conn:
            reason = conn.scalar(troubled)
        check(not reason, f"a run did not go out: {reason}")
        pause(ctx, worker, 1)


def fill(
    ctx: Context, sandbox: Sandbox, photos: list[bytes], count: int, content: Callable[[int], Content]
) -> tuple[list[Context], datetime]:
    """The owners of `count` automations, and the slot that they share."""
    firsts = range(0, count, PER_OWNER)
    everyone = [new_owner(ctx, sandbox, f"owner-{first // PER_OWNER}", photos) for first in firsts]
    slot = minutes_ahead(LEAD_MINUTES)
    for first, owner in zip(firsts, everyone, strict=True):
        numbers = range(first, min(count, first + PER_OWNER))
        automations.apply(owner, [slideshow(number, slot, content(number)) for number in numbers])
    return everyone, slot


def last_scheduled(sandbox: Sandbox, count: int, slot: datetime) -> datetime:
    """When PostFast got the last slideshow, once all of them are seen to be right."""
    history = sandbox.postfast.history
    shows = {event.post: event.at for event in history if event.kind == "create" and event.post.platform == "tiktok"}
    check(all(event.kind in ("create", "publish") for event in history), "a post was deleted or failed")
    expected = Counter(number // PER_ACCOUNT for number in range(count)).values()
    check(sorted(Counter(post.account_id for post in shows).values()) == sorted(expected), "a post is lost or doubled")
    check(len({(post.account_id, post.content) for post in shows}) == count, "an account got one slideshow twice")
    check(all(post.scheduled_at == slot for post in shows), "a slideshow is not at its slot")
    check(all(len(set(post.media_keys)) == SLIDES for post in shows), f"a slideshow does not have {SLIDES} slides")
    return max(shows.values())


def whole_worker(ctx: Context, sandbox: Sandbox, photos: list[bytes], concurrency: int | None) -> None:
    """From the start of `slotcast worker` until PostFast has every post. sharp draws before and after, and no more."""
    _, slot = fill(ctx, sandbox, photos, SCRIPTED, scripted)
    run_pass(ctx)
    plain = sharp(ctx.settings.slotcast_home, photos, job("plain"))
    theirs = [plain(), plain()]
    cpu_before, began = cpu_seconds(), clock.now()
    with running(ctx, sandbox, "worker", "--watch", *at_once(concurrency)) as worker:
        wait_for(ctx, sandbox, worker, SCRIPTED, slot)
    cpu = (cpu_seconds() - cpu_before) / SCRIPTED * 1000
    theirs += [plain(), plain()]
    ours = (last_scheduled(sandbox, SCRIPTED, slot) - began).total_seconds() / SCRIPTED * 1000
    alone = median(times[job("plain")] for times in theirs)
    report(f"Whole worker, a slideshow among {SCRIPTED}", ours, "sharp rendering alone", alone, "ms", 15)
    print(f"Worker's CPU: {cpu:.0f} ms a slideshow", flush=True)


def rush(ctx: Context, sandbox: Sandbox, photos: list[bytes], count: int, concurrency: int | None) -> None:
    everyone, slot = fill(ctx, sandbox, photos, count, written)
    cpu_before, began = cpu_seconds(), clock.now()
    with running(ctx, sandbox, "worker", "--watch", *at_once(concurrency)) as worker:
        run_pass(ctx)
        wait_for(ctx, sandbox, worker, count // 2, slot)
        soon, asked = minutes_ahead(5), clock.now()
        words = {"scripts": [{"posts": ["Doors open in five minutes."]}]}
        automations.apply(everyone[0], [automation("news", "threads:@acme", soon, kind="text", content=words)])
        run_pass(ctx)
        wait_for(ctx, sandbox, worker, count + 1, slot)
        peak = peak_megabytes(worker)
    cpu = (cpu_seconds() - cpu_before) / count * 1000
    took = (last_scheduled(sandbox, count, slot) - began).total_seconds()
    texts = [event for event in sandbox.postfast.history if event.kind == "create" and event.post.platform == "threads"]
    check([event.post.scheduled_at for event in texts] == [soon], "the text post is not at its slot, once")

    lanes = concurrency or ctx.functions.worker.concurrency
    print(f"{count:,} slideshows, {len(everyone)} owners, concurrency {lanes}")
    if count == COUNT:
        print(f"All scheduled after {against(took, RUSH_SECONDS, 's')}")
    else:  # the first answer is waited for only once
        pace = against(MODEL_SECONDS + (took - MODEL_SECONDS) * COUNT / count, RUSH_SECONDS, "s")
        print(f"All scheduled after {took:.0f} s. At that pace, {COUNT:,} would take {pace}")
    print(f"Worker's peak memory: {against(peak, RUSH_MB, 'MB')}")
    print(f"Worker's CPU: {cpu:.0f} ms a slideshow; {len(sandbox.openrouter.requests):,} model calls")
    waited = (texts[0].at - asked).total_seconds()
    print(f"A text post due in five minutes, added midway, waited {waited:.1f} s", flush=True)


def idle_memory(sandbox: Sandbox) -> None:
    port = free_port()
    with install(None) as ctx, running(ctx, sandbox, "dev", "--port", str(port)) as dev:
        pause(ctx, dev, 10)
        answer = httpx.get(f"http://127.0.0.1:{port}/healthz", trust_env=False, timeout=60)
        check(answer.is_success, f"/healthz answers {answer.status_code}")
        print(f"Memory, idle `slotcast dev`: {against(peak_megabytes(dev), IDLE_MB, 'MB')}", flush=True)


@contextmanager
def new_install(database_url: str | None) -> Iterator[tuple[Context, Sandbox]]:
    with Sandbox(keep_uploads=False) as sandbox:
        sandbox.openrouter.delay = MODEL_SECONDS
        with install(database_url, **sandbox.env, SLOTCAST_KEYRING=f"v1:{token_urlsafe(32)}") as ctx:
            yield ctx, sandbox


def main(count: int = COUNT, concurrency: int | None = None, only: str | None = None) -> None:
    photos = camera_photos(WIDE)
    if only != "rush":
        with new_install(None) as (ctx, sandbox):
            idle_memory(sandbox)
            whole_worker(ctx, sandbox, photos, concurrency)
    if only != "worker":
        with Postgres(fsync=True) as postgres, new_install(postgres.new_database()) as (ctx, sandbox):
            rush(ctx, sandbox, photos, count, concurrency)


@click.command(help=__doc__)
@click.argument("count", type=click.IntRange(1), default=COUNT)
@click.option("--concurrency", type=click.IntRange(1), help="Jobs at once, in place of the worker's default.")
@click.option("--only", type=click.Choice(["worker", "rush"]))
def command(count: int, concurrency: int | None, only: str | None) -> None:
    main(count, concurrency, only)


if __name__ == "__main__":
    command()
