"""Instagram, with Instagram Login. A post is a container; a first comment has none, and is looked for by its text."""

import json
import re
from dataclasses import replace
from typing import Any

from slotcast.providers.networks.declaration import Field, Network, Setting
from slotcast.providers.networks.errors import MissingScope
from slotcast.providers.networks.messages import identifier
from slotcast.providers.networks.meta import CONTAINER_LASTS, Container, MetaClient, Subcodes
from slotcast.providers.networks.seam import (
    MEGABYTE,
    Absent,
    Attempt,
    Credential,
    Inspection,
    Limits,
    Media,
    Part,
    Pending,
    Posted,
    Prepared,
    Profile,
    Unknown,
)
from slotcast.schemas.text_length import length

SCOPES = ", ".join(
    f"instagram_business_{each}" for each in ("basic", "content_publish", "manage_comments", "manage_insights")
)

NETWORK = Network(
    platform="instagram",
    name="Instagram",
    fields=(Field("token", "Access token", secret=True),),
    steps=(
        "Make the account a Business or Creator account.",
        f"At developers.facebook.com, make a Business app with the Instagram use case, and add {SCOPES}.",
        "Add the account as an Instagram Tester, and accept the invitation in Instagram.",
        'Under "API setup with Instagram business login", press Generate token.',
    ),
    fix=f"Generate a new token in your Meta app, with {SCOPES}",
    about=(
        "A token lasts 60 days, and is renewed after a day and then weekly.",
        "Instagram fetches media from a public address. A post needs pictures or a reel, and a reel takes no alt "
        "text. Links in a caption cannot be clicked. A Story may need a Business account, and has no caption, alt "
        "text, collaborators or figures.",
        "The figures are views, reach, likes, comments, shares and saves, and they can be two days late.",
    ),
    limits=Limits(
        text=2200,
        hashtags=5,
        mentions=20,
        needs_media=True,
        threads=False,
        first_comment=2200,
        pictures=10,
        picture_bytes=8 * 2**20,
        picture_types=("image/jpeg",),
        picture_ratios=(0.8, 1.91),
        alt=1000,
        video_bytes=300 * MEGABYTE,
        video_types=("video/mp4", "video/quicktime"),
        video_seconds=(3, 900),
        daily_posts=50,
    ),
    count=lambda text, _: length(text, "UTF-16 units"),
    url="https://graph.instagram.com",
    settings={"INSTAGRAM_API_VERSION": Setting("v27.0", "Set a newer one when Meta retires this version.")},
    public_media=True,
    media_lasts=CONTAINER_LASTS,
)


class Instagram(MetaClient):
    network = NETWORK
    refresh_grant = "ig_refresh_token"
    create_edge, publish_edge, text_field = "media", "media_publish", "caption"
    subcodes = Subcodes(
        not_ready=(2207027, 2207008),
        blocked=(2207050, 2207051),
        prepare_again=(2207001, 2207003, 2207006, 2207020, 2207032, 2207052, 2207053),
        daily_cap=(2207042,),
        unpublished=(2207027, 2207042),
    )
    metrics = {  # noqa: RUF012
        "impressions": ("views",),
        "reach": ("reach",),
        "likes": ("likes",),
        "comments": ("comments",),
        "shares": ("shares", "reposts"),
        "saves": ("saved",),
    }

    @property
    def _version(self) -> str:
        return self._setting("INSTAGRAM_API_VERSION")

    def _identify(self, credential: Credential) -> Profile:
        me = self._get(credential, "me", fields="user_id,username")
        user = identifier(str(me["user_id"]))
        limits = self._with_quota(credential, f"{user}/content_publishing_limit")
        return Profile(id=user, handle=me["username"], name=me["username"], limits=limits)

    def _item(self, item: Media) -> dict[str, str]:
        if item.is_video:  # which takes no alt text
            return {"media_type": "REELS", "video_url": self._address(item), "share_to_feed": "true"}
        return {"image_url": self._address(item)} | ({"alt_text": item.alt} if item.alt else {})

    def _own_fields(self, part: Part, children: list[str] | None) -> dict[str, str]:
        if not _is_story(part):
            return super()._own_fields(part, children)
        (item,) = part.media  # a Story takes no alt text
        return {"media_type": "STORIES", "video_url" if item.is_video else "image_url": self._address(item)}

    def _options(self, part: Part) -> dict[str, str]:
        options = part.options
        fields = {"is_ai_generated": "true"} if options.get("ai_generated") else {}
        if _is_story(part):
            return fields
        if names := options.get("collaborators"):
            fields["collaborators"] = json.dumps([name.removeprefix("@") for name in names])
        if part.media[0].is_video and options.get("post_to_grid") is False and options.get("type") != "timeline":
            fields["share_to_feed"] = "false"
        return fields

    def _edge_listing(self, prepared: Prepared) -> str:
        return "stories" if prepared.state.get("story") else self.create_edge

    def _container(self, credential: Credential, container_id: str) -> Container:
        found = self._get(credential, container_id, fields="status_code,status")
        subcode = int(named[0]) if (named := re.search(r"2207\d{3}", found.get("status", ""))) else 0
        error = f"error {subcode}" if subcode else ""
        return Container(found["status_code"], error, passing=subcode in self.subcodes.prepare_again)

    def _prepare(
        self, credential: Credential, part: Part, reply_to: Posted | None, state: dict[str, Any] | None
    ) -> Prepared | Pending:
        if part.first_comment:
            return self._prepared(part, {}, perishable=False)
        if not _is_story(part):
            return super()._prepare(credential, part, None, state)
        step = super()._prepare(credential, replace(part, text=""), None, state)  # it has no caption
        return step.model_copy(update={"state": step.state | {"story": True}})

    def _publish(self, credential: Credential, prepared: Prepared, key: str, reply_to: Posted | None) -> Posted:
        if not reply_to:
            return super()._publish(credential, prepared, key, None)
        answer = self._post(credential, f"{reply_to.id}/comments", {"message": prepared.text}, once=True)
        if not answer.ok and isinstance(refusal := self._refusal(answer), MissingScope):
            raise refusal
        return self._published(answer).model_copy(update={"url": reply_to.url})

    def _find(self, credential: Credential, attempt: Attempt) -> Posted | Absent | Unknown:
        if attempt.reply_to:
            return self._match(attempt, self._listed(credential, attempt, f"{attempt.reply_to.id}/comments", "text"))
        return super()._find(credential, attempt)

    def _inspect(self, credential: Credential, prepared: Prepared, posted: Posted) -> Inspection:
        return super()._inspect(credential, prepared, posted) if prepared.state else Inspection(posted.url)


def _is_story(part: Part) -> bool:
    return part.options.get("type") == "story"


CLIENT = Instagram
