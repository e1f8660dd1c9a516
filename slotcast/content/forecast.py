"""Which coming slots will find no script or hook left. It only counts, so that a calendar can afford it."""

from collections import defaultdict, deque
from collections.abc import Collection, Container, Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import islice
from typing import NamedTuple

from pydantic import ValidationError
from sqlalchemy import Connection, func, select

from slotcast.content import pool
from slotcast.content.uses import ENDLESS, is_renewable
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import PLACEHOLDER
from slotcast.slots import Timetable, instants
from slotcast.store.states import WORKING
from slotcast.store.tables import automations, millis, runs, uses
from slotcast.support import clock

MOST_AUTOMATIONS = 1000  # each has to be parsed once
HORIZON = timedelta(days=400)

Turn = tuple[str, int, str]  # an automation, its slot in milliseconds, and the run's account in lower case


class _Stock(NamedTuple):
    automation: Automation
    timetable: Timetable
    keys: frozenset[str]


@lru_cache(maxsize=MOST_AUTOMATIONS)
def _stock(spec: str) -> _Stock | None:
    """None if it cannot run out. A hook that holds the date is a new one when that changes."""
    try:
        automation = Automation.model_validate_json(spec)
    except ValidationError:
        return None
    content, now = automation.content, clock.now()
    dated = {name for hook in content.hooks for name in PLACEHOLDER.findall(hook)} - content.variables.keys()
    if dated or is_renewable(automation, now):
        return None
    keys = frozenset(source.key for source in islice(pool.sources(automation, now), ENDLESS))
    return _Stock(automation, Timetable.of(automation.schedule), keys) if len(keys) < ENDLESS else None


def unsupplied(
    conn: Connection, owner: str, ids: Collection[str], end: datetime, paused: Container[tuple[str, str]] = ()
) -> set[Turn]:
    """Of these automations' slots before `end`. `paused` are the automations and accounts that use nothing up."""
    if not 0 < len(ids) <= MOST_AUTOMATIONS:
        return set()
    specs = conn.execute(select(automations.c.spec).filter_by(owner_id=owner).where(automations.c.id.in_(ids)))
    if not (stocks := {stock.automation.id: stock for (spec,) in specs if (stock := _stock(spec))}):
        return set()
    now = clock.now()
    end = min(end, now + HORIZON)
    used, served = _last_used(conn, owner, stocks.values()), _served(conn, owner, stocks, now)

    @cache
    def slots(timetable: Timetable) -> list[tuple[datetime, int]]:
        return [(slot, millis(slot)) for slot in instants(timetable, now, end + timetable.jitter)]

    def wanting(id_: str, stock: _Stock) -> Iterator[tuple[datetime, Turn]]:
        named = [account.lower() for account in stock.automation.run_accounts or [""]]
        accounts = [account for account in named if (id_, account) not in paused]
        turns = ((slot, (id_, at, account)) for slot, at in slots(stock.timetable) for account in accounts)
        return (each for each in turns if each[1] not in served)

    return {turn for id_, stock in stocks.items() for turn in _left_out(stock, used[id_], wanting(id_, stock))}


def _left_out(stock: _Stock, used: dict[str, datetime], wanting: Iterable[tuple[datetime, Turn]]) -> Iterator[Turn]:
    resting = deque(sorted(at for key, at in used.items() if key in stock.keys))
    unused = len(stock.keys) - len(resting)
    for slot, turn in wanting:
        if unused:
            unused -= 1
        elif (cutoff := pool.rested_by(stock.automation, slot)) and resting[0] <= cutoff:
            resting.popleft()
        else:
            yield turn
            continue
        resting.append(slot)


def _last_used(conn: Connection, owner: str, stocks: Iterable[_Stock]) -> dict[str, dict[str, datetime]]:
    """By automation and key. What has rested long enough is as good as unused, so that history is not read."""
    by_rest, found = defaultdict(list), defaultdict[str, dict[str, datetime]](dict)
    for stock in stocks:
        by_rest[stock.automation.recycle_after_days].append(stock.automation.id)
    key = uses.c.automation_id, uses.c.key
    last = select(*key, func.max(uses.c.used_at)).where(uses.c.owner_id == owner, ~uses.c.tentative).group_by(*key)
    for days, ids in by_rest.items():
        lately = [uses.c.used_at > clock.now() - timedelta(days=days + 1)] if days else []
        for id_, used, at in conn.execute(last.where(uses.c.automation_id.in_(ids), *lately)):
            found[id_][used] = at
    return found


def _served(conn: Connection, owner: str, ids: Collection[str], now: datetime) -> set[Turn]:
    """The coming slots whose runs have their script or hook already, or are stopped and need none."""
    has_one = select(uses.c.run_id).where(uses.c.owner_id == owner, uses.c.run_id == runs.c.id).exists()
    coming = select(runs.c.automation_id, runs.c.slot, runs.c.account).where(
        runs.c.owner_id == owner, runs.c.automation_id.in_(ids), runs.c.slot >= now
    )
    rows = conn.execute(coming.where(runs.c.status.not_in(WORKING) | has_one))
    return {(id_, millis(slot), account.lower()) for id_, slot, account in rows}
