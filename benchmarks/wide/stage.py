"""An install of a given size, with everything that the script acts on."""

import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from threading import Thread

import httpx
from sqlalchemy import delete, insert, select

from benchmarks.harness import HERE, check, install
from benchmarks.reads import ORIGINALS, daily, fill
from slotcast.access import tokens
from slotcast.actions import automations, collections, networks, outputs
from slotcast.actions.one_offs import posts
from slotcast.context import Context
from slotcast.lifecycle.account_checks import refresh
from slotcast.render.samples import sample_photos
from slotcast.sandbox import Drop, Sandbox
from slotcast.schemas.automation import parse_automation
from slotcast.store.tables import duties, publications
from slotcast.store.tables.figures import FIGURES, results
from slotcast.support import clock
from slotcast.views import listings
from slotcast.worker.loop import Worker
from tests.support import automation, script

ADA = "linkedin:@ada-lovelace"
CHAT = -1001234567890  # the sandbox's
SECRET = "a-secret-of-the-benchmark"
MEASURED = timedelta(days=90)
DECK = automation(
    kind="slideshow",
    id="deck",
    posting_mode="review",
    content={"scripts": [script(number) for number in range(12)]},
    images={"collection": "rooms"},
)


def slotcast(ctx: Context, arguments: Sequence[str], env: Mapping[str, str] = {}) -> subprocess.Popen[str]:
    """Start the command on this install, with nothing else from the environment."""
    home = ctx.settings.slotcast_home
    own = {"PATH": os.environ["PATH"], "SLOTCAST_HOME": str(home), "DATABASE_URL": ctx.settings.database_url or ""}
    own["PYTHONPATH"] = str(HERE.parent)  # this checkout, even if another one is installed
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command = [sys.executable, "-m", "slotcast", *arguments]
    return subprocess.Popen(command, env={**env, **own, "TMPDIR": str(home)}, cwd=home, text=True, **pipes)


def environment(sandbox: Sandbox) -> dict[str, str]:
    return sandbox.env | {
        "CRON_SECRET": SECRET,
        "TELEGRAM_WEBHOOK_SECRET": SECRET,
        "SLOTCAST_KEYRING": f"v1:{'k' * 43}",
    }


class Stage:
    def __init__(self, ctx: Context, restored: Context, sandbox: Sandbox) -> None:
        self.ctx, self.restored, self.sandbox = ctx, restored, sandbox
        self.folder = ctx.settings.slotcast_home
        self.env = environment(sandbox) | {"EDITOR": "sed -i s/sleep/rest/"}
        self.http = httpx.Client(timeout=600, trust_env=False)
        self.service: subprocess.Popen[str] | None = None
        self.by_processor = False
        today = clock.now().date()
        self.names = {
            "folder": str(self.folder),
            "today": str(today),
            "tomorrow": str(today + timedelta(days=1)),
            "later": str(today + timedelta(days=2)),
            "token": tokens.create(ctx, "api").secret,
            "linkedin_token": sandbox.linkedin.token(),
            "deepl_key": sandbox.deepl.key,
        }
        self._fresh = {
            "draft": lambda: outputs.generate_now(ctx, "deck").id,
            "failed_run": lambda: listings.list_runs(ctx, status="failed", limit=1)[0].id,
            "dead_job": lambda: listings.list_jobs(ctx, "dead", limit=1)[0].id,
            "unconfirmed": lambda: networks.overview(ctx).questions[0].run_id,
            "consent": lambda: self.http.get(self["consent_page"]).headers["location"].partition("?")[2],
        }

    def __getitem__(self, name: str) -> str:
        """What a step uses up is found or made afresh each time."""
        return self._fresh[name]() if name in self._fresh else self.names[name]

    def time(self) -> float:
        """By the clock, or else the processor time of the commands and the service, which needs Linux."""
        if not self.by_processor:
            return time.perf_counter()
        stat = Path(f"/proc/{self.service.pid}/stat").read_text().split() if self.service else []
        ended = os.times()
        return ended.children_user + ended.children_system + sum(map(int, stat[13:15])) / os.sysconf("SC_CLK_TCK")

    def discard_output(self) -> None:
        """A service would stall on a full pipe."""
        Thread(target=self.service.stdout.read, daemon=True).start()

    def stop_service(self) -> None:
        if service := self.service:
            self.service = None
            service.terminate()
            check(service.wait() == 0, f"{service.args} did not stop cleanly")


@contextmanager
def staged(new_url: Callable[[], str | None], count: int, runs: int) -> Iterator[Stage]:
    with Sandbox() as sandbox, install(new_url(), **environment(sandbox)) as ctx, install(new_url()) as restored:
        for number in range(min(count, ORIGINALS)):
            sandbox.postfast.add_account("threads", f"tips-{number}")
        refresh(ctx)
        _add_photos_and_files(ctx)
        automations.apply(ctx, [parse_automation(DECK)])
        _add_trouble(ctx, sandbox)
        fill(ctx, runs, count)
        _add_results(ctx)
        stage = Stage(ctx, restored, sandbox)
        try:
            yield stage
        finally:
            stage.http.close()
            stage.stop_service()


def _add_photos_and_files(ctx: Context) -> None:
    photos = [(f"{number}.jpg", photo) for number, photo in enumerate(sample_photos(2))]
    collections.add_images(ctx, "rooms", photos)
    texts = {"one.json": json.dumps(daily(7) | {"name": "Renamed"})}
    for way, first_day in (("cli", 30), ("api", 60)):
        rows = [
            f"Post {day},{clock.iso(clock.now() + timedelta(days=day))}" for day in range(first_day, first_day + 20)
        ]
        texts[f"{way}-posts.csv"] = "text,at,account\n" + "".join(f"{row},threads:@acme\n" for row in rows)
        texts[f"{way}-scripts.csv"] = "slide 1,slide 2\n" + "".join(f"{way} tip {n},Try it\n" for n in range(20))
    for name, data in [*photos, *((name, text.encode()) for name, text in texts.items())]:
        (ctx.settings.slotcast_home / name).write_bytes(data)


def _add_trouble(ctx: Context, sandbox: Sandbox) -> None:
    """Four posts that PostFast refused, and two whose answer from LinkedIn was lost."""
    networks.connect(ctx, "linkedin", {"token": sandbox.linkedin.token()})
    sandbox.fail("postfast.create", 400, times=4)
    sandbox.fail("linkedin.create", Drop(), times=2)
    for number, account in enumerate(["threads:@acme"] * 4 + [ADA] * 2):
        posts.add(ctx, {"text": f"Trouble {number}", "accounts": [account]}, posts.When(now=True))
    logging.disable(logging.ERROR)  # these failures are meant
    Worker(ctx).drain()
    logging.disable(logging.NOTSET)
    with ctx.db.connect() as conn:
        conn.execute(delete(duties))  # so that the worker that is timed has all its upkeep to do


def _add_results(ctx: Context) -> None:
    pub = publications.c
    recent = select(pub.owner_id, pub.run_id, pub.account_id, pub.account, pub.published_at)
    with ctx.db.transaction() as conn:
        rows = [
            {
                **row._mapping,
                **dict.fromkeys(FIGURES, number * 7919 % 5000),
                "automation_id": row.account.partition("@")[2],
                "opening": f"Hook {number % 300}",
                "timezone": "UTC",
                "day": row.published_at.date().isoformat(),
                "weekday": row.published_at.weekday(),
                "hour": row.published_at.hour,
                "settled": True,
            }
            for number, row in enumerate(conn.execute(recent.where(pub.published_at > clock.now() - MEASURED)))
        ]
        conn.execute(insert(results), rows)
        if conn.dialect.name == "postgresql":
            conn.exec_driver_sql("ANALYZE results")
