"""The base of what actions and views return. The API, the pages and `--json` all show it as it is."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, ConfigDict, PlainSerializer, WithJsonSchema

from slotcast.support import clock

Time = Annotated[
    datetime, PlainSerializer(clock.iso, when_used="json"), WithJsonSchema({"type": "string", "format": "date-time"})
]


class View(BaseModel):
    """Made from a row, it takes only the columns that it declares, so a new column never leaks."""

    model_config = ConfigDict(from_attributes=True, defer_build=True, json_schema_serialization_defaults_required=True)
