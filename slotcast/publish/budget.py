"""The monthly cap, counting what networks have yet to bill for the posts that are ready or begun."""

from sqlalchemy import Connection, select

from slotcast.providers.networks import NETWORKS
from slotcast.publish import ledger
from slotcast.store.spend import monthly_cap, require_budget
from slotcast.store.tables import publications, sends
from slotcast.store.tables.direct import direct_posts, parts
from slotcast.support import clock


def require_room(conn: Connection, owner: str) -> None:
    if monthly_cap(conn, owner) is not None:
        require_budget(conn, owner, clock.now(), _promised(conn, owner))


def _promised(conn: Connection, owner: str) -> float:
    pub, held = publications.c, direct_posts.c
    unsent = (
        select(parts.c.content["text"].as_string())
        .join(publications, pub.id == parts.c.publication_id)
        .join(sends, sends.c.publication_id == pub.id)
        .join(direct_posts, held.send_id == sends.c.id)
        .where(held.owner_id == owner, sends.c.state.in_(ledger.UNDER_WAY), parts.c.posted.is_(None))
        .where(held.ticket.is_not(None) | pub.published_at.is_not(None))
    )
    return sum(
        network.prices.of_text(text)
        for platform, network in NETWORKS.items()
        if network.prices
        for text in conn.scalars(unsent.where(pub.account_id.startswith(f"{platform}-")))
    )
