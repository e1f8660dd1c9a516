"""Slides and video against sharp and FFmpeg's defaults: python -m benchmarks.render

To include sharp: npm install --prefix benchmarks/.peers sharp
"""

import io
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from PIL import Image, ImageChops

from slotcast.render import pango
from slotcast.render.photos import prepare_photo, to_jpeg
from slotcast.render.samples import sample_photos
from slotcast.render.slides import Slide, render_slides
from slotcast.render.video import render_video
from slotcast.schemas.look import Look, Video

HERE = Path(__file__).parent
CAPTIONS = [
    "5 habits that fixed my sleep",
    "No screens after ten, not even one episode",
    "Ten minutes of daylight before breakfast",
    "A cold room and a warm blanket",
    "The same alarm every day of the week",
    "Save this for tonight",
]

Timer = Callable[[], float]


def camera_photos(size: tuple[int, int]) -> list[bytes]:
    """12 MP JPEGs with grain at two scales, so that they cost as much to decode as a camera's."""
    coarse = Image.effect_noise((size[0] // 6, size[1] // 6), 9).resize(size, Image.Resampling.BICUBIC)
    grain = ImageChops.add(coarse, Image.effect_noise(size, 4), offset=-128).convert("RGB")
    pictures = (Image.open(io.BytesIO(photo)).resize(size) for photo in sample_photos(len(CAPTIONS)))
    return [to_jpeg(ImageChops.add(picture, grain, offset=-128)) for picture in pictures]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def medians(timers: dict[str, Timer], rounds: int) -> dict[str, float]:
    """Contenders take turns, so that a busy moment on the machine falls on all of them."""
    results = [{name: timer() for name, timer in timers.items()} for _ in range(rounds)]
    return {name: statistics.median(result[name] for result in results) for name in timers}


def report(work: str, ours: float, peer: str, theirs: float | None, target: float) -> None:
    against = f"{theirs:.0f} ms, {theirs / ours:.2f}x (target {target}x)" if theirs else "not installed"
    print(f"{work}: Slotcast {ours:.0f} ms; {peer} {against}")


def slideshow(masters: list[bytes]) -> list[bytes]:
    pango.advance.cache_clear()  # real slideshows have new words
    return render_slides([Slide(text, [photo]) for text, photo in zip(CAPTIONS, masters, strict=True)], Look(), "9:16")


def prepare(photos: list[bytes]) -> list[bytes]:
    with ThreadPoolExecutor() as pool:
        return [photo.jpeg for photo in pool.map(prepare_photo, photos)]


def sharp(folder: Path, mode: str) -> float:
    return float(subprocess.check_output(["node", HERE / "render_sharp.cjs", folder, mode]))


def compare_slides(folder: Path, shape: str, size: tuple[int, int]) -> list[bytes]:
    photos = camera_photos(size)
    masters = prepare(photos)
    slides = slideshow(masters)
    (folder / "captions.json").write_text(json.dumps(CAPTIONS))
    for index, photo in enumerate(photos):
        (folder / f"{index}.jpg").write_bytes(photo)
    timers: dict[str, Timer] = {
        "first": lambda: timed(lambda: slideshow(prepare(photos))),
        "again": lambda: timed(lambda: slideshow(masters)),
    }
    if shutil.which("node") and (HERE / ".peers/node_modules/sharp").exists():
        timers |= {mode: partial(sharp, folder, mode) for mode in ("plain", "tuned", "prepared")}
    took = medians(timers, rounds=5)
    report(f"6 slides, {shape} 12 MP, first use", took["first"], "plain sharp", took.get("plain"), 2)
    report(f"6 slides, {shape} 12 MP, first use", took["first"], "tuned sharp", took.get("tuned"), 1)
    report(f"6 slides, {shape}, prepared", took["again"], "tuned sharp", took.get("prepared"), 2)
    return slides


def compare_video(folder: Path, slides: list[bytes]) -> None:
    command = ["ffmpeg", "-y", "-loglevel", "error"]
    for index, slide in enumerate(slides):
        (folder / f"slide{index}.jpg").write_bytes(slide)
        command += ["-loop", "1", "-t", "3", "-i", f"slide{index}.jpg"]
    command += ["-filter_complex", f"concat=n={len(slides)},format=yuv420p", "-r", "30", "defaults.mp4"]
    ours, theirs = folder / "slotcast.mp4", folder / "defaults.mp4"
    timers: dict[str, Timer] = {
        "ours": lambda: timed(lambda: ours.write_bytes(render_video(slides, Video(), None))),
        "theirs": lambda: timed(lambda: subprocess.run(command, cwd=folder, check=True)),
    }
    took = medians(timers, rounds=3)
    report("18 s video", took["ours"], "FFmpeg's defaults", took["theirs"], 3)
    print(
        f"18 s video: Slotcast {ours.stat().st_size // 1000} kB; FFmpeg's defaults {theirs.stat().st_size // 1000} kB"
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        slides = compare_slides(Path(folder), "upright", (3024, 4032))
        compare_slides(Path(folder), "wide", (4032, 3024))
        if shutil.which("ffmpeg"):
            compare_video(Path(folder), slides)
        else:
            print("18 s video: skipped, as ffmpeg is not on PATH")


if __name__ == "__main__":
    main()
