"""A stand-in for a Bluesky server and its video service. It also refuses mistakes that the real one lets pass."""

import json
import re
from base64 import b32encode
from dataclasses import dataclass
from datetime import datetime, timedelta
from hashlib import sha256
from secrets import token_hex, token_urlsafe
from typing import Any

from slotcast.sandbox.networks.base import Account, Attachment, NetworkStandIn, Published, Rejected, bearer, now
from slotcast.sandbox.platforms import MEGABYTE, examine, graphemes
from slotcast.sandbox.wire import Reply, Request, Route, fields, only, require, retry_header

POST, FACET, EMBED = "app.bsky.feed.post", "app.bsky.richtext.facet#", "app.bsky.embed."
LIFETIMES = {"access": timedelta(hours=2), "refresh": timedelta(days=90), "video": timedelta(minutes=30)}
NAMES = {401: "AuthenticationRequired", 413: "PayloadTooLarge", 429: "RateLimitExceeded"}
FEATURES = {"link": ("uri", r"https?://\S+"), "mention": ("did", r"did:plc:\w+"), "tag": ("tag", r"[^\s#]+")}
REFERENCE = {"uri": str, "cid": str}


@dataclass
class _Token:
    account: Account
    use: str
    expires_at: datetime


def _refuse(name: str, message: str, status: int = 400) -> Rejected:
    return Rejected(Reply({"error": name, "message": message}, status))


def _cid(data: bytes) -> str:
    return "baf" + b32encode(sha256(data).digest()).decode().lower().rstrip("=")


class BlueskyStandIn(NetworkStandIn):
    platform = "bluesky"

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.own_server = self.url  # what a session names as the account's server
        self.blobs: dict[tuple[str, str], tuple[dict[str, Any], bytes]] = {}  # clear it to sweep unused ones away
        self._tokens: dict[str, _Token] = {}
        self._handles: dict[str, Account] = {}
        self._jobs: dict[str, tuple[dict[str, Any], datetime]] = {}

    @property
    def env(self) -> dict[str, str]:
        return super().env | {"BLUESKY_LINK_CARDS": "0"}  # a card would fetch the real page

    def _enrol(self, account: Account) -> dict[str, str]:
        account.id, account.handle = f"did:plc:{token_hex(12)}", f"{account.handle}.test"
        self._handles[account.handle] = account
        return {"handle": account.handle, "password": "-".join(token_hex(2) for _ in range(4)), "server": self.url}

    def routes(self) -> list[Route]:
        return [
            self._route(name, method, f"/xrpc/{re.escape(call)}", act)
            for name, method, call, act in [
                ("describe", "GET", "com.atproto.server.describeServer", lambda _: Reply({"availableUserDomains": []})),
                ("login", "POST", "com.atproto.server.createSession", self._login),
                ("refresh", "POST", "com.atproto.server.refreshSession", self._refresh),
                ("me", "GET", "com.atproto.server.getSession", self._me),
                ("resolve", "GET", "com.atproto.identity.resolveHandle", self._resolve),
                ("upload", "POST", "com.atproto.repo.uploadBlob", self._upload),
                ("video_token", "GET", "com.atproto.server.getServiceAuth", self._video_token),
                ("video", "POST", "app.bsky.video.uploadVideo", self._upload_video),
                ("poll", "GET", "app.bsky.video.getJobStatus", self._job),
                ("create", "POST", "com.atproto.repo.putRecord", self._put),
                ("find", "GET", "com.atproto.repo.getRecord", self._get),
                ("figures", "GET", "app.bsky.feed.getPosts", self._figures),
            ]
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        name = NAMES.get(status, "InternalServerError" if status >= 500 else "InvalidRequest")
        return Reply({"error": name, "message": message}, status, retry_header(retry_after))

    def _token(self, account: Account, use: str) -> str:
        self._tokens[token := token_urlsafe(40)] = _Token(account, use, now() + LIFETIMES[use])
        return token

    def _caller(self, request: Request, use: str = "access") -> Account:
        require(bearer(request), "Authentication Required", 401)
        if not (token := self._tokens.get(bearer(request))) or token.use != use:
            raise _refuse("InvalidToken", "Token could not be verified")
        # An access token outlives the app password that it came from.
        if token.expires_at <= now() or (token.account.revoked and use == "refresh"):
            raise _refuse("ExpiredToken", "Token has expired")
        if token.account.blocked:
            raise _refuse("AccountTakedown", "Account has been taken down", 401)
        return token.account

    def _session(self, account: Account) -> Reply:
        server = {"id": "#atproto_pds", "type": "AtprotoPersonalDataServer", "serviceEndpoint": self.own_server}
        tokens = {"accessJwt": self._token(account, "access"), "refreshJwt": self._token(account, "refresh")}
        return Reply({"did": account.id, "handle": account.handle, "didDoc": {"service": [server]}, **tokens})

    def _login(self, request: Request) -> Reply:
        login = fields(request.json, {"identifier": str, "password": str})
        account = self._handles.get(login["identifier"]) or self.accounts.get(login["identifier"])
        if not account or account.revoked or account.answers["password"] != login["password"]:
            raise _refuse("AuthenticationRequired", "Invalid identifier or password", 401)
        return self._session(account)

    def _refresh(self, request: Request) -> Reply:
        require(not request.body, "A request body was provided when none was expected")
        account, old = self._caller(request, "refresh"), self._tokens[bearer(request)]
        old.expires_at = min(old.expires_at, now() + timedelta(hours=2))
        return self._session(account)

    def _me(self, request: Request) -> Reply:
        account = self._caller(request)
        return Reply({"did": account.id, "handle": account.handle, "active": True})

    def _resolve(self, request: Request) -> Reply:
        if not (account := self._handles.get(fields(request.query, {"handle": str})["handle"])):
            raise _refuse("HandleNotFound", "Unable to resolve handle")
        return Reply({"did": account.id})

    def _store(self, account: Account, request: Request) -> dict[str, Any]:
        kind, data = request.headers.get("content-type", ""), request.body
        require(examine(data, kind).format, "the bytes do not fit their content type")
        blob = {"$type": "blob", "ref": {"$link": _cid(data)}, "mimeType": kind, "size": len(data)}
        self.blobs[account.id, _cid(data)] = blob, data
        return blob

    def _upload(self, request: Request) -> Reply:
        require(len(request.body) <= 50 * 2**20, "request entity too large", 413)
        return Reply({"blob": self._store(self._caller(request), request)})

    def _video_token(self, request: Request) -> Reply:
        account, asked = self._caller(request), fields(request.query, {"aud": str, "lxm": str, "exp": str})
        require(asked["aud"].startswith("did:web:") and asked["lxm"] == "com.atproto.repo.uploadBlob", "wrong grant")
        require(0 < int(asked["exp"]) - now().timestamp() <= 3600, "exp must lie in the coming hour")
        return Reply({"token": self._token(account, "video")})

    def _upload_video(self, request: Request) -> Reply:
        account = self._caller(request, "video")
        require(fields(request.query, {"did": str, "name": str})["did"] == account.id, "did must be the caller")
        blob = self._store(account, request)
        if (job := _cid(account.id.encode() + request.body)) in self._jobs:
            return Reply({"jobId": job, "error": "already_exists", "state": "JOB_STATE_COMPLETED"}, 409)
        self._jobs[job] = blob, self._ready_at()
        return Reply({"jobId": job, "did": account.id, "state": "JOB_STATE_CREATED"})

    def _job(self, request: Request) -> Reply:
        require((job := request.query.get("jobId", "")) in self._jobs, "no such job")
        blob, ready_at = self._jobs[job]
        state = {"state": "JOB_STATE_COMPLETED", "blob": blob} if ready_at <= now() else {"state": "JOB_STATE_ENCODING"}
        return Reply({"jobStatus": {"jobId": job, **state}})

    def _put(self, request: Request) -> Reply:
        account = self._caller(request)
        write = fields(
            request.json, {"repo": str, "collection": str, "rkey": str, "record": dict}, {"swapRecord": type(None)}
        )
        require((write["repo"], write["collection"]) == (account.id, POST), "repo must be the caller")
        require(re.fullmatch(r"[2-7a-j][2-7a-z]{12}", write["rkey"]), "the key must be a TID")
        uri, record = f"at://{account.id}/{POST}/{write['rkey']}", write["record"]
        media, parent = self._checked(account, record)
        cid = _cid(json.dumps(record, sort_keys=True).encode())
        if not (earlier := self._posts.get(uri)):
            self._record(uri, account, record["text"], media, parent, cid=cid, record=record)
        elif earlier.details["cid"] != cid:
            if "swapRecord" in write:
                raise _refuse("InvalidSwap", f"Record was at {earlier.details['cid']}")
            earlier.text, earlier.media, earlier.details = record["text"], media, {"cid": cid, "record": record}
        return Reply({"uri": uri, "cid": cid})

    def _checked(self, account: Account, record: dict[str, Any]) -> tuple[list[Attachment], Published | None]:
        optional = {"langs": list, "facets": list, "embed": dict, "reply": dict}
        text = fields(record, {"$type": str, "text": str, "createdAt": str}, optional)["text"]
        require(record["$type"] == POST and len(record.get("langs", ())) <= 3, "not a post with up to 3 languages")
        require(graphemes(text) <= 300 and len(text.encode()) <= 3000, "$.record.text is too long")
        require(text.strip() or "embed" in record, "the post is empty")
        created = datetime.fromisoformat(record["createdAt"])
        require(
            created.tzinfo and created < now() + timedelta(days=1), "createdAt needs a zone, and must not lie ahead"
        )
        for facet in record.get("facets", ()):
            _check_facet(facet, text.encode())
        media = self._embedded(account, record["embed"]) if "embed" in record else []
        return media, self._parent(record["reply"]) if "reply" in record else None

    def _parent(self, reply: dict[str, Any]) -> Published:
        fields(reply, {"root": dict, "parent": dict})
        named = {name: self._posts.get(fields(reference, REFERENCE)["uri"]) for name, reference in reply.items()}
        require(all(post and post.details["cid"] == reply[name]["cid"] for name, post in named.items()), "no such post")
        parent = root = self._posts[reply["parent"]["uri"]]
        while root.parent:
            root = root.parent
        require(root is named["root"], "root must be the thread's first post")
        return parent

    def _embedded(self, account: Account, embed: dict[str, Any]) -> list[Attachment]:
        match str(embed.get("$type")).removeprefix(EMBED):
            case "images":
                items = fields(embed, {"$type": str, "images": list})["images"]
                require(1 <= len(items) <= 4, "1 to 4 images")
                items = [fields(each, {"image": dict, "alt": str}, {"aspectRatio": dict}) for each in items]
            case "gallery":
                items = fields(embed, {"$type": str, "items": list})["items"]
                require(1 <= len(items) <= 10, "1 to 10 items")
                items = [fields(each, {"$type": str, "image": dict, "alt": str, "aspectRatio": dict}) for each in items]
                require(all(each["$type"] == f"{EMBED}gallery#image" for each in items), "unknown item type")
            case "video":
                fields(embed, {"$type": str, "video": dict}, {"alt": str, "aspectRatio": dict})
                data = self._blob(account, embed["video"], "video/mp4", 300 * MEGABYTE)
                return [Attachment("video", data, embed.get("alt", ""))]
            case kind:
                require(kind == "external", "unknown embed type")
                card = fields(embed, {"$type": str, "external": dict})["external"]
                if "thumb" in fields(card, {"uri": str, "title": str, "description": str}, {"thumb": dict}):
                    self._blob(account, card["thumb"], "image/", MEGABYTE)
                return []
        return [Attachment("picture", self._blob(account, i["image"], "image/", 2 * MEGABYTE), i["alt"]) for i in items]

    def _blob(self, account: Account, given: dict[str, Any], kind: str, most: int) -> bytes:
        blob, data = self.blobs.get((account.id, given.get("ref", {}).get("$link")), (None, b""))
        if blob != given:
            raise _refuse("BlobNotFound", "Could not find blob")
        require(given["mimeType"].startswith(kind) and len(data) <= most, f"expected {kind} of up to {most} bytes")
        return data

    def _get(self, request: Request) -> Reply:
        asked = fields(request.query, {"repo": str, "collection": str, "rkey": str})
        if not (post := self._posts.get("at://{repo}/{collection}/{rkey}".format(**asked))):
            raise _refuse("RecordNotFound", "Could not locate record")
        return Reply({"uri": post.id, "cid": post.details["cid"], "value": post.details["record"]})

    def _figures(self, request: Request) -> Reply:
        self._caller(request)
        only(request.query, {"uris"})
        require(len(request.pairs) <= 25, "at most 25 uris")
        posts = [self._posts[uri] for _, uri in request.pairs if uri in self._posts]
        counts = [
            {"uri": p.id, "likeCount": p.likes, "repostCount": p.shares, "replyCount": len(p.replies)} for p in posts
        ]
        return Reply({"posts": counts})


def _check_facet(facet: object, text: bytes) -> None:
    given = fields(facet, {"index": dict, "features": list})
    span = fields(given["index"], {"byteStart": int, "byteEnd": int})
    require(0 <= span["byteStart"] < span["byteEnd"] <= len(text), "a facet lies outside the text")
    shown = text[span["byteStart"] : span["byteEnd"]].decode(errors="replace")
    require(not re.search(r"[\s\ufffd]", shown), "a facet does not cover one whole word")
    for feature in given["features"]:
        require((kind := str(feature.get("$type")).removeprefix(FACET)) in FEATURES, "a feature needs a known $type")
        name, shape = FEATURES[kind]
        require(re.fullmatch(shape, fields(feature, {"$type": str, name: str})[name]), f"invalid {name}")


STAND_IN = BlueskyStandIn
