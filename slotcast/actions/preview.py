"""What an automation would post, made without using anything up."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, cycle
from typing import TYPE_CHECKING

from sqlalchemy import Connection, select

from slotcast.content import articles, library, pool
from slotcast.content.generate import generate
from slotcast.content.model import RunContent, ratio_of
from slotcast.content.turns import in_turn
from slotcast.content.work import Work
from slotcast.context import Context, Role, needs
from slotcast.schemas.automation import Automation
from slotcast.schemas.look import Look, SlideLook, StyleName
from slotcast.schemas.platforms import platform_of
from slotcast.store.media import Media
from slotcast.store.tables import images
from slotcast.support import clock

if TYPE_CHECKING:
    from slotcast.render.slides import Memo

SAMPLE_TEXT = "Your opening line goes here"
SAMPLE_BODY = ("One point on each slide\nWith a line of detail under it", "The next point follows in the same size")
SAMPLE_END = "Your call to action"
MOST_PAINTED = 60

_painted: "Memo" = {}  # a key press in the editor seldom changes more than one slide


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


@needs(Role.WRITER)
def preview(ctx: Context, automation: Automation, account: str = "") -> Preview:
    """The real steps, with every write rolled back. A model or DeepL is still called, and the model's cost counted.

    With `per_account`, it is the post of this account, by default the first.
    """
    from slotcast.render.export import contact_sheet

    account = automation.run_accounts_named(account)[0]
    automation = automation.for_account(account)

    @contextmanager
    def rolled_back() -> Iterator[Connection]:
        with ctx.db.transaction() as conn:
            yield conn
            conn.rollback()

    platforms = [platform for name in automation.accounts_of(account) if (platform := platform_of(name))]
    if automation.video:  # its slides are shown, in the ratio that every platform takes a video in
        platforms = []
    # Recycling lets an automation that has run out still show its look.
    words = automation.content.model_copy(update={"reuse_hooks_after_days": None})
    shown = automation.model_copy(update={"video": None, "recycle_after_days": 0, "content": words})
    scratch = _Scratch(ctx.media)
    work = Work(replace(ctx, media=scratch), "preview", shown, platforms, clock.now(), True, rolled_back, _forget)
    source = articles.sample(ctx, automation) if automation.content.feeds else None
    content = generate(replace(work, account=account), RunContent(source=source))
    slides = [scratch.get(key) for key in content.slide_files[work.ratios[0]]] if work.ratios else []
    return Preview(content.but(slide_files={}), slides, contact_sheet(slides) if slides else None)


def _forget(conn: Connection, content: RunContent) -> None:
    """A preview has no run to save to."""


def sample_slide(ctx: Context, automation: Automation) -> bytes:
    """The first of `sample_slides`, drawn alone."""
    content = _sample_content(automation)
    return _sample(ctx, automation, content.but(slides=content.slides[:1]))[0]


def sample_slides(ctx: Context, automation: Automation, width: int) -> list[bytes]:
    """The first script, or stand-in words, in the automation's look. No model is called."""
    from slotcast.render.photos import thumbnail

    return [thumbnail(jpeg, width) for jpeg in _sample(ctx, automation, _sample_content(automation))]


def _sample(ctx: Context, automation: Automation, content: RunContent) -> list[bytes]:
    """The same photos each time, so that only what was edited changes. An empty collection is left out."""
    from slotcast.content import pictures
    from slotcast.content.crops import drawable

    if len(_painted) > MOST_PAINTED:
        _painted.clear()
    automation = in_turn(automation, content.turn)
    content = pictures.with_pinned(ctx, automation, content)
    wanted, queues, shown = pictures.gaps(automation, content), {}, set(chain(*content.photos))
    for name in {name for _, name in wanted}:
        first = select(images.c.id).where(library.in_collection(ctx.owner, name), images.c.lost_at.is_(None))
        if ids := [
            row.id for row in ctx.db.rows(first.order_by(images.c.id.in_(shown), images.c.id).limit(len(wanted)))
        ]:
            queues[name] = cycle(ids)
    wanted = [(at, name) for at, name in wanted if name in queues]
    content = pictures.filled(content, wanted, [next(queues[name]) for _, name in wanted])
    files = library.load_assets(ctx, automation.model_copy(update={"video": None}))
    photos = drawable(ctx, set(chain(*content.photos)))
    return pictures.drawn(automation, content, photos, ratio_of(automation, None), files, "preview", _painted)


def _sample_content(automation: Automation) -> RunContent:
    settings = automation.content
    if automation.kind == "text":
        return RunContent()
    if settings.scripts:
        return RunContent(slides=settings.scripts[0].texts, script_looks=settings.scripts[0].looks)
    first = next(pool.sources(automation, clock.now()), None)
    return RunContent(slides=[(first and first.hook) or SAMPLE_TEXT, *SAMPLE_BODY, settings.closing or SAMPLE_END])


@cache
def style_sample(style: StyleName) -> bytes:
    """A small picture of the style, for choosing one."""
    from slotcast.render.photos import thumbnail
    from slotcast.render.samples import sample_photos
    from slotcast.render.slides import Slide, render_slides

    slide = Slide("Sleep better\nStart with one small habit", sample_photos(3)[2:], "hook", SlideLook(size="large"))
    return thumbnail(render_slides([slide], Look(style=style, position="center"), "1:1")[0], 240)
