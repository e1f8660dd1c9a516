"""What a person is told about a run that waits for them."""

from sqlalchemy import Connection

from slotcast.actions.change import content_of
from slotcast.content.model import RunContent, digest
from slotcast.context import Context
from slotcast.runs import notices
from slotcast.runs.records import Run

HEADINGS = {
    "ready_for_review": "Ready for review",
    "awaiting_manual_post": "Ready for you to post",
    "draft": "A thread is ready for you to post",
}


def version_of(content: RunContent) -> str:
    """Names what a person saw, so that an approval cannot land on a later version."""
    return digest([content.words(), content.photos, content.basis])[:8]


def next_step(run: Run) -> str:
    content = content_of(run)
    if len(content.posts) > 1:
        return f"PostFast cannot post threads. `slotcast runs show {run.id}` prints it, ready to copy."
    approve = f"`slotcast runs approve {run.id} --version {version_of(content)}`"
    if run.status == "awaiting_manual_post":
        return f"`slotcast runs show {run.id} --out DIR` saves it for you to post; {approve} posts it through PostFast."
    return f"See it with `slotcast runs show {run.id}`, then {approve} or `slotcast runs reject {run.id}`."


def waiting(conn: Connection, ctx: Context, run: Run) -> None:
    content = content_of(run)
    opening = (content.parts or [""])[0][:280]
    lines = [f"{HEADINGS[run.status]}: {run.label}.", run.reason, f"“{opening}”", next_step(run)]
    incident = f"{run.status}:{run.id}:{version_of(content)}"
    notices.remind(conn, ctx, incident, "\n".join(filter(None, lines)), run.id)


def still_open(conn: Connection, ctx: Context, run: Run) -> None:
    text = f"Still waiting for review: {run.label}. Nothing goes out until you approve it.\n{next_step(run)}"
    notices.remind(conn, ctx, f"still-open:{run.id}", text, run.id)
