"""Alerts, reminders and digests. Each is stored with its delivery job, in the transaction that causes it."""

from datetime import date
from hashlib import sha256
from typing import Any

from sqlalchemy import Connection, Row, select

from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.store.database import storable, upsert
from slotcast.store.tables import notices
from slotcast.support import clock
from slotcast.support.advice import Note, Step, advice_in

JOB_TYPES = {
    "alert": "send-alert",
    "reminder": "send-reminder",
    "digest": "send-digest",
    "email": "send-email",  # any of those three, by the second channel
    "backlog": "send-backlog",  # whatever one channel could not take when it was due
    "answer": "send-answer",  # to a press of a button
    "plan": "send-plan",  # the posts of a planned week, to Telegram
    "webhook": "send-webhook",
}


def notice_id(owner: str, incident: str) -> str:
    return sha256(f"{owner}\n{incident}".encode()).hexdigest()[:20]


def alert(conn: Connection, ctx: Context, incident: str, text: str, run_id: str | None = None) -> bool:
    """Tell the owner that something is wrong. Returns False, and says nothing, for an incident already told."""
    return _add(conn, ctx, "alert", incident, text, run_id)


def remind(conn: Connection, ctx: Context, incident: str, text: str, run_id: str | None) -> bool:
    return _add(conn, ctx, "reminder", incident, text, run_id)


def digest(conn: Connection, ctx: Context, day: date, text: str) -> bool:
    return _add(conn, ctx, "digest", f"digest:{day}", text, None)


def text_of(notice: Row[Any]) -> Note:
    return Note(notice.text, *(Step[code.upper()](*target) for code, *target in notice.advice or ()))


def exists(conn: Connection, id_: str) -> bool:
    return conn.scalar(select(notices.c.id).where(notices.c.id == id_)) is not None


def job_key(kind: str, subject: str) -> str:
    return f"{kind}:{subject}"


def add_job(conn: Connection, ctx: Context, kind: str, subject: str, payload: dict[str, Any]) -> None:
    job = queue.new_job(ctx.owner, JOB_TYPES[kind], job_key(kind, subject), payload, subject, queue.URGENT, clock.now())
    queue.enqueue(conn, [job], ctx.functions.worker.max_attempts)


def _add(conn: Connection, ctx: Context, kind: str, incident: str, text: str, run_id: str | None) -> bool:
    id_, now = notice_id(ctx.owner, incident), clock.now()
    row = {"id": id_, "owner_id": ctx.owner, "kind": kind, "run_id": run_id, "text": storable(text), "created_at": now}
    new = upsert(conn, notices).values(**row, advice=[[each.code, *each.target] for each in advice_in(text)])
    if not conn.scalar(new.on_conflict_do_nothing().returning(notices.c.id)):
        return False
    add_job(conn, ctx, kind, id_, {"noticeId": id_})
    return True
