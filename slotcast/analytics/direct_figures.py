"""The figures of posts that went out without PostFast, from their own networks."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from sqlalchemy import select

from slotcast.accounts import connections, sessions
from slotcast.context import Context
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.seam import Figures, Posted
from slotcast.store.spend import require_budget
from slotcast.store.states import PubStatus
from slotcast.store.tables import publications
from slotcast.store.tables.direct import parts
from slotcast.support import clock
from slotcast.support.errors import SlotcastError

BILLED_FOR = timedelta(days=7)  # where reading costs money, older posts keep the figures that they had


def fetch(ctx: Context, start: datetime, troubles: list[SlotcastError]) -> Iterator[tuple[str, str, Figures]]:
    """By run and account id. A thread's first part speaks for it. One account's trouble does not stop the others."""
    pub, sent = publications.c, defaultdict[str, dict[str, Posted]](dict)
    firsts = select(pub.run_id, pub.account_id, parts.c.posted).join(parts, parts.c.publication_id == pub.id)
    out = (
        pub.status == PubStatus.PUBLISHED,
        pub.published_at >= start,
        parts.c.number == 0,
        parts.c.post_id.is_not(None),
    )
    with ctx.db.connect() as conn:
        usable = [each for each in connections.of(conn, ctx.owner) if not each.obstacle]
        for row in conn.execute(firsts.where(pub.owner_id == ctx.owner, *out)) if usable else ():
            sent[row.account_id][row.run_id] = Posted.model_validate(row.posted)
    for account in usable:
        network = NETWORKS[account.platform]
        since = clock.now() - BILLED_FOR if network.prices else start
        posts = {run_id: post for run_id, post in sent[account.id].items() if post.at >= since}
        if not (posts and network.has_figures):
            continue
        try:
            if network.prices:
                ctx.db.call(require_budget, ctx.owner, clock.now())
            with sessions.session_of(ctx, account.id) as session:
                found = session.client.figures(session.credential, list(posts.values()))
        except SlotcastError as error:
            troubles.append(error)
            continue
        yield from ((run_id, account.id, found[post.id]) for run_id, post in posts.items() if post.id in found)
