"""What each platform accepts. The real PostFast finds some of these faults only when it is time to publish."""

import io
import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import emoji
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


def examine(data: bytes, content_type: str) -> Media:
    if content_type.startswith("video/"):
        return Media("MP4" if data[4:8] == b"ftyp" else "", len(data))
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
    "threads": Platform(
        500, 10, 65, {"threadsTopicTag": str}, lambda text: len(text.encode(errors="replace")), comment_limit=500
    ),
    "linkedin": Platform(3_000, 10, 35),
    "youtube": Platform(5_000, 0, 10, YOUTUBE, needs_media=True, comment_limit=5_000),
    "facebook": Platform(8_000, 10, 25, {"facebookContentType": str}, comment_limit=8_000),
    "pinterest": Platform(901, 5, 15, PINTEREST, needs_media=True, needs_control="pinterestBoardId"),
    "bluesky": Platform(300, 10, 70, length=len, image_bytes=2 * MEGABYTE),
    "telegram": Platform(4_096, 10, 25),
    "google_business_profile": Platform(1_500, 1, 5, GOOGLE, image_bytes=5 * MEGABYTE, needs_control="gbpLocationId"),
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
    _check_controls(platform, controls, video)
    _check_media(platform, media, video, controls.get("instagramPublishType", "TIMELINE"))


def _check_text(platform: str, content: str, comment: str | None, video: bool) -> None:
    rules, too_long = PLATFORMS[platform], f"contentLength.{platform}"
    require(rules.length(content) <= (2_200 if platform == "tiktok" and video else rules.text_limit), too_long)
    if comment is not None:
        require(rules.comment_limit, f"firstComment.{platform}.notSupported")
        require(0 < rules.length(comment) <= rules.comment_limit, f"firstComment.{platform}.length")
    if platform == "instagram":
        require(len(re.findall(r"(?<!\w)#\w*[^\W\d]", content)) <= 5, "Instagram takes at most 5 hashtags")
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
    if platform == "instagram":
        require(instagram_type != "REEL", "an Instagram reel needs a video")
        require(all(image.format in ("JPEG", "PNG") for image in media), "Instagram images must be JPEG or PNG")
        if instagram_type == "STORY":
            require(len(media) == 1, "an Instagram story takes one image")
        else:
            require(all(0.8 <= i.width / i.height <= 1.91 for i in media), "Instagram's feed takes 4:5 to 1.91:1")
