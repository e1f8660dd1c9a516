"""A stand-in for X with OAuth 1.0a. It bills requests, and gives text back as changed as the real one does."""

import hashlib
import hmac
import html
import re
from base64 import b64decode
from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_urlsafe
from typing import Any
from urllib.parse import quote, unquote

from slotcast.sandbox.networks.base import Account, Attachment, NetworkStandIn, Published, Rejected, multipart, now
from slotcast.sandbox.platforms import LINK, MEGABYTE, examine, x_weight
from slotcast.sandbox.wire import Reply, Request, Route, fields, only, require

MEDIA_LASTS = timedelta(hours=24)
KEYS = ("api_key", "api_secret", "token", "token_secret")
TIMELINE = {"start_time", "end_time", "max_results", "pagination_token", "tweet.fields"}
FIELDS = {"created_at", "entities", "attachments", "referenced_tweets", "note_tweet", "public_metrics"}
NEW_NAMES = {"referenced_tweets": "referenced_posts", "retweet_count": "repost_count"}


@dataclass
class _Upload:
    account: Account
    size: int
    video: bool
    at: datetime
    data: bytes = b""
    pieces: int = 0
    alt: str = ""
    ready_at: datetime | None = None


def _problem(kind: str, detail: str, status: int) -> Reply:
    return Reply({"title": kind, "detail": detail, "type": f"https://api.x.com/2/problems/{kind}"}, status)


class XStandIn(NetworkStandIn):
    platform, prefix = "x", "/x"

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.spent, self.credit = 0.0, float("inf")
        self.duplicate_window = timedelta(days=1)
        self.read_only = False
        self.new_names = False  # answer with "post" where X used to say "tweet"
        self._tokens: dict[str, Account] = {}
        self._nonces: set[str] = set()
        self._uploads: dict[str, _Upload] = {}

    def _enrol(self, account: Account) -> dict[str, str]:
        keys = {name: token_urlsafe(24) for name in KEYS}
        self._tokens[keys["token"]] = account
        return keys

    def routes(self) -> list[Route]:
        return [
            self._route("me", "GET", "/2/users/me", self._me),
            self._route("upload", "POST", "/2/media/upload", self._upload),
            self._route("video", "POST", "/2/media/upload/initialize", self._initialize),
            self._route("append", "POST", r"/2/media/upload/(\d+)/append", self._append),
            self._route("finalize", "POST", r"/2/media/upload/(\d+)/finalize", self._finalize),
            self._route("poll", "GET", "/2/media/upload", self._poll),
            self._route("alt", "POST", "/2/media/metadata", self._describe),
            self._route("create", "POST", "/2/tweets", self._create),
            self._route("find", "GET", r"/2/users/(\d+)/tweets", self._timeline),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        reply = _problem(
            {400: "invalid-request", 429: "rate-limit-exceeded"}.get(status, "about:blank"), message, status
        )
        reply.headers = {"x-rate-limit-reset": str(int(now().timestamp()) + retry_after)} if retry_after else {}
        return reply

    def _caller(self, request: Request, *, writing: bool = True) -> Account:
        header = request.headers.get("authorization", "")
        if not header.startswith("OAuth "):
            raise Rejected(_problem("unsupported-authentication", "This needs a user context", 403))
        given = {name: unquote(value) for name, value in re.findall(r'(\w+)="([^"]*)"', header)}
        require(given.get("oauth_token") in self._tokens, "Unauthorized", 401)
        account, nonce = self._tokens[given["oauth_token"]], given.get("oauth_nonce", "")
        fresh = abs(int(given.get("oauth_timestamp", 0)) - now().timestamp()) < 300 and nonce not in self._nonces
        require(fresh and not account.revoked and _is_signed(request, given, account.answers), "Unauthorized", 401)
        self._nonces.add(nonce)
        if self.spent >= self.credit:
            raise Rejected(_problem("credits", "Your enrolled account does not have any credits", 402))
        if writing and self.read_only:
            raise Rejected(_problem("oauth1-permissions", "Your client app lacks the permissions", 403))
        require(not account.blocked, "Your account is temporarily locked", 403)
        return account

    def _me(self, request: Request) -> Reply:
        account, level = self._caller(request, writing=False), "read" if self.read_only else "read-write"
        self.spent += 0.01
        user = {"id": account.id, "username": account.handle, "name": account.handle.title()}
        return Reply({"data": user}, headers={"x-access-level": level})

    def _upload(self, request: Request) -> Reply:
        account, given = self._caller(request), multipart(request)
        require(set(given) == {"media", "media_category"}, "media and media_category are required")
        require(given["media_category"].data == b"tweet_image", "a video is uploaded in pieces")
        kind, data = given["media"]
        require(examine(data, kind).format in ("JPEG", "PNG", "WEBP") and len(data) <= 5 * MEGABYTE, "invalid image")
        self._uploads[media_id := self._new_id()] = _Upload(account, len(data), False, now(), data, ready_at=now())
        return self._progress(media_id)

    def _initialize(self, request: Request) -> Reply:
        account = self._caller(request)
        asked = fields(request.json, {"media_type": str, "total_bytes": int, "media_category": str})
        require((asked["media_type"], asked["media_category"]) == ("video/mp4", "tweet_video"), "expected a video")
        self._uploads[media_id := self._new_id()] = _Upload(account, asked["total_bytes"], True, now())
        return self._progress(media_id)

    def _own(self, account: Account, media_id: object) -> _Upload:
        upload = self._uploads.get(str(media_id))
        require(upload and upload.account is account and now() < upload.at + MEDIA_LASTS, "Your media IDs are invalid.")
        return self._uploads[str(media_id)]

    def _append(self, request: Request) -> Reply:
        upload, given = self._own(self._caller(request), request.parts[0]), multipart(request)
        require(set(given) == {"media", "segment_index"}, "media and segment_index are required")
        require(int(given["segment_index"].data) == upload.pieces, "a piece is out of order")
        require(len(given["media"].data) <= 5 * MEGABYTE, "a piece is too large")
        upload.data, upload.pieces = upload.data + given["media"].data, upload.pieces + 1
        return Reply({"data": {}})

    def _finalize(self, request: Request) -> Reply:
        upload = self._own(self._caller(request), request.parts[0])
        require(len(upload.data) == upload.size, "Segments do not add up to provided total file size")
        upload.ready_at = self._ready_at()
        return self._progress(request.parts[0])

    def _poll(self, request: Request) -> Reply:
        asked = fields(request.query, {"command": str, "media_id": str})
        self._own(self._caller(request), asked["media_id"])
        return self._progress(asked["media_id"])

    def _progress(self, media_id: str) -> Reply:
        upload = self._uploads[media_id]
        data: dict[str, Any] = {"id": media_id, "media_key": self._key(media_id), "expires_after_secs": 86400}
        if upload.video and upload.ready_at:
            done = "succeeded" if 0.5 <= examine(upload.data, "video/mp4").seconds <= 140 else "failed"
            data["processing_info"] = {
                "state": done if upload.ready_at <= now() else "in_progress",
                "check_after_secs": 1,
            }
        return Reply({"data": data})

    def _key(self, media_id: str) -> str:
        return f"{7 if self._uploads[media_id].video else 3}_{media_id}"

    def _describe(self, request: Request) -> Reply:
        account, body = self._caller(request), fields(request.json, {"id": str, "metadata": dict})
        alt = fields(fields(body["metadata"], {"alt_text": dict})["alt_text"], {"text": str})["text"]
        require(len(alt) <= 1000, "alt text is over 1000 characters")
        self._own(account, body["id"]).alt = alt
        self.spent += 0.005
        return Reply({"data": {"id": body["id"]}})

    def _create(self, request: Request) -> Reply:
        account, body = self._caller(request), fields(request.json, {}, {"text": str, "media": dict, "reply": dict})
        text, parent = body.get("text", ""), None
        ids = fields(body["media"], {"media_ids": list})["media_ids"] if "media" in body else []
        uploads = [self._own(account, each) for each in ids]
        require(text.strip() or ids, "text is required without media")
        require(len(ids) <= (1 if any(each.video for each in uploads) else 4), "too many media")
        require(all(each.ready_at and each.ready_at <= now() for each in uploads), "Your media IDs are invalid.")
        require(x_weight(text) <= 280, "Your post text is too long", 403)
        require(len(re.findall(r"(?<!\S)\$[A-Za-z]{1,6}\b", text)) <= 1, "Posts are limited to one cashtag", 403)
        if "reply" in body:
            parent = self._posts.get(fields(body["reply"], {"in_reply_to_tweet_id": str})["in_reply_to_tweet_id"])
            require(parent and parent.account is account, "Reply to this conversation is not allowed", 403)
        repeated = text and any(post.text == text and now() < post.at + self.duplicate_window for post in account.posts)
        require(not repeated, "You are not allowed to create a Tweet with duplicate content.", 403)
        media = [Attachment("video" if each.video else "picture", each.data, each.alt) for each in uploads]
        post = self._record(self._new_id(), account, text, media, parent, media_ids=ids)
        self.spent += 0.2 if LINK.search(text) else 0.015
        return Reply({"data": self._shown(post, set())}, 201)

    def _shown(self, post: Published, wanted: set[str]) -> dict[str, Any]:
        urls: list[dict[str, str]] = []

        def shortened(link: str) -> str:
            whole = link if "://" in link else f"http://{link}"
            urls.append({"url": f"https://t.co/{post.id[-8:]}{len(urls):02}", "expanded_url": whole})
            return urls[-1]["url"]

        text = html.escape(LINK.sub(lambda found: shortened(found[0]), post.text), quote=False)
        if post.media:
            text += " " + shortened(f"https://x.com/{post.account.handle}/status/{post.id}/photo/1")
        if post.parent:
            text = " ".join([*re.findall(r"@\w+", post.parent.text), text])
        counts = {"impression_count": post.views, "like_count": post.likes, "reply_count": len(post.replies)}
        extras = {
            "created_at": f"{post.at:%Y-%m-%dT%H:%M:%S}.000Z",
            "entities": urls and {"urls": urls},
            "attachments": post.media and {"media_keys": [self._key(each) for each in post.details["media_ids"]]},
            "referenced_tweets": post.parent and [{"type": "replied_to", "id": post.parent.id}],
            "public_metrics": counts | {self._named("retweet_count"): post.shares, "quote_count": 0},
        }
        asked = {self._named(name): value for name, value in extras.items() if value and name in wanted}
        return {"id": post.id, "text": text, "edit_history_tweet_ids": [post.id], **asked}

    def _named(self, name: str) -> str:
        return NEW_NAMES.get(name, name) if self.new_names else name

    def _timeline(self, request: Request) -> Reply:
        account, query = self._caller(request, writing=False), request.query
        only(query, TIMELINE)
        only(wanted := set(filter(None, query.get("tweet.fields", "").split(","))), FIELDS)
        require(request.parts[0] == account.id, "only the caller's own posts are an owned read")
        require(5 <= (size := int(query.get("max_results", 10))) <= 100, "max_results must be 5 to 100")
        since = datetime.fromisoformat(query.get("start_time", "2010-11-06T00:00:00Z"))
        until = datetime.fromisoformat(query["end_time"]) if "end_time" in query else now()
        require(since < until <= now(), "end_time must lie between start_time and now")
        before = int(query.get("pagination_token", 2**63))
        posts = [post for post in self._listed(account.posts) if since <= post.at <= until and int(post.id) < before]
        page = [self._shown(post, wanted) for post in posts[:size]]
        self.spent += 0.001 * len(page)
        meta = {"result_count": len(page)} | ({"next_token": page[-1]["id"]} if posts[size:] else {})
        return Reply({"meta": meta} | ({"data": page} if page else {}))


def _is_signed(request: Request, given: dict[str, str], keys: dict[str, str]) -> bool:
    signed = [*request.pairs, *((name, value) for name, value in given.items() if name != "oauth_signature")]
    parameters = "&".join(f"{quote(name, '')}={quote(value, '')}" for name, value in sorted(signed))
    address = f"http://{request.headers['host']}{request.path}"
    method = "GET" if request.route in ("x.me", "x.poll", "x.find") else "POST"
    text = f"{method}&{quote(address, '')}&{quote(parameters, '')}"
    wanted = hmac.new(f"{keys['api_secret']}&{keys['token_secret']}".encode(), text.encode(), hashlib.sha1).digest()
    known = (given.get("oauth_consumer_key"), given.get("oauth_signature_method")) == (keys["api_key"], "HMAC-SHA1")
    return known and b64decode(given.get("oauth_signature", "")) == wanted


STAND_IN = XStandIn
