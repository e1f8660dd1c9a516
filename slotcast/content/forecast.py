"""Which coming slots will find no script or hook left. It works on keys alone, which a calendar can afford."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cache, lru_cache
from itertools import islice

from propcache.api import cached_property
from pydantic import ValidationError
from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.content import history, pool
from slotcast.content.history import History
from slotcast.content.uses import ENDLESS, WARNING, LeftOut, Turn, is_renewable, none_left_for
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import PLACEHOLDER
from slotcast.slots import Timetable, instants
from slotcast.store import automations as store
from slotcast.store.states import WORKING
from slotcast.store.tables import automation_accounts, instant_of, millis, runs, uses
from slotcast.support import clock

MOST_AUTOMATIONS = 1000  # each has to be parsed once
HORIZON = timedelta(days=400)


@dataclass(eq=False)
class _Stock:
    """The scripts or hooks that some of an automation's runs draw on."""

    automation: Automation
    accounts: list[str]  # of those runs, in lower case

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(source.key for source in islice(pool.sources(self.automation, clock.now()), ENDLESS))

    @cached_property
    def is_dated(self) -> bool:
        content = self.automation.content
        return bool({name for hook in content.hooks for name in PLACEHOLDER.findall(hook)} - content.variables.keys())

    @cached_property
    def is_renewable(self) -> bool:
        return is_renewable(self.automation, clock.now())


@lru_cache(maxsize=MOST_AUTOMATIONS)
def _stocks(spec: str, members: str | None) -> list[_Stock]:
    """The model adds to favoured hooks, so those never run out."""
    try:
        automation = store.parsed(spec, members)
    except ValidationError:
        return []
    found: dict[object, _Stock] = {}
    for account in automation.run_accounts or [""]:
        own = automation.for_account(account)
        content = own.content
        if (content.scripts or content.hooks) and not pool.is_favoured(own):
            alike = repr(
                (content.hooks, content.variables, own.schedule.timezone, pool.rests_by_account(own) and account)
            )
            found.setdefault(alike, _Stock(own, [])).accounts.append(account.lower())
    return list(found.values())


@dataclass(eq=False)
class _Shelf:
    """A stock as the slots use it up."""

    stock: _Stock
    past: History
    unused: OrderedDict[str, None] = field(default_factory=OrderedDict)
    resting: OrderedDict[str, datetime] = field(default_factory=OrderedDict)

    def fill(self, conn: Connection, now: datetime) -> None:
        """What has rested long enough is as good as unused, so that history is not read."""
        used = self.past.last_used(conn, since=pool.rested_by(self.stock.automation, now))
        self.unused.update((key, None) for key in self.stock.keys if key not in used)
        self.resting.update(sorted(((key, used[key]) for key in self.stock.keys if key in used), key=lambda at: at[1]))

    def next_free(self, slot: datetime) -> str | None:
        if self.unused:
            return next(iter(self.unused))
        key, at = next(iter(self.resting.items()))
        return key if (cutoff := pool.rested_by(self.stock.automation, slot)) and at <= cutoff else None

    def use(self, key: str, slot: datetime) -> None:
        if key in self.unused or key in self.resting:
            self.unused.pop(key, None)
            self.resting[key] = max(slot, self.resting.pop(key, slot))


@dataclass(eq=False)
class _DatedShelf(_Shelf):
    """A hook that holds the date is a new one when that changes, so each slot has to work out what is free."""

    def fill(self, conn: Connection, now: datetime) -> None:
        self.resting.update(self.past.last_used(conn))

    def next_free(self, slot: datetime) -> str | None:
        if slot > clock.now() + WARNING:  # too dear for a year of slots
            return ""
        return next((source.key for source in pool.free(self.stock.automation, self.resting, slot)), None)

    def use(self, key: str, slot: datetime) -> None:
        self.resting[key] = slot


def stopped_by_pauses(conn: Connection, owner: str, paused: Collection[str]) -> set[tuple[str, str]]:
    """The automatic slots that will be cancelled because their account, or every one of them, is paused."""
    if not paused:
        return set()
    links = automation_accounts.c
    affected = select(links.automation_id).where(links.owner_id == owner, links.account.in_(paused))
    automatic = select(links.automation_id, links.account).filter_by(owner_id=owner, posting_mode="auto")
    rows = conn.execute(automatic.where(links.automation_id.in_(affected))).all()
    stopped = {(id_, account) for id_, account in rows if account in paused}
    running = {id_ for id_, account in rows if account not in paused}
    return stopped | {(id_, "") for id_, _ in stopped if id_ not in running}


def shortages(conn: Connection, owner: str, saved: Sequence[Automation], left_out: LeftOut) -> dict[str, str]:
    """By id, a warning for each of these automations in which a slot of the next few days will find nothing."""
    end = clock.now() + WARNING
    dry = unsupplied(conn, owner, [each.id for each in saved], end, left_out)
    first = {id_: instant_of(slot) for id_, slot, _ in sorted(dry, reverse=True) if slot < millis(end)}
    return {each.id: none_left_for(each, first[each.id]) for each in saved if each.id in first}


def unsupplied(
    conn: Connection,
    owner: str,
    ids: Collection[str],
    end: datetime,
    left_out: LeftOut = lambda turn: False,
) -> set[Turn]:
    """Of these automations' slots before `end`, and those of any that they share scripts and an account with.

    Those of paused accounts use nothing up, nor do those that are `left_out`.
    """
    if not 0 < len(ids) <= MOST_AUTOMATIONS:
        return set()
    known, now = directory.load(conn, owner), clock.now()
    spelt = cache(lambda names: history.spellings(known, names))
    rivals = _rivals(_shelves(conn, owner, ids, spelt))
    shelves = [
        shelf
        for shelf, others in rivals.items()
        if (others or not shelf.stock.is_renewable) and len(shelf.stock.keys) < ENDLESS
    ]
    for shelf in shelves:
        shelf.fill(conn, now)
    served, dry = _served(conn, owner, {shelf.stock.automation.id for shelf in shelves}, now), set()
    paused = stopped_by_pauses(conn, owner, known.paused)
    for shelf, slot, turn in _turns(shelves, now, min(end, now + HORIZON)):
        id_, _, account = turn
        if turn in served or (id_, account) in paused or left_out(turn):
            continue
        if (key := shelf.next_free(slot)) is None:
            dry.add(turn)
            continue
        shelf.use(key, slot)
        for other in rivals[shelf]:
            if not account or other.past.automation_id == id_ or spelt((account,)) & other.past.accounts:
                other.use(key, slot)
    return dry


def _shelves(
    conn: Connection, owner: str, ids: Collection[str], spelt: Callable[[tuple[str, ...]], frozenset[str]]
) -> list[_Shelf]:
    """Of these automations, and of the live ones that their accounts lead to."""
    shelves, seen, found = list[_Shelf](), set(ids), list(store.by_id(conn, owner, ids).values())
    while found and len(seen) <= 2 * MOST_AUTOMATIONS:
        added = [
            _shelf(stock, History(owner, each.id, spelt(tuple(stock.automation.accounts))))
            if not (stock.accounts[0] and pool.rests_by_account(stock.automation))
            else _shelf(stock, History(owner, None, spelt(tuple(stock.accounts))))
            for each in found
            for stock in _stocks(each.spec, each.members)
        ]
        shelves += added
        sharing = store.on_accounts(conn, owner, {name for shelf in added for name in shelf.past.accounts}, seen)
        seen |= {each.id for each in sharing}
        found = [each for each in sharing if each.live]
    return shelves


def _shelf(stock: _Stock, past: History) -> _Shelf:
    return (_DatedShelf if stock.is_dated else _Shelf)(stock, past)


def _rivals(shelves: Sequence[_Shelf]) -> dict[_Shelf, set[_Shelf]]:
    """For each shelf, the others that hold one of its keys and share an account with it."""
    on_account, rivals = defaultdict(list), {shelf: set[_Shelf]() for shelf in shelves}
    for shelf in shelves:
        for account in shelf.past.accounts:
            on_account[account].append(shelf)
    for together in {tuple(each) for each in on_account.values() if len(each) > 1}:
        holders = defaultdict(list)
        for shelf in together:
            for key in shelf.stock.keys:
                holders[key].append(shelf)
        for sharing in {frozenset(each) for each in holders.values() if len(each) > 1}:
            for shelf in sharing:
                rivals[shelf] |= sharing - {shelf}
    return rivals


def _turns(shelves: Iterable[_Shelf], start: datetime, end: datetime) -> Iterator[tuple[_Shelf, datetime, Turn]]:
    """In the order that their posts are made."""

    @cache
    def slots(timetable: Timetable) -> list[tuple[datetime, int]]:
        return [(slot, millis(slot)) for slot in instants(timetable, start, end + timetable.jitter)]

    coming = [(shelf, *slot) for shelf in shelves for slot in slots(Timetable.of(shelf.stock.automation.schedule))]
    coming.sort(key=lambda each: each[2] - each[0].stock.automation.lead_minutes * 60_000)
    for shelf, slot, at in coming:
        for account in shelf.stock.accounts:
            yield shelf, slot, (shelf.stock.automation.id, at, account)


def _served(conn: Connection, owner: str, ids: Collection[str], now: datetime) -> set[Turn]:
    """The coming slots whose runs have their script or hook already, or are stopped and need none."""
    has_one = select(uses.c.run_id).where(uses.c.owner_id == owner, uses.c.run_id == runs.c.id).exists()
    coming = select(runs.c.automation_id, runs.c.slot, runs.c.account).where(
        runs.c.owner_id == owner, runs.c.automation_id.in_(ids), runs.c.slot >= now
    )
    rows = conn.execute(coming.where(runs.c.status.not_in(WORKING) | has_one))
    return {(id_, millis(slot), account.lower()) for id_, slot, account in rows}
