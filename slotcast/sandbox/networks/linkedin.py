"""A stand-in for LinkedIn: sign-in, uploads, posts and comments. Like the real one, it cannot list posts."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from secrets import token_urlsafe
from typing import Any, NamedTuple
from urllib.parse import urlencode

from slotcast.sandbox.networks.base import Account, Attachment, NetworkStandIn, Rejected, bearer, form, now
from slotcast.sandbox.platforms import examine
from slotcast.sandbox.wire import Reply, Request, Route, fields, only, require, retry_header, utf16_length

PIECE = 4 * 2**20  # of a video
SCOPES = frozenset({"openid", "profile", "w_member_social"})
LIFETIME = timedelta(days=60)
POST = {"author": str, "commentary": str, "visibility": str, "lifecycleState": str, "distribution": dict}
FEED = {"feedDistribution": "MAIN_FEED", "targetEntities": [], "thirdPartyDistributionChannels": []}
RESERVED = r"\\|{}@\[\]()<>#*_~"
READABLE = re.compile(rf"(?:\\[{RESERVED}]|#[^\W_]|[^{RESERVED}])*")


@dataclass
class Grant:
    member: Account
    expires_at: datetime
    scopes: frozenset[str]


@dataclass
class Upload:
    owner: Account
    pieces: dict[int, bytes] = field(default_factory=dict, repr=False)
    ready_at: datetime | None = None


class Post(NamedTuple):
    id: str
    member: Account
    content: str  # as readers see it
    images: list[bytes]
    published_at: datetime
    hashtags: list[str]  # those that link
    comments: list[str]


class LinkedInStandIn(NetworkStandIn):
    """It signs in `signing_in` with no consent page. That is `member`, Ada Lovelace, at first, and None declines.

    It cuts a post off at the first reserved character that is neither escaped nor a hashtag, and answers 422 to a text
    that the member posted within `duplicate_window`. It refuses a missing or retired version, a missing scope, and an
    image that is still being processed.

    Read `posts`, each with `content`, `images`, `hashtags`, `comments` and `published_at`. Use `add_member(name)` and
    `token(member, days, scopes)`, and set `processing_seconds`, `daily_posts` and `versions`. The routes under
    `linkedin.` are `authorize`, `token`, `introspect`, `userinfo`, `upload`, `put`, `video`, `append`, `create` and
    `comment`.
    """

    platform, prefix = "linkedin", "/linkedin"

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.client_id, self.client_secret = "sandbox-client", "sandbox-linkedin-secret"
        self.versions = {"202610"}
        self.duplicate_window = timedelta(minutes=10)
        self.daily_posts = 150
        self.posts: list[Post] = []
        self._grants: dict[str, Grant] = {}
        self._codes: dict[str, tuple[Account, str, frozenset[str]]] = {}
        self._uploads: dict[str, Upload] = {}
        self.member = self.add_member("Ada Lovelace")
        self.signing_in: Account | None = self.member  # who is at the consent page; None declines

    @property
    def env(self) -> dict[str, str]:
        return super().env | {"LINKEDIN_CLIENT_ID": self.client_id, "LINKEDIN_CLIENT_SECRET": self.client_secret}

    def _enrol(self, account: Account) -> dict[str, str]:
        account.id = token_urlsafe(8)
        return {"token": self.token(account)}

    def add_member(self, name: str) -> Account:
        return self.add_account(name)

    def token(self, member: Account | None = None, days: float = LIFETIME.days, scopes: frozenset[str] = SCOPES) -> str:
        token = f"AQ{token_urlsafe(60)}"
        self._grants[token] = Grant(member or self.member, now() + timedelta(days=days), scopes)
        return token

    def routes(self) -> list[Route]:
        return [
            self._route("authorize", "GET", "/oauth/v2/authorization", self._authorize),
            self._route("token", "POST", "/oauth/v2/accessToken", self._exchange),
            self._route("introspect", "POST", "/oauth/v2/introspectToken", self._introspect),
            self._route("userinfo", "GET", "/v2/userinfo", self._userinfo),
            self._route("upload", "POST", "/rest/(image|document)s", self._upload),
            self._route("put", "PUT", r"/dms-uploads/(image|document)/(\d+)", self._put),
            self._route("video", "POST", "/rest/videos", self._video),
            self._route("append", "PUT", r"/dms-uploads/video/(\d+)/(\d+)", self._append),
            self._route("create", "POST", "/rest/posts", self._create),
            self._route("comment", "POST", "/v2/socialActions/([^/:]+)/comments", self._comment),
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
        given = fields(dict(form(request)), dict.fromkeys([*names, "client_id", "client_secret"], str))
        known = (given["client_id"], given["client_secret"]) == (self.client_id, self.client_secret)
        require(known, "Client authentication failed", 401)
        return given

    def _exchange(self, request: Request) -> Reply:
        given = self._form(request, "grant_type", "code", "redirect_uri")
        member, address, scopes = self._codes.pop(given["code"], (None, None, SCOPES))
        require(given["grant_type"] == "authorization_code" and address == given["redirect_uri"], "invalid code")
        token, seconds = self.token(member, scopes=scopes), int(LIFETIME.total_seconds())
        return Reply({"access_token": token, "expires_in": seconds, "scope": ",".join(sorted(scopes))})

    def _introspect(self, request: Request) -> Reply:
        grant = self._grants.get(self._form(request, "token")["token"])
        if not grant or grant.expires_at <= now():
            return Reply({"active": False})
        expires_at = int(grant.expires_at.timestamp())
        return Reply({"active": True, "expires_at": expires_at, "scope": ",".join(sorted(grant.scopes))})

    def _caller(self, request: Request, scope: str = "w_member_social") -> Account:
        require(bearer(request) in self._grants, "Invalid access token", 401)
        grant = self._grants[bearer(request)]
        require(not grant.member.revoked, "The token used in the request has been revoked by the user", 401)
        if grant.expires_at <= now():
            expired = {"code": "EXPIRED_ACCESS_TOKEN", "message": "The token used in the request has expired"}
            raise Rejected(Reply({"status": 401, **expired}, 401))
        require(scope in grant.scopes and not grant.member.blocked, "Not enough permissions", 403)
        if "/rest/" in request.path:
            require(version := request.headers.get("linkedin-version"), "A version must be present")
            require(version in self.versions, f"Requested version {version} is not active", 426)
            require(request.headers.get("x-restli-protocol-version") == "2.0.0", "unsupported protocol version")
        return grant.member

    def _userinfo(self, request: Request) -> Reply:
        member = self._caller(request, "profile")
        return Reply({"sub": member.id, "name": member.handle})

    def _upload(self, request: Request) -> Reply:
        member, kind, number = self._caller(request), request.parts[0], self._new_id()
        require(request.query == {"action": "initializeUpload"}, "unknown action")
        require(request.json == {"initializeUploadRequest": {"owner": _urn(member)}}, "owner must be the caller")
        self._uploads[urn := f"urn:li:{kind}:{number}"] = Upload(member)
        return Reply({"value": {"uploadUrl": f"{self.url}/dms-uploads/{kind}/{number}", kind: urn}})

    def _own(self, member: Account, urn: str, status: int = 400) -> Upload:
        require(urn in self._uploads and self._uploads[urn].owner is member, f"unknown upload {urn}", status)
        return self._uploads[urn]

    def _put(self, request: Request) -> Reply:
        upload = self._own(self._caller(request), "urn:li:{}:{}".format(*request.parts), 404)
        if request.parts[0] == "image":
            found = examine(request.body, request.headers.get("content-type", ""))
            require(found.format in {"JPEG", "PNG", "GIF"}, "not a JPEG, PNG or GIF image", 415)
        else:
            require(request.body.startswith(b"%PDF-") and len(request.body) <= 100 * 2**20, "not a PDF", 415)
        upload.pieces, upload.ready_at = {0: request.body}, self._ready_at()
        return Reply(b"", 201)

    def _video(self, request: Request) -> Reply:
        member, action = self._caller(request), fields(request.query, {"action": str})["action"]
        asked = fields(request.json, {f"{action}Request": dict})[f"{action}Request"]
        if action == "finalizeUpload":
            upload = self._own(
                member, fields(asked, {"video": str, "uploadToken": str, "uploadedPartIds": list})["video"]
            )
            require(asked["uploadedPartIds"] == [f"tag-{start}" for start in upload.pieces], "wrong part ids")
            require(examine(b"".join(upload.pieces.values()), "video/mp4").seconds >= 3, "not an MP4 of 3 s or more")
            upload.ready_at = self._ready_at()
            return Reply(b"")
        require(
            fields(asked, {"owner": str, "fileSizeBytes": int})["owner"] == _urn(member), "owner must be the caller"
        )
        number, size = self._new_id(), asked["fileSizeBytes"]
        self._uploads[urn := f"urn:li:video:{number}"] = Upload(member, dict.fromkeys(range(0, size, PIECE), b""))
        link = f"{self.url}/dms-uploads/video/{number}"
        pieces = [
            {"uploadUrl": f"{link}/{start}", "firstByte": start, "lastByte": min(start + PIECE, size) - 1}
            for start in range(0, size, PIECE)
        ]
        return Reply({"value": {"video": urn, "uploadToken": "", "uploadInstructions": pieces}})

    def _append(self, request: Request) -> Reply:
        urn, start = f"urn:li:video:{request.parts[0]}", int(request.parts[1])
        require(urn in self._uploads and start in self._uploads[urn].pieces, "no such upload", 404)
        self._uploads[urn].pieces[start] = request.body
        return Reply(b"", headers={"ETag": f"tag-{start}"})

    def _create(self, request: Request) -> Reply:
        member, body = self._caller(request), fields(request.json, POST, {"content": dict})
        require(body["author"] == _urn(member), "author must be the caller", 403)
        public = (body["visibility"], body["lifecycleState"], body["distribution"]) == ("PUBLIC", "PUBLISHED", FEED)
        require(public, "expected a public post in the main feed")
        text = _shown(body["commentary"])
        media = [self._attachment(member, each) for each in _attached(body["content"])] if "content" in body else []
        require(utf16_length(text) <= 3000, "commentary is over 3000 characters", 422)
        require(body["commentary"] or media, "the post is empty", 422)
        own = [post for post in member.posts if not post.parent]
        for post in own:
            repeated = text and post.text == text and now() - post.at < self.duplicate_window
            require(not repeated, f"Content is a duplicate of {post.id}", 422)
        today = sum(post.at.date() == now().date() for post in own)
        require(today < self.daily_posts, "Resource level throttle limit for calls is reached", 429)
        post = self._record(f"urn:li:share:{self._new_id()}", member, text, media, comments=[])
        images, tags = [each.data for each in media], re.findall(r"(?<!\\)#[^\W_]+", body["commentary"])
        self.posts.append(Post(post.id, member, text, images, post.at, tags, post.details["comments"]))
        return Reply(b"", 201, {"x-restli-id": post.id})

    def _attachment(self, member: Account, attached: object) -> Attachment:
        given = fields(attached, {"id": str}, {"altText": str, "title": str})
        upload = self._own(member, urn := given["id"])
        require(upload.ready_at and upload.ready_at <= now(), f"Media asset {urn} is not available yet")
        data = b"".join(upload.pieces.values())
        if ":document:" in urn:
            require(given.get("title"), "a document needs a title")
            return Attachment("document", data, given["title"])
        return Attachment("video" if ":video:" in urn else "picture", data, given.get("altText", ""))

    def _comment(self, request: Request) -> Reply:
        member, body = self._caller(request), fields(request.json, {"actor": str, "object": str, "message": dict})
        require(request.parts[0] == body["object"] and body["object"] in self._posts, "no such post", 404)
        require(body["actor"] == _urn(member), "actor must be the caller", 403)
        text, post = fields(body["message"], {"text": str})["text"], self._posts[body["object"]]
        require(0 < utf16_length(text) <= 1250, "a comment takes 1 to 1250 characters")
        post.details["comments"].append(text)
        return Reply({"id": self._record(self._new_id(), member, text, parent=post).id}, 201)


def _urn(member: Account) -> str:
    return f"urn:li:person:{member.id}"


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


STAND_IN = LinkedInStandIn
