"""Listing the accounts afresh: warning of one that cannot take its next post, and restarting its posts once it can."""

from sqlalchemy import select

from slotcast.accounts import directory
from slotcast.accounts.directory import Directory
from slotcast.accounts.upcoming import in_trouble
from slotcast.context import Context
from slotcast.lifecycle.mending import restart_mended
from slotcast.runs import causes
from slotcast.store.tables import automation_accounts
from slotcast.support import clock
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code
from slotcast.support.settings import POSTFAST_KEY


def refresh(ctx: Context) -> Directory:
    """An owner who has only LinkedIn members needs no PostFast key."""
    with ctx.db.connect() as conn:
        known = directory.load(conn, ctx.owner)
    if any(account.direct for account in known.accounts) and not ctx.key(POSTFAST_KEY):
        return known
    from slotcast.accounts.client import postfast_for

    return directory.refresh(ctx, postfast_for(ctx))


def look_again(ctx: Context) -> Directory:
    """List the accounts afresh, and restart the posts of those that are back."""
    known = refresh(ctx)
    restart_mended(ctx, Code.ACCOUNT_DOWN)
    restart_mended(ctx, Code.KEY_REFUSED, target=POSTFAST_KEY)
    return known


def watch(ctx: Context) -> None:
    """Warn before a post meets the fault. An owner who has only ever reviewed is not yet using PostFast."""
    links = automation_accounts.c
    automatic = select(links.account).where(links.owner_id == ctx.owner, links.posting_mode == "auto").limit(1)
    with ctx.db.connect() as conn:
        known = directory.load(conn, ctx.owner)
        in_use = known.seen_at or conn.scalar(automatic)
    listed = _listed(ctx) if in_use and ctx.key(POSTFAST_KEY) else None
    if not (listed or any(account.direct for account in known.accounts)):
        return
    with ctx.db.connect() as conn:
        troubled = in_trouble(conn, ctx.owner, listed or known)
    for account, first in troubled.items():
        if account.obstacle and (listed or account.direct):
            headline = f"{account.name} cannot take its next post, due at {clock.show(first)}."
            with ctx.db.transaction() as conn:
                causes.report(conn, ctx, account.obstacle, headline)


def _listed(ctx: Context) -> Directory | None:
    try:
        return look_again(ctx)
    except PermanentError as error:
        if not error.reason.mendable:
            raise
        with ctx.db.transaction() as conn:
            causes.report(conn, ctx, error.reason, "Nothing can be posted through PostFast.")
        return None
