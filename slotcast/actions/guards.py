"""The role that a change to an automation needs, which depends on whether anything can go out through it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from sqlalchemy import Connection, select

from slotcast.accounts.reach import Reach
from slotcast.context import Context, Role
from slotcast.lifecycle.saving import Edit
from slotcast.schemas.automation import Automation
from slotcast.store import automations
from slotcast.store.tables import runs
from slotcast.support.errors import ForbiddenError


def require_may_save(conn: Connection, ctx: Context, edits: Sequence[Edit]) -> None:
    if ctx.actor.may(Role.ADMIN):
        return
    for old, new, *_ in edits:
        if old and not old.readable:
            ctx.actor.require(Role.ADMIN, f"replace {old.id}, whose settings cannot be read")
        both = [old.automation, new] if old else [new]
        if any(each.posting_mode == "auto" and not each.is_queue for each in both):
            ctx.actor.require(Role.ADMIN, f"save or resume {new.id} while its posting_mode is auto")
        Reach(conn, ctx).require(new.accounts)
        require_may_affect(conn, ctx, both, "it")


def require_may_affect(conn: Connection, ctx: Context, users: Iterable[Automation], what: str) -> None:
    """A writer may change only what no automation in use depends on."""
    if ctx.actor.may(Role.REVIEWER, everywhere=True):
        return
    reach = Reach(conn, ctx)
    for automation in users:
        if not reach.covers(automation.accounts):
            raise ForbiddenError(f"You cannot change {what}, since it serves accounts other than yours.")
        if _in_use(conn, ctx.owner, automation):
            ctx.actor.require(Role.REVIEWER, f"change {what}, since {automation.id} is or has been in use")


def editable(ctx: Context, ids: Sequence[str]) -> set[str]:
    """Those of these automations that the actor may change, so that a page offers no more."""
    if ctx.actor.may(Role.ADMIN):
        return set(ids)
    found = set()
    with ctx.db.connect() as conn:
        for stored in automations.by_id(conn, ctx.owner, ids if ctx.actor.may(Role.WRITER) else []).values():
            with suppress(ForbiddenError):
                if stored.readable:
                    require_may_save(conn, ctx, [Edit(stored, stored.readable, False)])
                    found.add(stored.id)
    return found


def _in_use(conn: Connection, owner: str, automation: Automation) -> bool:
    """A pause does not end that: approved posts come back with it, and an edit would rewrite them."""
    own = select(runs.c.id).filter_by(owner_id=owner, automation_id=automation.id).limit(1)
    posted = own.where(runs.c.slot.is_not(None) | runs.c.approved_at.is_not(None))
    return automation.status == "live" or automation.posting_mode == "auto" or conn.scalar(posted) is not None
