"""What model calls cost, and the owner's monthly cap."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, func, select

from slotcast.store.tables import model_calls, owners
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code


@dataclass(frozen=True)
class Spend:
    calls: int
    prompt_tokens: int
    completion_tokens: int
    cost: float
    """US dollars."""


def _total(conn: Connection, owner: str, where: ColumnElement[bool]) -> Spend:
    sums = (func.coalesce(func.sum(model_calls.c[name]), 0) for name in ("prompt_tokens", "completion_tokens", "cost"))
    query = select(func.count(), *sums).where(model_calls.c.owner_id == owner, where)
    calls, prompt_tokens, completion_tokens, cost = conn.execute(query).one()
    return Spend(calls, prompt_tokens, completion_tokens, round(float(cost), 9))


def run_spend(conn: Connection, owner: str, run_id: str) -> Spend:
    return _total(conn, owner, model_calls.c.run_id == run_id)


def month_spend(conn: Connection, owner: str, now: datetime) -> Spend:
    """Since the first of the month, in UTC."""
    first = now.astimezone(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return _total(conn, owner, model_calls.c.at >= first)


def monthly_cap(conn: Connection, owner: str) -> float | None:
    cap: float | None = conn.scalar(select(owners.c.monthly_cap).where(owners.c.id == owner))
    return cap


def require_budget(conn: Connection, owner: str, now: datetime) -> None:
    cap = monthly_cap(conn, owner)
    if cap is not None and (spent := month_spend(conn, owner, now).cost) >= cap:
        raise PermanentError(
            f"Model calls have cost ${spent:,.2f} this month, and the cap is ${cap:,.2f}. "
            "Raise it with `slotcast spend --cap DOLLARS`, or remove it with `slotcast spend --no-cap`."
        ).about(Code.SPEND_CAP)
