"""Which run holds which script, hook or article, so that none goes out twice. Giving one back deletes its row.

A generate-now draft takes its own only when it is approved. If an account joins a waiting post whose script it has had,
the post takes another, unless a person has edited or approved it. A script that another automation posts within `APART`
is passed over until the end of the list, and if nothing else is free, the farthest in time is taken.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import chain, islice
from math import ceil, inf
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Connection, and_, func, insert, select, type_coerce, update

from slotcast.accounts import directory
from slotcast.content import articles, favour, history, library, pool, repeats
from slotcast.content.corrections import is_correction, likely_edits
from slotcast.content.history import History
from slotcast.content.likeness import plain
from slotcast.content.model import RunContent, Source, digest
from slotcast.schemas.automation import Automation
from slotcast.schemas.base import quoted
from slotcast.schemas.content import Script
from slotcast.slots import Timetable
from slotcast.store.database import upsert
from slotcast.store.states import WAITING, WORKING, PubStatus
from slotcast.store.tables import millis, publications, runs, uses
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code

WARNING = timedelta(days=5)
ENDLESS = 20_001  # more hooks than a list can hold; only word lists get there
APART = timedelta(hours=20)  # between two automations' posts of one script; under a day, whatever the clocks do
AT_ONCE = timedelta(hours=1)
CONSIDERED = 1_000  # free scripts among which one is sought that no other automation posts about then

Turn = tuple[str, int, str]  # an automation, its slot in milliseconds, and the run's account in lower case
LeftOut = Callable[[Turn], bool]  # whether a cap or ramp leaves it out


class RunOut(PermanentError):
    """No script or hook is left."""


def _of_run(owner: str, run_id: str) -> ColumnElement[bool]:
    return and_(uses.c.owner_id == owner, uses.c.run_id == run_id)


def _counted(conn: Connection, owner: str, automation: Automation, account: str) -> History:
    """The uses that keep a script or hook from a run of this account, or of all if it is empty."""
    if account and pool.rests_by_account(automation):
        return history.of_accounts(conn, owner, [account])
    return history.of_automation(conn, owner, automation)


def _noun(automation: Automation) -> str:
    return "scripts" if automation.content.scripts else "hooks"


def _advice(automation: Automation) -> str:
    key = "recycle_after_days" if automation.content.scripts else "content.reuse_hooks_after_days"
    rests = automation.recycle_after_days if automation.content.scripts else pool.has_own_rest(automation)
    return f"Add {_noun(automation)} or {'lower' if rests else 'set'} {key}."


def reserve(
    conn: Connection,
    owner: str,
    run_id: str,
    automation: Automation,
    content: RunContent,
    when: datetime,
    draft: bool,
    account: str | None = None,
) -> None:
    """`account` is the run's own, and is needed only if the run has no row."""
    text = None if automation.content.scripts else repeats.written(automation, content) or None
    row = {"key": content.source and content.source.key, "used_at": when, "tentative": draft}
    row |= {"text": text, "plain": text and plain(text), "reserved_at": clock.now()}
    release(conn, owner, run_id)
    conn.execute(insert(uses), {"owner_id": owner, "run_id": run_id, "automation_id": automation.id, **row})
    names = automation.accounts_of(history.account_of(conn, run_id) if account is None else account)
    history.record(conn, owner, run_id, automation.id, history.of_accounts(conn, owner, names).accounts)


def release(conn: Connection, owner: str, run_id: str) -> None:
    """Give the run's script or hook back. Earlier uses of it keep their own rows, and so their dates."""
    history.forget(conn, owner, run_id)


def choose(
    conn: Connection,
    owner: str,
    run_id: str,
    automation: Automation,
    passed_over: Sequence[str],
    when: datetime,
    draft: bool,
    account: str | None = None,
) -> Source:
    """Choose this run's script, hook or article, and `reserve` it in the same transaction. Other runs wait."""
    history.lock(conn, owner)
    own = _reserved(conn, owner, run_id, automation, when, draft)
    if own and own.key not in passed_over:
        return own
    past = _counted(conn, owner, automation, history.account_of(conn, run_id) if account is None else account)
    row = past.row
    drafted = history.last_of(conn, row, row.tentative, row.run_id != run_id) if draft else {}
    reluctance = {key: rank for rank, key in enumerate([*sorted(drafted, key=drafted.__getitem__), *passed_over])}
    second_best = [own] if own else []
    for source in _free(conn, past, run_id, automation, when):
        if source.key not in reluctance:
            return source
        second_best.append(source)
    if not second_best and automation.content.feeds:
        raise articles.why_none(conn, owner, automation)
    if not second_best:
        run_out = RunOut(f"{automation.id} has run out of {_noun(automation)}. {_advice(automation)}")
        raise run_out.about(Code.RUN_OUT, automation.id)
    return min(second_best, key=lambda source: reluctance[source.key])


def _reserved(
    conn: Connection, owner: str, run_id: str, automation: Automation, when: datetime, draft: bool
) -> Source | None:
    """The script or hook that the run has already. It may not count as free, if a later slot is to recycle it."""
    mine = conn.execute(select(uses.c.key, uses.c.tentative).where(_of_run(owner, run_id))).first()
    if not (mine and mine.key and (draft or not mine.tentative)):
        return None
    return next((source for source in islice(pool.sources(automation, when), ENDLESS) if source.key == mine.key), None)


def _free(conn: Connection, past: History, run_id: str, automation: Automation, when: datetime) -> Iterator[Source]:
    """What the run may take, the best first."""
    if automation.content.feeds:
        return articles.unused(conn, past.owner, automation, run_id)
    last_used = past.last_used(conn, run_id)
    if automation.content.scripts:
        return _staggered(conn, past.owner, automation, last_used, when)
    # Sister accounts' hooks need no rest, but those that none has had lately go first.
    anywhere = (
        last_used if past.automation_id else history.of_automation(conn, past.owner, automation).last_used(conn, run_id)
    )
    if not automation.content.favour_best_hooks:
        return pool.free(automation, anywhere, when, last_used)
    listed = set(automation.content.hooks)
    return (
        source.model_copy(update={"by_model": hook not in listed})
        for hook in favour.ranked_templates(conn, past.owner, automation, random.Random(f"{run_id}{when}"))
        for source in pool.free(pool.with_hook(automation, hook), anywhere, when, last_used)
    )


def _staggered(
    conn: Connection, owner: str, automation: Automation, last_used: dict[str, datetime], when: datetime
) -> Iterator[Source]:
    """The free scripts, with those last that another automation posts at about the same time."""
    free = pool.free(automation, last_used, when)
    first = list(islice(free, 1))
    elsewhere = uses.c.owner_id == owner, uses.c.automation_id != automation.id, ~uses.c.tentative
    if not (first and conn.scalar(select(uses.c.key).where(*elsewhere, uses.c.key == first[0].key).limit(1))):
        return chain(first, free)
    # What was passed over waits for the end of the list. Else both would be left with the same last script.
    place = {source.key: at for at, source in enumerate(pool.sources(automation, when))}
    reached = place.get(max(place.keys() & last_used.keys(), key=lambda key: (last_used[key], key), default=""), 0)
    ordered = sorted([*first, *free], key=lambda each: (each.key in last_used) * 2 or place[each.key] < reached)
    near = (
        uses.c.key.in_([each.key for each in ordered[:CONSIDERED]]),
        uses.c.used_at.between(when - APART, when + APART),
    )
    gap = func.min(func.abs(type_coerce(uses.c.used_at, BigInteger) - millis(when)))
    gaps = dict(conn.execute(select(uses.c.key, gap).where(*elsewhere, *near).group_by(uses.c.key)).all())
    return iter(sorted(ordered, key=lambda each: -gaps.get(each.key, inf)))


def posted_beside(conn: Connection, owner: str, run_id: str, key: str, when: datetime) -> str | None:
    """An automation that gives the run's script to other accounts at about the same time, since no other was free."""
    near = select(uses.c.run_id, uses.c.automation_id).where(uses.c.owner_id == owner, uses.c.key == key)
    near = near.where(
        uses.c.used_at.between(when - AT_ONCE, when + AT_ONCE), uses.c.run_id != run_id, ~uses.c.tentative
    )
    others = conn.execute(near.limit(2)).all()
    own = history.recorded(conn, owner, run_id) if others else set()
    return next((id_ for other, id_ in others if history.recorded(conn, owner, other) - own), None)


def _is_taken(conn: Connection, past: History, run_id: str, automation: Automation, key: str, when: datetime) -> bool:
    row = past.row
    last = history.last_of(conn, row, row.key == key, row.run_id != run_id, ~row.tentative).get(key)
    cutoff = pool.rested_by(automation, when)
    return last is not None and not (cutoff and last <= cutoff)


def follow_accounts(conn: Connection, owner: str, run_id: str, automation: Automation, when: datetime) -> bool:
    """Count what the run holds for the accounts that it has gained. False if one of them has had it already."""
    key = conn.execute(select(uses.c.key).where(_of_run(owner, run_id), ~uses.c.tentative)).first()
    if key is None:
        return True
    names, before = automation.accounts_of(history.account_of(conn, run_id)), history.recorded(conn, owner, run_id)
    known = directory.load_for(conn, owner, names)
    gained = history.spellings(known, [name for name in names if before.isdisjoint(known.find(name).spellings)])
    served = select(publications.c.account, publications.c.account_id).filter_by(run_id=run_id)
    served = served.where(publications.c.status != PubStatus.WITHDRAWN)
    still = before & {spelling.lower() for row in conn.execute(served) for spelling in row}
    history.record(conn, owner, run_id, automation.id, still | history.spellings(known, names))
    return not (key[0] and gained and _is_taken(conn, History(owner, None, gained), run_id, automation, key[0], when))


def reclaim(
    conn: Connection, owner: str, run_id: str, automation: Automation, content: RunContent, when: datetime
) -> bool:
    """Take the content's script or hook for good. False if another run has it now.

    So it is if it is no longer listed, unless a person has edited or approved the words.
    """
    source = content.source
    if not (source or content.parts):
        return True
    history.lock(conn, owner)
    mine = conn.execute(select(uses.c.key, uses.c.tentative).where(_of_run(owner, run_id))).first()
    if mine and not mine.tentative and (content.kept or mine.key == (source and source.key)):
        return follow_accounts(conn, owner, run_id, automation, when) or content.kept
    if source:
        past = _counted(conn, owner, automation, history.account_of(conn, run_id))
        listed = content.kept or pool.is_listed(automation, source)
        if not listed or _is_taken(conn, past, run_id, automation, source.key, when):
            return False
    by_model = content.parts and not automation.content.scripts
    if by_model and repeats.repeat_of(conn, owner, run_id, automation, content, when, draft=False):
        return False
    reserve(conn, owner, run_id, automation, content, when, draft=False)
    library.mark_used(conn, owner, [image for cells in content.photos for image in cells])
    return True


def _gone_out(row: Any) -> ColumnElement[bool]:
    """A use whose time has passed, and whose run no longer waits for anything."""
    to_come = runs.c.status.in_((*WORKING, *WAITING)) | (runs.c.scheduled_for > clock.now())
    waits = select(runs.c.id).where(runs.c.owner_id == row.owner_id, runs.c.id == row.run_id, to_come)
    return and_(~row.tentative, row.used_at <= clock.now(), ~waits.correlate_except(runs).exists())


def _count_also_as(conn: Connection, past: History, key: str, new_key: str) -> None:
    """The old wording stays used too, since another automation may still list it."""
    row = past.row
    for use in conn.execute(
        select(row.run_id, row.automation_id, row.used_at).where(row.key == key, _gone_out(row))
    ).all():
        accounts = history.recorded(conn, past.owner, use.run_id)
        holder = f"corrected:{digest([new_key, use.automation_id, millis(use.used_at), sorted(accounts)])}"
        copy = {**use._mapping, "owner_id": past.owner, "run_id": holder, "key": new_key, "tentative": False}
        conn.execute(upsert(conn, uses).values(copy).on_conflict_do_nothing())
        history.record(conn, past.owner, holder, use.automation_id, accounts)


def _taken_as_correction(automation: Automation, script: Script) -> str:
    return (
        f"{automation.id}: {quoted((script.texts or script.posts)[0])} was taken as a correction of a script that "
        "has been posted, so it counts as used. To post it anew, change several of its words, or keep it and add a "
        "copy with any small change."
    )


def carry_over(conn: Connection, owner: str, old: Automation, new: Automation) -> list[str]:
    """Hand the history of each corrected script to its new wording. Returns a sentence for each posted one.

    A waiting run follows its script through a looser edit than a past post does, which would keep it from going out.
    """
    if old.content.scripts == new.content.scripts:
        return []
    was, now = ({pool.script_key(script): script for script in version.content.scripts} for version in (old, new))
    past = history.of_automation(conn, owner, old)
    row, own = past.row, and_(uses.c.owner_id == owner, uses.c.automation_id == old.id, ~_gone_out(uses.c))
    if not history.last_of(conn, row).keys() & (was.keys() - now.keys()):
        return []
    posted, waiting = history.last_of(conn, row, _gone_out(row)), history.last_of(conn, uses.c, own)
    paired: set[str] = set()
    notes = []
    for key, new_key, words, new_words in likely_edits(was, now):
        if key in paired or new_key in paired:
            continue
        move = update(uses).where(own, uses.c.key == key).values(key=new_key)
        if key in posted and is_correction(words, new_words):
            _count_also_as(conn, past, key, new_key)
            conn.execute(move)
            notes.append(_taken_as_correction(new, now[new_key]))
        elif key in waiting:
            conn.execute(move)
        elif key in posted:
            continue
        paired |= {key, new_key}
    return notes


def _runs_per_slot(automation: Automation) -> int:
    return 1 if pool.rests_by_account(automation) else len(automation.run_accounts or [""])


def _stocks(conn: Connection, owner: str, automation: Automation, now: datetime) -> Iterator[Iterator[Source]]:
    """What is free for each set of runs that draw on the same scripts or hooks, unless it has enough to recycle."""
    last_used = cache(lambda past: past.last_used(conn))
    for accounts in (variant.run_accounts or [""] for variant in automation.variants()):
        own = automation.for_account(accounts[0])
        if not is_renewable(own, now):
            for account in accounts if pool.rests_by_account(own) else accounts[:1]:
                yield pool.free(own, last_used(_counted(conn, owner, own, account)), now)


def _never_runs_out(automation: Automation) -> bool:
    content = automation.content
    return pool.rest_days(automation) == 0 or pool.is_favoured(automation) or not (content.scripts or content.hooks)


def is_renewable(automation: Automation, now: datetime) -> bool:
    """Whether it needs no scripts or hooks, or has enough for one to be rested by the time that the rest are used."""
    if _never_runs_out(automation):
        return True
    if not (days := pool.rest_days(automation)):
        return False
    weekly = len(Timetable.of(automation.schedule).times)
    resting = ceil(weekly * days / 7) * _runs_per_slot(automation)
    return sum(1 for _ in islice(pool.sources(automation, now), resting)) == resting


def none_left(automation: Automation) -> str:
    return Note(
        f"Its {_noun(automation)} will have run out by then. {_advice(automation)}", Step.EDIT_AUTOMATION(automation.id)
    )


def remaining(conn: Connection, owner: str, automation: Automation, now: datetime) -> int | None:
    """How many scripts or hooks are free now, for the accounts that have fewest; None if they never run out."""
    free = _stocks(conn, owner, automation, now)
    left = min((sum(1 for _ in islice(each, ENDLESS)) for each in free), default=ENDLESS)
    return None if left == ENDLESS else left


def none_left_for(automation: Automation, slot: datetime) -> str:
    local = pool.local_time(automation, slot)
    return (
        f"{automation.id} is running out of {_noun(automation)}: none is left for "
        f"{local:%a %d %b at %H:%M} ({automation.schedule.timezone}). {_advice(automation)}"
    )
