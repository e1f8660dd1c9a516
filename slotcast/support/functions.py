"""functions.toml: how often the scheduler and the worker run, and their limits."""

import tomllib
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Any

from cronsim import CronSim, CronSimError

from slotcast.support.errors import InputError, Problem

FILE = "functions.toml"
LARGEST = 100_000
CALENDAR_START = datetime(2028, 1, 1, tzinfo=UTC)
DAYS_EXAMINED = 400


@dataclass(frozen=True)
class Function:
    cron: str
    timeout_seconds: float

    @cached_property
    def cadence(self) -> timedelta:
        """The longest wait between two calls, which may be the night, or the days that the expression leaves out."""
        cron = CronSim(self.cron, CALENDAR_START)
        times = sorted(h * 3600 + m * 60 + s for h, m, s in product(cron.hours, cron.minutes, cron.seconds))
        overnight = _days_between(self.cron.split()[-3:]) - timedelta(seconds=times[-1] - times[0])
        return max([overnight, *(timedelta(seconds=later - earlier) for earlier, later in pairwise(times))])


def _days_between(date_fields: list[str]) -> timedelta:
    if set(date_fields) == {"*"}:
        return timedelta(days=1)
    days = islice(CronSim(" ".join(["0 0", *date_fields]), CALENDAR_START), DAYS_EXAMINED)
    return max(later - earlier for earlier, later in pairwise(days))


@dataclass(frozen=True)
class SchedulerFunction(Function):
    lookback_minutes: float


@dataclass(frozen=True)
class WorkerFunction(Function):
    concurrency: int
    lease_seconds: float
    job_timeout_seconds: float
    max_attempts: int
    backoff_seconds: float
    request_timeout_seconds: float
    post_margin_seconds: float
    listing_delay_minutes: float
    overdue_minutes: float
    keep_jobs_days: float
    keep_media_days: float


@dataclass(frozen=True)
class Functions:
    scheduler: SchedulerFunction
    worker: WorkerFunction


KINDS = {"automation-scheduler": SchedulerFunction, "job-worker": WorkerFunction}


def load_functions(folder: Path | None) -> Functions:
    """The package's defaults, overridden key by key by the file in `folder` if it has one."""
    values = _read(Path(__file__).with_name(FILE))["functions"]
    if folder and (folder / FILE).exists():
        own = _read(folder / FILE)
        if problems := _problems(own):
            raise InputError(problems)
        for name, overrides in own.get("functions", {}).items():
            values[name] |= overrides
    return Functions(SchedulerFunction(**values["automation-scheduler"]), WorkerFunction(**values["job-worker"]))


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError([Problem("", f"is not readable as TOML in UTF-8: {error}", FILE)]) from None


def _problems(document: dict[str, Any]) -> list[Problem]:
    """Checked without a pydantic model, which every cron call would have to build."""
    sections = document.get("functions", {})
    if set(document) - {"functions"} or not isinstance(sections, dict):
        return [Problem("", "settings belong under [functions.automation-scheduler] or [functions.job-worker]", FILE)]
    problems = []
    for name, section in sections.items():
        if name not in KINDS or not isinstance(section, dict):
            problems.append(Problem(f"functions.{name}", f"expected one of the tables {', '.join(KINDS)}", FILE))
            continue
        types = {field.name: field.type for field in fields(KINDS[name])}
        faults = {key: _fault(key, value, types) for key, value in section.items()}
        problems += [Problem(f"functions.{name}.{key}", fault, FILE) for key, fault in faults.items() if fault]
    return problems


def _fault(key: str, value: object, types: dict[str, Any]) -> str | None:
    if key not in types:
        return f"unknown key; did you mean {get_close_matches(key, types, 1, 0)[0]}?"
    if key == "cron":
        try:
            return None if Function(str(value), 0).cadence <= timedelta(days=1) else "must fire at least once a day"
        except (CronSimError, ValueError):
            return f'{value!r} is not a cron expression; write one like "*/5 * * * *"'
    if isinstance(value, bool) or not isinstance(value, int | float) or (types[key] is int and value % 1):
        return f"must be a {'whole ' if types[key] is int else ''}number without quotes, not {value!r}"
    if value == 0 and key in {"lookback_minutes", "backoff_seconds"}:
        return None
    return None if 0 < value <= LARGEST else f"must be above 0 and at most {LARGEST:,}"
