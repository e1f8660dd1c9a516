"""The steps after the words: choosing photos, drawing slides and making the video."""

import random
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, cycle
from threading import Semaphore

from sqlalchemy import Connection

from slotcast.content import library, turns
from slotcast.content.crops import Drawable, drawable
from slotcast.content.hosted_video import with_hosted_video
from slotcast.content.matching import matched
from slotcast.content.model import RunContent
from slotcast.content.work import Work
from slotcast.context import Context
from slotcast.render.attachments import prepare_picture
from slotcast.render.slides import PAINTERS, Memo, Slide, photos_per_slide, render_slides
from slotcast.render.video import render_video
from slotcast.schemas.automation import Automation
from slotcast.schemas.look import Ratio, Video, role_of

DRAFT_CHOICE = 3  # a draft moves no photo to the back of the queue, so it draws lots among those near the front

# Runs wait their turn before they load any photo, or memory would grow with the worker's concurrency.
# There are more turns than painters, who would otherwise idle while files come from or go to a bucket.
_drawing = Semaphore(PAINTERS + 4)


def with_pictures(work: Work, content: RunContent) -> RunContent:
    """The last slides are left for the caller to save, along with the end of its own work."""
    automation = work.automation
    if any(ratio not in content.slide_files for ratio in work.ratios):
        content = _with_photos(work, with_pinned(work.ctx, automation, content))
    for ratio in work.ratios:
        if ratio not in content.slide_files:
            content = _with_slides(work, content, ratio)
            if automation.video or ratio != work.ratios[-1]:
                work.commit(content)
        if automation.video and ratio not in content.video_files:
            content = _with_video(work, automation.video, content, ratio)
    return content


def _texts(content: RunContent) -> list[str]:
    """A text post's image is one slide with no words on it."""
    return content.slides or [""]


def _photos(content: RunContent) -> list[list[str]]:
    """A copy, with a list for every slide."""
    return [list(chain(*content.photos[at : at + 1])) for at in range(len(_texts(content)))]


def with_named_pictures(work: Work, content: RunContent) -> RunContent:
    """With a copy of each picture that the script names, whole and with nothing drawn on it."""
    ctx = work.ctx
    with ctx.db.connect() as conn:
        ids = {name: library.image_named(conn, ctx.owner, name) for name in content.unmade_pictures}
    with _drawing:
        masters = ((name, ctx.media.get(library.image_key(ctx.owner, id_))) for name, id_ in ids.items())
        keys = {name: work.store(prepare_picture(master), "jpg") for name, master in masters}
    return work.commit(content.but(picture_files=content.picture_files | keys))


def with_pinned(ctx: Context, automation: Automation, content: RunContent) -> RunContent:
    """With the pictures that slides name. One that a person has swapped since stays, until the name changes."""
    photos = _photos(content)
    pinned = {at: name for at in range(len(photos)) if (name := content.look_of(at, automation).image)}
    if not (pinned or content.pinned):
        return content
    with ctx.db.connect() as conn:
        for at, cells in enumerate(photos):
            if pinned.get(at) != content.pinned.get(at) or not cells:
                cells[:] = [library.image_named(conn, ctx.owner, pinned[at])] if at in pinned else []
    return content.but(photos=photos, pinned=pinned)


def gaps(automation: Automation, content: RunContent) -> list[tuple[int, str]]:
    """The slide and the collection of each photo that is still to be chosen."""
    chosen, photos = automation.images, _photos(content)
    return [
        (at, library.collection_for(chosen, at, len(photos)))
        for at, cells in enumerate(photos)
        if chosen
        for _ in range(photos_per_slide(automation.look, role_of(at, len(photos)), content.own_look(at)) - len(cells))
    ]


def filled(content: RunContent, wanted: Sequence[tuple[int, str]], image_ids: Sequence[str]) -> RunContent:
    photos = _photos(content)
    for (at, _), image in zip(wanted, image_ids, strict=True):
        photos[at].append(image)
    return content.but(photos=photos, candidates={})


def _with_photos(work: Work, content: RunContent) -> RunContent:
    owner, chosen = work.ctx.owner, work.automation.images
    if not (chosen and (wanted := gaps(work.automation, content))):
        return content
    needs, shown = Counter(name for _, name in wanted), set(chain(*content.photos))
    offered = matched(work, content, wanted) if chosen.match else None
    with work.transaction() as conn:
        if offered is None:
            choice, lots = DRAFT_CHOICE if work.tentative else 1, random.Random(f"{work.run_id}{content.parts}")
            fronts = {name: library.longest_unused(conn, owner, name, needs[name], choice, shown) for name in needs}
            fronts = {name: lots.sample(front, len(front)) for name, front in fronts.items()}
            if covers := next((name for at, name in wanted if at == 0), None):
                fronts[covers] = _cover_first(conn, work, covers, fronts[covers], shown)
            queues = {name: cycle(front) for name, front in fronts.items()}
            offered = [next(queues[name]) for _, name in wanted]
        if not work.tentative:
            library.mark_used(conn, owner, offered)
        content = filled(content, wanted, offered)
        work.save(conn, content)
    return content


def _cover_first(conn: Connection, work: Work, name: str, front: list[str], shown: set[str]) -> list[str]:
    """Lead with the photo that the account has gone longest without as a cover, if need be from further back."""
    had = {image: rank for rank, image in enumerate(turns.covers_around(conn, work), 1)}
    behind = [] if {*front} - {*had} else library.next_in_turn(conn, work.ctx.owner, name, len(had) + 1, shown)
    return list(dict.fromkeys([min([*front, *behind], key=lambda image: had.get(image, 0)), *front]))


def _with_slides(work: Work, content: RunContent, ratio: Ratio) -> RunContent:
    with _drawing:
        photos = drawable(work.ctx, set(chain(*content.photos)))
        keys = [
            work.store(jpeg, "jpg") for jpeg in drawn(work.automation, content, photos, ratio, work.assets, work.run_id)
        ]
        depicted = [photos[cells[0]].description if cells else "" for cells in content.photos]
        del photos  # before another run's turn
    return content.but(slide_files=content.slide_files | {ratio: keys}, depicted=depicted)


def drawn(
    automation: Automation,
    content: RunContent,
    photos: Mapping[str, Drawable],
    ratio: Ratio,
    assets: Mapping[library.AssetKind, bytes],
    seed: str,
    memo: Memo | None = None,
) -> list[bytes]:
    """A JPEG of each slide."""
    slides, texts = [], _texts(content)
    for at, (text, cells) in enumerate(zip(texts, _photos(content), strict=True)):
        role = role_of(at, len(texts))
        # A screen or a graphic that was picked for this very slide is there to be read.
        picked = at in content.pinned or (role == "cta" and automation.images and automation.images.cta_collection)
        whole = bool(picked and cells and photos[cells[0]].subject.flat)
        slides.append(Slide(text, tuple(photos[image].crops for image in cells), role, content.own_look(at), whole))
    logo, font = assets.get("logo"), assets.get("font")
    return render_slides(
        slides, automation.look, ratio, seed=seed, logo=logo, font=font, language=automation.language, memo=memo
    )


def _with_video(work: Work, video: Video, content: RunContent, ratio: Ratio) -> RunContent:
    if video.renderer == "rendi":
        return with_hosted_video(work, video, content, ratio)
    slides = [work.ctx.media.get(key) for key in content.slide_files[ratio]]
    key = work.store(render_video(slides, video, work.assets.get("audio")), "mp4")
    return work.commit(content.but(video_files=content.video_files | {ratio: key}))
