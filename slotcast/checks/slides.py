"""The user's own slides and hooks, checked on saving: that each can be drawn, and that a count is kept."""

from collections.abc import Collection, Iterator
from functools import lru_cache

from sqlalchemy import Connection

from slotcast.content import library
from slotcast.content.counts import promised
from slotcast.content.model import ratio_of
from slotcast.context import Context
from slotcast.schemas.automation import Automation
from slotcast.schemas.base import quoted
from slotcast.schemas.content import PLACEHOLDER
from slotcast.schemas.look import Look, Ratio, Role, SlideLook, role_of
from slotcast.schemas.platforms import LIMITS, Platform
from slotcast.store.media import MediaMissing
from slotcast.support.errors import NotFoundError

MOST_WARNINGS = 3


def stored_font(conn: Connection, ctx: Context, automation: Automation) -> bytes | None:
    """The file of `look.font`. One that is missing is told as an obstacle instead."""
    name = library.assets_named(automation).get("font")
    try:
        return ctx.media.get(library.asset_file(conn, ctx.owner, "font", name)) if name else None
    except (NotFoundError, MediaMissing):
        return None


def slide_faults(
    automation: Automation, platforms: Collection[Platform | None], font: bytes | None
) -> Iterator[tuple[str, str]]:
    """Each field and its fault. `font` is the file of `look.font`, if that is stored yet."""
    if automation.kind != "slideshow":
        return
    yield from _count_faults(automation, platforms)
    looks = [automation.look.model_copy(update={"style": style}).model_dump_json() for style in automation.look.styles]
    language = automation.language
    ratios = dict.fromkeys(ratio_of(automation, platform) for platform in platforms or [None])
    words_known = not automation.translate and (font or not automation.look.font)
    check = _text_faults.__wrapped__ if font else _text_faults  # the cache would hold on to the font
    for field, text, role, own in _own_slides(automation):
        if not text:
            settings = automation.look.of_slide(role, own)
            if settings.layout == "text" or not (settings.image or automation.images):
                yield field, "is empty; give it words or a picture, or remove it"
        elif words_known:
            drawn = (check(text, look, ratio, role, own, font, language) for look in looks for ratio in ratios)
            faults = [fault for found in drawn for fault in found]
            yield from ((field, fault) for fault in faults[:1])


def _own_slides(automation: Automation) -> Iterator[tuple[str, str, Role, SlideLook | None]]:
    content = automation.content
    for index, script in enumerate(content.scripts):
        looks, count = script.looks, len(script.slides)
        for at, text in enumerate(script.texts):
            yield f"content.scripts[{index}].slides[{at}]", text, role_of(at, count), looks.get(at)
    yield from (
        (f"content.hooks[{at}]", hook, "hook", None) for at, hook in enumerate(content.hooks) if "{" not in hook
    )
    for at, closing in enumerate(content.closings):
        yield "content.call_to_action" + f"[{at}]" * (closing != content.call_to_action), closing, "cta", None


@lru_cache(maxsize=4096)  # the automations of one file often share their scripts
def _text_faults(
    text: str, look_json: str, ratio: Ratio, role: Role, own: SlideLook | None, font: bytes | None, language: str
) -> list[str]:
    from slotcast.render import slides  # imaging code, which no text automation needs

    look = Look.model_validate_json(look_json)
    return slides.text_faults(text, look, ratio, role=role, own=own, font=font, language=language)


def _promises(automation: Automation) -> Iterator[tuple[int, int]]:
    """The place of each hook that counts its items, with each count that its variables can give."""
    content = automation.content
    numbers = {
        name: [word for word in words if promised(f"{word} things")] for name, words in content.variables.items()
    }
    for at, hook in enumerate(content.hooks if content.slides.max > 1 else ()):
        names = PLACEHOLDER.findall(hook)
        wordings = [hook, *(hook.replace(f"{{{name}}}", word) for name in names for word in numbers.get(name, ()))]
        yield from ((at, count) for count in sorted(set(filter(None, map(promised, wordings)))))


def _count_faults(automation: Automation, platforms: Collection[Platform | None]) -> Iterator[tuple[str, str]]:
    known = [LIMITS[platform] for platform in platforms if platform and LIMITS[platform].images]
    if automation.video or not known:
        return
    limits = min(known, key=lambda each: each.images)
    for at, count in _promises(automation):
        if count + 2 > limits.images:
            yield (
                f"content.hooks[{at}]",
                f"promises {count} items, which take {count + 2} slides with the first and the last, and "
                f"{limits.name} takes {limits.images}; promise fewer, remove the account, or set 'video'",
            )


def count_warnings(automation: Automation) -> list[str]:
    """A script is the user's own and may put two items on a slide, so it is questioned and never refused."""
    content, warnings = automation.content, []
    if automation.kind != "slideshow":
        return []
    for script in content.scripts:
        hook, *rest = script.texts
        if rest and (count := promised(hook)) and len(rest) < count:
            warnings.append(f"{quoted(hook)} promises {count} items, but the slides after it number {len(rest)}.")
    for at, count in _promises(automation):
        if not content.slides.min <= count + 2 <= content.slides.max:
            warnings.append(
                f"{quoted(content.hooks[at])} promises {count} items, so it gets {count + 2} slides, "
                "whatever content.slides says."
            )
    more = [f"{len(warnings) - MOST_WARNINGS:,} more hooks are like that."] if len(warnings) > MOST_WARNINGS else []
    return [f"{automation.id}: {warning}" for warning in [*warnings[:MOST_WARNINGS], *more]]
