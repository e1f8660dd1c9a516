"""The daily digest: what went out, what failed and what is waiting."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from sqlalchemy import Connection, Select, case, delete, func, literal, select, union_all, update

from slotcast.context import Context
from slotcast.notify import channels
from slotcast.runs import notices
from slotcast.schemas.spellings import read_time, read_zone
from slotcast.schemas.zones import load_zone
from slotcast.store.database import put
from slotcast.store.states import WAITING, PubStatus, RunStatus
from slotcast.store.tables import publications, runs
from slotcast.store.tables.alerts import digests
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, Problem

DAY = timedelta(days=1)
LINES = 6  # of each section; with the width, they keep the text within what a notice holds
WIDTH = 145
WAITS_FOR = {
    RunStatus.READY_FOR_REVIEW: "to review",
    RunStatus.AWAITING_MANUAL_POST: "to post by hand",
    RunStatus.DRAFT: "to post by hand",
}


def turn_on(ctx: Context, at: str, timezone: str) -> list[str]:
    values: dict[str, Any] = {}
    problems = []
    for name, read, typed in (("at", read_time, at), ("timezone", read_zone, timezone)):
        try:
            values[name] = read(typed)
        except ValueError as error:
            problems.append(Problem(name, str(error)))
    if problems:
        raise InputError(problems)
    values["next_at"] = _next(values["at"], load_zone(values["timezone"]), clock.now())[1]
    ctx.db.call(put, digests, {"owner_id": ctx.owner}, values)
    return describe(ctx)


def turn_off(ctx: Context) -> list[str]:
    ctx.db.write(delete(digests).filter_by(owner_id=ctx.owner))
    return describe(ctx)


def describe(ctx: Context) -> list[str]:
    with ctx.db.connect() as conn:
        row = conn.execute(select(digests).filter_by(owner_id=ctx.owner)).first()
    if not row:
        return ["The daily digest is off."]
    unheard = (
        []
        if channels.in_use(ctx)
        else [Note("Neither Telegram nor e-mail is set up, so it is only listed with the alerts.", Step.ALERTS())]
    )
    return [f"The digest comes once a day, at {row.at} {row.timezone}.", *unheard]


def send_if_due(ctx: Context) -> None:
    """After an outage, one digest covers all the days missed."""
    with ctx.db.transaction() as conn:
        row, now = conn.execute(select(digests).filter_by(owner_id=ctx.owner).with_for_update()).first(), clock.now()
        if not row or row.next_at > now:
            return
        zone = load_zone(row.timezone)
        next_day, next_at = _next(row.at, zone, now)
        text = _report(conn, ctx.owner, row.sent_at or row.next_at - DAY, now, zone)
        sent_at = now if notices.digest(conn, ctx, next_day - DAY, text) else row.sent_at
        conn.execute(update(digests).filter_by(owner_id=ctx.owner).values(next_at=next_at, sent_at=sent_at))


def rewind(conn: Connection, now: datetime) -> None:
    """The clock went back, so the next digest is due sooner than it seemed."""
    for row in conn.execute(select(digests)).all():
        next_at = min(row.next_at, _next(row.at, load_zone(row.timezone), now)[1])
        sent_at = row.sent_at if row.sent_at and row.sent_at <= now else None
        conn.execute(update(digests).filter_by(owner_id=row.owner_id).values(next_at=next_at, sent_at=sent_at))


def _next(at: str, zone: ZoneInfo, after: datetime) -> tuple[date, datetime]:
    day = after.astimezone(zone).date()
    while (instant := datetime.combine(day, time.fromisoformat(at), zone).astimezone(UTC)) <= after:
        day += DAY
    return day, instant


def _report(conn: Connection, owner: str, since: datetime, now: datetime, zone: ZoneInfo) -> str:
    pub, name = publications.c, func.coalesce(runs.c.automation_id, "one-off post")
    when = func.coalesce(pub.scheduled_at, pub.published_at, runs.c.scheduled_for)
    posts = select(when.label("at"), (name + " to " + pub.account).label("what"))
    posts = posts.join_from(publications, runs, runs.c.id == pub.run_id)
    posts = posts.where(pub.owner_id == owner, when > since, when <= now)
    dated = select(runs.c.scheduled_for.label("at"), name.label("what")).where(runs.c.owner_id == owner)

    unconfirmed = case((pub.status == PubStatus.PUBLISHED, literal("")), else_=literal("not confirmed yet"))
    out = posts.add_columns(unconfirmed).where(pub.status.in_([PubStatus.PUBLISHED, PubStatus.SCHEDULED]))
    refused = select(pub.id).where(pub.run_id == runs.c.id, pub.status == PubStatus.FAILED).exists()
    stopped = dated.add_columns(func.coalesce(runs.c.reason, runs.c.status)).where(
        runs.c.status.in_([RunStatus.FAILED, RunStatus.MISSED]),
        runs.c.scheduled_for > since,
        runs.c.scheduled_for <= now,
        ~refused,
    )
    failed = select(union_all(posts.add_columns(pub.reason).where(pub.status == PubStatus.FAILED), stopped).subquery())
    waiting = dated.add_columns(case(WAITS_FOR, value=runs.c.status))
    waiting = waiting.where(runs.c.status.in_(WAITING), runs.c.scheduled_for.is_not(None))

    sections = {"Went out": out, "Failed": failed, "Waiting for you": waiting}
    heading = f"Daily digest, since {since.astimezone(zone):%a %d %b %H:%M} ({zone.key})"
    return "\n\n".join([heading, *(_section(conn, title, query, zone) for title, query in sections.items())])


def _section(conn: Connection, title: str, query: Select[Any], zone: ZoneInfo) -> str:
    """The count, and the latest few of a query's (time, what, remark) rows."""
    found = query.subquery()
    total = conn.scalar(select(func.count()).select_from(found)) or 0
    lines = [f"{title}: {total or 'nothing'}"]
    for at, what, remark in conn.execute(select(found).order_by(found.c.at.desc(), found.c.what).limit(LINES)):
        line = f"• {at.astimezone(zone):%d %b %H:%M} {what}" + (f": {' '.join(remark.split())}" if remark else "")
        lines.append(line if len(line) <= WIDTH else line[: WIDTH - 1] + "…")
    return "\n".join([*lines, *([f"… and {total - LINES} more."] if total > LINES else [])])
