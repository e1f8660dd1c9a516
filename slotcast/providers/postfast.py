"""PostFast, which holds scheduled posts and publishes them. It has no idempotency key: see `PostFast.create`.

The processes of an install count a key's last 500 calls together. Only calls that leave before PostFast has said how
many are left, or another program on the key, can earn a 429.
"""

import logging
import math
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from itertools import product
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote

import httpx

from slotcast.providers.errors import AccountDisconnected, QueueFull, TimeInPast
from slotcast.providers.postfast_shapes import (
    Account,
    Destination,
    NewPost,
    Performance,
    Post,
    create_body,
    read_account,
    read_destination,
    read_performance,
    read_post,
)
from slotcast.providers.service import (
    DEFAULT_WAIT,
    Service,
    expect,
    explanation,
    json_request,
    retry_after,
    throttle_for,
    wait_in,
)
from slotcast.support import clock
from slotcast.support.counting import batches
from slotcast.support.errors import PermanentError, SlotcastError, TransientError
from slotcast.support.reasons import Code
from slotcast.support.settings import POSTFAST_KEY

log = logging.getLogger(__name__)

SERVICE = Service("PostFast", POSTFAST_KEY, "POSTFAST_API_URL", key_statuses=(401, 403))
URL = "https://api.postfa.st"
CLOCK_TIMEOUT = 3.0
PAGE_SIZE = 50
REMAINING = "x-ratelimit-remaining"  # then the name of a window
MOST_PAGES = 4_000  # above the largest plan's posts and drafts
IDS_PER_QUERY = 100
IMAGES_PER_UPLOAD = 8
# The real wording is unverified, so this takes any complaint that the time is past or must be in the future.
PAST = re.compile(r"(?i:\bpast\b|in.?the.?past|future)|[a-z]Past")
TOO_FAR = re.compile(r"(?i)\byear|too.?far")


class Crowded(Exception):
    """A listing has more posts than its caller wanted to page through."""


class Window(NamedTuple):
    """One of an endpoint's quotas, as an answer gives it."""

    left: int
    seconds: float  # until it starts afresh


class RateLimits(Protocol):
    """One key's limits, kept for all workers. An endpoint is a short name, such as `create` or `list`."""

    def blocked_for(self, endpoint: str) -> float:
        """Seconds until the endpoint may be called; 0 if it is free."""

    def block(self, endpoint: str, seconds: float) -> None: ...

    def take(self, endpoint: str) -> Mapping[str, int]:
        """Count a call that is about to leave. Returns what each known window has left; under 0, it must not leave."""

    def note(self, endpoint: str, taken: Mapping[str, int], windows: Mapping[str, Window]) -> None:
        """Correct the count by what the call's answer said, if anything."""


class PostFast:
    def __init__(
        self, key: str, url: str | None = None, *, limits: RateLimits | None = None, timeout: float = 30
    ) -> None:
        self._headers = {"pf-api-key": SERVICE.checked_key(key)}
        self._url = SERVICE.checked_url(url or URL)
        self._limits = limits
        self._timeout = timeout
        self.key_hash = key_hash(key)

    def uses(self, key: str | None) -> bool:
        return key is not None and key_hash(key) == self.key_hash

    def require_budget(self, endpoint: str) -> None:
        """Calls made during a lock count against the limit too, so none is made."""
        if self._limits is not None and (seconds := self._limits.blocked_for(endpoint)) > 0:
            raise SERVICE.rate_limited(seconds)

    def accounts(self) -> list[Account]:
        response = self._call("accounts", "GET", "/social-media/my-social-accounts")
        with SERVICE.reading():
            return [read_account(row) for row in expect(list, response.json())]

    def boards(self, account_id: str) -> list[Destination]:
        response = self._call("boards", "GET", f"/social-media/{quote(account_id, safe='')}/pinterest-boards")
        with SERVICE.reading():
            return [read_destination(row["boardId"], row.get("name")) for row in expect(list, response.json())]

    def locations(self, account_id: str) -> list[Destination]:
        response = self._call("locations", "GET", f"/social-media/{quote(account_id, safe='')}/gbp-locations")
        with SERVICE.reading():
            rows = expect(list, response.json())
            return [read_destination(row["locationId"], row.get("title"), row.get("address")) for row in rows]

    def upload(self, files: Sequence[Any], content_type: str, read: Callable[[Any], bytes] = bytes) -> list[str]:
        """The files' keys, in order. Each is `read` when its turn comes, so that a slow link holds little memory."""
        keys = []
        for batch in batches(files, IMAGES_PER_UPLOAD if content_type.startswith("image/") else 1):
            wanted = {"contentType": content_type, "count": len(batch)}
            response = self._call("upload", "POST", "/file/get-signed-upload-urls", wanted)
            with SERVICE.reading():
                places = [(expect(str, row["key"]), expect(str, row["signedUrl"])) for row in response.json()]
            if len(places) != len(batch):
                raise SERVICE.unusable()
            for (key, link), file in zip(places, batch, strict=True):
                SERVICE.transfer("PUT", link, self._timeout, read(file), content_type)
                keys.append(key)
        return keys

    def create(self, post: NewPost) -> str:
        """The new post's id. After `OutcomeUnknown` the post may exist; after any other SlotcastError it does not."""
        response = self._call("create", "POST", "/social-posts", create_body(post), once=True)
        with suppress(TransientError), SERVICE.reading():
            return expect(str, expect(list, response.json()["postIds"])[0])
        raise SERVICE.unknown("it holds no post id")

    def posts(
        self,
        *,
        ids: Sequence[str] = (),
        account_ids: Sequence[str] = (),
        start: datetime | None = None,
        end: datetime | None = None,
        statuses: Sequence[str] = (),
        most: float = math.inf,
    ) -> list[Post]:
        """Every post that fits all the filters given. An empty filter, `ids` included, does not narrow the list."""
        common = {"from": start and clock.iso(start), "to": end and clock.iso(end), "statuses": ",".join(statuses)}
        found: dict[str, Post] = {}
        for some_ids, some_accounts in product(_id_lists(ids), _id_lists(account_ids)):
            filters = {**common, "ids": some_ids, "socialMediaIds": some_accounts}
            found |= self._all_pages({name: value for name, value in filters.items() if value}, most)
        return list(found.values())

    def delete(self, post_id: str) -> bool:
        """Whether the post was there. Deleting never unpublishes, and takes the post's media with it."""
        response = self._call("delete", "DELETE", f"/social-posts/{quote(post_id, safe='')}")
        with SERVICE.reading():
            return expect(bool, response.json()["deleted"])

    def analytics(self, start: datetime, end: datetime) -> list[Performance]:
        """The posts published between the two instants. The answer is not paged, so keep them close."""
        window = {"startDate": clock.iso(start), "endDate": clock.iso(end)}
        response = self._call("analytics", "GET", "/social-posts/analytics", query=window)
        with SERVICE.reading():
            return [read_performance(row) for row in expect(list, response.json()["data"])]

    def _all_pages(self, filters: Mapping[str, object], most: float) -> dict[str, Post]:
        found: dict[str, Post] = {}
        page = last_total = 0
        for _ in range(MOST_PAGES):
            response = self._call("list", "GET", "/social-posts", query={**filters, "limit": PAGE_SIZE, "page": page})
            with SERVICE.reading():
                answer = response.json()
                rows = [read_post(row) for row in expect(list, answer["data"])]
                total = int(answer.get("totalCount") or 0)
                more = (answer.get("pageInfo") or {}).get("hasNextPage", len(rows) == PAGE_SIZE)
            if total > most:
                raise Crowded
            if page and total < last_total:
                # Pages are offsets, so a deletion has hidden a row, and a post not found would be sent again.
                found, page = {}, 0
                continue
            known = len(found)
            found |= {row.id: row for row in rows}
            if not more:
                return found
            if len(found) == known:
                break
            page, last_total = page + 1, total
        raise SERVICE.unusable()

    def _call(
        self,
        endpoint: str,
        method: str,
        path: str,
        body: object = None,
        query: Mapping[str, object] | None = None,
        once: bool = False,
    ) -> httpx.Response:
        request = json_request(method, self._url + path, self._headers, body, query)
        throttle = throttle_for(self._url, self._headers["pf-api-key"], endpoint)
        with throttle.turn(patience=self._timeout / 15):
            taken, response = self._take(endpoint), None
            try:
                response = SERVICE.send(request, self._timeout, once=once)
                throttle.note(min((window.left for window in _windows(response).values()), default=None))
            finally:
                self._note_limits(endpoint, taken, response)
        if once:
            SERVICE.require_clear(response)
        if not response.is_success:
            raise _failure(response)
        return response

    def _take(self, endpoint: str) -> Mapping[str, int]:
        self.require_budget(endpoint)
        taken = self._limits.take(endpoint) if self._limits is not None else {}
        if min(taken.values(), default=0) < 0:  # another process has just taken the last call
            self._note_limits(endpoint, taken, None)
            raise SERVICE.rate_limited(1)
        return taken

    def _note_limits(self, endpoint: str, taken: Mapping[str, int], response: httpx.Response | None) -> None:
        if self._limits is None:
            return
        try:
            if response is not None and (seconds := _pause(response)):
                self._limits.block(endpoint, seconds)
            self._limits.note(endpoint, taken, {} if response is None else _windows(response))
        except Exception as error:  # the answer may hold a new post's id, which matters more than the limit
            unexpected = not isinstance(error, SlotcastError)
            log.warning("Could not store PostFast's rate limit for %s: %s", endpoint, error, exc_info=unexpected)


def server_time(url: str | None) -> datetime | None:
    """From the Date header of an answer that needs no key. None if there is none to be had."""
    with suppress(SlotcastError, LookupError, ValueError):
        answer = SERVICE.send(httpx.Request("GET", f"{SERVICE.checked_url(url or URL)}/"), CLOCK_TIMEOUT)
        return clock.of_header(answer.headers["date"])
    return None


def key_hash(key: str) -> str:
    return sha256(key.encode()).hexdigest()[:20]


def _windows(response: httpx.Response) -> dict[str, Window]:
    headers = response.headers
    return {
        name.removeprefix(REMAINING): Window(
            int(left), wait_in(headers.get(name.replace("remaining", "reset"))) or DEFAULT_WAIT
        )
        for name, left in headers.items()
        if name.startswith(REMAINING) and left.isdecimal()
    }


def _pause(response: httpx.Response) -> float:
    """How long this answer says to leave its endpoint alone."""
    waits = [window.seconds for window in _windows(response).values() if not window.left]
    if response.status_code == 429:
        waits.append(retry_after(response) or max(waits, default=DEFAULT_WAIT))
    return max(waits, default=0)


def _failure(response: httpx.Response) -> SlotcastError:
    status, reason = response.status_code, explanation(response)
    if not response.is_client_error or status in (408, 429):
        return SERVICE.failure(status, reason, _pause(response))
    if re.search(r"sub\.\w+\.max", reason):
        return QueueFull(f"PostFast's queue is full ({reason}). Let posts go out, delete some, or upgrade the plan.")
    if "subscription.required" in reason:
        return PermanentError("The PostFast subscription has lapsed. Renew it.").about(Code.SUBSCRIPTION_LAPSED)
    if "socialMediaDisconnected" in reason:
        return AccountDisconnected("The account is disconnected. Reconnect it in PostFast.")
    if status == 400 and PAST.search(reason) and not TOO_FAR.search(reason):
        return TimeInPast(f"PostFast takes only times in the future ({reason}). Choose a later time.")
    return SERVICE.failure(status, reason)


def _id_lists(ids: Sequence[str]) -> list[str]:
    return [",".join(some) for some in batches(list(ids), IDS_PER_QUERY)] or [""]
