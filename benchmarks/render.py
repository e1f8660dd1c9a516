"""Slides and video beside sharp and FFmpeg's defaults, and the time of each text style, script and grid."""

import io
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image, ImageChops

from benchmarks.harness import check, in_turns, peer, report, seconds
from slotcast.actions.collections import THREADS
from slotcast.render import pango
from slotcast.render.frame import SIZES
from slotcast.render.photos import prepare_photo
from slotcast.render.pixels import to_jpeg
from slotcast.render.samples import sample_photos
from slotcast.render.slides import Slide, photos_per_slide, render_slides
from slotcast.render.styles import STYLES
from slotcast.render.video import render_video
from slotcast.schemas.look import Look, Ratio, Video

UPRIGHT, WIDE = (3024, 4032), (4032, 3024)
CAPTIONS = [
    "5 habits that fixed my sleep",
    "No screens after ten, not even one episode",
    "Ten minutes of daylight before breakfast",
    "A cold room and a warm blanket",
    "The same alarm every day of the week",
    "Save this for tonight",
]
# What is compared, its ratio and look, and sharp's mode.
LOOKS = (
    ("shaded", "9:16", {"style": "shadow"}, "shaded"),
    ("4:5", "4:5", {}, "prepared"),
    ("shaded 4:5", "4:5", {"style": "shadow"}, "shaded"),
    ("grid 1x2", "9:16", {"grid": "1x2"}, "1x2"),
    ("grid 2x2", "9:16", {"grid": "2x2"}, "2x2"),
)
SCRIPTS = {
    "Latin": "Ten minutes of daylight before breakfast",
    "Cyrillic": "Десять минут дневного света до завтрака",
    "Greek": "Δέκα λεπτά φως της ημέρας πριν από το πρωινό",
    "Chinese": "早餐前晒十分钟太阳，晚上睡得更好",
    "Japanese": "朝食の前に十分間、日光を浴びよう",
    "Korean": "아침 식사 전에 십 분 동안 햇볕을 쬐세요",
    "Arabic": "عشر دقائق من ضوء النهار قبل الإفطار",
    "Hebrew": "עשר דקות של אור יום לפני ארוחת הבוקר",
    "Thai": "รับแสงแดดสิบนาทีก่อนอาหารเช้า",
    "Devanagari": "नाश्ते से पहले दस मिनट की धूप",
    "Bengali": "সকালের খাবারের আগে দশ মিনিট রোদ",
    "Tamil": "காலை உணவுக்கு முன் பத்து நிமிட வெயில்",
    "emoji": "Ten minutes 🌞 of daylight 🌿 before breakfast 🥐",
}


def camera_photos(size: tuple[int, int]) -> list[bytes]:
    """12 MP JPEGs with grain at two scales, so that they cost as much to decode as a camera's."""
    coarse = Image.effect_noise((size[0] // 6, size[1] // 6), 9).resize(size, Image.Resampling.BICUBIC)
    grain = ImageChops.add(coarse, Image.effect_noise(size, 4), offset=-128).convert("RGB")
    pictures = (Image.open(io.BytesIO(photo)).resize(size) for photo in sample_photos(len(CAPTIONS)))
    return [to_jpeg(ImageChops.add(picture, grain, offset=-128)) for picture in pictures]


def timed(work: Callable[[], object]) -> dict[str, float]:
    return {"ms": seconds(work) * 1000}


def prepare(photos: list[bytes]) -> list[bytes]:
    with ThreadPoolExecutor(THREADS) as pool:
        return [photo.crops for photo in pool.map(prepare_photo, photos)]


def slideshow(
    masters: list[bytes], texts: Sequence[str] = CAPTIONS, ratio: Ratio = "9:16", **design: str
) -> list[bytes]:
    pango.advance.cache_clear()  # real slideshows have new words
    look = Look.model_validate(design)
    slides = [Slide(text, (masters * 2)[at : at + photos_per_slide(look)]) for at, text in enumerate(texts)]
    jpegs = render_slides(slides, look, ratio)
    sizes = [Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size for jpeg in jpegs]
    check(sizes == [SIZES[ratio]] * len(texts), f"slides of {sizes}")
    return jpegs


def sharp(folder: Path, mode: str, ratio: Ratio = "9:16") -> Callable[[], dict[str, float]]:
    return partial(peer, "sharp.cjs", folder, mode, *SIZES[ratio])


def hand_over(folder: Path, photos: list[bytes]) -> None:
    (folder / "captions.json").write_text(json.dumps(CAPTIONS))
    for index, photo in enumerate(photos):
        (folder / f"{index}.jpg").write_bytes(photo)


def changes(masters: list[bytes], **design: str) -> list[Image.Image]:
    """How each slide differs from its bare photo."""
    pairs = zip(slideshow(masters, **design), slideshow(masters, [""] * len(masters)), strict=True)
    return [ImageChops.difference(*(Image.open(io.BytesIO(jpeg)) for jpeg in pair)) for pair in pairs]


def compare_slides(folder: Path, shape: str, photos: list[bytes]) -> list[bytes]:
    masters = prepare(photos)
    check(all(change.getbbox() for change in changes(masters)), "a slide has no text")
    hand_over(folder, photos)
    ours = {
        "first": lambda: timed(lambda: slideshow(prepare(photos))),
        "again": partial(timed, partial(slideshow, masters)),
    }
    got = in_turns(ours | {mode: sharp(folder, mode) for mode in ("plain", "tuned", "prepared")}, 5)
    for work, mine, name, theirs, target in (
        ("12 MP photos, first use", "first", "plain sharp", "plain", 2),
        ("12 MP photos, first use", "first", "tuned sharp", "tuned", 1),
        ("prepared backgrounds", "again", "tuned sharp", "prepared", 2),
    ):
        report(f"6 slides, {shape} {work}", got[mine]["ms"], name, got[theirs]["ms"], "ms", target)
    return masters


def compare_looks(folder: Path, photos: list[bytes]) -> None:
    """On photos made so bright that every one has to be shaded, which is Slotcast's slowest case."""
    photos = [to_jpeg(Image.open(io.BytesIO(photo)).point(lambda value: min(255, value + 90))) for photo in photos]
    masters = prepare(photos)
    check(all(max(change.getpixel((0, 0))) > 5 for change in changes(masters, style="shadow")), "a photo is unshaded")
    hand_over(folder, photos)
    for work, ratio, design, mode in LOOKS:
        ours = partial(timed, partial(slideshow, masters, ratio=ratio, **design))
        got = in_turns({"ours": ours, "theirs": sharp(folder, mode, ratio)}, 5)
        report(f"6 slides, prepared, {work}", got["ours"]["ms"], "tuned sharp", got["theirs"]["ms"], "ms", 2)


def time_looks(masters: list[bytes]) -> None:
    show = partial(slideshow, masters)
    for group, shows in {
        "style": {style: partial(show, style=style) for style in STYLES},
        "style, no photos": {style: partial(slideshow, [], style=style) for style in STYLES},
        "script": {script: partial(show, [text] * len(CAPTIONS)) for script, text in SCRIPTS.items()},
        "grid": {grid: partial(show, grid=grid) for grid in ("none", "1x2", "2x2")},
        "ratio": {ratio: partial(show, ratio=ratio) for ratio in SIZES},
    }.items():
        got = in_turns({name: partial(timed, work) for name, work in shows.items()})
        print(f"6 slides by {group}:", ", ".join(f"{name} {got[name]['ms']:.0f} ms" for name in got), flush=True)


def compare_video(folder: Path, slides: list[bytes]) -> None:
    command = ["ffmpeg", "-y", "-loglevel", "error"]
    for index, slide in enumerate(slides):
        (folder / f"slide{index}.jpg").write_bytes(slide)
        command += ["-loop", "1", "-t", "3", "-i", f"slide{index}.jpg"]
    command += ["-filter_complex", f"concat=n={len(slides)},format=yuv420p", "-r", "30", "defaults.mp4"]

    def measure(file: Path, make: Callable[[], object]) -> dict[str, float]:
        figures = timed(make)
        probe = ["ffprobe", "-v", "error", "-select_streams", "v", "-show_streams", "-of", "json", file]
        (video,) = json.loads(subprocess.check_output(probe))["streams"]
        right = (video["width"], video["height"]) == SIZES["9:16"] and abs(int(video["nb_frames"]) - 18 * 30) <= 1
        check(right, f"{file.name} is not 18 s of 9:16 at 30 fps")
        return figures | {"kB": file.stat().st_size / 1000}

    ours = folder / "slotcast.mp4"
    got = in_turns(
        {
            "ours": lambda: measure(ours, lambda: ours.write_bytes(render_video(slides, Video(), None))),
            "theirs": lambda: measure(folder / "defaults.mp4", lambda: subprocess.run(command, cwd=folder, check=True)),
        }
    )
    for work, unit, target in (("18 s video", "ms", 3), ("18 s video's file", "kB", 1)):
        report(work, got["ours"][unit], "FFmpeg's defaults", got["theirs"][unit], unit, target)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        upright = compare_slides(Path(folder), "upright", camera_photos(UPRIGHT))
        wide = camera_photos(WIDE)
        time_looks(compare_slides(Path(folder), "wide", wide))
        compare_looks(Path(folder), wide)
        if shutil.which("ffmpeg") and shutil.which("ffprobe"):
            compare_video(Path(folder), slideshow(upright))
        else:
            print("18 s video: skipped, as ffmpeg and ffprobe are not on PATH")
