"""A person's own pictures and videos, made fit to post. Nothing is cropped from them or written on them."""

import io
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageFilter, ImageOps

from slotcast.errors import PermanentError
from slotcast.render.decoding import read_picture
from slotcast.render.frame import Box, Size
from slotcast.render.pixels import fitted, resized, size_within, to_jpeg
from slotcast.render.video import run_ffmpeg

LONGEST_SIDE = 2048
MOST_BYTES = 1_900_000  # Bluesky takes 2 MB, the least of all
TIKTOK = (1080, 1920)
INSTAGRAM_WIDTH, INSTAGRAM_SHAPES = 1080, (4 / 5, 1.91)
# FFmpeg picks a reader by content, and playlist readers open whatever a file names. These read only their own file.
_READERS = ("-format_whitelist", "mov,matroska")
_H264 = ("-c:v", "libx264", "-preset", "veryfast", "-crf", "20", "-pix_fmt", "yuv420p")


def prepare_picture(data: bytes) -> bytes:
    """An upright sRGB JPEG with no metadata."""
    with read_picture(data) as picture:
        [image] = picture.middles([_at_most(picture.size, (LONGEST_SIDE, LONGEST_SIDE))])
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


def _framed(image: Image.Image, size: Size) -> bytes:
    """The whole picture, on a blur of itself."""
    blur = ImageOps.fit(image, (size[0] // 16, size[1] // 16)).filter(ImageFilter.GaussianBlur(4))
    backdrop, whole = blur.resize(size, Image.Resampling.BICUBIC), fitted(image, size)
    backdrop.paste(whole, Box(0, 0, *size).place(whole.size, 0.5, 0.5))
    return to_jpeg(backdrop)


def prepare_video(data: bytes) -> tuple[bytes, float]:
    """An H.264 MP4 with no metadata, and its length in seconds. Pictures that are H.264 already are copied."""
    with tempfile.TemporaryDirectory(prefix="slotcast-video-") as folder:
        Path(folder, "given").write_bytes(data)
        source = [*_READERS, "-i", "given"]
        about = run_ffmpeg(["-loglevel", "info", *source], folder).stderr.decode(errors="replace")
        length = re.search(r"^  Duration: (\d+):(\d+):([\d.]+)", about, re.MULTILINE)
        pictures = re.search(r"^ +Stream #.*: Video: (.*)", about, re.MULTILINE)
        if length and pictures:
            ready = re.match(r"h264 .*yuvj?420p\b", pictures[1])
            codec = ("-c:v", "copy") if ready else (*_H264, "-vf", "pad=ceil(iw/2)*2:ceil(ih/2)*2")
            streams = ("-map", "0:v:0", "-map", "0:a:0?", *codec, "-c:a", "aac")
            bare = ("-map_metadata", "-1", "-map_chapters", "-1", "-movflags", "+faststart")
            if run_ffmpeg(["-xerror", *source, *streams, *bare, "video.mp4"], folder).returncode == 0:
                seconds = int(length[1]) * 3600 + int(length[2]) * 60 + float(length[3])
                return Path(folder, "video.mp4").read_bytes(), seconds
    raise PermanentError("The video cannot be read. Use a complete MP4, MOV or WebM file.")
