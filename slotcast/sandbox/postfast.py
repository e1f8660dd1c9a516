"""A stand-in for PostFast and its file storage."""

import math
import re
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import NAMESPACE_URL, uuid4, uuid5

from slotcast.sandbox.ledger import Account, Event, Ledger, Post
from slotcast.sandbox.platforms import MEGABYTE, PLATFORMS, Media, check_post, examine
from slotcast.sandbox.quotas import QUOTAS, Meter
from slotcast.sandbox.wire import Refusal, Reply, Request, Route, fields, is_uuid, only, require, retry_header

KEY = "sandboxPostFastKey/sandboxPostFastKey+00000="
EXTENSIONS = {"image/jpeg": "jpg", "image/png": "png", "image/gif": "gif", "image/webp": "webp", "video/mp4": "mp4"}
STATUSES = ("DRAFT", "SCHEDULED", "PUBLISHED", "FAILED")
FILTERS = {
    "list": ("page", "limit", "ids", "socialMediaIds", "platforms", "statuses", "from", "to"),
    "analytics": ("startDate", "endDate", "socialMediaIds", "platforms"),
}
FIGURES = ("impressions", "reach", "likes", "comments", "shares", "totalInteractions")
OCCASIONAL = ("saveRate", "avgWatchTimeSeconds")  # figures that are absent where a post has none
ANALYSED = ("id", "content", "socialMediaId", "platformPostId", "publishedAt")
DESTINATIONS = {
    "pinterest": {"1055599906727": "Recipes", "1055599906731": "Sleep tips"},
    "google_business_profile": {"accounts/1093/locations/4875": "Acme Downtown"},
}
TIKTOK_DRAFTS = 5  # in any 24 hours, since nobody here ever finishes one
COMMENT_TRIES = timedelta(seconds=45)
UNMEASURED = ("x", "bluesky", "telegram", "google_business_profile")


@dataclass
class _Upload:
    owner: str
    content_type: str
    signature: str
    media: Media | None = None


class PostFastSandbox:
    """Methods take an account as the object, its id, or a name such as `tiktok:@acme` or just `tiktok`.

    It starts with a connected `@acme` on every platform. A post is published when the clock of this process passes its
    time, so time-machine moves it. The real service's refusals may be worded otherwise.

    Read `posts`, `history` (create, delete, publish and fail, with times), `uploads` and `account(name)`. Change what
    happens with `add_account`, `add_workspace(key)`, `disconnect`, `reconnect`, `stall`, `fail_publishing`,
    `publish_normally`, `remove(post_id)`, `set_figures(post_id, impressions=900)` and `import_post(account,
    platform_post_id, at)`. Set `quotas`, `queue_size`, `x_allowances`, `listing_delay`, `scale` and an account's
    `destinations`, which are its boards or locations.

    It refuses unknown fields and query parameters, another platform's controls, more than one post in a request, and
    times that are past or over a year ahead. It refuses media that was never uploaded or was deleted with a post, and
    an API key sent to a storage link. It refuses posts beyond a daily cap, a sixth TikTok draft in 24 hours, and more X
    posts or links than the Creator plan allows. `platforms.py` has each platform's own rules.

    The routes under `postfast.` are `accounts`, `upload`, `put`, `create`, `list`, `analytics` and `delete`.
    """

    def __init__(self, root: str, keep_uploads: bool) -> None:
        self.url = f"{root}/postfast"
        self.key = KEY
        self.uploads: dict[str, bytes] = {}  # by media key
        self.quotas = dict(QUOTAS)  # calls per minute, 5 minutes, hour and day
        self.scale = 1.0  # multiplies the quotas, the queue size, the daily caps and the allowances
        self.queue_size = 3_000
        self.x_allowances = {"posts": 14, "links": 32}  # a workspace's, by the day and by the month
        self.listing_delay = 0.0  # seconds before a new post shows in lists
        self._keep_uploads = keep_uploads
        self._lock = threading.RLock()
        self._ledger = Ledger()
        self._imported: dict[str, Post] = {}
        self._workspaces: dict[str, dict[str, Account]] = {}
        self._meters: dict[tuple[str, str], Meter] = defaultdict(Meter)
        self._files: dict[str, _Upload] = {}
        self._file_users: Counter[str] = Counter()
        self.add_workspace(KEY)

    @property
    def posts(self) -> list[Post]:
        """What is stored now, in every workspace, in order of creation."""
        with self._caught_up():
            return list(self._ledger.posts.values())

    @property
    def history(self) -> list[Event]:
        with self._caught_up():
            return list(self._ledger.history)

    def add_workspace(self, key: str) -> None:
        """Accept another key, with `@acme` accounts, posts and quotas of its own."""
        for platform in PLATFORMS:
            self.add_account(platform, "acme", key=key)

    def add_account(self, platform: str, username: str, *, key: str = KEY) -> Account:
        platform, username = platform.lower(), username.removeprefix("@")
        if platform not in PLATFORMS:
            raise ValueError(f"No platform {platform!r}. Choose from {', '.join(PLATFORMS)}.")
        account = Account(str(uuid5(NAMESPACE_URL, f"{key}/{platform}/{username}")), platform, username, key)
        account.destinations |= DESTINATIONS.get(platform, {})
        with self._lock:
            return self._workspaces.setdefault(key, {}).setdefault(account.id, account)

    def account(self, name: Account | str, *, key: str = KEY) -> Account:
        if isinstance(name, Account):
            return name
        with self._lock:
            for account in self._workspaces[key].values():
                if name in (account.id, account.platform, f"{account.platform}:@{account.username}"):
                    return account
        raise ValueError(f"The sandbox has no account {name!r}.")

    def disconnect(self, account: Account | str, reason: str = "TOKEN_REVOKED") -> None:
        with self._caught_up():
            self.account(account).disabled_reason = reason

    def reconnect(self, account: Account | str) -> None:
        with self._caught_up():
            self.account(account).disabled_reason = None

    def stall(self, account: Account | str | None = None) -> None:
        """Leave due posts SCHEDULED, until they are missed two hours on. Without an account: all of them."""
        self._set_publishing(account, True, None)

    def fail_publishing(self, reason: str, account: Account | str | None = None) -> None:
        self._set_publishing(account, False, reason)

    def fail_comments(self, reason: str, account: Account | str) -> None:
        """First comments fail. A post shows that only once PostFast's three tries are over."""
        self.account(account).comment_error = reason

    def publish_normally(self, account: Account | str | None = None) -> None:
        self._set_publishing(account, False, None)

    def remove(self, post_id: str) -> None:
        """Delete a post, as a person would in PostFast's dashboard. Media that no other post uses goes with it."""
        with self._caught_up():
            post = self._ledger.posts[post_id]
            self._ledger.remove(post)
            self._file_users.subtract(post.media_keys)
            for key in post.media_keys:
                if not self._file_users[key]:
                    self._files.pop(key, None)
                    self.uploads.pop(key, None)

    def import_post(self, account: Account | str, platform_post_id: str, at: datetime, content: str = "") -> Post:
        """A post that was made on the platform itself. Only analytics shows it."""
        post = Post(
            str(uuid4()), self.account(account), content, None, (), None, {}, "PUBLISHED", 0, at, platform_post_id
        )
        with self._lock:
            return self._imported.setdefault(post.id, post)

    def set_figures(self, post_id: str, **figures: float | str | None) -> None:
        """Replace a published post's figures, by PostFast's names for them. Those left out are null."""
        with self._caught_up():
            post = self._imported.get(post_id) or self._ledger.posts[post_id]
            if post.status != "PUBLISHED" or post.platform in UNMEASURED:
                raise ValueError(f"A {post.status} post on {post.platform} has no figures.")
            if figures.keys() - {*FIGURES, *OCCASIONAL}:
                raise ValueError(f"The figures are {', '.join(FIGURES + OCCASIONAL)}.")
            given = {name: str(figure) for name, figure in figures.items() if figure is not None}
            post.metric = {**dict.fromkeys(FIGURES), **given, "fetchedAt": _written(datetime.now(UTC)), "extras": {}}

    def routes(self) -> list[Route]:
        return [
            Route("postfast.put", "PUT", "/postfast/storage/(.+)", self._put),
            self._metered("accounts", "GET", "/social-media/my-social-accounts", self._accounts),
            self._metered("boards", "GET", "/social-media/([^/]+)/pinterest-boards", self._boards),
            self._metered("locations", "GET", "/social-media/([^/]+)/gbp-locations", self._locations),
            self._metered("upload", "POST", "/file/get-signed-upload-urls", self._sign),
            self._metered("create", "POST", "/social-posts", self._create),
            self._metered("list", "GET", "/social-posts", self._list),
            self._metered("analytics", "GET", "/social-posts/analytics", self._analytics),
            self._metered("delete", "DELETE", "/social-posts/([^/]+)", self._delete),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        return Reply({"statusCode": status, "message": message}, status, retry_header(retry_after))

    @contextmanager
    def _caught_up(self) -> Iterator[None]:
        with self._lock:
            self._ledger.catch_up()
            yield

    def _set_publishing(self, name: Account | str | None, stalled: bool, error: str | None) -> None:
        with self._caught_up():
            everyone = [account for accounts in self._workspaces.values() for account in accounts.values()]
            for account in [self.account(name)] if name else everyone:
                account.stalled, account.publish_error = stalled, error
            self._ledger.resume()

    def _metered(self, endpoint: str, method: str, path: str, act: Callable[[str, Request], object]) -> Route:
        def metered(request: Request) -> Reply:
            key = request.headers.get("pf-api-key", "")
            require(key, "Unauthorized", 401)
            require(key in self._workspaces, "Missing organizationId or activeWorkspaceId", 403)
            with self._caught_up():
                headers = self._meters[key, endpoint].count([math.ceil(n * self.scale) for n in self.quotas[endpoint]])
                try:
                    require("Retry-After" not in headers, "Too Many Requests", 429)
                    only(request.query, FILTERS.get(endpoint, ()))
                    reply = Reply(act(key, request), 201 if method == "POST" else 200)
                except Refusal as refusal:
                    reply = self.error(refusal.status, str(refusal))
            reply.headers = headers
            return reply

        return Route(f"postfast.{endpoint}", method, f"/postfast{path}", metered)

    def _accounts(self, key: str, request: Request) -> object:
        return [
            {
                "id": account.id,
                "platform": account.platform.upper(),
                "platformUsername": account.username,
                "displayName": account.username.title(),
                "connectionStatus": "DISABLED" if account.disabled_reason else "CONNECTED",
                "disabledReason": account.disabled_reason,
            }
            for account in self._workspaces[key].values()
        ]

    def _boards(self, key: str, request: Request) -> object:
        boards = self._destinations(key, request, "pinterest")
        return [{"id": str(uuid4()), "boardId": id_, "name": name, "description": None} for id_, name in boards.items()]

    def _locations(self, key: str, request: Request) -> object:
        found = self._destinations(key, request, "google_business_profile")
        return [{"id": str(uuid4()), "locationId": id_, "title": name, "address": None} for id_, name in found.items()]

    def _destinations(self, key: str, request: Request, platform: str) -> dict[str, str]:
        account = self._workspaces[key].get(request.parts[0])
        if not account or account.platform != platform:
            raise Refusal("socialMediaNotFound", 404)
        return account.destinations

    def _sign(self, key: str, request: Request) -> object:
        body = fields(request.json, {"contentType": str, "count": int})
        content_type = body["contentType"]
        require(content_type in EXTENSIONS, f"contentType must be one of {', '.join(EXTENSIONS)}")
        folder = content_type.partition("/")[0]
        require(1 <= body["count"] <= (8 if folder == "image" else 1), "count must be 1-8 for images, otherwise 1")
        names = [f"{folder}/{uuid4()}.{EXTENSIONS[content_type]}" for _ in range(body["count"])]
        self._files |= {name: _Upload(key, content_type, uuid4().hex) for name in names}
        link = self.url + "/storage/{}?X-Amz-Signature={}"
        return [{"key": name, "signedUrl": link.format(name, self._files[name].signature)} for name in names]

    def _put(self, request: Request) -> Reply:
        (name,) = request.parts
        require("pf-api-key" not in request.headers, "the API key was sent to the storage host")
        upload = self._files.get(name)
        if not upload or request.query != {"X-Amz-Signature": upload.signature}:
            raise Refusal("SignatureDoesNotMatch", 403)
        require(request.headers.get("content-type") == upload.content_type, "SignatureDoesNotMatch", 403)
        require(len(request.body) <= (10 if name.startswith("image/") else 250) * MEGABYTE, "EntityTooLarge")
        upload.media = examine(request.body, upload.content_type)
        if self._keep_uploads:
            self.uploads[name] = request.body
        return Reply()

    def _create(self, key: str, request: Request) -> object:
        body = fields(request.json, {"posts": list}, {"status": str, "approvalStatus": str, "controls": dict})
        require(len(body["posts"]) == 1, "send one post per request: a batch may be stored in part")
        require(body.get("approvalStatus", "APPROVED") == "APPROVED", "an API key could never approve this post")
        status, controls = body.get("status", "SCHEDULED"), body.get("controls", {})
        require(status in ("SCHEDULED", "DRAFT"), "status must be SCHEDULED or DRAFT")
        optional = {"scheduledAt": str, "mediaItems": list, "firstComment": str}
        entry = fields(body["posts"][0], {"socialMediaId": str, "content": str}, optional)
        require(entry["socialMediaId"] in self._workspaces[key], "socialMediaId is no account of this workspace")
        account = self._workspaces[key][entry["socialMediaId"]]
        require(("scheduledAt" in entry) == (status == "SCHEDULED"), "scheduledAt is for SCHEDULED posts, all of them")
        at = _instant(entry["scheduledAt"]) if status == "SCHEDULED" else None
        if at:
            self._check_schedule(account, at, controls)
        media = [self._media(key, order, item) for order, item in enumerate(entry.get("mediaItems", []))]
        content, comment = entry["content"], entry.get("firstComment")
        check_post(account.platform, content, comment, [item for _, item in media], controls)
        names = tuple(name for name, _ in media)
        listed_from = time.time() + self.listing_delay if self.listing_delay else -math.inf
        post = Post(str(uuid4()), account, content, at, names, comment, controls, status, listed_from)
        self._check_allowances(post)
        self._ledger.add(post)
        self._file_users.update(names)
        return {"postIds": [post.id]}

    def _check_schedule(self, account: Account, at: datetime, controls: dict[str, Any]) -> None:
        rules, now = PLATFORMS[account.platform], datetime.now(UTC)
        require(not account.disabled_reason, "socialMediaDisconnected")
        require(at > now, "scheduledAt must be in the future")
        require(at <= now + timedelta(days=365), "scheduledAt must be at most 1 year ahead")
        require(not rules.needs_control or controls.get(rules.needs_control), f"{rules.needs_control} is required")
        require(self._ledger.queued[account.key] < self.queue_size * self.scale, "sub.creator.maxScheduledPosts", 403)
        cap = math.ceil(rules.daily_cap * self.scale)
        require(self._ledger.per_day[account.id, at.date()] < cap, f"{account.platform} takes {cap} posts a day")

    def _check_allowances(self, post: Post) -> None:
        for which, wanted in post.x_use.items():
            most = math.ceil(self.x_allowances[which[0]] * self.scale)
            require(self._ledger.x_used[which] + wanted <= most, f"the plan's {most} {which[0]} on X are used up")
        if post.scheduled_at and post.controls.get("tiktokIsDraft"):
            due, most = post.order[0], math.ceil(TIKTOK_DRAFTS * self.scale)
            near = self._ledger.between(post.account_id, due - 86_400, due + 86_400)
            times = sorted([due, *(at for at, id_ in near if self._ledger.posts[id_].controls.get("tiktokIsDraft"))])
            crowded = any(last - first < 86_400 for first, last in zip(times, times[most:], strict=False))
            require(not crowded, f"TikTok holds {most} drafts in 24 hours")

    def _media(self, key: str, order: int, item: object) -> tuple[str, Media]:
        given = fields(item, {"key": str, "type": str, "sortOrder": int})
        name, upload = given["key"], self._files.get(given["key"])
        if not upload or not upload.media or upload.owner != key:
            raise Refusal(f"media.invalidMedia: {name} was never uploaded, or was deleted with a post")
        require(given["type"] == name.partition("/")[0].upper(), "a media item's type must fit its key")
        require(given["sortOrder"] == order, "sortOrder must count from 0")
        return name, upload.media

    def _list(self, key: str, request: Request) -> object:
        query, now = request.query, time.time()
        require(all(query.get(name, "0").isdecimal() for name in ("page", "limit")), "page and limit are numbers")
        page, limit = int(query.get("page", 0)), int(query.get("limit", 20))
        require(1 <= limit <= 50, "limit must be 1-50")
        statuses = _values(query, "statuses", lambda status: status.upper() in STATUSES)
        platforms = _values(query, "platforms", PLATFORMS.__contains__)
        posts = [
            post
            for post in self._candidates(key, query)
            if post.listed_from <= now
            and (not statuses or post.status.lower() in statuses)
            and (not platforms or post.platform in platforms)
        ]
        return {
            "data": [_listed(post) for post in posts[page * limit : (page + 1) * limit]],
            "totalCount": len(posts) or None,
            "pageInfo": {"page": page + 1, "hasNextPage": len(posts) > (page + 1) * limit, "perPage": limit},
        }

    def _candidates(self, key: str, query: dict[str, str]) -> list[Post]:
        stored, workspace = self._ledger.posts, self._workspaces[key]
        accounts = workspace.keys() & (_values(query, "socialMediaIds", is_uuid) or workspace)
        start = _instant(query["from"]).timestamp() if "from" in query else -math.inf
        # Drafts sort at infinity, which either bound leaves out.
        end = _instant(query["to"]).timestamp() if "to" in query else 1e18 if "from" in query else math.inf
        if ids := _values(query, "ids", is_uuid):
            named = (stored[post_id] for post_id in ids if post_id in stored)
            found = [post.order for post in named if post.account_id in accounts and start <= post.order[0] <= end]
        else:
            found = [entry for account in accounts for entry in self._ledger.between(account, start, end)]
        return [stored[post_id] for _, post_id in sorted(found)]

    def _analytics(self, key: str, request: Request) -> object:
        query, workspace = request.query, self._workspaces[key]
        require({"startDate", "endDate"} <= query.keys(), "startDate and endDate are required")
        start, end = _instant(query["startDate"]), _instant(query["endDate"])
        require(start <= end, "startDate must not be after endDate")
        accounts = workspace.keys() & (_values(query, "socialMediaIds", is_uuid) or workspace)
        platforms = (_values(query, "platforms", PLATFORMS.__contains__) or PLATFORMS.keys()) - set(UNMEASURED)
        rows = [
            {name: value for name, value in _listed(post).items() if name in ANALYSED} | {"latestMetric": post.metric}
            for post in [*self._ledger.posts.values(), *self._imported.values()]
            if post.published_at and start <= post.published_at <= end
            if post.account_id in accounts and post.platform in platforms
        ]
        return {"data": rows}

    def _delete(self, key: str, request: Request) -> object:
        (post_id,) = request.parts
        require(is_uuid(post_id), "id must be a UUID")
        found = post_id in self._ledger.posts and self._ledger.posts[post_id].account.key == key
        if found:
            self.remove(post_id)
        return {"deleted": found}


def _values(query: dict[str, str], name: str, valid: Callable[[str], bool]) -> set[str]:
    values = query[name].lower().split(",") if name in query else []
    require(len(values) <= 100 and all(map(valid, values)), f"{name} must be up to 100 valid values")
    return set(values)


def _instant(text: str) -> datetime:
    require(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", text), "times are YYYY-MM-DDTHH:mm:ss.sssZ")
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        raise Refusal(f"{text} is no date") from None


def _written(instant: datetime | None) -> str | None:
    return instant.isoformat(timespec="milliseconds").replace("+00:00", "Z") if instant else None


def _comment_error(post: Post) -> str | None:
    tried = post.first_comment and post.published_at and datetime.now(UTC) > post.published_at + COMMENT_TRIES
    return post.account.comment_error if tried else None


def _listed(post: Post) -> dict[str, object]:
    return {
        "id": post.id,
        "socialMediaId": post.account_id,
        "platform": post.platform.upper(),
        "content": post.content,
        "status": post.status,
        "approvalStatus": "APPROVED",
        "scheduledAt": _written(post.scheduled_at),
        "publishedAt": _written(post.published_at),
        "platformPostId": post.platform_post_id,
        "lastError": post.error,
        "firstComment": post.first_comment,
        "firstCommentError": _comment_error(post),
        "controls": post.controls,
        # Backwards, since the real service promises no order but `sortOrder`.
        "mediaItems": [
            {"key": key, "type": key.partition("/")[0].upper(), "sortOrder": order}
            for order, key in enumerate(post.media_keys)
        ][::-1],
    }
