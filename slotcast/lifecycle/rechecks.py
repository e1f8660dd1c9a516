"""Second looks at what PostFast has published: copies and failed first comments can show hours later."""

from collections import defaultdict

from sqlalchemy import select

from slotcast.accounts.client import postfast_for
from slotcast.accounts.directory import Account
from slotcast.context import Context
from slotcast.publish import ledger, timing
from slotcast.publish.ledger import Publication
from slotcast.runs import records
from slotcast.store.states import PubStatus
from slotcast.store.tables import accounts, publications
from slotcast.support import clock


def recheck_published(ctx: Context) -> None:
    """One listing covers all of an owner's posts of the last hours."""
    since = clock.now() - timing.search_time(ctx.functions.worker)
    column, known = publications.c, select(accounts.c.id).filter_by(owner_id=ctx.owner)
    published = select(publications).filter_by(owner_id=ctx.owner, status=PubStatus.PUBLISHED)
    lately = published.where(column.account_id.in_(known), column.scheduled_at >= since, column.post_id.is_not(None))
    pubs = [Publication._make(row) for row in ctx.db.rows(lately)]
    if not pubs:
        return
    from slotcast.lifecycle import twins  # these load HTTP code
    from slotcast.publish import lookup, outcomes

    posts = {post.id: post for post in postfast_for(ctx).posts(start=since, statuses=["PUBLISHED"])}
    strangers = defaultdict(list)
    with ctx.db.connect() as conn:
        for post in lookup.strangers(conn, ctx.owner, list(posts.values())):
            strangers[post.account_id].append(post)
    for pub in pubs:
        if (own := posts.get(pub.post_id or "")) and own.first_comment_error:
            with records.locked(ctx, pub.run_id) as (conn, run):
                outcomes.report_comment(conn, ctx, run, ledger.publication(conn, pub.id), own)
        if others := strangers[pub.account_id]:
            twins.take_in(ctx, pub.run_id, [Account(pub.account_id, pub.account)], others)
