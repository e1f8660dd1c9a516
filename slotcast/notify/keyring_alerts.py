"""One alert for each keyring key that has gone missing."""

import logging

from sqlalchemy import Connection

from slotcast.context import Context
from slotcast.runs import notices
from slotcast.store import vault
from slotcast.store.keyring import KeyMissing
from slotcast.store.tables import DEFAULT_OWNER

log = logging.getLogger(__name__)


def alert(conn: Connection, ctx: Context, key_id: str) -> None:
    """Alert the default owner, who can mend it. It is logged too, since their channel's key may be unreadable."""
    text = f"{KeyMissing(key_id, 'the keys stored under it')} Until then, the posts that need them wait."
    if notices.alert(conn, ctx.for_owner(DEFAULT_OWNER), f"keyring:{key_id}", text):
        log.error("%s", text)


def watch(ctx: Context) -> None:
    """Notice it before a post needs the key."""
    missing = ctx.db.call(vault.missing_keys, ctx.keyring)
    for key_id in missing:
        with ctx.db.transaction() as conn:
            alert(conn, ctx, key_id)
