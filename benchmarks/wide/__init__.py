"""Every command, API route and page on a small install and a huge one: `python -m benchmarks.wide [sqlite|postgresql]`.

Small is 10 automations and 10,000 runs. Huge is one owner's 100,000 live automations on 2,000 accounts, and 1 million
runs. Commands are real processes, routes are served by `slotcast web`, and providers are the sandbox.

`features` in place of a database times only features.py. With `cpu` after it, the figures are processor time, which a
busy machine bends less.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from benchmarks.wide import bulk
from benchmarks.wide.coverage import untimed
from benchmarks.wide.features import FEATURES, SIZES, furnished
from benchmarks.wide.script import EVERYDAY, RECOVERY, SCRIPT
from benchmarks.wide.stage import Stage, staged
from benchmarks.wide.steps import Step
from tests.postgres import Postgres

DATABASES = ("sqlite", "postgresql")
SMALL, HUGE = (10, 10_000), (100_000, 1_000_000)


def _rows(steps: Sequence[Step], small: Sequence[float], huge: Stage) -> Iterator[str]:
    for step, took in zip(steps, small, strict=True):
        yield f"{1000 * took:8,.0f} {1000 * step.seconds(huge):8,.0f}  {step}"


def compare_features(database: str, new_url: Callable[[], str | None], by_processor: bool = False) -> None:
    print(f"{database}: ms with {SIZES[0]}, and with {SIZES[1]}", flush=True)
    with furnished(new_url, SIZES[0]) as stage:
        stage.by_processor = by_processor
        small = [step.seconds(stage) for step in FEATURES]
    with furnished(new_url, SIZES[1]) as stage:
        stage.by_processor = by_processor
        for row in _rows(FEATURES, small, stage):
            print(row, flush=True)
    print(f"Importing 1,000 photos of 3 MP: {bulk.importing(new_url()):.1f} s", flush=True)


def compare(stack: ExitStack, database: str, new_url: Callable[[], str | None]) -> Iterator[str]:
    """Print the everyday figures, and return those of backup and restore, which are timed as they are read."""
    compare_features(database, new_url)
    print(f"{database}: ms on the small install, and on the huge one", flush=True)
    with staged(new_url, *SMALL) as stage:
        everyday = [step.seconds(stage) for step in EVERYDAY]
        stage.stop_service()
        recovery = [step.seconds(stage) for step in RECOVERY]
    stage = stack.enter_context(staged(new_url, *HUGE))
    for row in _rows(EVERYDAY, everyday, stage):
        print(row, flush=True)
    stage.stop_service()
    print(f"Applying 10,000 automations: {bulk.applying(new_url()):.1f} s", flush=True)
    return _rows(RECOVERY, recovery, stage)


def main(databases: Sequence[str] = DATABASES) -> None:
    if unknown := set(databases) - set(DATABASES):
        raise SystemExit(f"No database is called {', '.join(sorted(unknown))}. Choose from {', '.join(DATABASES)}.")
    for name in untimed(SCRIPT):
        print(f"Not timed, for lack of a step in script.py: {name}")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        later = {}
        if "sqlite" in databases:
            later["SQLite"] = compare(stack, "SQLite", lambda: None)
        if "postgresql" in databases:
            later["PostgreSQL"] = compare(stack, "PostgreSQL", stack.enter_context(Postgres(fsync=True)).new_database)
        # These keep one core busy for minutes, so the databases do them side by side.
        for database, rows in zip(later, pool.map(list, later.values()), strict=True):
            print(f"{database}: backup and restore", *rows, sep="\n", flush=True)
