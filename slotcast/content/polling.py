"""Reading an automation's feeds, and keeping each article that has not been seen before."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from sqlalchemy import ColumnElement, Connection, Row, Table, and_, delete, insert, select

from slotcast.content.model import digest
from slotcast.context import Context
from slotcast.runs import notices
from slotcast.schemas.automation import Automation
from slotcast.store.database import lock_subject, put, storable
from slotcast.store.tables import EPOCH, MILLISECOND
from slotcast.store.tables.sources import article_marks, articles, feeds
from slotcast.support import clock
from slotcast.support.advice import Note, Step

if TYPE_CHECKING:
    from slotcast.providers.feeds import Entry

FRESH_FOR = timedelta(days=14)
RECENT = timedelta(days=7)  # a new feed's newest article counts if it is no older
BACKDATED = timedelta(days=1)  # how long before a feed's first reading an article that turns up later may be dated
OUTAGE = timedelta(minutes=10)  # a shorter failure is not worth an alert
AT_ONCE = 10


def own(table: Table, owner: str, automation: Automation) -> ColumnElement[bool]:
    return and_(table.c.owner_id == owner, table.c.automation_id == automation.id)


def states(conn: Connection, owner: str, automation: Automation) -> dict[str, Row[Any]]:
    """By address, for the listed feeds that have been tried."""
    rows = {row.feed: row for row in conn.execute(select(feeds).where(own(feeds, owner, automation)))}
    return {url: rows[digest(url)] for url in automation.content.feeds if digest(url) in rows}


def fault(automation: Automation, url: str, reason: str) -> str:
    """The feed is named by its host and its place in the list, since a token may be anywhere in the rest."""
    listed = automation.content.feeds
    place = f" (number {listed.index(url) + 1} under content.feeds)" if len(listed) > 1 else ""
    return f"The feed at {urlsplit(url).hostname}{place} cannot be read: {reason}."


def poll(ctx: Context, automation: Automation, unless_within: timedelta) -> None:
    """Read each feed that was not tried that recently. A failure is recorded, not raised."""
    known = ctx.db.call(states, ctx.owner, automation)
    since = clock.now() - unless_within
    due = [url for url in automation.content.feeds if url not in known or known[url].checked_at <= since]
    with ThreadPoolExecutor(AT_ONCE) as threads:
        list(threads.map(lambda url: _poll_one(ctx, automation, url, known.get(url)), due))


def report_outages(conn: Connection, ctx: Context, automation: Automation, lasting: timedelta) -> None:
    for url, state in states(conn, ctx.owner, automation).items():
        if state.failing_since and state.failing_since <= clock.now() - lasting:
            text = Note(
                f"{fault(automation, url, state.error)}\n"
                f"It has failed since {clock.show(state.failing_since)}. Until it is back, "
                f"a slot of {automation.id} with no other article fails, with no further alert. "
                "Check its address.",
                Step.FEEDS(),
            )
            notices.alert(conn, ctx, f"feed:{automation.id}:{state.feed}:{clock.iso(state.failing_since)}", text)


def _poll_one(ctx: Context, automation: Automation, url: str, before: Row[Any] | None) -> None:
    from slotcast.providers.feeds import read_feed
    from slotcast.providers.fetch import FetchError

    validators = (before.etag, before.modified) if before else (None, None)
    reading, reason = None, ""
    try:
        reading = read_feed(url, *validators, allow_private=ctx.settings.slotcast_allow_private_urls)
    except FetchError as error:
        reason = storable(str(error))
    with ctx.db.transaction() as conn:
        lock_subject(conn, "feeds", ctx.owner, automation.id)
        state, now = states(conn, ctx.owner, automation).get(url), clock.now()
        values: dict[str, Any] = {"checked_at": now, "error": reason or None}
        if reading:
            first_read_at = state.first_read_at if state else None
            _keep(conn, ctx.owner, automation, url, reading.entries, first_read_at)
            values |= {"etag": reading.etag, "modified": reading.modified, "failing_since": None}
            values |= {"read_at": now, "first_read_at": first_read_at or now}
        else:
            values["failing_since"] = (state and state.failing_since) or now
        put(conn, feeds, {"owner_id": ctx.owner, "automation_id": automation.id, "feed": digest(url)}, values)
        if not reading:
            report_outages(conn, ctx, automation, OUTAGE)


def _keep(
    conn: Connection, owner: str, automation: Automation, url: str, entries: "Sequence[Entry]", since: datetime | None
) -> None:
    """`since` is when the feed was first read; None if that is now."""
    now, holder = clock.now(), {"owner_id": owner, "automation_id": automation.id}
    # Age is judged by the feed's own dates, so that a clock that is ahead drops no article for good.
    newest = min(max((entry.published_at or now for entry in entries), default=EPOCH), now)
    stale = articles.c.published_at < newest - FRESH_FOR
    conn.execute(delete(articles).where(own(articles, owner, automation), stale))
    marks = [[digest(name) for name in entry.names] for entry in entries]
    listed = {mark for each in marks for mark in each}
    among = select(article_marks.c.mark).where(own(article_marks, owner, automation), article_marks.c.mark.in_(listed))
    seen = set(conn.scalars(among))
    if unseen := listed - seen:
        conn.execute(insert(article_marks), [holder | {"mark": mark} for mark in unseen])
    rows = []
    for place, (entry, names) in enumerate(zip(entries, marks, strict=True)):
        published = min(entry.published_at or now, now) - place * MILLISECOND  # ties keep the feed's order
        if since:
            wanted = published >= max(newest - FRESH_FOR, since - BACKDATED)
        else:
            wanted = place == 0 and entry.published_at is not None and published >= now - RECENT
        if wanted and seen.isdisjoint(names[1:] if entry.episode else names):
            key = next(name for name in names if name not in seen)
            words = {"title": entry.title, "summary": entry.summary, "link": entry.link}
            rows.append(holder | words | {"key": key, "feed": digest(url), "published_at": published})
        seen.update(names)
    if rows:
        conn.execute(insert(articles), rows)
