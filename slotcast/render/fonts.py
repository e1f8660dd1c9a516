"""The bundled fonts, a user's own font, and which characters they cover."""

import hashlib
import io
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

import regex
from fontTools.ttLib import TTFont
from PIL import ImageFont

from slotcast.support.errors import PermanentError

FOLDER = Path(__file__).parent / "typefaces"
MAX_FONT_MB = 50

DISPLAY = "Inter Display"
TEXT = "Inter"
SERIF = "Noto Serif Display"
ITALIC = "Noto Serif"
CONDENSED = "Bebas Neue"
SCRIPT = "Kaushan Script"
NATIVE = "TikTok Sans"
_FILES = {
    DISPLAY: "InterDisplay-ExtraBold.otf",
    TEXT: "Inter-SemiBold.otf",
    SERIF: "NotoSerifDisplay-Bold.ttf",
    ITALIC: "NotoSerif-Italic.ttf",
    CONDENSED: "BebasNeue-Bold.otf",
    SCRIPT: "KaushanScript-Regular.otf",
    NATIVE: "TikTokSans-SemiBold.ttf",
}

# Tried in this order after a style's own family. Each family has one file, so no weight needs naming.
FALLBACKS = {
    TEXT: _FILES[TEXT],
    "Noto Sans Arabic": "NotoSansArabic-Bold.ttf",
    "Noto Sans Hebrew": "NotoSansHebrew-Bold.ttf",
    "Noto Sans Thai": "NotoSansThai-Bold.ttf",
    "Noto Sans Devanagari": "NotoSansDevanagari-Bold.ttf",
    "Noto Sans Bengali": "NotoSansBengali-Bold.ttf",
    "Noto Sans Tamil": "NotoSansTamil-Bold.ttf",
    "Noto Color Emoji": "NotoColorEmoji.ttf",
    "Noto Sans CJK SC": "NotoSansCJKsc-Bold.otf",
    "Noto Sans Symbols2": "NotoSansSymbols2-Regular.ttf",
    "Noto Sans Math": "NotoSansMath-Regular.ttf",
}

_INVISIBLE = regex.compile(r"[\s\p{Default_Ignorable_Code_Point}]")


@dataclass(frozen=True, eq=False)
class UserFont:
    """A user's font, renamed after its content so that it cannot stand in for any other."""

    family: str
    data: bytes
    characters: frozenset[int]


@lru_cache(maxsize=4)
def read_font(data: bytes) -> UserFont:
    """Read a TTF, OTF, TTC, WOFF or WOFF2 file."""
    if len(data) > MAX_FONT_MB << 20:
        raise PermanentError(f"The font is larger than {MAX_FONT_MB} MB. Use a file with a single weight.")
    family = f"Own{hashlib.sha256(data).hexdigest()[:24]}"
    renamed = io.BytesIO()
    try:
        font = TTFont(io.BytesIO(data), fontNumber=0, recalcBBoxes=False, recalcTimestamp=False)
        characters = frozenset(font.getBestCmap())
        for record in font["name"].names:
            if record.nameID in (1, 4, 6, 16, 21):
                record.string = family
        font.flavor = None
        font.save(renamed)
        # Pango would quietly use another font in place of one that FreeType refuses.
        ImageFont.truetype(io.BytesIO(renamed.getvalue()))
    except Exception as error:  # fontTools reports a damaged table with whatever error its parser met
        raise PermanentError("The font cannot be read. Use a complete TTF, OTF, WOFF or WOFF2 file.") from error
    return UserFont(family, renamed.getvalue(), characters)


@cache
def _characters(file: str) -> frozenset[int]:
    with TTFont(FOLDER / file, lazy=True) as font:
        # Glyph names are not needed, and reading the real ones means parsing every outline table.
        font.setGlyphOrder([str(index) for index in range(font["maxp"].numGlyphs)])
        return frozenset(font.getBestCmap())


def _covered(code: int, own: UserFont | None) -> bool:
    return (own is not None and code in own.characters) or any(code in _characters(file) for file in FALLBACKS.values())


def has_letters(family: str, text: str) -> bool:
    """Whether a style's family can set every letter of `text`."""
    return text.isascii() or all(ord(each) in _characters(_FILES[family]) for each in text if each.isalpha())


def uncovered(text: str, own: UserFont | None) -> list[str]:
    """The characters of `text` that would be drawn as empty boxes, each once."""
    return [
        character
        for character in dict.fromkeys(_INVISIBLE.sub("", text))
        if unicodedata.category(character) == "Cc" or not _covered(ord(character), own)
    ]
