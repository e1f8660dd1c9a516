"""The JSON Schema of an automation, for editors and for the generated form."""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from slotcast.schemas.automation import Automation


class _ForForms(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return True

    def get_title_from_name(self, name: str) -> str:
        return name.replace("_", " ").capitalize()

    def get_default_value(self, schema: core_schema.WithDefaultSchema) -> Any:
        factory: Any = schema.get("default_factory")
        return factory() if factory else super().get_default_value(schema)

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        """An optional plain value stays one field with its hints, not a choice between two."""
        inner = self.generate_inner(schema["schema"])
        if "if" in inner:  # a value, or a list that takes turns
            return {**inner, "type": [*inner["type"], "null"]}
        if not isinstance(inner.get("type"), str):
            return super().nullable_schema(schema)
        choices = {"enum": [*inner["enum"], None]} if "enum" in inner else {}
        return {**inner, **choices, "type": [inner["type"], "null"]}


def json_schema() -> dict[str, Any]:
    """JSON Schema 2020-12. Its `x-` keys are the hints of `fields.form`."""
    schema = Automation.model_json_schema(schema_generator=_ForForms)
    fields = schema["properties"]
    fields["accounts"]["type"] = ["array", "string"]
    # Two keys that files may hold but the model does not keep.
    fields["$schema"] = {
        "type": "string",
        "title": "Schema",
        "description": "Where an editor finds this schema. Slotcast ignores it.",
        "x-widget": "hidden",
    }
    recycle = {key: value for key, value in fields["recycle_after_days"].items() if key not in ("x-group", "default")}
    schema["$defs"]["Content"]["properties"]["recycle_after_days"] = {**recycle, "x-widget": "hidden"}
    return {"$schema": _ForForms.schema_dialect, **schema}
