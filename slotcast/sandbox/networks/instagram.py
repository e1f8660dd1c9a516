"""A stand-in for Instagram with Instagram Login: pictures, carousels, reels, stories and comments."""

import json
import re

from slotcast.sandbox.networks.base import Account
from slotcast.sandbox.networks.meta import Container, MetaStandIn, is_story, refuse
from slotcast.sandbox.platforms import MEGABYTE
from slotcast.sandbox.wire import Reply, Request, Route, fields, require, utf16_length

# For each kind of container, the field that it needs and the one that it may have.
OWN_FIELDS = {
    "": ("image_url", "alt_text"),
    "REELS": ("video_url", "share_to_feed"),
    "CAROUSEL": ("children", "caption"),
}


class InstagramStandIn(MetaStandIn):
    platform, prefix, version, refresh_grant = "instagram", "/instagram", "v27.0", "ig_refresh_token"
    create_edge, publish_edge, quota_edge = "media", "media_publish", "content_publishing_limit"
    text_field = "caption"
    metrics = ("views", "reach", "likes", "comments", "shares", "reposts", "saved", "total_interactions")
    not_ready, restricted = (9007, 2207027), (25, 2207050)

    def routes(self) -> list[Route]:
        node = rf"/{self.version}/(\d+)"
        return [
            *super().routes(),
            self._route("comment", "POST", f"{node}/comments", self._comment),
            self._route("find_stories", "GET", f"{node}/stories", self._stories),
        ]

    def _stories(self, request: Request) -> Reply:
        return self._page(request, list(filter(is_story, self._reader(request, "", "limit", "after").posts)))

    def _profile(self, account: Account) -> dict[str, str]:
        return {"id": "1", "user_id": account.id, "username": account.handle}  # `id` is the app's name for it

    def _container_fields(self, status: str, error: str) -> dict[str, str]:
        return {
            "status_code": status,
            "status": f"Error: upload has failed with error code {error}" if error else status,
        }

    def _container(self, account: Account, given: dict[str, str]) -> Container:
        if (kind := given.get("media_type", "")) == "STORIES":
            return self._story(account, given)
        require(kind in OWN_FIELDS, "unknown media_type")
        (own, extra), is_item, text = OWN_FIELDS[kind], "is_carousel_item" in given, given.get("caption", "")
        more = ["is_carousel_item"] if is_item else ["caption", "collaborators", "is_ai_generated"]
        fields(given, {own: str}, dict.fromkeys(["media_type", extra, *more], str))
        names = json.loads(given.get("collaborators", "[]"))
        require(len(names) <= 3 and all(re.fullmatch(r"[\w.]{1,30}", name) for name in names), "invalid collaborators")
        require(len(given.get("alt_text", "")) <= 1000, "alt_text is too long")
        if utf16_length(text) > 2200:
            raise refuse(36004, 2207010, "The caption is too long")
        if len(re.findall(r"(?<!\w)#\w*[^\W\d]", text)) > 5 or len(re.findall(r"(?<![\w/])@\w", text)) > 20:
            raise refuse(100, 2207040, "Too many tags")
        if kind == "CAROUSEL":
            return Container(account, text, self._items(account, given[own], 10), is_item, None, self._ready_at())
        attachment, found = self._fetched(given[own], given.get("alt_text", ""))
        container = Container(account, text, [attachment], is_item, None, self._ready_at())
        if kind == "REELS":
            fits = found.format == "MP4" and 3 <= found.seconds <= 900 and found.width <= 1920
            container.error = "" if fits and found.size <= 300 * MEGABYTE else "2207026"
        elif found.format != "JPEG":
            raise refuse(36001, 2207005, "The image format is not supported")
        elif found.size > 8 * 2**20:
            raise refuse(36000, 2207004, "The image is too large")
        elif not 0.8 <= found.width / found.height <= 1.91:
            raise refuse(36003, 2207009, "The aspect ratio is not supported")
        return container

    def _story(self, account: Account, given: dict[str, str]) -> Container:
        own = "video_url" if "video_url" in given else "image_url"
        fields(given, {"media_type": str, own: str}, {"is_ai_generated": str})
        attachment, found = self._fetched(given[own], "")
        if own == "video_url":
            fits = found.format == "MP4" and 3 <= found.seconds <= 60 and found.size <= 100 * MEGABYTE
        else:
            fits = found.format == "JPEG" and found.size <= 8 * 2**20
        return Container(account, "", [attachment], False, None, self._ready_at(), error="" if fits else "2207026")

    def _comment(self, request: Request) -> Reply:
        account, given = self._writer(request, "replies")
        text = fields(given, {"message": str})["message"]
        require(0 < utf16_length(text) <= 2200, "a comment takes 1 to 2200 characters")
        return Reply({"id": self._record(self._new_id(), account, text, parent=self._post(request.parts[0])).id})


STAND_IN = InstagramStandIn
