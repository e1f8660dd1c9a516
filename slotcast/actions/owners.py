"""Add, list and remove owners, and show or cap what the model costs each."""

from dataclasses import dataclass
from math import isfinite

from sqlalchemy import delete, func, select, update

from slotcast.actions import pauses
from slotcast.context import Context, Role, needs, open_media
from slotcast.lifecycle.mending import restart_mended
from slotcast.schemas.views import Notes, View
from slotcast.store import owners as store
from slotcast.store.automations import lock_owner
from slotcast.store.database import upsert
from slotcast.store.schema import every_table
from slotcast.store.spend import Spend, month_at_networks, month_spend, monthly_cap
from slotcast.store.states import SendState
from slotcast.store.tables import DEFAULT_OWNER, automations, owners, sends
from slotcast.support import clock
from slotcast.support.errors import ConflictError, InputError, PermanentError, Problem
from slotcast.support.reasons import Code


class OwnerState(View):
    id: str
    paused: bool
    automations: int
    live: int


@needs(Role.ADMIN)
def add(ctx: Context, written: str) -> str:
    owner = written.strip().lower()
    if not store.OWNER_ID.fullmatch(owner):
        raise InputError([Problem("owner", "must be 1 to 40 letters, digits, - or _, starting with a letter or digit")])
    with ctx.db.connect() as conn:
        if not conn.scalar(upsert(conn, owners).values(id=owner).on_conflict_do_nothing().returning(owners.c.id)):
            raise ConflictError(f"The owner {owner} exists already.")
    return owner


@needs(Role.ADMIN)
def list_owners(ctx: Context) -> list[OwnerState]:
    counts = func.count(automations.c.id).label("automations"), func.count(automations.c.armed_at).label("live")
    query = select(owners.c.id, owners.c.paused_at.is_not(None).label("paused"), *counts)
    query = query.outerjoin(automations, automations.c.owner_id == owners.c.id).group_by(owners.c.id)
    return list(map(OwnerState.model_validate, ctx.db.rows(query.order_by(owners.c.id))))


def removable(ctx: Context, written: str) -> str:
    owner = ctx.db.call(store.require, written)
    if owner == DEFAULT_OWNER:
        raise ConflictError("The default owner gets the install's own alerts, so it cannot be removed.")
    return owner


@needs(Role.ADMIN)
def remove(ctx: Context, written: str, force: bool = False) -> Notes:
    """Withdraw the owner's posts, then delete every file and row of theirs. If it stops half-way, run it again."""
    owner = removable(ctx, written)
    notes = pauses.pause_all(ctx.for_owner(owner)).notes
    unsettled = select(func.count()).where(
        sends.c.owner_id == owner, sends.c.state != SendState.CLOSED, ~sends.c.wanted
    )
    left = ctx.db.value(unsettled)
    if left and not force:
        advice = (
            f"{owner} is paused but not removed, since PostFast may still hold {left} of their posts. "
            "Try again later, or delete those in PostFast and add --force."
        )
        raise ConflictError("\n".join([*notes, advice]))
    media = open_media(ctx.settings)
    media.delete_folder(owner)
    if next(media.files_in(owner), None):
        raise PermanentError(
            f"{owner} is paused but not removed: cannot delete {media.locate(owner)}. Check its permissions."
        )
    with ctx.db.transaction() as conn:
        lock_owner(conn, owner)
        for table in reversed(every_table().sorted_tables):
            if "owner_id" in table.c:
                conn.execute(delete(table).where(table.c.owner_id == owner))
        conn.execute(delete(owners).where(owners.c.id == owner))
    return Notes.of(*notes, f"Removed {owner}.")


@dataclass(frozen=True)
class Spending(Spend):
    month: str
    cap: float | None
    network_cost: float
    """The part of `cost` that networks billed."""


def spending(ctx: Context) -> Spending:
    now = clock.now()
    with ctx.db.connect() as conn:
        return Spending(
            **vars(month_spend(conn, ctx.owner, now)),
            month=f"{now:%Y-%m}",
            cap=monthly_cap(conn, ctx.owner),
            network_cost=month_at_networks(conn, ctx.owner, now),
        )


@needs(Role.ADMIN)
def set_cap(ctx: Context, dollars: float | None) -> None:
    """None removes the cap."""
    if dollars is not None and not (isfinite(dollars) and dollars >= 0):
        raise InputError([Problem("cap", "must be a number of US dollars, 0 or more, such as 20")])
    ctx.db.write(update(owners).where(owners.c.id == ctx.owner).values(monthly_cap=dollars))
    restart_mended(ctx, Code.SPEND_CAP)
