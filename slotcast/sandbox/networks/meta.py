"""What the stand-ins for Meta's networks share: tokens, containers that fetch their media, and lists."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from http.client import HTTPConnection, HTTPException
from secrets import token_urlsafe
from typing import Any, ClassVar, Literal
from urllib.parse import urlsplit

from slotcast.sandbox.networks.base import Account, Attachment, NetworkStandIn, Published, Rejected, form, now
from slotcast.sandbox.platforms import Media, examine
from slotcast.sandbox.wire import Reply, Request, Route, only, require, retry_header

LIFETIME = timedelta(days=60)
DAY = timedelta(hours=24)


@dataclass
class Container:
    account: Account
    text: str
    media: list[Attachment]
    is_item: bool
    parent: Published | None
    ready_at: datetime
    made_at: datetime = field(default_factory=now)
    error: str = ""
    post: Published | None = None
    given: dict[str, str] = field(default_factory=dict)


def refuse(code: int, subcode: int | None, message: str, status: int = 400) -> Rejected:
    error = {"message": message, "type": "OAuthException", "code": code, "is_transient": False}
    return Rejected(Reply({"error": error | ({"error_subcode": subcode} if subcode else {})}, status))


class MetaStandIn(NetworkStandIn):
    version: ClassVar[str]
    refresh_grant: ClassVar[str]
    create_edge: ClassVar[str]
    publish_edge: ClassVar[str]
    quota_edge: ClassVar[str]
    text_field: ClassVar[str]
    metrics: ClassVar[Collection[str]]
    not_ready: ClassVar[tuple[int, int]]  # a code and its subcode
    restricted: ClassVar[tuple[int, int]]
    least_age = timedelta()  # a container says that it is finished, but cannot be used before this

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.containers: dict[str, Container] = {}
        self.daily_posts = 100
        self.lacking: set[str] = set()  # the permissions that tokens lack: publish, replies or insights
        self.repeats: Literal["same id", "error", "second post"] = "second post"  # publishing one container again
        self.status_delay = timedelta()  # before a container says that it is published
        self.permalinks = True
        self._tokens: dict[str, tuple[Account, datetime]] = {}

    @abstractmethod
    def _profile(self, account: Account) -> dict[str, str]: ...

    @abstractmethod
    def _container(self, account: Account, given: dict[str, str]) -> Container: ...

    @abstractmethod
    def _container_fields(self, status: str, error: str) -> dict[str, str]: ...

    def _enrol(self, account: Account) -> dict[str, str]:
        return {"token": self._token(account)}

    def _token(self, account: Account) -> str:
        self._tokens[token := token_urlsafe(48)] = account, now()
        return token

    def routes(self) -> list[Route]:
        node = rf"/{self.version}/(\d+)"
        return [
            self._route("refresh", "GET", "/refresh_access_token", self._refresh),
            self._route("me", "GET", f"/{self.version}/me", self._me),
            self._route("quota", "GET", f"{node}/{self.quota_edge}", self._quota),
            self._route("upload", "POST", f"{node}/{self.create_edge}", self._create),
            self._route("create", "POST", f"{node}/{self.publish_edge}", self._publish),
            self._route("find_status", "GET", node, self._node),
            self._route("find", "GET", f"{node}/{self.create_edge}", self._timeline),
            self._route("find_replies", "GET", f"{node}/(?:replies|comments)", self._replies),
            self._route("figures", "GET", f"{node}/insights", self._insights),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        reply = refuse({401: 190, 429: 4}.get(status, 2 if status >= 500 else 100), None, message, status).reply
        reply.headers = retry_header(retry_after)
        return reply

    def _caller(self, token: str | None, permission: str = "") -> Account:
        account, issued = self._tokens.get(token or "", (None, now()))
        if not account or account.revoked:
            raise refuse(190, None, f"Invalid OAuth access token: {token}")
        if issued + LIFETIME <= now():
            raise refuse(190, 463, "Session has expired")
        if permission in self.lacking:
            raise refuse(10, None, "Application does not have permission for this action")
        return account

    def _reader(self, request: Request, permission: str = "", *more: str) -> Account:
        only(request.query, {"access_token", "fields", *more})
        return self._caller(request.query.get("access_token"), permission)

    def _writer(self, request: Request, permission: str = "publish") -> tuple[Account, dict[str, str]]:
        given = dict(form(request))
        account = self._caller(given.pop("access_token", None), permission)
        if account.blocked:
            raise refuse(*self.restricted, "The account is restricted")
        return account, given

    def _refresh(self, request: Request) -> Reply:
        account = self._reader(request, "", "grant_type")
        require(request.query.get("grant_type") == self.refresh_grant, "invalid grant_type")
        require(self._tokens[request.query["access_token"]][1] + DAY <= now(), "The token is under 24 hours old")
        return Reply({"access_token": self._token(account), "expires_in": int(LIFETIME.total_seconds())})

    def _me(self, request: Request) -> Reply:
        return Reply(_picked(request, self._profile(self._reader(request))))

    def _used(self, account: Account) -> int:
        return sum(not post.parent and post.at > now() - DAY for post in account.posts)

    def _quota(self, request: Request) -> Reply:
        used = self._used(self._reader(request, "publish"))
        return Reply({"data": [_picked(request, {"quota_usage": used, "config": {"quota_total": self.daily_posts}})]})

    def _create(self, request: Request) -> Reply:
        account, given = self._writer(request)
        require(request.parts[0] == account.id, "the user must be the caller")
        container = self._container(account, given)
        container.given = given
        self.containers[container_id := self._new_id()] = container
        return Reply({"id": container_id})

    def _fetched(self, url: str, alt: str) -> tuple[Attachment, Media]:
        """Only from this machine, so that the sandbox never reaches out. Like Meta, it follows no redirect."""
        address = urlsplit(url)
        if url.isascii() and address.scheme == "http" and address.hostname in ("127.0.0.1", "localhost"):
            with suppress(OSError, HTTPException), closing(HTTPConnection(address.netloc, timeout=10)) as connection:
                target = f"{address.path}?{address.query}".rstrip("?")
                connection.request("GET", target, headers={"User-Agent": "facebookexternalhit/1.1"})
                if (response := connection.getresponse()).status == 200:
                    found = examine(data := response.read(), response.headers.get_content_type())
                    return Attachment("video" if found.format == "MP4" else "picture", data, alt), found
        raise refuse(9004, 2207052, "The media could not be fetched from this uri")

    def _status(self, container: Container) -> str:
        if container.post:
            return "PUBLISHED" if container.post.at + self.status_delay <= now() else "FINISHED"
        if container.made_at + DAY <= now():
            return "EXPIRED"
        return "IN_PROGRESS" if now() < container.ready_at else "ERROR" if container.error else "FINISHED"

    def _usable(self, account: Account, container_id: str, *, is_item: bool) -> Container:
        container = self.containers.get(container_id)
        require(container and container.account is account and container.is_item == is_item, "Invalid container")
        container = self.containers[container_id]
        require((status := self._status(container)) not in ("EXPIRED", "ERROR"), f"The container's status is {status}")
        if status == "IN_PROGRESS" or now() < container.made_at + self.least_age:
            raise refuse(*self.not_ready, "The media is not ready")
        return container

    def _items(self, account: Account, children: str, most: int) -> list[Attachment]:
        require(2 <= len(ids := children.split(",")) <= most, f"a carousel takes 2 to {most} items")
        return [self._usable(account, each, is_item=True).media[0] for each in ids]

    def _publish(self, request: Request) -> Reply:
        account, given = self._writer(request)
        require(set(given) == {"creation_id"} and request.parts[0] == account.id, "expected the caller's creation_id")
        container = self._usable(account, given["creation_id"], is_item=False)
        if container.post and self.repeats == "error":
            raise refuse(*self.not_ready, "Media Not Found")
        if not container.post or self.repeats == "second post":
            if not container.parent and self._used(account) >= self.daily_posts:
                raise refuse(9, 2207042, "The daily limit is reached")
            container.post = self._record(self._new_id(), account, container.text, container.media, container.parent)
            container.post.details |= container.given
        return Reply({"id": container.post.id})

    def _post(self, post_id: str) -> Published:
        if post_id not in self._posts:
            raise refuse(100, 33, "Object does not exist")
        return self._posts[post_id]

    def _shown(self, post: Published) -> dict[str, Any]:
        kinds = ["VIDEO" if each.kind == "video" else "IMAGE" for each in post.media] or ["TEXT_POST"]
        return {
            "id": post.id,
            "username": post.account.handle,
            "timestamp": f"{post.at:%Y-%m-%dT%H:%M:%S%z}",
            "text" if post.parent else self.text_field: post.text.replace("#", "", 1).replace("@", "") or None,
            "media_type": "CAROUSEL_ALBUM" if kinds[1:] else kinds[0],
            "permalink": f"https://{self.platform}.test/post/{post.id}" if self.permalinks else None,
            "children": {"data": [{"id": f"{post.id}{n}"} for n in range(len(kinds))]} if kinds[1:] else None,
            "replied_to": post.parent and {"id": post.parent.id},
        }

    def _node(self, request: Request) -> Reply:
        account = self._reader(request)
        if (container := self.containers.get(request.parts[0])) and container.account is account:
            return Reply(_picked(request, self._container_fields(self._status(container), container.error)))
        return Reply(_picked(request, self._shown(self._post(request.parts[0]))))

    def _page(self, request: Request, posts: Sequence[Published]) -> Reply:
        before, size = int(request.query.get("after", 2**63)), min(int(request.query.get("limit", 25)), 100)
        rest = [post for post in self._listed(posts) if int(post.id) < before]
        paging = {"cursors": {"after": rest[size - 1].id}, "next": self.url} if rest[size:] else {}
        return Reply({"data": [_picked(request, self._shown(post)) for post in rest[:size]], "paging": paging})

    def _timeline(self, request: Request) -> Reply:
        account = self._reader(request, "", "limit", "after")
        return self._page(request, [post for post in account.posts if not (post.parent or is_story(post))])

    def _replies(self, request: Request) -> Reply:
        self._reader(request, "replies", "limit", "after")
        return self._page(request, self._post(request.parts[0]).replies)

    def _insights(self, request: Request) -> Reply:
        self._reader(request, "insights", "metric")
        post = self._post(request.parts[0])
        only(wanted := request.query.get("metric", "").split(","), self.metrics)
        require(not (is_story(post) and {"likes", "comments", "saved"} & {*wanted}), "not a metric of Stories")
        counts = {"views": post.views, "reach": post.views, "likes": post.likes, "shares": post.shares}
        counts |= dict.fromkeys(("replies", "comments"), len(post.replies))
        return Reply({"data": [{"name": name, "values": [{"value": counts.get(name, 0)}]} for name in wanted]})


def is_story(post: Published) -> bool:
    return post.details.get("media_type") == "STORIES"


def _picked(request: Request, known: dict[str, Any]) -> dict[str, Any]:
    only(wanted := request.query.get("fields", "id").split(","), known)
    return {name: known[name] for name in wanted if known[name] not in (None, "")}
