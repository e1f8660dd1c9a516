"""What a tool is made of."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_type_hints

from mcp import types
from propcache.api import cached_property
from pydantic import Field

from slotcast.context import Context, Role
from slotcast.schemas.base import Model

Effect = Literal["reads", "adds", "changes"]
Name = Annotated[str, Field(min_length=1, max_length=200)]


class Paged(Model):
    offset: int = Field(default=0, ge=0, le=10**9)
    """The `next_offset` of the last answer, to get the next page."""


class Keyed(Model):
    idempotency_key: Annotated[str, Field(pattern=r"^[ -~]{1,255}$")] | None = None
    """A random text of your choice, such as a UUID. If the answer is lost, call again with it: nothing is repeated."""


@dataclass(frozen=True)
class Tool:
    """`run` gives its name and description, and the model of its second parameter gives the arguments."""

    run: Callable[[Context, Any], object]
    role: Role  # the lowest to which it is offered; the actions do the checking
    effect: Effect

    @property
    def name(self) -> str:
        return self.run.__name__

    @cached_property
    def arguments(self) -> type[Model]:
        model: type[Model] = get_type_hints(self.run)["given"]
        return model

    @cached_property
    def listed(self) -> types.Tool:
        hints = types.ToolAnnotations(
            read_only_hint=self.effect == "reads",
            destructive_hint=self.effect == "changes",
            idempotent_hint=self.effect != "adds",
            open_world_hint=self.effect != "reads",  # what it saves may be published
        )
        return types.Tool(
            name=self.name,
            title=self.name.replace("_", " ").capitalize(),
            description=inspect.getdoc(self.run),
            input_schema=lean(self.arguments.model_json_schema()),
            annotations=hints,
        )


def tool(role: Role, effect: Effect) -> Callable[[Callable[[Context, Any], object]], Tool]:
    return lambda run: Tool(run, role, effect)


def lean(schema: Any) -> Any:
    """A JSON Schema without the titles and form hints, which would only cost an assistant tokens."""
    if isinstance(schema, list):
        return list(map(lean, schema))
    if not isinstance(schema, dict):
        return schema
    return {
        key: lean(value)
        for key, value in schema.items()
        if not (key.startswith("x-") or (key == "title" and isinstance(value, str)))
    }
