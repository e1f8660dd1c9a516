"""Writing automations: storing, removing, arming and disarming them, and bringing their runs into line."""

import json
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache, partial
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select, update

from slotcast.accounts.reach import Reach
from slotcast.lifecycle import queues, revision, stopping
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.revision import BATCH, Revision
from slotcast.runs import planning
from slotcast.runs.planning import DUE_COLUMNS, Due
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable, next_instant, timetable_of
from slotcast.store import automations as store
from slotcast.store import bulk
from slotcast.store.automations import Stored, is_switched_on, services_of
from slotcast.store.database import upsert
from slotcast.store.tables import automation_accounts, automation_specs, automations
from slotcast.store.tables.access import automation_edits
from slotcast.support import clock
from slotcast.support.counting import batches


class Edit(NamedTuple):
    old: Stored | None
    new: Automation
    paused_by_command: bool


class Cursor(NamedTuple):
    """The columns by which the scheduler finds an automation."""

    armed_at: datetime | None
    next_slot: datetime | None
    next_due_at: datetime | None

    @staticmethod
    def armed(timetable: Timetable, lead_minutes: int, source: str, now: datetime) -> "Cursor":
        if source == "queue":  # its slots get no runs, so the scheduler has nothing to find
            return Cursor(now, None, None)
        slot = next_instant(timetable, now - timetable.jitter)
        return Cursor(now, slot, planning.earliest_start(timetable, lead_minutes, slot))


IDLE = Cursor(None, None, None)


def lock(change: Change, ids: Collection[str], seen: Mapping[str, Stored] = {}) -> dict[str, Stored]:
    """Lock those of these automations that exist, so that the scheduler leaves them alone until the commit.

    One that is unchanged since it was `seen` is reused, which saves parsing it again.
    """
    found = store.by_id(change.conn, change.ctx.owner, ids, lock=True)
    return found | {id_: stored for id_, stored in seen.items() if stored == found.get(id_)}


def lock_all(change: Change, ids: Sequence[str], seen: Mapping[str, Stored] = {}, account: str = "") -> list[Stored]:
    """Like `lock`, but each has to exist and be in the actor's reach, if only for the runs of `account`."""
    reach = Reach(change.conn, change.ctx)
    for id_ in ids:
        reach.require_automation(id_, account)
    found = lock(change, ids, seen)
    return [found.get(id_) or store.get(change.conn, change.ctx.owner, id_) for id_ in dict.fromkeys(ids)]


def save(change: Change, edits: Sequence[Edit]) -> None:
    for batch in batches(edits, BATCH):
        now = clock.now()  # the old schedule ends where the new one starts, so that no slot falls between them
        plan_past_slots(change, {new.id: new.schedule.jitter_minutes for old, new, _ in batch if old}, now)
        _touch_queues(change, batch)
        _write(change, batch, now)
        paused = [new.id for old, new, _ in batch if old and old.live and not _is_live(change, new)]
        stopping.stop_paused(change, paused)
        revisions = [
            Revision(change, old.readable if old else None, new, _is_live(change, new)) for old, new, _ in batch
        ]
        revision.apply_all(change, revisions)


def _touch_queues(change: Change, edits: Sequence[Edit]) -> None:
    was = queues.ids(change.conn, change.ctx.owner, among=[new.id for old, new, _ in edits if old])
    now = {new.id for _, new, _ in edits if new.is_queue}
    for id_ in sorted(set(was) - now):
        queues.require_empty(change, id_)
    change.queues.update(was, now)


def remove(change: Change, ids: Sequence[str]) -> None:
    """Their runs stay, so that applying the file again repeats no slot."""
    mine = delete(automations).where(automations.c.owner_id == change.ctx.owner)
    for batch in batches(ids, BATCH):
        plan_past_slots(change, dict.fromkeys(batch, 0), clock.now())
        stopping.stop_deleted(change, batch)
        change.queues.update(queues.ids(change.conn, change.ctx.owner, among=batch))
        _delete_details(change, batch)
        gone = change.conn.execute(mine.where(automations.c.id.in_(batch)).returning(*automations.c["id", "version"]))
        _keep_versions(change, dict(gone.all()))


def _keep_versions(change: Change, versions: Mapping[str, int]) -> None:
    """No version is given twice, or an editor of the deleted automation could overwrite a new one with its id."""
    statement, owner = upsert(change.conn, automation_edits), change.ctx.owner
    latest = {"deleted_version": statement.excluded.deleted_version}
    rows = [{"owner_id": owner, "automation_id": id_, "deleted_version": last} for id_, last in versions.items()]
    change.conn.execute(
        statement.on_conflict_do_update(index_elements=["owner_id", "automation_id"], set_=latest), rows
    )


def _deleted_versions(change: Change, ids: Sequence[str]) -> dict[str, int]:
    kept = select(*automation_edits.c["automation_id", "deleted_version"]).filter_by(owner_id=change.ctx.owner)
    return {id_: last or 0 for id_, last in change.conn.execute(kept.where(automation_edits.c.automation_id.in_(ids)))}


def _is_live(change: Change, automation: Automation) -> bool:
    return is_switched_on(automation) and not change.all_paused


def plan_past_slots(change: Change, new_jitters: dict[str, int], now: datetime) -> None:
    """Give a run to each slot that is past under the old schedule, or that a wider jitter could throw into the past."""
    live = select(*DUE_COLUMNS).where(automations.c.owner_id == change.ctx.owner, automations.c.next_slot.is_not(None))
    rows = map(Due._make, change.conn.execute(live.where(automations.c.id.in_(new_jitters))))
    horizons = [(row, now + timedelta(minutes=new_jitters[row.id] - row.lead_minutes)) for row in rows]
    planning.plan(change.conn, change.ctx, horizons)


def _write(change: Change, edits: Sequence[Edit], now: datetime) -> None:
    conn, owner = change.conn, change.ctx.owner
    deleted = _deleted_versions(change, [new.id for old, new, _ in edits if not old])
    specs = {new.id: new.model_dump_json() for _, new, _ in edits}
    rows = [_row(change, edit, specs[edit.new.id], now, deleted.get(edit.new.id, 0) + 1) for edit in edits]
    statement = upsert(conn, automations)
    replaced = {name: statement.excluded[name] for name in rows[0]}
    conn.execute(statement.on_conflict_do_update(index_elements=["owner_id", "id"], set_=replaced), rows)
    _delete_details(change, [edit.new.id for edit in edits if edit.old])
    conn.execute(
        insert(automation_specs), [{"owner_id": owner, "automation_id": id_, "spec": specs[id_]} for id_ in specs]
    )
    links = [
        {"owner_id": owner, "automation_id": new.id, "account": account, "posting_mode": new.posting_mode}
        for _, new, _ in edits
        for account in {account.lower() for account in new.accounts}
    ]
    if links:
        conn.execute(insert(automation_accounts), links)


def _row(change: Change, edit: Edit, spec: str, now: datetime, first_version: int) -> dict[str, Any]:
    old, new, paused_by_command = edit
    timetable = timetable_of(new)
    source = next((name for name in ("scripts", "feeds", "themes", "queue") if getattr(new.content, name)), "topic")
    cursor = Cursor.armed(timetable, new.lead_minutes, source, now) if _is_live(change, new) else IDLE
    return {
        "owner_id": change.ctx.owner,
        "id": new.id,
        "version": old.version + (spec != old.spec) if old else first_version,
        "paused_by_command": paused_by_command,
        "updated_at": now,
        "name": new.name,
        "kind": new.kind,
        "switched_on": is_switched_on(new),
        "source": source,
        "timetable": timetable.to_text(),
        "lead_minutes": new.lead_minutes,
        "run_accounts": new.run_accounts,
        "members": json.dumps(new.members) if new.members else None,
        **cursor._asdict(),
        **services_of(new)._asdict(),
    }


def _delete_details(change: Change, ids: Sequence[str]) -> None:
    for table in automation_specs, automation_accounts:
        change.conn.execute(delete(table).where(table.c.owner_id == change.ctx.owner, table.c.automation_id.in_(ids)))


def disarm_all(change: Change) -> None:
    """A slot that is past already gets its run first, so that it ends with a reason like any other."""
    now = clock.now()
    live = automations.c.owner_id == change.ctx.owner, automations.c.armed_at.is_not(None)
    due = select(automations.c.id).where(*live, automations.c.next_due_at <= now).with_for_update()
    for ids in batches(change.conn.scalars(due).all()):
        plan_past_slots(change, dict.fromkeys(ids, 0), now)
    change.conn.execute(update(automations).where(*live).values(IDLE._asdict()))


def arm_all(change: Change) -> None:
    conn, owner, row, now = change.conn, change.ctx.owner, automations.c, clock.now()
    cursor = cache(partial(_cursor, now=now))  # many share a timetable
    idle = select(row.id, row.timetable, row.lead_minutes, row.source).filter_by(owner_id=owner, armed_at=None)
    rows = conn.execute(idle.where(row.switched_on)).all()
    cursors = [(id_, *cursor(timetable, lead, source)[1:]) for id_, timetable, lead, source in rows]
    bulk.update_each(conn, automations, ("id", "next_slot", "next_due_at"), cursors, owner_id=owner, armed_at=now)


def _cursor(timetable: str, lead_minutes: int, source: str, now: datetime) -> Cursor:
    try:
        return Cursor.armed(Timetable.from_text(timetable), lead_minutes, source, now)
    except (KeyError, ValueError):  # left due at once, for the scheduler to report
        return Cursor(now, now, now)
