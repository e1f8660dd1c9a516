"""The results report. It reads only what has been pulled."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, func, or_, select

from slotcast.accounts import connections, directory
from slotcast.accounts.reach import Reach
from slotcast.analytics import hook_standings, shapes
from slotcast.analytics.groups import BEST, Comparison, Post, largest, split, summary, trend
from slotcast.analytics.pulls import pull
from slotcast.analytics.shapes import Interval, Metric, PostResult, Report
from slotcast.context import Context, Role, needs
from slotcast.imports.spreadsheets_out import csv_bytes
from slotcast.providers.networks import NETWORKS
from slotcast.schemas.platforms import platform_of
from slotcast.store import automations
from slotcast.store.tables import automation_accounts
from slotcast.store.tables.figures import counted, result_pulls, results
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import some_of
from slotcast.support.errors import InputError, NotFoundError, Problem

USUAL_DAYS = 30
MOST_DAYS = 3_660
DAILY_UP_TO = 45
ONE_OFF = "(one-off posts)"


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
            if day and day.year not in clock.YEARS:
                raise InputError([Problem(field, clock.OUT_OF_YEARS)])
        if self.days is not None and (self.first or not 1 <= self.days <= MOST_DAYS):
            raise InputError([Problem("days", f"must be 1 to {MOST_DAYS:,}, and cannot stand beside a first day")])
        last = self.last or clock.now().date()
        first = self.first or last - timedelta(days=(self.days or USUAL_DAYS) - 1)
        if not 0 <= (last - first).days < MOST_DAYS:
            raise InputError([Problem("from", f"must be on or before {last}, by less than {MOST_DAYS:,} days")])
        return first, last


@needs(Role.REVIEWER, everywhere=True)
def refresh(ctx: Context, which: Filter) -> int:
    """Pull the period's figures now, and return how many posts have some."""
    return pull(ctx, clock.now().date() - which.period()[0] + timedelta(days=2))


def report(ctx: Context, which: Filter, metric: Metric | None = None, by: Interval | None = None) -> Report:
    first, last = which.period()
    metric = metric or _usual_metric(ctx, which)
    figure, hook = results.c[metric].label("figure"), func.coalesce(results.c.template, results.c.opening)
    columns = [*(results.c[name] for name in Post._fields[:-2]), hook, figure]
    with ctx.db.connect() as conn:
        where = _conditions(conn, ctx, which)
        # Other automations' posts are read too: they are part of what is usual for an account.
        everything = list(map(Post._make, conn.execute(select(*columns).where(*where)).all()))
        best = _listing(which, where).where(figure.is_not(None)).order_by(figure.desc(), results.c.run_id)
        top = [PostResult.model_validate(row) for row in conn.execute(best.limit(BEST))]
        pulled = conn.execute(select(result_pulls).filter_by(owner_id=ctx.owner)).first()
        covered = _accounts_covered(conn, ctx.owner, which)
        own = {each.name.lower() for each in connections.of(conn, ctx.owner) if NETWORKS[each.platform].has_figures}
        viewless = set(conn.scalars(_viewless(where))) if metric == "views" else set[str]()
        posts = [post for post in everything if not which.automation or post.automation_id == which.automation]
        standings = hook_standings.of(conn, ctx, {post.automation_id for post in posts if post.automation_id})
    by_account, compared = split(posts, lambda post: post.account), Comparison(posts, everything, metric)
    last = max([last, *map(date.fromisoformat, {post.day for post in posts})])
    by = by or ("day" if (last - first).days < DAILY_UP_TO else "week")
    measured = {name for name in [*covered, *by_account] if name.lower() in own or shapes.gives_figures(name)}
    platforms = {platform_of(name) for name in [*covered, *by_account] if name.lower() not in own}
    return Report(
        first=first,
        last=last,
        metric=metric,
        by=by,
        timezones=sorted({post.timezone for post in posts}),
        pulled_at=pulled.pulled_at if pulled else None,
        overall=summary("All posts", posts),
        trend=trend(posts, first, last, by),
        hooks=compared.hooks(),
        standings=standings,
        times=compared.times(),
        weekdays=compared.weekdays(),
        hours=compared.hours(),
        automations=largest(split(posts, lambda post: post.automation_id or ONE_OFF)),
        accounts=largest(by_account),
        top_posts=top,
        unmeasured_platforms=list(shapes.unmeasured(platforms)),
        notes=[
            *_pull_notes(pulled),
            *shapes.notes(platforms),
            *_unranked({name: posts for name, posts in by_account.items() if name in viewless}),
            *_gaps(by_account, measured - viewless, metric),
        ],
    )


def _viewless(where: Sequence[ColumnElement[bool]]) -> Select[Any]:
    """The accounts whose posts have interactions but never views."""
    accounts = select(results.c.account).where(*where).group_by(results.c.account)
    return accounts.having(func.count(results.c.views) == 0, func.count(results.c.interactions) > 0)


def _unranked(by_account: dict[str, list[Post]]) -> list[str]:
    if not (count := sum(map(len, by_account.values()))):
        return []
    names = some_of(sorted(by_account), 5)
    return [
        f"There are no view counts for {names}, so this ranking leaves out their posts: {count:,} of them. "
        "Rank by interactions to include them."
    ]


def _usual_metric(ctx: Context, which: Filter) -> Metric:
    """Views, unless the posts have only interactions, as on Bluesky and Mastodon."""
    with ctx.db.connect() as conn:
        posts = _listing(which, _conditions(conn, ctx, which)).limit(1)
        if conn.execute(posts.where(results.c.views.is_not(None))).first():
            return "views"
        return "interactions" if conn.execute(posts.where(results.c.interactions.is_not(None))).first() else "views"


def export(ctx: Context, which: Filter) -> bytes:
    """A CSV file with one row for each post, the newest first."""
    with ctx.db.connect() as conn:
        listing = _listing(which, _conditions(conn, ctx, which))
        rows = conn.execute(listing.order_by(results.c.published_at.desc(), results.c.run_id, results.c.account))
        posts = (PostResult.model_validate(row).model_dump(mode="json") for row in rows)
        return csv_bytes(list(PostResult.model_fields), (list(post.values()) for post in posts))


def _conditions(conn: Connection, ctx: Context, which: Filter) -> list[ColumnElement[bool]]:
    """All of the filter but its automation. A name that is wrong is refused, lest it look like a quiet month."""
    owner, (first, last) = ctx.owner, which.period()
    if which.automation and not _any(conn, owner, results.c.automation_id == which.automation):
        automations.get(conn, owner, which.automation)
    where = [counted(owner), results.c.day >= first.isoformat(), Reach(conn, ctx).account(results.c.account)]
    if which.last:  # else open, since a post's local day may be ahead of today in UTC
        where.append(results.c.day <= last.isoformat())
    if which.account:
        wanted = directory.load(conn, owner).spellings_of(which.account.strip())
        # By id too, since a database may know the case of ASCII letters only.
        named = [func.lower(column).in_(wanted) for column in (results.c.account, results.c.account_id)]
        where.append(or_(*named))
        if not (_accounts_covered(conn, owner, Filter(account=which.account)) or _any(conn, owner, where[-1])):
            raise NotFoundError(Note(f"There is no account {which.account!r}.", Step.ACCOUNTS()))
    return where


def _any(conn: Connection, owner: str, condition: ColumnElement[bool]) -> bool:
    return conn.scalar(select(results.c.run_id).where(results.c.owner_id == owner, condition).limit(1)) is not None


def _listing(which: Filter, where: Sequence[ColumnElement[bool]]) -> Select[Any]:
    query = select(*(results.c[name] for name in PostResult.model_fields)).where(*where)
    return query.where(results.c.automation_id == which.automation) if which.automation else query


def _accounts_covered(conn: Connection, owner: str, which: Filter) -> list[str]:
    """The accounts that the filter covers, whether or not they have posted."""
    known, links = directory.load(conn, owner), automation_accounts.c
    written = select(links.account).distinct().where(links.owner_id == owner)
    if which.account:
        wanted = known.spellings_of(which.account.strip())
        listed = [account for account in known.accounts if account.spellings & wanted]
        written = written.where(links.account.in_(wanted))
    else:
        listed = list(known.accounts)
    if which.automation:
        listed, written = [], written.where(links.automation_id == which.automation)
    return [*conn.scalars(written), *(account.name for account in listed)]


def _pull_notes(pulled: Row[Any] | None) -> list[str]:
    if pulled and pulled.error:
        return [f"The last pull failed, so figures may be old or missing. {pulled.error}"]
    if pulled and pulled.pulled_at:
        return []
    return [Note("Nothing has been pulled yet. The worker does that once a post is out.", Step.RESULTS())]


def _gaps(by_account: dict[str, list[Post]], measured: set[str], metric: Metric) -> list[str]:
    posts = [post for account, own in by_account.items() if account in measured for post in own]
    notes = []
    missing = sum(post.figure is None for post in posts)
    if missing and metric == "saves":
        notes.append(f"No saves for {missing:,} of {len(posts):,} posts. Only some platforms give them.")
    elif missing:
        notes.append(
            f"No {metric} yet for {missing:,} of {len(posts):,} posts that could have them. Figures can lag by "
            "48 hours, and a post made by hand needs its link."
        )
    if early := sum(post.figure is not None and not post.settled for post in posts):
        notes.append(f"Hooks and times leave out figures from a post's first 48 hours: {early:,} of them.")
    return notes
