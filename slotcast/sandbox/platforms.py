"""What each platform accepts. The real PostFast finds some of these faults only when it is time to publish.

TikTok images must be JPEG, and at most 1080 px on the shorter side. A single image passes, though PostFast documents
only 2 to 10. Instagram's feed images must be from 4:5 to 1.91:1, with at most five hashtags. A video must have the
length, shape and size that its platform, a Reel, a Short or a Story takes. A first comment is refused with comments off
or under a Story. For X, a bare domain counts as a link only under a few common endings such as `.com`.
"""

import io
import math
import re
import struct
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import emoji
import regex
from PIL import Image

from slotcast.sandbox.wire import fields, require, utf16_length

MEGABYTE = 1_000_000
LINK = re.compile(
    r"(?i)(?<![\w@.])(?:https?://[\w.-]+|(?:[a-z0-9-]+\.)+(?:com|org|net|io|co|dev|app|ai)\b)(?:[/?][!-~]*[\w/=#])?",
    re.ASCII,
)
LIGHT = re.compile("[\u0000-\u10ff\u2000-\u200d\u2010-\u201f\u2032-\u2037]")


class Media(NamedTuple):
    format: str  # JPEG, PNG, WEBP, GIF, MP4, or "" if the bytes are not what their content type says
    size: int
    width: int = 0
    height: int = 0
    seconds: float = 0


def _boxes(data: memoryview, *path: bytes) -> Iterator[memoryview]:
    """The contents of each box of an MP4 that `path` leads to."""
    while len(data) >= 8:
        size, kind = struct.unpack_from(">I4s", data)
        if size < 8:
            return
        if kind == path[0]:
            yield from _boxes(data[8:size], *path[1:]) if path[1:] else [data[8:size]]
        data = data[size:]


def _movie(data: bytes) -> Media:
    for header in _boxes(memoryview(data), b"moov", b"mvhd"):
        per_second, ticks = (
            struct.unpack_from(">IQ", header, 20) if header[0] else struct.unpack_from(">II", header, 12)
        )
        for track in _boxes(memoryview(data), b"moov", b"trak", b"tkhd"):
            # A track's header ends with its matrix, whose first number is 0 after a quarter turn, and its size.
            upright, width, height = struct.unpack(">i32xH2xH2x", track[-44:])
            if width and height and per_second:
                return Media("MP4", len(data), *((width, height) if upright else (height, width)), ticks / per_second)
    return Media("", len(data))


def examine(data: bytes, content_type: str) -> Media:
    if content_type.startswith("video/"):
        return _movie(data)
    try:
        with Image.open(io.BytesIO(data)) as image:
            honest = image.get_format_mimetype() == content_type
            return Media((image.format or "") if honest else "", len(data), *image.size)
    except (OSError, Image.DecompressionBombError):
        return Media("", len(data))


def x_weight(text: str) -> int:
    text = LINK.sub("x" * 23, unicodedata.normalize("NFC", text))
    if not text.isascii():
        text = emoji.replace_emoji(text, "xx")
    return 2 * len(text) - len(LIGHT.findall(text))


def threads_length(text: str) -> int:
    return utf16_length(emoji.replace_emoji(text, lambda found, _: "x" * len(found.encode())))


def graphemes(text: str) -> int:
    return len(regex.findall(r"\X", text))


def utf8_length(text: str) -> int:
    return len(text.encode(errors="replace"))


def _named(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


class Platform(NamedTuple):
    text_limit: int
    most_images: int
    daily_cap: int
    controls: Mapping[str, type] = {}
    length: Callable[[str], int] = utf16_length
    needs_media: bool = False
    comment_limit: int = 0  # 0: takes no first comment
    image_bytes: int = 10 * MEGABYTE
    needs_control: str = ""


TIKTOK = _named(str, "tiktokTitle tiktokMusicSoundId tiktokMusicSoundName") | _named(
    bool,
    "tiktokAllowComments tiktokAllowDuet tiktokAllowStitch tiktokBrandOrganic tiktokBrandContent tiktokIsAigc "
    "tiktokAutoAddMusic tiktokIsDraft",
)
INSTAGRAM = (
    _named(str, "instagramPublishType instagramTrialReelStrategy instagramLocationId")
    | _named(bool, "instagramPostToGrid instagramIsAiGenerated")
    | _named(list, "instagramCollaborators")
)
YOUTUBE = (
    _named(str, "youtubeTitle youtubePrivacy youtubeCategoryId youtubePlaylistId youtubeLanguage")
    | _named(bool, "youtubeIsShort youtubeMadeForKids youtubeContainsSyntheticMedia")
    | _named(list, "youtubeTags")
)
PINTEREST = _named(str, "pinterestBoardId pinterestLink")
GOOGLE = _named(str, "gbpLocationId gbpTopicType gbpCallToActionType gbpCallToActionUrl")

PLATFORMS = {
    "tiktok": Platform(4_000, 10, 15, TIKTOK, needs_media=True, comment_limit=1_200),
    "instagram": Platform(2_200, 10, 35, INSTAGRAM, needs_media=True, comment_limit=2_200, image_bytes=8 * MEGABYTE),
    "x": Platform(280, 4, 6, {"xRetweetUrl": str}, x_weight, comment_limit=280),
    "threads": Platform(500, 10, 65, {"threadsTopicTag": str}, threads_length, comment_limit=500),
    "linkedin": Platform(3_000, 10, 35),
    "youtube": Platform(5_000, 0, 10, YOUTUBE, utf8_length, needs_media=True, comment_limit=5_000),
    "facebook": Platform(8_000, 10, 25, {"facebookContentType": str}, comment_limit=8_000),
    "pinterest": Platform(901, 5, 15, PINTEREST, needs_media=True, needs_control="pinterestBoardId"),
    "bluesky": Platform(300, 10, 70, length=graphemes, image_bytes=2 * MEGABYTE),
    "telegram": Platform(4_096, 10, 25),
    "google_business_profile": Platform(1_500, 1, 5, GOOGLE, image_bytes=5 * MEGABYTE, needs_control="gbpLocationId"),
}
# The shortest and longest video, in seconds, and the largest, in megabytes.
VIDEOS = {
    "tiktok": (3, 600, 250),
    "instagram": (3, 90, 250),
    "instagram story": (3, 60, 100),
    "facebook reel": (3, 90, 250),
    "youtube short": (0, 180, 250),
    "x": (0.5, 140, 250),
    "threads": (0, 300, 250),
    "bluesky": (0, 600, 100),
    "telegram": (0, math.inf, 50),
}
CHOICES = {
    "instagramPublishType": ("TIMELINE", "STORY", "REEL"),
    "facebookContentType": ("POST", "REEL", "STORY"),
    "youtubePrivacy": ("PUBLIC", "UNLISTED", "PRIVATE"),
}


def check_post(
    platform: str, content: str, comment: str | None, media: Sequence[Media], controls: Mapping[str, Any]
) -> None:
    video = any(item.format == "MP4" for item in media)
    require(content.strip() or media, "a post needs content or media")
    _check_text(platform, content, comment, video)
    require(platform != "telegram" or not media or utf16_length(content) <= 1_024, "contentLength.telegram")
    if comment is not None:
        require(controls.get("tiktokAllowComments", True), "a first comment on TikTok needs comments on")
        require(controls.get("instagramPublishType") != "STORY", "an Instagram story takes no comment")
    _check_controls(platform, controls, video)
    _check_media(platform, media, video, controls.get("instagramPublishType", "TIMELINE"))
    if video:
        _check_video(_video_kind(platform, controls), media[0])


def _check_text(platform: str, content: str, comment: str | None, video: bool) -> None:
    rules, too_long = PLATFORMS[platform], f"contentLength.{platform}"
    require(rules.length(content) <= (2_200 if platform == "tiktok" and video else rules.text_limit), too_long)
    if comment is not None:
        require(rules.comment_limit, f"firstComment.{platform}.notSupported")
        require(0 < rules.length(comment) <= rules.comment_limit, f"firstComment.{platform}.length")
    if platform == "instagram":
        require(len(re.findall(r"(?<!\w)#\w*[^\W\d]", content)) <= 5, "Instagram takes at most 5 hashtags")
    if platform == "bluesky":
        require(utf8_length(content) <= 3_000, too_long)
    if platform == "threads":
        require(len(set(LINK.findall(content))) <= 5, "Threads takes at most 5 links")
    if platform == "x":
        require(not re.search("[\ufffe\ufeff\uffff]", content), "the text holds a character that X refuses")
    if platform == "youtube":
        require(not re.search("[<>]", content), "YouTube takes no < or >")
    if platform == "pinterest":
        title, _, description = content.partition("\n")
        require(utf16_length(title) <= 100 and utf16_length(description.strip()) <= 800, too_long)


def _check_controls(platform: str, controls: Mapping[str, Any], video: bool) -> None:
    fields(controls, {}, PLATFORMS[platform].controls)
    for name, choices in CHOICES.items():
        require(controls.get(name, choices[0]) in choices, f"{name} must be one of {', '.join(choices)}")
    require(utf16_length(controls.get("tiktokTitle", "")) <= 90, "tiktokTitle is over 90 characters")
    require(re.fullmatch(r"[^<>]{0,100}", controls.get("youtubeTitle", "")), "youtubeTitle.invalid")
    require(re.fullmatch(r"[^.&]{1,50}", controls.get("threadsTopicTag", "none")), "threadsTopicTag.invalid")
    require(len(controls.get("instagramCollaborators", ())) <= 3, "Instagram takes at most 3 collaborators")
    require(video or controls.get("facebookContentType") != "REEL", "a Facebook reel needs a video")
    if controls.get("tiktokAutoAddMusic"):
        require("tiktokMusicSoundId" not in controls, "tiktokMusic.conflictAutoAddMusic")
        require(not video, "tiktokAutoAddMusic is for photos only")


def _check_media(platform: str, media: Sequence[Media], video: bool, instagram_type: str) -> None:
    rules = PLATFORMS[platform]
    require(media or not rules.needs_media, f"{platform} posts need media")
    require(all(item.format for item in media), "media.invalidMedia: the bytes do not fit their content type")
    if video:
        require(len(media) == 1, "a video must be a post's only media")
        return
    require(len(media) <= rules.most_images, f"{platform} takes at most {rules.most_images} images")
    require(all(image.size <= rules.image_bytes for image in media), f"an image is too large for {platform}")
    if platform == "tiktok":
        require(all(image.format == "JPEG" for image in media), "TikTok images must be JPEG")
        require(all(min(i.width, i.height) <= 1080 for i in media), "TikTok takes at most 1080 px on the shorter side")
    if platform in ("instagram", "facebook", "google_business_profile"):
        require(all(image.format in ("JPEG", "PNG") for image in media), f"{platform} images must be JPEG or PNG")
    if platform == "instagram":
        require(instagram_type != "REEL", "an Instagram reel needs a video")
        if instagram_type == "STORY":
            require(len(media) == 1, "an Instagram story takes one image")
        else:
            require(all(0.8 <= i.width / i.height <= 1.91 for i in media), "Instagram's feed takes 4:5 to 1.91:1")


def _video_kind(platform: str, controls: Mapping[str, Any]) -> str:
    if controls.get("instagramPublishType") == "STORY":
        return "instagram story"
    if controls.get("facebookContentType") == "REEL":
        return "facebook reel"
    return "youtube short" if platform == "youtube" and controls.get("youtubeIsShort", True) else platform


def _check_video(kind: str, video: Media) -> None:
    shortest, longest, megabytes = VIDEOS.get(kind, (0, math.inf, 250))
    shape = video.width / video.height
    require(kind != "google_business_profile", "Google Business takes no video")
    require(shortest <= round(video.seconds, 1) <= longest, f"{kind} video lasts {shortest} to {longest} seconds")
    require(video.size <= megabytes * MEGABYTE, f"{kind} video is at most {megabytes} MB")
    require(kind != "x" or 1 / 3 <= shape <= 3, "x video is 1:3 to 3:1")
    require(kind != "youtube short" or shape <= 1, "a Short is upright or square")
    require(
        kind != "facebook reel" or (abs(shape - 9 / 16) < 0.01 and video.height >= 960), "a reel is 9:16, from 960 px"
    )
    require(
        not kind.startswith(("instagram", "threads")) or video.width <= 1920, f"{kind} video is at most 1920 px wide"
    )
