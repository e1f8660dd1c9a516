"""What a run made: generating one by hand, showing it, and saving its files."""

from secrets import token_hex

from pydantic import Field
from sqlalchemy import insert, literal_column, select

from slotcast import choices
from slotcast.accounts import directory
from slotcast.actions import review
from slotcast.choices import Action, Bar, Standing
from slotcast.content import uses
from slotcast.content.generate import generate
from slotcast.content.model import RunContent, content_of, version_of
from slotcast.content.spend import Spend, run_spend
from slotcast.content.work import Work
from slotcast.context import Context
from slotcast.runs.records import Run
from slotcast.schemas.post import ORIGINAL
from slotcast.schemas.views import Time, View
from slotcast.store import automations
from slotcast.store.media import run_folder
from slotcast.store.states import WAITING, RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.figures import post_links
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError
from slotcast.views import listings
from slotcast.views.listings import Event, Publication, RunSummary
from slotcast.views.states import State, state_of


class RunWithContent(RunSummary):
    state: State
    actions: list[Action] = Field(description="What you may do with it now. Anything else is refused")
    may_be_out: bool = Field(description="A post of it failed, but may be public all the same")
    version: str = Field(description="Send it back with an edit or approval, so that neither lands on a later one")
    slides: list[str]
    posts: list[str]
    caption: str
    title: str | None
    first_comment: str | None
    slide_files: dict[str, list[str]] = Field(description="Media keys by ratio")
    video_files: dict[str, str] = Field(description="A media key by ratio")
    photos: list[list[str]] = Field(description="Image ids for each slide")
    files_cleared: bool = Field(description="It has waited past keep_media_days; `redraw` brings its files back")


class Link(View):
    platform: str
    url: str
    platform_post_id: str | None
    linked_at: Time


class RunDetail(RunWithContent):
    links: list[Link]
    spend: Spend
    events: list[Event]


def generate_now(ctx: Context, automation_id: str) -> str:
    """Make a draft with no date, and return its id. Its script or hook is used up only if the draft is approved."""
    run_id, now = token_hex(10), clock.now()
    with ctx.db.connect() as conn:
        automation = automations.get(conn, ctx.owner, automation_id).automation
        platforms = directory.platforms_of(directory.load(conn, ctx.owner).resolve(automation.accounts))
    work = Work(ctx, run_id, automation, platforms, now, True, ctx.db.transaction, lambda conn, content: None)
    try:
        content = generate(work, RunContent())
    except BaseException:
        ctx.media.delete_folder(run_folder(ctx.owner, run_id))
        with ctx.db.transaction() as conn:
            uses.release(conn, ctx.owner, run_id)
        raise
    row = {"id": run_id, "owner_id": ctx.owner, "automation_id": automation.id, "kind": automation.kind}
    times = {"created_at": now, "asked_at": now, "media_at": now}
    with ctx.db.transaction() as conn:
        conn.execute(
            insert(runs).values(status=RunStatus.DRAFT, content=content.model_dump(mode="json"), **row, **times)
        )
    return run_id


def show(ctx: Context, ref: str) -> RunDetail:
    with ctx.db.connect() as conn:
        run = listings.find_run(conn, ctx.owner, ref)
        links = conn.execute(select(post_links).filter_by(run_id=run.id).order_by(post_links.c.linked_at)).all()
        return RunDetail(
            **dict(_described(choices.standing(conn, ctx, run), listings.publications_of(conn, [run.id])[run.id])),
            links=list(map(Link.model_validate, links)),
            spend=run_spend(conn, ctx.owner, run.id),
            events=listings.timeline(conn, run),
        )


def review_queue(ctx: Context, limit: int, offset: int = 0) -> list[RunWithContent]:
    """The runs that wait for a person, the earliest slot first and those without a date last."""
    waiting = select(runs).where(runs.c.owner_id == ctx.owner, runs.c.status.in_(WAITING))
    # Ordering by an expression keeps the planner on the status index, away from the whole history.
    waiting = waiting.order_by((runs.c.scheduled_for + literal_column("0")).nulls_last(), runs.c.created_at, runs.c.id)
    with ctx.db.connect() as conn:
        found = [Run(*row) for row in conn.execute(waiting.limit(limit).offset(offset))]
        pubs = listings.publications_of(conn, [run.id for run in found])
        return [_described(now, pubs[id_]) for id_, now in choices.standings(conn, ctx, found).items()]


def _described(now: Standing, pubs: list[Publication]) -> RunWithContent:
    run, content = now.run, now.content
    return RunWithContent(
        **run._asdict() | {"account": run.account or None},
        **content.words(),
        **content.model_dump(include={"slide_files", "video_files", "photos"}),
        state=state_of(run.status, {pub.status for pub in pubs}),
        version=version_of(content),
        files_cleared=Bar.DRAWN not in now.bars,
        may_be_out=Bar.MAY_BE_OUT in now.bars,
        actions=now.actions,
        publications=pubs,
    )


def media_files(content: RunContent | RunWithContent) -> dict[str, str]:
    """Media keys by file name. Shapes after the first go into folders of their own."""
    files: dict[str, str] = {}
    for place, (ratio, keys) in enumerate(content.slide_files.items()):
        folder = f"{ratio.replace(':', 'x')}/" if place else ""
        files |= {f"{folder}slide-{number:02}.jpg": key for number, key in enumerate(keys, 1)}
        if ratio in content.video_files:
            files[f"{folder}video.mp4"] = content.video_files[ratio]
    return files | ({"video.mp4": content.video_files[ORIGINAL]} if ORIGINAL in content.video_files else {})


def export(ctx: Context, ref: str, png: bool = False) -> dict[str, bytes]:
    """The run's slides, video and text, by file name."""
    review.redraw(ctx, ref)
    with ctx.db.connect() as conn:
        run = listings.find_run(conn, ctx.owner, ref)
    content = content_of(run)
    if not content.finished:
        raise ConflictError(Note(f"{run.label} is {run.status} and has no files.", Step.WHY(run.id)))
    files = {name: ctx.media.get(key) for name, key in media_files(content).items()}
    if png:
        from slotcast.render.export import to_png

        files = dict((n[:-3] + "png", to_png(data)) if n.endswith(".jpg") else (n, data) for n, data in files.items())
    texts = {f"post-{number:02}": post for number, post in enumerate(content.posts, 1)}
    texts |= {"caption": content.caption, "title": content.title or "", "first-comment": content.first_comment or ""}
    return files | {f"{name}.txt": f"{text}\n".encode() for name, text in texts.items() if text}
