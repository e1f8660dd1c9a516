"""A picture of every style, layout, grid, ratio and script."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from slotcast.render.crops import Crops
from slotcast.render.export import contact_sheet
from slotcast.render.photos import prepare_photo
from slotcast.render.samples import sample_photos, sample_screenshot
from slotcast.render.slides import Slide, render_slides
from slotcast.render.styles import STYLES
from slotcast.schemas.look import Look, Ratio, SlideLook, StyleName

_HOOK = "5 habits that fixed my sleep"
_TIPS = (
    "No screens after ten. Your brain needs an hour of dim light to wind down.",
    "Get outside early. Ten minutes of daylight sets your clock ☀️",
    "Keep it cool. A cold room and a warm blanket beat any gadget.",
)
_APP = "Track it all. Free for your first month"
_SCRIPTS = (
    "Пять привычек для крепкого сна",
    "Πέντε συνήθειες για καλύτερο ύπνο",
    "五个小习惯，让你一夜好眠",
    "よく眠るための、5つの習慣",
    "숙면을 위한 다섯 가지 습관",
    "5 عادات لنوم أفضل في 2026",
    "5 הרגלים לשינה טובה יותר",
    "5 นิสัยเพื่อการนอนที่ดีขึ้น",
    "अच्छी नींद के लिए पाँच आदतें",
    "Sleep well 😴 👩‍🚀 👍🏽 🇸🇬 ❤️",
)


def write_gallery(folder: Path) -> list[Path]:
    """Write one JPEG for each style, `layouts`, `grids`, `ratios`, `scripts` and `strip`, and return their paths."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for name, slides in _sheets([prepare_photo(photo).crops for photo in sample_photos()]):
        path = folder / f"{name}.jpg"
        path.write_bytes(contact_sheet(slides, width=300, quality=84))
        paths.append(path)
    return paths


def _one(slide: Slide, look: Look) -> bytes:
    return render_slides([slide], look, look.ratio)[0]


def _sheets(photos: list[Crops]) -> Iterator[tuple[str, list[bytes]]]:
    def photo(index: int) -> list[Crops]:
        return [photos[index % len(photos)]]

    screen = [prepare_photo(sample_screenshot()).crops]
    for index, style in enumerate(STYLES):
        slides = [
            Slide(_HOOK, photo(index), "hook"),
            Slide(_TIPS[0], photo(index + 1)),
            Slide(_TIPS[1], photo(index + 2)),
            Slide(_TIPS[2]),
            Slide(_APP, screen, "cta"),
        ]
        yield style, render_slides(slides, Look(style=style), "9:16", seed=style)
    layouts = [
        Slide("photo. The picture fills the slide", photo(6), own=SlideLook(layout="photo")),
        Slide("fit. The whole picture, and the text beside it", photo(7), own=SlideLook(layout="fit")),
        Slide("phone. A screenshot in a phone", screen, own=SlideLook(layout="phone")),
        Slide("text. No picture at all", own=SlideLook(layout="text")),
    ]
    yield "layouts", render_slides(layouts, Look(style="shadow"), "9:16")
    grids = (
        Look(grid="1x2"),
        Look(grid="2x2", style="light-box"),
        Look(grid="1x2", style="dark-box", position="top"),
        Look(grid="2x2", style="card"),
    )
    yield "grids", [_one(Slide(_HOOK, photos, "hook"), look) for look in grids]
    ratios = (Look(style="light-box", ratio=ratio) for ratio in get_args(Ratio))
    yield "ratios", [_one(Slide(f"Made for {look.ratio}", photo(0), "hook"), look) for look in ratios]
    scripts = [Slide(text, photo(index % 6), "hook") for index, text in enumerate(_SCRIPTS)]
    yield "scripts", render_slides(scripts, Look(), "4:5")
    strip: dict[StyleName, Slide] = {
        "outline": Slide(_HOOK, photo(0), "hook"),
        "native-box": Slide(_TIPS[1], photo(1)),
        "poster": Slide(_TIPS[0], photo(3)),
        "card": Slide(_TIPS[2], photo(2)),
        "editorial": Slide(_APP, screen, "cta"),
    }
    yield "strip", [_one(slide, Look(style=style)) for style, slide in strip.items()]
