"""One alert for each cause that a person can mend, however many posts it stops. Lock a run before its cause."""

from datetime import datetime, timedelta
from secrets import token_hex
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, delete, exists, select, update

from slotcast.context import Context
from slotcast.runs import notices
from slotcast.runs.records import Run
from slotcast.store.database import storable, upsert
from slotcast.store.states import WORKING
from slotcast.store.tables import runs, vault
from slotcast.store.tables.alerts import causes
from slotcast.support import clock
from slotcast.support.advice import Note
from slotcast.support.counting import batches
from slotcast.support.reasons import MENDED_OUTSIDE, Code, Reason

SOON = timedelta(seconds=50)  # under a minute, so that a worker that is called every minute looks every time
CARRIES_ON = "Once that is mended, Slotcast carries on by itself with every post whose time allows."


class Cause(NamedTuple):
    owner_id: str
    code: Code
    target: str
    text: str
    times_seen: int
    seen_at: datetime
    look_at: datetime
    trial: list[str] | None
    losses_told_at: datetime | None

    @property
    def row(self) -> ColumnElement[bool]:
        return and_(causes.c.owner_id == self.owner_id, causes.c.code == self.code, causes.c.target == self.target)

    def explains(self, reason: Reason) -> bool:
        return (reason.code, reason.target or "") == (self.code, self.target)


def report(conn: Connection, ctx: Context, reason: Reason, headline: str, run: Run | None = None) -> None:
    """Alert if the cause is news. A run that it stops is reported before it is failed."""
    if is_news(conn, ctx, reason, run):
        alert(conn, ctx, headline, reason.note, run=run)


def alert(conn: Connection, ctx: Context, *lines: str, run: Run | None = None) -> None:
    notices.alert(conn, ctx, f"cause:{token_hex(8)}", Note(*lines, CARRIES_ON, sep="\n"), run.id if run else None)


def is_news(conn: Connection, ctx: Context, reason: Reason, run: Run | None = None) -> bool:
    """Note that the cause stands. True if the owner has yet to hear of it."""
    now = clock.now()
    look_at = now + SOON if reason.code in MENDED_OUTSIDE else now
    new = Cause(ctx.owner, reason.code, reason.target or "", storable(reason.text), 1, now, look_at, None, None)
    again = {"text": new.text, "seen_at": now, "times_seen": causes.c.times_seen + 1}
    insert = upsert(conn, causes).values(new._asdict())
    insert = insert.on_conflict_do_update(index_elements=list(causes.primary_key), set_=again)
    cause = Cause(*conn.execute(insert.returning(causes)).one())
    if cause.times_seen == 1 or (cause.trial and not any_working(conn, cause.trial)):
        change(conn, cause, trial=None, look_at=look_at, losses_told_at=None)
        return True
    if run and run.id not in (cause.trial or ()):
        change(conn, cause, trial=None, look_at=min(cause.look_at, now + SOON))
    else:
        change(conn, cause, trial=None)
    return False


def any_working(conn: Connection, run_ids: list[str]) -> bool:
    working = select(runs.c.id).where(runs.c.status.in_(WORKING)).limit(1)
    return any(conn.scalar(working.where(runs.c.id.in_(some))) for some in batches(run_ids))


def standing(conn: Connection, *where: ColumnElement[bool]) -> list[Cause]:
    return [Cause(*row) for row in conn.execute(select(causes).where(*where).order_by(causes.c.look_at))]


def refusals(conn: Connection, owner: str) -> dict[str, str]:
    """By a key's name, why its service refused it, unless another has been stored since."""
    newer = vault.c.owner_id == owner, vault.c.name == causes.c.target, vault.c.updated_at > causes.c.seen_at
    refused = causes.c.owner_id == owner, causes.c.code == Code.KEY_REFUSED, ~exists().where(*newer)
    return {cause.target: cause.text for cause in standing(conn, *refused)}


def due(conn: Connection) -> list[Cause]:
    return standing(conn, causes.c.look_at <= clock.now())


def take_turn(conn: Connection, cause: Cause, look_at: datetime) -> bool:
    """True for one of the workers that found it due."""
    turn = update(causes).where(cause.row, causes.c.look_at == cause.look_at).values(look_at=look_at)
    return bool(conn.execute(turn).rowcount)


def change(conn: Connection, cause: Cause, **values: Any) -> None:
    conn.execute(update(causes).where(cause.row).values(values))


def close(conn: Connection, cause: Cause) -> None:
    """Forget the cause, unless a run has met it again since it was read. Nothing would restart that run."""
    conn.execute(delete(causes).where(cause.row, causes.c.times_seen == cause.times_seen))
