"""A stand-in for OpenRouter. Without `/api` it is a local server such as Ollama, and with `/openai` OpenAI's own."""

import base64
import json
import random
import re
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from slotcast.sandbox.platforms import examine
from slotcast.sandbox.wire import Reply, Request, Route, fields, only, require, retry_header
from slotcast.sandbox.writer import Writer

CHARACTERS_PER_TOKEN = 4
TOKENS_PER_IMAGE = 800
MODELS = {  # with the day on which each is shut down
    "openai/gpt-6-luna": None,
    "google/gemini-3.5-flash-lite": None,
    "anthropic/claude-haiku-5.5": None,
    "openai/gpt-4.1-mini": "2027-01-14",
}
OWN_KEY_FEE = 0.05
KEYWORDS = {
    "object": ("properties", "required", "additionalProperties"),
    "array": ("items", "minItems", "maxItems"),
    "string": ("enum",),
    "boolean": (),
}


@dataclass
class Completion:
    """A canned answer with a finish reason, such as `Completion('{"hook": "Fi', "length")`."""

    text: str | None
    finish_reason: str = "stop"
    refusal: str | None = None


class OpenRouterSandbox:
    """An answer is the next in `answers`, else what `respond(request)` returns, else made up from the schema.

    A canned answer is text, a Completion, or any other value, which is sent as JSON. Made-up JSON obeys item counts,
    choices, and "N to M words" in a description, and every boolean in it is false. A schema is refused if it has
    optional or extra properties, or anything but objects, lists, strings and booleans.

    Read `requests` and `spent`. Set `delay`, `prices`, `credit`, `reserved`, `own_provider_key`, `models` (with their
    last days) and `retired`. `local_url` acts like Ollama, and `openai_url` like OpenAI's server. The routes under
    `openrouter.` are `complete`, `key`, `catalogue` and `models`.
    """

    def __init__(self, root: str, closing: threading.Event) -> None:
        self.url = f"{root}/openrouter/api/v1"
        self.local_url = f"{root}/openrouter"
        self.openai_url = f"{root}/openrouter/openai/v1"
        self.key = "sk-or-v1-sandbox-openrouter-key"
        self.answers: deque[Any] = deque()
        self.respond: Callable[[dict[str, Any]], Any] | None = None
        self.requests: list[dict[str, Any]] = []  # the bodies that were accepted
        self.delay = 0.0
        self.prices = (0.40, 1.60)  # dollars for a million tokens, in and out
        self.credit: float | None = None  # None: no limit
        self.spent = 0.0
        self.reserved = 0.0  # of the credit, by calls under way
        self.own_provider_key = False
        self.models: dict[str, str | None] = dict(MODELS)
        self.retired: set[str] = set()
        self._closing = closing
        self._lock = threading.Lock()

    def routes(self) -> list[Route]:
        return [
            Route("openrouter.complete", "POST", "/openrouter(/api|/openai|)/v1/chat/completions", self._complete),
            Route("openrouter.key", "GET", "/openrouter/api/v1/key", self._key),
            Route("openrouter.catalogue", "GET", "/openrouter/api/v1/models", self._catalogue),
            Route("openrouter.models", "GET", "/openrouter/v1/models", lambda request: Reply({"data": []})),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        return Reply({"error": {"code": status, "message": message}}, status, retry_header(retry_after))

    def _authorize(self, request: Request) -> None:
        require(request.headers.get("authorization") == f"Bearer {self.key}", "No auth credentials found", 401)

    def _key(self, request: Request) -> Reply:
        self._authorize(request)
        left = None if self.credit is None else max(self.credit - self.spent, 0)
        return Reply({"data": {"limit_remaining": left, "usage": self.spent}})

    def _catalogue(self, request: Request) -> Reply:
        served = {name: day for name, day in self.models.items() if name not in self.retired}
        return Reply({"data": [{"id": name, "expiration_date": day} for name, day in served.items()]})

    def _bill(self, price: float) -> dict[str, Any]:
        cost = price * OWN_KEY_FEE if self.own_provider_key else price
        with self._lock:
            self.spent += cost
        return {"cost": cost, "is_byok": self.own_provider_key, "cost_details": {"upstream_inference_cost": price}}

    def _complete(self, request: Request) -> Reply:
        hosted, openai = request.parts == ("/api",), request.parts == ("/openai",)
        if openai and "max_tokens" in request.json:
            refusal = {"code": "unsupported_parameter", "param": "max_tokens", "message": "Use max_completion_tokens."}
            return Reply({"error": refusal}, 400)
        limit = "max_completion_tokens" if openai else "max_tokens"
        required = {"model": str, "messages": list, limit: int, "response_format": dict}
        if hosted:
            self._authorize(request)
            require(self.credit is None or self.spent < self.credit, "Insufficient credits", 402)
            if self.credit is not None and self.spent + self.reserved >= self.credit:
                refusal = {"message": "Retry once the calls in flight have settled."}
                cause = {"code": 402, "metadata": {"reason": "in_flight_budget_exhausted"}}
                return Reply({"error": refusal | cause}, 402, retry_header(120))
        body = fields(
            request.json, required | ({"provider": dict} if hosted else {}), {"models": list} if hosted else {}
        )
        require(body["model"] and body["messages"] and body[limit] > 0, "model, messages or max_tokens is empty")
        model = next((name for name in (body["model"], *body.get("models", ())) if name not in self.retired), None)
        require(model, f"No endpoints found for {body['model']}.", 404)
        tokens_in = sum(map(_tokens, body["messages"]))
        answer = self._answer(body, _schema(body["response_format"]))
        self._closing.wait(self.delay)
        room = body[limit] * CHARACTERS_PER_TOKEN
        if answer.text and len(answer.text) > room:
            answer = Completion(answer.text[:room], "length")
        tokens_out = len(answer.text or "") // CHARACTERS_PER_TOKEN
        usage: dict[str, Any] = {"prompt_tokens": tokens_in, "completion_tokens": tokens_out}
        if hosted:
            usage |= self._bill((tokens_in * self.prices[0] + tokens_out * self.prices[1]) / 1e6)
        message = {"role": "assistant", "content": answer.text, "refusal": answer.refusal}
        choice = {"finish_reason": answer.finish_reason, "message": message}
        return Reply({"id": f"gen-{request.number}", "model": model, "choices": [choice], "usage": usage})

    def _answer(self, body: dict[str, Any], schema: dict[str, Any]) -> Completion:
        with self._lock:
            self.requests.append(body)
            dice = random.Random(len(self.requests))
            answer = self.answers.popleft() if self.answers else None
        if answer is None and self.respond:
            answer = self.respond(body)
        if answer is None:
            answer = Writer(dice).write(schema)
        if isinstance(answer, Completion):
            return answer
        return Completion(answer if isinstance(answer, str) else json.dumps(answer, ensure_ascii=False))


def _tokens(message: object) -> int:
    """Checks a message while counting it."""
    parted = isinstance(message, dict) and isinstance(message.get("content"), list)
    given = fields(message, {"role": str, "content": list if parted else str})
    require(given["role"] in ("system", "user", "assistant"), "unknown role")
    require(given["content"], "a message is empty")
    parts = given["content"] if parted else [{"type": "text", "text": given["content"]}]
    tokens = 0
    for part in parts:
        if isinstance(part, dict) and part.get("type") == "image_url":
            require(tokens, "the text part comes before any image")
            url = fields(fields(part, {"type": str, "image_url": dict})["image_url"], {"url": str})["url"]
            data = re.fullmatch(r"data:(image/\w+);base64,([A-Za-z0-9+/]+=*)", url)
            readable = data and len(data[2]) % 4 == 0 and examine(base64.b64decode(data[2]), data[1]).format
            require(readable, "an image must be a data URL of the type that it names")
            tokens += TOKENS_PER_IMAGE
        else:
            tokens += 1 + len(fields(part, {"type": str, "text": str})["text"]) // CHARACTERS_PER_TOKEN
    return tokens


def _schema(response_format: object) -> dict[str, Any]:
    given = fields(response_format, {"type": str, "json_schema": dict})
    shape = fields(given["json_schema"], {"name": str, "strict": bool, "schema": dict})
    require(given["type"] == "json_schema" and shape["strict"], "response_format must be a strict json_schema")
    require(re.fullmatch(r"[A-Za-z0-9_-]{1,64}", shape["name"]), "the schema's name takes letters, digits, _ and -")
    require(shape["schema"].get("type") == "object", "the schema's root must be an object")
    _check_strict(shape["schema"])
    return dict(shape["schema"])


def _check_strict(schema: dict[str, Any]) -> None:
    require(schema.get("type") in KEYWORDS, f"the sandbox writes only {', '.join(KEYWORDS)}")
    only(schema, ("type", "description", *KEYWORDS[schema["type"]]))
    if schema["type"] == "object":
        require(schema.get("additionalProperties") is False, "every object needs additionalProperties: false")
        require("properties" in schema, "every object needs properties")
        require(set(schema.get("required", ())) == set(schema["properties"]), "every property must be required")
        for part in schema["properties"].values():
            _check_strict(part)
    elif schema["type"] == "array":
        _check_strict(schema.get("items", {}))
