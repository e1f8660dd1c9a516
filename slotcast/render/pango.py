"""One line of text, shaped and drawn by Pango from the bundled fonts alone."""

import os
import re
import tempfile
import threading
from functools import cache, lru_cache
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

import pyvips
from PIL import Image

from slotcast.render.fonts import DISPLAY, FALLBACKS, FOLDER, TEXT, UserFont
from slotcast.render.pixels import unpacked

_MEASURING_SIZE = 64
_LONGEST = 50  # characters measured at once, since Cairo cannot draw beyond 32,767 pixels
# Latin, Greek and Cyrillic letters keep their width whatever their neighbours, but for a little kerning.
_UNJOINED = re.compile("[ -~\xa0-\u024f\u0370-\u0482\u1e00-\u1eff\u2010-\u2027]*")
_loading = threading.Lock()
_loaded: set[str] = set()


class Face(NamedTuple):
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
    """About how far `text` moves the pen, in ems. Asking Pango costs as much as drawing, so most words are sums."""
    if len(text) > _LONGEST:
        return advance(text[:_LONGEST], face) + advance(text[_LONGEST:], face)
    if _UNJOINED.fullmatch(text):
        return sum(_letter_width(letter, face) - _letter_width("", face) for letter in text)
    return _barred_width(text, face) - _letter_width("", face)


@lru_cache(maxsize=4096)
def _letter_width(letter: str, face: Face) -> float:
    return _barred_width(letter, face)


def _barred_width(text: str, face: Face) -> float:
    """Pango reports only ink, hence a bar on each side."""
    width: int = _shape(f"|{text}|", face, _MEASURING_SIZE).width
    return width / _MEASURING_SIZE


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
    box = line.width, line.height
    # Fetched on this thread, since `write_to_memory` would hand even one line to another.
    return Ink(unpacked(pyvips.Region.new(line).fetch(0, 0, *box), 4, box), line.yoffset - _capital(face, size)[0])
