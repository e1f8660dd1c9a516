"""What a person is told about a run that waits for them."""

from sqlalchemy import Connection

from slotcast import choices
from slotcast.content.model import content_of, version_of
from slotcast.context import Context
from slotcast.runs import notices
from slotcast.runs.records import Run
from slotcast.schemas.platforms import LIMITS
from slotcast.schemas.zones import load_zone
from slotcast.store.posts import settings_of
from slotcast.store.states import WAITING, RunStatus
from slotcast.store.tables import millis
from slotcast.support.advice import Note
from slotcast.support.errors import PermanentError

HEADINGS = {
    RunStatus.READY_FOR_REVIEW: "Ready for review",
    RunStatus.AWAITING_MANUAL_POST: "Ready for you to post",
    RunStatus.DRAFT: "A thread is ready for you to post",
}


def waiting(conn: Connection, ctx: Context, run: Run) -> None:
    content = content_of(run)
    opening = (content.parts or [""])[0][:280]
    lines = [_heading(run), run.reason, f"“{opening}”", *choices.standing(conn, ctx, run).next_steps]
    notices.remind(conn, ctx, _arrival(run), Note(*lines, sep="\n"), run.id)


def still_open(conn: Connection, ctx: Context, run: Run) -> None:
    text = Note(_still_waiting(run), *choices.standing(conn, ctx, run).next_steps, sep="\n")
    notices.remind(conn, ctx, _nudge(run), text, run.id)


def is_nudge(notice_id: str, run: Run) -> bool:
    return notice_id == notices.notice_id(run.owner_id, _nudge(run))


def was_told(conn: Connection, run: Run) -> bool:
    """Whether the run, as it stands, has a reminder of its own."""
    return notices.exists(conn, notices.notice_id(run.owner_id, _arrival(run)))


def is_current(conn: Connection, notice_id: str, run: Run) -> bool:
    """Whether the run still waits, and no reminder about a later version has taken this one's place."""
    if is_nudge(notice_id, run):
        return run.status == RunStatus.READY_FOR_REVIEW
    latest = notices.notice_id(run.owner_id, _arrival(run))
    return run.status in WAITING and (notice_id == latest or not notices.exists(conn, latest))


def in_full(conn: Connection, ctx: Context, notice_id: str, run: Run) -> str:
    """Every word that would be posted, as the run stands now."""
    content = content_of(run)
    heading = _still_waiting(run) if is_nudge(notice_id, run) else _heading(run)
    slides = "\n".join(f"Slide {number}: {text}" for number, text in enumerate(content.slides, 1))
    total = len(content.posts)
    posts = [f"Post {n} of {total}\n{post}" if total > 1 else post for n, post in enumerate(content.posts, 1)]
    posts += [f"For {LIMITS[platform].name}\n" + "\n\n".join(own) for platform, own in content.posts_for.items()]
    named = {"Title": content.title, "Caption": content.caption, "First comment": content.first_comment}
    extras = [f"{name}\n{text}" for name, text in named.items() if text]
    steps = choices.standing(conn, ctx, run).next_steps
    return Note(heading + _local_time(conn, run), run.reason, slides, *posts, *extras, *steps, sep="\n\n")


def _local_time(conn: Connection, run: Run) -> str:
    try:
        zone = settings_of(conn, run).schedule.timezone
    except PermanentError:  # deleted or damaged, which must not cost the reminder
        return ""
    if run.scheduled_for is None or not (local := run.scheduled_for.astimezone(load_zone(zone))).utcoffset():
        return ""
    return f"\nThat is {local:%a %d %b, %H:%M} in {zone}."


def _heading(run: Run) -> str:
    status = run.status if run.automation_id else RunStatus.READY_FOR_REVIEW
    return f"{HEADINGS[status]}: {run.label}."


def _still_waiting(run: Run) -> str:
    return f"Still waiting for review: {run.label}. Nothing goes out until you approve it."


def _arrival(run: Run) -> str:
    """What tells this reminder from earlier ones. A run that a person had remade counts as new, even if unchanged."""
    return f"{run.status}:{run.id}:{version_of(content_of(run))}:{run.asked_at and millis(run.asked_at)}"


def _nudge(run: Run) -> str:
    return f"still-open:{run.id}"
