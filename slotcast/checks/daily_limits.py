"""How many posts an account may get in a day, checked when an automation or a one-off post is saved."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, date, tzinfo

from sqlalchemy import Connection

from slotcast.accounts.directory import Account
from slotcast.lifecycle.bookings import DAY, Booking, Bookings
from slotcast.lifecycle.caps import Caps
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import LIMITS, platform_of
from slotcast.slots import timetable_of
from slotcast.store.automations import is_switched_on
from slotcast.support import clock
from slotcast.support.errors import Problem

MOST_DRAFTS = 5  # that TikTok's inbox takes in any 24 hours
DRAFT_DAYS = 36  # schedules repeat weekly, and this sees past a holiday's blackout dates
WEEKS_A_YEAR = 52


def _over_cap(bookings: Bookings, name: str, day: date, count: int, shares: str) -> str | None:
    platform, cap = platform_of(name), bookings.cap(name)
    if platform is None or cap is None or count <= cap:
        return None
    shares, network = f" ({shares})" if shares else "", LIMITS[platform].name
    return f"{name} would get {count} posts on {day:%a %Y-%m-%d}{shares}, and {network} allows {cap} per UTC day"


def one_off_fault(bookings: Bookings, name: str, post: Booking) -> str | None:
    """What stands against a one-off post that has been added to `bookings`."""
    day = post.at.astimezone(UTC).date()
    booked = bookings.on(name, day)
    slots = sum(each.slot is not None for each in booked)
    if fault := _over_cap(bookings, name, day, len(booked), f"{slots} from automations" if slots else ""):
        return f"{fault}; choose another day"
    return _full_inbox(bookings, name, [day - DAY, day, day + DAY], post.id, UTC) if post.tiktok_draft else None


def run_fault(conn: Connection, run: Run, settings: Automation) -> str | None:
    """What stands against a run at its time. Other posts may have filled an account's day."""
    if run.scheduled_for is None or settings.posting_mode == "manual":
        return None
    accounts = settings.accounts_of(run.account)
    bookings = Bookings.load(conn, run.owner_id, accounts, {run.id})
    booking = Booking(run.automation_id or run.id, run.scheduled_for, run.slot, settings.options.tiktok.draft)
    bookings.add(accounts, booking)
    faults = [one_off_fault(bookings, bookings.name(name), booking) for name in accounts]
    if run.placed_at or not run.slot:  # a slot in its own time is left out instead
        caps = Caps.load(conn, run.owner_id, accounts, {run.id})
        caps.bookings.add(accounts, booking)
        faults += [caps.one_off_fault(name, booking) for name in accounts]
    return next(filter(None, faults), None)


def late_fault(conn: Connection, run: Run, targets: Sequence[Account]) -> str | None:
    """What stands against posting a run at once, on an approval after its time."""
    caps, now = Caps.load(conn, run.owner_id, [each.name for each in targets], {run.id}), clock.now()
    left_out = caps.of_run(run._replace(approved_at=now), targets)
    days = [(each.name, caps.day_of(each.name, now)) for each in targets if each.id not in left_out]
    full = (each for each in days if (spare := caps.spare(*each)) is not None and spare < 1)
    return next((caps.why_full(*each).text for each in full), None)


def schedule_problems(bookings: Bookings, changed: Sequence[Automation]) -> Iterator[Problem]:
    """For each account, the first limit that one of these automations would help to break."""
    by_account: dict[str, list[Automation]] = {}
    for automation in changed:
        for written in automation.accounts if automation.posting_mode != "manual" else ():
            by_account.setdefault(bookings.name(written), []).append(automation)
    for name, posting in by_account.items():
        if problem := _first_full_day(bookings, name, posting) or _first_full_inbox(bookings, name, posting):
            yield problem


def _first_full_day(bookings: Bookings, name: str, posting: Sequence[Automation]) -> Problem | None:
    if (cap := bookings.cap(name)) is None:
        return None
    ids, live, now = {each.id for each in posting}, any(map(is_switched_on, posting)), clock.now()
    full = []
    for day in bookings.days_to_check(name, cap):
        booked = [each for each in bookings.on(name, day) if each.slot or live]  # a paused one crowds no one-off post
        if len(booked) > cap and (
            culprit := next((each.id for each in booked if each.id in ids and each.at > now), "")
        ):
            full.append((day, booked, culprit))
    if not full:
        return None
    day, booked, culprit = full[0]
    by_automation = Counter(each.id for each in booked if each.slot)
    if one_offs := len(booked) - by_automation.total():
        shares = f"{one_offs} of them one-off"
        fix = "move a one-off post, remove a posting time, or add the day to blackout_dates"
    else:
        shares = ", ".join(f"{count} from {id_}" for id_, count in list(by_automation.items())[:5])
        shares += ", ..." if len(by_automation) > 5 else ""
        fix = "remove a posting time"
        if len(full) < WEEKS_A_YEAR:  # not weekly, so jitter or daylight saving is the cause
            fix += ", or move the one nearest to midnight UTC further from it"
    return Problem("schedule.posting_times", f"{_over_cap(bookings, name, day, len(booked), shares)}; {fix}", culprit)


def _first_full_inbox(bookings: Bookings, name: str, posting: Sequence[Automation]) -> Problem | None:
    for automation in (each for each in posting if each.options.tiktok.draft):
        days = {clock.today().date() + number * DAY for number in range(DRAFT_DAYS)} | bookings.fixed_days(name)
        around = {day + step * DAY for day in days for step in (-1, 0, 1)}
        if fault := _full_inbox(bookings, name, around, automation.id, timetable_of(automation).for_account(name).zone):
            return Problem("schedule.posting_times", fault, automation.id)
    return None


def _full_inbox(bookings: Bookings, name: str, days: Iterable[date], saving: str, zone: tzinfo) -> str | None:
    """Drafts count on the local clock, so that the short day of daylight saving is not a crowded one."""
    if platform_of(name) != "tiktok":
        return None
    drafts = sorted((each.at, each.id) for day in days for each in bookings.on(name, day) if each.tiktok_draft)
    for first in range(len(drafts) - MOST_DRAFTS):
        six = drafts[first : first + MOST_DRAFTS + 1]
        crowded = six[-1][0].astimezone(zone) - six[0][0].astimezone(zone) < DAY
        if crowded and (own := [at for at, id_ in six if id_ == saving]):
            return (
                f"{name} would get more than {MOST_DRAFTS} drafts in the 24 hours around {clock.show(own[-1])}, "
                f"and TikTok holds {MOST_DRAFTS}; send fewer (four a day with jitter), or turn options.tiktok.draft off"
            )
    return None
