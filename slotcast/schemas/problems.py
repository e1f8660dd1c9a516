"""Validation errors as a person should read them: the field, what is wrong, and the likely fix."""

import re
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from slotcast.schemas.base import Location, closest, quoted
from slotcast.support.errors import InputError, Problem

M = TypeVar("M", bound=BaseModel)
_MAPPING = "must be a mapping of keys to values, not {input}"
_WHOLE = "must be a whole number, not {input}"
_NUMBER = "must be a number, not {input}"
_SWITCH = "must be true or false, not {input}"
_MESSAGES = {
    "missing": "is required; add it",
    "model_type": _MAPPING,
    "dict_type": _MAPPING,
    "list_type": "must be a list, not {input}; write it as [first, second]",
    "string_type": "must be text, not {input}; put it in quotes",
    "string_unicode": "holds half of a Unicode surrogate pair; type the character again",
    "string_too_short": "is empty; write something or remove it",
    "string_too_long": "is over the limit of {max_length:,} characters; shorten it",
    "too_short": "is empty or too short; give at least {min_length}",
    "too_long": "is over the limit of {max_length:,} entries; remove some",
    "int_type": _WHOLE,
    "int_parsing": _WHOLE,
    "int_from_float": _WHOLE,
    "float_type": _NUMBER,
    "float_parsing": _NUMBER,
    "bool_type": _SWITCH,
    "bool_parsing": _SWITCH,
    "greater_than": "must be above {gt}, not {input}",
    "greater_than_equal": "must be at least {ge}, not {input}",
    "less_than_equal": "must be at most {le}, not {input}",
}
# A regular expression tells a user little, so each field that has one says what it wants.
_PATTERNS = {
    "id": "use letters, digits, hyphens and underscores, such as sleep-tips",
    "target": "write a DeepL language code such as DE or PT-BR",
    "source": "write a DeepL language code such as EN",
    "link": "write a full address that starts with https://",
    "topic": "a Threads topic cannot hold '.' or '&'",
    "collaborators": "write an Instagram username",
    "[key]": "use letters, digits and underscores in the name",
}


def field_path(location: Location) -> str:
    """`schedule.posting_times[0].time`. Odd keys are quoted, so that none can garble a terminal or a log."""
    path = ""
    for step in location:
        if isinstance(step, int):
            path += f"[{step}]"
        elif step != "[key]":
            path += "." + (step if step.isprintable() and len(step) <= 64 else quoted(step))
    return path.removeprefix(".")


def _message(error: ErrorDetails) -> str:
    kind, value, context = error["type"], error["input"], error.get("ctx", {})
    if kind.endswith(("_type", "literal_error")) and value is None:
        return "has no value; give one or remove it"
    if kind == "literal_error":
        likely = closest(value, re.findall(r"'([^']*)'", context["expected"])) if isinstance(value, str) else None
        return f"must be {context['expected']}, not {quoted(value)}" + (f"; did you mean '{likely}'?" if likely else "")
    if kind == "string_pattern_mismatch":
        field = next((step for step in reversed(error["loc"]) if isinstance(step, str)), "")
        return f"{quoted(value)} is not valid; {_PATTERNS.get(field, 'it must match ' + context['pattern'])}"
    if kind == "string_type" and isinstance(value, dict):
        return "must be text, not a mapping; put text that holds ': ' or starts with '{' in quotes"
    if kind in _MESSAGES:
        return _MESSAGES[kind].format(**{**context, "input": quoted(value)})
    return error["msg"].removeprefix("Value error, ")


def problems_of(failure: ValidationError, source: str = "") -> list[Problem]:
    return [Problem(field_path(error["loc"]), _message(error), source) for error in failure.errors(include_url=False)]


def parsed(model: type[M], data: object, source: str = "") -> M:
    """`data` as that model, or an InputError that lists everything wrong with it."""
    try:
        return model.model_validate(data)
    except ValidationError as failure:
        raise InputError(problems_of(failure, source)) from None
