"""Field types that several models share."""

import re
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, GetJsonSchemaHandler, StringConstraints, model_validator
from pydantic_core import CoreSchema

from slotcast.schemas.base import Model


def form(*, group: str = "", widget: str = "", lead: bool = False, rare: bool = False) -> dict[str, Any]:
    """Hints in the JSON Schema for a form. A `lead` field is never folded away, and a `rare` one shows only in use.

    A field of the automation appears in the editor by itself. `group` names its section, and `widget` one of the
    controls in `web/static/widgets.js`.
    """
    hints = {"x-group": group, "x-widget": widget, "x-lead": lead, "x-rare": rare}
    return {key: value for key, value in hints.items() if value}


def tidy(value: object) -> object:
    """Text with one kind of line end and no space around it, so that the same words always compare equal."""
    return value.replace("\r\n", "\n").replace("\r", "\n").strip() if isinstance(value, str) else value


def lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def listed(value: object) -> object:
    """Lets one value stand for a list of one."""
    return [value] if isinstance(value, str) else value


Tidy = BeforeValidator(tidy)
AnyCase = BeforeValidator(lower)
TEXTAREA = Field(json_schema_extra=form(widget="textarea"))

Name = Annotated[str, StringConstraints(min_length=1, max_length=200), Tidy]
Line = Annotated[str, StringConstraints(min_length=1, max_length=500), Tidy]
Paragraph = Annotated[str, StringConstraints(min_length=1, max_length=5_000), Tidy, TEXTAREA]
LongText = Annotated[str, StringConstraints(min_length=1, max_length=65_000), Tidy, TEXTAREA]
WebAddress = Annotated[str, StringConstraints(max_length=2_000, pattern=r"^https?://\S+$"), Tidy]


class Range(Model):
    """A number such as `6`, or the least and the most, as `5-7` or `{min: 5, max: 7}`."""

    min: int = Field(ge=0, le=500)
    """The least."""
    max: int = Field(ge=0, le=500)
    """The most."""

    @model_validator(mode="before")
    @classmethod
    def _from_short_form(cls, data: object) -> object:
        if not isinstance(data, int | float | str | list):
            return data
        if isinstance(data, list) or not (found := re.fullmatch(r"(\d{1,9})(?: *[-–] *(\d{1,9}))?", str(data))):
            raise ValueError("write a whole number such as 6, or a range such as {min: 5, max: 7}")
        return {"min": found[1], "max": found[2] or found[1]}

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max}); swap them")
        return self

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core_schema)
        # One schema with several types, not a union, so that a form still finds `properties`.
        handler.resolve_ref_schema(schema).update(
            type=["object", "integer", "string"], pattern=r"^\d+( *[-–] *\d+)?$", **form(widget="range")
        )
        return schema
