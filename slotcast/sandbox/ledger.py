"""The PostFast stand-in's posts: indexed for listing, and published as the clock passes their time."""

import heapq
import math
import time
from bisect import bisect_left, insort
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any, Literal, NamedTuple

from slotcast.sandbox.platforms import LINK

MISSED_AFTER = 2 * 3_600


@dataclass(eq=False)
class Account:
    id: str
    platform: str  # lower case
    username: str
    key: str = field(repr=False)  # of its workspace
    disabled_reason: str | None = None
    stalled: bool = False
    publish_error: str | None = None
    comment_error: str | None = None
    destinations: dict[str, str] = field(default_factory=dict)  # its boards or locations: names by id


@dataclass(eq=False)
class Post:
    id: str
    account: Account
    content: str
    scheduled_at: datetime | None
    media_keys: tuple[str, ...]
    first_comment: str | None
    controls: dict[str, Any]
    status: str
    listed_from: float
    published_at: datetime | None = None
    platform_post_id: str | None = None
    error: dict[str, str | None] | None = None
    metric: dict[str, object] | None = None  # as analytics gives it

    @property
    def account_id(self) -> str:
        return self.account.id

    @property
    def platform(self) -> str:
        return self.account.platform

    @property
    def x_use(self) -> Counter[tuple[str, str, date]]:
        """What it takes from its workspace's allowances on X: posts by the day, and links by the month."""
        if self.platform != "x" or not self.scheduled_at:
            return Counter()
        key, day = self.account.key, self.scheduled_at.date()
        links = sum(bool(LINK.search(text or "")) for text in (self.content, self.first_comment))
        return +Counter({("posts", key, day): 1, ("links", key, day.replace(day=1)): links})

    @property
    def order(self) -> tuple[float, str]:
        return self.scheduled_at.timestamp() if self.scheduled_at else math.inf, self.id


class Event(NamedTuple):
    kind: Literal["create", "delete", "publish", "fail"]
    at: datetime
    post: Post


class Ledger:
    """Not thread-safe: the stand-in holds its lock around every use."""

    def __init__(self) -> None:
        self.posts: dict[str, Post] = {}
        self.history: list[Event] = []
        self.queued: Counter[str] = Counter()  # by key
        self.per_day: Counter[tuple[str, date]] = Counter()  # by account id and UTC day
        self.x_used: Counter[tuple[str, str, date]] = Counter()
        self._by_account: dict[str, list[tuple[float, str]]] = defaultdict(list)
        self._due: list[tuple[float, str]] = []
        self._stalled: list[Post] = []

    def add(self, post: Post) -> None:
        self.posts[post.id] = post
        insort(self._by_account[post.account_id], post.order)
        if post.scheduled_at:
            heapq.heappush(self._due, post.order)
            self.queued[post.account.key] += 1
            self.per_day[post.account_id, post.scheduled_at.date()] += 1
            self.x_used.update(post.x_use)
        self.history.append(Event("create", datetime.now(UTC), post))

    def remove(self, post: Post) -> None:
        del self.posts[post.id]
        index = self._by_account[post.account_id]
        del index[bisect_left(index, post.order)]
        if post.scheduled_at and post.status == "SCHEDULED":
            self.queued[post.account.key] -= 1
            self.per_day[post.account_id, post.scheduled_at.date()] -= 1
            self.x_used.subtract(post.x_use)
        self.history.append(Event("delete", datetime.now(UTC), post))

    def between(self, account_id: str, start: float, end: float) -> list[tuple[float, str]]:
        index = self._by_account[account_id]
        return index[bisect_left(index, (start, "")) : bisect_left(index, (end, "~"))]

    def catch_up(self) -> None:
        """Catch up with the clock. Called before anything is read or changed, so no thread has to watch it."""
        now = time.time()
        while self._due and self._due[0][0] <= now:
            due, post_id = heapq.heappop(self._due)
            post = self.posts.get(post_id)
            if post and post.status == "SCHEDULED":
                self._publish(post, due)

    def resume(self) -> None:
        stalled, self._stalled = self._stalled, []
        for post in stalled:
            if post.id in self.posts and post.status == "SCHEDULED":
                self._publish(post, time.time())

    def _publish(self, post: Post, when: float) -> None:
        account, at, missed = post.account, datetime.fromtimestamp(when, UTC), post.order[0] + MISSED_AFTER
        if account.disabled_reason:
            post.error = {"message": "The account was disconnected", "code": "MISSED_DISCONNECTED"}
        elif when >= missed:
            post.error = {"message": "The post was not published in time", "code": "MISSED_NOT_PUBLISHED"}
        elif account.stalled:
            self._stalled.append(post)
            heapq.heappush(self._due, (missed, post.id))
            return
        elif account.publish_error:
            post.error = {"message": account.publish_error, "code": None}
        else:
            post.published_at, post.platform_post_id = at, str(7_000_000_000_000_000_000 + len(self.history))
        post.status = "FAILED" if post.error else "PUBLISHED"
        self.queued[account.key] -= 1
        self.history.append(Event("fail" if post.error else "publish", at, post))
