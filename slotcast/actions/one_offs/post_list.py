"""Listing one-off posts."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, func, null, select

from slotcast import choices
from slotcast.accounts import directory
from slotcast.accounts.reach import Reach
from slotcast.actions.idempotency import Saved
from slotcast.actions.one_offs.posts import find, post_version
from slotcast.choices import Action, Bar, Standing
from slotcast.context import Context
from slotcast.publish import ledger
from slotcast.runs.records import Run
from slotcast.schemas.platforms import Platform
from slotcast.schemas.post import Attached
from slotcast.schemas.views import Advised, Sentence, Time
from slotcast.store.posts import PostRow
from slotcast.store.states import WAITING, WORKING, PubStatus, RunStatus
from slotcast.store.tables import publications, runs
from slotcast.store.tables.one_offs import posts, queued
from slotcast.support.advice import Note
from slotcast.support.counting import batches
from slotcast.support.reasons import Code
from slotcast.views import listings
from slotcast.views.states import State, state_of

Which = Literal["all", "coming", "past"]


class PostState(Advised):
    id: str = Field(description="Also its run's")
    status: RunStatus
    state: State
    actions: list[Action] = Field(description="What you may do with it now. Anything else is refused")
    may_be_out: bool = Field(description="A post of it failed, but may be public all the same")
    reason: Sentence | None
    draft: bool
    out: bool = Field(description="Too late to change")
    scheduled_for: Time | None
    posting_at: Time | None = Field(description="`scheduled_for`, unless it was handed over for another time")
    timezone: str
    slot_of: str | None
    queued: bool = Field(description="Whether `slot_of` is a queue")
    evergreen_days: int | None = Field(description="How long after it goes out it comes back")
    repeat: bool = Field(description="It repeats an evergreen post, and takes only a slot that is left empty")
    accounts: list[str]
    text: str
    replies: list[str] = Field(description="The further posts of a thread")
    text_for: dict[Platform, list[str]] = Field(description="Single platforms' own post or thread")
    idea: str
    first_comment: str
    options: dict[str, Any]
    media: list[str] = Field(description="Media keys")
    reply_media: list[list[str]] = Field(description="The media keys of each reply, as far as any has some")
    alts: list[str] = Field(description="Of `media` and then `reply_media`")
    version: str = Field(
        description="Changes with its words, accounts, options, media and time, and when it is stopped"
    )
    publications: list[listings.Publication]


class SavedPost(PostState):
    notes: list[Sentence]


def list_posts(ctx: Context, which: Which = "all", limit: int | None = None, offset: int = 0) -> list[PostState]:
    """Undated drafts first, then by time; `past` has the latest first. What may yet go out counts as coming."""
    handed_over = select(publications.c.id).where(
        publications.c.run_id == runs.c.id, publications.c.status.in_([PubStatus.SCHEDULED, PubStatus.FAILED])
    )
    coming = runs.c.status.in_([*WORKING, *WAITING, RunStatus.FAILED]) | (
        (runs.c.status == RunStatus.POSTED) & handed_over.exists()
    )
    coming |= runs.c.code.is_not_distinct_from(Code.QUEUE_PAUSED)
    time = func.coalesce(runs.c.scheduled_for, null())  # an expression, or SQLite walks every run in order of time
    order = time.desc().nulls_last() if which == "past" else time.asc().nulls_first()
    with ctx.db.connect() as conn:
        coming |= runs.c.id.in_(ledger.lingering_runs(conn, ctx.owner))
        where = [] if which == "all" else [coming if which == "coming" else ~coming]
        return _described(conn, ctx, [runs.c.owner_id == ctx.owner, *where], order, limit, offset)


def show(ctx: Context, ref: str) -> PostState:
    with ctx.db.connect() as conn:
        Reach(conn, ctx).require_run(id_ := find(conn, ctx.owner, ref).id)
        return _described(conn, ctx, [runs.c.id == id_], runs.c.id, 1, 0)[0]


def by_id(conn: Connection, ctx: Context, ids: Sequence[str]) -> dict[str, PostState]:
    found = (_described(conn, ctx, [runs.c.id.in_(some)], runs.c.id, None, 0) for some in batches(ids))
    return {post.id: post for some in found for post in some}


def show_saved(ctx: Context, saved: Saved) -> SavedPost:
    return SavedPost(**dict(show(ctx, saved.id)), notes=saved.notes)


def account_choices(ctx: Context) -> list[str]:
    with ctx.db.connect() as conn:
        reach = Reach(conn, ctx)
        return [*reach.groups, *(account.name for account in reach.among(directory.load(conn, ctx.owner).accounts))]


def _described(
    conn: Connection,
    ctx: Context,
    where: list[ColumnElement[bool]],
    order: ColumnElement[Any],
    limit: int | None,
    offset: int,
) -> list[PostState]:
    query = select(runs, posts).join(posts, posts.c.id == runs.c.id).where(runs.c.automation_id.is_(None), *where)
    query = query.where(Reach(conn, ctx).runs)
    rows = conn.execute(query.order_by(order, runs.c.created_at, runs.c.id).limit(limit).offset(offset))
    found = [(Run(*row[: len(Run._fields)]), PostRow(*row[len(Run._fields) :])) for row in rows]
    pubs = listings.publications_of(conn, [run.id for run, _ in found])
    standings = choices.standings(conn, ctx, [run for run, _ in found])
    delays = listings.delays(conn, [run for run, _ in found])
    in_queues = batches([row.id for _, row in found if row.slot_of])
    places = {each.id: each for ids in in_queues for each in conn.execute(select(queued).where(queued.c.id.in_(ids)))}
    return [_one(standings[run.id], row, pubs[run.id], delays.get(run.id), places.get(run.id)) for run, row in found]


def _one(
    now: Standing, row: PostRow, pubs: list[listings.Publication], delay: str | None, place: Row[Any] | None
) -> PostState:
    run, content = now.run, now.content
    waits = run.status == RunStatus.ACCEPTED and run.approved_at is not None and not delay
    waits |= run.code == Code.QUEUE_PAUSED and not now.lingers
    reason = delay if run.status in WORKING else run.why and run.why.note
    attached = Attached.model_validate(row.attached if run.media_at else {})
    return PostState(
        id=run.id,
        status=run.status,
        state="planned" if waits else state_of(run.status, {pub.status for pub in pubs}, now.lingers),
        reason=Note(reason, listings.LINGERS) if now.lingers else reason,
        draft=run.approved_at is None,
        out=bool(now.bars & {Bar.OUT, Bar.UNANSWERED}),
        may_be_out=Bar.MAY_BE_OUT in now.bars,
        actions=now.actions,
        scheduled_for=run.scheduled_for,
        posting_at=listings.posting_at(run, pubs),
        timezone=row.timezone,
        slot_of=row.slot_of,
        queued=place is not None,
        evergreen_days=place.evergreen_days if place else None,
        repeat=bool(place and place.rests_until),
        accounts=row.accounts,
        text=listings.sent_instead(pubs, content.text) or content.text,
        replies=content.posts[1:],
        text_for=content.posts_for,
        idea=row.spec.get("idea", ""),
        first_comment=row.spec.get("first_comment", ""),
        options=row.spec.get("options", {}),
        media=attached.keys,
        reply_media=[each.keys for each in attached.replies],
        alts=row.spec.get("alts", []),
        version=post_version(run, row),
        publications=pubs,
    )
