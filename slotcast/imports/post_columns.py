"""What each column of a sheet of posts holds, also in the templates of Metricool, Publer, HighLevel and Hootsuite."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from slotcast.imports.sheet_layout import HEADER_WITHIN, MAX_COLUMNS, Layout, Line, refusal, words_of
from slotcast.imports.spreadsheets_in import Sheet, doubled
from slotcast.schemas.base import quoted
from slotcast.schemas.options import PlatformOptions
from slotcast.schemas.platforms import LIMITS, Platform, platform_named
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, Problem

IGNORE = "ignore"
_HEADINGS = {
    "text": "text,post,post text,content,caption,message,body,copy,tweet,content hashtags",
    "at": "at,when,datetime,date time,date and time,timestamp,scheduled,scheduled at,scheduled for,scheduled time,"
    "schedule,publish at,post at,posting time,post at specific time",
    "date": "date,publish date,post date,scheduled date",
    "day": "day",
    "time": "time,time of day,publish time,post time",
    "timezone": "timezone,time zone,zone,tz",
    "account": "account,accounts,account s,profile,profiles",
    "channel": "channel,channels,channel s",
    "platform": "platform,platforms,platform s,social platform,social media platform",
    "network": "network,networks,network s,social network",
    "media": "",
    "link": "link,links,link s,link url,og meta url",
    "hashtags": "hashtags",
    "first_comment": "first comment,first comment text,follow up comment,comment s",
    "alt": "alt,alts,alt text,alt texts",
    "idea": "idea",
    "draft": "draft,status",
    "queue": "queue",
    "evergreen": "evergreen,evergreen days",
    "rests_until": "rests until",
    "options": "options",
    "instagram.type": "instagram post type",
    "instagram.post_to_grid": "instagram show reel on feed",
    "pinterest.link": "pinterest pin link",
    "tiktok.title": "tiktok title",
    "tiktok.auto_music": "tiktok auto add music",
    "tiktok.brand_content": "tiktok branded content",
    "tiktok.brand_organic": "tiktok your brand",
    "youtube.title": "youtube video title,youtube title",
    "youtube.privacy": "youtube video privacy",
    "youtube.made_for_kids": "youtube video for kids",
}
_COLUMNS = {each.replace(" ", ""): column for column, known in _HEADINGS.items() for each in known.split(",") if each}
_MEDIA = re.compile(r"(?:media|image|photo|picture|video|gif|file|attachment)s?(?:(?:url|link|file|path)s?)?\d{0,2}")
_THREAD = re.compile(r"(?:text|post|tweet)(?: ?([1-9]\d?))?(?: for (.+))?")
_NUMBERED = {"media_for_post": r"media for post ([1-9]\d?)", "alt": r"alt(?: text)?(?: picture| image)? ([1-9]\d?)"}
_OPTIONS = [f"{platform}.{name}" for platform, own in PlatformOptions().model_dump().items() for name in own]
# What a column can be given as. A platform's name is a column that says yes or no to it.
CHOICES = [*(name for name in _HEADINGS if "." not in name and name != "day"), "text_2", "text_3", *LIMITS]
CHOICES += [*(f"text_for_{platform}" for platform in LIMITS), *_OPTIONS]
_WORDS = ("text", "alt", "first_comment", "idea", "hashtags")
LAYOUT = Layout(
    lambda heading: _exact(heading) or _explained(heading),
    lambda named: bool(named & {"text", "idea", "media"}) and len(named) > 1,
    strict=lambda column: not column.startswith(_WORDS) and not column.endswith(".title"),
    lists={"account": r"\w+:@", "channel": r"\w+:@", "media": r"\S+\.(?i:jpe?g|png|webp|heic|gif|mp4|mov)$"},
)
_HOOTSUITE = ("at", "text", "link")
_DATED = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b")
_ZONE = re.compile(r"\b(?:UTC|GMT|[A-Z]{1,3}T)\b|[A-Z][a-z]+/[A-Z][a-z]|(?i:eastern|central|mountain|pacific)")
# A column that is not understood, yet seems meant for the post: by its heading, or else by its cells.
_MEANT = re.compile(
    r"\b(?:alt|board|carousel|comment|cta|hashtag|poll|reminder|reply|subtype|thumbnail|watermark|brand name"
    r"|(?:thread|part|tweet|post) ?\d+|thread)\b"
)
_MEANT_CELL = re.compile(r"https?://\S+$|\w+:@\S+$|.*\.(?:jpe?g|png|webp|heic|gif|mp4|mov)$", re.IGNORECASE)
_TITLED: tuple[Platform, ...] = ("tiktok", "youtube", "pinterest")
USUAL = {"", "-", "0", "false", "no", "none", "post", "feed", "public", "public to everyone", "everyone", "all"}


class Column(NamedTuple):
    heading: str
    holds: str | None
    undecided: bool = False  # it is not used, but would change some posts
    platforms: Sequence[Platform] = ()  # those posts' platforms, if it concerns only some
    ignored: bool = False  # on purpose


def columns_of(sheet: Sheet, chosen: Sequence[str]) -> tuple[list[Column], list[Line]]:
    """With the lines under the header. Each of `chosen` is HEADING=NAME, where a number can stand for the heading."""
    headings, found, lines = _header(sheet)
    given = dict(_choice(each, headings) for each in chosen)
    taken = set(given.values()) - {"media"}
    holds = [given.get(at) or (None if column in taken else column) for at, column in enumerate(found)]
    dated = "date" in holds
    holds = [("date" if not dated else IGNORE) if column == "day" else column for column in holds]
    columns = [
        Column(heading, None if column == IGNORE else column, ignored=column == IGNORE)
        if column
        else _unused(heading, at, lines)
        for at, (heading, column) in enumerate(zip(headings, holds, strict=True))
    ]
    return columns, lines


def column_problems(name: str, columns: Sequence[Column]) -> Iterator[Problem]:
    """What keeps every row from being read."""
    holds = [None if each.holds == "media" else each.holds for each in columns]
    for fault in doubled([each.heading for each in columns], holds):
        yield Problem("", Note(fault, "Rename or ignore one.", Step.ASSIGN_COLUMN("HEADING")), name)
    unused = [quoted(each.heading) for each in columns if each.heading and not (each.holds or each.ignored)]
    if not {"text", "idea"} & set(holds) and (unused or all(each.holds != "media" for each in columns)):
        fix = f"Rename one of {', '.join(unused[:20])}, assign it, or add" if unused else "Add"
        yield Problem("", Note(f"No column is named text. {fix} one.", Step.ASSIGN_COLUMN("HEADING")), name)


def _header(sheet: Sheet) -> tuple[list[str], list[str | None], list[Line]]:
    """Where no row names enough columns, a file that starts with a date has no header, and else its widest row is."""
    lines, opening = sheet.lines, [line.cells for line in sheet.lines[:HEADER_WITHIN]]
    if (at := LAYOUT.header_in(opening)) is None:
        if not any(len(cells) > 1 for cells in opening):
            raise refusal(sheet.name, "The file has no header row. Start it with a row such as: text,at,account,media")
        at = next(at for at, cells in enumerate(opening) if len(cells) > 1)
        if any(map(_DATED.match, opening[at])):
            return _numbered(lines[at:])
        at = max(range(at, min(at + 3, len(opening))), key=lambda row: sum(map(bool, map(LAYOUT.column, opening[row]))))
    headings = opening[at][:MAX_COLUMNS]
    exact = list(map(_exact, headings))
    explained = (None if column in exact and column != "media" else column for column in map(_explained, headings))
    return headings, [one or other for one, other in zip(exact, explained, strict=True)], lines[at + 1 :]


def _numbered(lines: list[Line]) -> tuple[list[str], list[str | None], list[Line]]:
    hootsuite = _DATED.match(lines[0].cells[0])
    width = len(_HOOTSUITE) if hootsuite and len(lines[0].cells) <= len(_HOOTSUITE) else len(lines[0].cells)
    numbers = range(min(width, MAX_COLUMNS))
    found: list[str | None] = [_HOOTSUITE[at] if hootsuite and width == len(_HOOTSUITE) else None for at in numbers]
    return [f"Column {at + 1}" for at in numbers], found, lines


def _exact(heading: str) -> str | None:
    words = words_of(heading)
    if _MEDIA.fullmatch(joined := words.replace(" ", "")):
        return "media"
    if of_thread := _of_thread(words):
        return of_thread
    platforms = {platform_named(word) for word in words.split()}
    if heading.strip().lower() in _OPTIONS:
        return heading.strip().lower()
    named = _COLUMNS.get(joined) if joined != "comments" or words == "comment s" else None  # a team's own remarks
    return named or platform_named(words) or (platforms.pop() if len(platforms) == 1 else None)


def _of_thread(words: str) -> str | None:
    """As `text_2`, `text_for_x`, `text_2_for_x`, `media_for_post_2` or `alt_2`."""
    if (found := _THREAD.fullmatch(words)) and (not found[2] or platform_named(found[2])):
        return text_column(int(found[1] or 1), platform_named(found[2] or ""))
    numbered = ((name, re.fullmatch(pattern, words)) for name, pattern in _NUMBERED.items())
    return next((f"{name}_{number[1]}" for name, number in numbered if number), None)


def text_column(number: int, platform: Platform | None = None) -> str:
    return "text" + f"_{number}" * (number > 1) + f"_for_{platform}" * bool(platform)


def _explained(heading: str) -> str | None:
    """As in `Media URL(s) - Separated by comma`. A time's zone is no mere explanation."""
    name, *rest = re.split(r" [-–] | ?[(\[](?!s\))|\n", heading[:200], maxsplit=1)
    column = _exact(name) if rest else None
    return None if column in LIMITS or (column in {"at", "date", "time"} and _ZONE.search(rest[0])) else column


def _choice(written: str, headings: list[str]) -> tuple[int, str]:
    heading, _, name = (part.strip() for part in written.rpartition("="))
    name = platform_named(name) or name.lower().replace(" ", "_")
    if name not in {IGNORE, *CHOICES, _of_thread(words_of(name))}:
        fix = f"write HEADING=NAME, with one of {', '.join(CHOICES[: CHOICES.index('options') + 1])} or ignore"
        raise InputError([Problem("column", f"{quoted(written)} is not understood; {fix}")])
    if heading.isdecimal() and len(heading) < 4 and 0 < int(heading) <= len(headings):
        return int(heading) - 1, name
    if len(places := [at for at, each in enumerate(headings) if words_of(each) == words_of(heading)]) != 1:
        raise InputError([Problem("column", f"the file has no single column {quoted(heading)}; give its number")])
    return places[0], name


def _unused(heading: str, at: int, lines: Sequence[Line]) -> Column:
    words = words_of(heading)
    if platform := platform_named(words.partition(" ")[0]):
        return Column(heading, None, True, [platform])
    if words.startswith("title"):
        return Column(heading, None, True, _TITLED)
    cells = (line.cells[at] for line in lines if line.cells[at:])
    timed = re.match(r"(?:date|time)\b", words) and _ZONE.search(heading)
    meant = timed or _MEANT.search(words) or LAYOUT.column(heading) or any(map(_MEANT_CELL.match, cells))
    return Column(heading, None, bool(meant))
