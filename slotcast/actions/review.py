"""Changing a run that is not out yet: its words, its photos, or all of it."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, select

from slotcast import choices
from slotcast.accounts import directory
from slotcast.actions import decisions
from slotcast.choices import Action, Standing
from slotcast.content import library, uses
from slotcast.content.generate import generate
from slotcast.content.model import RunContent, content_of, version_of
from slotcast.content.postable import Outlet
from slotcast.content.revise import (
    in_place_of,
    revised,
    suits,
    with_comment,
    with_look,
    with_own_wording,
    with_photo,
    with_text,
    without_copy,
)
from slotcast.content.threads import stays_draft
from slotcast.content.work import Work
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.withdrawals import changing
from slotcast.notify import reminders
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import Platform, platform_named, title_faults
from slotcast.schemas.post import OneOff
from slotcast.schemas.views import Advised, Notes, Sentence
from slotcast.store.posts import settings_of
from slotcast.store.states import WAITING, WORKING, RunStatus
from slotcast.store.tables import images
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, PermanentError, Problem, WaitError
from slotcast.support.reasons import Code, Reason
from slotcast.views import listings

BY_A_WRITER = "A writer has edited it."
REGENERATED = "You asked for a new version, so it waits for your approval."
EDITED = Reason(Code.EDITED, "A person changed the post.")
VIDEO_SECONDS = 120


@dataclass(frozen=True)
class RunEdit:
    """What to change; None leaves a part alone. Slides and cells count from 0."""

    caption: str | None = None
    title: str | None = None
    posts: Sequence[str] | None = None
    slides: Mapping[int, str] = field(default_factory=dict)
    photos: Mapping[tuple[int, int], str] = field(default_factory=dict)  # (slide, cell) -> image id
    looks: Mapping[int, Mapping[str, object]] = field(default_factory=dict)  # slide -> the settings that change
    base: str | None = None  # an earlier version to start from, in place of the present one
    posts_for: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by platform; no words take its own back


class Outcome(Advised):
    id: str
    ok: bool
    message: Sentence


@needs(Role.WRITER)
def edit(ctx: Context, ref: str, wanted: RunEdit, version: str | None = None) -> Notes:
    return Notes(notes=_replace(ctx, ref, Action.EDIT, wanted, version))


@needs(Role.WRITER)
def revert(ctx: Context, ref: str, to: str | None = None, version: str | None = None) -> Notes:
    """Go back to an earlier version, by default the last. The present one becomes an earlier version in its turn."""
    return Notes(notes=_replace(ctx, ref, Action.REVERT, RunEdit(base=to or ""), version))


def _replace(ctx: Context, ref: str, action: Action, wanted: RunEdit, version: str | None) -> list[str]:
    """Check and draw the new version first, and save it only if the run has not changed meanwhile."""
    with ctx.db.connect() as conn:
        run = listings.find_run(conn, ctx.owner, ref)
        choices.standing(conn, ctx, run).require(action)
        decisions.require_version(run, version)
        job = _work_on(conn, ctx, run)
        _require_images(conn, ctx.owner, set(wanted.photos.values()))
    before = content_of(run)
    base = before if wanted.base is None else _earlier(before, wanted.base, job.automation)
    content = _edited(revised(base, job.automation), wanted)
    for name, posts in wanted.posts_for.items():
        content = with_own_wording(content, _platform(name, [*job.platforms, *content.posts_for]), posts)
    if any(before.reply_media) and len(content.posts) != len(before.posts):
        fix = Note("its replies have media, so add or remove posts where you wrote it.", Step.EDIT_POST(run.id))
        raise InputError([Problem("posts", fix)])
    if content == before:
        return ["Nothing changed."]
    if problems := list(dict.fromkeys(_limit_problems(job, content))):
        raise InputError(problems)
    content = _drawn(job, content.but(kept=True), wanted)
    with changing(ctx) as change:
        now = decisions.lock_run(change, run.id)
        now.require(action)
        # Going back need not wait for the worker, which may be saving the steps of a new version meanwhile.
        decisions.require_version(now.run, version if action == Action.REVERT else version_of(before))
        if base is not before:
            _take_source(change, now.run, job.automation, content)
        library.mark_used(change.conn, ctx.owner, list(wanted.photos.values()) if run.slot else [])
        _save(change, now, in_place_of(now.content, content))
    return [f"Saved {run.label} as version {version_of(content)}.", *change.notes]


def _platform(name: str, known: Sequence[Platform]) -> Platform:
    if (platform := platform_named(name)) and platform in known:
        return platform
    own = ", ".join(dict.fromkeys(known)) or "none"
    raise InputError([Problem("posts_for", f"{name[:40]!r} is not one of this post's platforms, which are: {own}")])


def _earlier(content: RunContent, version: str, automation: Automation) -> RunContent:
    found = next((each for each in content.earlier if version in {version_of(each), ""}), None)
    if found is None:
        known = ", ".join(map(version_of, content.earlier)) or "none"
        raise InputError([Problem("version", f"is not one of the post's earlier versions, which are: {known}")])
    if not suits(found, automation):
        raise ConflictError(f"That version does not suit a {automation.kind} automation. Copy its words instead.")
    if isinstance(automation, OneOff):  # its files and first comment are changed with the post itself
        found = (content if content.parts else found).but(posts=found.posts, posts_for=found.posts_for)
    of_the_run = {name: getattr(content, name) for name in ("review_reasons", "sent_back", "passed_over")}
    return found.but(kept=True, **of_the_run)


def _take_source(change: Change, run: Run, automation: Automation, content: RunContent) -> None:
    """Swap the run's script or hook for that of an earlier version."""
    holder = change.conn, run.owner_id, run.id, automation, content, run.slot or clock.now()
    uses.release(change.conn, run.owner_id, run.id)
    if not (run.slot or run.approved_at):
        uses.reserve(*holder, draft=True)
    elif not uses.reclaim(*holder):
        raise ConflictError("Another post has used that version's script or hook since. Copy its words instead.")


def _save(change: Change, now: Standing, content: RunContent) -> None:
    """A post that was going out still does, with the new words. Any other stays as it stands."""
    conn, run = change.conn, now.run
    records.note(conn, run, "Edited by a person.")
    if wish := now.content.sent_back:
        content = with_comment(content, None, wish.answered.text)
    if not change.ctx.actor.may(Role.REVIEWER):  # or auto mode would post it, once anything restarted the run
        content = content.but(review_reasons=list(dict.fromkeys([*content.review_reasons, BY_A_WRITER])))
    run = records.change(conn, run, content=content.model_dump(mode="json"), media_at=clock.now())
    if wish and run.status in WAITING:
        run = records.move(conn, run, run.status, wish.answered)
        reminders.waiting(conn, change.ctx, run)
    if now.going:
        change.withdraw(run, now.pubs, EDITED)
    if stays_draft(content, now.targets or ()):
        work.stop(conn, run)
        records.move(conn, run, RunStatus.DRAFT, run.why if run.status in WAITING else None, approved_at=None)
    elif now.going:
        work.start(conn, change.ctx, run, "Sending the new version.", approved_at=clock.now(), asked_at=clock.now())
    elif run.status in WORKING:
        work.start(conn, change.ctx, run, "Going back to an earlier version.")


@needs(Role.WRITER)
def regenerate(ctx: Context, ref: str, version: str | None = None) -> Notes:
    """Have the worker make it afresh, from another script or hook if there is one."""
    with changing(ctx) as change:
        now = decisions.lock_run(change, ref)
        if already := now.require(Action.REGENERATE):
            return Notes(notes=already)
        run, automation = now.run, settings_of(change.conn, now.run)
        decisions.require_version(run, version)
        unseen = [REGENERATED] if automation.posting_mode == "auto" and run.slot else []
        content = without_copy(content_of(run)).but(review_reasons=unseen).model_dump(mode="json")
        change.withdraw(run, now.pubs, EDITED)
        work.start(change.conn, ctx, run, "Regenerating.", content=content, approved_at=None, asked_at=clock.now())
    undo = now.content.parts and ctx.actor.may(Role.REVIEWER) and Step.REVERT(run.id, version_of(now.content))
    return Notes.of(Note(f"Regenerating {run.label}.", undo), *change.notes)


def redraw(ctx: Context, ref: str) -> Notes:
    """Bring back the pictures of a run whose files were cleared. Its version stays the same."""
    with ctx.db.connect() as conn:
        run = listings.find_run(conn, ctx.owner, ref)
        if already := choices.standing(conn, ctx, run).require(Action.REDRAW):
            return Notes(notes=already)
        job = _work_on(conn, ctx, run)
    content = _generated(job, before := content_of(run))
    with records.locked(ctx, run.id) as (conn, run):
        if content_of(run) == before:
            records.change(conn, run, content=content.model_dump(mode="json"), media_at=clock.now())
    return Notes.of(f"Drew {run.label} again.")


@needs(Role.REVIEWER)
def approve_many(ctx: Context, versions: Mapping[str, str | None]) -> list[Outcome]:
    """Each run is approved by itself, so one refusal holds up no other."""
    outcomes = []
    for ref, version in versions.items():
        try:
            outcomes.append(Outcome(id=ref, ok=True, message=Note(*decisions.approve(ctx, ref, version).notes)))
        except PermanentError as error:
            outcomes.append(Outcome(id=ref, ok=False, message=str(error)))
    return outcomes


def _work_on(conn: Connection, ctx: Context, run: Run) -> Work:
    """Work that saves nothing by itself."""
    automation = settings_of(conn, run)
    targets = directory.load(conn, run.owner_id).resolve(automation.accounts_of(run.account))
    platforms, limits, when = directory.platforms_of(targets), directory.own_limits(targets), run.slot or clock.now()
    return Work(ctx, run.id, automation, platforms, when, True, ctx.db.transaction, lambda *_: None, limits)


def _require_images(conn: Connection, owner: str, ids: set[str]) -> None:
    usable = select(images.c.id).where(images.c.owner_id == owner, images.c.collection.is_not(None))
    if missing := ids - set(conn.scalars(usable.where(images.c.id.in_(ids)))):
        raise InputError(Problem("image", f"no collection has an image with the id {id_!r}") for id_ in sorted(missing))


def _edited(content: RunContent, wanted: RunEdit) -> RunContent:
    if not content.parts:
        raise ConflictError("Its automation no longer has this script or topic. Regenerate it instead.")
    if not wanted.slides.keys() <= set(range(len(content.slides))):
        raise InputError([Problem("slides", f"no such slide; the run has {len(content.slides)}")])
    slides = [wanted.slides.get(at, text) for at, text in enumerate(content.slides)] if wanted.slides else None
    if any(part is not None for part in (slides, wanted.caption, wanted.title, wanted.posts)):
        content = with_text(content, slides=slides, caption=wanted.caption, title=wanted.title, posts=wanted.posts)
    for (slide, cell), image in wanted.photos.items():
        content = with_photo(content, slide, image, cell)
    for slide, changes in wanted.looks.items():
        content = with_look(content, slide, changes)
    return content


def _limit_problems(job: Work, content: RunContent) -> Iterator[Problem]:
    video = job.automation.video is not None
    for at, text in enumerate(content.slides):
        look = content.look_of(at, job.automation)
        pictured = look.image or job.automation.images or any(content.photos[at : at + 1])
        if not text and (look.layout == "text" or not pictured):
            yield Problem(f"slides[{at}]", "is empty; give it words or a picture")
    for platform in job.platforms:
        own, name = job.limits.get(platform), f"posts_for.{platform}" if platform in content.posts_for else "posts"
        for part, about, message in Outlet(platform, own).flaws(content.parts_for(platform, job.automation, own)):
            if about == "text":
                yield Problem(f"{name}[{part}]" if content.posts else "caption", message)
        title = job.automation.options.title_for(platform, content.title)
        yield from (Problem("title", fault) for fault in title_faults(platform, title, text=content.text, video=video))


def _generated(job: Work, content: RunContent) -> RunContent:
    """Progress is kept in memory, so that waiting for a hosted video never orders a second one."""
    progress, give_up = [content], time.monotonic() + VIDEO_SECONDS
    while True:
        try:
            return generate(replace(job, save=lambda _, step: progress.append(step)), progress[-1])
        except WaitError:
            if not progress[-1].rendi_jobs or time.monotonic() > give_up:
                raise
            time.sleep(1)


def _drawn(job: Work, content: RunContent, wanted: RunEdit) -> RunContent:
    try:
        return _generated(job, content)
    except (InputError, NotFoundError):
        raise
    except PermanentError as error:  # such as text that does not fit its slide
        where = f"slides[{min(wanted.slides)}]" if len(wanted.slides) == 1 else ""
        raise InputError([Problem(where, str(error))]) from None
