"""Settings that only one platform has, and the PostFast `controls` that they become."""

from collections.abc import Iterator
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from slotcast.schemas.base import Model
from slotcast.schemas.clips import INSTAGRAM_STORY, Clip
from slotcast.schemas.fields import AnyCase, Name, Tidy, WebAddress, form
from slotcast.schemas.platforms import Platform, title_faults
from slotcast.support.advice import Note, Step

Controls = dict[str, object]
Faults = Iterator[tuple[str, str]]  # each as its field and what to do


def _stand_in_title(caption: str) -> str | None:
    """A title that keeps the caption whole. Without one, PostFast takes the first line and drops what does not fit."""
    title = line = caption.partition("\n")[0][:200]
    while title_faults("tiktok", f"{title}…", text=caption):
        title = title.rpartition(" ")[0] or title[:-1]
    return None if title == line else f"{title}…"


class TikTokOptions(Model):
    """Settings for TikTok. A first comment is refused with a draft or with comments off, since it would never
    appear."""

    title: Annotated[str, StringConstraints(min_length=1, max_length=90), Tidy] | None = None
    """The title of a carousel that has none of its own."""
    draft: bool = False
    """Deliver to the inbox of the TikTok app, to finish there. A draft gets no music."""
    auto_music: bool = True
    """Let TikTok add music to a carousel, which is otherwise silent."""
    allow_comments: bool = True
    """Let viewers comment."""
    allow_duet: bool = True
    """Let viewers duet a video."""
    allow_stitch: bool = True
    """Let viewers stitch a video."""
    brand_organic: bool = False
    """Label the post as promoting your own business."""
    brand_content: bool = False
    """Label the post as a paid partnership."""
    ai_generated: bool = Field(default=False, title="AI-generated")
    """Label the post as made with AI."""

    def controls(self, title: str | None, video: bool) -> Controls:
        labels: Controls = {
            "tiktokIsDraft": self.draft,
            "tiktokAllowComments": self.allow_comments,
            "tiktokBrandOrganic": self.brand_organic,
            "tiktokBrandContent": self.brand_content,
            "tiktokIsAigc": self.ai_generated,
        }
        if video:
            return labels | {"tiktokAllowDuet": self.allow_duet, "tiktokAllowStitch": self.allow_stitch}
        return labels | {"tiktokTitle": title, "tiktokAutoAddMusic": self.auto_music and not self.draft}

    def faults(self, comment: bool) -> Faults:
        if comment and self.draft:
            yield "draft", "a draft is posted by you, without its first comment; remove one of the two"
        elif comment and not self.allow_comments:
            yield "allow_comments", "a first comment needs comments on; allow them, or remove the first comment"


class InstagramOptions(Model):
    """Settings for Instagram. A Story takes one picture, which becomes 9:16, or a video of 3 to 60 seconds and 100 MB.
    It takes no first comment."""

    type: Annotated[Literal["auto", "timeline", "reel", "story"], AnyCase] = "auto"
    """`auto` posts slides to the timeline and a video as a Reel."""
    post_to_grid: bool = True
    """Show a Reel on the profile's grid too."""
    collaborators: list[Annotated[str, StringConstraints(pattern=r"^@?[\w.]{1,30}$")]] = Field([], max_length=3)
    """Up to three usernames to invite as collaborators."""
    ai_generated: bool = Field(default=False, title="AI-generated")
    """Label the post as made with AI."""

    def controls(self, video: bool) -> Controls:
        kind = ("reel" if video else "timeline") if self.type == "auto" else self.type
        return {
            "instagramPublishType": kind.upper(),
            "instagramPostToGrid": self.post_to_grid if kind == "reel" else None,
            "instagramCollaborators": [name.removeprefix("@") for name in self.collaborators] or None,
            "instagramIsAiGenerated": self.ai_generated,
        }

    def faults(self, images: int, video: Clip | None, comment: bool) -> Faults:
        if self.type == "reel" and not video:
            yield "type", "a Reel must be a video; set 'video', or use the type 'auto'"
        if self.type != "story":
            return
        if images > 1:
            yield "type", "a Story takes one image or a video; set 'video', or use one slide"
        if comment:
            yield "type", "a Story takes no first comment; remove it, or use the type 'auto'"
        if video:
            yield from (("type", fault) for fault in INSTAGRAM_STORY.faults(video, "an Instagram Story"))


class ThreadsOptions(Model):
    """Settings for Threads."""

    topic: Annotated[str, StringConstraints(min_length=1, max_length=50, pattern=r"^[^.&]*$"), Tidy] | None = None
    """The topic tag, with no full stop or ampersand."""


class YouTubeOptions(Model):
    """Settings for YouTube."""

    title: Annotated[str, StringConstraints(min_length=1, max_length=100), Tidy] | None = None
    """The title of a video that has none of its own."""
    privacy: Annotated[Literal["public", "unlisted", "private"], AnyCase] = "public"
    """Who can watch."""
    made_for_kids: bool = False
    """Declare that the video is made for children."""
    ai_generated: bool = Field(default=False, title="AI-generated")
    """Declare that the video holds synthetic media."""

    def controls(self, title: str | None, video: Clip | None) -> Controls:
        return {
            "youtubeTitle": title,
            "youtubeIsShort": video and video.suits_youtube_short,
            "youtubePrivacy": self.privacy.upper(),
            "youtubeMadeForKids": self.made_for_kids,
            "youtubeContainsSyntheticMedia": self.ai_generated,
        }


class PinterestOptions(Model):
    """Settings for Pinterest. The caption's first line is the pin's title, and does not count towards the text."""

    board: Name | None = Field(default=None, json_schema_extra=form(widget="board"))
    """The board to pin to, by its id. Needed to post."""
    link: WebAddress | None = None
    """Where the pin leads."""


class GoogleBusinessOptions(Model):
    """Settings for a Google Business Profile."""

    location: Name | None = Field(default=None, json_schema_extra=form(widget="location"))
    """The location to post for, by its id. Needed to post."""


class PlatformOptions(Model):
    """Settings for single platforms. Each account gets only those of its own."""

    tiktok: TikTokOptions = Field(default_factory=TikTokOptions, title="TikTok")
    instagram: InstagramOptions = Field(default_factory=InstagramOptions, title="Instagram")
    threads: ThreadsOptions = Field(default_factory=ThreadsOptions, title="Threads")
    youtube: YouTubeOptions = Field(default_factory=YouTubeOptions, title="YouTube")
    pinterest: PinterestOptions = Field(default_factory=PinterestOptions, title="Pinterest")
    google_business_profile: GoogleBusinessOptions = Field(
        default_factory=GoogleBusinessOptions, title="Google Business Profile"
    )

    def title_for(self, platform: Platform, title: str | None) -> str | None:
        """The post's own title, or else the platform's fixed one."""
        return title or {"tiktok": self.tiktok.title, "youtube": self.youtube.title}.get(platform)

    def controls(self, platform: Platform, *, title: str | None, video: Clip | None, text: str = "") -> Controls:
        """PostFast's `controls` for one post to `platform`, whose caption is `text`."""
        title = self.title_for(platform, title)
        by_platform: dict[Platform, Controls] = {
            "tiktok": self.tiktok.controls(title or _stand_in_title(text), video is not None),
            "instagram": self.instagram.controls(video is not None),
            "threads": {"threadsTopicTag": self.threads.topic},
            "youtube": self.youtube.controls(title, video),
            "facebook": {"facebookContentType": "REEL" if video and video.suits_facebook_reel else "POST"},
            "pinterest": {"pinterestBoardId": self.pinterest.board, "pinterestLink": self.pinterest.link},
            "google_business_profile": {"gbpLocationId": self.google_business_profile.location},
        }
        return {key: value for key, value in by_platform.get(platform, {}).items() if value is not None}

    def chosen(self, platform: Platform | None) -> dict[str, Any]:
        """The platform's options that differ from their defaults, for a network that is spoken to directly."""
        own = getattr(self, platform, None) if platform in self.model_fields_set else None
        return dict(own.model_dump(mode="json", exclude_defaults=True)) if own else {}

    def is_story(self, platform: Platform | None) -> bool:
        return platform == "instagram" and self.instagram.type == "story"

    def faults(self, platform: Platform, *, images: int, video: Clip | None, comment: bool) -> Faults:
        """The options that stop such a post from going to `platform`."""
        own: list[tuple[str, str]] = []
        if platform == "pinterest" and not self.pinterest.board:
            own = [("board", Note("Pinterest needs a board.", Step.BOARDS()))]
        elif platform == "google_business_profile" and not self.google_business_profile.location:
            own = [("location", Note("Google Business needs a location.", Step.LOCATIONS()))]
        elif platform == "instagram":
            own = list(self.instagram.faults(images, video, comment))
        elif platform == "tiktok":
            own = list(self.tiktok.faults(comment))
        return ((f"options.{platform}.{name}", advice) for name, advice in own)


@cache
def usual_options() -> PlatformOptions:
    """One for all that set none, as the rows of a long sheet do."""
    return PlatformOptions()
