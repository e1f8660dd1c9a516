"""The one count of what an account is to get on a UTC day: its automations' slots and its one-off posts."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence, Set
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from typing import NamedTuple

from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.accounts.directory import Account
from slotcast.lifecycle.change import NOT_GOING
from slotcast.lifecycle.same_day import has_slot
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import daily_cap
from slotcast.slots import Timetable, seed_for, slots_between, timetable_of
from slotcast.slots.projection import Slot
from slotcast.store import automations
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.store.tables.queues import queued
from slotcast.support import clock
from slotcast.support.counting import batches

DAY = timedelta(days=1)
_HOUR = 3_600


class Booking(NamedTuple):
    id: str  # of its automation or one-off post
    at: datetime
    slot: datetime | None  # before jitter; none for a one-off post
    tiktok_draft: bool
    text: str | None = None  # of a one-off post


class _Poster(NamedTuple):
    id: str
    run_account: str  # empty unless each account has a run of its own
    timetable: Timetable
    seed: str  # empty without jitter, so that equal timetables are projected once
    tiktok_draft: bool


class Bookings:
    """Slots that are ahead count unless they were skipped. Those that have passed count only if they gave a post."""

    def __init__(self, posting: Iterable[Automation], known: Iterable[Account] = ()) -> None:
        self._now = clock.now()
        known = list(known)
        self._limits = {account.name.lower(): account.limits for account in known}
        self._names = {account.id.lower(): account.name.lower() for account in known}
        self._fixed: dict[str, dict[date, list[Booking]]] = defaultdict(lambda: defaultdict(list))
        self._skipped: set[tuple[str, str, datetime]] = set()
        self._slots, self._year, self._busiest = cache(_slots_on), cache(_slots_by_day), cache(_most_in_a_day)
        self._posters: dict[str, list[_Poster]] = defaultdict(list)
        for each in posting:
            timetable, draft = timetable_of(each), each.options.tiktok.draft
            for written in each.accounts if each.posting_mode != "manual" else ():
                account = written.lower() if each.per_account else ""
                own, seed = timetable.for_account(account), seed_for(each.id, account) if timetable.jitter else ""
                self._posters[self.name(written)].append(_Poster(each.id, account, own, seed, draft))

    @staticmethod
    def load(
        conn: Connection, owner: str, accounts: Iterable[str], saving: Set[str], changed: Sequence[Automation] = ()
    ) -> "Bookings":
        """All that is stored for these accounts but for the ids in `saving`, and the new settings in `changed`."""
        known, names = directory.load(conn, owner).accounts, {name.lower() for name in accounts}
        names |= {spelling for account in known if account.spellings & names for spelling in account.spellings}
        stored = automations.on_accounts(conn, owner, names, apart_from=saving)
        others = [each.readable for each in stored if each.readable]
        bookings = Bookings([*changed, *filter(automations.is_switched_on, others)], known)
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
            (run.status == "skipped") | ((run.scheduled_for <= self._now) & run.status.not_in(NOT_GOING)),
        )
        for ids in batches(sorted(by_id)):
            for id_, account, slot, at, status in conn.execute(decided.where(run.automation_id.in_(ids))):
                automation = by_id[id_]
                if status == "skipped":
                    self._skipped.add((id_, account.lower(), slot))
                # When an edit moves a time whose post is out, `same_day` skips the new one, so the two count once.
                elif id_ not in changed_ids or has_slot(Timetable.of(automation.for_account(account).schedule), slot):
                    self.add(automation.accounts_of(account), Booking(id_, at, slot, automation.options.tiktok.draft))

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
        dated = select(run.id, run.scheduled_for, run.content[("posts", 0)].as_string(), posts.c.accounts, posts.c.spec)
        dated = dated.join(posts, posts.c.id == run.id).where(run.owner_id == owner, run.automation_id.is_(None))
        going = dated.where(run.scheduled_for >= clock.today() - DAY, run.status.not_in(NOT_GOING))
        with_queue = going.add_columns(queued.c.automation_id).outerjoin(queued, queued.c.id == run.id)
        for id_, at, text, names, spec, queue in conn.execute(with_queue):
            names = self.beyond(queue, names) if at > self._now else names
            if names and id_ not in apart_from:
                draft = spec.get("options", {}).get("tiktok", {}).get("draft", False)
                self.add(names, Booking(id_, at, None, draft, text))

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
        for name in set(map(self.name, accounts)):
            self._fixed[name][booking.at.astimezone(UTC).date()].append(booking)

    def on(self, name: str, day: date) -> list[Booking]:
        ahead = [
            Booking(id_, at, slot, draft)
            for id_, account, timetable, seed, draft in self._posters[name]
            for slot, at in self._slots(timetable, seed, day)
            if at > self._now and (id_, account, slot) not in self._skipped
        ]
        return ahead + self._fixed[name].get(day, [])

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


def _slots_by_day(timetable: Timetable, seed: str) -> Counter[date]:
    slots = slots_between(timetable, seed, clock.today(), clock.today() + 367 * DAY)
    return Counter(slot.scheduled_for.date() for slot in slots)


def _slots_on(timetable: Timetable, seed: str, day: date) -> list[Slot]:
    start = datetime.combine(day, time(), UTC)
    near = slots_between(timetable, seed, start - timetable.jitter, start + DAY + timetable.jitter)
    return [slot for slot in near if slot.scheduled_for.date() == day]


def _most_in_a_day(timetable: Timetable) -> int:
    """A quick upper bound, which spares most accounts a year's projection."""
    reach = 26 * _HOUR + 2 * timetable.jitter_seconds  # daylight saving can bring two more hours into a UTC day
    wrapped = [*timetable.times, *(second + 168 * _HOUR for second in timetable.times)]
    return max((bisect_right(wrapped, start + reach) - at for at, start in enumerate(timetable.times)), default=0)
