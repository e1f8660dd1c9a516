"""Tying figures to the run, automation, hook and account that earned them."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Select, delete, exists, func, or_, select, tuple_

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.accounts.connections import is_direct
from slotcast.accounts.directory import UNNAMED
from slotcast.analytics import direct_figures
from slotcast.analytics.shapes import UNMEASURED, gives_figures
from slotcast.content.model import Copy
from slotcast.context import Context
from slotcast.providers.postfast_shapes import Performance
from slotcast.schemas.platforms import platform_of
from slotcast.schemas.zones import load_zone
from slotcast.store import automations
from slotcast.store.database import storable, upsert
from slotcast.store.states import PubStatus
from slotcast.store.tables import publications, runs
from slotcast.store.tables.figures import FIGURES, SETTLES_AFTER, link_stands, post_links, results
from slotcast.store.tables.one_offs import posts as one_offs
from slotcast.support.counting import batches
from slotcast.support.errors import SlotcastError
from slotcast.support.settings import POSTFAST_KEY

WINDOW = timedelta(days=5)
SLACK = timedelta(hours=1)  # between our record of a post's time and PostFast's
LATEST = timedelta(days=90)  # that a post goes out after the time that it was given
BATCH = 500  # rows in one transaction, so that posting never waits long for the database
LONGEST_OPENING = 200


class Posted(NamedTuple):
    run_id: str
    account_id: str
    account: str
    published_at: datetime
    link: str | None = None
    performance: Performance | None = None


def collect(ctx: Context, start: datetime, end: datetime) -> int:
    """Store the posts published in that time with their figures, and return how many have some."""
    unlinked = results.c.owner_id == ctx.owner, results.c.link.is_not(None), ~link_stands()
    with ctx.db.connect() as conn:
        conn.execute(delete(results).where(*unlinked))
        unrecorded = _unrecorded(conn, ctx.owner, start)
        sent, links = _sent(conn, ctx.owner, start), _links(conn, ctx.owner)
    _store(ctx, unrecorded, end)
    troubles: list[SlotcastError] = []
    measured = _from_networks(ctx, start, end, troubles)
    # Only PostFast can measure a post that was made by hand, and an owner with connected accounts may not use it.
    if sent or (links and (ctx.key(POSTFAST_KEY) or not measured)):
        measured += _from_postfast(ctx, start, end, sent, links)
    if troubles:
        raise troubles[0]
    return measured


def _from_networks(ctx: Context, start: datetime, end: datetime, troubles: list[SlotcastError]) -> int:
    with ctx.db.connect() as conn:
        posts = {(row.run_id, row.account_id): Posted(*row) for row in conn.execute(_published(ctx.owner, start))}
    found = []
    for run_id, account_id, each in direct_figures.fetch(ctx, start, troubles):
        counts = each.impressions, each.reach, each.likes, each.comments, each.shares
        performance = Performance("", account_id, None, None, *counts, None, each.saves)
        if _has_figures(performance) and (post := posts.get((run_id, account_id))):
            found.append(post._replace(performance=performance))
    _store(ctx, found, end)
    return len(found)


def _from_postfast(
    ctx: Context, start: datetime, end: datetime, sent: dict[str, Posted], links: dict[tuple[str | None, str], str]
) -> int:
    postfast = postfast_for(ctx)
    names = (
        {account.id: account.name for account in directory.refresh(ctx, postfast).by_postfast.accounts} if links else {}
    )
    measured: set[tuple[str, str]] = set()
    for first, last in _windows(start, end):
        if not (links or any(first - SLACK <= post.published_at <= last + SLACK for post in sent.values())):
            continue
        found = []
        # Oldest first: of a thread's linked posts, the one with the hook speaks for the run.
        for each in sorted(postfast.analytics(first, last), key=lambda each: each.published_at or last):
            post = sent.get(each.post_id) or _linked(each, names, links)
            if post and _has_figures(each) and (post.run_id, post.account_id) not in measured:
                measured.add((post.run_id, post.account_id))
                found.append(post._replace(performance=each))
        _store(ctx, found, end)
    return len(measured)


def _windows(start: datetime, end: datetime) -> Iterator[tuple[datetime, datetime]]:
    while start < end:
        yield start, min(start + WINDOW, end)
        start += WINDOW


def _published(owner: str, start: datetime) -> Select[Any, Any, Any, Any]:
    pub = publications.c
    # Implied by the rest, but the index can answer it, which spares reading every older row.
    lately = (pub.scheduled_at >= start - LATEST) | pub.scheduled_at.is_(None)
    published = pub.status == PubStatus.PUBLISHED, pub.published_at >= start, pub.account_id != UNNAMED.id
    found = select(pub.run_id, pub.account_id, pub.account, pub.published_at)
    return found.where(pub.owner_id == owner, lately, *published)


def _unrecorded(conn: Connection, owner: str, start: datetime) -> list[Posted]:
    """Posts without figures get a row too, so that a report can say how many there are."""
    post, pub = results.c, publications.c
    same = or_(post.account_id == pub.account_id, func.lower(post.account) == func.lower(pub.account_id))
    recorded = exists().where(post.owner_id == owner, post.run_id == pub.run_id, same)
    return [Posted(*row) for row in conn.execute(_published(owner, start).where(~recorded))]


def _sent(conn: Connection, owner: str, start: datetime) -> dict[str, Posted]:
    """What PostFast published and can measure, by its id there."""
    post_id = publications.c.post_id
    rows = conn.execute(_published(owner, start).add_columns(post_id).where(post_id.is_not(None)))
    return {
        row.post_id: Posted(*row[:4]) for row in rows if gives_figures(row.account) and not is_direct(row.account_id)
    }


def _links(conn: Connection, owner: str) -> dict[tuple[str | None, str], str]:
    """Run ids, by platform and the platform's id of the post."""
    rows = conn.execute(select(post_links).filter_by(owner_id=owner).where(post_links.c.platform_post_id.is_not(None)))
    return {(row.platform, row.platform_post_id): row.run_id for row in rows if row.platform not in UNMEASURED}


def _linked(each: Performance, names: dict[str, str], links: dict[tuple[str | None, str], str]) -> Posted | None:
    account, post_id = names.get(each.account_id, ""), each.platform_post_id or ""
    platform = platform_of(account)
    if platform in ("linkedin", "facebook"):
        post_id = re.split("[:_]", post_id)[-1]  # urn:li:share:ID and PAGE_ID, of which an address shows the end
    run_id = links.get((platform, post_id))
    if not (run_id and each.published_at):
        return None
    return Posted(run_id, each.account_id, account, each.published_at, post_id)


def _figures(each: Performance) -> dict[str, float | None]:
    parts = {"likes": each.likes, "comments": each.comments, "shares": each.shares}
    given = [figure for figure in parts.values() if figure is not None]
    return {
        "views": each.reach if each.impressions is None else each.impressions,
        "interactions": sum(given) if each.interactions is None and given else each.interactions,
        "saves": each.saves,
        "watch_seconds": each.watch_seconds,
        **parts,
    }


def _has_figures(each: Performance) -> bool:
    return any(figure is not None for figure in _figures(each).values())


def _store(ctx: Context, posts: Sequence[Posted], now: datetime) -> None:
    zones: dict[tuple[str | None, str], ZoneInfo] = {}
    for batch in batches(posts, BATCH):
        with ctx.db.connect() as conn:
            rows = list(_rows(conn, ctx.owner, batch, zones, now))
        with ctx.db.transaction() as conn:
            conn.execute(_saving(conn, replacing=batch[0].performance is not None), rows)
            # A run marked as published may know its account only by name. The linked post takes that row's place.
            if linked := [(post.run_id, post.account.lower()) for post in batch if post.link]:
                stand_in = tuple_(results.c.run_id, func.lower(results.c.account_id)).in_(linked)
                conn.execute(delete(results).where(results.c.owner_id == ctx.owner, stand_in))


def _rows(
    conn: Connection, owner: str, posts: Sequence[Posted], zones: dict[tuple[str | None, str], ZoneInfo], now: datetime
) -> Iterator[dict[str, Any]]:
    own = select(runs.c.id, runs.c.automation_id, runs.c.content, one_offs.c.timezone)
    own = own.outerjoin(one_offs, one_offs.c.id == runs.c.id).where(runs.c.id.in_({post.run_id for post in posts}))
    run_of = {run.id: run for run in conn.execute(own)}
    for post in posts:
        run = run_of[post.run_id]
        if (key := (run.automation_id, post.account_id)) not in zones:
            zones[key] = _zone(conn, owner, run.automation_id, post)
        about = {"owner_id": owner, "automation_id": run.automation_id, **_hook(run.content or {})}
        # UTC is also what a one-off post stores when it was given no zone.
        yield about | _row(post, zones[key] if run.timezone in {None, "UTC"} else load_zone(run.timezone), now)


def _saving(conn: Connection, replacing: bool) -> Any:
    insert, key = upsert(conn, results), results.primary_key.columns
    if not replacing:
        return insert.on_conflict_do_nothing()
    rest = {column.name: insert.excluded[column.name] for column in results.c if column.name not in key}
    return insert.on_conflict_do_update(index_elements=list(key), set_=rest)


def _zone(conn: Connection, owner: str, automation_id: str | None, post: Posted) -> ZoneInfo:
    """A post with no zone of its own goes by the clock of an automation that shares its account."""
    own = automations.find(conn, owner, automation_id)
    candidates = [own] if own else automations.on_accounts(conn, owner, [post.account_id, post.account])
    spellings = {post.account_id.lower(), post.account.lower()}
    variants = (variant for each in candidates if each.readable for variant in each.readable.variants())
    ranked = ((spellings.isdisjoint(map(str.lower, each.accounts)), each.schedule.timezone) for each in variants)
    return load_zone(min(ranked, default=(True, "UTC"))[1])


def _hook(content: dict[str, Any]) -> dict[str, str | None]:
    copy = Copy.model_validate(content)
    words = (copy.slides[0].replace("\n", " ") if copy.slides else copy.text).strip()
    return {
        "template": (content.get("source") or {}).get("template"),
        "opening": storable(words.partition("\n")[0].strip()[:LONGEST_OPENING]),
    }


def _row(post: Posted, zone: ZoneInfo, now: datetime) -> dict[str, Any]:
    local = post.published_at.astimezone(zone)
    return {
        **{name: getattr(post, name) for name in ("run_id", "account_id", "account", "published_at", "link")},
        **(_figures(post.performance) if post.performance else dict.fromkeys([*FIGURES, "watch_seconds"])),
        "settled": post.performance is not None and now - post.published_at >= SETTLES_AFTER,
        "timezone": zone.key,
        "day": local.date().isoformat(),
        "weekday": local.weekday(),
        "hour": local.hour,
    }
