"""What every network's stand-in offers to tests: accounts, what they have published, and ways to lose access."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from typing import Any, ClassVar, Literal, NamedTuple
from urllib.parse import parse_qsl

from slotcast.sandbox.wire import Reply, Request, Route, require


@dataclass(eq=False)
class Account:
    id: str
    handle: str
    answers: dict[str, str] = field(default_factory=dict, repr=False)  # what a person would type to connect it
    revoked: bool = False
    blocked: bool = False
    posts: list["Published"] = field(default_factory=list, repr=False)


class Attachment(NamedTuple):
    kind: Literal["picture", "video", "document"]
    data: bytes
    alt: str = ""


@dataclass(eq=False)
class Published:
    """A post, a reply or a comment, as readers see it."""

    id: str
    account: Account
    text: str
    media: Sequence[Attachment] = field(repr=False)
    parent: "Published | None" = field(repr=False)
    at: datetime
    details: dict[str, Any] = field(repr=False)  # what only this network has
    replies: list["Published"] = field(default_factory=list, repr=False)
    likes: int = 0
    shares: int = 0
    views: int = 0


class Rejected(Exception):
    """A refusal that needs more than a status and a message."""

    def __init__(self, reply: Reply) -> None:
        self.reply = reply


class File(NamedTuple):
    content_type: str
    data: bytes


class NetworkStandIn(ABC):
    """Of its routes, `create` publishes, `comment` does if comments go another way, and `find*` look a post up.

    `upload` takes pictures. `add_account()` gives an account whose `answers` connect it, and which can be set `revoked`
    or `blocked`. `published(account)` lists its posts with their media and parents, and `chains(account)` gives the
    texts of each thread. Set `processing_seconds` and `listing_delay`. Media is fetched from loopback only.
    """

    platform: ClassVar[str]
    prefix: ClassVar[str] = ""  # none where accounts name their own server, since that is an origin

    def __init__(self, root: str) -> None:
        self.url = root + self.prefix
        self.accounts: dict[str, Account] = {}
        self.processing_seconds = 0.0  # before media that needs work can be posted
        self.listing_delay = timedelta()  # before a post shows in a list
        self._posts: dict[str, Published] = {}
        self._lock, self._numbers = threading.RLock(), count(1_700_000_000_000_000_000)

    @property
    def env(self) -> dict[str, str]:
        return {f"{self.platform.upper()}_API_URL": self.url}

    @abstractmethod
    def routes(self) -> list[Route]: ...

    @abstractmethod
    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply: ...

    @abstractmethod
    def _enrol(self, account: Account) -> dict[str, str]:
        """Give the account its credential, as the answers to the connect form."""

    def add_account(self, name: str = "ada") -> Account:
        account = Account(self._new_id(), name)
        account.answers = self._enrol(account)
        self.accounts[account.id] = account
        return account

    def published(self, account: Account | None = None) -> list[Published]:
        """Oldest first, replies and comments too."""
        return list(account.posts if account else self._posts.values())

    def chains(self, account: Account | None = None) -> list[list[str]]:
        """The texts from each post down to each reply that has none. A part sent twice shows as a second chain."""
        chains = []
        for last in self.published(account):
            if not last.replies:
                chain = [last]
                while parent := chain[0].parent:
                    chain.insert(0, parent)
                chains.append([post.text for post in chain])
        return chains

    def remove(self, post: Published) -> None:
        """As when its owner deletes it."""
        del self._posts[post.id]
        post.account.posts.remove(post)
        if post.parent:
            post.parent.replies.remove(post)

    def _new_id(self) -> str:
        return str(next(self._numbers))

    def _record(
        self,
        post_id: str,
        account: Account,
        text: str,
        media: Sequence[Attachment] = (),
        parent: Published | None = None,
        **details: Any,
    ) -> Published:
        self._posts[post_id] = post = Published(post_id, account, text, media, parent, now(), details)
        account.posts.append(post)
        if parent:
            parent.replies.append(post)
        return post

    def _listed(self, posts: Sequence[Published]) -> list[Published]:
        """Newest first."""
        return [post for post in reversed(posts) if post.at + self.listing_delay <= now()]

    def _ready_at(self) -> datetime:
        return now() + timedelta(seconds=self.processing_seconds)

    def _route(self, name: str, method: str, pattern: str, act: Callable[[Request], Reply]) -> Route:
        def alone(request: Request) -> Reply:
            try:
                with self._lock:
                    return act(request)
            except Rejected as rejected:
                return rejected.reply

        return Route(f"{self.platform}.{name}", method, self.prefix + pattern, alone)


def now() -> datetime:
    return datetime.now(UTC)


def bearer(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token if scheme == "Bearer" else ""


def form(request: Request) -> list[tuple[str, str]]:
    require(request.headers.get("content-type") == "application/x-www-form-urlencoded", "expected a form")
    return parse_qsl(request.body.decode(), keep_blank_values=True)


def multipart(request: Request) -> dict[str, File]:
    kind, _, boundary = request.headers.get("content-type", "").partition("; boundary=")
    require(kind == "multipart/form-data", "expected a multipart form")
    found = {}
    for piece in (b"\r\n" + request.body).split(f"\r\n--{boundary}".encode())[1:-1]:
        head, _, data = piece.partition(b"\r\n\r\n")
        named = dict(re.findall(r'(?i)(?:; |\n)(name|content-type)(?:="|: )([^"\r]*)', head.decode()))
        found[named["name"]] = File(named.get("Content-Type", ""), data)
    return found
