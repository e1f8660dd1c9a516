"""Apply, list, clone, pause, resume and delete automations."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, func, select

from slotcast import clock
from slotcast.actions.diagnosis.obstacles import Survey, twins
from slotcast.actions.edits import revision, saving
from slotcast.actions.edits.change import Change
from slotcast.actions.edits.saving import Edit
from slotcast.actions.edits.withdrawals import changing
from slotcast.actions.limits import limit_problems
from slotcast.actions.views.listings import plain, publications_of
from slotcast.actions.views.states import state_of
from slotcast.batches import batches
from slotcast.content import uses
from slotcast.context import Context
from slotcast.errors import ConflictError, InputError
from slotcast.publish import accounts
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.slots import Timetable, jittered, next_instant, seed_for
from slotcast.store import automations as store
from slotcast.store.automations import Stored
from slotcast.store.tables import MILLISECOND, automations, publications, runs

ALL_PAUSED = "Everything is paused, so nothing posts until `slotcast resume-all`."
MOST_WARNINGS = 20
WIDEST_JITTER = timedelta(hours=12)
BATCH = 1000
RUN_FACTS = runs.c["id", "automation_id", "account", "slot", "scheduled_for", "status", "reason", "created_at"]


class StaleError(ConflictError):
    """Someone else has saved a newer version."""


@dataclass(frozen=True)
class Applied:
    results: dict[str, str]  # id -> created, updated or unchanged
    notes: list[str]


@dataclass(frozen=True)
class Listed(Stored):
    """An automation as it is shown: with the runs that may still be ahead, which overrule its timetable."""

    near: Sequence[Row[Any]]


def apply(ctx: Context, given: Sequence[Automation], versions: Mapping[str, int] | None = None) -> Applied:
    """Save all of them or none. `versions` holds the version that an editor started from; 0 means a new one."""
    with changing(ctx) as change:
        stored = saving.lock(change, [new.id for new in given])
        for id_, version in (versions or {}).items():
            _require_version(id_, stored.get(id_), version)
        edits = [_edit(change, stored.get(new.id), new) for new in given]
        changed = [edit for edit in edits if not edit.old or edit.old.readable != edit.new]
        check_limits(change.conn, ctx.owner, [edit.new for edit in changed])
        saving.save(change, changed)
        change.notes += _warnings(change, [edit.new for edit in changed[:MOST_WARNINGS]])
    results = {new.id: "unchanged" for new in given}
    return Applied(results | {edit.new.id: "updated" if edit.old else "created" for edit in changed}, change.notes)


def validate(ctx: Context, given: Sequence[Automation]) -> None:
    with ctx.db.connect() as conn:
        check_limits(conn, ctx.owner, given)


def clone(ctx: Context, automation_id: str, new_id: str) -> Applied:
    """A paused copy, with no history: every script is unused in it."""
    original = get(ctx, automation_id).automation
    name = original.name and f"{original.name[:190]} (copy)"
    copy = parse_automation(original.model_dump(mode="json") | {"id": new_id, "name": name, "status": "paused"})
    return apply(ctx, [copy], {copy.id: 0})


def check_limits(conn: Connection, owner: str, changed: Sequence[Automation]) -> None:
    """Refuse what a platform would refuse, counting everything else that posts to the same accounts."""
    known = accounts.directory(conn, owner)
    names = {name.lower() for automation in changed for name in automation.accounts}
    names |= {spelling for account in known.accounts if account.spellings & names for spelling in account.spellings}
    ids = {automation.id for automation in changed}
    others = [each.readable for each in store.on_accounts(conn, owner, names) if each.id not in ids and each.readable]
    by_id = {account.id: account.name for account in known.accounts}
    direct = {account.name.lower() for account in known.accounts if account.direct}
    if problems := limit_problems(changed, others, by_id, direct=direct):
        raise InputError(problems)


def pause(ctx: Context, ids: Sequence[str]) -> list[str]:
    with changing(ctx) as change:
        chosen = _lock_all(change, ids)
        saving.save(change, [Edit(old, old.automation.model_copy(update={"status": "paused"}), True) for old in chosen])
        for old in chosen:
            if not old.live:  # it can still have a post that a person approved
                revision.stop_runs(change, old.id, "The automation was paused.")
    return change.notes


def resume(ctx: Context, ids: Sequence[str]) -> list[str]:
    with changing(ctx) as change:
        edits = [Edit(old, _switched_on(old.automation), False) for old in _lock_all(change, ids)]
        check_limits(change.conn, ctx.owner, [edit.new for edit in edits])
        saving.save(change, edits)
        change.notes += _warnings(change, [edit.new for edit in edits[:MOST_WARNINGS]])
    return change.notes


def delete(ctx: Context, ids: Sequence[str], versions: Mapping[str, int] | None = None) -> list[str]:
    with changing(ctx) as change:
        for old in _lock_all(change, ids):
            _require_version(old.id, old, (versions or {}).get(old.id, old.version))
            saving.remove(change, old.id)
    return change.notes


def get(ctx: Context, automation_id: str) -> Listed:
    with ctx.db.connect() as conn:
        return with_runs(conn, ctx.owner, [store.get(conn, ctx.owner, automation_id)])[0]


def page(
    ctx: Context,
    after: str = "",
    limit: int | None = None,
    live_only: bool = False,
    offset: int = 0,
    ids: Sequence[str] | None = None,
) -> list[Stored]:
    mine = select(automations).where(automations.c.owner_id == ctx.owner, automations.c.id > after)
    if ids is not None:
        mine = mine.where(automations.c.id.in_(ids))
    if live_only:
        mine = mine.where(automations.c.armed_at.is_not(None))
    with ctx.db.connect() as conn:
        rows = conn.execute(mine.order_by(automations.c.id).limit(limit).offset(offset))
        return [*with_runs(conn, ctx.owner, [Stored.of(row) for row in rows])]


def with_runs(conn: Connection, owner: str, found: Sequence[Stored]) -> list[Listed]:
    out = select(func.count()).where(publications.c.run_id == runs.c.id, publications.c.status == "published")
    recent = select(*RUN_FACTS, out.scalar_subquery().label("published"))
    recent = recent.where(runs.c.owner_id == owner, runs.c.slot > clock.now() - WIDEST_JITTER)
    ids = [stored.id for stored in found]
    near: dict[str, list[Any]] = defaultdict(list)
    for batch in batches(ids, BATCH):
        for run in conn.execute(recent.where(runs.c.automation_id.in_(batch))):
            near[run.automation_id].append(run)
    return [Listed(s.id, s.spec, s.version, s.held, s.live, s.next_slot, near[s.id]) for s in found]


def summary(stored: Stored) -> dict[str, Any]:
    automation = stored.readable
    if automation is None:
        return {"id": stored.id, "status": "damaged", "live": stored.live, "version": stored.version}
    upcoming = next_post(stored) if stored.live else None
    shown = automation.model_dump(mode="json", include={"id", "name", "kind", "status", "posting_mode", "accounts"})
    extra = {"timezone": automation.schedule.timezone, "next_slot": upcoming and clock.iso(upcoming)}
    return shown | extra | {"live": stored.live, "version": stored.version}


def cards(ctx: Context, limit: int, offset: int = 0, ids: Sequence[str] | None = None) -> list[dict[str, Any]]:
    """Summaries, each with its obstacles, last result, and scripts or hooks left (None if they never run out)."""
    listed, now = page(ctx, limit=limit, offset=offset, ids=ids), clock.now()
    found: list[dict[str, Any]] = []
    with ctx.db.connect() as conn:
        survey, results = Survey(conn, ctx), _last_results(conn, ctx.owner, listed)
        for stored in listed:
            automation = stored.readable
            extra = {
                "last_run": results.get(stored.id),
                "remaining": automation and uses.remaining(conn, ctx.owner, automation, now),
                "obstacles": list(survey.obstacles(automation)) if automation and stored.live else [],
                "needs_approval": bool(automation and needs_approval(automation)),
            }
            found.append(summary(stored) | extra)
    return found


def needs_approval(automation: Automation) -> bool:
    return automation.posting_mode == "review" or (
        automation.posting_mode == "auto" and bool(automation.content.themes)
    )


def next_post(stored: Stored) -> datetime | None:
    """A slot that has a run goes by that run: at its fixed time, or not at all if it was stopped or is out already."""
    automation, now = stored.automation, clock.now()
    timetable, near = Timetable.of(automation.schedule), _near(stored)
    taken = {(run.slot, run.account.lower()) for run in near}
    standing = [run for run in near if run.status not in {"skipped", "cancelled"} and not run.published]
    soonest = min((run.scheduled_for for run in standing if run.scheduled_for > now), default=None)
    slot = next_instant(timetable, now - timetable.jitter)
    while slot and (soonest is None or slot - timetable.jitter < soonest):
        for account in automation.accounts if automation.per_account and automation.accounts else [""]:
            due = jittered(timetable, seed_for(automation.id, account), slot)
            if due > now and (slot, account.lower()) not in taken:
                soonest = min(due, soonest or due)
        slot = next_instant(timetable, slot + MILLISECOND)
    return soonest


def _near(stored: Stored) -> Sequence[Row[Any]]:
    return stored.near if isinstance(stored, Listed) else ()


def _last_results(conn: Connection, owner: str, listed: Sequence[Stored]) -> dict[str, dict[str, Any]]:
    """For each, the latest of: its last past slot, a post made by hand, and a run settled ahead of its slot."""
    now, settled = clock.now(), ("posted", "failed")
    own = select(runs.c.id).where(runs.c.owner_id == owner, runs.c.automation_id == automations.c.id).limit(1)
    past = own.where(runs.c.slot <= now).order_by(runs.c.slot.desc())
    undated = own.where(runs.c.slot.is_(None), runs.c.status.in_(settled))
    undated = undated.order_by(func.coalesce(runs.c.approved_at, runs.c.created_at).desc())
    latest = select(past.scalar_subquery(), undated.scalar_subquery())
    latest = latest.where(automations.c.owner_id == owner, automations.c.id.in_([each.id for each in listed]))
    ids = [id_ for pair in conn.execute(latest).all() for id_ in pair if id_]
    candidates = [*conn.execute(select(*RUN_FACTS).where(runs.c.id.in_(ids)))]
    candidates += [run for each in listed for run in _near(each) if run.slot > now and run.status in settled]
    pubs, dated = publications_of(conn, [run.id for run in candidates]), []
    for run in candidates:
        state = state_of(run.status, {pub["status"] for pub in pubs[run.id]})
        if state in {"published", "failed"} or run.slot is None or run.slot <= now:
            due = clock.iso(min(run.scheduled_for or run.created_at, now))
            at = max(filter(None, (pub["published_at"] for pub in pubs[run.id])), default=due)
            dated.append((at, run.automation_id, plain(run._mapping) | {"state": state}))
    return {id_: result for _, id_, result in sorted(dated, key=lambda each: each[0])}


def _require_version(id_: str, stored: Stored | None, version: int) -> None:
    if stored and not version:
        raise ConflictError(f"{id_} exists already. Nothing was saved.")
    if version != (stored.version if stored else 0):
        raise StaleError(f"{id_} was changed by someone else since you opened it. Nothing was saved.")


def _lock_all(change: Change, ids: Sequence[str]) -> list[Stored]:
    found = saving.lock(change, ids)
    return [found.get(id_) or store.get(change.conn, change.ctx.owner, id_) for id_ in dict.fromkeys(ids)]


def _edit(change: Change, old: Stored | None, new: Automation) -> Edit:
    held = bool(old and old.held)
    if held and new.status == "live":
        change.notes.append(f"{new.id} stays paused until `slotcast automation resume {new.id}`.")
    if old and (held or "status" not in new.model_fields_set):
        new = new.model_copy(update={"status": old.readable.status if old.readable else "paused"})
    return Edit(old, new, held)


def _switched_on(automation: Automation) -> Automation:
    schedule = automation.schedule.model_copy(update={"paused": False})
    return automation.model_copy(update={"status": "live", "schedule": schedule})


def _warnings(change: Change, saved: Sequence[Automation]) -> list[str]:
    live = [automation for automation in saved if automation.status == "live"]
    conn, ctx = change.conn, change.ctx
    notes: list[str | None] = [ALL_PAUSED if live and change.all_paused else None]
    survey = Survey(conn, ctx)
    for automation in live:
        notes += [*survey.obstacles(automation), *twins(conn, ctx.owner, automation)]
        notes.append(uses.shortage(conn, ctx.owner, automation, clock.now()))
    return list(dict.fromkeys(filter(None, notes)))
