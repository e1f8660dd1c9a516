"""A run whose slot moves within its day passes what it has to the run of the new slot."""

from datetime import datetime
from itertools import chain

from sqlalchemy import Connection, select, update

from slotcast.content import history
from slotcast.content.model import RunContent, content_of
from slotcast.context import Context
from slotcast.lifecycle.change import Change, planned_like
from slotcast.runs import planning, records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.store.database import lock_subject, put
from slotcast.store.media import MediaMissing, run_folder
from slotcast.store.states import RunStatus
from slotcast.store.tables.sources import is_planned, planned
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.reasons import TURNED_DOWN, Code, Reason

MOVED_HERE = Reason(Code.SLOT_MOVED, "Its time was moved here.")
MOVED_ON = Reason(Code.SLOT_MOVED, "It was skipped, and then its time was moved.")


def pass_on(change: Change, run: Run, automation: Automation, slot: datetime, live: bool) -> bool:
    """Hand the run's work to a run of `slot`, and say whether one took it. That run stays cancelled until reopened."""
    conn, in_plan = change.conn, is_planned(change.conn, run.id)
    # A slot that a person turned down stays so, as does any that was skipped in a plan.
    skipped = run.status == RunStatus.SKIPPED
    turned_down = skipped and (in_plan or run.code in TURNED_DOWN)
    if not (in_plan or turned_down or ((run.content or run.approved_at or run.placed_at) and not skipped)):
        return False
    new = planned_like(run, automation, slot)
    if not (new and (run.ahead or turned_down) and new.scheduled_for > clock.now()):
        return False
    planning.add_runs(conn, [new], RunStatus.CANCELLED, MOVED_HERE)
    heir = records.lock(conn, new.id)
    if heir.status != RunStatus.CANCELLED:
        return False
    if in_plan:
        _pass_plan(conn, run, heir, automation)
    if run.placed_at:
        heir = records.change(conn, heir, scheduled_for=run.scheduled_for, placed_at=run.placed_at)
        records.change(conn, run, placed_at=None)
    records.change(conn, heir, content=run.content, approved_at=run.approved_at, media_at=clock.now())
    if _borrowed(heir, content_of(run)):
        work.follow_up_now(conn, change.ctx, heir)
    records.change(conn, run, approved_at=None, media_at=clock.now())  # its files have to last until they are copied
    records.note(conn, heir, f"Took over from run {run.id} ({run.label}).")
    if turned_down:
        # Only one of the two can be reopened, and the old one takes over again if the time is moved back.
        records.move(conn, run, RunStatus.CANCELLED, MOVED_ON, content=None)
        records.move(conn, heir, RunStatus.SKIPPED, run.why)
        undo = run.code in TURNED_DOWN and Step.REOPEN(heir.id)
        change.notes.append(Note(f"{heir.label} stays skipped at its new time.", undo))
    if live or turned_down:
        history.hand_on(conn, run.owner_id, run.id, heir.id, slot)
    return True


def take_files(ctx: Context, run: Run) -> Run:
    """Copy what a run took over into its own folder, since files are pruned with the run that made them.

    Its follow-up or its own job does this, so that no edit holds its locks while a bucket answers.
    """
    if run.automation_id is None or not (borrowed := _borrowed(run, content_of(run))):
        return run
    own = {key: f"{run_folder(run.owner_id, run.id)}/{key.rpartition('/')[2]}" for key in borrowed}
    try:
        for key, copy in own.items():
            ctx.media.put(copy, ctx.media.get(key))
    except MediaMissing:  # the run's own job says so if it needs them
        return run
    with records.locked(ctx, run.id) as (conn, run):
        content = content_of(run)  # as it is now
        slides = {ratio: [own.get(key, key) for key in keys] for ratio, keys in content.slide_files.items()}
        videos = {ratio: own.get(key, key) for ratio, key in content.video_files.items()}
        pictures = {name: own.get(key, key) for name, key in content.picture_files.items()}
        content = content.but(slide_files=slides, video_files=videos, picture_files=pictures)
        return records.change(conn, run, content=content.model_dump(mode="json"))


def _borrowed(run: Run, content: RunContent) -> list[str]:
    keys = chain(*content.slide_files.values(), content.video_files.values(), content.picture_files.values())
    return [key for key in keys if not key.startswith(run_folder(run.owner_id, run.id))]


def _pass_plan(conn: Connection, run: Run, heir: Run, automation: Automation) -> None:
    lock_subject(conn, "angles", run.owner_id, automation.id)
    angle = conn.execute(select(planned.c.theme, planned.c.angle).where(planned.c.run_id == run.id)).one()._asdict()
    row = {"run_id": heir.id, "owner_id": heir.owner_id, "automation_id": automation.id, "slot": heir.slot}
    put(conn, planned, row, angle)
    conn.execute(update(planned).where(planned.c.run_id == run.id).values(theme=None, angle=None))
