"""The JSON that a model is asked for, and the strict reading of what it sends.

Every answer has two keys that are never posted: `declined`, which the model sets if it did not do the task, and
`remark`, for anything that it wants to tell a person. A declined answer is refused, with its remark as the reason. How
often real models use these keys was not measured.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from slotcast.schemas.fields import Range

Schema = dict[str, Any]
_WRAPPING = re.compile(r"\A\s*(?:<think>.*?</think>)?[^{]*", re.DOTALL)
# Held to a schema, a model has nowhere but the copy to refuse or to chat. These give it a place, in any language.
# They come last, so that `declined` judges what was written.
ASIDES: dict[str, Schema] = {
    "declined": {"type": "boolean", "description": "true if you would not or could not do what was asked, else false"},
    "remark": {
        "type": "string",
        "description": "Anything meant for whoever asked, which belongs in no other key; usually empty",
    },
}


class Unfit(Exception):
    """An answer that cannot be used, with the faults to send back."""

    def __init__(self, faults: Iterable[str]) -> None:
        self.faults = list(dict.fromkeys(faults))[:12]
        super().__init__("; ".join(self.faults))


class Declined(Exception):
    """The model says that its answer is not what was asked for."""


def text_field(description: str, words: Range | None = None) -> Schema:
    return {
        "type": "string",
        "description": f"{description}, {words.min} to {words.max} words" if words else description,
    }


def list_field(item: Schema, count: Range) -> Schema:
    many = count.min if count.min == count.max else f"between {count.min} and {count.max}"
    return {"type": "array", "description": f"List {many}", "items": item, "minItems": count.min, "maxItems": count.max}


def object_schema(fields: Mapping[str, Schema]) -> Schema:
    properties = {**fields, **ASIDES}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def outline(fields: Mapping[str, Schema]) -> str:
    """The schema in words, for servers that use it only to constrain output, or not at all."""
    lines = ["Answer with one JSON object and nothing else. Its keys:"]
    for name, field in {**fields, **ASIDES}.items():
        each = f" strings. Each: {field['items']['description']}" if "items" in field else ""
        lines.append(f'- "{name}": {field["description"]}{each}')
    return "\n".join(lines)


def read_answer(text: str, fields: Mapping[str, Schema]) -> dict[str, Any]:
    """The object in the answer, which may stand in a code fence or after a model's thinking."""
    try:
        answer, _ = json.JSONDecoder(strict=False).raw_decode(_WRAPPING.sub("", text))
    except (ValueError, RecursionError):
        raise Unfit(["the answer is not one complete JSON object"]) from None
    if str(answer.get("declined")).lower() == "true":
        raise Declined(answer.get("remark") or "")
    if faults := [fault for name, field in fields.items() for fault in _shape_faults(name, answer.get(name), field)]:
        raise Unfit(faults)
    return {name: _tidy(answer[name]) for name in fields}


def _shape_faults(name: str, value: object, field: Schema) -> Iterator[str]:
    if field["type"] == "string":
        if not isinstance(value, str):
            yield f"{name} must be a string"
        elif "enum" in field and value not in field["enum"]:
            yield f"{name} must be one of {', '.join(field['enum'])}"
    elif not isinstance(value, list):
        yield f"{name} must be a list of strings"
    elif not field["minItems"] <= len(value) <= field["maxItems"]:
        yield f"{name} has {len(value)} entries. {field['description']}"
    else:
        for index, item in enumerate(value):
            yield from _shape_faults(f"{name}[{index}]", item, field["items"])


def _tidy(value: str | list[str]) -> object:
    if isinstance(value, list):
        return [_tidy(item) for item in value]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(" ".join(line.split()) for line in value.strip().splitlines()))
