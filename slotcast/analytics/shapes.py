"""The results report, and which platforms give figures for it. A missing figure is null, never 0."""

from collections.abc import Container, Iterator
from datetime import date
from typing import Literal

from pydantic import Field

from slotcast.schemas.platforms import LIMITS, Platform, platform_of
from slotcast.schemas.views import Advised, Sentence, Time, View

Metric = Literal["views", "interactions", "saves"]
Interval = Literal["day", "week"]
Place = Literal["ahead", "behind", "unclear", "untested", "on_trial", "dropped"]
ENOUGH = 5  # posts, below which a median is thin evidence
UNMEASURED: tuple[Platform, ...] = ("x", "bluesky", "mastodon", "telegram", "google_business_profile")


class Group(View):
    """Some posts, measured by the report's metric."""

    label: str
    posts: int = Field(description="How many were published")
    measured: int = Field(description="How many have a figure, and so stand behind `median` and `total`")
    median: float | None
    total: int | None
    thin: bool = Field(description=f"Fewer than {ENOUGH} runs have a figure")
    saves: int | None = Field(description="In all, of the posts for which they are given")
    watch_seconds: float | None = Field(description="The median of its videos' average watch times")


class Compared(Group):
    """Only posts with settled figures count."""

    lift: float = Field(description="Its figures over those of the other groups on the same account; 1 is the same")
    compared: int = Field(description="How many had another group's post on their account. With none, `lift` is 1")
    verdict: str = Field(description="The lift in words")


class HookStanding(View):
    """A hook against its automation's others, by the latest settled posts, whatever the report's period and metric."""

    automation_id: str
    hook: str
    by_model: bool = Field(description="The model wrote it, in the manner of the best")
    standing: Place = Field(description="`ahead` and `behind` are 95% sure. Only the model's are on trial or dropped")
    runs: int = Field(description="How many of its runs could be compared")
    beats: float | None = Field(
        description="The share of other hooks' posts, on its account and near in time, that it beat"
    )
    chance: float | None = Field(description="How sure it is, from 0 to 1, that it does better than those hooks")
    sureness: str = Field(description="The chance in words")


class PostResult(View):
    run_id: str
    automation_id: str | None
    account: str
    published_at: Time
    template: str | None
    opening: str
    views: int | None
    interactions: int | None
    likes: int | None
    comments: int | None
    shares: int | None
    saves: int | None
    watch_seconds: float | None


class Report(Advised):
    first: date
    last: date
    metric: Metric
    by: Interval
    timezones: list[str] = Field(description="Whose clocks the days and hours are on. With several, labels name theirs")
    pulled_at: Time | None
    overall: Group
    trend: list[Group] = Field(description="Every day or week in order, labelled by its first date")
    hooks: list[Compared] = Field(description="The best first, and thin evidence after the rest")
    standings: list[HookStanding] = Field(description="Of automations that have hooks, each one's best first")
    times: list[Compared] = Field(description="Weekday and hour, such as `Mon 09:00`, in the same order as hooks")
    weekdays: list[Compared] = Field(description="From Monday")
    hours: list[Compared] = Field(description="From midnight")
    automations: list[Group]
    accounts: list[Group]
    top_posts: list[PostResult]
    unmeasured_platforms: list[str]
    notes: list[Sentence] = Field(description="Sentences on what is missing and why")


def gives_figures(account: str) -> bool:
    return platform_of(account) not in UNMEASURED


def unmeasured(platforms: Container[Platform | None]) -> list[Platform]:
    return [platform for platform in UNMEASURED if platform in platforms]


def notes(platforms: Container[Platform | None]) -> Iterator[str]:
    if names := [LIMITS[platform].name for platform in unmeasured(platforms)]:
        yield f"PostFast gives no figures for {', '.join(names)}. Posts there are counted but not measured."
    if "linkedin" in platforms:
        yield "LinkedIn gives figures only for company pages that post through PostFast, not for profiles."
