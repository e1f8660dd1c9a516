"""Replacing the PostFast key. A key covers one workspace, so another one can leave scheduled posts out of reach."""

from dataclasses import replace

from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.context import Context
from slotcast.providers.errors import BadKey
from slotcast.runs import notices, records
from slotcast.store import tables
from slotcast.store.states import SendState
from slotcast.store.tables import publications, sends
from slotcast.support import clock
from slotcast.support.counting import counted, some_of
from slotcast.support.errors import InputError, Problem, SlotcastError
from slotcast.support.settings import POSTFAST_KEY


def refuse_if_wrong(ctx: Context, key: str) -> None:
    """A key that cannot be checked just now is let through, since an outage must not stop a repair."""
    try:
        postfast_for(replace(ctx, only_reads=True), key).accounts()
    except BadKey:
        fix = "PostFast refused it, so it was not stored. Copy it again from the workspace's settings in PostFast"
        raise InputError([Problem(POSTFAST_KEY, fix)]) from None
    except SlotcastError:
        return


def after_change(ctx: Context) -> list[str]:
    if not (key := ctx.key(POSTFAST_KEY)):
        return []
    try:
        known = directory.refresh(ctx, postfast_for(replace(ctx, only_reads=True), key))
    except SlotcastError as error:
        return [f"It could not be checked. {error}"]
    found = len(directory.via_postfast(known.by_postfast.accounts))
    return [f"PostFast accepts it, and has {counted(found, 'account')}.", *warn_of_unreachable(ctx)]


def warn_of_unreachable(ctx: Context) -> list[str]:
    """Name the posts that wait at PostFast on accounts which the key does not have. They are alerted once."""
    posts = ctx.db.call(_unreachable, ctx.owner)
    if not posts:
        return []
    named = some_of(list(posts.values()))
    text = (
        f"{POSTFAST_KEY} does not reach {counted(len(posts), 'scheduled post')}: {named}. Slotcast can neither "
        f"withdraw nor confirm them, and they may go out as they are. {directory.PUT_BACK}"
    )
    with ctx.db.transaction() as conn:
        notices.alert(conn, ctx, f"out-of-reach:{max(posts)}", text)
    return [text]


def _unreachable(conn: Connection, owner: str) -> dict[int, str]:
    """By the id of their send, the nearest first."""
    pub, known = publications.c, select(tables.accounts.c.id).filter_by(owner_id=owner)
    waiting = select(sends.c.id, pub.account, sends.c.scheduled_at).join(sends, sends.c.publication_id == pub.id)
    waiting = waiting.where(
        pub.run_id.in_(records.unsettled(owner)), sends.c.state == SendState.LIVE, pub.account_id.not_in(known)
    )
    rows = conn.execute(waiting.where(sends.c.scheduled_at > clock.now()).order_by(sends.c.scheduled_at, sends.c.id))
    return {send_id: f"{account} at {clock.show(at)}" for send_id, account, at in rows}
