"""Checking accounts and keys: warning of one that would stop a post, and restarting its posts once it is back."""

from sqlalchemy import select

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.accounts.directory import Directory
from slotcast.accounts.upcoming import in_trouble
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.mend_signs import check_key
from slotcast.lifecycle.mending import restart_mended
from slotcast.runs import causes
from slotcast.store.tables import automation_accounts, automations
from slotcast.support import clock
from slotcast.support.advice import Note
from slotcast.support.errors import PermanentError, SlotcastError
from slotcast.support.reasons import Code
from slotcast.support.settings import DEEPL_KEY, MODEL_KEY, POSTFAST_KEY, RENDI_KEY

MOST_NAMED = 10


def refresh(ctx: Context) -> Directory:
    """An owner who has only connected accounts needs no PostFast key."""
    known = ctx.db.call(directory.load, ctx.owner)
    if known.connected and not ctx.key(POSTFAST_KEY):
        return known
    return directory.refresh(ctx, postfast_for(ctx))


@needs(Role.REVIEWER, everywhere=True)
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
    if not (listed or known.connected):
        return
    troubled = ctx.db.call(in_trouble, ctx.owner, listed or known)
    with ctx.db.transaction() as conn:  # one alert for all, since another workspace's key lacks every account
        lines = [
            Note(f"{account.name} cannot take its next post, due at {clock.show(first)}.", why.note, sep="\n")
            for account, first in sorted(troubled.items(), key=lambda each: each[0].name)
            if (why := account.obstacle) and (listed or account.direct) and causes.is_news(conn, ctx, why)
        ]
        if lines:
            more = [f"In all, {len(lines):,} accounts cannot post."] * (len(lines) > MOST_NAMED)
            causes.alert(conn, ctx, *lines[:MOST_NAMED], *more)


def watch_keys(ctx: Context) -> None:
    """Warn of a model, DeepL or Rendi key that a live automation needs, before a run meets its fault."""
    row = automations.c
    live = select(row.id).where(row.owner_id == ctx.owner, row.armed_at.is_not(None)).limit(1)
    needs = {DEEPL_KEY: row.uses_deepl, MODEL_KEY: row.model.is_not(None), RENDI_KEY: row.uses_rendi}
    needed = [name for name, using in needs.items() if ctx.db.value(live.where(using))]
    for name in filter(ctx.key, needed):  # a missing one was told when the automation went live
        try:
            check_key(ctx, name)
        except SlotcastError as error:
            if error.reason.mendable:
                with ctx.db.transaction() as conn:
                    causes.report(conn, ctx, error.reason, f"Posts that need {name} cannot be made.")


def _listed(ctx: Context) -> Directory | None:
    try:
        return look_again(ctx)
    except PermanentError as error:
        if not error.reason.mendable:
            raise
        with ctx.db.transaction() as conn:
            causes.report(conn, ctx, error.reason, "Nothing can be posted through PostFast.")
        return None
