"""Which run holds which script, hook or article, so that none goes out twice. Giving one back deletes its row."""

import random
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from math import ceil

from sqlalchemy import ColumnElement, Connection, and_, delete, func, insert, select, update

from slotcast.content import articles, favour, library, pool
from slotcast.content.corrections import is_correction, likely_edits
from slotcast.content.likeness import repeated
from slotcast.content.model import RunContent, Source
from slotcast.schemas.automation import Automation
from slotcast.schemas.base import quoted
from slotcast.schemas.content import Script
from slotcast.slots import Timetable, instants
from slotcast.store.database import lock_subject
from slotcast.store.states import WAITING, WORKING
from slotcast.store.tables import runs, uses
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code

WARNING = timedelta(days=5)
ENDLESS = 20_001  # more hooks than a list can hold; only word lists get there
REMEMBERED = 200  # earlier posts that new copy is compared with


class RunOut(PermanentError):
    """No script or hook is left."""


def _of_run(owner: str, run_id: str) -> ColumnElement[bool]:
    return and_(uses.c.owner_id == owner, uses.c.run_id == run_id)


def _of_others(owner: str, automation: Automation, run_id: str = "") -> ColumnElement[bool]:
    return and_(uses.c.owner_id == owner, uses.c.automation_id == automation.id, uses.c.run_id != run_id)


def _last_used(conn: Connection, *where: ColumnElement[bool]) -> dict[str, datetime]:
    last = func.max(uses.c.used_at).label("last")
    query = select(uses.c.key, last).where(uses.c.key.is_not(None), *where).group_by(uses.c.key)
    return {row.key: row.last for row in conn.execute(query)}


def _noun(automation: Automation) -> str:
    return "scripts" if automation.content.scripts else "hooks"


def _advice(automation: Automation) -> str:
    return f"Add {_noun(automation)} or {'lower' if automation.recycle_after_days else 'set'} recycle_after_days."


def _written(automation: Automation, content: RunContent) -> str:
    """The model's own words, a slide or post a line. The user's fixed lines would make all posts look alike."""
    settings, parts = automation.content, (content.original or content).parts
    source = content.source or Source(key="")
    link = source.article.link if source.article else None
    for fixed in filter(None, [source.hook, link, *settings.fixed_words]):
        parts = [part.replace(fixed, " ") for part in parts]
    return "\n".join(" ".join(part.split()) for part in parts if part.strip())[:1_500]


def reserve(
    conn: Connection, owner: str, run_id: str, automation: Automation, content: RunContent, when: datetime, draft: bool
) -> None:
    text = None if automation.content.scripts else _written(automation, content) or None
    row = {"key": content.source and content.source.key, "used_at": when, "tentative": draft, "text": text}
    release(conn, owner, run_id)
    conn.execute(insert(uses).values(owner_id=owner, run_id=run_id, automation_id=automation.id, **row))


def release(conn: Connection, owner: str, run_id: str) -> None:
    """Give the run's script or hook back. Earlier uses of it keep their own rows, and so their dates."""
    conn.execute(delete(uses).where(_of_run(owner, run_id)))


def choose(
    conn: Connection,
    owner: str,
    run_id: str,
    automation: Automation,
    passed_over: Sequence[str],
    when: datetime,
    draft: bool,
) -> Source:
    """Choose this run's script, hook or article, and `reserve` it in the same transaction. Other runs wait."""
    lock_subject(conn, "uses", owner, automation.id)
    own = _reserved(conn, owner, run_id, automation, when, draft)
    if own and own.key not in passed_over:
        return own
    others = _of_others(owner, automation, run_id)
    drafted = _last_used(conn, others, uses.c.tentative) if draft else {}
    reluctance = {key: rank for rank, key in enumerate([*sorted(drafted, key=drafted.__getitem__), *passed_over])}
    second_best = [own] if own else []
    for source in _free(conn, owner, run_id, automation, when):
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


def _free(conn: Connection, owner: str, run_id: str, automation: Automation, when: datetime) -> Iterator[Source]:
    """What the run may take, the best first."""
    if automation.content.feeds:
        return articles.unused(conn, owner, automation, run_id)
    last_used = _last_used(conn, _of_others(owner, automation, run_id), ~uses.c.tentative)
    if not (automation.content.favour_best_hooks and automation.content.hooks):
        return pool.free(automation, last_used, when)
    ranked = favour.ranked_templates(conn, owner, automation, random.Random(f"{run_id}{when}"))
    return (source for hook in ranked for source in pool.free(pool.with_hook(automation, hook), last_used, when))


def recent_texts(
    conn: Connection, owner: str, run_id: str, automation: Automation, when: datetime, draft: bool
) -> list[str]:
    """What the model wrote before and may not repeat yet, newest first."""
    query = select(uses.c.text).where(_of_others(owner, automation, run_id), uses.c.text.is_not(None))
    if not draft:
        query = query.where(~uses.c.tentative)
    if cutoff := pool.rested_by(automation, when):
        # Recycling frees hooks. It never allows the same words on the same day, as on sister accounts.
        query = query.where(uses.c.used_at > min(cutoff, when - timedelta(days=1)))
    return list(conn.scalars(query.order_by(uses.c.used_at.desc()).limit(REMEMBERED)))


def repeat_of(
    conn: Connection, owner: str, run_id: str, automation: Automation, content: RunContent, when: datetime, draft: bool
) -> str | None:
    """The opening of an earlier post that this copy repeats. Like `choose`, it makes other runs wait."""
    lock_subject(conn, "uses", owner, automation.id)
    earlier = recent_texts(conn, owner, run_id, automation, when, draft)
    return repeated(_written(automation, content), earlier, own_hook=not (content.source and content.source.hook))


def reclaim(
    conn: Connection, owner: str, run_id: str, automation: Automation, content: RunContent, when: datetime
) -> bool:
    """Take the content's script or hook for good. False if another run has it now.

    So it is if it is no longer listed, unless a person has edited or approved the words.
    """
    source = content.source
    if not (source or content.parts):
        return True
    lock_subject(conn, "uses", owner, automation.id)
    mine = conn.execute(select(uses.c.key, uses.c.tentative).where(_of_run(owner, run_id))).first()
    if mine and not mine.tentative and (content.kept or mine.key == (source and source.key)):
        return True
    if source:
        same = _of_others(owner, automation, run_id), uses.c.key == source.key, ~uses.c.tentative
        last, cutoff = _last_used(conn, *same).get(source.key), pool.rested_by(automation, when)
        if not (content.kept or pool.is_listed(automation, source)) or (last and not (cutoff and last <= cutoff)):
            return False
    by_model = content.parts and not automation.content.scripts
    if by_model and repeat_of(conn, owner, run_id, automation, content, when, draft=False):
        return False
    reserve(conn, owner, run_id, automation, content, when, draft=False)
    library.mark_used(conn, owner, [image for cells in content.photos for image in cells])
    return True


def _gone_out() -> ColumnElement[bool]:
    """A use whose time has passed, and whose run no longer waits for anything."""
    to_come = runs.c.status.in_((*WORKING, *WAITING)) | (runs.c.scheduled_for > clock.now())
    waits = select(runs.c.id).where(runs.c.owner_id == uses.c.owner_id, runs.c.id == uses.c.run_id, to_come)
    return and_(~uses.c.tentative, uses.c.used_at <= clock.now(), ~waits.correlate(uses).exists())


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
    used = _last_used(conn, _of_others(owner, old))
    if not used.keys() & (was.keys() - now.keys()):
        return []
    posted, waiting = (_last_used(conn, _of_others(owner, old), which) for which in (_gone_out(), ~_gone_out()))
    paired: set[str] = set()
    notes = []
    for key, new_key, words, new_words in likely_edits(was, now):
        if key in paired or new_key in paired:
            continue
        move = update(uses).where(_of_others(owner, old), uses.c.key == key).values(key=new_key)
        if key in posted and is_correction(words, new_words):
            conn.execute(move)
            notes.append(_taken_as_correction(new, now[new_key]))
        elif key in waiting:
            conn.execute(move.where(~_gone_out()))
        elif key in posted:
            continue
        paired |= {key, new_key}
    return notes


def _runs_per_slot(automation: Automation) -> int:
    return max(1, len(automation.accounts)) if automation.per_account else 1


def _runs_dry_at(automation: Automation, last_used: dict[str, datetime], now: datetime) -> datetime | None:
    """The first coming slot that would find nothing left, by playing the schedule forward."""
    last_used, needed = dict(last_used), _runs_per_slot(automation)
    served = set(last_used.values())
    for slot in instants(Timetable.of(automation.schedule), now, now + WARNING):
        if slot not in served:
            taken = list(islice(pool.free(automation, last_used, slot), needed))
            if len(taken) < needed:
                return slot
            last_used |= {source.key: slot for source in taken}
    return None


def _never_runs_out(automation: Automation) -> bool:
    return automation.recycle_after_days == 0 or not (automation.content.scripts or automation.content.hooks)


def is_renewable(automation: Automation, now: datetime) -> bool:
    """Whether it needs no scripts or hooks, or has enough for one to be rested by the time that the rest are used."""
    if _never_runs_out(automation):
        return True
    if not (days := automation.recycle_after_days):
        return False
    weekly = len(Timetable.of(automation.schedule).times)
    resting = ceil(weekly * days / 7) * _runs_per_slot(automation)
    return sum(1 for _ in islice(pool.sources(automation, now), resting)) == resting


def none_left(automation: Automation) -> str:
    return Note(
        f"Its {_noun(automation)} will have run out by then. {_advice(automation)}", Step.EDIT_AUTOMATION(automation.id)
    )


def remaining(conn: Connection, owner: str, automation: Automation, now: datetime) -> int | None:
    """How many scripts or hooks are free now; None if they never run out."""
    if is_renewable(automation, now):
        return None
    last_used = _last_used(conn, _of_others(owner, automation), ~uses.c.tentative)
    left = sum(1 for _ in islice(pool.free(automation, last_used, now), ENDLESS))
    return None if left == ENDLESS else left


def shortage(conn: Connection, owner: str, automation: Automation, now: datetime) -> str | None:
    """A warning if a slot in the next few days will find no script or hook."""
    if _never_runs_out(automation):
        return None
    slot = _runs_dry_at(automation, _last_used(conn, _of_others(owner, automation), ~uses.c.tentative), now)
    if slot is None:
        return None
    local = pool.local_time(automation, slot)
    return (
        f"{automation.id} is running out of {_noun(automation)}: none is left for "
        f"{local:%a %d %b at %H:%M} ({automation.schedule.timezone}). {_advice(automation)}"
    )
