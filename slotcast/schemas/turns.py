"""Settings that hold one value, or a list of values that take turns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from propcache.api import cached_property
from pydantic import Field, GetCoreSchemaHandler, GetJsonSchemaHandler, TypeAdapter
from pydantic_core import CoreSchema, core_schema

MOST_TURNS = 50


def _is_list(value: object) -> bool:
    return isinstance(value, list)


def holds_lists(value: object) -> bool:
    return isinstance(value, list) and any(map(_is_list, value))


@dataclass(eq=False)
class InTurns:
    """Marks `one | list[one]`. The value's shape decides how it is read, so that a fault is reported only once."""

    one: Any
    widget: str
    is_many: Callable[[object], bool] = _is_list
    least: int = 0

    @cached_property
    def _readers(self) -> tuple[TypeAdapter[Any], TypeAdapter[Any]]:
        many = Annotated[list[self.one], Field(min_length=self.least, max_length=MOST_TURNS)]  # type: ignore[name-defined]
        return TypeAdapter(self.one), TypeAdapter(many)

    def _read(self, value: object) -> object:
        return self._readers[self.is_many(value)].validate_python(value)

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_plain_validator_function(self._read)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        """One schema with several types, not a union, so that a form shows one field."""
        one, many = (reader.json_schema() for reader in self._readers)
        if one["type"] == "array":
            either = many | {"items": one["items"] | one | {"type": ["string", "array"]}}
        else:
            either = many | {"type": ["string", "array"], "if": {"type": "string"}, "then": one}
        return either | {"x-widget": self.widget}


def turns_of(value: Any) -> list[Any]:
    """The values of a setting whose single value is no list."""
    return value if isinstance(value, list) else [value] if value else []
