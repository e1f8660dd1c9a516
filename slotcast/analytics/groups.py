"""Grouping posts, and comparing the groups."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from operator import attrgetter
from statistics import median
from typing import Any, NamedTuple, TypeVar

from slotcast.analytics.shapes import ENOUGH, Compared, Group, Interval, Metric

BEST = 10
CREDIBLE_LIFT = 3
NOTICEABLE = 0.05  # a smaller difference is called about the same
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")

K = TypeVar("K")


class Post(NamedTuple):
    run_id: str
    automation_id: str | None
    account_id: str
    account: str
    timezone: str
    day: str
    weekday: int
    hour: int
    settled: bool
    saves: int | None
    watch_seconds: float | None
    hook: str
    figure: Any  # an int, or None


def split(posts: Iterable[Post], key: Callable[[Post], K]) -> dict[K, list[Post]]:
    groups = defaultdict(list)
    for post in posts:
        groups[key(post)].append(post)
    return groups


def summary(label: str, posts: Sequence[Post]) -> Group:
    measured = [post for post in posts if post.figure is not None]
    figures = [post.figure for post in measured]
    saves = [post.saves for post in posts if post.saves is not None]
    watched = [post.watch_seconds for post in posts if post.watch_seconds is not None]
    return Group(
        label=label,
        posts=len(posts),
        measured=len(figures),
        median=median(figures) if figures else None,
        total=sum(figures) if figures else None,
        thin=len({post.run_id for post in measured}) < ENOUGH,  # one run on five accounts is one trial
        saves=sum(saves) if saves else None,
        watch_seconds=round(median(watched), 1) if watched else None,
    )


def trend(posts: Iterable[Post], first: date, last: date, by: Interval) -> list[Group]:
    by_day, steps = split(posts, lambda post: post.day), defaultdict[date, list[Post]](list)
    for day in (first + timedelta(days=offset) for offset in range((last - first).days + 1)):
        start = day if by == "day" else max(first, day - timedelta(days=day.weekday()))
        steps[start].extend(by_day.get(day.isoformat(), ()))
    return [summary(start.isoformat(), own) for start, own in steps.items()]


def largest(groups: dict[str, list[Post]]) -> list[Group]:
    summaries = [summary(label, posts) for label, posts in groups.items()]
    return sorted(summaries, key=lambda group: (group.total is None, -(group.total or 0), group.label))


class Comparison:
    """Sets each group's settled posts against the rest of `everything` on the same accounts."""

    def __init__(self, posts: Sequence[Post], everything: Iterable[Post], metric: Metric) -> None:
        self._posts, self._metric = _settled(posts), metric
        self._ranked = split(sorted(_settled(everything), key=lambda post: post.figure), lambda post: post.account_id)
        self._one_clock = len({post.timezone for post in posts}) == 1

    def hooks(self) -> list[Compared]:
        return _best(
            group for group in self._by("hooks", lambda post: post.hook, lambda post: post.hook) if group.label
        )

    def times(self) -> list[Compared]:
        return _best(self._by_clock("times", ("weekday", "hour"), lambda post: f"{_weekday(post)} {_hour(post)}"))

    def weekdays(self) -> list[Compared]:
        return self._by_clock("days", ("weekday",), _weekday)

    def hours(self) -> list[Compared]:
        return self._by_clock("hours", ("hour",), _hour)

    def _by_clock(self, noun: str, parts: Sequence[str], label: Callable[[Post], str]) -> list[Compared]:
        """The same hour in two zones is two times."""
        zoned = label if self._one_clock else lambda post: f"{label(post)} ({post.timezone.replace('_', ' ')})"
        return self._by(noun, attrgetter("timezone", *parts), zoned)

    def _by(self, noun: str, key: Callable[[Post], Any], label: Callable[[Post], str]) -> list[Compared]:
        usual = {account: _medians_of_others(ranked, key) for account, ranked in self._ranked.items()}
        found = []
        for value, own in sorted(split(self._posts, key).items()):
            pairs = [(post.figure, rest) for post in own if (rest := usual[post.account_id].get(value)) is not None]
            lift = median(figure / rest if rest else 1 + figure for figure, rest in pairs) if pairs else 1
            verdict = _verdict(lift, [rest for _, rest in pairs], self._metric, f"other {noun}")
            group = vars(summary(label(own[0]), own))
            found.append(Compared(**group, lift=round(lift, 2), compared=len(pairs), verdict=verdict))
        return found


def _medians_of_others(ranked: Sequence[Post], key: Callable[[Post], K]) -> dict[K, float]:
    """For each group, the median figure of the posts outside it. `ranked` is in order of figure."""
    places = defaultdict(list)
    for place, post in enumerate(ranked):
        places[key(post)].append(place)

    def other(rank: int, own: list[int]) -> float:
        for place in own:
            rank += place <= rank
        return float(ranked[rank].figure)

    return {
        value: (other((others - 1) // 2, own) + other(others // 2, own)) / 2
        for value, own in places.items()
        if (others := len(ranked) - len(own))
    }


def _verdict(lift: float, usual: Sequence[float], metric: Metric, others: str) -> str:
    if not usual:
        return f"No {others} on its account to compare with"
    if abs(lift - 1) < NOTICEABLE:
        return f"About as many {metric} as {others}"
    if lift < 1:
        return f"{1 - lift:.0%} fewer {metric} than {others}"
    if not median(usual):
        return f"More {metric} than {others}, which mostly get none"
    if lift < 2:
        return f"{lift - 1:.0%} more {metric} than {others}"
    return f"{lift:,.1f}".removesuffix(".0") + f" times the {metric} of {others}"


def _settled(posts: Iterable[Post]) -> list[Post]:
    return [post for post in posts if post.settled and post.figure is not None]


def _best(groups: Iterable[Compared]) -> list[Compared]:
    return sorted(groups, key=_merit, reverse=True)[:BEST]


def _merit(group: Compared) -> tuple[bool, bool, float, float]:
    """Among thin groups, a few good posts outrank one viral one."""
    if group.thin:
        credible = (min(group.lift, CREDIBLE_LIFT) - 1) * group.measured / (group.measured + ENOUGH)
        return False, group.compared > 0, credible, group.lift
    return True, group.compared > 0, group.lift, group.measured


def _weekday(post: Post) -> str:
    return WEEKDAYS[post.weekday]


def _hour(post: Post) -> str:
    return f"{post.hour:02}:00"
