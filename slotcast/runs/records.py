"""A run's row and its timeline."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, insert, select, update

from slotcast.context import Context
from slotcast.jobs import leases
from slotcast.jobs.leases import Lease
from slotcast.runs import webhook_events
from slotcast.store.database import reason_columns, storable
from slotcast.store.states import RunStatus, require_move
from slotcast.store.tables import EPOCH, events, runs
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

# Built once: every step of a run uses these, and building a statement costs more than running it.
_LOCK = select(runs).where(runs.c.id == bindparam("run_id")).with_for_update()
_CHANGE = update(runs).where(runs.c.id == bindparam("run_id"))
_NOTE = insert(events).inline()

HANDED_OVER = "Handed over for posting"  # in the timeline, where "posted" would read as published


class Run(NamedTuple):
    id: str
    owner_id: str
    automation_id: str | None  # none for a one-off post
    account: str
    kind: str
    slot: datetime | None
    scheduled_for: datetime | None
    status: RunStatus
    reason: str | None
    content: dict[str, Any] | None
    approved_at: datetime | None
    asked_at: datetime | None
    moved_to: datetime | None
    check_at: datetime | None
    media_at: datetime | None
    created_at: datetime
    code: Code | None
    target: str | None
    placed_at: datetime | None

    @property
    def why(self) -> Reason | None:
        return Reason(self.code, self.reason or "", self.target) if self.code else None

    @property
    def ahead(self) -> bool:
        return self.scheduled_for is not None and self.scheduled_for > clock.now()

    @property
    def approved_late(self) -> bool:
        return bool(self.approved_at and self.scheduled_for and self.approved_at > self.scheduled_for)

    @property
    def label(self) -> str:
        """How a message names it: `sleep-tips, slot 2026-07-20 03:00 UTC`."""
        if self.automation_id is None:
            return f"post {self.id}" + (f", for {clock.show(self.scheduled_for)}" if self.scheduled_for else "")
        name = f"{self.automation_id} for {self.account}" if self.account else self.automation_id
        return f"{name}, slot {clock.show(self.scheduled_for)}" if self.scheduled_for else f"{name}, made by hand"


def run_id(owner: str, automation_id: str, slot_iso: str, account: str) -> str:
    return sha256(f"{owner}\n{automation_id}\n{slot_iso}\n{account.lower()}".encode()).hexdigest()[:20]


def unsettled(owner: str) -> Select[Any]:
    """The ids of the owner's runs that still need following up."""
    # The range leads SQLite to `runs_to_check`, and the concatenation away from the indexes that start with the owner.
    return select(runs.c.id).where(runs.c.check_at > EPOCH, runs.c.owner_id + "" == owner)


def get(ctx: Context, id_: str) -> Run:
    return ctx.db.call(read, id_)


def read(conn: Connection, id_: str) -> Run:
    return Run(*conn.execute(select(runs).where(runs.c.id == id_)).one())


def lock(conn: Connection, id_: str) -> Run:
    """Every change to a run, its publications or its job starts here, so changes take turns."""
    return Run(*conn.execute(_LOCK, {"run_id": id_}).one())


def lock_all(conn: Connection, ids: Collection[str]) -> None:
    """In the order in which every change to several runs takes them."""
    conn.execute(select(runs.c.id).where(runs.c.id.in_(ids)).order_by(runs.c.slot, runs.c.id).with_for_update())


@contextmanager
def locked(ctx: Context, id_: str, lease: Lease | None = None) -> Iterator[tuple[Connection, Run]]:
    """A transaction on one run. With a lease, it raises LeaseLost unless that still stands."""
    with ctx.db.transaction() as conn:
        run = lock(conn, id_)
        if lease:
            leases.prove(conn, lease)
        yield conn, run


def change(conn: Connection, run: Run, **values: Any) -> Run:
    conn.execute(_CHANGE, {"run_id": run.id, **values})
    return run._replace(**values)


def move(conn: Connection, run: Run, status: RunStatus, reason: Reason | None = None, **values: Any) -> Run:
    require_move(run.status, status)
    why = reason_columns(reason)
    if (status, why["reason"]) != (run.status, run.reason):
        word = HANDED_OVER if status == RunStatus.POSTED and (not reason or reason.code == Code.ADOPTED) else status
        note(conn, run, f"{word}: {reason.text}" if reason else word)
    webhook_events.run_moved(conn, run.owner_id, run.id, run.status, run.code, status, reason)
    return change(conn, run, status=status, **why, **values)


def note(conn: Connection, run: Run, text: str) -> None:
    note_each(conn, run.owner_id, [run.id], text)


def note_each(conn: Connection, owner: str, ids: list[str], text: str) -> None:
    note_all(conn, owner, [(id_, text) for id_ in ids])


def note_all(conn: Connection, owner: str, texts: Sequence[tuple[str, str]]) -> None:
    """Each text comes after the id of its run."""
    event = {"owner_id": owner, "at": clock.now(), "actor": conn.info["actor"]}
    if texts:
        conn.execute(_NOTE, [{"run_id": id_, "text": storable(text), **event} for id_, text in texts])
