"""The base of every model that users fill in."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from typing import Any, ClassVar, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    ModelWrapValidatorHandler,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import InitErrorDetails, PydanticCustomError

Location = tuple[str | int, ...]
Fault = tuple[Location, str]

_MAX_KEYS = 100
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def quoted(value: object) -> str:
    """A user's value for a message: escaped, and short whatever was sent."""
    if isinstance(value, list | dict):
        return "a list" if isinstance(value, list) else "a mapping"
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def closest(word: object, choices: Iterable[str]) -> str | None:
    """The choice that `word` is probably a misspelling of."""
    by_lower = {choice.lower(): choice for choice in choices}
    matches = get_close_matches(str(word)[:80].lower(), by_lower, n=1, cutoff=0.65)
    return by_lower[matches[0]] if matches else None


def refuse(faults: Iterable[Fault]) -> None:
    """From a validator, report any number of faults, each at its own place below the value being checked."""
    errors = [InitErrorDetails(type=PydanticCustomError("refused", text), loc=at, input=None) for at, text in faults]
    if errors:
        raise ValidationError.from_exception_data("input", errors)


def _unprintable(value: object, at: Location = ()) -> Iterator[Fault]:
    if isinstance(value, str):
        if found := _UNPRINTABLE.search(value):
            yield at, f"holds the control or invalid character U+{ord(found[0]):04X}; remove it"
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _unprintable(item, (*at, index))
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _unprintable(item, (*at, key))


class Model(BaseModel):
    """Immutable, closed to unknown keys, and described by its field docstrings."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)

    key_advice: ClassVar[dict[str, str]] = {}
    """What to say to keys that people try and that no spelling check would place."""

    @field_validator("*")
    @classmethod
    def _printable(cls, value: object) -> object:
        refuse(_unprintable(value))
        return value

    @model_validator(mode="wrap")
    @classmethod
    def _explain_unknown_keys(cls, data: Any, handler: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(data, dict) and len(data) > _MAX_KEYS:
            raise ValueError(f"has {len(data):,} keys; the keys here are {', '.join(cls.model_fields)}")
        try:
            return handler(data)
        except ValidationError as failure:
            errors = []
            for error in failure.errors(include_url=False):
                own_key = error["type"] == "extra_forbidden" and len(error["loc"]) == 1
                message = cls._unknown_key(str(error["loc"][0])) if own_key else error["msg"]
                kind = PydanticCustomError(error["type"], message, error.get("ctx"))
                errors.append(InitErrorDetails(type=kind, loc=error["loc"], input=error["input"]))
            raise ValidationError.from_exception_data(failure.title, errors) from None

    @classmethod
    def _unknown_key(cls, key: str) -> str:
        if advice := cls.key_advice.get(key):
            return f"unknown key; {advice}"
        if likely := closest(key, cls.model_fields):
            return f"unknown key; did you mean '{likely}'?"
        return f"unknown key; the keys here are {', '.join(cls.model_fields)}"
