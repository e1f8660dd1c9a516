"""One line of text, shaped and drawn by Pango from the bundled fonts alone."""

import os
import tempfile
import threading
from dataclasses import dataclass
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import pyvips
from PIL import Image

from slotcast.render.fonts import DISPLAY, FALLBACKS, FOLDER, TEXT, UserFont

_MEASURING_SIZE = 64
_LONGEST = 50  # characters measured at once, since Cairo cannot draw beyond 32,767 pixels
_loading = threading.Lock()
_loaded: set[str] = set()


@dataclass(frozen=True)
class Face:
    """Font families in order of preference, and the language, which picks among regional Han forms."""

    families: tuple[str, ...]
    language: str = "en"


class Ink(NamedTuple):
    """A drawn line, cropped to its ink. `top` is measured from the baseline, so it is mostly negative."""

    image: Image.Image
    top: int


@cache
def _start() -> None:
    """Fontconfig reads its settings once, on first use. Child processes must not inherit them."""
    ours = {"FONTCONFIG_FILE": str(FOLDER / "fonts.conf"), "PANGOCAIRO_BACKEND": "fontconfig"}
    theirs = {name: os.environ[name] for name in ours if name in os.environ}
    os.environ.update(ours)
    try:
        pyvips.Image.text("x", font=TEXT)
    finally:
        for name in ours:
            del os.environ[name]
        os.environ.update(theirs)


@cache
def _font_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="slotcast-fonts-")


def load_fonts(own: UserFont | None = None) -> None:
    """Make the bundled fonts, and `own`, available. Call this before measuring or drawing."""
    with _loading:
        _start()
        if own and own.family not in _loaded:
            path = Path(_font_folder().name, own.family)
            path.write_bytes(own.data)
            pyvips.Image.text("x", font=TEXT, fontfile=str(path))
            _loaded.add(own.family)


def _shape(text: str, face: Face, size: int, color: str | None = None) -> Any:
    # An invisible strut, taller than any font, keeps the baseline at one height whichever fonts a line needs.
    # U+180E has a script of its own; without it, Pango would hang a Hindi line from the top of the strut.
    strut = f'<span font="{TEXT} {size * 3}px">\u180e\u200b</span>'
    text = escape(text)
    if face.families[0] == DISPLAY:  # its spaces are so narrow that outlined words would touch
        text = text.replace(" ", '<span size="135%"> </span>')
    markup = f'{strut}<span lang="{face.language}" foreground="{color or "#fff"}">{text}</span>'
    families = ",".join((*face.families, *FALLBACKS))
    return pyvips.Image.text(markup, font=f"{families}, Bold {size}px", dpi=72, rgba=color is not None)


@lru_cache(maxsize=8192)
def advance(text: str, face: Face) -> float:
    """How far `text` moves the pen, in ems. Pango reports only ink, hence the bars on both sides."""
    if len(text) > _LONGEST:
        return advance(text[:_LONGEST], face) + advance(text[_LONGEST:], face)
    width: int = _shape(f"|{text}|", face, _MEASURING_SIZE).width
    return width / _MEASURING_SIZE - (advance("", face) if text else 0)


@lru_cache(maxsize=1024)
def _capital(face: Face, size: int) -> tuple[int, int]:
    letter = _shape("H", face, size)
    return letter.yoffset + letter.height, letter.height


def cap_height(face: Face, size: int) -> int:
    """The height of a capital letter, in pixels."""
    return _capital(face, size)[1]


def draw(text: str, face: Face, size: int, color: str) -> Ink:
    """Draw `text` on one line. Emoji keep their own colours."""
    try:
        line = _shape(text, face, size, color)
    except pyvips.Error as error:
        if "no text to render" not in str(error):
            raise
        return Ink(Image.new("RGBA", (1, 1)), 0)  # blank characters, such as U+2800, have no ink
    image = Image.frombytes("RGBA", (line.width, line.height), line.write_to_memory())
    return Ink(image, line.yoffset - _capital(face, size)[0])
