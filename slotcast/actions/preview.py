"""What an automation would post, made without using anything up."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlalchemy import Connection, select

from slotcast.content import articles, library, pool
from slotcast.content.generate import generate
from slotcast.content.model import RunContent, ratio_of
from slotcast.content.work import Work
from slotcast.context import Context
from slotcast.schemas.automation import Automation
from slotcast.schemas.platforms import platform_of
from slotcast.store.media import Media
from slotcast.store.tables import images
from slotcast.support import clock

SAMPLE_TEXT = "Your opening line goes here"


@dataclass(frozen=True)
class Preview:
    content: RunContent
    slides: list[bytes] = field(repr=False)
    """JPEGs; none for plain text."""
    contact_sheet: bytes | None = field(repr=False)


class _Scratch:
    """Reads the real media store, and keeps what is written in memory."""

    def __init__(self, media: Media) -> None:
        self.media = media
        self.files: dict[str, bytes] = {}

    def put(self, key: str, data: bytes) -> None:
        self.files[key] = data

    def get(self, key: str) -> bytes:
        return self.files.get(key) or self.media.get(key)

    def size(self, key: str) -> int:
        return len(self.get(key))

    def has(self, key: str) -> bool:
        return key in self.files or self.media.has(key)

    def delete(self, key: str) -> None:
        self.files.pop(key, None)

    def delete_folder(self, prefix: str) -> None:
        self.files = {key: data for key, data in self.files.items() if not key.startswith(f"{prefix}/")}

    def locate(self, key: str) -> str:
        return self.media.locate(key)


def preview(ctx: Context, automation: Automation) -> Preview:
    """The real steps, with every write rolled back. A model or DeepL is still called, and the model's cost counted."""
    from slotcast.render.export import contact_sheet

    @contextmanager
    def rolled_back() -> Iterator[Connection]:
        with ctx.db.transaction() as conn:
            yield conn
            conn.rollback()

    platforms = [platform for account in automation.accounts if (platform := platform_of(account))]
    if automation.video:  # its slides are shown, in the ratio that every platform takes a video in
        platforms = []
    # Recycling lets an automation that has run out still show its look.
    shown = automation.model_copy(update={"video": None, "recycle_after_days": 0})
    scratch = _Scratch(ctx.media)
    work = Work(replace(ctx, media=scratch), "preview", shown, platforms, clock.now(), True, rolled_back, _forget)
    content = generate(work, RunContent(source=articles.sample(ctx, automation) if automation.content.feeds else None))
    slides = [scratch.get(key) for key in content.slide_files[work.ratios[0]]] if work.ratios else []
    return Preview(content.but(slide_files={}), slides, contact_sheet(slides) if slides else None)


def _forget(conn: Connection, content: RunContent) -> None:
    """A preview has no run to save to."""


def sample_slide(ctx: Context, automation: Automation) -> bytes:
    """A first slide in the automation's look, with no model call. A collection that is still empty is left out."""
    from slotcast.render.slides import Slide, photos_per_slide, render_slides

    look, photos = automation.look, []
    if automation.images:
        here = library.in_collection(ctx.owner, library.collection_for(automation.images, 0, 1))
        with ctx.db.connect() as conn:
            ids = conn.scalars(select(images.c.id).where(here).order_by(images.c.id).limit(photos_per_slide(look)))
            photos = [ctx.media.get(library.image_key(ctx.owner, image)) for image in ids]
    files = library.load_assets(ctx, automation.model_copy(update={"video": None}))
    slide = Slide(_sample_text(automation), photos, "hook")
    ratio = ratio_of(automation, None)
    return render_slides([slide], look, ratio, seed="preview", logo=files.get("logo"), font=files.get("font"))[0]


def _sample_text(automation: Automation) -> str:
    if automation.kind == "text":
        return ""
    if scripts := automation.content.scripts:
        return scripts[0].slides[0]
    first = next(pool.sources(automation, clock.now()), None)
    return (first and first.hook) or SAMPLE_TEXT
