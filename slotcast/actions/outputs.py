"""What a run made: generating one by hand, showing it, and saving its files."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import PurePath
from secrets import token_hex

from pydantic import Field
from sqlalchemy import Connection, insert, literal_column, select

from slotcast import choices
from slotcast.accounts import directory
from slotcast.accounts.reach import Reach
from slotcast.actions import review
from slotcast.actions.idempotency import Saved, keep, once
from slotcast.choices import Action, Bar, Standing
from slotcast.content import library, uses
from slotcast.content.generate import generate
from slotcast.content.model import RunContent, SentBack, content_of, version_of
from slotcast.content.work import Work
from slotcast.context import Context, Role, needs
from slotcast.runs import webhook_events
from slotcast.runs.records import Run, note_each
from slotcast.schemas.look import SlideLook
from slotcast.schemas.parts import Attachment
from slotcast.schemas.platforms import Platform
from slotcast.schemas.post import ORIGINAL
from slotcast.schemas.views import Time, View
from slotcast.store import automations
from slotcast.store.media import run_folder
from slotcast.store.spend import Spend, run_spend
from slotcast.store.states import WAITING, RunStatus
from slotcast.store.tables import runs
from slotcast.store.tables.figures import post_links
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, SlotcastError
from slotcast.views import listings
from slotcast.views.listings import Event, Publication, RunSummary
from slotcast.views.states import State, state_of

BATCH_DIGITS = 10  # the end of an id, which the drafts of one request share
DRAFTS_AT_ONCE = 6


class Version(View):
    version: str
    kept: bool = Field(description="A person edited or approved it")
    slides: list[str]
    posts: list[str]
    caption: str
    title: str | None


class RunWithContent(RunSummary):
    state: State
    posting_at: Time | None = Field(description="`scheduled_for`, unless it was handed over for another time")
    lingers: bool = Field(description="PostFast still has a withdrawn post of it, which may go out")
    actions: list[Action] = Field(description="What you may do with it now. Anything else is refused")
    may_be_out: bool = Field(description="A post of it failed, but may be public all the same")
    version: str = Field(description="Send it back with an edit or approval, so that neither lands on a later one")
    sent_back: SentBack | None = Field(description="A reviewer's comment, until the run is edited or approved")
    slides: list[str]
    posts: list[str]
    posts_for: dict[Platform, list[str]] = Field(description="Single platforms' own post or thread")
    post_files: list[list[Attachment]] = Field(description="For each post, a script's pictures or a reply's media")
    by_hand: bool = Field(description="It is manual, or a thread that not all of its accounts can take")
    caption: str
    title: str | None
    first_comment: str | None
    slide_files: dict[str, list[str]] = Field(description="Media keys by ratio")
    video_files: dict[str, str] = Field(description="A media key by ratio")
    photos: list[list[str]] = Field(description="Image ids for each slide")
    looks: list[SlideLook] = Field(description="Each slide's own settings")
    removed_photos: list[int] = Field(description="Until it is out, the slides (from 1) with a removed photo")
    files_cleared: bool = Field(description="It has waited past keep_media_days; `redraw` brings its files back")
    earlier: list[Version] = Field(description="What `revert` can bring back, the latest first")


class Link(View):
    platform: str
    url: str
    platform_post_id: str | None
    linked_at: Time


class RunDetail(RunWithContent):
    links: list[Link]
    spend: Spend
    events: list[Event]


@needs(Role.WRITER)
@once
def generate_now(ctx: Context, automation_id: str, account: str = "") -> Saved:
    """Make a draft with no date, or with `per_account` one for each account. The id is the first one's.

    A draft's script or hook is used up only if it is approved. One that fails gets a note, unless all do.
    """
    with ctx.db.connect() as conn:
        Reach(conn, ctx).require_automation(automation_id, account)
        automation = automations.get(conn, ctx.owner, automation_id).automation
        known = directory.load(conn, ctx.owner)
    accounts, now = automation.run_accounts_named(account), clock.now()
    batch = token_hex(BATCH_DIGITS // 2)
    drafts = {token_hex(5) + batch: name for name in accounts}
    row = {"owner_id": ctx.owner, "automation_id": automation.id, "kind": automation.kind, "status": RunStatus.DRAFT}
    times = {"created_at": now, "asked_at": now, "media_at": now}

    def made(run_id: str, name: str) -> RunContent:
        platforms = directory.platforms_of(known.resolve(automation.accounts_of(name)))
        seen = automation.for_account(name)
        work = Work(ctx, run_id, seen, platforms, now, True, ctx.db.transaction, lambda conn, content: None, {}, name)
        return generate(work, RunContent())

    # Scripts are quick, and are handed out in the accounts' order.
    threads = ThreadPoolExecutor(1 if automation.content.scripts else DRAFTS_AT_ONCE)
    try:
        making = {run_id: threads.submit(made, run_id, name) for run_id, name in drafts.items()}
        failed = {id_: error for id_, each in making.items() if isinstance(error := each.exception(), SlotcastError)}
        if not (contents := {run_id: each.result() for run_id, each in making.items() if run_id not in failed}):
            raise next(iter(failed.values()))
        first, notes = next(iter(contents)), [f"{drafts[id_]} got no draft. {error}" for id_, error in failed.items()]
        with ctx.db.transaction() as conn:
            keep(conn, ctx, first, lambda: version_of(contents[first]), notes)
            for run_id, content in contents.items():
                own = {"id": run_id, "account": drafts[run_id], "content": content.model_dump(mode="json")}
                conn.execute(insert(runs).values(**own, **row, **times))
            note_each(conn, ctx.owner, list(contents), "Generated by hand.")
            webhook_events.runs_changed(conn, ctx.owner, webhook_events.Event.NEEDS_REVIEW, list(contents))
    finally:
        threads.shutdown(cancel_futures=True)
        _discard_unsaved(ctx, list(drafts))
    return Saved(first, notes)


def _discard_unsaved(ctx: Context, ids: list[str]) -> None:
    """The database is asked, since a commit can succeed and still raise."""
    for run_id in set(ids) - set(ctx.db.values(select(runs.c.id).where(runs.c.id.in_(ids)))):
        ctx.media.delete_folder(run_folder(ctx.owner, run_id))
        with ctx.db.transaction() as conn:
            uses.release(conn, ctx.owner, run_id)


def drafts_with(ctx: Context, first: str) -> list[str]:
    """The ids of the drafts that one request made, from its first."""
    with ctx.db.connect() as conn:
        run = listings.find_run(conn, ctx.owner, first)
        together = select(runs.c.id).filter_by(owner_id=ctx.owner, automation_id=run.automation_id, slot=None)
        together = together.where(runs.c.id.endswith(first[-BATCH_DIGITS:]))
        return list(conn.scalars(together.order_by(runs.c.id != first, runs.c.account)))


def show(ctx: Context, ref: str) -> RunDetail:
    with ctx.db.connect() as conn:
        run = listings.find_run(conn, ctx.owner, ref)
        links = conn.execute(select(post_links).filter_by(run_id=run.id).order_by(post_links.c.linked_at)).all()
        pubs = listings.publications_of(conn, [run.id])[run.id]
        return RunDetail(
            **dict(_described(conn, choices.standing(conn, ctx, run), pubs)),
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
        found = [Run(*row) for row in conn.execute(waiting.where(Reach(conn, ctx).runs).limit(limit).offset(offset))]
        pubs = listings.publications_of(conn, [run.id for run in found])
        return [_described(conn, now, pubs[id_]) for id_, now in choices.standings(conn, ctx, found).items()]


def _described(conn: Connection, now: Standing, pubs: list[Publication]) -> RunWithContent:
    run, content = now.run, now.content
    removed = set() if Bar.OUT in now.bars else library.removed_among(conn, run.owner_id, list(chain(*content.photos)))
    return RunWithContent(
        **run._asdict() | {"account": run.account or None},
        **content.words(),
        **content.model_dump(include={"slide_files", "video_files", "photos", "posts_for", "sent_back"}),
        post_files=content.post_files,
        by_hand=now.by_hand,
        looks=[content.own_look(at) for at in range(len(content.slides))],
        state=state_of(run.status, {pub.status for pub in pubs}, now.lingers, run.code),
        posting_at=listings.posting_at(run, pubs),
        lingers=now.lingers,
        version=version_of(content),
        removed_photos=[number for number, cells in enumerate(content.photos, 1) if removed.intersection(cells)],
        files_cleared=Bar.DRAWN not in now.bars,
        may_be_out=Bar.MAY_BE_OUT in now.bars,
        earlier=[Version(version=version_of(each), kept=each.kept, **each.words()) for each in content.earlier],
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
    for post, own in enumerate(content.post_files, 1):
        files |= {
            f"post-{post}-{at}{PurePath(each.key).suffix}": each.key for at, each in enumerate(own, 1) if each.key
        }
    return files | ({"video.mp4": content.video_files[ORIGINAL]} if ORIGINAL in content.video_files else {})


def export(ctx: Context, ref: str, png: bool = False) -> dict[str, bytes]:
    """The run's slides, video and text, by file name."""
    review.redraw(ctx, ref)
    run = ctx.db.call(listings.find_run, ctx.owner, ref)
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
