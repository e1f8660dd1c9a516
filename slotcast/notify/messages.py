"""What a notice says when it is sent: alone, or in a flood together with others."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection, Row, func, select, update

from slotcast.content.model import content_of
from slotcast.context import Context
from slotcast.notify import reminders
from slotcast.runs import records
from slotcast.runs.notices import text_of
from slotcast.runs.records import Run
from slotcast.store.tables import notices, owners
from slotcast.support import clock
from slotcast.support.advice import Note, Step, links_in, with_commands
from slotcast.support.errors import WaitError

FLOOD = {"alert": 5, "reminder": 20}  # more than this many within the window go as one summary
FLOOD_WINDOW = timedelta(minutes=10)
SUMMARY_GAP = timedelta(minutes=1)
SUMMARY_LINES = 10
LATE = timedelta(hours=1)  # a message that comes later than this says when it was due


class Message(NamedTuple):
    carriers: list[str]  # the notice that carries it, or all those that one summary stands for
    notices: Sequence[Row[Any]]
    text: str
    run: Run | None = None  # set when it asks for a decision
    with_slides: bool = False

    @property
    def id(self) -> str:
        return self.carriers[-1]

    @property
    def created_at(self) -> datetime:
        return cast(datetime, self.notices[-1].created_at)

    @property
    def slide_keys(self) -> list[str]:
        shapes = content_of(self.run).slide_files.values() if self.run and self.with_slides else ()
        return next(iter(shapes), [])


def compose(ctx: Context, notice_id: str) -> Message | None:
    """None if another notice carries this one, or if there is nothing left to say."""
    with ctx.db.transaction() as conn:
        carried = _take(conn, ctx.owner, notice_id)
    with ctx.db.connect() as conn:
        about = [
            (row, records.read(conn, row.run_id) if row.kind == "reminder" and row.run_id else None) for row in carried
        ]
        current = [(row, run) for row, run in about if not run or reminders.is_current(conn, row.id, run)]
    if not current:
        return None
    (last, run), batch = current[-1], [row for row, _ in current]
    if len(batch) > 1:
        return Message([notice_id], batch, linked(ctx, _summary(batch), None))
    with ctx.db.connect() as conn:
        text = linked(ctx, reminders.in_full(conn, ctx, last.id, run) if run else text_of(last), last.run_id)
    return Message([notice_id], batch, text, run, bool(run and not reminders.is_nudge(last.id, run)))


def catch_up(ctx: Context, kept: Sequence[str]) -> list[Message]:
    """What is still worth saying of the notices that a channel could not take: a few in full, many as a summary."""
    by_kind: dict[str, list[Message]] = defaultdict(list)
    for message in filter(None, (compose(ctx, notice_id) for notice_id in kept)):
        by_kind[message.notices[0].kind].append(message)
    found = []
    for kind, messages in sorted(by_kind.items()):
        if kind == "digest":
            found.append(_dated(messages[-1]))
        elif len(messages) <= FLOOD[kind]:
            found += map(_dated, messages)
        else:
            found.append(_merged(ctx, messages))
    return found


def _dated(message: Message) -> Message:
    """A reminder is worded as its run stands now, so it needs no date."""
    if message.run or clock.now() < message.created_at + LATE:
        return message
    return message._replace(
        text=f"{message.text}\n\nThis is from {clock.show(message.created_at)}; it could not be sent then."
    )


def _merged(ctx: Context, messages: Sequence[Message]) -> Message:
    batch = sorted((row for message in messages for row in message.notices), key=lambda row: row.created_at)
    late = f" that could not be sent since {clock.show(batch[0].created_at)}, the newest first"
    return Message([message.id for message in messages], batch, linked(ctx, _summary(batch[::-1], late), None))


def linked(ctx: Context, text: str, run_id: str | None) -> str:
    """With links to the dashboard where that has an address, and otherwise with commands."""
    if not (root := (ctx.settings.slotcast_public_url or "").rstrip("/")):
        return with_commands(text)
    labels = {advice.path: f"{advice.label}: " for advice in links_in(text)}
    if run_id or not labels:
        labels[f"/runs/{run_id}" if run_id else "/"] = ""
    return "\n".join([text, *(label + root + path for path, label in labels.items())])


def _take(conn: Connection, owner: str, notice_id: str) -> Sequence[Row[Any]]:
    """The notices that this one carries. The choice is stored, so every retry and every channel sends the same."""
    conn.execute(select(owners.c.id).where(owners.c.id == owner).with_for_update())
    notice = conn.execute(select(notices).where(notices.c.id == notice_id, notices.c.owner_id == owner)).first()
    if notice is None:
        return []
    alike = (notices.c.owner_id == owner) & (notices.c.kind == notice.kind)
    alike &= notices.c.created_at >= notice.created_at - FLOOD_WINDOW
    if notice.carrier is None:
        count, last_sent = conn.execute(select(func.count(), func.max(notices.c.sent_at)).where(alike)).one()
        flood, now = count > FLOOD.get(notice.kind, count), clock.now()
        if flood and last_sent and now < last_sent + SUMMARY_GAP:
            raise WaitError("Collecting a summary.", (last_sent + SUMMARY_GAP - now).total_seconds())
        chosen = alike & notices.c.carrier.is_(None) if flood else notices.c.id == notice_id
        conn.execute(update(notices).where(chosen).values(carrier=notice_id))
    carried = select(notices).where(alike, notices.c.carrier == notice_id)
    return conn.execute(carried.order_by(notices.c.created_at)).all()


def _summary(batch: Sequence[Row[Any]], remark: str = "") -> str:
    lines = [f"• {' '.join(row.text.split())[:300]}" for row in batch[:SUMMARY_LINES]]
    more = [f"… and {len(batch) - SUMMARY_LINES} more."] if len(batch) > SUMMARY_LINES else []
    return Note(f"{len(batch)} {batch[0].kind}s from Slotcast{remark}:", *lines, *more, Step.ALERTS(), sep="\n")
