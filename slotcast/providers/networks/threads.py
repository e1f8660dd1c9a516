"""Threads. Each part is a container, and a reply's can be made only once the part before it is out."""

import re

from slotcast.providers.networks.declaration import Field, Network
from slotcast.providers.networks.messages import identifier
from slotcast.providers.networks.meta import CONTAINER_LASTS, Container, MetaClient, Subcodes
from slotcast.providers.networks.seam import MEGABYTE, Credential, Limits, Media, Part, Profile
from slotcast.schemas.text_length import length

SCOPES = "threads_basic, threads_content_publish, threads_manage_replies, threads_read_replies, threads_manage_insights"

NETWORK = Network(
    platform="threads",
    name="Threads",
    fields=(Field("token", "Access token", secret=True),),
    steps=(
        f"At developers.facebook.com, make an app with the Threads use case, and add the permissions {SCOPES}.",
        "Add the account as a Threads Tester, and accept in Threads under Settings, Account, Website permissions.",
        "In the use case's settings, make a token with the User Token Generator.",
    ),
    fix=f"Make a new token with the User Token Generator of your Meta app, with {SCOPES}",
    about=(
        "A token lasts 60 days, and is renewed after a day and then weekly.",
        "Threads fetches media from a public address. A reply can be made ready only once the part before it is out, "
        "which puts half a minute between parts.",
        "The figures are views, likes, replies and shares.",
    ),
    limits=Limits(
        text=500,
        links=5,
        first_comment=500,
        pictures=20,
        picture_bytes=8 * MEGABYTE,
        picture_types=("image/jpeg", "image/png"),
        picture_ratios=(0.1, 10),
        alt=1000,
        video_bytes=1000 * MEGABYTE,
        video_types=("video/mp4", "video/quicktime"),
        video_seconds=(0, 300),
        daily_posts=250,
    ),
    count=lambda text, _: length(text, "characters and emoji bytes"),
    unit="characters (an emoji is 4 or more)",
    url="https://graph.threads.net",
    public_media=True,
    media_lasts=CONTAINER_LASTS,
    replies_need_parent=True,
)


class Threads(MetaClient):
    network = NETWORK
    refresh_grant = "th_refresh_token"
    create_edge, publish_edge, text_field = "threads", "threads_publish", "text"
    least_age = 30
    subcodes = Subcodes(
        not_ready=(4279009, 4279004),
        blocked=(4279013, 2207051),
        prepare_again=(2207052,),
        unpublished=(4279009, 4279047),
    )
    metrics = {  # noqa: RUF012
        "impressions": ("views",),
        "likes": ("likes",),
        "comments": ("replies",),
        "shares": ("reposts", "quotes", "shares"),
    }

    @property
    def _version(self) -> str:
        return "v1.0"

    def _identify(self, credential: Credential) -> Profile:
        me = self._get(credential, "me", fields="id,username")
        limits = self._with_quota(credential, f"{identifier(me['id'])}/threads_publishing_limit")
        return Profile(id=me["id"], handle=me["username"], name=me["username"], limits=limits)

    def _item(self, item: Media) -> dict[str, str]:
        kind = "video" if item.is_video else "image"
        fields = {"media_type": kind.upper(), f"{kind}_url": self._address(item)}
        return fields | ({"alt_text": item.alt} if item.alt else {})

    def _options(self, part: Part) -> dict[str, str]:
        return {"topic_tag": topic} if (topic := part.options.get("topic")) else {}

    def _container(self, credential: Credential, container_id: str) -> Container:
        found = self._get(credential, container_id, fields="status,error_message")
        error = re.sub(r"\W", "", found.get("error_message", ""))[:100]
        return Container(found["status"], error, passing=error in ("FAILED_DOWNLOADING_VIDEO", "UNKNOWN"))


CLIENT = Threads
