"""functions.toml: how often the scheduler and the worker run, and their limits."""

import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cached_property
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Annotated, Any

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, TypeAdapter, ValidationError

from slotcast.support.errors import InputError, Problem

FILE = "functions.toml"
LARGEST = 100_000
CALENDAR_START = datetime(2028, 1, 1, tzinfo=UTC)
DAYS_EXAMINED = 400


def _fires_daily(cron: str) -> str:
    try:
        cadence = Function(cron, 0).cadence
    except (CronSimError, ValueError):
        raise ValueError(f'{cron!r} is not a cron expression; write one like "*/5 * * * *"') from None
    if cadence > timedelta(days=1):
        raise ValueError("must fire at least once a day")
    return cron


Count = Annotated[int, Field(gt=0, le=LARGEST, strict=True)]
Positive = Annotated[float, Field(gt=0, le=LARGEST, strict=True)]
ZeroOrMore = Annotated[float, Field(ge=0, le=LARGEST, strict=True)]


@dataclass(frozen=True)
class Function:
    cron: Annotated[str, AfterValidator(_fires_daily)]
    timeout_seconds: Positive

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
    lookback_minutes: ZeroOrMore


@dataclass(frozen=True)
class WorkerFunction(Function):
    concurrency: Count
    lease_seconds: Positive
    job_timeout_seconds: Positive
    max_attempts: Count
    backoff_seconds: ZeroOrMore
    request_timeout_seconds: Positive
    post_margin_seconds: Positive
    listing_delay_minutes: Positive
    overdue_minutes: Positive
    keep_jobs_days: Positive
    keep_media_days: Positive


@dataclass(frozen=True)
class Functions:
    scheduler: SchedulerFunction
    worker: WorkerFunction


KINDS = {"automation-scheduler": SchedulerFunction, "job-worker": WorkerFunction}


def load_functions(folder: Path | None) -> Functions:
    """The package's defaults, overridden key by key by the file in `folder` if it has one."""
    defaults = _read(Path(__file__).with_name(FILE))["functions"]
    own = _read(folder / FILE) if folder and (folder / FILE).exists() else {}
    tables = own.pop("functions", {})
    if own or not isinstance(tables, dict) or not all(k in KINDS and isinstance(v, dict) for k, v in tables.items()):
        raise InputError([Problem("", f"settings belong under {' or '.join(f'[functions.{k}]' for k in KINDS)}", FILE)])
    return Functions(*(_function(name, defaults[name], tables.get(name, {})) for name in KINDS))


def _function(name: str, defaults: dict[str, Any], own: dict[str, Any]) -> Any:
    if own.items() <= defaults.items():  # so most cron calls build no validator
        return KINDS[name](**defaults)
    faults = {
        key: f"unknown key; did you mean {get_close_matches(key, defaults, 1, 0)[0]}?" for key in own.keys() - defaults
    }
    try:
        function: Function = TypeAdapter(KINDS[name]).validate_python(defaults | own)
    except ValidationError as error:
        faults |= {str(fault["loc"][0]): fault["msg"].removeprefix("Value error, ") for fault in error.errors()}
    if faults:
        raise InputError(Problem(f"functions.{name}.{key}", fault, FILE) for key, fault in faults.items())
    return function


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError([Problem("", f"is not readable as TOML in UTF-8: {error}", FILE)]) from None
