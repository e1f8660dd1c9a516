"""What PostFast is sent and what it answers, as JSON and as Slotcast's own types."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from slotcast.providers.service import (
    expect,
    words,
)
from slotcast.support import clock


@dataclass(frozen=True)
class Account:
    id: str
    platform: str  # lower case
    username: str | None
    display_name: str | None
    connected: bool
    disabled_reason: str | None


@dataclass(frozen=True)
class Destination:
    """A Pinterest board or a Google Business location."""

    id: str  # what a post names it by, which is not its row's own id
    name: str


@dataclass(frozen=True)
class NewPost:
    account_id: str
    content: str
    scheduled_at: datetime | None  # None makes a draft
    media_keys: Sequence[str] = ()
    first_comment: str | None = None
    controls: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Post:
    id: str
    account_id: str
    content: str
    status: str  # DRAFT, SCHEDULED, PUBLISHED or FAILED
    scheduled_at: datetime | None
    published_at: datetime | None
    media_keys: tuple[str, ...]
    platform_post_id: str | None
    error: str | None
    first_comment: str | None
    first_comment_error: str | None


@dataclass(frozen=True)
class Performance:
    """A published post's latest figures. Each is None where the platform has given none."""

    post_id: str
    account_id: str
    platform_post_id: str | None
    published_at: datetime | None
    impressions: int | None
    reach: int | None
    likes: int | None
    comments: int | None
    shares: int | None
    interactions: int | None
    saves: int | None = None
    watch_seconds: float | None = None  # of a video, on average


def create_body(post: NewPost) -> dict[str, object]:
    media = [
        {"key": key, "type": "VIDEO" if key.startswith("video/") else "IMAGE", "sortOrder": order}
        for order, key in enumerate(post.media_keys)
    ]
    optional = {
        "scheduledAt": post.scheduled_at and clock.iso(post.scheduled_at),
        "mediaItems": media,
        "firstComment": post.first_comment,
    }
    entry = {"socialMediaId": post.account_id, "content": post.content} | {k: v for k, v in optional.items() if v}
    return {
        "posts": [entry],
        "status": "SCHEDULED" if post.scheduled_at else "DRAFT",
        "approvalStatus": "APPROVED",
        **({"controls": dict(post.controls)} if post.controls else {}),
    }


def read_account(row: Mapping[str, Any]) -> Account:
    return Account(
        id=expect(str, row["id"]),
        platform=(row.get("platform") or "").lower(),
        username=row.get("platformUsername"),
        display_name=row.get("displayName"),
        connected=(row.get("connectionStatus") or "CONNECTED").upper() == "CONNECTED",
        disabled_reason=row.get("disabledReason"),
    )


def read_destination(id_: object, *names: object) -> Destination:
    return Destination(expect(str, id_), ", ".join(name for name in names if name and isinstance(name, str)))


def read_post(row: Mapping[str, Any]) -> Post:
    media = sorted(row.get("mediaItems") or (), key=lambda item: item.get("sortOrder") or 0)
    return Post(
        id=expect(str, row["id"]),
        account_id=row.get("socialMediaId") or "",
        content=row.get("content") or "",
        status=expect(str, row["status"]).upper(),
        scheduled_at=_instant(row.get("scheduledAt")),
        published_at=_instant(row.get("publishedAt")),
        media_keys=tuple(item["key"] for item in media if item.get("key")),
        platform_post_id=str(row.get("platformPostId") or "") or None,
        error=_complaint(row.get("lastError")),
        first_comment=row.get("firstComment") or None,
        first_comment_error=_complaint(row.get("firstCommentError")),
    )


def _complaint(error: object) -> str | None:
    """PostFast gives null, a sentence or an object."""
    if isinstance(error, dict) and error:
        return words([error[part] for part in ("message", "code") if error.get(part)]) or "it gave no reason"
    return words(error) or None


def read_performance(row: Mapping[str, Any]) -> Performance:
    metric = row.get("latestMetric") or {}
    return Performance(
        post_id=expect(str, row["id"]),
        account_id=row.get("socialMediaId") or "",
        platform_post_id=str(row.get("platformPostId") or "") or None,
        published_at=_instant(row.get("publishedAt")),
        interactions=_count(metric.get("totalInteractions")),
        saves=_saves(metric),
        watch_seconds=_amount(metric.get("avgWatchTimeSeconds")),
        **{name: _count(metric.get(name)) for name in ("impressions", "reach", "likes", "comments", "shares")},
    )


def _saves(metric: Mapping[str, Any]) -> int | None:
    """Pinterest's are those of the last 90 days. Instagram's come only as a percentage of its reach."""
    rate, reach, extras = _amount(metric.get("saveRate")), _count(metric.get("reach")), metric.get("extras")
    if rate is not None and reach is not None:
        return _count(round(reach * rate / 100))
    return _count(extras.get("saves_90d")) if isinstance(extras, dict) else None


def _amount(figure: object) -> float | None:
    return float(str(figure)) if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", str(figure)) else None


def _count(figure: object) -> int | None:
    """Figures come as strings. One that is no count is missing, and does not spoil the rest."""
    return int(str(figure)) if re.fullmatch(r"[0-9]{1,15}", str(figure)) else None


def _instant(text: str | None) -> datetime | None:
    if not text:
        return None
    instant = datetime.fromisoformat(text)
    return instant.astimezone(UTC) if instant.tzinfo else instant.replace(tzinfo=UTC)
