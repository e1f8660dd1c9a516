"""An owner's PostFast client, whose rate limits every worker shares."""

from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from sqlalchemy import select

from slotcast.context import Context
from slotcast.store import holds
from slotcast.store.database import Database, upsert
from slotcast.store.tables import rate_limits
from slotcast.support import clock
from slotcast.support.settings import POSTFAST_KEY

if TYPE_CHECKING:
    from slotcast.providers.postfast import PostFast


def postfast_for(ctx: Context, key: str | None = None) -> "PostFast":
    """Every post and delete starts here, so this is where the hold after a restore stops them."""
    from slotcast.providers.postfast import PostFast, key_hash  # HTTP code, which an idle call does without

    if not ctx.only_reads:
        with ctx.db.connect() as conn:
            holds.require_lifted(conn)
    key, timeout = key or ctx.require_key(POSTFAST_KEY), ctx.functions.worker.request_timeout_seconds
    return PostFast(key, ctx.settings.postfast_api_url, limits=StoredLimits(ctx.db, key_hash(key)), timeout=timeout)


@dataclass
class StoredLimits:
    db: Database
    key_hash: str

    def blocked_for(self, endpoint: str) -> float:
        mine = (rate_limits.c.key_hash == self.key_hash) & (rate_limits.c.endpoint == endpoint)
        with self.db.connect() as conn:
            until = conn.scalar(select(rate_limits.c.blocked_until).where(mine))
        return max((until - clock.now()).total_seconds(), 0) if until else 0

    def block(self, endpoint: str, seconds: float) -> None:
        until = clock.now() + timedelta(seconds=seconds)
        with self.db.connect() as conn:
            insert = upsert(conn, rate_limits).values(key_hash=self.key_hash, endpoint=endpoint, blocked_until=until)
            conn.execute(
                insert.on_conflict_do_update(
                    index_elements=["key_hash", "endpoint"],
                    set_={"blocked_until": until},
                    where=rate_limits.c.blocked_until < until,
                )
            )
