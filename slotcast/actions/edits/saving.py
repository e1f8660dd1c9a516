"""Writing automations: settle the old schedule, store the new one, and bring existing runs into line."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import delete, insert, select, update

from slotcast import clock
from slotcast.actions.edits import revision
from slotcast.actions.edits.change import Change, run_accounts
from slotcast.batches import batches
from slotcast.runs import planning
from slotcast.runs.planning import DUE_COLUMNS, Due
from slotcast.schemas.automation import Automation
from slotcast.slots import Timetable, next_instant
from slotcast.store.automations import Stored
from slotcast.store.database import upsert
from slotcast.store.tables import automation_accounts, automations, runs

BATCH = 500


class Edit(NamedTuple):
    old: Stored | None
    new: Automation
    held: bool


def lock(change: Change, ids: Collection[str]) -> dict[str, Stored]:
    """These automations, out of the scheduler's reach until the change commits."""
    mine = select(automations).where(automations.c.owner_id == change.ctx.owner).with_for_update()
    queries = [mine.where(automations.c.id.in_(some)) for some in batches(list(ids), BATCH)]
    return {row.id: Stored.of(row) for query in queries for row in change.conn.execute(query)}


def save(change: Change, edits: Sequence[Edit]) -> None:
    for batch in batches(edits, BATCH):
        now = clock.now()  # the old schedule ends where the new one starts, so that no slot falls between them
        _settle(change, {edit.new.id: edit.new.schedule.jitter_minutes for edit in batch if edit.old}, now)
        _write(change, batch, now)
        having_runs = select(runs.c.automation_id).distinct().where(runs.c.owner_id == change.ctx.owner)
        with_runs = set(change.conn.scalars(having_runs.where(runs.c.automation_id.in_([e.new.id for e in batch]))))
        for edit in batch:
            if edit.new.id in with_runs:
                _revise_runs(change, edit)


def remove(change: Change, automation_id: str) -> None:
    """Its runs stay, so that applying the file again repeats no slot."""
    _settle(change, {automation_id: 0}, clock.now())
    revision.stop_runs(change, automation_id, "The automation was deleted.", deleted=True)
    _unlink(change, [automation_id])
    change.conn.execute(
        delete(automations).where(automations.c.owner_id == change.ctx.owner, automations.c.id == automation_id)
    )


def disarm_all(change: Change) -> None:
    """Take every automation of the owner off the scheduler without reading its settings: an emergency cannot wait."""
    live = automations.c.owner_id == change.ctx.owner, automations.c.armed_at.is_not(None)
    locked = change.conn.execute(select(automations.c.id, automations.c.next_due_at).where(*live).with_for_update())
    now = clock.now()
    for ids in batches([id_ for id_, due in locked.all() if due and due <= now], BATCH):
        _settle(change, dict.fromkeys(ids, 0), now)
    change.conn.execute(update(automations).where(*live).values(armed_at=None, next_slot=None, next_due_at=None))


def rearm_all(change: Change) -> None:
    """Put back what should be live. Read a batch at a time, or PostgreSQL would take the long silence for a freeze."""
    idle = select(automations.c.id).where(automations.c.owner_id == change.ctx.owner, automations.c.armed_at.is_(None))
    for ids in batches(change.conn.scalars(idle).all(), BATCH):
        edits = [Edit(old, old.readable, old.held) for old in lock(change, ids).values() if old.readable]
        save(change, [edit for edit in edits if is_live(change, edit.new)])


def is_live(change: Change, automation: Automation) -> bool:
    return automation.status == "live" and not automation.schedule.paused and not change.all_paused


def _settle(change: Change, new_jitters: dict[str, int], now: datetime) -> None:
    """Give a run to each slot that is past under the old schedule, or that a wider jitter could throw into the past."""
    live = select(*DUE_COLUMNS).where(automations.c.owner_id == change.ctx.owner, automations.c.next_slot.is_not(None))
    horizons = []
    for row in (Due(*row) for row in change.conn.execute(live.where(automations.c.id.in_(new_jitters)))):
        horizons.append((row, now + timedelta(minutes=new_jitters[row.id] - row.lead_minutes)))
    planning.plan(change.conn, change.ctx, horizons)


def _write(change: Change, edits: Sequence[Edit], now: datetime) -> None:
    conn, owner = change.conn, change.ctx.owner
    rows = [_row(change, edit, now) for edit in edits]
    statement = upsert(conn, automations)
    replaced = {name: statement.excluded[name] for name in rows[0]}
    conn.execute(statement.on_conflict_do_update(index_elements=["owner_id", "id"], set_=replaced), rows)
    _unlink(change, [edit.new.id for edit in edits if edit.old])
    links = [
        {"owner_id": owner, "automation_id": new.id, "account": account, "posting_mode": new.posting_mode}
        for _, new, _ in edits
        for account in {account.lower() for account in new.accounts}
    ]
    if links:
        conn.execute(insert(automation_accounts), links)


def _row(change: Change, edit: Edit, now: datetime) -> dict[str, Any]:
    old, new, held = edit
    timetable, live = Timetable.of(new.schedule), is_live(change, new)
    next_slot = next_instant(timetable, now - timetable.jitter) if live else None
    spec = new.model_dump_json()
    return {
        "owner_id": change.ctx.owner,
        "id": new.id,
        "spec": spec,
        "version": old.version + (spec != old.spec) if old else 1,
        "held": held,
        "updated_at": now,
        "name": new.name,
        "kind": new.kind,
        "source": next((name for name in ("scripts", "feeds", "themes") if getattr(new.content, name)), "topic"),
        "timetable": timetable.to_text(),
        "lead_minutes": new.lead_minutes,
        "run_accounts": run_accounts(new),
        "armed_at": now if live else None,
        "next_slot": next_slot,
        "next_due_at": planning.earliest_start(timetable, new.lead_minutes, next_slot),
    }


def _unlink(change: Change, ids: Sequence[str]) -> None:
    links = automation_accounts.c
    change.conn.execute(
        delete(automation_accounts).where(links.owner_id == change.ctx.owner, links.automation_id.in_(ids))
    )


def _revise_runs(change: Change, edit: Edit) -> None:
    old, new, _ = edit
    live = is_live(change, new)
    if old and old.live and not live:
        revision.stop_runs(change, new.id, "The automation was paused.")
    revision.Revision(change, old.readable if old else None, new, live).apply()
