"""An automation's scripts or hooks, in the order that they go out. No database."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, timedelta
from itertools import count
from math import gcd, prod

from slotcast.content.model import Source, digest
from slotcast.schemas.automation import Automation
from slotcast.schemas.content import PLACEHOLDER, Content, Script
from slotcast.schemas.zones import load_zone

# Spelt out because strftime follows the host's locale.
MONTHS = "January February March April May June July August September October November December"
WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def script_key(script: Script) -> str:
    """Scripts are known by their words, so that reordering or restyling changes nothing. A picture may stand in."""
    slides = [each if isinstance(each, str) else each.text or each.image or "" for each in script.slides]
    return digest([slides, script.caption, script.title, script.posts, script.first_comment])


def script_for(automation: Automation, key: str) -> Script | None:
    return next((script for script in automation.content.scripts if script_key(script) == key), None)


def local_time(automation: Automation, when: datetime) -> datetime:
    return when.astimezone(load_zone(automation.schedule.timezone))


def date_words(day: date) -> dict[str, str]:
    month = MONTHS.split()[day.month - 1]
    return {
        "year": str(day.year),
        "month": month,
        "weekday": WEEKDAYS.split()[day.weekday()],
        "day": str(day.day),
        "date": f"{month} {day.day}, {day.year}",
    }


def _combinations(template: str, variables: Mapping[str, list[str]]) -> Iterator[dict[str, str]]:
    """Every way to fill the template once. A long stride varies all the words from one to the next."""
    lists = {name: variables[name] for name in PLACEHOLDER.findall(template) if name in variables}
    sizes = [len(words) for words in lists.values()]
    total = prod(sizes)
    diagonal = sum(prod(sizes[:place]) for place in range(len(sizes)))
    stride = next(step for step in count(diagonal) if gcd(step, total) == 1)
    for number in range(total):
        rest, chosen = number * stride % total, {}
        for name, words in lists.items():
            rest, index = divmod(rest, len(words))
            chosen[name] = words[index]
        yield chosen


def _hook(template: str, words: dict[str, str], dates: dict[str, str]) -> Source:
    hook = PLACEHOLDER.sub(lambda found: (dates | words)[found[1]], template)
    return Source(key=digest(hook.casefold()), hook=hook, template=template, words=words)


def _hooks(content: Content, day: date) -> Iterator[Source]:
    """The listed hooks take turns, so that one with a long word list does not crowd out the rest."""
    dates = date_words(day)
    waiting = [(template, _combinations(template, content.variables)) for template in content.hooks]
    while waiting:
        turn, waiting = waiting, []
        for template, combinations in turn:
            if (words := next(combinations, None)) is not None:
                waiting.append((template, combinations))
                yield _hook(template, words, dates)


def sources(automation: Automation, when: datetime) -> Iterator[Source]:
    """Each distinct script or hook. Lazy, since word lists can multiply to billions."""
    content = automation.content
    scripts = (Source(key=script_key(script)) for script in content.scripts)
    seen = set()
    for source in scripts if content.scripts else _hooks(content, local_time(automation, when).date()):
        if source.key not in seen:
            seen.add(source.key)
            yield source


def with_hook(automation: Automation, template: str) -> Automation:
    """The automation as if this were its only hook."""
    return automation.model_copy(update={"content": automation.content.model_copy(update={"hooks": [template]})})


def is_listed(automation: Automation, source: Source) -> bool:
    content = automation.content
    if source.article:
        return source.article.feed in map(digest, content.feeds)
    if source.angle:
        return source.angle.theme in content.themes
    if source.template is None:
        return script_for(automation, source.key) is not None
    if source.by_model:
        return bool(content.hooks)
    return source.template in content.hooks and all(
        word in content.variables.get(name, ()) for name, word in source.words.items()
    )


def is_favoured(automation: Automation) -> bool:
    return automation.content.favour_best_hooks and bool(automation.content.hooks)


def has_own_rest(automation: Automation) -> bool:
    return bool(automation.content.hooks) and automation.content.reuse_hooks_after_days is not None


def rests_by_account(automation: Automation) -> bool:
    """Whether a hook that one account has had is still free for the others."""
    return is_favoured(automation) or has_own_rest(automation)


def rest_days(automation: Automation) -> int | None:
    """Of a script or hook."""
    return automation.content.reuse_hooks_after_days if has_own_rest(automation) else automation.recycle_after_days


def rested_by(automation: Automation, when: datetime) -> datetime | None:
    """A script or hook last used at or before this instant may be used again; None if none may."""
    return days_before(automation, when, rest_days(automation))


def days_before(automation: Automation, when: datetime, days: int | None) -> datetime | None:
    if days is None or automation.content.feeds:
        return None
    # On the local clock, or a week that loses an hour would leave seven daily scripts one short.
    return local_time(automation, when) - timedelta(days=days) if days else when + timedelta(days=3_650)


def free(
    automation: Automation,
    last_used: Mapping[str, datetime],
    when: datetime,
    own: Mapping[str, datetime] | None = None,
) -> Iterator[Source]:
    """What may go out at `when`: the unused in order, then the recycled, longest rested first.

    `own` is the part of `last_used` that has to rest, if the rest is other accounts'.
    """
    used, own = [], last_used if own is None else own
    for source in sources(automation, when):
        if source.key in last_used:
            used.append(source)
        else:
            yield source
    cutoff = rested_by(automation, when)
    rested = (source for source in used if source.key not in own or (cutoff and own[source.key] <= cutoff))
    yield from sorted(rested, key=lambda source: last_used[source.key])
