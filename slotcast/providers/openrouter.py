"""Structured answers from OpenRouter, or from any server that speaks its protocol, such as Ollama."""

import base64
import random
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import cache
from typing import Any

import httpx

from slotcast.providers.errors import RateLimited
from slotcast.providers.service import (
    DEFAULT_WAIT,
    Service,
    expect,
    json_request,
    retry_after,
    throttle_for,
    wait_in,
    words,
)
from slotcast.support.errors import PermanentError, SlotcastError, TransientError
from slotcast.support.settings import MODEL_KEY

SERVICE = Service("OpenRouter", MODEL_KEY, "OPENROUTER_API_URL")
CHECK_TIMEOUT = 20.0
MADE_UP_KEY = "slotcast-checks-that-this-key-is-refused"
OUT_OF_CREDIT = "OpenRouter has no credit left for OPENROUTER_API_KEY. Add credit or raise the key's limit."
CREDIT_RESERVED = "Calls under way have reserved all the OpenRouter credit that is left. If this repeats, add credit."

Message = Mapping[str, Any]


@dataclass(frozen=True)
class Answer:
    text: str  # unchecked: it may be empty, cut off (`finish_reason` "length") or no JSON at all
    finish_reason: str
    refusal: str  # the model's reason, where the server reports that it declined
    model: str
    prompt_tokens: int
    completion_tokens: int
    cost: float  # US dollars; 0 from a server that names none


@dataclass(frozen=True)
class Catalogue:
    """The models that a server lists."""

    last_days: Mapping[str, date | None]  # by name, in lower case
    complete: bool  # a local server also answers to names that it does not list

    def lacks(self, model: str) -> bool:
        return self.complete and not model.startswith("@") and self._listed_as(model) is None  # "@" names a preset

    def last_day(self, model: str) -> date | None:
        return self.last_days.get(self._listed_as(model) or "")

    def _listed_as(self, model: str) -> str | None:
        """An ending such as `:nitro` only steers the routing, but `:free` is a model of its own."""
        name = model.lower().partition("@")[0]
        names = [name] if name.endswith(":free") else [name, name.partition(":")[0]]
        return next((each for each in names if each in self.last_days), None)


class _MaxTokensRefused(PermanentError):
    """OpenAI's own server wants `max_completion_tokens`, which some local servers would ignore."""


class OpenRouter:
    def __init__(self, key: str, url: str | None = None) -> None:
        base = SERVICE.checked_url(url or "https://openrouter.ai/api").removesuffix("/v1")
        self._url = f"{base}/v1"
        self._is_openrouter = base.endswith("/api")
        self._headers = _bearer(SERVICE.checked_key(key)) if key.strip() else {}
        self._key_path = "/key" if self._is_openrouter else "/models"

    def complete(
        self,
        model: str,
        messages: Sequence[Message],
        *,
        fallbacks: Sequence[str] = (),
        schema: Mapping[str, Any],
        max_tokens: int,
        deadline_seconds: float,
    ) -> Answer:
        """Every object in `schema` must require all its properties and allow no others.

        A local server holds the model to the schema without showing it, so describe the fields in `messages` too.
        Only OpenRouter knows `fallbacks`: it tries them in order when `model` fails.
        """
        shape = {"name": "answer", "strict": True, "schema": schema}
        body = {
            "model": model,
            "messages": list(messages),
            "max_tokens": max_tokens,
            "response_format": {"type": "json_schema", "json_schema": shape},
        }
        if self._is_openrouter:
            body["provider"] = {"require_parameters": True}  # or a provider may ignore the schema
            if fallbacks:
                body["models"] = list(fallbacks)
        try:
            reply = self._call("POST", "/chat/completions", deadline_seconds, body)
        except _MaxTokensRefused:
            body["max_completion_tokens"] = body.pop("max_tokens")
            reply = self._call("POST", "/chat/completions", deadline_seconds, body)
        with SERVICE.reading():
            choice, usage = reply["choices"][0], reply.get("usage") or {}
            if choice.get("error") or choice.get("finish_reason") == "error":
                raise _failure(200, choice.get("error"), None)
            text = choice["message"].get("content")
            return Answer(
                text=expect(str, text) if text else "",
                finish_reason=words(choice.get("finish_reason")),
                refusal=words(choice["message"].get("refusal")),
                model=reply.get("model") or model,
                prompt_tokens=int(usage.get("prompt_tokens") or 0),
                completion_tokens=int(usage.get("completion_tokens") or 0),
                cost=_cost(usage),
            )

    def catalogue(self) -> Catalogue:
        reply, last_days = self._call("GET", "/models", CHECK_TIMEOUT), {}
        with SERVICE.reading():
            for model in reply["data"]:
                ends = model.get("expiration_date") or model.get("shutdown_date")  # OpenRouter's word, and OpenAI's
                for name in filter(None, (model["id"], model.get("canonical_slug"))):
                    last_days[name.lower()] = date.fromisoformat(ends[:10]) if ends else None
        return Catalogue(last_days, complete=self._is_openrouter and bool(last_days))

    def check_key(self) -> None:
        """Raises unless the key works and its limit is not used up. Costs nothing."""
        reply = self._call("GET", self._key_path, CHECK_TIMEOUT)
        with SERVICE.reading():
            left = reply["data"].get("limit_remaining") if self._is_openrouter else None
            if left is not None and left <= 0:
                raise SERVICE.no_credit(OUT_OF_CREDIT)

    def require_keys_checked(self) -> None:
        """Raises if the server would answer whoever asks."""
        with throttle_for(self._url).turn(patience=CHECK_TIMEOUT / 10):  # a burst of wrong keys can get a host banned
            _require_refusal(self._url + self._key_path)

    def _call(self, method: str, path: str, seconds: float, body: object = None) -> dict[str, Any]:
        response = SERVICE.send(json_request(method, self._url + path, self._headers, body), seconds)
        with SERVICE.reading():
            if (error := _error_in(response)) or not response.is_success:
                raise _failure(response.status_code, error, retry_after(response))
            return expect(dict, response.json())


def image_part(jpeg: bytes) -> dict[str, Any]:
    """A picture for a message's `content` list, to go after the text part."""
    return {"type": "image_url", "image_url": {"url": f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"}}


def _cost(usage: Mapping[str, Any]) -> float:
    """With the user's own provider key, `cost` is only OpenRouter's fee, and the provider bills the rest."""
    upstream = usage.get("is_byok") and (usage.get("cost_details") or {}).get("upstream_inference_cost")
    return float(usage.get("cost") or 0) + float(upstream or 0)


def _bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


@cache  # only a refusal is remembered, so that a mended server needs no restart
def _require_refusal(url: str) -> None:
    response = SERVICE.send(json_request("GET", url, _bearer(MADE_UP_KEY)), CHECK_TIMEOUT)
    if response.is_server_error or response.status_code in (408, 429):
        raise SERVICE.refusal(response)
    if response.status_code not in (401, 403):
        raise PermanentError(
            "The model server at OPENROUTER_API_URL does not refuse a wrong key, so it serves the owner default alone. "
            "Ask the operator to put it behind a gateway that checks keys, or to unset OPENROUTER_API_URL."
        )


def _error_in(response: httpx.Response) -> object:
    with suppress(ValueError, AttributeError):
        return response.json().get("error")
    return None


def _failure(status: int, error: object, wait: float | None) -> SlotcastError:
    details, reason = error if isinstance(error, dict) else {}, words(error)
    if status < 300:  # the status line went out before the model failed, so the real one is in the body
        codes = (str(details.get(name)) for name in ("code", "http_status"))
        status = next((int(code) for code in codes if code.isdecimal() and 400 <= int(code) < 600), status)
    availability = details.get("availability") or {}
    wait = wait or wait_in(availability.get("retry_after"))
    if availability.get("retryable"):
        return SERVICE.rate_limited(wait or DEFAULT_WAIT) if wait or status == 429 else SERVICE.down(reason)
    if (details.get("code"), details.get("param")) == ("unsupported_parameter", "max_tokens"):
        return _MaxTokensRefused(reason)
    if status == 402 and "in_flight_budget_exhausted" in (details.get("metadata") or {}).values():
        return RateLimited(CREDIT_RESERVED, (wait or DEFAULT_WAIT) * random.uniform(1, 1.5))  # not all at once again
    if status == 402 or details.get("code") == "insufficient_quota":  # OpenAI's server says so with a 429
        return SERVICE.no_credit(OUT_OF_CREDIT)
    if status == 404 or availability.get("retryable") is False:
        return PermanentError(
            f"The model is not available ({reason or status}). Choose one that supports structured output, "
            "and check OPENROUTER_API_URL if it is set."
        )
    if status < 300:
        return TransientError(f"The model failed ({reason or 'no reason given'}). If this repeats, choose another.")
    return SERVICE.failure(status, reason, wait)
