"""A stand-in for LinkedIn: sign-in, images, posts and comments. Like the real one, it cannot list posts."""

import re
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count
from secrets import token_urlsafe
from typing import Any
from urllib.parse import parse_qsl, urlencode

from slotcast.sandbox.platforms import examine
from slotcast.sandbox.wire import Reply, Request, Route, fields, only, require, retry_header, utf16_length

SCOPES = frozenset({"openid", "profile", "w_member_social"})
LIFETIME = timedelta(days=60)
POST = {"author": str, "commentary": str, "visibility": str, "lifecycleState": str, "distribution": dict}
FEED = {"feedDistribution": "MAIN_FEED", "targetEntities": [], "thirdPartyDistributionChannels": []}
RESERVED = r"\\|{}@\[\]()<>#*_~"
READABLE = re.compile(rf"(?:\\[{RESERVED}]|#[^\W_]|[^{RESERVED}])*")


@dataclass(eq=False)
class Member:
    sub: str
    name: str

    @property
    def urn(self) -> str:
        return f"urn:li:person:{self.sub}"


@dataclass
class Grant:
    member: Member
    expires_at: datetime
    scopes: frozenset[str]


@dataclass
class Image:
    owner: Member
    data: bytes = field(default=b"", repr=False)
    ready_at: datetime | None = None


@dataclass(eq=False)
class Post:
    id: str
    member: Member
    content: str  # as readers see it
    images: list[bytes] = field(repr=False)
    published_at: datetime
    hashtags: list[str]  # those that link
    comments: list[str] = field(default_factory=list)


class LinkedInSandbox:
    def __init__(self, root: str) -> None:
        self.url = f"{root}/linkedin"
        self.client_id, self.client_secret = "sandbox-client", "sandbox-linkedin-secret"
        self.versions = {"202610"}
        self.processing_seconds = 0.0  # before an image can be posted
        self.duplicate_window = timedelta(minutes=10)
        self.daily_posts = 150
        self.posts: list[Post] = []
        self._lock, self._numbers = threading.RLock(), count(7_100_000_000_000_000_000)
        self._grants: dict[str, Grant] = {}
        self._codes: dict[str, tuple[Member, str, frozenset[str]]] = {}
        self._images: dict[str, Image] = {}
        self.member = self.add_member("Ada Lovelace")
        self.signing_in: Member | None = self.member  # who is at the consent page; None declines

    def add_member(self, name: str) -> Member:
        return Member(token_urlsafe(8), name)

    def token(self, member: Member | None = None, days: float = LIFETIME.days, scopes: frozenset[str] = SCOPES) -> str:
        token = f"AQ{token_urlsafe(60)}"
        self._grants[token] = Grant(member or self.member, datetime.now(UTC) + timedelta(days=days), scopes)
        return token

    def routes(self) -> list[Route]:
        return [
            Route("linkedin.authorize", "GET", "/linkedin/oauth/v2/authorization", self._authorize),
            Route("linkedin.token", "POST", "/linkedin/oauth/v2/accessToken", self._exchange),
            Route("linkedin.introspect", "POST", "/linkedin/oauth/v2/introspectToken", self._introspect),
            Route("linkedin.userinfo", "GET", "/linkedin/v2/userinfo", self._userinfo),
            Route("linkedin.upload", "POST", "/linkedin/rest/images", self._upload),
            Route("linkedin.put", "PUT", r"/linkedin/dms-uploads/(\d+)", self._put),
            Route("linkedin.create", "POST", "/linkedin/rest/posts", self._create),
            Route("linkedin.comment", "POST", "/linkedin/v2/socialActions/([^/:]+)/comments", self._comment),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        return Reply({"status": status, "message": message}, status, retry_header(retry_after))

    def _authorize(self, request: Request) -> Reply:
        names = ["response_type", "client_id", "redirect_uri", "state", "scope"]
        asked = fields(request.query, dict.fromkeys(names, str))
        require((asked["response_type"], asked["client_id"]) == ("code", self.client_id), "invalid client_id")
        only(scopes := frozenset(asked["scope"].split()), SCOPES)
        answer = {"error": "user_cancelled_authorize"}
        if self.signing_in:
            answer = {"code": token_urlsafe(24)}
            self._codes[answer["code"]] = self.signing_in, asked["redirect_uri"], scopes
        return Reply(b"", 302, {"Location": f"{asked['redirect_uri']}?{urlencode(answer | {'state': asked['state']})}"})

    def _form(self, request: Request, *names: str) -> dict[str, Any]:
        require(request.headers.get("content-type") == "application/x-www-form-urlencoded", "expected a form")
        form = fields(
            dict(parse_qsl(request.body.decode())), dict.fromkeys([*names, "client_id", "client_secret"], str)
        )
        known = (form["client_id"], form["client_secret"]) == (self.client_id, self.client_secret)
        require(known, "Client authentication failed", 401)
        return form

    def _exchange(self, request: Request) -> Reply:
        form = self._form(request, "grant_type", "code", "redirect_uri")
        member, address, scopes = self._codes.pop(form["code"], (None, None, SCOPES))
        require(form["grant_type"] == "authorization_code" and address == form["redirect_uri"], "invalid code")
        token, seconds = self.token(member, scopes=scopes), int(LIFETIME.total_seconds())
        return Reply({"access_token": token, "expires_in": seconds, "scope": ",".join(sorted(scopes))})

    def _introspect(self, request: Request) -> Reply:
        grant = self._grants.get(self._form(request, "token")["token"])
        if not grant or grant.expires_at <= datetime.now(UTC):
            return Reply({"active": False})
        expires_at = int(grant.expires_at.timestamp())
        return Reply({"active": True, "expires_at": expires_at, "scope": ",".join(sorted(grant.scopes))})

    def _caller(self, request: Request, scope: str = "w_member_social") -> Member:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        require(scheme == "Bearer" and token in self._grants, "Invalid access token", 401)
        grant = self._grants[token]
        require(grant.expires_at > datetime.now(UTC), "The token used in the request has expired", 401)
        require(scope in grant.scopes, "Not enough permissions", 403)
        if "/rest/" in request.path:
            require(version := request.headers.get("linkedin-version"), "A version must be present")
            require(version in self.versions, f"Requested version {version} is not active", 426)
            require(request.headers.get("x-restli-protocol-version") == "2.0.0", "unsupported protocol version")
        return grant.member

    def _userinfo(self, request: Request) -> Reply:
        member = self._caller(request, "profile")
        return Reply({"sub": member.sub, "name": member.name})

    def _upload(self, request: Request) -> Reply:
        member, number = self._caller(request), next(self._numbers)
        require(request.query == {"action": "initializeUpload"}, "unknown action")
        require(request.json == {"initializeUploadRequest": {"owner": member.urn}}, "owner must be the caller")
        self._images[f"urn:li:image:{number}"] = Image(member)
        return Reply({"value": {"uploadUrl": f"{self.url}/dms-uploads/{number}", "image": f"urn:li:image:{number}"}})

    def _put(self, request: Request) -> Reply:
        member, urn = self._caller(request), f"urn:li:image:{request.parts[0]}"
        require(urn in self._images and self._images[urn].owner is member, "no such upload", 404)
        found = examine(request.body, request.headers.get("content-type", ""))
        require(found.format in {"JPEG", "PNG", "GIF"}, "not a JPEG, PNG or GIF image", 415)
        self._images[urn] = Image(member, request.body, datetime.now(UTC) + timedelta(seconds=self.processing_seconds))
        return Reply(b"", 201)

    def _create(self, request: Request) -> Reply:
        member, body = self._caller(request), fields(request.json, POST, {"content": dict})
        require(body["author"] == member.urn, "author must be the caller", 403)
        public = (body["visibility"], body["lifecycleState"], body["distribution"]) == ("PUBLIC", "PUBLISHED", FEED)
        require(public, "expected a public post in the main feed")
        text = _shown(body["commentary"])
        images = [self._image(member, each) for each in _attached(body["content"])] if "content" in body else []
        require(utf16_length(text) <= 3000, "commentary is over 3000 characters", 422)
        require(body["commentary"] or images, "the post is empty", 422)
        with self._lock:
            now, own = datetime.now(UTC), [post for post in self.posts if post.member is member]
            for post in own:
                repeated = text and post.content == text and now - post.published_at < self.duplicate_window
                require(not repeated, f"Content is a duplicate of {post.id}", 422)
            today = sum(post.published_at.date() == now.date() for post in own)
            require(today < self.daily_posts, "Resource level throttle limit for calls is reached", 429)
            tags = re.findall(r"(?<!\\)#[^\W_]+", body["commentary"])
            self.posts.append(post := Post(f"urn:li:share:{next(self._numbers)}", member, text, images, now, tags))
        return Reply(b"", 201, {"x-restli-id": post.id})

    def _image(self, member: Member, attached: object) -> bytes:
        urn = fields(attached, {"id": str}, {"altText": str})["id"]
        require(urn in self._images and self._images[urn].owner is member, f"unknown image {urn}")
        image = self._images[urn]
        require(image.ready_at and image.ready_at <= datetime.now(UTC), f"Media asset {urn} is not available yet")
        return image.data

    def _comment(self, request: Request) -> Reply:
        member, body = self._caller(request), fields(request.json, {"actor": str, "object": str, "message": dict})
        found = [post for post in self.posts if post.id == request.parts[0] == body["object"]]
        require(found, "no such post", 404)
        require(body["actor"] == member.urn, "actor must be the caller", 403)
        text = fields(body["message"], {"text": str})["text"]
        require(0 < utf16_length(text) <= 1250, "a comment takes 1 to 1250 characters")
        found[0].comments.append(text)
        return Reply({"id": str(next(self._numbers))}, 201)


def _shown(commentary: str) -> str:
    """The text up to the first reserved character that is neither escaped nor a hashtag. LinkedIn drops the rest."""
    readable = READABLE.match(commentary)
    return re.sub(r"\\(.)", r"\1", readable[0] if readable else "")


def _attached(content: dict[str, Any]) -> list[object]:
    require(len(fields(content, {}, {"media": dict, "multiImage": dict})) == 1, "content takes media or multiImage")
    if "media" in content:
        return [content["media"]]
    images: list[object] = fields(content["multiImage"], {"images": list})["images"]
    require(2 <= len(images) <= 20, "multiImage takes 2 to 20 images")
    return images
