"""Reading the address of a real post: its platform, one spelling of it, and the post's id where it shows one."""

import re
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from slotcast.schemas.platforms import LIMITS, Platform
from slotcast.support.errors import InputError, Problem

LONGEST = 1000


class Site(NamedTuple):
    hosts: tuple[str, ...]  # the first is the canonical one
    post: str  # finds the id in the path and query
    short_hosts: tuple[str, ...] = ()  # of share links, whose path is no id
    share: str = "(?!)"  # the same, by path


SITES: dict[Platform, Site] = {
    "tiktok": Site(("www.tiktok.com",), r"/(?:video|photo)/(\d+)", ("vm.tiktok.com", "vt.tiktok.com"), r"^/t/."),
    "instagram": Site(("www.instagram.com",), r"^(?!/share/).*?/(?:p|reels?|tv)/([\w-]+)", share=r"^/share/."),
    "facebook": Site(
        ("www.facebook.com", "web.facebook.com", "fb.com"),
        r"(?:/(?:posts|videos|reel|permalink)/|[?&](?:story_fbid|fbid|v)=)(\w+)",
        ("fb.watch",),
        r"/(?:share|photos)/.",
    ),
    "x": Site(("x.com", "twitter.com"), r"/status/(\d+)"),
    "youtube": Site(("www.youtube.com",), r"(?:/shorts/|/live/|/post/|[?&]v=)([\w-]+)"),
    "linkedin": Site(("www.linkedin.com",), r"(?:activity|share|ugcPost)[:-](\d{10,})", ("lnkd.in",)),
    "threads": Site(("www.threads.com", "threads.net"), r"/(?:post|t)/([\w-]+)", share=r"^/share/."),
    "bluesky": Site(("bsky.app",), r"/profile/[^/]+/post/(\w+)"),
    "pinterest": Site(("www.pinterest.com",), r"/pin/(?:[^/]*--)?([\w-]+)", ("pin.it",)),
    "telegram": Site(("t.me", "telegram.me"), r"^/(?:s/)?((?:c/)?\w+/\d+)"),
    "google_business_profile": Site((), "(?!)", ("local.google.com", "posts.gle", "g.co", "share.google")),
}
# Any host can be a Mastodon server, so its posts are known by their path. GoToSocial's have "statuses" and a ULID.
MASTODON_POST = re.compile(
    r"(?:/deck|/web)?(/@[\w.@-]+|/(?:ap/)?users/[\w.-]+)(/statuses)?/(\d+|[0-9A-Z]{26})", re.ASCII
)
NAMING_PARAMETERS = {"v", "story_fbid", "fbid", "id", "lpsid"}  # the rest only track who shared it


class PostUrl(NamedTuple):
    platform: Platform
    url: str
    post_id: str | None


def read_post_url(written: str) -> PostUrl:
    written = written.strip()
    found = re.fullmatch(r"(?i)(?:https://)?([a-z0-9.-]+)(/\S*)?", written)
    if not found or len(written) > LONGEST or not written.isprintable():
        raise refusal("must be the post's address, starting with https://")
    host, rest = re.sub(r"^(?:www|m|mobile)\.", "", found[1].lower()), found[2] or ""
    if host == "youtu.be":
        host, rest = "youtube.com", "/watch?v=" + rest[1:].replace("?", "&")
    parts = urlsplit(f"https://{host}{rest}")
    query = urlencode(sorted(pair for pair in parse_qsl(parts.query) if pair[0] in NAMING_PARAMETERS))
    tail = parts.path.rstrip("/") + (query and f"?{query}")
    for platform, site in SITES.items():
        if host in site.short_hosts and tail:
            return PostUrl(platform, f"https://{host}{tail}", None)
        if host in (each.removeprefix("www.") for each in site.hosts):
            post = re.search(site.post, unquote(tail), re.ASCII)
            if not (post or re.search(site.share, tail)):
                raise refusal(f"is on {LIMITS[platform].name} but is not one post; open the post and copy its link")
            return PostUrl(platform, f"https://{site.hosts[0]}{tail}", post[1] if post else None)
    if post := MASTODON_POST.fullmatch(unquote(parts.path).rstrip("/")):
        return PostUrl("mastodon", f"https://{found[1].lower()}{post[1]}{post[2] or ''}/{post[3]}", post[3])
    raise refusal(f"{host} is not a platform that Slotcast posts to; copy the link from the post itself")


def refusal(message: str) -> InputError:
    return InputError([Problem("url", message)])
