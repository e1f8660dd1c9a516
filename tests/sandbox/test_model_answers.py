import json
import random

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from slotcast.providers.openrouter import image_part
from slotcast.sandbox.writer import Writer
from slotcast.support.errors import PermanentError
from tests.providers.support import ask, openrouter, picture, strict


@given(st.integers(1, 40), st.integers(0, 20), st.integers(0, 8), st.integers(0, 1000))
def test_made_up_answers_fit_their_schema(fewest, spread, count, seed):
    line, described = {"type": "string"}, f"Each {fewest} to {fewest + spread} words."
    schema = strict(
        lines={"type": "array", "items": line, "minItems": count, "maxItems": count, "description": described},
        pick=strict(kind={"type": "string", "enum": ["a", "b"]}, sure={"type": "boolean"}),
        tags={"type": "array", "items": line, "maxItems": 5},
    )
    answer = Writer(random.Random(seed)).write(schema)
    jsonschema.Draft202012Validator(schema).validate(answer)
    assert all(fewest <= len(line.split()) <= fewest + spread for line in answer["lines"])


def test_answers_vary(sandbox):
    assert len({ask(openrouter(sandbox)).text for _ in range(30)}) == 30


def test_canned_answers_come_first_then_the_callable(sandbox):
    sandbox.openrouter.answers.extend(["```json", {"hook": "Canned"}])
    sandbox.openrouter.respond = lambda request: request["model"]
    texts = [ask(openrouter(sandbox)).text for _ in range(3)]
    assert texts == ["```json", json.dumps({"hook": "Canned"}), "acme/model"]


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"schema": strict(slide={"type": "object", "properties": {}})}, "additionalProperties"),
        ({"schema": strict(hook={"type": "string"}) | {"required": []}}, "required"),
        ({"schema": strict(hook={"type": "string", "pattern": "a+"})}, "pattern"),
        ({"schema": strict(hook={"anyOf": []})}, "writes only"),
        ({"messages": [{"role": "user", "content": "Hi", "temperature": 1}]}, "temperature"),
        ({"messages": [{"role": "user", "content": [image_part(picture())]}]}, "text part"),
    ],
)
def test_loose_requests_are_refused(sandbox, changes, named):
    with pytest.raises(PermanentError, match=named):
        ask(openrouter(sandbox), **changes)
