"""functions.toml, as each platform wants to be told it."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from math import ceil
from pathlib import Path

from cronsim import CronSim

from slotcast.support.errors import InputError, Problem
from slotcast.support.functions import FILE, Function, Functions
from slotcast.support.settings import SPELLINGS, Settings
from slotcast.support.templating import fill

SPARE_SECONDS = 30  # a function stops by itself; the platform's limit is for one that hangs
RAILWAY_MINUTES = 5  # its shortest interval

Files = dict[str, str]


@dataclass(frozen=True)
class Site:
    """Where and as whom Slotcast runs."""

    python: str
    folder: Path
    user: str
    image: str
    home: Path | None  # set if it comes from the shell's variables, which cron and systemd do not have


@dataclass(frozen=True)
class Call:
    """One function's schedule, in the plain cron that every platform reads alike."""

    name: str
    section: str
    minutes: list[int]
    hours: list[int]
    limit: int

    @staticmethod
    def of(name: str, section: str, function: Function) -> "Call":
        if function.cron.split()[2:] != ["*"] * 3:
            raise _refusal(section, 'must name only minutes and hours to be deployed, like "*/5 * * * *"')
        parsed = CronSim(function.cron, datetime.now(UTC))
        minutes, hours = (sorted(map(int, part)) for part in (parsed.minutes, parsed.hours))
        return Call(name, section, minutes, hours, ceil(function.timeout_seconds) + SPARE_SECONDS)

    @property
    def cron(self) -> str:
        return f"{_field(self.minutes, 60)} {_field(self.hours, 24)} * * *"

    @property
    def shortest_gap(self) -> int:
        times = [hour * 60 + minute for hour in self.hours for minute in self.minutes]
        return min(later - earlier for earlier, later in pairwise([*times, times[0] + 24 * 60]))


def _refusal(section: str, message: str) -> InputError:
    return InputError([Problem(f"functions.{section}.cron", message, FILE)])


def _field(values: Collection[int], size: int, every: str = "*") -> str:
    for step in range(1, size):
        if list(values) == list(range(0, size, step)):
            return "*" if step == 1 else f"{every}/{step}"
    return ",".join(map(str, values))


def _calls(functions: Functions) -> Iterator[Call]:
    yield Call.of("scheduler", "automation-scheduler", functions.scheduler)
    yield Call.of("worker", "job-worker", functions.worker)


def _crontab(functions: Functions, site: Site) -> Files:
    lines = ["# Slotcast. Cron passes on no variables, so keep them in .env in the folder below."]
    home = f"SLOTCAST_HOME={shlex.quote(str(site.home))} " if site.home else ""
    for call in _calls(functions):
        command = shlex.join(["timeout", "-k", "10", str(call.limit), site.python, "-m", "slotcast", call.name])
        line = f"{call.cron} cd {shlex.quote(str(site.folder))} && {home}{command} >/dev/null"
        lines.append(line.replace("%", r"\%"))  # cron reads it as the end of the command
    return {"slotcast.crontab": "\n".join(lines) + "\n"}


def _unit_quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("%", "%%")


def _systemd(functions: Functions, site: Site) -> Files:
    return {
        f"slotcast-{call.name}.{unit}": fill(f"systemd.{unit}", call=call, site=site, field=_field, quoted=_unit_quoted)
        for call in _calls(functions)
        for unit in ("service", "timer")
    }


def _kubernetes(functions: Functions, site: Site) -> Files:
    jobs = (fill("cronjob.yaml", call=call, image=json.dumps(site.image)) for call in _calls(functions))
    return {"slotcast.yaml": "---\n".join(jobs)}


def _railway(functions: Functions, site: Site) -> Files:
    services = [(call, _railway_cron(call)) for call in _calls(functions)]
    variables = sorted({*Settings.model_fields, *SPELLINGS})
    return {".railway/railway.ts": fill("railway.ts", variables=variables, services=services, minutes=RAILWAY_MINUTES)}


def _railway_cron(call: Call) -> str:
    if call.shortest_gap >= RAILWAY_MINUTES:
        return call.cron
    if call.name == "scheduler":  # it plans two of its own intervals ahead, so it must know the real one
        raise _refusal(call.section, f'is more often than Railway allows; use "*/{RAILWAY_MINUTES} * * * *"')
    return f"*/{RAILWAY_MINUTES} {_field(call.hours, 24)} * * *"


TARGETS: dict[str, Callable[[Functions, Site], Files]] = {
    "crontab": _crontab,
    "systemd": _systemd,
    "kubernetes": _kubernetes,
    "railway": _railway,
}


def configuration(target: str, functions: Functions, site: Site) -> Files:
    """The text of each file, by its name."""
    for name, value in vars(site).items():
        if re.search(r"[\x00-\x1f\\]", str(value)):
            raise InputError([Problem(name, "holds a line break or a backslash, which these files cannot carry")])
    return TARGETS[target](functions, site)
