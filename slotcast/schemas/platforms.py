"""The platforms that Slotcast posts to, what each one accepts, and how an account on one is named."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from slotcast.schemas.base import closest, quoted
from slotcast.schemas.clips import Clip, ClipLimits
from slotcast.schemas.text_length import Unit, hashtags_in, length, links_in
from slotcast.support.counting import counted

if TYPE_CHECKING:
    from slotcast.schemas.look import Ratio

Platform = Literal[
    "tiktok",
    "instagram",
    "facebook",
    "x",
    "youtube",
    "linkedin",
    "threads",
    "bluesky",
    "mastodon",
    "pinterest",
    "telegram",
    "google_business_profile",
]
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
GROUP = "group:"
_FORM = "write platform:@name, such as tiktok:@acme, or the account's id at PostFast"


class Limits(NamedTuple):
    """What a platform takes through PostFast, which saving checks. The figures follow PostFast's published reference,
    and where that names no unit the stricter count is used. X weighs a link as 23, and an emoji or a CJK character as
    2. Mastodon is reached only directly, and a directly connected account has its network's own limits instead.

    On Facebook, a video is a Reel if it is 9:16, at least 960 pixels high and 3 to 90 seconds long. On YouTube, it is a
    Short if it is upright or square and under 3 minutes. Any other goes out there as an ordinary video.
    """

    name: str
    text: int
    images: int
    daily_posts: int
    """Per account and UTC day."""
    unit: Unit = "UTF-16 units"
    text_bytes: int | None = None
    """A second limit on the text, in UTF-8."""
    needs_media: bool = False
    video: bool = True
    media_text: int | None = None
    """The limit on text under any media, where it differs."""
    video_text: int | None = None
    """The limit on text under a video, where it differs."""
    clip: ClipLimits = ClipLimits()
    title: int | None = None
    hashtags: int | None = None
    links: int | None = None
    first_comment: int = 0
    """The longest first comment, or 0 where there can be none."""
    forbidden: str = ""
    image_ratios: tuple["Ratio", ...] = ("9:16", "3:4", "4:5", "1:1", "3:2")


class OwnLimits(NamedTuple):
    """Where a connected account's own limits can differ from its platform's usual ones."""

    text: int
    images: int
    first_comment: int
    threads: bool
    daily_posts: int | None
    pages: int
    """Of a PDF carousel."""
    declared: str
    """All that its network declares, as JSON."""


LIMITS: dict[Platform, Limits] = {
    "tiktok": Limits(
        "TikTok",
        4000,
        10,
        15,
        needs_media=True,
        video_text=2200,
        clip=ClipLimits(3, 600),
        title=90,
        first_comment=1200,
    ),
    "instagram": Limits(
        "Instagram",
        2200,
        10,
        35,
        needs_media=True,
        clip=ClipLimits(3, 90),
        hashtags=5,
        first_comment=2200,
        image_ratios=("4:5", "1:1", "3:2"),
    ),
    "facebook": Limits("Facebook", 63206, 10, 25, first_comment=8000),
    "x": Limits(
        "X",
        280,
        4,
        6,
        "weighted characters",
        clip=ClipLimits(0.5, 140, stretch=3),
        first_comment=280,
        forbidden="\ufffe\ufeff\uffff",
    ),
    "youtube": Limits(
        "YouTube", 5000, 0, 10, "UTF-8 bytes", needs_media=True, title=100, first_comment=5000, forbidden="<>"
    ),
    "linkedin": Limits("LinkedIn", 3000, 10, 35),
    "threads": Limits(
        "Threads", 500, 10, 65, "characters and emoji bytes", clip=ClipLimits(0, 300), links=5, first_comment=500
    ),
    "bluesky": Limits("Bluesky", 300, 10, 70, "graphemes", text_bytes=3000, clip=ClipLimits(0, 600, megabytes=100)),
    "mastodon": Limits("Mastodon", 500, 4, 300, "graphemes", first_comment=500, clip=ClipLimits(megabytes=99)),
    "pinterest": Limits("Pinterest", 800, 5, 15, needs_media=True, title=100),
    "telegram": Limits("Telegram", 4096, 10, 25, media_text=1024, clip=ClipLimits(megabytes=50)),
    "google_business_profile": Limits("Google Business", 1500, 1, 5, video=False),
}
_NAMES: dict[str, Platform] = {
    **{platform: platform for platform in LIMITS},
    "twitter": "x",
    "google_business": "google_business_profile",
    "gbp": "google_business_profile",
}


@lru_cache(maxsize=256)
def platform_named(name: str) -> Platform | None:
    """The platform as a user or PostFast spells it."""
    return _NAMES.get(re.sub(r"[ -]", "_", name.lower()))


def platform_of(account: str) -> Platform | None:
    """The platform of `platform:@name`; None for an id, which only PostFast can place."""
    prefix, colon, _ = account.partition(":")
    return platform_named(prefix) if colon else None


def daily_cap(account: str, own: OwnLimits | None = None) -> int | None:
    """The most posts in a UTC day. None if there is no limit, or for an id whose platform is not known yet."""
    if own:
        return own.daily_posts
    platform = platform_of(account)
    return LIMITS[platform].daily_posts if platform else None


@lru_cache
def ratio_for(platform: Platform, wanted: "Ratio", *, video: bool = False) -> "Ratio":
    """`wanted` if the platform takes it, or else the nearest shape that it does. Only still images are restricted."""

    def shape(ratio: str) -> float:
        width, height = ratio.split(":")
        return int(width) / int(height)

    return wanted if video else min(LIMITS[platform].image_ratios, key=lambda ratio: abs(shape(ratio) - shape(wanted)))


def limits_of(platform: Platform, own: OwnLimits | None) -> Limits:
    usual = LIMITS[platform]
    return usual._replace(text=own.text, images=own.images, first_comment=own.first_comment) if own else usual


def text_length(platform: Platform, text: str) -> int:
    """The length of `text` as the platform counts it."""
    return length(text, LIMITS[platform].unit)


def text_limit(platform: Platform, *, media: bool = False, video: bool = False) -> int:
    limits = LIMITS[platform]
    return (video and limits.video_text) or ((media or video) and limits.media_text) or limits.text


def body_of(platform: Platform, text: str) -> str:
    """The part that the limit on text is for. A pin's first line is its title, which has a limit of its own."""
    return text.partition("\n")[2].strip() if platform == "pinterest" else text


def clip_faults(platform: Platform, clip: Clip) -> list[str]:
    return list(LIMITS[platform].clip.faults(clip, LIMITS[platform].name))


def media_faults(
    platform: Platform, *, images: int = 0, video: bool = False, own: OwnLimits | None = None
) -> list[str]:
    limits = limits_of(platform, own)
    if video:
        return [] if limits.video else [f"{limits.name} takes no video"]
    if limits.needs_media and not limits.images:
        return [f"{limits.name} takes only video"]
    if limits.needs_media and not images:
        return [f"{limits.name} needs an image or a video"]
    if images > limits.images:
        return [f"{limits.name} takes at most {counted(limits.images, 'image')}, not {images}"]
    return []


def _wording_faults(limits: Limits, part: str, text: str, most: int, where: str = "") -> Iterator[str]:
    if (counted := length(text, limits.unit)) > most:
        unit = "characters" if counted == len(text) else limits.unit
        yield f"the {part} is {counted:,} {unit} long, and {limits.name} allows {most:,}{where}"
    elif limits.text_bytes and (size := length(text, "UTF-8 bytes")) > limits.text_bytes:
        yield f"the {part} is {size:,} UTF-8 bytes long, and {limits.name} allows {limits.text_bytes:,}"
    if found := [character for character in limits.forbidden if character in text]:
        yield f"the {part} holds {' and '.join(map(repr, found))}, which {limits.name} refuses"


def text_faults(
    platform: Platform, text: str, *, media: bool = False, video: bool = False, own: OwnLimits | None = None
) -> list[str]:
    limits, most = limits_of(platform, own), own.text if own else text_limit(platform, media=media, video=video)
    where = "" if most == limits.text else f" with {'a video' if video else 'pictures'}"
    faults = list(_wording_faults(limits, "text", body_of(platform, text), most, where))
    if limits.hashtags and (count := len(hashtags_in(text))) > limits.hashtags:
        faults.append(f"the text has {count} hashtags, and {limits.name} allows {limits.hashtags}")
    if limits.links and (count := len({text[start:end] for start, end in links_in(text)})) > limits.links:
        faults.append(f"the text has {count} links, and {limits.name} allows {limits.links}")
    return faults


def title_faults(platform: Platform, title: str | None, *, text: str, video: bool = False) -> list[str]:
    limits = LIMITS[platform]
    if limits.title is None or (platform == "tiktok" and video):
        return []
    if platform == "pinterest":
        return list(_wording_faults(limits, "first line (the pin's title)", text.partition("\n")[0], limits.title))
    # YouTube counts bytes in the description only.
    return list(_wording_faults(limits._replace(unit="UTF-16 units"), "title", title or "", limits.title))


def comment_faults(platform: Platform, first_comment: str | None, own: OwnLimits | None = None) -> list[str]:
    limits = limits_of(platform, own)
    if not first_comment:
        return []
    if not limits.first_comment:
        return [f"{limits.name} takes no first comment"]
    return list(_wording_faults(limits, "first comment", first_comment, limits.first_comment))


def is_group(name: str) -> bool:
    return name.startswith(GROUP)


def read_group(value: str) -> str:
    """A group's bare name in lower case, or a ValueError."""
    name = re.sub(r"^group\s*:\s*@?", "", value.strip().lower())
    if not re.fullmatch(r"\w[\w-]{0,39}", name):
        raise ValueError(f"{quoted(value)} cannot name a group; use up to 40 letters, digits, hyphens and underscores")
    return name


def read_account_or_group(value: str) -> str:
    prefix, colon, _ = value.partition(":")
    return GROUP + read_group(value) if f"{prefix.strip().lower()}{colon}" == GROUP else read_account(value)


def with_members(names: Iterable[str], members: Mapping[str, Sequence[str]]) -> list[str]:
    """Each group replaced by its accounts, and each account once."""
    found: dict[str, str] = {}
    for account in (account for name in names for account in members.get(name, [name])):
        found.setdefault(account.casefold(), account)
    return list(found.values())


def read_account(value: str) -> str:
    """The canonical spelling of an account, or a ValueError."""
    prefix, colon, name = (part.strip() for part in value.partition(":"))
    if not colon:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", prefix) or platform_named(prefix):
            raise ValueError(f"{quoted(value)} is not an account; {_FORM}")
        return prefix.lower() if _UUID.fullmatch(prefix) else prefix
    platform = platform_named(prefix)
    if platform is None:
        likely = closest(prefix, LIMITS)
        advice = f"did you mean '{likely}'?" if likely else f"{_FORM} (platforms: {', '.join(LIMITS)})"
        raise ValueError(f"{quoted(prefix)} is not a platform; {advice}")
    name = name.removeprefix("@")
    if not name or re.search(r"[,\r\n\t]|:\s*@", name):
        raise ValueError(f"{quoted(value)} is not one account; {_FORM}")
    return f"{platform}:@{name}"
