"""A run whose slot moves within its day passes what it has to the run of the new slot."""

from datetime import datetime

from sqlalchemy import Connection, select, update

from slotcast import clock
from slotcast.actions.edits.change import Change, content_of, planned_runs
from slotcast.content import uses
from slotcast.content.locks import take_turn
from slotcast.content.model import RunContent
from slotcast.runs import planning, records
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.store import tables
from slotcast.store.database import upsert
from slotcast.store.media import run_folder
from slotcast.store.plan_tables import is_planned, planned

MOVED_HERE = "Its time was moved here."


def pass_on(change: Change, run: Run, automation: Automation, slot: datetime, live: bool) -> bool:
    """Whether a run of `slot` took it over. That one is left cancelled, to reopen as it would after a pause."""
    conn, in_plan = change.conn, is_planned(change.conn, run.id)
    # A slot that was turned down in a plan stays so, or auto mode would fill it with what nobody saw.
    turned_down = run.status == "skipped"
    if not (in_plan or ((run.content or run.approved_at) and not turned_down)):
        return False
    same = (new for new in planned_runs(run.owner_id, automation, slot) if new.account.lower() == run.account.lower())
    new = next(same, None)
    if not (new and run.ahead and new.scheduled_for > clock.now()):
        return False
    planning.add_runs(conn, [new], "cancelled", MOVED_HERE)
    heir = records.lock(conn, new.id)
    if heir.status != "cancelled":
        return False
    if in_plan:
        _pass_plan(conn, run, heir, automation)
    if turned_down:
        records.move(conn, heir, "skipped", run.reason)
        return True
    content = _with_own_files(change, content_of(run), heir).model_dump(mode="json")
    records.change(conn, heir, content=content, approved_at=run.approved_at, media_at=clock.now())
    records.change(conn, run, approved_at=None)
    records.note(conn, heir, f"Took over from run {run.id} ({run.label}).")
    if live:
        uses.release(conn, heir.owner_id, heir.id)
        held = update(tables.uses).filter_by(owner_id=run.owner_id, run_id=run.id)
        conn.execute(held.values(run_id=heir.id, used_at=slot))
    return True


def _with_own_files(change: Change, content: RunContent, heir: Run) -> RunContent:
    """Copies, since files are pruned with their run, and slides drawn anew could get other colours."""

    def copied(key: str) -> str:
        own = f"{run_folder(heir.owner_id, heir.id)}/{key.rpartition('/')[2]}"
        change.ctx.media.put(own, change.ctx.media.get(key))
        return own

    slides = {ratio: [copied(key) for key in keys] for ratio, keys in content.slide_files.items()}
    videos = {ratio: copied(key) for ratio, key in content.video_files.items()}
    return content.but(slide_files=slides, video_files=videos)


def _pass_plan(conn: Connection, run: Run, heir: Run, automation: Automation) -> None:
    take_turn(conn, "angles", run.owner_id, automation.id)
    angle = conn.execute(select(planned.c.theme, planned.c.angle).where(planned.c.run_id == run.id)).one()._asdict()
    row = {"run_id": heir.id, "owner_id": heir.owner_id, "automation_id": automation.id, "slot": heir.slot}
    conn.execute(upsert(conn, planned).values(row | angle).on_conflict_do_update(index_elements=["run_id"], set_=angle))
    conn.execute(update(planned).where(planned.c.run_id == run.id).values(theme=None, angle=None))
