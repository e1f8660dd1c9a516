"""Which slots an account's own cap and ramp leave out. The worker, the calendar and the queues all ask here.

A day is a local day in the zone of the account's automations. What a person timed, and what is out, always counts.
The room that is left goes to slots that are handed over already, and then to the earliest.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from datetime import date, datetime
from functools import cache

from sqlalchemy import Connection

from slotcast.accounts import directory, settings
from slotcast.accounts.directory import Account, Directory
from slotcast.accounts.settings import Own
from slotcast.content.uses import Turn
from slotcast.lifecycle.bookings import DAY, Booking, Bookings, Firmness
from slotcast.runs.records import Run
from slotcast.slots.projection import Slot
from slotcast.store.tables import instant_of
from slotcast.support import clock
from slotcast.support.counting import counted
from slotcast.support.reasons import Code, Reason


class Caps:
    """Of some accounts, as they stand now. Every method takes an account in any spelling."""

    def __init__(self, bookings: Bookings, own: dict[str, Own], paused: Set[str] = set()) -> None:
        self.bookings, self._own, self._paused = bookings, own, paused
        self._left_out, self._why_full, self.most = cache(self._left_out_on), cache(self.why_full), cache(self._most)

    def __bool__(self) -> bool:
        return bool(self._own)

    @staticmethod
    def load(
        conn: Connection,
        owner: str,
        names: Sequence[str] | None = None,
        apart_from: Set[str] = set(),
        known: Directory | None = None,
    ) -> "Caps":
        """With no `names`, of every account. It costs one query unless one of them has a cap or a ramp."""
        if not settings.any_limits(conn, owner):
            return Caps(Bookings([]), {})
        known = known or (directory.load(conn, owner) if names is None else directory.load_for(conn, owner, names))
        accounts = None if names is None else known.resolve(names)
        limited = settings.with_limits(conn, owner, accounts)
        if accounts is None:
            accounts = [*known.accounts, *(Account(own.name, own.name) for own in limited.rows)]
        own = {account.name.lower(): found for account in accounts if (found := limited.of(account)).limited}
        if not own:
            return Caps(Bookings([]), {})
        bookings = Bookings.load(conn, owner, own, apart_from, known=known.accounts if names is None else accounts)
        bookings.read_ledger(conn, owner, [each for each in accounts if each.name.lower() in own], apart_from)
        return Caps(bookings, own, known.paused)

    def day_of(self, account: str, at: datetime) -> date:
        return at.astimezone(self.bookings.zone(self.bookings.name(account))).date()

    def _most(self, account: str, day: date) -> int | None:
        """How many posts the account's own settings allow that day. A ramp rises evenly from one to all of them."""
        name = self.bookings.name(account)
        if (own := self._own.get(name)) is None:
            return None
        if (nth := self.ramp_day(name, day)) is None or not own.ramp_days:
            return own.daily_cap
        limits = self.bookings.slots_in(name, day), own.daily_cap, self.bookings.cap(name)
        full = min(filter(None, limits), default=None)
        return full and 1 + (full - 1) * (nth - 1) // own.ramp_days

    def reason(self, account: str, automation_id: str, slot: datetime) -> Reason | None:
        """Why the account does not get this slot's post; None if it does."""
        if (own := self._own.get(name := self.bookings.name(account))) is None or not own.may_limit(slot):
            return None
        day = self.bookings.due(name, automation_id, slot).astimezone(self.bookings.zone(name)).date()
        return self._why_full(name, day) if (automation_id, slot) in self._left_out(name, day) else None

    def reasons(self, accounts: Iterable[str], automation_id: str, slot: datetime) -> dict[str, Reason]:
        return {name: why for name in accounts if (why := self.reason(name, automation_id, slot))}

    def of_turn(self, turn: Turn) -> dict[str, Reason]:
        """The accounts that are left out of a slot's post, in lower case."""
        automation_id, slot, _ = turn
        return self.reasons(self._getting(turn), automation_id, instant_of(slot)) if self else {}

    def leaves_out(self, turn: Turn, among: Set[str] = set()) -> bool:
        """A post that accounts share is made unless all are left out. `among` asks about some of them only."""
        if turn[2]:
            return turn[2].lower() not in self._paused and bool(self.reason(turn[2], turn[0], instant_of(turn[1])))
        full = self.of_turn(turn)
        return bool(full) and all(name in full for name in self._getting(turn) if not among or name in among)

    def _getting(self, turn: Turn) -> list[str]:
        automation_id, _, account = turn
        names = map(str.lower, [account] if account else self.bookings.accounts.get(automation_id, ()))
        return [name for name in names if name not in self._paused]

    def of_run(self, run: Run, targets: Sequence[Account]) -> dict[str, Reason]:
        """By account id. A run that a person approved after its time is never left out whole."""
        if not (run.automation_id and run.slot and run.scheduled_for) or run.placed_at:
            return {}
        whys = self.reasons([each.name for each in targets], run.automation_id, run.slot)
        if len(whys) == len(targets) and run.approved_late:
            return {}
        return {each.id: whys[each.name] for each in targets if each.name in whys}

    def spare(self, account: str, day: date, drafts: bool = False) -> int | None:
        """The room for posts that a person times, which slots give way to. It is negative if there are too many."""
        if (most := self.most(account, day)) is None:
            return None
        taking = {Firmness.FIRM, Firmness.DRAFT} if drafts else {Firmness.FIRM}
        return most - sum(each.firmness in taking for each in self.bookings.local(self.bookings.name(account), day))

    def one_off_fault(self, account: str, post: Booking) -> str | None:
        """What stands against a post that a person times, which has been added to `bookings`."""
        if (self.spare(account, day := self.day_of(account, post.at), drafts=True) or 0) >= 0:
            return None
        return f"{self.why_full(account, day).text} {day:%a %Y-%m-%d} is full; choose another day"

    def share_out(self, slots: Iterable[Slot]) -> Iterator[tuple[Slot, Reason | None]]:
        """A queue's slots, each with why it is left out. It needs room on every account, so that none misses a post."""
        taken = Counter[tuple[str, date]]()
        for slot in slots:
            days = [(name, self.day_of(name, slot.scheduled_for)) for name in self._own.keys() - self._paused]
            full = [each for each in days if (spare := self.spare(*each)) is not None and taken[each] >= spare]
            taken.update(() if full else days)
            yield slot, self.why_full(*min(full)) if full else None

    def why_full(self, account: str, day: date) -> Reason:
        name = self.bookings.name(account)
        own, most = self._own[name], self.most(name, day) or 0
        if most == own.daily_cap or (nth := self.ramp_day(name, day)) is None:
            return Reason(Code.LEFT_OUT, f"{own.name} has a cap of {counted(most, 'post')} a day.")
        stage = f"On day {nth} of its {own.ramp_days}-day ramp"
        return Reason(Code.LEFT_OUT, f"{stage}, {own.name} gets {counted(most, 'post')}.")

    def ramp_day(self, account: str, day: date) -> int | None:
        """Which day of the account's ramp that is, from 1; None if it is over, or there is none."""
        own = self._own.get(self.bookings.name(account))
        if not (own and own.ramp_days and own.ramp_from):
            return None
        nth = max((day - self.day_of(account, own.ramp_from)).days, 0) + 1
        return nth if nth <= own.ramp_days else None

    def first_kept(self, account: str, first: datetime | None) -> datetime | None:
        """The account's first slot that is not left out, given its first of all."""
        if first is None or (name := self.bookings.name(account)) not in self._own:
            return first
        for day in (self.day_of(name, first) + number * DAY for number in range(-1, 8)):
            coming = [each for each in self.bookings.local(name, day) if each.slot and each.at > clock.now()]
            if kept := [each.at for each in coming if (each.id, each.slot) not in self._left_out(name, day)]:
                return min(kept)
        return None

    def _left_out_on(self, name: str, day: date) -> set[tuple[str, datetime | None]]:
        if (most := self.most(name, day)) is None:
            return set()
        booked = (each for each in self.bookings.local(name, day) if each.firmness != Firmness.DRAFT)
        ranked = sorted(booked, key=lambda each: (each.firmness, each.at, each.id))
        return {(each.id, each.slot) for each in ranked[most:] if each.firmness != Firmness.FIRM}


def together(whys: Iterable[Reason]) -> Reason:
    first, *others = whys
    return first.saying(f"{first.text} Its other accounts have no room either.") if others else first
