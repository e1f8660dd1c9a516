"""Reading RSS and Atom into plain text and clean links."""

import calendar
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser
from io import BytesIO
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urljoin, urlsplit

import feedparser
from feedparser.encodings import convert_to_utf8

from slotcast.providers.fetch import FetchError, fetch

MOST_ENTRIES = 1_000
LONGEST_TITLE, LONGEST_SUMMARY, LONGEST_MARKUP, LONGEST_LINK = 300, 4_000, 20_000, 1_000
MOST_ATTRIBUTES, MOST_NAMESPACES, MOST_RELATIVE_BASES, LONGEST_BASE = 200, 200, 1_000, 500
NOT_A_FEED = "it is not an RSS or Atom feed"

_ROOT = re.compile(rb"<(?:\w{1,20}:)?(?:rss|feed|RDF)[\s>]")
# Slotcast reads neither tags nor authors, and the parser's handlers for both take quadratic time.
_UNREAD = re.compile(
    rb"(</?(?:[\w.-]++:)?)(?=(?:category|keywords|subject|tags"
    rb"|author|creator|contributor|publisher|managingEditor|webMaster|owner|name|email)[\s/>])",
    re.IGNORECASE,
)
_CROWDED_TAG = re.compile(
    rb"""<[^\s<>]++(?:\s++[^\s=<>]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+')){%d}""" % (MOST_ATTRIBUTES + 1)
)
_NAMESPACE = re.compile(rb"""\sxmlns(?::[\w.-]*+)?\s*+=\s*+["'][^"'<]*+""")
_BASE = re.compile(rb"""\s(?:xml:)?base\s*+=\s*+["']([^"'<]*+)""")
_TRACKING = re.compile(
    r"(?:utm|mc|pk|mtm|at|ns|hsa|oly|vero|wt)[_.].*|_hs.*|_ga|_gl|(?:fb|g|d|ms|tw|tt|y)clid|[gw]braid|igshid|mkt_tok"
    r"|ref|ref_src|referrer|source|src|cmp|cmpid|ncid|ocid|smid|ito|xtor|rss|partner|campaign|traffic_source",
    re.IGNORECASE,
)
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Entry(NamedTuple):
    names: list[str]  # an item that has any of these is the same item; its canonical link comes first
    link: str
    title: str
    summary: str
    published_at: datetime | None
    episode: bool  # it has an id and a recording, so a link that was seen before does not make it old


class Reading(NamedTuple):
    entries: list[Entry]  # the newest first; none if the feed has not changed
    etag: str | None
    modified: str | None


def read_feed(url: str, etag: str | None = None, modified: str | None = None, *, allow_private: bool) -> Reading:
    conditions = {"If-None-Match": etag, "If-Modified-Since": modified}
    page = fetch(url, {name: value for name, value in conditions.items() if value}, allow_private=allow_private)
    if page.body is None:
        return Reading([], etag, modified)
    validators = (page.headers.get(name, "") for name in ("etag", "last-modified"))
    etag, modified = (value if re.fullmatch("[ -~]{1,500}", value) else None for value in validators)
    return Reading(entries_in(page.body, page.url, page.headers.get("content-type", "")), etag, modified)


def entries_in(body: bytes, url: str, content_type: str = "") -> list[Entry]:
    items = _items(body, content_type)
    linked = [(item, link) for item in items if (link := _link_of(item, url))]
    if items and not linked:
        raise FetchError("none of its items has a web link")
    linked.sort(key=lambda pair: _date_of(pair[0]) or _EPOCH, reverse=True)
    # A changelog's items are places on one page. Elsewhere, a fragment only tracks the reader.
    places = {(canonical(link), place) for _, link in linked if (place := urlsplit(link).fragment) and "=" not in place}
    pages = Counter(page for page, _ in places)
    return _entries([_item(item, link, url, pages[canonical(link)] > 1) for item, link in linked[:MOST_ENTRIES]])


def clean_link(link: str) -> str | None:
    """The link as it is posted: one word of ASCII, with no tracking. None if it is no web address."""
    try:
        parts = urlsplit(link.strip())
        host = parts.netloc.encode("idna").decode()
        query = "&".join(pair for pair in parts.query.split("&") if not _TRACKING.fullmatch(pair.partition("=")[0]))
        clean = quote(parts._replace(netloc=host, query=query).geturl(), safe="%/:?#&=+,;@!$'()*~")
    except ValueError:
        return None
    web = parts.scheme in ("http", "https") and re.fullmatch(r"[\w.-]+(:\d+)?", host)
    return clean if web and len(clean) <= LONGEST_LINK else None


def canonical(link: str) -> str:
    """One spelling for all the clean links to a page."""
    parts = urlsplit(link)
    host = re.sub(r"^www\.|:(80|443)$", "", parts.netloc.lower())
    return f"{host}{unquote(parts.path).rstrip('/')}?{sorted(parse_qsl(parts.query, keep_blank_values=True))}"


def _items(body: bytes, content_type: str) -> list[Any]:
    """The parser gets a stream, which it cannot take for a file's name, and no DTD, so no entities to expand."""
    try:
        text = convert_to_utf8({"content-type": content_type}, body, {})
        root = _ROOT.search(text)
        parsed = root and feedparser.parse(
            BytesIO(_bounded(text[root.start() :])),
            response_headers={"content-type": "application/xml; charset=utf-8"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except FetchError:
        raise
    except Exception:  # on broken input, it raises whatever its parts do
        raise FetchError(NOT_A_FEED) from None
    if not parsed or (not parsed.entries and (parsed.bozo or not parsed.get("version"))):
        raise FetchError(NOT_A_FEED)
    return list(parsed.entries)


def _bounded(xml: bytes) -> bytes:
    """The feed in a form that the parser reads in linear time. It passes over elements that it does not know."""
    if _CROWDED_TAG.search(xml):
        raise FetchError(f"one of its elements has more than {MOST_ATTRIBUTES} attributes")
    if len(set(_NAMESPACE.findall(xml))) > MOST_NAMESPACES:
        raise FetchError(f"it declares more than {MOST_NAMESPACES} namespaces")
    bases = _BASE.findall(xml)
    if any(len(base) > LONGEST_BASE for base in bases):
        raise FetchError(f"it has an xml:base of more than {LONGEST_BASE} characters")
    if sum(not base.startswith((b"http://", b"https://", b"/")) for base in bases) > MOST_RELATIVE_BASES:
        raise FetchError(f"it has more than {MOST_RELATIVE_BASES:,} relative xml:base attributes")
    return _UNREAD.sub(rb"\1unread-", xml)


def _link_of(item: Any, base: str) -> str | None:
    """Its page, or else the file that it encloses."""
    link = item.get("feedburner_origlink") or item.get("link")
    # Where there is no link, the parser offers the id, which counts only if it is a whole address.
    page = _address(link, "" if link == item.get("id") else base)
    return page or next(filter(None, (_address(each.get("href"), base) for each in item.get("enclosures", []))), None)


def _address(link: str | None, base: str) -> str | None:
    try:
        return clean_link(urljoin(base, link)) if link else None
    except ValueError:
        return None


def _date_of(item: Any) -> datetime | None:
    parsed = dict.get(item, "published_parsed") or dict.get(item, "updated_parsed")
    return _EPOCH + timedelta(seconds=calendar.timegm(parsed)) if parsed and 1970 <= parsed[0] < 9000 else None


class _Item(NamedTuple):
    link: str
    title: str
    summary: str
    date: datetime | None
    page: str  # this and the next two are canonical, or empty
    id: str
    recording: str

    def claims(self) -> list[tuple[str, object]]:
        """Each name that it may go by, with what another item must agree on to share the name."""
        words, outline = (self.title, self.summary, self.recording), (self.title, self.recording)
        telling = sum(map(bool, (self.title, self.summary, self.date))) > 1
        said = repr((self.title, self.summary, str(self.date))) if telling else ""
        whole = repr((self.page, *words, str(self.date)))
        return [(self.page, words), (self.id, outline), (self.recording, outline), (said, outline), (whole, None)]


def _item(item: Any, link: str, feed: str, by_fragment: bool) -> _Item:
    page, _, fragment = link.partition("#")
    if id_ := item.get("id", "").strip():
        # An id that is a URI means the same in every feed. A bare number does so only on its own site.
        address = None if "#" in id_ else clean_link(id_)
        id_ = canonical(address) if address else id_ if ":" in id_ else f"{canonical(feed)} {id_}"
    files = (each for each in item.get("enclosures", []) if each.get("type", "").startswith(("audio", "video")))
    recording = next((canonical(url) for each in files if (url := _address(each.get("href"), feed))), "")
    bodies = [item.get("summary", ""), *(each.get("value", "") for each in item.get("content", []))]
    title, summary = _plain(item.get("title", ""))[:LONGEST_TITLE], _plain(max(bodies, key=len))[:LONGEST_SUMMARY]
    name = canonical(link) + (f"#{fragment}" if by_fragment else "")
    return _Item(link if by_fragment else page, title, summary, _date_of(item), name, id_, recording)


def _entries(items: list[_Item]) -> list[Entry]:
    """A name that different items share, such as a podcast's home page, names none of them."""
    meanings: dict[tuple[int, str], set[object]] = defaultdict(set)
    for item in items:
        for kind, (name, meaning) in enumerate(item.claims()):
            meanings[kind, name].add(meaning)
    entries = []
    for item in items:
        names = [name for kind, (name, _) in enumerate(item.claims()) if name and len(meanings[kind, name]) == 1]
        episode = bool(item.recording) and names[0] == item.page != item.id and item.id in names
        entries.append(Entry(list(dict.fromkeys(names)), item.link, item.title, item.summary, item.date, episode))
    return entries


class _Words(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag not in ("a", "b", "i", "em", "strong", "span", "code"):
            self.pieces.append(" ")

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:  # a script or a style sheet
            self.pieces.append(data)

    def parse_marked_section(self, i: int, report: int = 1) -> int:
        return self.parse_bogus_comment(i)  # as browsers do; the inherited method raises on `<![unknown`


def _plain(markup: str) -> str:
    words = _Words()
    words.feed(f"{markup[:LONGEST_MARKUP]}<br>")  # the tag ends any text that the parser is holding back
    return " ".join(_UNPRINTABLE.sub(" ", "".join(words.pieces)).split())
