"""Pictures for the demo and the gallery. sample_photos/CREDITS.md says whose the photos are."""

import io
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from slotcast.render import fonts

_FOLDER = Path(__file__).parent / "sample_photos"
CREDITS = {
    **dict.fromkeys(("street", "dunes", "lake", "skyline", "osprey", "hills"), "Budgie Desktop Developers, CC0 1.0"),
    "astronaut": "NASA, public domain",
    "coffee": "Rachel Michetti, CC0 1.0",
}
_HABITS = ("Lights low by ten", "Phone in the kitchen", "Ten minutes outside", "No coffee after two")
_HOURS = (5.5, 6.2, 5.9, 7.1, 7.4, 7.9, 8.2)


def sample_photos(count: int = len(CREDITS)) -> list[bytes]:
    """Up to eight different JPEGs. The first six are sharp enough for a full-size slide."""
    return [(_FOLDER / f"{name}.jpg").read_bytes() for name in list(CREDITS)[:count]]


def sample_screenshot() -> bytes:
    """A PNG of a made-up sleep app."""
    screen = Image.new("RGB", (1080, 2340), "#f6f5fb")
    pen = ImageDraw.Draw(screen)

    def write(x: int, y: int, text: str, size: int, color: str = "#1b1840") -> None:
        pen.text((x, y), text, color, ImageFont.truetype(fonts.FOLDER / fonts.FALLBACKS[fonts.TEXT], size))

    write(110, 50, "9:41", 46)
    write(70, 190, "This week", 104)
    pen.rounded_rectangle((60, 380, 1020, 1220), 56, "#5b3df5")
    write(120, 430, "Last night", 46, "#d9d1ff")
    write(120, 490, "8 h 12 min", 112, "white")
    for day, hours in enumerate(_HOURS):
        pen.rounded_rectangle((120 + day * 125, 1150 - (hours - 4) * 105, 208 + day * 125, 1150), 28, "#d9d1ff")
    for row, habit in enumerate(_HABITS):
        top = 1290 + row * 230
        pen.rounded_rectangle((60, top, 1020, top + 190), 48, "white")
        pen.circle((160, top + 95), 44, "#5b3df5")
        pen.line([(140, top + 96), (155, top + 111), (182, top + 80)], "white", 10, "curve")
        write(240, top + 60, habit, 56)
    output = io.BytesIO()
    screen.save(output, "PNG", compress_level=1)
    return output.getvalue()
