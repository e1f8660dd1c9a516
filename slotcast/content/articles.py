"""The articles that a feed automation can post."""

import re
from collections.abc import Iterator

from sqlalchemy import Connection, exists, select

from slotcast.content import history, polling
from slotcast.content.model import Article, Source, digest
from slotcast.context import Context
from slotcast.schemas.automation import Automation
from slotcast.store.tables import EPOCH, uses
from slotcast.store.tables.sources import articles
from slotcast.support import clock
from slotcast.support.errors import PermanentError

FOUND = "found:"  # begins the holder of a use that a restore found


class NoArticle(PermanentError):
    """The run has nothing to write about."""


class NothingNew(NoArticle):
    """Every feed was read. This is no fault, so the run is skipped."""


def unused(conn: Connection, owner: str, automation: Automation, run_id: str = "") -> Iterator[Source]:
    """The fresh articles that no other run has: the run's own first, then the newest."""
    own_uses = polling.own(uses, owner, automation)
    had = history.of_automation(conn, owner, automation).row
    taken = select(had.key).where(had.key.is_not(None), had.run_id != run_id, ~had.tentative)
    query = select(articles).where(
        polling.own(articles, owner, automation),
        articles.c.feed.in_([digest(url) for url in automation.content.feeds]),
        articles.c.published_at >= clock.now() - polling.FRESH_FOR,
        articles.c.key.not_in(taken),
    )
    reserved = exists().where(own_uses, uses.c.key == articles.c.key, uses.c.run_id == run_id)
    restored = select(uses.c.key, uses.c.used_at).where(own_uses, uses.c.run_id.startswith(FOUND))
    linked_at = dict(conn.execute(restored.order_by(uses.c.used_at)).all())
    for row in conn.execute(query.order_by(reserved.desc(), articles.c.published_at.desc(), articles.c.key)).all():
        # Episodes can share a link, so a post that a restore found may be about any that is older than it.
        if linked_at and row.published_at <= linked_at.get(_keys_of(row.link)[-1], EPOCH):
            continue
        yield Source(key=row.key, article=Article(feed=row.feed, title=row.title, summary=row.summary, link=row.link))


def keys_linked(text: str) -> set[str]:
    """The key that each link in the text has as an article, whether or not a feed has shown it yet."""
    from slotcast.providers.feeds import clean_link

    words = re.findall(r"https?://\S+", text)
    links = filter(None, (clean_link(link) for word in words for link in (word, word.rstrip(".,;:!?)"))))
    return {key for link in links for key in _keys_of(link)}


def _keys_of(link: str) -> list[str]:
    """That of its page, and then that of its place there, which an item of a changelog has."""
    from slotcast.providers.feeds import canonical

    page, place = canonical(link), link.partition("#")[2]
    return [digest(page), digest(f"{page}#{place}")] if place else [digest(page)]


def why_none(conn: Connection, owner: str, automation: Automation) -> NoArticle:
    states = polling.states(conn, owner, automation)
    if faults := [polling.fault(automation, url, state.error) for url, state in states.items() if state.error]:
        return NoArticle(" ".join([*faults, "No other article is waiting."]))
    return NothingNew(f"Nothing new in the feed{'s' * (len(states) > 1)}.")


def sample(ctx: Context, automation: Automation) -> Source:
    """The first feed's newest article, used or not, for a preview. Nothing is recorded."""
    from slotcast.providers.feeds import read_feed
    from slotcast.providers.fetch import FetchError

    for url in automation.content.feeds:
        try:
            entries = read_feed(url, allow_private=ctx.settings.slotcast_allow_private_urls).entries
        except FetchError as error:
            raise NoArticle(polling.fault(automation, url, str(error))) from None
        for entry in entries:
            article = Article(feed=digest(url), title=entry.title, summary=entry.summary, link=entry.link)
            return Source(key=digest(entry.names[0]), article=article)
    raise NothingNew("The feeds hold no article to show.")
