"""Helpers that many tests share."""

import json
import os
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from click.testing import CliRunner

from slotcast.cli import cli
from slotcast.scheduler import passes
from slotcast.support import clock
from slotcast.worker.loop import Worker

TOPICS = ["dim the lights", "skip the nap", "walk at noon", "read on paper", "cool the room", "keep one alarm"]


def require(found, what):
    """Skip by name when a program is missing, except in CI, where that is a failure."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def script(number):
    return {
        "slides": [f"Tip {number}: {TOPICS[number % len(TOPICS)]}", "Try it tonight"],
        "caption": f"Caption {number}",
    }


def automation(*times, kind="text", **changes):
    """A live auto-mode automation in UTC, as a user would write it. Text is the default because it is quick."""
    schedule = {"timezone": "UTC", "posting_times": [{"time": time} for time in times or ["11:00"]]}
    scripts = [script(number) for number in range(12)]
    if kind == "text":
        scripts = [{"posts": each["slides"][:1]} for each in scripts]
    return {
        "id": "tips",
        "kind": kind,
        "status": "live",
        "posting_mode": "auto",
        "generation_lead_minutes": 30,
        "accounts": ["threads:@acme" if kind == "text" else "tiktok:@acme"],
        "content": {"scripts": scripts},
        **changes,
        "schedule": schedule | changes.get("schedule", {}),
    }


class App:
    """Slotcast as a user drives it: real commands in this process, against the sandbox, under a clock that jumps."""

    def __init__(self, ctx, sandbox, traveller):
        self.ctx, self.sandbox, self.traveller = ctx, sandbox, traveller

    def __call__(self, *arguments, fails=False, stdin=None):
        result = CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)
        assert (result.exit_code != 0) == fails, result.output
        return result.output

    def json(self, *arguments):
        return json.loads(CliRunner().invoke(cli, [*arguments, "--json"], catch_exceptions=False).stdout)

    def apply(self, *documents, fails=False):
        Path("automations.json").write_text(json.dumps(documents))
        return self("automation", "apply", "automations.json", fails=fails)

    def at(self, time, day=0):
        self.traveller.move_to(moment(time, day))

    def tick(self):
        """One call of each function."""
        passes.run_pass(self.ctx)
        return Worker(self.ctx).drain()

    def run_until(self, time, day=0, every=timedelta(minutes=2)):
        while (now := clock.now()) < moment(time, day):
            self.traveller.move_to(min(now + every, moment(time, day)))
            self.tick()

    def runs(self):
        return self.json("runs", "list")[::-1]

    def run(self):
        (only,) = self.runs()
        return only

    def jobs(self, prefix="run-"):
        return [job for job in self.json("jobs", "list") if job["type"].startswith(prefix)]

    @property
    def posts(self):
        return self.sandbox.postfast.posts

    @property
    def times(self):
        return sorted(post.scheduled_at for post in self.posts)

    @property
    def messages(self):
        return [message.text for message in self.sandbox.telegram.messages if message.text]


def moment(time, day=0):
    """A UTC time on Monday 1 March 2027, or some days later."""
    return datetime.fromisoformat(f"2027-03-01T{time}Z") + timedelta(days=day)
