"""Delivering an event to a webhook: what it says, when it is tried again, and the alert if it stays dead."""

from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import Connection, Row, func, literal, select, text, update

from slotcast import choices
from slotcast.content.model import RunContent
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.providers import webhooks as wire
from slotcast.providers.fetch import FetchError
from slotcast.publish import ledger
from slotcast.runs import notices
from slotcast.runs.records import Run
from slotcast.runs.webhook_events import JOB_TYPE, Event
from slotcast.schemas.platforms import platform_of
from slotcast.schemas.views import Time, View
from slotcast.store import vault
from slotcast.store.database import storable
from slotcast.store.states import JobStatus
from slotcast.store.tables import OPEN_JOB, Instant, jobs, runs, sends
from slotcast.store.tables.alerts import webhooks
from slotcast.store.tables.direct import direct_posts
from slotcast.store.tables.figures import post_links
from slotcast.support import clock, secrets
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError, WaitError
from slotcast.support.reasons import Code

FIRST_WAIT, LONGEST_WAIT = timedelta(seconds=30), timedelta(hours=4)
ALERT_AFTER = timedelta(hours=1)
GIVE_UP_AFTER = timedelta(days=3)
GIVE_WAY, GIVE_WAY_FOR = timedelta(seconds=10), timedelta(minutes=2)  # to direct posts that are this near their time


class Post(View):
    """Every event has every key, so that a receiver can be set up from any one of them."""

    run_id: str
    automation_id: str | None = None
    account: str | None = None  # if there is only one
    platform: str | None = None
    accounts: list[str]
    text: str
    parts: list[str]  # the posts of a thread, or the words on the slides
    link: str | None = None
    platform_post_id: str | None = None
    scheduled_for: Time | None = None
    published_at: Time | None = None
    reason_code: str | None = None
    reason: str | None = None
    dashboard_url: str | None = None


class Message(View):
    type: str
    timestamp: Time
    data: Post


def vault_names(webhook_id: str) -> tuple[str, str]:
    return f"URL of webhook {webhook_id}", f"secret of webhook {webhook_id}"


def deliver(ctx: Context, job_id: str) -> None:
    with ctx.db.connect() as conn:
        job, now = queue.find(conn, job_id), clock.now()
        hook = job and conn.execute(select(webhooks).filter_by(owner_id=ctx.owner, id=job.subject)).first()
        if not (job and hook):
            return
        age = now - job.created_at
        if age < GIVE_WAY_FOR and _posts_are_leaving(conn, now):
            raise WaitError("Posts that are due go first.", GIVE_WAY.total_seconds())
        message = Message(type=job.payload["event"], timestamp=job.created_at, data=_post(conn, ctx, job.payload))
    try:
        send(ctx, hook, f"msg_{job.id}", message)
    except FetchError as error:
        _alert_if_dead(ctx, hook, error, giving_up=age > GIVE_UP_AFTER)
        failure = f"The webhook {hook.name} did not take it: {error}."
        if age > GIVE_UP_AFTER:
            raise PermanentError(f"Gave up after {GIVE_UP_AFTER.days} days. {failure}") from None
        raise WaitError(failure, min(max(age, FIRST_WAIT), LONGEST_WAIT).total_seconds()) from None


def send(ctx: Context, hook: Row[Any], message_id: str, message: Message) -> None:
    """Make one try, and note how it went. A webhook that works again gets at once what it has missed."""
    with ctx.db.connect() as conn:
        url, secret = (vault.get(conn, ctx.keyring, ctx.owner, name) for name in vault_names(hook.id))
    if not (url and secret):
        raise PermanentError(f"The webhook {hook.name} has just been removed.")
    secrets.register(secret)
    noted = update(webhooks).filter_by(owner_id=ctx.owner, id=hook.id)
    private = ctx.settings.slotcast_allow_private_urls
    try:
        wire.send(url, secret, message_id, message.model_dump_json(), allow_private=private)
    except FetchError as error:
        since = func.coalesce(webhooks.c.failing_since, literal(clock.now(), Instant))
        ctx.db.write(noted.values(fault=storable(str(error)), failing_since=since))
        raise
    ctx.db.write(noted.values(fault=None, failing_since=None, delivered_at=clock.now()))
    if hook.failing_since:
        waiting = update(jobs).where(text(OPEN_JOB)).filter_by(owner_id=ctx.owner, type=JOB_TYPE, subject=hook.id)
        ctx.db.write(waiting.filter_by(status=JobStatus.QUEUED).values(available_at=clock.now()))


def example(ctx: Context) -> Message:
    now, account = clock.now(), "bluesky:@example"
    post = Post(
        run_id="example",
        automation_id="example",
        account=account,
        platform=platform_of(account),
        accounts=[account],
        text="A test from Slotcast.",
        parts=["A test from Slotcast."],
        link="https://example.com/post",
        platform_post_id="example",
        scheduled_for=now,
        published_at=now,
        dashboard_url=_on_dashboard(ctx, "/"),
    )
    return Message(type="webhook.test", timestamp=now, data=post)


def _posts_are_leaving(conn: Connection, now: datetime) -> bool:
    near = direct_posts.c.leave_at.between(now - GIVE_WAY, now + GIVE_WAY)
    return conn.scalar(select(direct_posts.c.send_id).where(near).limit(1)) is not None


def _alert_if_dead(ctx: Context, hook: Row[Any], error: FetchError, giving_up: bool) -> None:
    """One alert for an outage, and one a day while events are lost."""
    named = f"The webhook {hook.name} ({hook.id})"
    if giving_up:
        incident = f"lost:{clock.today()}"
        said = Note(f"{named} has lost an event after {GIVE_UP_AFTER.days} days of tries: {error}.", Step.DEAD_JOBS())
    elif hook.failing_since and clock.now() >= hook.failing_since + ALERT_AFTER:
        incident = clock.iso(hook.failing_since)
        tries = f"Slotcast tries each event for {GIVE_UP_AFTER.days} days. Posting goes on as usual."
        said = Note(f"{named} has taken nothing since {clock.show(hook.failing_since)}: {error}.", tries)
    else:
        return
    with ctx.db.transaction() as conn:
        notices.alert(conn, ctx, f"webhook:{hook.id}:{incident}", Note(said, Step.WEBHOOKS()))


def _post(conn: Connection, ctx: Context, facts: dict[str, Any]) -> Post:
    """The event's own facts, with the words and the link as they are known now."""
    run_id, accounts, content, more = facts["runId"], facts.get("accounts", []), RunContent(), {}
    if row := conn.execute(select(runs).filter_by(id=run_id, owner_id=ctx.owner)).first():  # unless it was deleted
        now = choices.standing(conn, ctx, Run(*row))
        accounts, content = accounts or [each.name for each in now.targets or ()], now.content
        more = {"automation_id": row.automation_id, "scheduled_for": row.scheduled_for}
    account = accounts[0] if len(accounts) == 1 else None
    platform = platform_of(account or "")
    texts = content.texts_for(platform)
    pubs = ledger.publications_of(conn, run_id) if facts["event"] == Event.PUBLISHED else []
    if pub := next((each for each in pubs if each.account == account), None):
        pasted = select(post_links.c.url).filter_by(run_id=run_id, platform=platform or "")
        if pub.code == Code.WITHDRAWN_TOO_LATE:  # what went out may be an earlier version
            sent = conn.scalar(select(sends.c.text).filter_by(publication_id=pub.id, post_id=pub.post_id))
            texts = [sent or texts[0], *texts[1:]]
        more |= {"link": pub.url or conn.scalar(pasted)}
        more |= {"platform_post_id": pub.platform_post_id, "published_at": pub.published_at}
    return Post(
        run_id=run_id,
        account=account,
        platform=platform,
        accounts=accounts,
        text=texts[0],
        parts=content.slides or [each for each in texts if each],
        reason_code=facts["code"],
        reason=facts["reason"],
        dashboard_url=_on_dashboard(ctx, f"/runs/{run_id}"),
        **more,
    )


def _on_dashboard(ctx: Context, path: str) -> str | None:
    root = ctx.settings.slotcast_public_url
    return root.rstrip("/") + path if root else None
