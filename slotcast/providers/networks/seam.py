"""What passes between Slotcast and a network. Whatever must outlast a process is `Stored`, and goes to JSON whole."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from slotcast.support.errors import SlotcastError

MEGABYTE = 1_000_000


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, hide_input_in_errors=True)


class Limits(Stored):
    """What an account may post. None is no limit, and 0 is none at all."""

    text: int  # as `Network.count` counts
    text_bytes: int | None = None
    link_length: int | None = None  # what any link counts as, where that is the server's choice
    links: int | None = None
    hashtags: int | None = None
    mentions: int | None = None
    cashtags: int | None = None
    forbidden: str = ""  # characters
    needs_media: bool = False
    pictures: int
    picture_bytes: int  # a larger one is shrunk, unless the network fetches it
    picture_types: tuple[str, ...] = ("image/jpeg", "image/png", "image/webp")
    picture_ratios: tuple[float, float] | None = None  # the least and the most width over height
    alt: int | None = None
    document_pages: int = 0
    video_bytes: int
    video_types: tuple[str, ...] = ("video/mp4",)
    video_seconds: tuple[float, float] | None = None
    threads: bool = True
    first_comment: int  # its length
    daily_posts: int | None = None


class Credential(Stored):
    """Store it encrypted, and replace it whole with what `refresh` gives."""

    secrets: dict[str, str] = Field(repr=False)
    server: str | None = None
    sign_in_server: str | None = None  # where that is another
    account_id: str = ""
    handle: str = ""
    refresh_at: datetime | None = None  # from then on, refresh it before use. None: it never needs or takes that
    expires_at: datetime | None = None  # then a person has to connect again, unless it was refreshed
    expiry_guessed: bool = False  # a pasted token was taken to be new


class Profile(Stored):
    id: str  # lasts when the handle changes; unique within the network
    handle: str  # the account is `PLATFORM:@HANDLE`
    name: str
    limits: Limits


class SignIn(NamedTuple):
    credential: Credential
    profile: Profile


@dataclass(frozen=True)
class Media:
    """A picture or a video. Its bytes and its address are asked for only when they are needed."""

    content_type: str
    size: int
    read: Callable[[], bytes]
    address: Callable[[], str] | None = None  # public, and good for `Network.media_lasts`
    alt: str = ""
    width: int | None = None
    height: int | None = None
    seconds: float | None = None

    @property
    def is_video(self) -> bool:
        return self.content_type.startswith("video/")


@dataclass(frozen=True)
class Part:
    """One post of a thread, or the first comment."""

    text: str
    media: tuple[Media, ...] = ()
    first_comment: bool = False
    document: str | None = None  # a title: the pictures go out as the pages of one PDF
    language: str | None = None  # such as `en` or `pt-BR`
    options: Mapping[str, Any] = field(default_factory=dict)  # those of the platform's `options` that are set


class Pending(Stored):
    """The network is still working. Call `prepare` again with this as `resume`, after `seconds`."""

    seconds: float
    state: dict[str, Any]


class Prepared(Stored):
    """A part that one request will publish. Nobody can see it yet, so it may be dropped."""

    text: str
    state: dict[str, Any]
    at: datetime
    valid_until: datetime | None  # later than this, prepare it again


class Posted(Stored):
    id: str | None  # None: it is certainly out, but the network has not said as what, so nothing can reply to it
    url: str | None  # if None, `inspect` may know it
    at: datetime
    state: dict[str, str] = {}  # what a reply needs beside the id


@dataclass(frozen=True)
class Attempt:
    """A `publish` of unknown outcome, as it was recorded before it was sent."""

    prepared: Prepared
    key: str
    reply_to: Posted | None
    first_sent_at: datetime
    last_sent_at: datetime
    taken: Container[str] = ()  # the ids of this account's posts that belong to other parts
    elsewhere: bool = False  # another install may have sent it, with uploads of its own


@dataclass(frozen=True)
class Absent:
    """It is not out, and no request is still on its way. Publish it again, under the same key."""

    prepare_again: bool = False  # otherwise the same `Prepared` has to be used while it is valid


@dataclass(frozen=True)
class Unknown:
    """It may be out, so it is not sent again."""

    reason: str
    look_again_in: float | None  # seconds. None: only a person can tell
    cause: SlotcastError | None = None  # if the look-up itself failed


class Inspection(NamedTuple):
    url: str | None
    flaw: str | None = None  # the post is out, but not as it was sent


class Figures(NamedTuple):
    """Each is None where the network gives none."""

    impressions: int | None = None
    reach: int | None = None
    likes: int | None = None
    comments: int | None = None
    shares: int | None = None
    saves: int | None = None
