"""When an automation posts."""

from collections.abc import Iterator
from datetime import date, time
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, cast

from pydantic import AfterValidator, BeforeValidator, Field, ValidationInfo, WithJsonSchema, field_validator

from slotcast.schemas.base import Fault, Model, refuse
from slotcast.schemas.fields import form
from slotcast.schemas.spellings import DAYS, read_date, read_days, read_time, read_zone

Day = Literal["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]

_DAY_SECONDS = 86_400
_WEEK_SECONDS = 7 * _DAY_SECONDS
_TIME_PATTERN = r"^\s*([01]?\d|2[0-3])([:.][0-5]\d(:[0-5]\d)?)?\s*([AaPp]\.?\s*[Mm]\.?)?\s*$"
_DAYS_SCHEMA = {"type": ["array", "string"], "minItems": 1, "items": {"type": "string", "examples": list(DAYS)}}
_INTERVAL_KEYS = ("interval", "interval_hours", "interval_minutes", "every", "every_hours", "frequency", "cron")
_NO_INTERVALS = 'intervals and cron are not supported, so list each time: posting_times: [{time: "9:00 AM"}, ...]'


class PostingTime(Model):
    """A local time of day, on some days of the week. Times such as `11am`, `07:30` and `19:30:00` are read too."""

    key_advice: ClassVar[dict[str, str]] = dict.fromkeys(_INTERVAL_KEYS, _NO_INTERVALS)

    time: Annotated[str, BeforeValidator(read_time)] = Field(
        examples=["11:00 AM", "7.30 pm", "19:30"], json_schema_extra={"pattern": _TIME_PATTERN, **form(widget="time")}
    )
    """The time on the clock in the schedule's zone."""
    days: Annotated[list[Day], BeforeValidator(read_days), WithJsonSchema(_DAYS_SCHEMA)] = Field(
        default=cast(list[Day], list(DAYS)),
        examples=[["Mon", "Wed", "Fri"], "weekdays"],
        json_schema_extra=form(widget="weekdays"),
    )
    """Day names, a range such as Mon-Fri, or daily, weekdays or weekends. Left out means daily."""
    enabled: bool = True
    """Turn off to rest this row without deleting it."""

    def week_seconds(self) -> list[int]:
        """When this row fires, in seconds on the clock from Monday 00:00."""
        clock = time.fromisoformat(self.time)
        of_day = clock.hour * 3600 + clock.minute * 60 + clock.second
        return [DAYS.index(day) * _DAY_SECONDS + of_day for day in self.days]


def _too_close(rows: list[PostingTime], gap_minutes: int) -> Iterator[Fault]:
    row_at = {second: index for index, row in enumerate(rows) if row.enabled for second in row.week_seconds()}
    seconds = sorted(row_at)
    reported = set()
    for earlier, later in pairwise(seconds + seconds[:1]):
        apart = ((later - earlier) % _WEEK_SECONDS or _WEEK_SECONDS) / 60
        if apart < gap_minutes and row_at[later] not in reported:
            reported.add(row_at[later])
            first, second = (f"{DAYS[at // _DAY_SECONDS]} {rows[row_at[at]].time}" for at in (earlier, later))
            yield (
                (row_at[later], "time"),
                f"{second} is {apart:g} minutes after {first}, but min_gap_minutes is {gap_minutes}; "
                "move one of them or lower the gap",
            )


class Schedule(Model):
    """The weekly posting times, in one time zone."""

    key_advice: ClassVar[dict[str, str]] = {
        **PostingTime.key_advice,
        **dict.fromkeys(("tz", "zone"), "did you mean 'timezone'?"),
        **dict.fromkeys(("time", "times", "days"), "times and days go in the rows of 'posting_times'"),
        "jitter": "did you mean 'jitter_minutes'?",
    }

    timezone: Annotated[str, AfterValidator(read_zone)] = Field(
        title="Time zone",
        max_length=100,
        examples=["Asia/Singapore", "America/New_York"],
        json_schema_extra=form(widget="timezone"),
    )
    """An IANA zone name, not an abbreviation such as EST. Times follow its daylight saving."""
    paused: bool = Field(default=False, json_schema_extra=form(rare=True))
    """Stops posting without changing the automation's status."""
    jitter_minutes: int = Field(default=0, ge=0, le=720)
    """Moves each post by up to this many minutes either way, so that it does not look timed by a machine."""
    min_gap_minutes: int = Field(default=0, ge=0, le=10_080)
    """The least time between two posts. Closer rows are refused, and jitter keeps to it."""
    posting_times: list[PostingTime] = Field(min_length=1, max_length=500)
    """One row for each time of day."""
    blackout_dates: list[Annotated[date, BeforeValidator(read_date)]] = Field(
        default=[], max_length=1_000, examples=[["2027-12-25"]]
    )
    """Local days with no posts."""

    @field_validator("posting_times")
    @classmethod
    def _spaced(cls, rows: list[PostingTime], info: ValidationInfo) -> list[PostingTime]:
        if gap := info.data.get("min_gap_minutes"):
            refuse(_too_close(rows, gap))
        return rows

    @field_validator("blackout_dates")
    @classmethod
    def _in_order(cls, dates: list[date]) -> list[date]:
        return sorted(set(dates))
