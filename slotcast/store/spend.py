"""What model calls and networks that bill cost, and the owner's monthly cap."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import ColumnElement, Connection, bindparam, func, select

from slotcast.store.tables import model_calls, owners
from slotcast.store.tables.direct import network_costs
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code

_CAP = select(owners.c.monthly_cap).where(owners.c.id == bindparam("owner"))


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


def _first_of_month(now: datetime) -> datetime:
    return now.astimezone(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def month_at_networks(conn: Connection, owner: str, now: datetime) -> float:
    mine = network_costs.c.owner_id == owner, network_costs.c.at >= _first_of_month(now)
    return round(conn.scalar(select(func.sum(network_costs.c.cost)).where(*mine)) or 0.0, 9)


def month_spend(conn: Connection, owner: str, now: datetime) -> Spend:
    """Since the first of the month, in UTC. The cost includes that of networks."""
    calls = _total(conn, owner, model_calls.c.at >= _first_of_month(now))
    return replace(calls, cost=round(calls.cost + month_at_networks(conn, owner, now), 9))


def monthly_cap(conn: Connection, owner: str) -> float | None:
    cap: float | None = conn.scalar(_CAP, {"owner": owner})
    return cap


def require_budget(conn: Connection, owner: str, now: datetime, promised: float = 0) -> None:
    """`promised` is what will be spent without asking again."""
    cap = monthly_cap(conn, owner)
    if cap is not None and (spent := month_spend(conn, owner, now).cost) + promised >= cap:
        more = f", posts that are ready will cost ${promised:,.2f}" if promised else ""
        what = "Model calls and requests to networks" if month_at_networks(conn, owner, now) else "Model calls"
        raise PermanentError(
            f"{what} have cost ${spent:,.2f} this month{more}, and the cap is ${cap:,.2f}. "
            "Raise it with `slotcast spend --cap DOLLARS`, or remove it with `slotcast spend --no-cap`."
        ).about(Code.SPEND_CAP)
