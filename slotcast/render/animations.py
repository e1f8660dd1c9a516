"""An animated picture as frames for FFmpeg, since video is the only moving form that every platform takes."""

import math
from pathlib import Path

from PIL import ImageSequence

from slotcast.render.decoding import eight_bit, on_white, opened
from slotcast.render.pixels import resized, size_within, to_jpeg
from slotcast.support.errors import PermanentError

MOST_FRAMES = 3000
_MOST_PIXELS = 3_000_000_000  # in all frames together
_LONGEST_SECONDS = 900
_SHORTEST_SECONDS = 3.1  # a Reel lasts at least 3
_SIDES = 540, 1920  # the least for the shorter side of a Reel, and the most for the longer


def is_animated(data: bytes) -> bool:
    """False also for what is no picture. The extra frames of a JPEG or a HEIC are not an animation."""
    try:
        with opened(data) as image:
            return image.format in ("GIF", "WEBP", "PNG", "AVIF") and getattr(image, "is_animated", False)
    except PermanentError:
        return False


def write_frames(data: bytes, folder: Path) -> list[str]:
    """FFmpeg's arguments for playing the frames, on white, as many times as it takes to fill three seconds."""
    frames: list[tuple[str, float]] = []
    with opened(data) as image:
        count = getattr(image, "n_frames", 1)
        if count > MOST_FRAMES or count * image.width * image.height > _MOST_PIXELS:
            raise _too_long()
        scale = max(1, _SIDES[0] / min(image.size))
        longest = min(_SIDES[1], round(max(image.size) * scale))
        width, height = (side + side % 2 for side in size_within(image.size, (longest, longest)))
        for index, frame in enumerate(ImageSequence.Iterator(image)):
            if index == 0 and image.info.get("default_image"):
                continue  # a PNG's still picture, for viewers that cannot animate
            pixels = on_white(eight_bit(frame.copy())).convert("RGB")
            delay = frame.info.get("duration") or 0
            frames.append((f"{index}.jpg", delay / 1000 if delay > 10 else 0.1))  # as browsers do
            (folder / frames[-1][0]).write_bytes(to_jpeg(resized(pixels, (width, height)), 95))
    if (seconds := sum(delay for _, delay in frames)) > _LONGEST_SECONDS:
        raise _too_long()
    plays = math.ceil(_SHORTEST_SECONDS / seconds)
    # FFmpeg ignores the last entry's duration, so one more entry follows and is cut off.
    entries = (f"file {name}\noption framerate 100\nduration {delay}\n" for name, delay in [*frames * plays, frames[0]])
    (folder / "frames.txt").write_text("".join(entries))
    colors = ("-colorspace", "bt709", "-color_primaries", "bt709", "-color_trc", "bt709", "-color_range", "tv")
    filters = "scale=out_color_matrix=bt709:out_range=tv,format=yuv420p,fps=30"
    return ["-f", "concat", "-safe", "0", "-i", "frames.txt", "-vf", filters, *colors, "-t", f"{seconds * plays:.2f}"]


def _too_long() -> PermanentError:
    return PermanentError(
        f"The animation is over {MOST_FRAMES:,} frames, 3,000 megapixels in all or 15 minutes. Export it as an MP4."
    )
