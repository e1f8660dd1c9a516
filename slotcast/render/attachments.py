"""A person's own pictures and videos, made fit to post. Nothing is cropped from them or written on them."""

import base64
import io
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageFilter, ImageOps

from slotcast.render.animations import is_animated, write_frames
from slotcast.render.decoding import read_picture
from slotcast.render.frame import Box, Size
from slotcast.render.pixels import fitted, resized, size_within, to_jpeg
from slotcast.render.video import run_ffmpeg
from slotcast.schemas.clips import Clip
from slotcast.support.errors import PermanentError

LONGEST_SIDE = 2048
MOST_BYTES = 1_900_000  # Bluesky takes 2 MB, the least of all
TIKTOK = STORY = (1080, 1920)
VIDEO_SIDE, FRAME_RATES = 1920, (23, 60)  # what Instagram and Threads take
INSTAGRAM_WIDTH, INSTAGRAM_SHAPES = 1080, (4 / 5, 1.91)
# FFmpeg picks a reader by content, and playlist readers open whatever a file names. These read only their own file.
_READERS = ("-format_whitelist", "mov,matroska")
_H264 = ("-c:v", "libx264", "-preset", "veryfast", "-crf", "20", "-pix_fmt", "yuv420p")
# HLG and PQ put plain white at 203 nits. What is darker stays as it is, and what is brighter is eased into range.
_TONE_MAP = (
    ",zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:param=0.5:desat=0:peak=5"
    ",zscale=t=bt709:m=bt709:r=tv,format=yuv420p,sidedata=delete"
)
_NO_TONE_MAP = "This FFmpeg has no zscale filter, which HDR video needs. Export the video without HDR."
_NOT_VIDEO = "The video cannot be read. Use a complete MP4, MOV or WebM file."


def prepare_picture(data: bytes) -> bytes:
    """An upright sRGB JPEG with no metadata."""
    with read_picture(data) as picture:
        image = picture.at(_at_most(picture.size, (LONGEST_SIDE, LONGEST_SIDE)))
    for quality in (90, 80, 65, 45, 25):
        if len(jpeg := to_jpeg(image, quality)) <= MOST_BYTES:
            break
    return jpeg


def _at_most(size: Size, bounds: Size) -> Size:
    return min(size, size_within(size, bounds))


def for_tiktok(jpegs: Sequence[bytes]) -> list[bytes]:
    """At most 1080 by 1920, either way up."""
    ready = []
    for jpeg in jpegs:
        image = Image.open(io.BytesIO(jpeg))
        size = _at_most(image.size, TIKTOK if image.height > image.width else TIKTOK[::-1])
        ready.append(jpeg if size == image.size else to_jpeg(resized(image, size)))
    return ready


def for_instagram(jpegs: Sequence[bytes]) -> list[bytes]:
    """All in the first one's shape, as far as the feed allows it, since Instagram would crop them to that."""
    images = [Image.open(io.BytesIO(jpeg)) for jpeg in jpegs]
    tallest, widest = INSTAGRAM_SHAPES
    shape = min(max(images[0].width / images[0].height, tallest), widest)
    frame = INSTAGRAM_WIDTH, int(INSTAGRAM_WIDTH / shape + 0.99)  # rounded up, to stay within the widest
    return [
        jpeg if image.width / image.height == shape else _framed(image, frame)
        for jpeg, image in zip(jpegs, images, strict=True)
    ]


def for_story(jpegs: Sequence[bytes]) -> list[bytes]:
    """In the shape of a phone's screen."""
    images = [Image.open(io.BytesIO(jpeg)) for jpeg in jpegs]
    return [
        jpeg if image.width * STORY[1] == image.height * STORY[0] else _framed(image, STORY)
        for jpeg, image in zip(jpegs, images, strict=True)
    ]


def _framed(image: Image.Image, size: Size) -> bytes:
    """The whole picture, on a blur of itself."""
    blur = ImageOps.fit(image, (size[0] // 16, size[1] // 16)).filter(ImageFilter.GaussianBlur(4))
    backdrop, whole = blur.resize(size, Image.Resampling.BICUBIC), fitted(image, size)
    backdrop.paste(whole, Box(0, 0, *size).place(whole.size, 0.5, 0.5))
    return to_jpeg(backdrop)


class _Track(NamedTuple):
    seconds: float  # 0 if the header does not say, as in a browser's recording
    size: Size  # as it is shown, after any turn
    frame_rate: float
    h264: bool
    hdr: bool


def _track_of(name: str, folder: str) -> _Track:
    about = run_ffmpeg(["-loglevel", "info", *_READERS, "-i", name], folder).stderr.decode(errors="replace")
    length = re.search(r"^  Duration: (\d+):(\d+):([\d.]+)", about, re.MULTILINE)
    pictures = re.search(r"^ +Stream #.*: Video: (.*), ([1-9]\d*)x([1-9]\d*)(.*)", about, re.MULTILINE)
    if not pictures:
        raise PermanentError(_NOT_VIDEO)
    width, height = int(pictures[2]), int(pictures[3])
    rate = re.search(r"([\d.]+) (?:fps|tbr)", pictures[4])
    return _Track(
        seconds=int(length[1]) * 3600 + int(length[2]) * 60 + float(length[3]) if length else 0,
        size=(height, width) if re.search(r"rotation of -?(90|270)\.", about) else (width, height),
        frame_rate=float(rate[1]) if rate else 0,
        h264=bool(re.match(r"h264 .*yuvj?420p\b", pictures[1])),
        hdr=bool(re.search("arib-std-b67|smpte2084", pictures[1])),
    )


def _picture_codec(track: _Track) -> list[str]:
    """Pictures that every platform takes already are copied."""
    slowest, fastest = FRAME_RATES
    rate = [] if slowest <= track.frame_rate <= fastest else ["-r", "60" if track.frame_rate > fastest else "30"]
    size = _at_most(track.size, (VIDEO_SIDE, VIDEO_SIDE))
    if track.h264 and size == track.size and not (rate or track.hdr):
        return ["-c:v", "copy"]
    return [*_H264, *rate, "-vf", "scale={}:{},pad=ceil(iw/2)*2:ceil(ih/2)*2".format(*size) + _TONE_MAP * track.hdr]


def prepare_video(data: bytes) -> tuple[bytes, Clip]:
    """An H.264 MP4 in standard range with no metadata, from a video or an animated picture."""
    with tempfile.TemporaryDirectory(prefix="slotcast-video-") as folder:
        if is_animated(data):
            arguments = [*write_frames(data, Path(folder)), *_H264]
        else:
            Path(folder, "given").write_bytes(data)
            codec = _picture_codec(_track_of("given", folder))
            arguments = [
                *_READERS,
                "-i",
                "given",
                "-map",
                "0:v:0",
                "-map",
                "0:a:0?",
                *codec,
                "-c:a",
                "aac",
                "-ar",
                "48000",
            ]
        bare = ("-map_metadata", "-1", "-map_chapters", "-1", "-movflags", "+faststart")
        if (result := run_ffmpeg(["-xerror", *arguments, *bare, "video.mp4"], folder)).returncode:
            raise PermanentError(_NO_TONE_MAP if b"No such filter" in result.stderr else _NOT_VIDEO)
        video, made = Path(folder, "video.mp4").read_bytes(), _track_of("video.mp4", folder)
        return video, Clip(made.seconds, *made.size, len(video) / 1e6)


def thumbnail_url(jpeg: bytes) -> str:
    """A data URL, for a picture that is not kept."""
    with Image.open(io.BytesIO(jpeg)) as image:
        image.thumbnail((128, 128))
        image.save(small := io.BytesIO(), "JPEG")
    return f"data:image/jpeg;base64,{base64.b64encode(small.getvalue()).decode()}"
