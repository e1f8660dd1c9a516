"""Commands, API routes and pages on a small install and a huge one: `python -m benchmarks.wide [sqlite|postgresql]`.

Small is 10 automations and 10,000 runs; huge is 100,000 automations, all live and one owner's, and 1 million runs.
"""

import io
import json
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from statistics import median

import httpx
from PIL import Image

from benchmarks.harness import check, install, seconds
from benchmarks.reads import daily, fill
from slotcast import clock
from slotcast.actions import collections
from slotcast.actions.views import listings
from slotcast.context import Context
from slotcast.render.samples import sample_photos
from tests.postgres import Postgres
from tests.web.support import client, served

SIZES = ((10, 10_000), (100_000, 1_000_000))
COMMANDS = """--help; scheduler; automation list; automation show tips-7; automation validate {file};
    automation apply {file}; automation pause tips-7; automation resume tips-7; slots tips-7; runs list;
    runs list --status failed; runs list --automation tips-7; runs show {run}; jobs list; alerts; why tips-7; why {run};
    doctor; post list; results; feeds list; spend; collection list; asset list; token list; keys list; owner list;
    schema; pause-all; worker; resume-all"""
PATHS = """/ /?view=month /?automation=tips-7 /review /runs/{run} /automations /automations/tips-7 /new-automation
    /posts /posts/new /collections /accounts /jobs /results /settings /healthz /api/automations
    /api/automations/tips-7 /api/schema.json /api/calendar?from={today}T00:00:00Z&to={tomorrow}T00:00:00Z
    /api/calendar/days?from={today} /api/why/tips-7 /api/runs /api/runs/{run} /api/review /api/posts /api/collections
    /api/assets /api/accounts /api/status /api/jobs /api/jobs/overview /api/alerts /api/feeds /api/results"""


def slotcast(ctx: Context, *arguments: object) -> None:
    env = {"SLOTCAST_HOME": str(ctx.settings.slotcast_home), "DATABASE_URL": ctx.settings.database_url or ""}
    command = [sys.executable, "-m", "slotcast", *map(str, arguments)]
    done = subprocess.run(
        command, env={"PATH": os.environ["PATH"]} | env, cwd=ctx.settings.slotcast_home, capture_output=True
    )
    check(done.returncode == 0 or (arguments == ("doctor",) and not done.stderr), f"{arguments}: {done.stderr!r}")


def milliseconds(work: Callable[[], object]) -> float:
    """The median of three, unless once is slow enough to judge by."""
    first = seconds(work)
    return 1000 * (first if first > 1 else median([first, seconds(work), seconds(work)]))


def fetch(http: httpx.Client, path: str) -> None:
    answer = http.get(path, timeout=600)
    check(answer.is_success or "shorten it or filter" in answer.text, f"{path} failed")


def time_everything(url: str | None, automations: int, runs: int) -> Iterator[tuple[str, float]]:
    with install(url) as ctx:
        fill(ctx, runs, automations)
        file, today = ctx.settings.slotcast_home / "one.json", clock.now().date()
        file.write_text(json.dumps(daily(7) | {"name": "Renamed"}))
        run = listings.list_runs(ctx, "tips-7", limit=1)[0]["id"]
        names = {"file": file, "run": run, "today": today, "tomorrow": today + timedelta(days=1)}
        with served(ctx) as address, client(address, ctx) as http:
            for path in PATHS.split():
                yield path, milliseconds(partial(fetch, http, path.format(**names)))
        for line in map(str.strip, COMMANDS.split(";")):
            yield f"slotcast {line}", 1000 * seconds(partial(slotcast, ctx, *line.format(**names).split()))


def bulk(url: str | None) -> None:
    with install(url) as ctx:
        home = ctx.settings.slotcast_home
        (home / "many.json").write_text(json.dumps([daily(number) for number in range(10_000)]))
        print(
            f"Applying 10,000 automations: {seconds(lambda: slotcast(ctx, 'automation', 'apply', 'many.json')):.1f} s"
        )
        (home / "photos").mkdir()
        photo = io.BytesIO()
        Image.open(io.BytesIO(sample_photos(1)[0])).resize((1500, 2000)).save(photo, "JPEG", quality=90)
        for number in range(1000):  # bytes after the picture's end make each file a new one
            (home / "photos" / f"{number}.jpg").write_bytes(photo.getvalue() + str(number).encode())
        took = seconds(partial(slotcast, ctx, "collection", "add", "a", "photos"))
        print(f"Importing 1,000 photos of 3 MP: {took:.1f} s")
        check(collections.list_collections(ctx)[0].images == 1000, "photos were lost")


def compare(database: str, new_url: Callable[[], str | None]) -> None:
    print(f"{database}: ms on the small install, and on the huge one")
    small = dict(time_everything(new_url(), *SIZES[0]))
    for name, took in time_everything(new_url(), *SIZES[1]):
        print(f"{small[name]:8,.0f} {took:8,.0f}  {name}", flush=True)
    bulk(new_url())


def main(databases: Sequence[str] = ("sqlite", "postgresql")) -> None:
    if "sqlite" in databases:
        compare("SQLite", lambda: None)
    if "postgresql" in databases:
        with Postgres(fsync=True) as server:
            compare("PostgreSQL", server.new_database)


if __name__ == "__main__":
    main(*([sys.argv[1:]] if sys.argv[1:] else []))
