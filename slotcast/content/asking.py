"""Asking the model until its answer is fit to use, within a deadline and the owner's budget.

Before a process first uses OPENROUTER_API_URL for an owner other than `default`, it asks for /v1/models there (/v1/key,
if the address ends in /api) with a made-up key. Unless the answer is 401 or 403, that owner's run fails, and neither
their key nor their prompt is sent.
"""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from sqlalchemy import insert

from slotcast.content.answers import Declined, Schema, Unfit, object_schema, outline, read_answer
from slotcast.content.work import Work
from slotcast.context import Context
from slotcast.providers.openrouter import Answer, Message, OpenRouter, image_part
from slotcast.providers.service import words
from slotcast.store.spend import require_budget
from slotcast.store.tables import DEFAULT_OWNER, model_calls
from slotcast.support import clock
from slotcast.support.errors import TransientError
from slotcast.support.settings import MODEL_KEY

T = TypeVar("T")

DEFAULT_MODEL = "openai/gpt-6-luna"
FALLBACKS = ("google/gemini-3.5-flash-lite", "anthropic/claude-haiku-5.5")  # one vendor's fault must cost no post
TRIES = 3
DEADLINE_SECONDS = 240.0  # for all the tries together
FIRST_MAX_TOKENS = 3_000  # thinking counts too; doubled after an answer that was cut off
STOPS = {"length": "the answer was cut off", "content_filter": "the provider's content filter stopped the answer"}


def models_to_try(chosen: str | None) -> tuple[str, ...]:
    """A model that the user chose is never replaced."""
    return (chosen,) if chosen else (DEFAULT_MODEL, *FALLBACKS)


def model_for(ctx: Context) -> OpenRouter:
    """The owner's client. The operator's server is open to other owners only if it checks their keys."""
    key = (ctx.key(MODEL_KEY) or "") if ctx.has_own_model else ctx.require_key(MODEL_KEY)
    client = OpenRouter(key, ctx.settings.openrouter_api_url)
    if ctx.settings.openrouter_api_url and ctx.owner != DEFAULT_OWNER:
        client.require_keys_checked()
    return client


def require_model(ctx: Context) -> OpenRouter:
    """The client, if the month's budget is not spent."""
    ctx.db.call(require_budget, ctx.owner, clock.now())
    return model_for(ctx)


def ask(
    work: Work,
    question: str,
    fields: Mapping[str, Schema],
    accept: Callable[[dict[str, Any]], T],
    *,
    system: str | None = None,
    image: bytes | None = None,
) -> T:
    """What `accept` makes of the first answer that has these fields and that it does not raise `Unfit` on."""

    def opening(note: str = "") -> list[Message]:
        text = f"{question}\n\n{outline(fields)}{note}"
        asked = {"role": "user", "content": [{"type": "text", "text": text}, image_part(image)] if image else text}
        return [{"role": "system", "content": system}, asked] if system else [asked]

    model, *fallbacks = models_to_try(work.automation.content.model)
    messages, max_tokens, reason = opening(), FIRST_MAX_TOKENS, ""
    give_up = time.monotonic() + DEADLINE_SECONDS
    for attempt in range(1, TRIES + 1):
        if (seconds := give_up - time.monotonic()) <= 0:
            break
        client, schema = require_model(work.ctx), object_schema(fields)
        answer = client.complete(
            model, messages, fallbacks=fallbacks, schema=schema, max_tokens=max_tokens, deadline_seconds=seconds
        )
        _record(work, answer)
        if answer.finish_reason == "length":
            max_tokens *= 2
        if reason := _stopped(answer):
            continue
        try:
            return accept(read_answer(answer.text, fields))
        except Declined as declined:
            reason = _declined(words(str(declined)))
        except Unfit as unfit:
            reason, faults = str(unfit), "".join(f"\n- {fault}" for fault in unfit.faults)
            if attempt == 1:
                mend = f"That cannot be used:{faults}\nRewrite what is at fault, and send the whole object again."
                messages += [{"role": "assistant", "content": answer.text}, {"role": "user", "content": mend}]
            else:  # a small model that sees its own answer tends to copy it
                messages = opening(f"\n\nAn earlier answer was refused, so avoid this:{faults}")
    raise TransientError(
        f"{model} gave no usable answer: {reason[:600]}. "
        "If this repeats, set content.model to a stronger model, or loosen the settings that it breaks."
    )


def _stopped(answer: Answer) -> str:
    """Why the answer is not worth reading; empty if it is."""
    if answer.refusal:
        return _declined(answer.refusal)
    return STOPS.get(answer.finish_reason) or ("" if answer.text.strip() else "the answer was empty")


def _declined(why: str) -> str:
    return f"it declined ({why or 'no reason given'})"


def _record(work: Work, answer: Answer) -> None:
    """Outside the run's transaction: the money is spent even if the run has been taken away."""
    used = {"prompt_tokens": answer.prompt_tokens, "completion_tokens": answer.completion_tokens, "cost": answer.cost}
    call = {"owner_id": work.ctx.owner, "run_id": work.run_id, "at": clock.now(), "model": str(answer.model)[:200]}
    with work.ctx.db.connect() as conn:
        conn.execute(insert(model_calls).inline(), call | used)
