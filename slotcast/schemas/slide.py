"""One slide in a person's own words."""

from typing import Annotated

from pydantic import Field, StringConstraints, model_validator

from slotcast.schemas.fields import TEXTAREA, Tidy
from slotcast.schemas.look import SlideLook


class OwnSlide(SlideLook):
    """Written as its text alone, or as a mapping with any of these keys."""

    text: Annotated[str, StringConstraints(max_length=1_000), Tidy, TEXTAREA] = Field("", title="Text")
    """The words on the slide. Left out, the slide has none."""

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, data: object) -> object:
        return {"text": data} if isinstance(data, str) else data
