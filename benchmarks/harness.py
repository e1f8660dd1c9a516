"""What the benchmarks share: fresh installs, peers in processes of their own, and the report's lines."""

import json
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from slotcast.context import Context, open_context
from slotcast.support.functions import load_functions
from slotcast.support.settings import Settings

HERE = Path(__file__).parent
ROUNDS = 3
ZONES = ("America/New_York", "America/Los_Angeles", "Europe/Rome", "Asia/Singapore", "Asia/Kolkata", "Australia/Sydney")


@contextmanager
def install(database_url: str | None, **variables: str) -> Iterator[Context]:
    """A new install that reads nothing from the environment; on SQLite without a URL."""
    with tempfile.TemporaryDirectory() as home:
        settings = Settings.only(variables, slotcast_home=Path(home), database_url=database_url)
        ctx = open_context(settings, load_functions(None))
        try:
            yield ctx
        finally:
            ctx.db.close()


def peer(script: str, *arguments: object) -> dict[str, float]:
    """Run a script from peers/, which checks its own result and prints its figures as JSON."""
    program = "node" if script.endswith(".cjs") else HERE / ".peers/venv/bin/python"
    output = subprocess.check_output([program, HERE / "peers" / script, *map(str, arguments)])
    return json.loads(output.splitlines()[-1])


def seconds(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def in_turns(
    contenders: dict[str, Callable[[], dict[str, float]]], rounds: int = ROUNDS
) -> dict[str, dict[str, float]]:
    """The median of each figure. Contenders take turns, so that a busy moment on the machine falls on all of them."""
    results = [{name: measure() for name, measure in contenders.items()} for _ in range(rounds)]
    return {
        name: {figure: median(result[name][figure] for result in results) for figure in figures}
        for name, figures in results[0].items()
    }


def report(work: str, ours: float, other: str, theirs: float, unit: str, target: float) -> None:
    """The ratio is how many times better Slotcast does: more of a rate, less of anything else."""
    ratio = ours / theirs if unit.endswith("/s") else theirs / ours
    digits = 0 if min(ours, theirs) >= 100 else 2
    verdict = "met" if ratio >= target else "MISSED"
    figures = f"Slotcast {ours:,.{digits}f} {unit}; {other} {theirs:,.{digits}f} {unit}"
    print(f"{work}: {figures}; {ratio:.2f}x (target {target:.2f}x, {verdict})", flush=True)


def against(figure: float, limit: float, unit: str) -> str:
    return f"{figure:,.0f} {unit} (target under {limit:,} {unit}, {'met' if figure < limit else 'MISSED'})"


def check(condition: object, what: str) -> None:
    if not condition:
        raise SystemExit(f"Wrong result: {what}")
