"""A look at the account after a direct post. Two installs that send at the same moment cannot see each other sooner."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from sqlalchemy import select

from slotcast.accounts import sessions
from slotcast.context import Context
from slotcast.providers.networks.client import Candidate
from slotcast.providers.networks.seam import Attempt, Posted
from slotcast.providers.networks.text import gist
from slotcast.publish import copies, direct_post, parts, timing
from slotcast.publish.direct_post import DirectPost
from slotcast.store.posts import settings_of
from slotcast.store.tables import publications, sends
from slotcast.support import clock
from slotcast.support.errors import NotFoundError, SlotcastError

SAME_MOMENT = timedelta(seconds=5)


def recount(ctx: Context, send_id: int) -> None:
    """A look that fails is left for the next round, for as long as copies are searched for."""
    (run_id,) = ctx.db.values(
        select(publications.c.run_id)
        .join(sends, sends.c.publication_id == publications.c.id)
        .where(sends.c.id == send_id)
    )
    with direct_post.locked(ctx, run_id, send_id) as post:
        first, due = post.parts[0], post.held.recount_at
    shown: Sequence[Candidate] = ()
    if due and first.posted and first.prepared:
        attempt = Attempt(first.prepared, first.key, None, first.posted.at, first.posted.at, elsewhere=True)
        try:
            with sessions.session_of(ctx, post.pub.account_id) as session:
                shown = session.client.neighbours(session.credential, attempt)
        except SlotcastError:
            if clock.now() < due + timing.search_time(ctx.functions.worker):
                return
    with direct_post.locked(ctx, run_id, send_id) as post:
        post.change(recount_at=None)
        if first.posted and (extra := _copies_among(post, first.posted.at, shown)):
            _report(post, extra)


def _copies_among(post: DirectPost, at: datetime, shown: Sequence[Candidate]) -> list[Posted]:
    """As with a twin at PostFast, a slot that a model writes is known by its time alone."""
    words = gist(post.parts[0].content.text)
    near = [each for each in shown if abs(each.posted.at - at) <= parts.SENT_WITHIN and each.same_media is not False]
    unknown = [each for each in near if not parts.may_be_anothers(post.conn, post.pub, each.posted)]
    by_time = bool(unknown) and _could_say_anything(post)
    return [
        each.posted
        for each in unknown
        if gist(each.text) == words or (by_time and abs(each.posted.at - at) <= SAME_MOMENT)
    ]


def _could_say_anything(post: DirectPost) -> bool:
    try:
        return post.run.slot is not None and settings_of(post.conn, post.run).writes_anew
    except NotFoundError:
        return False


def _report(post: DirectPost, extra: Sequence[Posted]) -> None:
    links = [each.url for each in extra if each.url]
    advice = "\n".join([*links, copies.TWIN_CAUSE])
    copies.report(post.conn, post.ctx, post.run, post.pub, 1 + len(extra), advice)
