"""How templates write times, numbers and names. The time filters read `zone`, so import macros `with context`."""

from collections.abc import Callable
from datetime import date, datetime
from typing import Any
from urllib.parse import quote

from jinja2 import pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from slotcast.schemas.platforms import LIMITS
from slotcast.schemas.zones import beside
from slotcast.support import clock
from slotcast.support.advice import links_in
from slotcast.support.counting import counted

NEAR_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}
PLATFORM_NAMES: dict[str, str] = {platform: limits.name for platform, limits in LIMITS.items()}


@pass_context
def hour(page: Context, instant: datetime) -> str:
    return f"{instant.astimezone(page['zone']):%H:%M}"


@pass_context
def when(page: Context, instant: datetime | None, missing: str = "Never", zone: str | None = None) -> str:
    """`zone` is that of its automation or post, which is shown beside the viewer's."""
    if not instant:
        return missing
    local, now = instant.astimezone(page["zone"]), clock.now().astimezone(page["zone"])
    year = "" if local.year == now.year else f" {local.year}"
    day = NEAR_DAYS.get((local.date() - now.date()).days, f"{local:%a} {local.day} {local:%b}{year}")
    own, there = f"{day}, {local:%H:%M}", beside(instant, zone, page["zone"]).strip()
    return Markup('{} <small class="there">{}</small>').format(own, there) if there else own


@pass_context
def called(page: Context, automation_id: str) -> str:
    names: dict[str, str] = page["named"]
    return names.get(automation_id, automation_id)


@pass_context
def local(page: Context, instant: datetime | None) -> str:
    """As a datetime-local input wants it."""
    return f"{instant.astimezone(page['zone']):%Y-%m-%dT%H:%M}" if instant else ""


def short_day(day: str) -> str:
    parsed = date.fromisoformat(day)
    return f"{parsed.day} {parsed:%b}"


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:,.0f}"


def words(name: str) -> str:
    return name.replace("_", " ").capitalize()


def platform_name(platform: str | None) -> str:
    return PLATFORM_NAMES.get((platform or "").lower(), "")


def segment(name: str) -> str:
    return quote(name, safe="")


def advised(text: str, note: str | None = None) -> Markup:
    """The text, then a link for its advice, or for that of the `note` which it is part of."""
    link = Markup(' <a class="advice" href="{0.path}">{0.label}</a>')
    return Markup("").join([text, *map(link.format, links_in(note or text))])


FILTERS: dict[str, Callable[..., Any]] = {
    "iso": clock.iso,
    "advised": advised,
    "hour": hour,
    "when": when,
    "called": called,
    "local": local,
    "day": short_day,
    "figure": figure,
    "counted": counted,
    "words": words,
    "platform_name": platform_name,
    "segment": segment,
}
