"""Adding photos, slides, the editor's preview and video, beside sharp and FFmpeg's defaults."""

import io
import json
import shutil
import subprocess
import tempfile
from base64 import b64decode
from collections.abc import Callable, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median
from threading import Event
from typing import NamedTuple

import httpx
from PIL import Image, ImageChops

from benchmarks.harness import against, check, in_turns, install, peer, report, seconds
from slotcast.access import tokens
from slotcast.actions import collections
from slotcast.content.crops import drawable
from slotcast.context import Context
from slotcast.render import pango
from slotcast.render.crops import Crops
from slotcast.render.frame import SIZES
from slotcast.render.pixels import to_jpeg
from slotcast.render.samples import sample_photos
from slotcast.render.slides import Slide, photos_per_slide, render_slides
from slotcast.render.styles import STYLES
from slotcast.render.video import render_video
from slotcast.schemas.look import Look, Ratio, Video
from slotcast.web.listener import listen
from slotcast.web.server import serving

ROUNDS, KEY_PRESSES, PREVIEW_MS = 5, 15, 300
UPRIGHT, WIDE = (3024, 4032), (4032, 3024)
CAPTIONS = [
    "5 habits that fixed my sleep",
    "No screens after ten, not even one episode",
    "Ten minutes of daylight before breakfast",
    "A cold room and a warm blanket",
    "The same alarm every day of the week",
    "Save this for tonight",
]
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


class Case(NamedTuple):
    """A look, and the mode in which sharp does the same."""

    name: str
    mode: str
    design: dict[str, object]
    ratio: Ratio = "9:16"


def _layout(name: str) -> dict[str, object]:
    return {role: {"layout": name} for role in ("hook", "body", "cta")}


SHADED = {"text_color": "#ffffff"}  # left to itself, text on so bright a photo would turn dark and need no shade
CASES = [
    *(
        Case(f"style {name}", "shaded", {"style": name, **SHADED})
        if style.backing == "shadow"
        else Case(f"style {name}", "prepared", {"style": name})
        for name, style in STYLES.items()
    ),
    *(Case(f"ratio {ratio}", "prepared", {}, ratio) for ratio in SIZES if ratio != "9:16"),
    Case("ratio 4:5, shaded", "shaded", {"style": "shadow", **SHADED}, "4:5"),
    *(Case(f"grid {grid}", grid, {"grid": grid}) for grid in ("1x2", "2x2")),
    *(Case(f"layout {layout}", layout, _layout(layout)) for layout in ("fit", "phone", "text")),
]


def camera_photos(size: tuple[int, int]) -> list[bytes]:
    """12 MP JPEGs with grain at two scales, so that they cost as much to decode as a camera's."""
    coarse = Image.effect_noise((size[0] // 6, size[1] // 6), 9).resize(size, Image.Resampling.BICUBIC)
    grain = ImageChops.add(coarse, Image.effect_noise(size, 4), offset=-128).convert("RGB")
    pictures = (Image.open(io.BytesIO(photo)).resize(size) for photo in sample_photos(len(CAPTIONS)))
    return [to_jpeg(ImageChops.add(picture, grain, offset=-128)) for picture in pictures]


def timed(work: Callable[[], object]) -> dict[str, float]:
    return {"ms": seconds(work) * 1000}


def added(ctx: Context, name: str, photos: list[bytes]) -> list[Crops]:
    """The photos' crops, once a collection has stored them."""
    collections.add_images(ctx, name, [(f"{index}.jpg", photo) for index, photo in enumerate(photos)])
    ids = [image.id for image in collections.list_images(ctx, name)]
    check(len(ids) == len(photos), "a photo was not added")
    found = drawable(ctx, ids)
    return [found[id_].crops for id_ in ids]


def slideshow(
    crops: list[Crops], texts: Sequence[str] = CAPTIONS, ratio: Ratio = "9:16", **design: object
) -> list[bytes]:
    pango.advance.cache_clear()  # real slideshows have new words
    look = Look.model_validate(design)
    slides = [Slide(text, (crops * 2)[at : at + photos_per_slide(look)]) for at, text in enumerate(texts)]
    jpegs = render_slides(slides, look, ratio)
    sizes = [Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size for jpeg in jpegs]
    check(sizes == [SIZES[ratio]] * len(texts), f"slides of {sizes}")
    return jpegs


def job(mode: str, ratio: Ratio = "9:16") -> str:
    return ":".join(map(str, (mode, *SIZES[ratio])))


def sharp(folder: Path, photos: list[bytes], *jobs: str) -> Callable[[], dict[str, float]]:
    """The function that times one slideshow of each job."""
    own = Path(tempfile.mkdtemp(dir=folder))
    (own / "captions.json").write_text(json.dumps(CAPTIONS))
    for index, photo in enumerate(photos):
        (own / f"{index}.jpg").write_bytes(photo)
    return partial(peer, "sharp.cjs", own, *jobs)


def changes(crops: list[Crops], ratio: Ratio = "9:16", **design: object) -> list[Image.Image]:
    """How each slide differs from the same one without words."""
    pairs = zip(*(slideshow(crops, texts, ratio, **design) for texts in (CAPTIONS, [""] * len(crops))), strict=True)
    return [ImageChops.difference(*(Image.open(io.BytesIO(jpeg)) for jpeg in pair)) for pair in pairs]


def compare_adding(ctx: Context, folder: Path, shape: str, photos: list[bytes]) -> None:
    """Slotcast also finds faces, and stores each photo and its 9:16 crop, durably."""
    names = (f"{shape}-{number}" for number in count())
    ours = partial(timed, lambda: slideshow(added(ctx, next(names), photos)))
    ours()  # sharp too gets a first go that is not timed
    got = in_turns({"ours": ours, "theirs": sharp(folder, photos, job("attention"))}, ROUNDS)
    work = f"Adding six {shape} 12 MP photos and drawing their slides"
    report(work, got["ours"]["ms"], "tuned sharp with attention", got["theirs"][job("attention")], "ms", 1.5)


def compare_looks(ctx: Context, folder: Path, photos: list[bytes]) -> None:
    """On photos made so bright that every one has to be shaded, which is Slotcast's slowest case."""
    photos = [to_jpeg(Image.open(io.BytesIO(photo)).point(lambda value: min(255, value + 120))) for photo in photos]
    crops = added(ctx, "bright", photos)
    for case in CASES:
        check(all(each.getbbox() for each in changes(crops, case.ratio, **case.design)), f"no text in {case.name}")
    shaded = (change.getbbox() for change in changes(crops, "9:16", style="shadow", **SHADED))
    check(all(box and (box[1] == 0 or box[3] == 1920) for box in shaded), "a photo is not shaded to an edge")
    ours = {case.name: partial(timed, partial(slideshow, crops, ratio=case.ratio, **case.design)) for case in CASES}
    jobs = dict.fromkeys(job(case.mode, case.ratio) for case in CASES)
    got = in_turns(ours | {"theirs": sharp(folder, photos, *jobs)}, ROUNDS)
    for case in CASES:
        theirs = got["theirs"][job(case.mode, case.ratio)]
        report(f"6 slides, {case.name}", got[case.name]["ms"], "tuned sharp", theirs, "ms", 2.5)


def time_scripts(crops: list[Crops]) -> None:
    shows = {name: partial(slideshow, crops, [text] * len(CAPTIONS)) for name, text in SCRIPTS.items()}
    got = in_turns({name: partial(timed, show) for name, show in shows.items()})
    print("6 slides by script:", ", ".join(f"{name} {got[name]['ms']:.0f} ms" for name in got), flush=True)


def time_preview(ctx: Context) -> None:
    """Over HTTP, as the editor asks. The browser adds its pause of 40 ms and the decoding."""
    schedule = {"timezone": "UTC", "posting_times": [{"time": "12:00"}]}
    seen: set[str] = set()
    headers = {"Authorization": f"Bearer {tokens.create(ctx, 'api').secret}"}
    with (
        listen(port=0) as listener,
        serving(ctx, listener, Event()),
        httpx.Client(base_url=listener.url, headers=headers, trust_env=False) as client,
    ):

        def press(texts: list[str], look: dict[str, object]) -> None:
            draft = {"id": "preview", "schedule": schedule, "content": {"scripts": [{"slides": texts}]}, "look": look}
            answer = client.post("/api/automations/sample-slides", json=draft | {"images": {"collection": "bright"}})
            slides = answer.raise_for_status().json()
            check(len(slides) == len(texts) and answer.text not in seen, "the preview does not show the key press")
            check(all(b64decode(slide).startswith(b"\xff\xd8") for slide in slides), "a preview is not a JPEG")
            seen.add(answer.text)

        def typing(number: int) -> None:
            press([CAPTIONS[0], f"{CAPTIONS[1]} {number}", *CAPTIONS[2:]], {})

        def restyling(number: int) -> None:
            press(CAPTIONS, {"style": "headline", **SHADED, "accent_color": f"#ff{number * 16:02x}55"})

        for what, key in (("changes one slide", typing), ("changes all six, shaded", restyling)):
            times = [seconds(partial(key, number)) * 1000 for number in range(KEY_PRESSES + 1)][1:]
            slowest = against(max(times), PREVIEW_MS, "ms")
            print(f"Preview after a key that {what}: median {median(times):.0f} ms, slowest {slowest}", flush=True)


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
    upright, wide = camera_photos(UPRIGHT), camera_photos(WIDE)
    with tempfile.TemporaryDirectory() as name, install(None) as ctx:
        folder = Path(name)
        compare_adding(ctx, folder, "upright", upright)
        compare_adding(ctx, folder, "wide", wide)
        compare_looks(ctx, folder, wide)
        crops = added(ctx, "photos", upright)
        time_scripts(crops)
        time_preview(ctx)
        if shutil.which("ffmpeg") and shutil.which("ffprobe"):
            compare_video(folder, slideshow(crops))
        else:
            print("18 s video: skipped, as ffmpeg and ffprobe are not on PATH")
