"""What PostFast lists around a time. One listing of the whole workspace serves every run that asks soon after."""

from collections.abc import Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from threading import Lock
from weakref import WeakKeyDictionary

from slotcast.context import Context
from slotcast.providers.postfast import Crowded, PostFast
from slotcast.providers.postfast_shapes import Post
from slotcast.publish import timing
from slotcast.store.database import Database
from slotcast.support import clock

MOST_POSTS = 500  # past this, asking about a run's own accounts takes fewer requests
DAY = timedelta(days=1)


@dataclass
class _Listing:
    key: str
    start: datetime
    end: datetime
    at: datetime
    posts: Future[list[Post] | None] = field(default_factory=Future)


_recent: WeakKeyDictionary[Database, list[_Listing]] = WeakKeyDictionary()
_lock = Lock()


def between(
    ctx: Context,
    postfast: PostFast,
    account_ids: Sequence[str],
    start: datetime,
    end: datetime,
    after: datetime | None = None,
) -> list[Post]:
    """These accounts' posts in the window, as listed a moment ago, and later than `after`."""
    posts = shared(ctx, postfast, start, end, after)
    if posts is None:
        posts = postfast.posts(account_ids=account_ids, start=start, end=end)
    own = (post for post in posts if post.account_id in account_ids)
    return [post for post in own if post.scheduled_at and start <= post.scheduled_at <= end]


def shared(
    ctx: Context, postfast: PostFast, start: datetime, end: datetime, after: datetime | None = None
) -> list[Post] | None:
    """Every post of the UTC days that the window touches, or None if they are too many."""
    now, key = clock.now(), postfast.key_hash
    oldest = now - timing.first_wait(ctx.functions.worker) / 3
    with _lock:
        fresh = _recent[ctx.db] = [each for each in _recent.get(ctx.db, []) if oldest < each.at <= now]
        covering = (each for each in fresh if each.key == key and each.start <= start and end <= each.end)
        found = next((each for each in covering if after is None or each.at > after), None)
        listing = found or _Listing(key, _midnight(start), _midnight(end) + DAY, now)
        if not found:
            fresh.append(listing)
    if not found:
        _fetch(ctx, postfast, listing)
    return listing.posts.result()


def _fetch(ctx: Context, postfast: PostFast, listing: _Listing) -> None:
    try:
        listing.posts.set_result(postfast.posts(start=listing.start, end=listing.end, most=MOST_POSTS))
    except Crowded:
        listing.posts.set_result(None)
    except Exception as error:  # the threads that wait share it; whoever comes later asks afresh
        with _lock:
            _recent[ctx.db] = [each for each in _recent[ctx.db] if each is not listing]
        listing.posts.set_exception(error)


def _midnight(instant: datetime) -> datetime:
    return instant.replace(hour=0, minute=0, second=0, microsecond=0)
