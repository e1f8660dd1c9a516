"""A link's title, description and picture, for a network that leaves the card to its clients."""

from contextlib import suppress
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import urljoin

from slotcast.providers.networks.errors import Refused
from slotcast.providers.networks.pictures import Picture, fitted

HEAD = 1_000_000  # the bytes of a page that are searched
THUMBNAIL_SIDE = 1200


class Card(NamedTuple):
    title: str
    description: str
    picture: Picture | None


class _Head(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found: dict[str, str] = {}
        self._in_title = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._in_title, given = tag == "title", dict(attrs)
        if tag == "meta" and (name := given.get("property") or given.get("name")) and given.get("content"):
            self.found.setdefault(name.lower(), given["content"] or "")

    def handle_endtag(self, tag: str) -> None:
        self._in_title = False

    def handle_data(self, data: str) -> None:
        if self._in_title:
            self.found.setdefault("title", data)

    def best(self, name: str) -> str:
        values = (self.found.get(prefix + name, "").split() for prefix in ("og:", "twitter:", ""))
        return " ".join(next(filter(None, values), []))


def card_for(link: str, picture_bytes: int, *, allow_private: bool) -> Card | None:
    """None if the page cannot be read or has no title. The link works without a card."""
    import chardet

    from slotcast.providers.fetch import FetchError, fetch

    try:
        page = fetch(link, {}, allow_private=allow_private)
    except FetchError:
        return None
    if "html" not in page.headers.get("content-type", "html"):
        return None
    body, head, picture = (page.body or b"")[:HEAD], _Head(), None
    with suppress(AssertionError):  # how the parser gives up on a broken declaration
        head.feed(body.decode(chardet.detect(body)["encoding"] or "utf-8", "replace"))
    if not (title := head.best("title")):
        return None
    if address := head.best("image"):
        with suppress(FetchError, Refused, ValueError):
            data = fetch(urljoin(page.url, address), {}, allow_private=allow_private).body
            picture = fitted(data or b"", picture_bytes, THUMBNAIL_SIDE)
    return Card(title[:300], head.best("description")[:1000], picture)
