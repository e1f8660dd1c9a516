"""From an automation to finished content, one saved step at a time, so that a retry pays for nothing twice."""

from dataclasses import replace
from datetime import timedelta

from sqlalchemy import Connection

from slotcast.content import library, polling, pool, uses
from slotcast.content.lost_files import without_lost
from slotcast.content.model import Copy, RunContent, digest
from slotcast.content.postable import Outlet
from slotcast.content.revise import afresh, basis_of, revised
from slotcast.content.turns import in_turn, with_turn
from slotcast.content.work import Work
from slotcast.runs import notices
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import title_faults
from slotcast.schemas.post import OneOff
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, PermanentError
from slotcast.support.settings import DEEPL_KEY, RENDI_KEY

JUST_READ = timedelta(seconds=30)  # runs that start together share one reading of the feeds


def require_own_posts(automation: Automation) -> None:
    if automation.is_queue:
        text = f"{automation.id} is a queue, so it makes no posts of its own."
        raise ConflictError(Note(text, Step.ADD_TO_QUEUE(automation.id)))


def generate(work: Work, content: RunContent) -> RunContent:
    """Do the steps that `content` lacks. Each step imports its own libraries, so finished content costs little."""
    require_own_posts(automation := work.automation)
    if isinstance(automation, OneOff):
        content = content.but(**automation.attached.files(automation.alts))
    else:
        content = without_lost(content, work.ctx.media.has)
    made = content.video_files if automation.video else content.slide_files
    if content.finished and all(ratio in made for ratio in work.ratios) and not content.unmade_pictures:
        _require_postable(work, content)
        return content
    if not content.finished:
        content = _still_ours(work, revised(content, automation))
    content = with_turn(work, content)
    work = replace(work, automation=(automation := in_turn(automation, content.turn)))
    _require_supplies(work, content)
    if not content.parts:
        content = _copy(work, content.but(basis=basis_of(automation)))
    elif "slides" in content.basis and not content.slide_files:  # its style may have been chosen anew
        content = content.but(basis=content.basis | {"slides": basis_of(automation)["slides"]})
    alts = content.untranslated_alts(automation)
    if automation.translate and (content.untranslated or (content.original and alts)):
        from slotcast.content.translation import translated

        content = work.commit(translated(work.ctx, automation.translate, content, alts))
    _require_postable(work, content)
    if work.ratios:
        from slotcast.content.pictures import with_pictures

        content = with_pictures(work, content)
    if content.unmade_pictures:
        from slotcast.content.pictures import with_named_pictures

        content = with_named_pictures(work, content)
    return work.commit(content.but(finished=True))


def _still_ours(work: Work, content: RunContent) -> RunContent:
    """A run that failed gave its script back, and another run may have posted it since."""
    if work.tentative or not (content.source or content.parts):
        return content
    with work.choice() as conn:
        kept = uses.reclaim(conn, work.ctx.owner, work.run_id, work.automation, content, work.when)
    return content if kept else afresh(content)


def _require_supplies(work: Work, content: RunContent) -> None:
    """Fail on what a later step would miss, before an earlier one is paid for."""
    ctx, automation = work.ctx, work.automation
    if automation.images and len(content.photos) < max(1, len(content.slides)):
        with ctx.db.connect() as conn:
            for name in sorted(library.collections_named(automation)):
                library.require_collection(conn, ctx.owner, name)
    if work.ratios and not content.photos and not automation.content.scripts:
        with ctx.db.connect() as conn:
            for name in sorted(library.pictures_named(automation)):
                library.image_named(conn, ctx.owner, name)
    _ = work.assets
    if automation.translate and content.untranslated:
        ctx.require_key(DEEPL_KEY)
    if automation.video and automation.video.renderer == "rendi":
        ctx.require_key(RENDI_KEY)
    writes = not (content.parts or automation.content.scripts)
    if writes:
        slides = ["..."] * automation.content.slides.min if automation.kind == "slideshow" else []
        _require_postable(
            work, content.but(slides=slides, caption="...", first_comment=automation.content.first_comment)
        )
    if writes or (automation.images and automation.images.match and not content.photos):
        from slotcast.content.asking import require_model

        require_model(ctx)


def _copy(work: Work, content: RunContent) -> RunContent:
    settings = work.automation.content
    if settings.themes and content.source is None:
        from slotcast.content.angles import angle_for

        content = work.commit(content.but(source=angle_for(work, content.passed_over)))
    if pool.is_favoured(work.automation) and content.source is None:
        content = _with_favoured_hook(work, content)
    if (settings.scripts or settings.hooks or settings.feeds) and content.source is None:
        content = _with_source(work, content)
    if content.parts:
        return content
    from slotcast.content import new_hooks
    from slotcast.content.writing import written

    if pool.is_favoured(work.automation):  # here, since a planned run comes with its hook
        new_hooks.write_if_due(work)
    return written(work, content)


def _with_favoured_hook(work: Work, content: RunContent) -> RunContent:
    from slotcast.content import new_hooks

    try:
        return _with_source(work, content)
    except uses.RunOut:
        new_hooks.write(work)
    return _with_source(work, content)


def _with_source(work: Work, content: RunContent) -> RunContent:
    """With a script, hook or article that no other run has."""
    automation = work.automation
    if automation.content.feeds:
        polling.poll(work.ctx, automation, JUST_READ)
    holder = work.ctx.owner, work.run_id, automation
    with work.choice() as conn:
        source = uses.choose(conn, *holder, content.passed_over, work.when, work.tentative, work.account)
        script = pool.script_for(automation, source.key)
        content = content.but(source=source)
        if script:
            content = content.but(**Copy.of(script).words(), script_looks=script.looks, pictures=script.pictures)
        uses.reserve(conn, *holder, content, work.when, work.tentative, work.account)
        work.save(conn, content)
        if script and not work.tentative:
            _tell_if_posted_beside(conn, work, source.key)
    return content


def _tell_if_posted_beside(conn: Connection, work: Work, key: str) -> None:
    """Once for each list of scripts, since it may be meant, and recycling would bring it up every day."""
    automation = work.automation
    if other := uses.posted_beside(conn, work.ctx.owner, work.run_id, key, work.when):
        text = (
            f"{automation.id} has no other script free for {clock.show(work.when)}, so it posts the one that {other} "
            "gives to another account at about that time. Add scripts, or move one of the two."
        )
        listed = digest(list(map(pool.script_key, automation.content.scripts)))
        note = Note(text, Step.EDIT_AUTOMATION(automation.id))
        notices.alert(conn, work.ctx, f"same-script:{automation.id}:{listed}", note)


def _require_postable(work: Work, content: RunContent) -> None:
    automation = work.automation
    faults: list[str] = []
    for platform in dict.fromkeys(work.platforms):
        own, title = work.limits.get(platform), automation.options.title_for(platform, content.title)
        parts = content.parts_for(platform, automation, own)
        faults += [flaw.message for flaw in Outlet(platform, own).flaws(parts)]
        faults += title_faults(platform, title, text=parts[0].text, video=automation.video is not None)
    if faults:
        what = "translated post" if content.original else "post"
        edit = Step.EDIT_POST(work.run_id) if isinstance(automation, OneOff) else Step.EDIT_AUTOMATION(automation.id)
        raise PermanentError(Note(f"The {what} cannot go out as it is ({'; '.join(dict.fromkeys(faults))}).", edit))
