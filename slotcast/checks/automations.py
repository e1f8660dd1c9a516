"""What an automation is checked against when it is saved, so that no platform has to refuse its post later."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress

from sqlalchemy import Connection

from slotcast.accounts import directory, settings
from slotcast.accounts.directory import Account
from slotcast.checks.daily_limits import schedule_problems
from slotcast.checks.slides import slide_faults, stored_font
from slotcast.content.model import Copy, RunContent, clip_of
from slotcast.content.postable import Outlet
from slotcast.context import Context
from slotcast.lifecycle.bookings import Bookings
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.platforms import (
    LIMITS,
    OwnLimits,
    Platform,
    comment_faults,
    limits_of,
    platform_of,
    text_faults,
    title_faults,
)
from slotcast.schemas.problems import field_path
from slotcast.store.automations import is_switched_on
from slotcast.support.errors import InputError, Problem, gathering

Fault = tuple[str, str]

_POSTED_AS_WRITTEN = ("hooks", "call_to_action", "first_comment")
_MOST_IMAGES = max(limits.images for limits in LIMITS.values())
# What takes the place of a faulty part, so that the rest can be checked. The other parts decide what a platform takes.
_STAND_INS: dict[str, object] = {
    "id": "unnamed",
    "name": "",
    "schedule": {"timezone": "UTC", "posting_times": [{"time": "12:00", "enabled": False}]},
    "content": {"topic": "Anything"},
    "max_late_minutes": 0,
    **dict.fromkeys(("generation_lead_minutes", "recycle_after_days", "images")),
}


def checked_automation(conn: Connection, ctx: Context, data: object) -> Automation:
    """Parse it. If it does not parse, the error also has what the platforms would refuse in its sound parts."""
    found: list[Problem] = []
    with gathering(found):
        return settings.filled(conn, ctx.owner, [parse_automation(data)])[0]
    faulty, more = {problem.root for problem in found}, list[Problem]()
    if isinstance(data, dict) and faulty <= _STAND_INS.keys():
        with suppress(InputError):
            rest = parse_automation(data | {key: _STAND_INS[key] for key in faulty})
            with gathering(more):
                check_posts(conn, ctx, settings.filled(conn, ctx.owner, [rest]))
    unsure = faulty | ({"options"} if "content" in faulty else set())  # some options depend on the number of slides
    raise InputError([*found, *(Problem(each.field, each.message) for each in more if each.root not in unsure)])


def check_posts(conn: Connection, ctx: Context, changed: Sequence[Automation]) -> None:
    """Refuse what a platform would refuse. This may draw every slide, so call it before anything is locked."""
    known = directory.load(conn, ctx.owner).accounts
    if problems := list(_post_problems(changed, known, lambda automation: stored_font(conn, ctx, automation))):
        with gathering(problems):
            check_days(conn, ctx.owner, changed)
        raise InputError(problems)


def check_days(conn: Connection, owner: str, changed: Sequence[Automation]) -> None:
    """Refuse more posts in a day than a platform takes, counting everything else that posts to the same accounts."""
    names = (name for automation in changed for name in automation.accounts)
    bookings = Bookings.load(conn, owner, names, {automation.id for automation in changed}, changed)
    if problems := list(schedule_problems(bookings, changed)):
        raise InputError(problems)


def limit_problems(
    changed: Sequence[Automation], others: Sequence[Automation] = (), known: Sequence[Account] = ()
) -> list[Problem]:
    """What both checks find without a database."""
    ids = {automation.id for automation in changed}
    bookings = Bookings([*changed, *(each for each in others if each.id not in ids and is_switched_on(each))], known)
    return [*_post_problems(changed, known, lambda _: None), *schedule_problems(bookings, changed)]


def _post_problems(
    changed: Sequence[Automation], known: Sequence[Account], font_of: Callable[[Automation], bytes | None]
) -> Iterator[Problem]:
    names = {id_: account.name for account in known for id_ in account.ids}
    limits = {account.name.lower(): account.limits for account in known if account.limits}
    for automation in changed:
        faults = dict.fromkeys([*_account_faults(automation, names), *_seen_faults(automation, names, limits, font_of)])
        yield from (Problem(field, message, automation.id) for field, message in faults)


def _account_faults(automation: Automation, known_accounts: Mapping[str, str]) -> Iterator[Fault]:
    first_index: dict[str, int] = {}
    for index, spelling in enumerate(automation.accounts):
        account = known_accounts.get(spelling, spelling)
        if first_index.setdefault(account.casefold(), index) != index:
            yield f"accounts[{index}]", f"{account} is listed twice, by name and by id; remove one"
    yield from ((field_path(at), message) for at, message in automation.override_faults())
    yield from _untranslated(automation) if automation.overrides else ()


def _untranslated(automation: Automation) -> Iterator[Fault]:
    """A user's own lines are posted as they are written, so another language needs its own."""
    for variant in automation.variants():
        content, account = variant.content, "".join(variant.accounts[:1])
        place = automation.where_set(account, "content.language")
        if not place or variant.translate or content.language.casefold() == automation.content.language.casefold():
            continue
        for name in _POSTED_AS_WRITTEN:
            posted = getattr(content, name) and (name != "first_comment" or automation.kind == "text")
            if posted and not automation.where_set(account, f"content.{name}"):
                none = "" if name == "first_comment" else ", or [] to have no fixed words"
                fix = f"give it in {content.language}{none}"
                why = f"is missing, so {account} would post the automation's own untranslated"
                yield field_path((*place[:2], name)), f"{why}; {fix}"


def _seen_faults(
    automation: Automation,
    known_accounts: Mapping[str, str],
    limits: Mapping[str, OwnLimits],
    font_of: Callable[[Automation], bytes | None],
) -> Iterator[Fault]:
    """The faults of each variant, at the override that sets the field, or else with the accounts that have them."""
    if automation.is_queue:  # each of its posts is checked as it is added
        return
    places, variants = {name: at for at, name in enumerate(automation.accounts)}, automation.variants()
    found = defaultdict[Fault, list[str]](list)
    for variant in variants:
        platforms: dict[tuple[Platform | None, OwnLimits | None], int] = {}
        for spelling in variant.accounts:
            account = known_accounts.get(spelling, spelling)
            platforms.setdefault((platform_of(account), limits.get(account.lower())), places[spelling])
        first = "".join(variant.accounts[:1])
        for field, message in dict.fromkeys(_post_faults(variant, platforms, font_of(variant))):
            setting, bracket, rest = field.partition("[")
            if place := automation.where_set(first, setting):
                yield field_path(place) + bracket + rest, message
            else:
                found[field, message].append(first)
    for (field, message), firsts in found.items():
        for_all = len(firsts) == len(variants) or field.startswith("accounts")
        yield field, message if for_all else f"for {firsts[0]}, {message}"


def _post_faults(
    automation: Automation, platforms: Mapping[tuple[Platform | None, OwnLimits | None], int], font: bytes | None
) -> Iterator[Fault]:
    """`platforms` gives the place in `accounts` of the first account on each."""
    for (platform, own), index in platforms.items():
        if platform is None:
            yield from _unplaced_faults(automation)
        elif mismatch := _mismatch(automation, platform, own):
            yield f"accounts[{index}]", mismatch
        else:
            yield from _platform_faults(automation, platform, own)
    yield from slide_faults(automation, [platform for platform, _ in platforms], font)


def _slide_counts(automation: Automation) -> list[tuple[str, int]]:
    content = automation.content
    if automation.kind == "text":
        return []
    scripts = [(f"content.scripts[{index}].slides", len(script.slides)) for index, script in enumerate(content.scripts)]
    return scripts or [("content.slides", content.slides.max)]


def _unplaced_faults(automation: Automation) -> Iterator[Fault]:
    """For an id whose platform is not known yet: what no platform would take."""
    for field, count in _slide_counts(automation):
        if count > _MOST_IMAGES and not automation.video:
            yield field, f"PostFast takes at most {_MOST_IMAGES} images, not {count}; use fewer slides, or set 'video'"


def _mismatch(automation: Automation, platform: Platform, own: OwnLimits | None) -> str | None:
    limits = limits_of(platform, own)
    if automation.kind == "text" and limits.needs_media:
        return f"{limits.name} takes no text posts; remove the account, or use kind: slideshow"
    if automation.video and not limits.video:
        return f"{limits.name} takes no video; remove the account or 'video'"
    if not automation.video and not limits.images:
        return f"{limits.name} takes only video; remove the account, or set video: {{}}"
    return None


def _platform_faults(automation: Automation, platform: Platform, own: OwnLimits | None) -> Iterator[Fault]:
    video = automation.video is not None
    counts = _slide_counts(automation)
    if automation.posting_mode != "manual":
        most = max((count for _, count in counts), default=0)
        clip, comment = clip_of(automation, platform, most), _has_comment(automation)
        yield from automation.options.faults(platform, images=0 if video else most, video=clip, comment=comment)
    if fixed_title := automation.options.title_for(platform, None):
        yield from _at(f"options.{platform}.title", title_faults(platform, fixed_title, text="", video=video))
    outlet = Outlet(platform, own)
    for field, content in samples_of(automation):
        yield from _sample_faults(field, content, automation, outlet)
    if not automation.content.scripts:
        yield from _topic_faults(automation, platform, own)


def _has_comment(automation: Automation) -> bool:
    content = automation.content
    if content.scripts:
        return any(script.first_comment for script in content.scripts)
    linked = bool(content.feeds) and content.link_in == "first_comment"
    return linked or (automation.kind == "text" and bool(content.first_comment))


def _at(field: str, faults: Iterable[str]) -> list[Fault]:
    return [(field, fault) for fault in faults]


def _sample_faults(field: str, content: RunContent, automation: Automation, outlet: Outlet) -> Iterator[Fault]:
    platform, scripted = outlet.platform, bool(automation.content.scripts)
    for part, about, message in outlet.flaws(content.parts_for(platform, automation, outlet.own)):
        if about in ("media", "alt") and content.slides:
            yield f"{field}.slides", f"{message}; {_ways_out(automation, outlet)}" if about == "media" else message
        elif scripted and about == "text":
            yield f"{field}.caption" if content.slides else f"{field}.posts[{part}]", message
        elif scripted:
            yield f"{field}.{'first_comment' if about == 'first_comment' else 'pictures'}", message
    if scripted and content.slides:
        faults = title_faults(platform, content.title, text=content.caption, video=automation.video is not None)
        yield from _at(f"{field}.{'caption' if platform == 'pinterest' else 'title'}", faults)


def _ways_out(automation: Automation, outlet: Outlet) -> str:
    ways = ["use fewer slides"]
    if not automation.video:
        ways += ["set picture_thread: true for a thread of pictures"] if outlet.takes_threads else []
        ways += ["set video: {} for a video"] if LIMITS[outlet.platform].video else []
    return ", or ".join(ways)


def _topic_faults(automation: Automation, platform: Platform, own: OwnLimits | None) -> Iterator[Fault]:
    content, limits = automation.content, limits_of(platform, own)
    for at, tags in enumerate(content.hashtag_sets):
        field = "content.hashtags" if tags == content.hashtags else f"content.hashtags[{at}]"
        yield from _at(field, text_faults(platform, " ".join(tags)))
    if limits.hashtags and (content.hashtag_count or 0) > limits.hashtags:
        yield "content.hashtag_count", f"is {content.hashtag_count}, and {limits.name} allows {limits.hashtags}"
    if content.link_in == "first_comment" and not limits.first_comment:
        yield "content.link_in", f"{limits.name} takes no first comment; use link_in: text, or remove the account"
    if automation.kind == "text":
        yield from _at("content.first_comment", comment_faults(platform, content.first_comment, own))


_LINK = "https://example.com/article"


def samples_of(automation: Automation) -> Iterator[tuple[str, RunContent]]:
    """Each script with its field, or else the largest post that a model may write."""
    settings = automation.content
    for index, script in enumerate(settings.scripts):
        own = RunContent(**Copy.of(script).words(), script_looks=script.looks, pictures=script.pictures)
        yield f"content.scripts[{index}]", own
    if settings.scripts:
        return
    links = {settings.link_in: _LINK} if settings.feeds else {}
    if automation.kind == "slideshow":
        words = Copy(slides=["..."] * settings.slides.max, caption=links.get("text", "..."))
    else:
        ending = " ".join(filter(None, [links.get("text"), max(settings.closings, key=len, default=None)])) or "..."
        posts = [*["..."] * (settings.thread_posts.max - 1), ending]
        words = Copy(posts=posts, first_comment=settings.first_comment)
    yield "content", RunContent(**words.words() | {"first_comment": links.get("first_comment", words.first_comment)})
