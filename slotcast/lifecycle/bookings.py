"""The one count of what an account is to get in a day: its automations' slots and its one-off posts."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, true

from slotcast.accounts import directory
from slotcast.accounts.directory import Account
from slotcast.accounts.settings import FEW
from slotcast.lifecycle.change import NOT_GOING
from slotcast.lifecycle.same_day import has_slot
from slotcast.publish import ledger
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import daily_cap
from slotcast.slots import Timetable, instants, jittered, seed_for, slots_between, timetable_of
from slotcast.store import automations
from slotcast.store.posts import naming
from slotcast.store.states import WORKING, PubStatus, RunStatus
from slotcast.store.tables import MILLISECOND, publications, runs
from slotcast.store.tables.one_offs import posts, queued
from slotcast.support import clock
from slotcast.support.counting import batches

DAY = timedelta(days=1)
_HOUR = 3_600
_MOST_NAMED = 10_000  # in one query


class Firmness(IntEnum):
    """A booking's claim to room under an account's own cap, the strongest first."""

    FIRM = 0  # a person timed it, or it is out
    HANDED_OVER = 1
    OPEN = 2
    DRAFT = 3  # a one-off post that nobody has approved, for which nothing gives way
    NONE = 4  # a queue's slot, whose post counts instead, or a slot that is over, for which the ledger counts


class Booking(NamedTuple):
    id: str  # of its automation or one-off post
    at: datetime
    slot: datetime | None  # before jitter; none for a one-off post
    tiktok_draft: bool
    text: str | None = None  # of a one-off post
    firmness: Firmness = Firmness.FIRM


class _Poster(NamedTuple):
    id: str
    run_account: str  # empty unless each account has a run of its own
    timetable: Timetable
    seed: str  # empty without jitter, so that equal timetables are projected once
    tiktok_draft: bool
    firmness: Firmness


class Bookings:
    """Slots that are ahead count unless they were skipped. Those that have passed count only if they gave a post."""

    def __init__(
        self, posting: Iterable[Automation], known: Iterable[Account] = (), only: Set[str] | None = None
    ) -> None:
        """`only` has the spellings of the accounts that will be asked about."""
        self._now = clock.now()
        known = list(known)
        self._limits = {account.name.lower(): account.limits for account in known}
        self._names = {id_.lower(): account.name.lower() for account in known for id_ in account.ids}
        self._only = only
        self.accounts: dict[str, list[str]] = {}  # all of each automation's
        self._fixed: dict[str, dict[date, list[Booking]]] = defaultdict(lambda: defaultdict(list))
        # What only an account's own cap counts: queued posts, and what the ledger has.
        self._certain: dict[str, dict[date, list[Booking]]] = defaultdict(lambda: defaultdict(list))
        self._skipped: set[tuple[str, str, datetime]] = set()
        self._slots, self._year, self._busiest = cache(self._slots_on), cache(_slots_by_day), cache(_most_in_a_day)
        self._near, self._jittered, self.zone = cache(_instants_near), cache(jittered), cache(self._zone)
        self._posters: dict[str, list[_Poster]] = defaultdict(list)
        for each in sorted(posting, key=lambda each: each.id):
            draft, firmness = each.options.tiktok.draft, Firmness.NONE if each.is_queue else Firmness.OPEN
            self.accounts[each.id] = each.accounts
            named = [name for name in each.accounts if only is None or name.lower() in only]
            for timetable, names in timetable_of(each).by_zone(named if each.posting_mode != "manual" else ()).items():
                for written in names:
                    account = written.lower() if each.per_account else ""
                    seed = seed_for(each.id, account) if timetable.jitter else ""
                    self._posters[self.name(written)].append(
                        _Poster(each.id, account, timetable, seed, draft, firmness)
                    )

    @staticmethod
    def load(
        conn: Connection,
        owner: str,
        accounts: Iterable[str],
        saving: Set[str],
        changed: Sequence[Automation] = (),
        known: Sequence[Account] | None = None,
    ) -> "Bookings":
        """All that is stored for these accounts but for the ids in `saving`, and the new settings in `changed`."""
        known = directory.load(conn, owner).accounts if known is None else known
        names = {name.lower() for name in accounts}
        names |= {spelling for account in known if account.spellings & names for spelling in account.spellings}
        stored = automations.on_accounts(conn, owner, names, apart_from=saving)
        others = [each.readable for each in stored if each.readable]
        bookings = Bookings([*changed, *filter(automations.is_switched_on, others)], known, names)
        bookings._read_runs(conn, owner, changed, others)
        bookings._read_placed(conn, owner, [*changed, *others], saving)
        bookings._read_one_offs(conn, owner, saving)
        return bookings

    def _read_runs(
        self, conn: Connection, owner: str, changed: Sequence[Automation], others: Sequence[Automation]
    ) -> None:
        by_id = {each.id: each for each in (*changed, *others) if each.posting_mode != "manual"}
        changed_ids, run = {each.id for each in changed}, runs.c
        decided = select(run.automation_id, run.account, run.slot, run.scheduled_for, run.status).where(
            run.owner_id == owner,
            run.slot >= clock.today() - 2 * DAY,
            run.placed_at.is_(None),
            self._asked_about(),
            (run.status == "skipped") | ((run.scheduled_for <= self._now) & run.status.not_in(NOT_GOING)),
        )
        for ids in batches(sorted(by_id)):
            for id_, account, slot, at, status in conn.execute(decided.where(run.automation_id.in_(ids))):
                automation = by_id[id_]
                if status == "skipped":
                    self._skipped.add((id_, account.lower(), slot))
                # When an edit moves a time whose post is out, `same_day` skips the new one, so the two count once.
                elif id_ not in changed_ids or has_slot(Timetable.of(automation.for_account(account).schedule), slot):
                    firmness = Firmness.NONE if status == RunStatus.POSTED else Firmness.OPEN
                    booking = Booking(id_, at, slot, automation.options.tiktok.draft, firmness=firmness)
                    self.add(automation.accounts_of(account), booking)

    def _asked_about(self) -> ColumnElement[bool]:
        """One automation can have thousands of runs a day, and a worker asks about one account at a time."""
        spellings = self._spellings(FEW)
        return func.lower(runs.c.account).in_({"", *spellings}) if spellings else true()

    def _spellings(self, most: int) -> Set[str] | None:
        """Those that are asked about, if a query can pick them out. SQLite lowers only ASCII letters."""
        fits = self._only and len(self._only) <= most and all(map(str.isascii, self._only))
        return self._only if fits else None

    def _read_placed(self, conn: Connection, owner: str, posting: Sequence[Automation], apart_from: Set[str]) -> None:
        """A post that a person moved counts on its new day, and not in its slot."""
        by_id, run, since = {each.id: each for each in posting if each.posting_mode != "manual"}, runs.c, clock.today()
        placed = select(run.id, run.automation_id, run.account, run.slot, run.scheduled_for, run.status).where(
            run.owner_id == owner,
            run.placed_at.is_not(None),
            (run.slot >= since - DAY) | (run.scheduled_for >= since - DAY),
        )
        for run_id, id_, account, slot, at, status in conn.execute(placed):
            self._skipped.add((id_, account.lower(), slot))
            if (automation := by_id.get(id_)) and status not in NOT_GOING and run_id not in apart_from:
                self.add(automation.accounts_of(account), Booking(id_, at, slot, automation.options.tiktok.draft))

    def _read_one_offs(self, conn: Connection, owner: str, apart_from: Set[str]) -> None:
        """Dated drafts count."""
        run = runs.c
        as_draft = posts.c.spec[("options", "tiktok", "draft")].as_boolean()
        dated = select(run.id, run.scheduled_for, run.content[("posts", 0)].as_string(), posts.c.accounts, as_draft)
        dated = dated.join(posts, posts.c.id == run.id).where(run.owner_id == owner, run.automation_id.is_(None))
        going = dated.where(run.scheduled_for >= clock.today() - DAY, run.status.not_in(NOT_GOING))
        if spellings := self._spellings(_MOST_NAMED):  # another account's queue can hold thousands
            going = going.where(naming(conn, owner, spellings))
        with_queue = going.add_columns(run.approved_at, queued.c.automation_id).outerjoin(queued, queued.c.id == run.id)
        for id_, at, text, names, draft, approved, queue in conn.execute(with_queue):
            firmness = Firmness.FIRM if approved else Firmness.DRAFT
            if queue and at > self._now and id_ not in apart_from:
                for name in set(map(self.name, names)):
                    self._certain[name][at.date()].append(Booking(id_, at, None, False, firmness=firmness))
            names = self.beyond(queue, names) if at > self._now else names
            if names and id_ not in apart_from:
                self.add(names, Booking(id_, at, None, bool(draft), text, firmness))

    def read_ledger(self, conn: Connection, owner: str, accounts: Sequence[Account], apart_from: Set[str]) -> None:
        """Posts count where they went or are going now, whatever their slot or automation. Only `local` needs this."""
        pub, run = publications.c, runs.c
        late = run.approved_at.is_not(None) & (run.approved_at > func.coalesce(run.scheduled_for, 0))
        leaving = select(run.id, run.automation_id, run.slot, run.approved_at, run.account, posts.c.accounts)
        leaving = leaving.outerjoin(posts, posts.c.id == run.id).where(run.owner_id == owner, run.status.in_(WORKING))
        overdue = run.scheduled_for.is_(None) | (run.scheduled_for <= self._now)
        for run_id, id_, slot, at, account, names in conn.execute(leaving.where(overdue, late)):
            getting = names or ([account] if account else self.accounts.get(id_, []))
            for name in set(map(self.name, getting)) if run_id not in apart_from else ():
                self._certain[name][at.date()].append(Booking(id_ if slot else run_id, at, slot, False))
        timed = run.placed_at.is_not(None) | late  # by a person
        sent = select(pub.account_id, pub.status, pub.scheduled_at, run.id, run.automation_id, run.slot, timed)
        sent = sent.join_from(publications, runs, run.id == pub.run_id).where(
            pub.owner_id == owner,
            pub.scheduled_at >= clock.today() - 2 * DAY,
            pub.status.in_(ledger.HANDED_OVER) | ((pub.status == PubStatus.FAILED) & pub.post_id.is_not(None)),
        )
        for ids in batches([id_ for account in accounts for id_ in account.ids]):
            for account, status, at, run_id, id_, slot, placed in conn.execute(sent.where(pub.account_id.in_(ids))):
                open_ = slot and not placed and status == PubStatus.SCHEDULED and at > self._now
                if run_id not in apart_from:
                    firmness = Firmness.HANDED_OVER if open_ else Firmness.FIRM
                    booking = Booking(id_ if slot else run_id, at, slot, False, firmness=firmness)
                    self._certain[self.name(account)][at.date()].append(booking)

    def name(self, written: str) -> str:
        """One name for an account, however it is spelt. The other methods take this."""
        return self._names.get(written.lower(), written.lower())

    def beyond(self, queue: str | None, accounts: list[str]) -> list[str]:
        """The accounts of a queued post that are not its queue's, whose slots count whichever posts fill them."""
        if queue is None:
            return accounts
        return [name for name in accounts if all(each.id != queue for each in self._posters[self.name(name)])]

    def cap(self, name: str) -> int | None:
        return daily_cap(name, self._limits.get(name))

    def add(self, accounts: Iterable[str], booking: Booking) -> None:
        wanted = (name for name in accounts if self._only is None or name.lower() in self._only)
        for name in set(map(self.name, wanted)):
            self._fixed[name][booking.at.astimezone(UTC).date()].append(booking)

    def on(self, name: str, day: date) -> list[Booking]:
        ahead = [
            Booking(id_, at, slot, draft, None, firmness)
            for id_, account, timetable, seed, draft, firmness in self._posters[name]
            for slot, at in self._slots(timetable, seed, day)
            if at > self._now and (id_, account, slot) not in self._skipped
        ]
        return ahead + self._fixed[name].get(day, [])

    def _zone(self, name: str) -> tzinfo:
        """That of the account's first automation."""
        return next((poster.timetable.zone for poster in self._posters[name]), UTC)

    def local(self, name: str, day: date) -> list[Booking]:
        """What claims room on a day in the account's zone, each post once."""
        start, end, days = _span(self.zone(name), day)
        booked = [each for utc_day in days for each in self.on(name, utc_day) if each.firmness != Firmness.NONE]
        booked += [each for utc_day in days for each in self._certain[name].get(utc_day, ())]
        return [each for each in {(each.id, each.slot): each for each in booked}.values() if start <= each.at < end]

    def slots_in(self, name: str, day: date) -> int:
        """How many slots the timetables have on a day in the account's zone, whatever became of them."""
        start, end, days = _span(self.zone(name), day)
        slots = (self._slots(each.timetable, each.seed, utc_day) for each in self._posters[name] for utc_day in days)
        return sum(start <= at < end for some in slots for _, at in some)

    def due(self, name: str, automation_id: str, slot: datetime) -> datetime:
        """The slot's time after jitter."""
        own = (each for each in self._posters[name] if each.id == automation_id)
        return next((self._jittered(each.timetable, each.seed, slot) for each in own), slot)

    def timed_ahead(self, name: str) -> list[datetime]:
        return [each.at for day in self._fixed[name].values() for each in day if each.at > self._now]

    def _slots_on(self, timetable: Timetable, seed: str, day: date) -> list[tuple[datetime, datetime]]:
        near = ((slot, self._jittered(timetable, seed, slot)) for slot in self._near(timetable, day))
        return [(slot, at) for slot, at in near if at.date() == day]

    def fixed_days(self, name: str) -> set[date]:
        """The days that have a one-off post, or a post whose time has passed."""
        return set(self._fixed[name])

    def days_to_check(self, name: str, most: int) -> list[date]:
        """The days of the coming year that may have over `most` posts, and any later one with a one-off post."""
        posters, total = self._posters[name], Counter[date]()
        if sum(self._busiest(poster.timetable) for poster in posters) > most:
            for poster in posters:
                total.update(self._year(poster.timetable, poster.seed))
        return sorted({day for day, count in total.items() if count > most} | self.fixed_days(name))


@lru_cache(maxsize=4096)
def _span(zone: tzinfo, day: date) -> tuple[datetime, datetime, set[date]]:
    """A local day's start and end, and the UTC days that it touches."""
    start, end = (datetime.combine(each, time(), zone).astimezone(UTC) for each in (day, day + DAY))
    return start, end, {start.date(), (start + (end - start) / 2).date(), (end - MILLISECOND).date()}


def _slots_by_day(timetable: Timetable, seed: str) -> Counter[date]:
    slots = slots_between(timetable, seed, clock.today(), clock.today() + 367 * DAY)
    return Counter(slot.scheduled_for.date() for slot in slots)


def _instants_near(timetable: Timetable, day: date) -> Sequence[datetime]:
    start = datetime.combine(day, time(), UTC)
    return instants(timetable, start - timetable.jitter, start + DAY + timetable.jitter)


def _most_in_a_day(timetable: Timetable) -> int:
    """A quick upper bound, which spares most accounts a year's projection."""
    reach = 26 * _HOUR + 2 * timetable.jitter_seconds  # daylight saving can bring two more hours into a UTC day
    wrapped = [*timetable.times, *(second + 168 * _HOUR for second in timetable.times)]
    return max((bisect_right(wrapped, start + reach) - at for at, start in enumerate(timetable.times)), default=0)
