"""What the model has cost this month, and the cap on it."""

from dataclasses import dataclass
from math import isfinite

from sqlalchemy import update

from slotcast.content.spend import Spend, month_spend, monthly_cap
from slotcast.context import Context
from slotcast.lifecycle.mending import restart_mended
from slotcast.store.tables import owners
from slotcast.support import clock
from slotcast.support.errors import InputError, Problem
from slotcast.support.reasons import Code


@dataclass(frozen=True)
class Spending(Spend):
    month: str
    cap: float | None


def spending(ctx: Context) -> Spending:
    now = clock.now()
    with ctx.db.connect() as conn:
        return Spending(
            **vars(month_spend(conn, ctx.owner, now)), month=f"{now:%Y-%m}", cap=monthly_cap(conn, ctx.owner)
        )


def set_cap(ctx: Context, dollars: float | None) -> None:
    """None removes the cap."""
    if dollars is not None and not (isfinite(dollars) and dollars >= 0):
        raise InputError([Problem("cap", "must be a number of US dollars, 0 or more, such as 20")])
    with ctx.db.connect() as conn:
        conn.execute(update(owners).where(owners.c.id == ctx.owner).values(monthly_cap=dollars))
    restart_mended(ctx, Code.SPEND_CAP)
