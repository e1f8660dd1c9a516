"""The state of the feeds that automations read."""

from collections import Counter
from collections.abc import Iterator
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field

from slotcast.accounts.reach import Reach
from slotcast.content import articles, polling
from slotcast.content.model import digest
from slotcast.context import Context, Role
from slotcast.lifecycle.feeds import having
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import Time, View
from slotcast.store import automations as store
from slotcast.store.tables import automations
from slotcast.support.secrets import redact


class FeedState(View):
    automation_id: str
    url: str
    state: Literal["unread", "ok", "failing"]
    unused: int = Field(description="Fresh articles that no run has")
    error: str | None = None
    checked_at: Time | None = None
    read_at: Time | None = Field(default=None, description="The last check that worked")
    failing_since: Time | None = None


def list_feeds(ctx: Context, automation_id: str | None = None) -> list[FeedState]:
    with ctx.db.connect() as conn:
        if automation_id:
            chosen = [store.get(conn, ctx.owner, automation_id)]
        else:
            mine = having("feeds").where(automations.c.owner_id == ctx.owner).order_by(automations.c.id)
            chosen = [store.Stored.of(row) for row in conn.execute(mine)]
        reach = Reach(conn, ctx)
        chosen = [stored for stored in chosen if reach.has_automation(stored.id)]
    return [feed for stored in chosen if stored.readable for feed in _feeds_of(ctx, stored.readable)]


def addresses_shown(ctx: Context, automation: Automation) -> list[str]:
    """Viewers and writers get only each feed's host, since a token may be anywhere in the rest."""
    urls = automation.content.feeds
    if ctx.actor.may(Role.REVIEWER):
        return urls
    return [f"https://{urlsplit(url).hostname}/hidden-{number}" for number, url in enumerate(urls, 1)]


def _feeds_of(ctx: Context, automation: Automation) -> Iterator[FeedState]:
    with ctx.db.connect() as conn:
        states = polling.states(conn, ctx.owner, automation)
        unused = Counter(each.article.feed for each in articles.unused(conn, ctx.owner, automation) if each.article)
    for url, shown in zip(automation.content.feeds, addresses_shown(ctx, automation), strict=True):
        feed = FeedState(automation_id=automation.id, url=redact(shown), state="unread", unused=unused[digest(url)])
        if row := states.get(url):
            feed.state, feed.error = "failing" if row.error else "ok", row.error
            feed.checked_at, feed.read_at, feed.failing_since = row.checked_at, row.read_at, row.failing_since
        yield feed
