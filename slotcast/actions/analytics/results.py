"""The results report. It reads only what has been pulled."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, func, or_, select

from slotcast import clock
from slotcast.actions.analytics import coverage
from slotcast.actions.analytics.result_pulls import pull
from slotcast.actions.analytics.result_shapes import ENOUGH, Compared, Group, Metric, PostResult, Report, Step
from slotcast.actions.files.spreadsheets_out import csv_bytes
from slotcast.actions.views import listings
from slotcast.context import Context
from slotcast.errors import InputError, NotFoundError, Problem
from slotcast.store import automations
from slotcast.store.result_tables import counted, result_pulls, results
from slotcast.store.tables import accounts, automation_accounts

USUAL_DAYS = 30
MOST_DAYS = 3_660
DAILY_UP_TO = 45
BEST = 10
CREDIBLE_LIFT = 3
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
ONE_OFF = "(one-off posts)"

K = TypeVar("K")


@dataclass(frozen=True)
class Filter:
    """The period is in the posts' local days, and includes both ends."""

    automation: str | None = None
    account: str | None = None
    first: date | None = None
    last: date | None = None
    days: int | None = None  # in place of `first`

    def period(self) -> tuple[date, date]:
        for field, day in (("from", self.first), ("to", self.last)):
            if day and not 1971 <= day.year < 9000:
                raise InputError([Problem(field, "must lie in the years 1971 to 8999")])
        if self.days is not None and (self.first or not 1 <= self.days <= MOST_DAYS):
            raise InputError([Problem("days", f"must be 1 to {MOST_DAYS:,}, and cannot stand beside a first day")])
        last = self.last or clock.now().date()
        first = self.first or last - timedelta(days=(self.days or USUAL_DAYS) - 1)
        if not 0 <= (last - first).days < MOST_DAYS:
            raise InputError([Problem("from", f"must be on or before {last}, by less than {MOST_DAYS:,} days")])
        return first, last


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


def refresh(ctx: Context, which: Filter) -> int:
    """Pull the period's figures now, and return how many posts have some."""
    return pull(ctx, clock.now().date() - which.period()[0] + timedelta(days=2))


def report(ctx: Context, which: Filter, metric: Metric = "views", by: Step | None = None) -> Report:
    first, last = which.period()
    figure, hook = results.c[metric], func.coalesce(results.c.template, results.c.opening)
    columns = [*(results.c[name] for name in Post._fields[:-2]), hook, figure]
    with ctx.db.connect() as conn:
        where = _conditions(conn, ctx.owner, which)
        # Other automations' posts are read too: they are part of what is usual for an account.
        everything = list(map(Post._make, conn.execute(select(*columns).where(*where)).all()))
        best = _listing(which, where).where(figure.is_not(None)).order_by(figure.desc(), results.c.run_id)
        top = [PostResult(**listings.plain(row._mapping)) for row in conn.execute(best.limit(BEST))]
        pulled = conn.execute(select(result_pulls).filter_by(owner_id=ctx.owner)).first()
        named = _accounts_named(conn, ctx.owner, which)
    posts = [post for post in everything if not which.automation or post.automation_id == which.automation]
    by_day, by_account = _split(posts, lambda post: post.day), _split(posts, lambda post: post.account)
    last = max([last, *map(date.fromisoformat, by_day)])
    by = by or ("day" if (last - first).days < DAILY_UP_TO else "week")
    usual = _usual(everything)
    settled = [post for post in posts if post.settled and post.figure is not None]
    times = _compare(
        settled, usual, lambda post: (post.weekday, post.hour), lambda at: f"{WEEKDAYS[at[0]]} {_hour(at[1])}"
    )
    return Report(
        first=first,
        last=last,
        metric=metric,
        by=by,
        timezones=sorted({post.timezone for post in posts}),
        pulled_at=clock.iso(pulled.pulled_at) if pulled and pulled.pulled_at else None,
        overall=Group(**_summary("All posts", posts)),
        trend=_trend(by_day, first, last, by),
        hooks=_best(_compare([post for post in settled if post.hook], usual, lambda post: post.hook, str)),
        times=_best(times),
        weekdays=[
            Compared(**each) for each in _compare(settled, usual, lambda post: post.weekday, WEEKDAYS.__getitem__)
        ],
        hours=[Compared(**each) for each in _compare(settled, usual, lambda post: post.hour, _hour)],
        automations=_largest(_split(posts, lambda post: post.automation_id or ONE_OFF)),
        accounts=_largest(by_account),
        top_posts=top,
        unmeasured_platforms=list(coverage.unmeasured([*named, *by_account])),
        notes=[*_pull_notes(pulled), *coverage.coverage_notes([*named, *by_account]), *_gaps(by_account, metric)],
    )


def export(ctx: Context, which: Filter) -> bytes:
    """A CSV file with one row for each post, the newest first."""
    with ctx.db.connect() as conn:
        listing = _listing(which, _conditions(conn, ctx.owner, which))
        rows = conn.execute(listing.order_by(results.c.published_at.desc(), results.c.run_id, results.c.account))
        return csv_bytes(list(PostResult.model_fields), (list(listings.plain(row._mapping).values()) for row in rows))


def _conditions(conn: Connection, owner: str, which: Filter) -> list[ColumnElement[bool]]:
    """All of the filter but its automation. A name that is wrong is refused, lest it look like a quiet month."""
    first, last = which.period()
    if which.automation and not _any(conn, owner, results.c.automation_id == which.automation):
        automations.get(conn, owner, which.automation)
    where = [counted(owner), results.c.day >= first.isoformat()]
    if which.last:  # else open, since a post's local day may be ahead of today in UTC
        where.append(results.c.day <= last.isoformat())
    if which.account:
        name = which.account.strip().lower()
        where.append(or_(func.lower(results.c.account) == name, func.lower(results.c.account_id) == name))
        if not (_any(conn, owner, where[-1]) or _accounts_named(conn, owner, Filter(account=name))):
            raise NotFoundError(f"There is no account {which.account!r}. `slotcast account list` shows them all.")
    return where


def _any(conn: Connection, owner: str, condition: ColumnElement[bool]) -> bool:
    return conn.scalar(select(results.c.run_id).where(results.c.owner_id == owner, condition).limit(1)) is not None


def _listing(which: Filter, where: Sequence[ColumnElement[bool]]) -> Select[Any]:
    query = select(*(results.c[name] for name in PostResult.model_fields)).where(*where)
    return query.where(results.c.automation_id == which.automation) if which.automation else query


def _accounts_named(conn: Connection, owner: str, which: Filter) -> list[str]:
    """The accounts that the filter covers, whether or not they have posted."""
    written = select(automation_accounts.c.account, automation_accounts.c.account).filter_by(owner_id=owner).distinct()
    if which.automation:
        rows = [*conn.execute(written.filter_by(automation_id=which.automation))]
    else:
        rows = [*conn.execute(written), *conn.execute(select(accounts.c.name, accounts.c.id).filter_by(owner_id=owner))]
    wanted = (which.account or "").strip().lower()
    return [name for name, id_ in rows if wanted in ("", name.lower(), id_.lower())]


def _split(posts: Iterable[Post], key: Callable[[Post], K]) -> dict[K, list[Post]]:
    groups = defaultdict(list)
    for post in posts:
        groups[key(post)].append(post)
    return groups


def _summary(label: str, posts: Sequence[Post]) -> dict[str, Any]:
    measured = [post for post in posts if post.figure is not None]
    figures = [post.figure for post in measured]
    return {
        "label": label,
        "posts": len(posts),
        "measured": len(figures),
        "median": median(figures) if figures else None,
        "total": sum(figures) if figures else None,
        "thin": len({post.run_id for post in measured}) < ENOUGH,  # one run on five accounts is one trial
    }


def _trend(by_day: dict[str, list[Post]], first: date, last: date, by: Step) -> list[Group]:
    steps: dict[date, list[Post]] = defaultdict(list)
    for day in (first + timedelta(days=offset) for offset in range((last - first).days + 1)):
        start = day if by == "day" else max(first, day - timedelta(days=day.weekday()))
        steps[start].extend(by_day.get(day.isoformat(), ()))
    return [Group(**_summary(start.isoformat(), posts)) for start, posts in steps.items()]


def _largest(groups: dict[str, list[Post]]) -> list[Group]:
    summaries = [Group(**_summary(label, posts)) for label, posts in groups.items()]
    return sorted(summaries, key=lambda group: (group.total is None, -(group.total or 0), group.label))


def _usual(posts: Iterable[Post]) -> dict[str, float]:
    settled = _split((post for post in posts if post.settled and post.figure is not None), lambda post: post.account_id)
    return {account: median(post.figure for post in own) for account, own in settled.items()}


def _lift(figure: int, usual: float) -> float:
    return figure / usual if usual else 1 + figure


def _compare(
    posts: Sequence[Post], usual: dict[str, float], key: Callable[[Post], Any], label: Callable[[Any], str]
) -> list[dict[str, Any]]:
    return [
        _summary(label(value), own)
        | {"lift": round(median([_lift(post.figure, usual[post.account_id]) for post in own]), 2)}
        for value, own in sorted(_split(posts, key).items())
    ]


def _best(groups: list[dict[str, Any]]) -> list[Compared]:
    return [Compared(**group) for group in sorted(groups, key=_merit, reverse=True)[:BEST]]


def _merit(group: dict[str, Any]) -> tuple[bool, float, float]:
    """Among thin groups, a few good posts outrank one viral one."""
    lift, count = group["lift"], group["measured"]
    if group["thin"]:
        return False, (min(lift, CREDIBLE_LIFT) - 1) * count / (count + ENOUGH), lift
    return True, lift, count


def _hour(hour: int) -> str:
    return f"{hour:02}:00"


def _pull_notes(pulled: Row[Any] | None) -> list[str]:
    if pulled and pulled.error:
        return [f"The last pull failed, so figures may be old or missing. {pulled.error}"]
    if pulled and pulled.pulled_at:
        return []
    return [
        "Nothing has been pulled yet. The worker does that once a post is out, as does `slotcast results --refresh`."
    ]


def _gaps(by_account: dict[str, list[Post]], metric: Metric) -> list[str]:
    posts = [post for account, own in by_account.items() if coverage.gives_figures(account) for post in own]
    notes = []
    if missing := sum(post.figure is None for post in posts):
        notes.append(
            f"No {metric} yet for {missing:,} of {len(posts):,} posts that could have them. Figures can lag by "
            "48 hours, and a post made by hand needs its link."
        )
    if early := sum(post.figure is not None and not post.settled for post in posts):
        notes.append(f"Hooks and times leave out figures from a post's first 48 hours: {early:,} of them.")
    return notes
