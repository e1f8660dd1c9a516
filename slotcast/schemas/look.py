"""How slides look, and how they become a video."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from slotcast.schemas.base import Model, quoted
from slotcast.schemas.fields import form

Ratio = Literal["9:16", "4:5", "3:4", "1:1", "3:2"]
StyleName = Literal[
    "outline", "light-box", "dark-box", "accent-box", "shadow", "headline", "editorial", "poster", "card", "handwritten"
]


def _color(value: str) -> str:
    found = re.fullmatch(r"#?([0-9a-f]{3}|[0-9a-f]{6})", value.strip().lower())
    if not found:
        raise ValueError(f'{quoted(value)} is not a colour. Write it in hex and in quotes, such as "#ffd84d"')
    digits = found[1]
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _asset_name(value: str) -> str:
    if "/" in value or "\\" in value:
        raise ValueError("give an asset's name, not a path. Store the file as an asset first")
    return value


_PICKER = form(widget="color")
Color = Annotated[str, AfterValidator(_color)]
AssetName = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_asset_name)]


class Look(Model):
    """The design of every slide in a slideshow."""

    ratio: Ratio = Field("9:16", title="Ratio")
    """Width to height. An account whose platform refuses this ratio gets one that it accepts."""

    style: StyleName = Field("outline", title="Text style")
    """How the text is drawn."""

    position: Literal["top", "center", "bottom"] = Field("center", title="Text position")
    """Where the text sits inside the safe zone."""

    alignment: Literal["left", "center", "right"] | None = Field(None, title="Text alignment")
    """How lines line up. Left out, the style decides."""

    text_color: Color | None = Field(None, title="Text colour", examples=["#ffffff"], json_schema_extra=_PICKER)
    """Left out, the style picks one that stands out from what is behind it."""

    accent_color: Color | None = Field(None, title="Accent colour", examples=["#ffd84d"], json_schema_extra=_PICKER)
    """The colour of headlines, rules and accent boxes. Left out, it suits the background."""

    background_color: Color | None = Field(
        None, title="Background colour", examples=["#14213d"], json_schema_extra=_PICKER
    )
    """The colour of slides with no photo. Left out, each slideshow gets a soft gradient of its own."""

    overlay: float | None = Field(None, ge=0, le=0.9, title="Overlay", examples=[0.3])
    """How much to darken photos, from 0 to 0.9. Left out, each is darkened only as far as its text needs."""

    grid: Literal["none", "1x2", "2x2"] = Field("none", title="Photo grid")
    """One photo on each slide, two (`1x2`) or four (`2x2`)."""

    logo: AssetName | None = Field(None, title="Logo", examples=["logo"])
    """The name of a picture stored as an asset, shown on every slide."""

    font: AssetName | None = Field(None, title="Font", examples=["brand-font"])
    """The name of a font stored as an asset. The bundled fonts supply what it lacks."""


class Video(Model):
    """Post the slides as one MP4 video instead of a carousel."""

    seconds_per_slide: float = Field(3, ge=1, le=30, title="Seconds per slide")
    """How long each slide shows. A video lasts at least 3 seconds."""

    transition: Literal["cut", "fade"] = Field("cut", title="Transition")
    """How one slide gives way to the next."""

    audio: AssetName | None = Field(None, title="Audio", examples=["theme"])
    """The name of a sound file stored as an asset, looped or cut to length."""

    renderer: Literal["local", "rendi"] = Field("local", title="Renderer")
    """`local` runs FFmpeg on this machine; `rendi` uses the hosted service and needs RENDI_API_KEY."""
