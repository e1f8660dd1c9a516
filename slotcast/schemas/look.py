"""How slides look, and how they become a video."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from slotcast.schemas.base import Model, quoted
from slotcast.schemas.fields import Name, form
from slotcast.schemas.turns import InTurns, turns_of

Ratio = Literal["9:16", "4:5", "3:4", "1:1", "3:2"]
StyleName = Literal[
    "outline",
    "light-box",
    "dark-box",
    "accent-box",
    "shadow",
    "headline",
    "editorial",
    "poster",
    "card",
    "handwritten",
    "native",
    "native-box",
]
Role = Literal["hook", "body", "cta"]
Layout = Literal["photo", "fit", "phone", "text"]
Position = Literal["auto", "top", "center", "bottom"]
TextSize = Literal["small", "medium", "large"]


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


def _image_name(value: str) -> str:
    collection, _, file = value.strip().partition("/")
    if not (collection and file) or file.startswith("/"):
        raise ValueError(f"{quoted(value)} is not a stored picture. Write COLLECTION/FILE, such as app/home.png")
    return value.strip()


_PICTURE = form(widget="picture")
_PICKER = form(widget="color")
_COLLECTION = form(widget="collection")
Styles = Annotated[StyleName | list[StyleName], InTurns(StyleName, "style", least=1)]
Color = Annotated[str, AfterValidator(_color)]
AssetName = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_asset_name)]
ImageName = Annotated[str, Field(max_length=400), AfterValidator(_image_name)]


class SlideLook(Model):
    """What one slide, or every slide of one role, does differently from the rest."""

    image: ImageName | None = Field(None, title="Picture", examples=["app/home.png"], json_schema_extra=_PICTURE)
    """A picture of a collection, as COLLECTION/FILE. Left out, one is picked. FILE is a name or an id, and of two with
    one name the newer is shown. The slide is then never a grid, and a missing picture stops the post."""

    layout: Layout | None = Field(None, title="Layout")
    """`photo` fills the slide, `fit` and `phone` show the whole picture, and `text` shows none."""

    position: Position | None = Field(None, title="Text position")
    """Where the text sits inside the safe zone."""

    style: StyleName | None = Field(None, title="Text style")
    """How the text is drawn."""

    size: TextSize | None = Field(None, title="Text size")
    """Left out, body slides share one size and the hook is never smaller. A slide with a size shares it with no
    other."""

    alt: Annotated[str, Field(max_length=1_000)] | None = Field(None, title="Alt text")
    """A description for people who cannot see the slide, which only directly connected accounts get. Left out, it is
    the slide's words, or else the photo's description, or else the post's title or text."""

    def under(self, over: "SlideLook | None") -> "SlideLook":
        """These settings, except for those that `over` has."""
        if type(self) is SlideLook and not (over and over.model_fields_set):  # as for most slides
            return self
        pairs = (pair for layer in (self, over) if layer for pair in layer)
        return SlideLook.model_construct(
            **{key: value for key, value in pairs if key in SlideLook.model_fields and value is not None}
        )


def role_of(slide: int, slides: int) -> Role:
    return "hook" if slide == 0 else "cta" if slide == slides - 1 else "body"


class Look(Model):
    """The design of every slide in a slideshow."""

    ratio: Ratio = Field("9:16", title="Ratio")
    """Width to height. An account whose platform refuses this ratio gets one that it accepts."""

    style: Styles = Field("outline", title="Text style")
    """How the text is drawn. The styles of a list take turns, from post to post."""

    position: Position = Field("auto", title="Text position")
    """Where the text sits inside the safe zone. `auto` finds where the photo is calm and no face is."""

    alignment: Literal["left", "center", "right"] | None = Field(None, title="Text alignment")
    """How lines line up. Left out, the style decides, mirrored for right-to-left text."""

    text_color: Color | None = Field(None, title="Text colour", examples=["#ffffff"], json_schema_extra=_PICKER)
    """Left out, the style picks one that stands out from what is behind it."""

    accent_color: Color | None = Field(None, title="Accent colour", examples=["#ffd84d"], json_schema_extra=_PICKER)
    """The colour of headlines, rules and accent boxes. Left out, it suits the background."""

    background_color: Color | None = Field(
        None, title="Background colour", examples=["#14213d"], json_schema_extra=_PICKER
    )
    """The colour of slides with no photo, and behind `fit` and `phone`. Left out, each slideshow gets a gradient."""

    overlay: float | None = Field(None, ge=0, le=0.9, title="Overlay", examples=[0.3])
    """How much to darken photos, from 0 to 0.9. Left out, each is darkened only as far as its text needs. Outlines,
    boxes and cards need none, and bare text turns dark on a pale photo."""

    grid: Literal["none", "1x2", "2x2"] = Field("none", title="Photo grid")
    """One photo on each slide, two (`1x2`) or four (`2x2`)."""

    logo: AssetName | None = Field(None, title="Logo", examples=["logo"])
    """The name of a picture stored as an asset, shown on every slide. It stands below the text, or above it with
    `position: bottom`, `fit` or `phone`."""

    font: AssetName | None = Field(None, title="Font", examples=["brand-font"])
    """The name of a font stored as an asset. The bundled fonts supply what it lacks."""

    hook: SlideLook | None = Field(None, title="First slide")
    """What the first slide does differently."""

    body: SlideLook | None = Field(None, title="Body slides")
    """What the slides between the first and the last do differently."""

    cta: SlideLook | None = Field(None, title="Last slide")
    """What the last slide does differently."""

    @property
    def styles(self) -> list[StyleName]:
        """Those that take turns. A run's own look has only one."""
        return turns_of(self.style)

    def of_slide(self, role: Role, own: SlideLook | None = None) -> SlideLook:
        """The slide's own settings, then those of its role. What neither sets is None."""
        by_role = {"hook": self.hook, "body": self.body, "cta": self.cta}[role]
        return (by_role or SlideLook()).under(own)


class Images(Model):
    """The collections that photos come from."""

    collection: Name = Field(examples=["bedrooms"], json_schema_extra=_COLLECTION)
    """The collection for every slide that has none of its own below."""
    hook_collection: Name | None = Field(default=None, json_schema_extra=_COLLECTION)
    """The collection for the first slide."""
    body_collection: Name | None = Field(default=None, json_schema_extra=_COLLECTION)
    """The collection for the slides in between."""
    cta_collection: Name | None = Field(default=None, title="Call-to-action collection", json_schema_extra=_COLLECTION)
    """The collection for the last slide."""
    match: bool = False
    """Let a model pick the photo that suits each slide's text. It chooses among the three times as many that are next
    in line, from a description that it makes once per photo."""


class Video(Model):
    """Post the slides as one MP4 video instead of a carousel."""

    seconds_per_slide: float = Field(3, ge=1, le=30, title="Seconds per slide")
    """How long each slide shows. A video lasts at least 3 seconds."""

    transition: Literal["cut", "fade"] = Field("cut", title="Transition")
    """How one slide gives way to the next. A fade takes 0.4 seconds of the slide's time."""

    audio: AssetName | None = Field(None, title="Audio", examples=["theme"])
    """The name of a sound file stored as an asset. It is looped or cut to length, and fades out."""

    renderer: Literal["local", "rendi"] = Field("local", title="Renderer")
    """`local` runs FFmpeg on this machine; `rendi` uses the hosted service and needs RENDI_API_KEY."""
