"""Platform limits, checked when an automation is saved rather than when its post is refused."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import cache

from slotcast.checks.slide_limits import drawing_faults
from slotcast.content.model import clip_of, has_media
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import Script
from slotcast.schemas.platforms import (
    LIMITS,
    Platform,
    clip_faults,
    comment_faults,
    limits_of,
    media_faults,
    platform_of,
    text_faults,
    title_faults,
)
from slotcast.slots import Timetable, seed_for, slots_between
from slotcast.store.automations import is_switched_on
from slotcast.support import clock
from slotcast.support.errors import Problem

Fault = tuple[str, str]

_MOST_IMAGES = max(limits.images for limits in LIMITS.values())
_HOUR = 3_600
_WEEK = 168 * _HOUR


def limit_problems(
    changed: Sequence[Automation], others: Sequence[Automation], known_accounts: Mapping[str, str]
) -> list[Problem]:
    """The limits that `changed` would break, alone or together with `others`. A problem's source is an automation's id.

    `known_accounts` maps a PostFast id to its `platform:@name`.
    """
    return [*post_problems(changed, known_accounts), *cap_problems(changed, others, known_accounts)]


def post_problems(
    changed: Sequence[Automation], known_accounts: Mapping[str, str], direct: Collection[str] = ()
) -> Iterator[Problem]:
    """`direct` holds the lower-case names of the accounts that are posted to without PostFast."""
    for automation in changed:
        faults = dict.fromkeys(_post_faults(automation, known_accounts, direct))
        yield from (Problem(field, message, automation.id) for field, message in faults)


def _post_faults(automation: Automation, known_accounts: Mapping[str, str], direct: Collection[str]) -> Iterator[Fault]:
    first_index: dict[str, int] = {}
    platforms: dict[tuple[Platform | None, bool], int] = {}
    for index, spelling in enumerate(automation.accounts):
        account = known_accounts.get(spelling, spelling)
        platforms.setdefault((platform_of(account), account.lower() in direct), index)
        if first_index.setdefault(account.casefold(), index) != index:
            yield f"accounts[{index}]", f"{account} is listed twice, by name and by id; remove one"
    for (platform, is_direct), index in platforms.items():
        if platform is None:
            yield from _unplaced_faults(automation)
        elif mismatch := _mismatch(automation, platform, is_direct):
            yield f"accounts[{index}]", mismatch
        else:
            yield from _platform_faults(automation, platform, is_direct)
    yield from drawing_faults(automation, [platform for platform, _ in platforms])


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


def _mismatch(automation: Automation, platform: Platform, direct: bool) -> str | None:
    limits = limits_of(platform, direct)
    if automation.kind == "text" and limits.needs_media:
        return f"{limits.name} takes no text posts; remove the account, or use kind: slideshow"
    if automation.video and not limits.video:
        return f"{limits.name} takes no video; remove the account or 'video'"
    if not automation.video and not limits.images:
        return f"{limits.name} takes only video; remove the account, or set video: {{}}"
    return None


def _platform_faults(automation: Automation, platform: Platform, direct: bool) -> Iterator[Fault]:
    video = automation.video is not None
    counts = _slide_counts(automation)
    if automation.posting_mode != "manual":
        most = max((count for _, count in counts), default=0)
        clip, comment = clip_of(automation, platform, most), _has_comment(automation)
        yield from automation.options.faults(platform, images=0 if video else most, video=clip, comment=comment)
    if fixed_title := automation.options.title_for(platform, None):
        yield from _at(f"options.{platform}.title", title_faults(platform, fixed_title, text="", video=video))
    for field, count in counts:
        yield from _at(field, _slide_faults(automation, platform, count), "use fewer slides")
    for index, script in enumerate(automation.content.scripts):
        yield from _script_faults(f"content.scripts[{index}]", script, automation, platform, direct)
    if not automation.content.scripts:
        yield from _topic_faults(automation, platform, direct)


def _has_comment(automation: Automation) -> bool:
    content = automation.content
    if content.scripts:
        return any(script.first_comment for script in content.scripts)
    linked = bool(content.feeds) and content.link_in == "first_comment"
    return linked or (automation.kind == "text" and bool(content.first_comment))


def _at(field: str, faults: Iterable[str], advice: str = "") -> list[Fault]:
    return [(field, f"{fault}; {advice}" if advice else fault) for fault in faults]


def _slide_faults(automation: Automation, platform: Platform, slides: int) -> list[str]:
    clip = clip_of(automation, platform, slides)
    return clip_faults(platform, clip) if clip else media_faults(platform, images=slides)


def _script_faults(
    field: str, script: Script, automation: Automation, platform: Platform, direct: bool
) -> Iterator[Fault]:
    video = automation.video is not None
    if script.slides:
        yield from _at(f"{field}.caption", text_faults(platform, script.caption, media=True, video=video))
        title = "caption" if platform == "pinterest" else "title"
        yield from _at(f"{field}.{title}", title_faults(platform, script.title, text=script.caption, video=video))
    for index, post in enumerate(script.posts):
        yield from _at(f"{field}.posts[{index}]", text_faults(platform, post, media=has_media(automation)))
    yield from _at(f"{field}.first_comment", comment_faults(platform, script.first_comment, direct))


def _topic_faults(automation: Automation, platform: Platform, direct: bool) -> Iterator[Fault]:
    content, limits = automation.content, limits_of(platform, direct)
    yield from _at("content.hashtags", text_faults(platform, " ".join(content.hashtags)))
    if limits.hashtags and (content.hashtag_count or 0) > limits.hashtags:
        yield "content.hashtag_count", f"is {content.hashtag_count}, and {limits.name} allows {limits.hashtags}"
    if content.link_in == "first_comment" and not limits.first_comment:
        yield "content.link_in", f"{limits.name} takes no first comment; use link_in: text, or remove the account"
    if automation.kind == "text":
        yield from _at("content.first_comment", comment_faults(platform, content.first_comment, direct))


def _most_in_a_day(timetable: Timetable) -> int:
    """A quick upper bound, which spares most accounts a year's projection."""
    reach = 26 * _HOUR + 2 * timetable.jitter_seconds  # daylight saving can bring two more hours into a UTC day
    wrapped = [*timetable.times, *(second + _WEEK for second in timetable.times)]
    return max((bisect_right(wrapped, start + reach) - at for at, start in enumerate(timetable.times)), default=0)


def _posts_by_day(timetable: Timetable, seed: str) -> Counter[date]:
    today = clock.today()
    slots = slots_between(timetable, seed, today, today + timedelta(days=367))
    return Counter(slot.scheduled_for.date() for slot in slots)


def cap_problems(
    changed: Sequence[Automation], others: Sequence[Automation], known_accounts: Mapping[str, str]
) -> Iterator[Problem]:
    """For the year from today."""
    changed_ids = {automation.id for automation in changed}
    live = [one for one in others if one.id not in changed_ids and is_switched_on(one)]
    # For each account: the automations that post to it, with the seed of their jitter there.
    posters: dict[str, dict[str, tuple[Timetable, str]]] = defaultdict(dict)
    for automation in (*changed, *live):
        if automation.posting_mode != "manual":
            timetable = Timetable.of(automation.schedule)
            for spelling in automation.accounts:
                seed = seed_for(automation.id, spelling if automation.per_account else "")
                account = known_accounts.get(spelling, spelling).casefold()
                posters[account][automation.id] = (timetable, seed if timetable.jitter else "")

    most_in_a_day, posts_by_day = cache(_most_in_a_day), cache(_posts_by_day)
    for account, automations in posters.items():
        platform, culprit = platform_of(account), next(iter(automations))
        if platform is None or culprit not in changed_ids:
            continue
        if sum(most_in_a_day(timetable) for timetable, _ in automations.values()) > LIMITS[platform].daily_posts:
            days = {name: posts_by_day(timetable, seed) for name, (timetable, seed) in automations.items()}
            yield from _over_cap(account, platform, days, changed_ids)


def _over_cap(
    account: str, platform: Platform, days: Mapping[str, Counter[date]], changed_ids: set[str]
) -> Iterator[Problem]:
    """The first day on which a changed automation helps to overrun the account's cap."""
    limits = LIMITS[platform]
    total: Counter[date] = Counter()
    for counts in days.values():
        total.update(counts)
    for day in sorted(day for day, count in total.items() if count > limits.daily_posts):
        names = [name for name, counts in days.items() if counts[day]]
        if names[0] in changed_ids:
            shares = ", ".join(f"{days[name][day]} from {name}" for name in names[:5]) + ", ..." * (len(names) > 5)
            message = (
                f"{account} would get {total[day]} posts on {day:%a %Y-%m-%d} ({shares}), and {limits.name} allows "
                f"{limits.daily_posts} per UTC day; remove a posting time"
            )
            if sum(count > limits.daily_posts for count in total.values()) < 52:  # not weekly, so jitter or the clocks
                message += ", or move the one nearest to midnight UTC further from it"
            yield Problem("schedule.posting_times", message, names[0])
            return
