"""One slide in a person's own words."""

from typing import Annotated, Any

from pydantic import (
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    StringConstraints,
    TypeAdapter,
    WrapValidator,
    model_serializer,
)

from slotcast.schemas.fields import TEXTAREA, Tidy, form
from slotcast.schemas.look import SlideLook

SlideText = Annotated[str, StringConstraints(max_length=1_000), Tidy, TEXTAREA]
_TEXT: TypeAdapter[str] = TypeAdapter(SlideText, config=ConfigDict(defer_build=True))


class OwnSlide(SlideLook):
    """A slide with settings of its own."""

    text: SlideText = Field("", title="Text")
    """The words on the slide. Left out, the slide has none."""

    @property
    def look(self) -> SlideLook:
        return SlideLook().under(self)

    @model_serializer(mode="wrap")
    def _as_written(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {"text": self.text} | {key: value for key, value in dump(self).items() if value is not None}


def _read(value: object, _: object) -> str | OwnSlide:
    """Each form is checked by itself, so that a fault is told once. A slide that sets nothing is just its text."""
    # YAML reads the unquoted `Step 1: sleep` as a mapping, which is best refused as text.
    if isinstance(value, OwnSlide) or (isinstance(value, dict) and value.keys() & OwnSlide.model_fields.keys()):
        slide = OwnSlide.model_validate(value)
        return slide.text if slide.look == SlideLook() else slide
    return "" if value == {} else _TEXT.validate_python(value)


Slide = Annotated[SlideText | OwnSlide, WrapValidator(_read), Field(json_schema_extra=form(widget="slide"))]
