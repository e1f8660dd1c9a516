"""functions.toml: how often the scheduler and the worker run, and their limits."""

import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from itertools import islice, pairwise, product
from pathlib import Path
from typing import Annotated, Any

from cronsim import CronSim, CronSimError
from propcache.api import cached_property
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
    """How often it is called, in UTC. It must fire every day. The scheduler plans ahead by twice the longest gap
    between its calls, so this must be true."""
    timeout_seconds: Positive
    """One call's time. The scheduler leaves the rest to its next pass. The worker claims nothing in the last minute, or
    in the last half if that is shorter."""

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
    """An older slot is recorded as missed instead of posted late."""

    @property
    def lookback(self) -> timedelta:
        return timedelta(minutes=self.lookback_minutes)


@dataclass(frozen=True)
class WorkerFunction(Function):
    concurrency: Count
    """The most threads, each of which leases one job at a time. They mostly wait for a model."""
    lease_seconds: Positive
    """How soon a dead worker's job is taken over."""
    job_timeout_seconds: Positive
    """The longest attempt at a job."""
    max_attempts: Count
    """How often a job is tried. Waits for a rate limit or an outage do not count."""
    backoff_seconds: ZeroOrMore
    """The first retry's delay, and the first wait before an unknown outcome is looked up."""
    request_timeout_seconds: Positive
    """The longest call to PostFast."""
    post_margin_seconds: Positive
    """How far ahead a late post is scheduled, since PostFast has no "post now"."""
    listing_delay_minutes: Positive
    """How late PostFast may list a post. A lost reply near the slot is looked into for this long before a resend, and
    copies are looked for 15 times as long."""
    overdue_minutes: Positive
    """A post that is still unpublished this long after its time raises an alert."""
    keep_jobs_days: Positive
    """How long finished jobs are kept."""
    keep_media_days: Positive
    """How long a past run's slides and videos are kept. A run that still waits for you keeps its words and photos, and
    is drawn again when you approve or download it. A one-off post keeps its files while it waits."""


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
