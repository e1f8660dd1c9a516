"""The steps after the words: choosing photos, drawing slides and making the video."""

import random
from collections import Counter
from itertools import chain, cycle
from threading import Semaphore

from slotcast.content import library
from slotcast.content.hosted_video import with_hosted_video
from slotcast.content.matching import matched
from slotcast.content.model import RunContent
from slotcast.content.work import Work
from slotcast.render.slides import PAINTERS, Role, Slide, photos_per_slide, render_slides
from slotcast.render.video import render_video
from slotcast.schemas.automation import Images
from slotcast.schemas.look import Ratio, Video

DRAFT_CHOICE = 3  # a draft moves no photo to the back of the queue, so it draws lots among those near the front

# Runs wait their turn before they load any photo, or memory would grow with the worker's concurrency.
# There are more turns than painters, who would otherwise idle while files come from or go to a bucket.
_drawing = Semaphore(PAINTERS + 4)


def _role(slide: int, slides: int) -> Role:
    return "hook" if slide == 0 else "cta" if slide == slides - 1 else "body"


def with_pictures(work: Work, content: RunContent) -> RunContent:
    automation = work.automation
    if automation.images and len(content.photos) < len(_texts(content)):
        content = _with_photos(work, automation.images, content)
    for ratio in work.ratios:
        if ratio not in content.slide_files:
            content = _with_slides(work, content, ratio)
        if automation.video and ratio not in content.video_files:
            content = _with_video(work, automation.video, content, ratio)
    return content


def _texts(content: RunContent) -> list[str]:
    """A text post's image is one slide with no words on it."""
    return content.slides or [""]


def _with_photos(work: Work, chosen: Images, content: RunContent) -> RunContent:
    owner, cells = work.ctx.owner, photos_per_slide(work.automation.look)
    count, done = len(_texts(content)), len(content.photos)
    collections = [library.collection_for(chosen, slide, count) for slide in range(done, count)]
    needs = Counter(collections * cells)
    offered = None
    if chosen.match:
        offered = matched(work, content, collections, cells)
    with work.transaction() as conn:
        if offered is None:
            choice, lots = DRAFT_CHOICE if work.tentative else 1, random.Random(f"{work.run_id}{content.parts}")
            fronts = {name: library.longest_unused(conn, owner, name, needs[name], choice) for name in needs}
            queues = {name: cycle(lots.sample(front, len(front))) for name, front in fronts.items()}
            offered = [[next(queues[name]) for _ in range(cells)] for name in collections]
        if not work.tentative:
            library.mark_used(conn, owner, [image for slide in offered for image in slide])
        content = content.but(photos=[*content.photos, *offered], candidates={})
        work.save(conn, content)
    return content


def _with_slides(work: Work, content: RunContent, ratio: Ratio) -> RunContent:
    with _drawing:
        keys = [work.store(jpeg, "jpg") for jpeg in _drawn(work, content, ratio)]
    return work.commit(content.but(slide_files=content.slide_files | {ratio: keys}))


def _drawn(work: Work, content: RunContent, ratio: Ratio) -> list[bytes]:
    ctx, texts = work.ctx, _texts(content)
    # Each is fetched once, though a small collection repeats its photos within a grid.
    masters = {image: ctx.media.get(library.image_key(ctx.owner, image)) for image in set(chain(*content.photos))}
    photos = [[masters[image] for image in cells] for cells in content.photos]
    slides = [Slide(text, photos[at] if photos else (), _role(at, len(texts))) for at, text in enumerate(texts)]
    logo, font = work.assets.get("logo"), work.assets.get("font")
    return render_slides(slides, work.automation.look, ratio, seed=work.run_id, logo=logo, font=font)


def _with_video(work: Work, video: Video, content: RunContent, ratio: Ratio) -> RunContent:
    if video.renderer == "rendi":
        return with_hosted_video(work, video, content, ratio)
    slides = [work.ctx.media.get(key) for key in content.slide_files[ratio]]
    key = work.store(render_video(slides, video, work.assets.get("audio")), "mp4")
    return work.commit(content.but(video_files=content.video_files | {ratio: key}))
