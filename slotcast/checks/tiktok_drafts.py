"""TikTok's inbox holds five drafts in any 24 hours, so a sixth is refused when it is saved."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import chain
from typing import NamedTuple

from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.accounts.directory import Account
from slotcast.lifecycle.change import NOT_GOING
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable, instants
from slotcast.store import automations
from slotcast.store.states import RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.errors import Problem

MOST = 5
DAY = timedelta(days=1)
AHEAD = timedelta(days=35)  # schedules repeat weekly, and this sees past a holiday's blackout dates


class Draft(NamedTuple):
    at: datetime
    id: str  # of its automation or one-off post
    accounts: Sequence[str]
    source: str = ""  # what a problem calls it


def draft_problems(
    conn: Connection, owner: str, changed: Sequence[Automation] = (), one_offs: Sequence[Draft] = ()
) -> Iterator[Problem]:
    """For each account, the first of the drafts being saved that would find its inbox full."""
    drafting = list(filter(_sends_drafts, changed))
    if not (drafting or one_offs):
        return
    known, saving = directory.load(conn, owner), {each.id for each in changed} | {each.id for each in one_offs}
    dated = [*one_offs, *_stored_one_offs(conn, owner, saving)]
    end = max([clock.now() + AHEAD, *(draft.at + DAY for draft in dated)])
    named = known.resolve(set(chain(*(each.accounts for each in drafting), *(each.accounts for each in one_offs))))
    inboxes = {account for account in named if account.platform == "tiktok"}
    spellings = {spelling for account in inboxes for spelling in account.spellings}
    stored = automations.on_accounts(conn, owner, spellings, apart_from=saving)
    drafting += [one for each in stored if each.live and (one := each.readable) and _sends_drafts(one)]
    by_account: dict[Account, list[Draft]] = defaultdict(list)
    for draft in [*dated, *_of_slots(conn, owner, drafting, end)]:
        for account in known.resolve(draft.accounts):
            by_account[account].append(draft)
    zone = Timetable.of(drafting[0].schedule).zone if drafting else UTC
    for account in sorted(inboxes, key=lambda account: account.name):
        if full := _first_too_many(by_account[account], saving, zone):
            message = (
                f"{account.name} would get more than {MOST} drafts in the 24 hours around {clock.show(full.at)}, "
                f"and TikTok holds {MOST}; send fewer, or turn options.tiktok.draft off"
            )
            yield Problem("at" if full in one_offs else "schedule.posting_times", message, full.source)


def _sends_drafts(automation: Automation) -> bool:
    return automation.options.tiktok.draft and automation.posting_mode != "manual"


def _stored_one_offs(conn: Connection, owner: str, apart_from: Collection[str]) -> Iterator[Draft]:
    query = select(runs.c.scheduled_for, runs.c.id, posts.c.accounts, posts.c.spec).join(posts, posts.c.id == runs.c.id)
    query = query.where(runs.c.owner_id == owner, runs.c.automation_id.is_(None), runs.c.status.not_in(NOT_GOING))
    for at, id_, names, spec in conn.execute(query.where(runs.c.scheduled_for > clock.now() - DAY)):
        if id_ not in apart_from and spec.get("options", {}).get("tiktok", {}).get("draft"):
            yield Draft(at, id_, names.split("\n"))


def _of_slots(conn: Connection, owner: str, drafting: Iterable[Automation], end: datetime) -> Iterator[Draft]:
    """Before jitter, which would otherwise rule out five a day."""
    query = select(runs.c.automation_id, runs.c.account, runs.c.slot).where(runs.c.owner_id == owner)
    skipped = set(
        map(tuple, conn.execute(query.where(runs.c.scheduled_for > clock.now(), runs.c.status == RunStatus.SKIPPED)))
    )
    for automation in drafting:
        for slot in instants(Timetable.of(automation.schedule), clock.now(), end):
            names = [
                name
                for name in automation.accounts
                if (automation.id, name * automation.per_account, slot) not in skipped
            ]
            yield Draft(slot, automation.id, names, automation.id)


def _first_too_many(drafts: Iterable[Draft], saving: Collection[str], zone: tzinfo) -> Draft | None:
    ordered = sorted(drafts, key=lambda draft: draft.at)
    for first in range(len(ordered) - MOST):
        six = ordered[first : first + MOST + 1]
        # On the local clock, so that the short day of daylight saving does not count as a crowded one.
        crowded = six[-1].at.astimezone(zone) - six[0].at.astimezone(zone) < DAY
        if crowded and (own := [draft for draft in six if draft.id in saving]):
            return own[-1]
    return None
