"""How long after their time direct LinkedIn posts reach the sandbox, from a `slotcast dev` that stays up."""

import os
import subprocess
import sys
import time
from datetime import datetime, timedelta
from statistics import median
from zoneinfo import ZoneInfo

from benchmarks.harness import check, install
from slotcast.actions import automations, networks
from slotcast.context import Context
from slotcast.sandbox import Delay, Sandbox
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.support import clock
from slotcast.support.settings import Settings

POSTS = 10
AHEAD = 8  # seconds, for the worker to prepare them
TARGET = 1.0


def automation(name: str, account: str, at: datetime, kind: str = "text", **script: object) -> Automation:
    zone = ZoneInfo("UTC" if 1 <= clock.now().hour < 23 else "Asia/Tokyo")  # a moved post stays on its day
    schedule = {"timezone": zone.key, "posting_times": [{"time": f"{at.astimezone(zone):%H:%M:%S}"}]}
    content = {"scripts": [script or {"posts": [name]}]}
    settings = {"id": name, "kind": kind, "status": "live", "posting_mode": "auto", "accounts": [account]}
    return parse_automation(settings | {"schedule": schedule, "content": content})


def from_now(seconds: float) -> datetime:
    return clock.now().replace(microsecond=0) + timedelta(seconds=seconds)


def schedule(ctx: Context, case: str, times: list[datetime]) -> dict[str, datetime]:
    due = {f"{case}-{number}": at for number, at in enumerate(times)}
    automations.apply(ctx, [automation(name, f"linkedin:@{case}", at) for name, at in due.items()])
    return due


def measure(sandbox: Sandbox, what: str, due: dict[str, datetime]) -> None:
    give_up = max(due.values()) + timedelta(seconds=20)
    while sum(post.content in due for post in sandbox.linkedin.posts) < len(due) and clock.now() < give_up:
        time.sleep(0.2)
    posts = [post for post in sandbox.linkedin.posts if post.content in due]
    delays = [(post.published_at - due[post.content]).total_seconds() for post in posts]
    check(sorted(post.content for post in posts) == sorted(due) and min(delays) >= 0, f"{what}: each once, none early")
    figures = f"median {median(delays) * 1000:.0f} ms, worst {max(delays) * 1000:.0f} ms of {len(delays)} posts"
    print(f"{what}: {figures} (target {TARGET:g} s, {'met' if max(delays) <= TARGET else 'MISSED'})", flush=True)


def cases(ctx: Context, sandbox: Sandbox) -> None:
    def spread(seconds: int) -> list[datetime]:
        return [from_now(seconds + number) for number in range(POSTS)]

    measure(sandbox, "a second apart", schedule(ctx, "idle", spread(AHEAD)))
    measure(sandbox, "all in one second", schedule(ctx, "burst", [from_now(AHEAD)] * POSTS))

    schedule(ctx, "moved", spread(300))
    time.sleep(AHEAD / 2)
    measure(sandbox, "moved five minutes earlier", schedule(ctx, "moved", spread(AHEAD // 2)))

    due = schedule(ctx, "busy", spread(AHEAD))
    time.sleep(AHEAD / 2)
    sandbox.fail("postfast.create", Delay(5), times=None)
    slides = {"slides": [f"Slide {number}" for number in range(10)], "caption": "Busy"}
    others = [automation(f"other-{n}", "instagram:@acme", from_now(600), "slideshow", **slides) for n in range(30)]
    automations.apply(ctx, others)
    measure(sandbox, "while every thread renders or waits for PostFast", due)
    check(0 < len(sandbox.calls("postfast.create")) < len(others), "the other jobs ran throughout")


def main() -> None:
    with Sandbox() as sandbox, install(None, **sandbox.env) as ctx:
        for case in ("idle", "burst", "moved", "busy"):
            networks.connect(ctx, "linkedin", {"token": sandbox.linkedin.token(sandbox.linkedin.add_member(case))})
        home = ctx.settings.slotcast_home
        environment = {name: value for name, value in os.environ.items() if name.lower() not in Settings.model_fields}
        environment |= sandbox.env | {"SLOTCAST_HOME": str(home)}
        command = [
            sys.executable,
            "-m",
            "slotcast",
            "dev",
            "--port",
            "0",
            "--concurrency",
            "4",
        ]  # few, so all can be busy
        with subprocess.Popen(
            command, cwd=home, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as dev:
            try:
                check(dev.stdout and dev.stdout.readline(), "slotcast dev started")
                cases(ctx, sandbox)
            finally:
                dev.kill()
