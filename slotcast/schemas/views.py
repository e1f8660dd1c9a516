"""The base of what actions and views return. The API, the pages and `--json` all show it as it is."""

from datetime import datetime
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    PlainSerializer,
    SkipValidation,
    ValidationInfo,
    WithJsonSchema,
    computed_field,
)

from slotcast.support import clock
from slotcast.support.advice import Advice, Note, advice_in
from slotcast.support.reasons import advice_for

Time = Annotated[
    datetime, PlainSerializer(clock.iso, when_used="json"), WithJsonSchema({"type": "string", "format": "date-time"})
]


class View(BaseModel):
    """Made from a row, it takes only the columns that it declares, so a new column never leaks."""

    model_config = ConfigDict(from_attributes=True, defer_build=True, json_schema_serialization_defaults_required=True)


def _with_advice(text: str | None, info: ValidationInfo) -> str | None:
    return text and Note(text, advice_for(info.data["code"], info.data["target"]))


Sentence = Annotated[str, SkipValidation]  # validation would turn a `Note` into plain text
StoredReason = Annotated[str | None, AfterValidator(_with_advice)]  # declare it after its `code` and `target`


class Advised(View):
    """Lists the advice that its sentences carry."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> tuple[Advice, ...]:
        values = (value if isinstance(value, list) else [value] for value in vars(self).values())
        return advice_in(*(each for some in values for each in some))


class FieldProblem(Advised):
    field: str
    message: Sentence
    source: str


class Notes(Advised):
    """Sentences to show to the person who made the change."""

    notes: list[Sentence]

    @staticmethod
    def of(*notes: str) -> "Notes":
        return Notes(notes=list(notes))
