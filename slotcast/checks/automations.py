"""What an automation is checked against when it is saved: the platforms' limits, and all else on its accounts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.checks.limits import cap_problems, post_problems
from slotcast.checks.tiktok_drafts import draft_problems
from slotcast.lifecycle.change import NOT_GOING
from slotcast.runs.planning import NewRun, runs_at
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import LIMITS, platform_of
from slotcast.slots import Timetable, instants
from slotcast.store import automations
from slotcast.store.automations import is_switched_on
from slotcast.store.states import RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.errors import InputError, Problem

Poster = tuple[Automation, str]  # with the account as it spells it


def check_posts(conn: Connection, owner: str, changed: Sequence[Automation]) -> None:
    """Refuse what a platform would refuse. This may draw every slide, so call it before anything is locked."""
    known = directory.load(conn, owner).accounts
    direct = {account.name.lower() for account in known if account.direct}
    if problems := list(post_problems(changed, {account.id: account.name for account in known}, direct)):
        raise InputError(problems)


def check_days(conn: Connection, owner: str, changed: Sequence[Automation]) -> None:
    """Refuse more posts in a day than a platform takes, counting everything else that posts to the same accounts."""
    known = directory.load(conn, owner).accounts
    names = {name.lower() for automation in changed for name in automation.accounts}
    names |= {spelling for account in known if account.spellings & names for spelling in account.spellings}
    others = automations.on_accounts(conn, owner, names, apart_from={automation.id for automation in changed})
    readable = [each.readable for each in others if each.readable]
    by_id = {account.id: account.name for account in known}
    problems = [*cap_problems(changed, readable, by_id), *draft_problems(conn, owner, changed)]
    if problems := problems or list(_crowded_days(conn, owner, changed, readable, by_id)):
        raise InputError(problems)


def _crowded_days(
    conn: Connection, owner: str, changed: Sequence[Automation], others: Sequence[Automation], by_id: Mapping[str, str]
) -> Iterator[Problem]:
    """For each account, the first day on which one-off posts leave a changed automation too little room."""
    one_offs, changed_ids = _one_offs(conn, owner, by_id), {automation.id for automation in changed}
    posters: dict[str, list[Poster]] = defaultdict(list)
    for automation in (*changed, *others):
        if is_switched_on(automation) and automation.posting_mode != "manual":
            for written in automation.accounts:
                posters[by_id.get(written, written).lower()].append((automation, written))
    for account, days in one_offs.items():
        if not (platform := platform_of(account)) or changed_ids.isdisjoint(each.id for each, _ in posters[account]):
            continue
        limits = LIMITS[platform]
        shares = {each.id: _posts_by_day(conn, owner, each, written, max(days)) for each, written in posters[account]}
        for day in sorted(days):
            total = days[day] + sum(share[day] for share in shares.values())
            culprit = next((id_ for id_, share in shares.items() if share[day] and id_ in changed_ids), None)
            if culprit and total > limits.daily_posts:
                message = (
                    f"{account} would get {total} posts on {day:%a %Y-%m-%d} ({days[day]} of them one-off), and "
                    f"{limits.name} allows {limits.daily_posts} per UTC day; move a one-off post, remove a posting "
                    "time, or add the day to blackout_dates"
                )
                yield Problem("schedule.posting_times", message, culprit)
                break


def _one_offs(conn: Connection, owner: str, by_id: Mapping[str, str]) -> dict[str, Counter[date]]:
    """How many each account has on each UTC day from today. Dated drafts count, as they do when a post is saved."""
    dated = select(runs.c.scheduled_for, posts.c.accounts).join(posts, posts.c.id == runs.c.id)
    dated = dated.where(runs.c.owner_id == owner, runs.c.automation_id.is_(None), runs.c.scheduled_for >= clock.today())
    found: dict[str, Counter[date]] = defaultdict(Counter)
    for at, names in conn.execute(dated.where(runs.c.status.not_in(NOT_GOING))):
        for written in names.split("\n"):
            found[by_id.get(written, written).lower()][at.date()] += 1
    return found


def _posts_by_day(conn: Connection, owner: str, automation: Automation, written: str, last: date) -> Counter[date]:
    """Without the slots that were skipped, as to make room for a one-off post, or that passed with no post."""
    timetable, now = Timetable.of(automation.schedule), clock.now()
    start, end = clock.today() - timetable.jitter, datetime.combine(last, time.max, UTC) + timetable.jitter
    theirs = runs.c.owner_id == owner, runs.c.automation_id == automation.id, runs.c.slot >= start
    statuses = {row.id: row.status for row in conn.execute(select(runs.c.id, runs.c.status).where(*theirs))}

    def goes_out(run: NewRun) -> bool:
        status = statuses.get(run.id)
        return status != RunStatus.SKIPPED if run.scheduled_for > now else status == RunStatus.POSTED

    account = written if automation.per_account else ""
    slots = instants(timetable, start, min(end, start + timedelta(days=367)))
    planned = (
        run for slot in slots for run in runs_at(owner, automation.id, automation.kind, account, timetable, slot)
    )
    return Counter(run.scheduled_for.date() for run in planned if goes_out(run))
