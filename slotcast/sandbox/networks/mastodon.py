"""A stand-in for a Mastodon server, with switches for the ways in which its versions and its relatives differ."""

import html
import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from secrets import token_urlsafe
from typing import Any, Literal

from slotcast.sandbox.networks.base import Account, Attachment, NetworkStandIn, Published, bearer, form, multipart, now
from slotcast.sandbox.platforms import examine, graphemes
from slotcast.sandbox.wire import Reply, Request, Route, fields, only, require

LINK = re.compile(r"https?://[\w-]+(?:\.[\w-]+)*\.[a-z]{2,}(?:[/?][!-~]*[\w/=#]|/)?", re.ASCII)
STATUS = {
    "status": str,
    "visibility": str,
    "language": str,
    "media_ids": list,
    "in_reply_to_id": str,
    "spoiler_text": str,
}
KEY_LASTS = timedelta(hours=1)
MEDIA_LASTS = timedelta(days=1)
UPLOAD_WINDOW = timedelta(minutes=30)


@dataclass
class _Upload:
    account: Account
    attachment: Attachment
    at: datetime
    ready_at: datetime
    used: bool = False


class MastodonStandIn(NetworkStandIn):
    platform = "mastodon"

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.domain = "mastodon.test"
        self.scopes = ["read:accounts", "read:statuses", "write:media", "write:statuses"]
        self.max_characters, self.max_media, self.most_uploads = 500, 4, 30
        self.image_bytes = 16 * 2**20
        self.repeats: Literal["replayed", "ignored", "500"] = "replayed"  # what becomes of a repeated key
        self._tokens: dict[str, Account] = {}
        self._uploads: dict[str, _Upload] = {}
        self._keys: dict[tuple[str, str], Published] = {}

    def _enrol(self, account: Account) -> dict[str, str]:
        self._tokens[token := token_urlsafe(32)] = account
        return {"server": self.url, "token": token}

    def routes(self) -> list[Route]:
        return [
            self._route("instance", "GET", "/api/v[12]/instance/?", self._instance),
            self._route("app", "GET", "/api/v1/apps/verify_credentials", self._app),
            self._route("me", "GET", "/api/v1/accounts/verify_credentials", self._me),
            self._route("upload", "POST", "/api/v2/media", self._upload),
            self._route("poll", "GET", r"/api/v1/media/(\d+)", self._poll),
            self._route("create", "POST", "/api/v1/statuses", self._create),
            self._route("find", "GET", r"/api/v1/accounts/(\d+)/statuses", self._timeline),
            self._route("find_source", "GET", r"/api/v1/statuses/(\d+)/source", self._source),
            self._route("figures", "GET", "/api/v1/statuses", self._several),
            self._route(
                "status", "GET", r"/api/v1/statuses/(\d+)", lambda asked: Reply(self._shown(self._named(asked)))
            ),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        reset = now() + timedelta(seconds=retry_after or UPLOAD_WINDOW.total_seconds())
        return Reply({"error": message}, status, {"X-RateLimit-Reset": reset.isoformat()} if status == 429 else {})

    def _caller(self, request: Request, scope: str | None) -> Account:
        require(bearer(request) in self._tokens, "The access token is invalid", 401)
        account = self._tokens[bearer(request)]
        require(not account.revoked, "The access token was revoked", 401)
        require(not account.blocked, "Your login is currently disabled", 403)
        require(
            not scope or {scope, scope.partition(":")[0]} & {*self.scopes}, "This action is outside the scopes", 403
        )
        return account

    def _instance(self, request: Request) -> Reply:
        statuses = {"max_characters": self.max_characters, "max_media_attachments": self.max_media}
        media = {"image_size_limit": self.image_bytes, "video_size_limit": 99 * 2**20, "description_limit": 1500}
        configuration = {"statuses": statuses | {"characters_reserved_per_url": 23}, "media_attachments": media}
        about = {"domain": self.domain, "uri": self.domain, "version": "4.5.0", "api_versions": {"mastodon": 7}}
        return Reply(about | {"configuration": configuration})

    def _app(self, request: Request) -> Reply:
        self._caller(request, None)
        return Reply({"name": "Slotcast", "scopes": self.scopes})

    def _me(self, request: Request) -> Reply:
        return Reply(_profile(self._caller(request, "read:accounts")))

    def _upload(self, request: Request) -> Reply:
        account, given = self._caller(request, "write:media"), multipart(request)
        only(given, {"file", "description", "focus"})
        recent = sum(each.account is account and each.at > now() - UPLOAD_WINDOW for each in self._uploads.values())
        require(recent < self.most_uploads, "Too many requests", 429)
        require("file" in given, "File can't be blank", 422)
        (kind, data), alt = given["file"], given["description"].data.decode() if "description" in given else ""
        require(found := examine(data, kind).format, "File has contents that are not what they are reported to be", 422)
        video = found == "MP4"
        require(len(data) <= (99 * 2**20 if video else self.image_bytes), "File is too large", 422)
        require(len(alt) <= 1500, "Description is too long", 422)
        attachment, media_id = Attachment("video" if video else "picture", data, alt), self._new_id()
        self._uploads[media_id] = _Upload(account, attachment, now(), self._ready_at() if video else now())
        return Reply(self._media(media_id) | {"url": None}, 202) if video else Reply(self._media(media_id))

    def _media(self, media_id: str) -> dict[str, Any]:
        upload = self._uploads[media_id]
        kind, url = "video" if upload.attachment.kind == "video" else "image", f"https://{self.domain}/media/{media_id}"
        ready = upload.ready_at <= now()
        return {"id": media_id, "type": kind, "url": url if ready else None, "description": upload.attachment.alt}

    def _unused(self, account: Account, media_id: str, status: int) -> _Upload:
        upload = self._uploads.get(media_id)
        usable = upload and upload.account is account and not upload.used and now() < upload.at + MEDIA_LASTS
        require(usable, f"Media {media_id} not found or already attached to another post", status)
        return self._uploads[media_id]

    def _poll(self, request: Request) -> Reply:
        upload = self._unused(self._caller(request, "write:media"), request.parts[0], 404)
        return Reply(self._media(request.parts[0]), 200 if upload.ready_at <= now() else 206)

    def _create(self, request: Request) -> Reply:
        account, key = self._caller(request, "write:statuses"), request.headers.get("idempotency-key", "")
        earlier = self._keys.get((account.id, key))
        if key and earlier and self.repeats != "ignored" and now() < earlier.at + KEY_LASTS:
            require(self.repeats == "replayed", "Internal Server Error", 500)
            require(earlier.id in self._posts, "Record not found", 404)
            return Reply(self._shown(earlier))
        body = fields(
            request.json if request.json is not None else _from_form(request), {}, STATUS | {"sensitive": bool}
        )
        text, ids, parent = body.get("status", ""), body.get("media_ids", []), body.get("in_reply_to_id")
        require(not parent or parent in self._posts, "The post you are trying to reply to does not exist", 404)
        require(body.get("visibility") == "public", "without visibility, the account's default would apply", 422)
        require(re.fullmatch("[a-z]{2,3}", body.get("language", "en")), "Language is not included in the list", 422)
        require(text.strip() or ids, "Validation failed: Text can't be blank", 422)
        counted = re.sub(r"(@\w+)@[\w.-]+\w", r"\1", LINK.sub("x" * 23, text)) + body.get("spoiler_text", "")
        require(graphemes(counted) <= self.max_characters, "Validation failed: Text character limit exceeded", 422)
        media = self._attach([self._unused(account, each, 422) for each in ids])
        post = self._record(
            self._new_id(), account, text, media, self._posts[parent] if parent else None, media_ids=ids
        )
        self._keys[account.id, key] = post
        return Reply(self._shown(post))

    def _attach(self, uploads: list[_Upload]) -> list[Attachment]:
        media = [each.attachment for each in uploads]
        require(len(media) <= self.max_media, f"Cannot attach more than {self.max_media} files", 422)
        require(len(media) < 2 or all(each.kind == "picture" for each in media), "Cannot attach a video and more", 422)
        require(all(each.ready_at <= now() for each in uploads), "Cannot attach files that are still processing", 422)
        for each in uploads:
            each.used = True
        return media

    def _shown(self, post: Published) -> dict[str, Any]:
        url = f"https://{self.domain}/@{post.account.handle}/{post.id}"
        return {
            "id": post.id,
            "url": url,
            "uri": url,
            "account": _profile(post.account),
            "created_at": post.at.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "content": f"<p>{html.escape(post.text)}</p>".replace("\n", "<br />"),
            "visibility": "public",
            "in_reply_to_id": post.parent and post.parent.id,
            "media_attachments": [self._media(each) for each in post.details["media_ids"]],
            "favourites_count": post.likes,
            "reblogs_count": post.shares,
            "replies_count": len(post.replies),
        }

    def _timeline(self, request: Request) -> Reply:
        self._caller(request, "read:statuses")
        only(request.query, {"limit", "max_id", "exclude_reblogs"})
        require(request.parts[0] in self.accounts, "Record not found", 404)
        posts, before = self._listed(self.accounts[request.parts[0]].posts), int(request.query.get("max_id", 2**63))
        page = [post for post in posts if int(post.id) < before][: min(int(request.query.get("limit", 20)), 40)]
        return Reply([self._shown(post) for post in page])

    def _named(self, request: Request) -> Published:
        self._caller(request, "read:statuses")
        require(request.parts[0] in self._posts, "Record not found", 404)
        return self._posts[request.parts[0]]

    def _source(self, request: Request) -> Reply:
        post = self._named(request)
        return Reply({"id": post.id, "text": post.text.strip(), "spoiler_text": ""})

    def _several(self, request: Request) -> Reply:
        self._caller(request, "read:statuses")
        only(request.query, {"id[]"})
        require(len(request.pairs) <= 20, "Too many ids", 422)
        return Reply([self._shown(self._posts[each]) for _, each in request.pairs if each in self._posts])


def _profile(account: Account) -> dict[str, str]:
    return {
        "id": account.id,
        "username": account.handle,
        "acct": account.handle,
        "display_name": account.handle.title(),
    }


def _from_form(request: Request) -> dict[str, Any]:
    pairs = form(request)
    ids = [value for name, value in pairs if name == "media_ids[]"]
    given = {name: value for name, value in pairs if name != "media_ids[]"}
    return given | {"media_ids": ids, "sensitive": given.get("sensitive") in ("1", "true")}


STAND_IN = MastodonStandIn
