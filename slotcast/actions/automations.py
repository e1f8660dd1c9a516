"""Apply, list, clone, pause, resume and delete automations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, select

from slotcast import clock
from slotcast.actions import revision, saving
from slotcast.actions.change import Change
from slotcast.actions.limits import limit_problems
from slotcast.actions.listings import plain, publications_of
from slotcast.actions.obstacles import obstacles, twins
from slotcast.actions.saving import Edit
from slotcast.actions.states import state_of
from slotcast.actions.withdrawals import changing
from slotcast.content import uses
from slotcast.context import Context
from slotcast.errors import ConflictError, InputError
from slotcast.publish import accounts
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.slots import Timetable, jittered, next_instant
from slotcast.store import automations as store
from slotcast.store.automations import Stored
from slotcast.store.tables import automations, runs

ALL_PAUSED = "Everything is paused, so nothing posts until `slotcast resume-all`."
MOST_WARNINGS = 20


class StaleError(ConflictError):
    """Someone else has saved a newer version."""


@dataclass(frozen=True)
class Applied:
    results: dict[str, str]  # id -> created, updated or unchanged
    notes: list[str]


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


def get(ctx: Context, automation_id: str) -> Stored:
    with ctx.db.connect() as conn:
        return store.get(conn, ctx.owner, automation_id)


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
        return [Stored.of(row) for row in conn.execute(mine.order_by(automations.c.id).limit(limit).offset(offset))]


def summary(stored: Stored) -> dict[str, Any]:
    automation = stored.readable
    if automation is None:
        return {"id": stored.id, "status": "damaged", "live": stored.live, "version": stored.version}
    upcoming = next_post(automation) if stored.live else None
    shown = automation.model_dump(mode="json", include={"id", "name", "kind", "status", "posting_mode", "accounts"})
    extra = {"timezone": automation.schedule.timezone, "next_slot": upcoming and clock.iso(upcoming)}
    return shown | extra | {"live": stored.live, "version": stored.version}


def cards(ctx: Context, limit: int, offset: int = 0, ids: Sequence[str] | None = None) -> list[dict[str, Any]]:
    """Summaries, each with its last result and how many scripts or hooks it has left (None if they never run out)."""
    listed, now = page(ctx, limit=limit, offset=offset, ids=ids), clock.now()
    past = select(runs.c.id, runs.c.status, runs.c.reason, runs.c.scheduled_for)
    past = past.where(runs.c.owner_id == ctx.owner, runs.c.slot <= now).order_by(runs.c.slot.desc()).limit(1)
    found: list[dict[str, Any]] = []
    with ctx.db.connect() as conn:
        for stored in listed:
            last = conn.execute(past.where(runs.c.automation_id == stored.id)).first()
            left = stored.readable and uses.remaining(conn, ctx.owner, stored.readable, now)
            found.append(summary(stored) | {"last_run": last and plain(last._mapping), "remaining": left})
        pubs = publications_of(conn, [card["last_run"]["id"] for card in found if card["last_run"]])
    for last_run in filter(None, (card["last_run"] for card in found)):
        last_run["state"] = state_of(last_run["status"], {pub["status"] for pub in pubs[last_run["id"]]})
    return found


def next_post(automation: Automation) -> datetime | None:
    timetable = Timetable.of(automation.schedule)
    slot = next_instant(timetable, clock.now())
    return slot and (slot if automation.per_account else jittered(timetable, automation.id, slot))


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
    for automation in live:
        notes += [*obstacles(conn, ctx, automation), *twins(conn, ctx.owner, automation)]
        notes.append(uses.shortage(conn, ctx.owner, automation, clock.now()))
    return list(dict.fromkeys(filter(None, notes)))
