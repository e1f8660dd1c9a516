"""A stand-in for Threads. Like the real one, it calls a container finished half a minute before it can be used."""

import re
from datetime import timedelta

from slotcast.sandbox.networks.base import Account, now
from slotcast.sandbox.networks.meta import Container, MetaStandIn, refuse
from slotcast.sandbox.platforms import LINK, MEGABYTE, threads_length
from slotcast.sandbox.wire import fields, require

OWN_FIELDS = {"TEXT": "text", "IMAGE": "image_url", "VIDEO": "video_url", "CAROUSEL": "children"}


class ThreadsStandIn(MetaStandIn):
    platform, prefix, version, refresh_grant = "threads", "/threads", "v1.0", "th_refresh_token"
    create_edge, publish_edge, quota_edge = "threads", "threads_publish", "threads_publishing_limit"
    text_field = "text"
    metrics = ("views", "likes", "replies", "reposts", "quotes", "shares")
    not_ready, restricted = (24, 4279009), (1, 4279013)
    least_age = timedelta(seconds=30)

    def __init__(self, root: str) -> None:
        super().__init__(root)
        self.daily_posts = 250

    def _profile(self, account: Account) -> dict[str, str]:
        return {"id": account.id, "username": account.handle}

    def _container_fields(self, status: str, error: str) -> dict[str, str]:
        return {"status": status, "error_message": error}

    def _container(self, account: Account, given: dict[str, str]) -> Container:
        require((kind := given.get("media_type", "")) in OWN_FIELDS, "media_type is required")
        is_item, text, own = "is_carousel_item" in given, given.get("text", ""), OWN_FIELDS[kind]
        optional = ["is_carousel_item"] if is_item else ["text", "reply_to_id", "topic_tag"]
        optional += ["alt_text"] if own.endswith("_url") else []
        fields(given, {"media_type": str, own: str}, dict.fromkeys(optional, str))
        require(given[own].strip() and len(given.get("alt_text", "")) <= 1000, f"{own} is empty, or alt_text too long")
        require(re.fullmatch(r"[^.&]{1,50}", given.get("topic_tag", "none")), "invalid topic_tag")
        if threads_length(text) > 500:
            raise refuse(100, None, "Param text must be at most 500 characters long", 500)
        require(len(set(LINK.findall(text))) <= 5, "THREADS_API__LINK_LIMIT_EXCEEDED")
        if "reply_to_id" in given and "replies" in self.lacking:
            raise refuse(10, None, "Application does not have permission for this action")
        parent = self._post(given["reply_to_id"]) if "reply_to_id" in given else None
        container = Container(account, text, [], is_item, parent, now())
        if kind == "CAROUSEL":
            container.media = self._items(account, given[own], 20)
        elif kind != "TEXT":
            attachment, found = self._fetched(given[own], given.get("alt_text", ""))
            container.media, container.ready_at = [attachment], self._ready_at()
            if kind == "IMAGE":
                require(
                    found.format in ("JPEG", "PNG") and found.size <= 8 * MEGABYTE, "not a JPEG or PNG of up to 8 MB"
                )
                require(0.1 <= found.width / found.height <= 10, "the image is over 10:1")
            elif found.format != "MP4" or found.seconds > 300 or found.width > 1920:
                container.error = "FAILED_PROCESSING_VIDEO"
        return container


STAND_IN = ThreadsStandIn
