"""Grouping posts, and comparing the groups."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date, timedelta
from statistics import median
from typing import Any, NamedTuple, TypeVar

from slotcast.analytics.shapes import ENOUGH, Compared, Group, Interval

BEST = 10
CREDIBLE_LIFT = 3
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
    return Group(
        label=label,
        posts=len(posts),
        measured=len(figures),
        median=median(figures) if figures else None,
        total=sum(figures) if figures else None,
        thin=len({post.run_id for post in measured}) < ENOUGH,  # one run on five accounts is one trial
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
    """Sets each settled post against what is usual for its account among `everything`."""

    def __init__(self, posts: Iterable[Post], everything: Iterable[Post]) -> None:
        self._posts = _settled(posts)
        by_account = split(_settled(everything), lambda post: post.account_id)
        self._usual = {account: median(post.figure for post in own) for account, own in by_account.items()}

    def hooks(self) -> list[Compared]:
        return _best(group for group in self._by(lambda post: post.hook, str) if group.label)

    def times(self) -> list[Compared]:
        return _best(self._by(lambda post: (post.weekday, post.hour), lambda at: f"{WEEKDAYS[at[0]]} {_hour(at[1])}"))

    def weekdays(self) -> list[Compared]:
        return self._by(lambda post: post.weekday, lambda weekday: WEEKDAYS[weekday])

    def hours(self) -> list[Compared]:
        return self._by(lambda post: post.hour, _hour)

    def _by(self, key: Callable[[Post], Any], label: Callable[[Any], str]) -> list[Compared]:
        return [
            Compared(**vars(summary(label(value), own)), lift=round(median(map(self._lift, own)), 2))
            for value, own in sorted(split(self._posts, key).items())
        ]

    def _lift(self, post: Post) -> float:
        usual = self._usual[post.account_id]
        return float(post.figure / usual if usual else 1 + post.figure)


def _settled(posts: Iterable[Post]) -> list[Post]:
    return [post for post in posts if post.settled and post.figure is not None]


def _best(groups: Iterable[Compared]) -> list[Compared]:
    return sorted(groups, key=_merit, reverse=True)[:BEST]


def _merit(group: Compared) -> tuple[bool, float, float]:
    """Among thin groups, a few good posts outrank one viral one."""
    if group.thin:
        return False, (min(group.lift, CREDIBLE_LIFT) - 1) * group.measured / (group.measured + ENOUGH), group.lift
    return True, group.lift, group.measured


def _hour(hour: int) -> str:
    return f"{hour:02}:00"
