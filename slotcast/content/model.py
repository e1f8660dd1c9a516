"""What a run says and shows: the JSON in `runs.content`, saved after each step."""

import json
from datetime import datetime
from hashlib import sha256
from itertools import chain
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from slotcast.render.frame import SIZES
from slotcast.render.video import duration
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.schemas.clips import Clip
from slotcast.schemas.content import MAX_SLIDES, PostPicture, Script
from slotcast.schemas.look import Ratio, SlideLook, role_of
from slotcast.schemas.parts import Attachment, PostPart
from slotcast.schemas.platforms import OwnLimits, Platform, limits_of, ratio_for
from slotcast.schemas.post import ORIGINAL, OneOff
from slotcast.support.reasons import Code, Reason

LONGEST_ALT, LONGEST_TITLE = 1000, 100  # of those made from slides; every network takes that much
Step = Literal["copy", "translation", "photos", "slides", "video"]


def digest(value: object) -> str:
    """A short, lasting name for a value. Defaults are left out, so that a new setting renames nothing."""
    text = json.dumps(value, sort_keys=True, default=lambda model: model.model_dump(mode="json", exclude_defaults=True))
    return sha256(text.encode()).hexdigest()[:24]


def ratio_of(automation: Automation, platform: Platform | None) -> Ratio:
    """The shape of what this platform gets."""
    if automation.options.is_story(platform):
        return "9:16"
    wanted = automation.look.ratio
    if automation.kind == "text" and wanted == "9:16":
        wanted = "1:1"  # text feeds crop a tall picture
    return ratio_for(platform, wanted, video=automation.video is not None) if platform else wanted


def clip_of(automation: Automation, platform: Platform, slides: int) -> Clip | None:
    """The video that this platform gets, if it gets one."""
    if isinstance(automation, OneOff):
        return automation.attached.clip
    if automation.video is None:
        return None
    return Clip(duration(automation.video, max(slides, 1)), *SIZES[ratio_of(automation, platform)])


def most_slides(automation: Automation, platform: Platform, own: OwnLimits | None) -> int:
    """That an account takes as pictures, a PDF or a thread of pictures."""
    if own and own.threads and automation.picture_thread:
        return MAX_SLIDES
    return max(limits_of(platform, own).images, own.pages if own else 0)


def has_media(automation: Automation) -> bool:
    if isinstance(automation, OneOff):
        return bool(automation.attached.every_key)
    return automation.kind == "slideshow" or automation.images is not None


class _Stored(BaseModel):
    """Empty lists and the like come from factories, since copying a default takes six times as long."""

    model_config = ConfigDict(defer_build=True)  # most commands import these and never use them


class Article(_Stored):
    """An item of a feed. Its words are a stranger's."""

    feed: str  # a digest of the feed's address
    title: str
    summary: str
    link: str


class Angle(_Stored):
    """What the week's plan has one post say."""

    theme: str
    text: str


class Source(_Stored):
    """The script, hook, article or angle that a run was given."""

    key: str
    hook: str | None = None  # as it is posted
    template: str | None = None  # as it is listed
    by_model: bool = False  # the model added this hook to those listed
    words: dict[str, str] = Field(default_factory=dict)  # what its variables became
    article: Article | None = None
    angle: Angle | None = None


class RendiJob(_Stored):
    command: str
    files: list[str]  # the uploads, to delete afterwards
    started_at: datetime


class SentBack(_Stored):
    """What a reviewer wants changed."""

    by: str
    comment: str

    @property
    def text(self) -> str:
        return f"Sent back by {self.by}: “{self.comment}”"

    @property
    def answered(self) -> Reason:
        return Reason(Code.NEEDS_REVIEW, f"Edited since {self.by} asked: “{self.comment}”")


class Copy(_Stored):
    """The words of a post."""

    slides: list[str] = Field(default_factory=list)  # the text on each slide
    posts: list[str] = Field(default_factory=list)  # one post, or several for a thread
    caption: str = ""
    title: str | None = None
    first_comment: str | None = None

    @staticmethod
    def of(script: Script) -> "Copy":
        return Copy(**script.model_dump(exclude={"slides", "pictures"}), slides=script.texts)

    @property
    def text(self) -> str:
        """The body of the post as the platform gets it."""
        return self.posts[0] if self.posts else self.caption

    @property
    def parts(self) -> list[str]:
        """The slides or the posts, whichever it has."""
        return self.slides or self.posts

    def words(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Copy.model_fields}


class Turn(_Stored):
    """What a run got of the settings that take turns."""

    call_to_action: str | None = None
    hashtags: list[str] | None = None
    style: str | None = None


class RunContent(Copy):
    slide_files: dict[str, list[str]] = Field(default_factory=dict)  # ratio -> media keys; for a text post, its image
    video_files: dict[str, str] = Field(default_factory=dict)  # ratio -> media key
    review_reasons: list[str] = Field(default_factory=list)  # why a person must see it first, even in auto mode
    sent_back: SentBack | None = None  # until it is changed or approved
    finished: bool = False  # every step is done, so a person can review it
    source: Source | None = None
    turn: Turn = Field(default_factory=Turn)
    # Keys of the scripts or hooks that Regenerate turned down, oldest first
    passed_over: list[str] = Field(default_factory=list)
    original: Copy | None = None  # the words before translation
    translated_alts: dict[str, str] = Field(default_factory=dict)  # by the alt text as the automation has it
    photos: list[list[str]] = Field(default_factory=list)  # image ids, for each slide
    # slide -> the COLLECTION/FILE that its photo was last looked up by
    pinned: dict[int, str] = Field(default_factory=dict)
    swapped: dict[int, list[str]] = Field(default_factory=dict)  # slide -> those of its photos that a person chose
    depicted: list[str] = Field(default_factory=list)  # what each slide's photo shows, where that is known
    script_looks: dict[int, SlideLook] = Field(default_factory=dict)  # slide -> its own settings in the script
    looks: dict[int, SlideLook] = Field(default_factory=dict)  # slide -> what a person has set on top of those
    # collection -> the image ids that the model is choosing among
    candidates: dict[str, list[str]] = Field(default_factory=dict)
    rendi_jobs: dict[str, RendiJob] = Field(default_factory=dict)  # ratio -> the video that is being made
    # Of the first part's pictures or video, in order. A slide with none gets its own text
    alts: list[str] = Field(default_factory=list)
    reply_media: list[list[Attachment]] = Field(default_factory=list)  # of each of `posts` after the first
    pictures: list[PostPicture] = Field(default_factory=list)  # that its script puts on its posts
    picture_files: dict[str, str] = Field(default_factory=dict)  # COLLECTION/FILE -> media key
    posts_for: dict[Platform, list[str]] = Field(default_factory=dict)  # in place of `posts`, for one platform
    kept: bool = False  # a person edited or approved these words, so no edit of the automation replaces them
    outlived: bool = False  # kept though its source was changed or removed, which a person is asked about once
    # The versions that this one replaced, the latest first, without their files
    earlier: list["RunContent"] = Field(default_factory=list)
    basis: dict[Step, str] = Field(default_factory=dict)  # a digest of the settings that each step was made from
    terms: str | None = None  # a digest of a one-off post's accounts, options, media and time

    @property
    def untranslated(self) -> bool:
        return self.original is None and not self.kept

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)

    @property
    def unmade_pictures(self) -> set[str]:
        return {each.image for each in self.pictures} - self.picture_files.keys()

    @property
    def post_files(self) -> list[list[Attachment]]:
        """For each post up to the last that has any, a script's pictures or a one-off reply's media."""
        if not self.pictures:
            return [[], *self.reply_media]
        files: list[list[Attachment]] = [[] for _ in range(max(each.post for each in self.pictures))]
        for each in self.pictures:
            files[each.post - 1].append(Attachment(key=self.picture_files.get(each.image, ""), alt=each.alt))
        return files

    def own_look(self, slide: int) -> SlideLook:
        return self.script_looks.get(slide, SlideLook()).under(self.looks.get(slide))

    def look_of(self, slide: int, automation: Automation) -> SlideLook:
        """The slide's own settings, then those of its role."""
        return automation.look.of_slide(role_of(slide, len(self.slides)), self.own_look(slide))

    def untranslated_alts(self, automation: Automation) -> list[str]:
        """The automation's alt text for these slides. What a person typed on this run is in its language already."""
        typed = {at for at, look in self.looks.items() if look.alt}
        alts = (self.look_of(at, automation).alt for at in range(max(1, len(self.slides))) if at not in typed)
        return [alt for alt in alts if alt and alt not in self.translated_alts]

    def alt_of(self, picture: int, automation: Automation) -> str:
        """What a person gave, or else the slide's words, what its photo shows, or the post's words."""
        given, words, depicted = (
            "".join(each[picture : picture + 1]) for each in (self.alts, self.slides, self.depicted)
        )
        own = self.look_of(picture, automation).alt or ""
        if not self.looks.get(picture, SlideLook()).alt:
            own = self.translated_alts.get(own, own)
        return given or own or (words or depicted or self.title or self.text)[:LONGEST_ALT]

    def media_for(self, platform: Platform | None, automation: Automation) -> tuple[list[str], str]:
        """The platform's media keys in order, and their content type. No keys if `generate` has made none for it."""
        ratio: str = ratio_of(automation, platform)
        if isinstance(automation, OneOff):
            ratio = platform if platform and platform in self.slide_files else ORIGINAL
        if automation.video:
            return [self.video_files[ratio]] if ratio in self.video_files else [], "video/mp4"
        return self.slide_files.get(ratio, []), "image/jpeg"

    def texts_for(self, platform: Platform | None) -> list[str]:
        return (self.posts_for.get(platform) if platform else None) or self.posts or [self.caption]

    def parts_for(
        self, platform: Platform | None, automation: Automation, own: OwnLimits | None = None
    ) -> list[PostPart]:
        """The post as an account gets it. A file that is still to be made has an empty key."""
        texts, files = self.texts_for(platform), self._files_for(platform, automation)
        if automation.picture_thread and self.slides and own and own.threads:
            files = [files[0][at : at + own.images] for at in range(0, len(files[0]), own.images)]
            texts = [*texts, *[""] * (len(files) - 1)]
        last = len(texts) - 1  # where this platform's thread is shorter, its last post shows the pictures that are left
        files = [*(files + [[]] * last)[:last], list(chain(*files[last:]))]
        title = " ".join((self.title or self.slides[0]).split())[:LONGEST_TITLE] or "Slides" if self.slides else None
        parts = [
            PostPart(text=text, media=tuple(each), slideshow=title) for text, each in zip(texts, files, strict=True)
        ]
        parts[0] = parts[0].model_copy(update={"options": automation.options.chosen(platform)})
        left_out = isinstance(automation, OneOff) and platform and not limits_of(platform, own).first_comment
        return parts + (
            [PostPart(text=self.first_comment, first_comment=True)] if self.first_comment and not left_out else []
        )

    def _files_for(self, platform: Platform | None, automation: Automation) -> list[list[Attachment]]:
        """For each post of the thread."""
        keys, _ = self.media_for(platform, automation)
        if not (keys or isinstance(automation, OneOff)) and has_media(automation):
            keys = [""] * (1 if automation.video else len(self.slides) or 1)
        clip = clip_of(automation, platform, len(self.slides)) if platform and automation.video else None
        alts = [self.alt_of(at, automation) for at in range(max(len(keys), len(self.slides)))]
        if clip and self.slides:
            alts = [" ".join(alts)[:LONGEST_ALT]]
        first = [Attachment(key=key, alt=alt, clip=clip) for key, alt in zip(keys, alts, strict=False)]
        if platform in self.slide_files:  # a fitted copy has the pictures of the whole thread
            return [first]
        own, *later = self.post_files
        return [own or first, *later]


def content_of(run: Run) -> RunContent:
    content = RunContent.model_validate(run.content or {})
    content.kept |= content.finished and run.approved_at is not None
    return content


def version_of(content: RunContent) -> str:
    """Names what a person saw, so that an approval cannot land on a later version."""
    extras = [content.alts, content.reply_media, content.posts_for, content.script_looks, content.looks, content.terms]
    extras += [content.pictures]
    return digest([content.words(), content.photos, content.basis, *filter(None, extras)])[:8]
