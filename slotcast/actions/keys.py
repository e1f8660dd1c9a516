"""Storing, listing and removing an owner's credentials. No action returns a secret."""

import re
from difflib import get_close_matches
from typing import Literal

from pydantic import Field
from sqlalchemy import select

from slotcast.accounts import postfast_key
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.mend_signs import check_key
from slotcast.lifecycle.mending import restart_mended
from slotcast.notify import channels
from slotcast.providers.errors import BadKey
from slotcast.providers.networks import APP_KEYS
from slotcast.runs import causes
from slotcast.schemas.views import Advised, Notes, Sentence, Time
from slotcast.store import automations, tables, vault
from slotcast.store.keyring import KeyringError
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, NotFoundError, Problem, SlotcastError
from slotcast.support.reasons import Code
from slotcast.support.settings import (
    BOT_TOKEN,
    CHAT_ID,
    DEEPL_KEY,
    MODEL_KEY,
    OWNER_KEYS,
    POSTFAST_KEY,
    RENDI_KEY,
    checked_key,
    hide,
    is_secret,
)

NAMES = (*OWNER_KEYS, *APP_KEYS)
LONGEST = 4096
CHECKED = (MODEL_KEY, DEEPL_KEY, RENDI_KEY)
READABLE = ("_ID", "_TO", "_FROM")  # how the names of values that are no secret end
FORMS = {
    BOT_TOKEN: (r"[0-9]+:[\w-]+", "digits, a colon, then letters and digits, as @BotFather gave it"),
    CHAT_ID: (r"-?[0-9]+|@\w+", "a number such as -1001234567890, or a public channel's @name"),
}


class KeyState(Advised):
    name: str
    source: Literal["stored", "environment", "not set"]
    updated_at: Time | None = None
    key_id: str | None = None
    fault: Sentence | None = Field(default=None, description="Why a stored one cannot be opened")
    refusal: Sentence | None = Field(default=None, description="Why its service has refused it")
    value: str | None = Field(default=None, description="Only what is no secret: an address, an id or a mail server")


def known_name(written: str) -> str:
    name = written.strip().upper().replace("-", "_")
    if name not in NAMES:  # never echoed, since it may be the value, pasted in the wrong place
        likely = get_close_matches(name[:50], NAMES, 1)
        fix = f"did you mean {likely[0]}?" if likely else f"use one of {', '.join(NAMES)}"
        raise InputError([Problem("name", f"is not a key that Slotcast uses; {fix}")])
    return name


@needs(Role.ADMIN)
def set_key(ctx: Context, written: str, value: str) -> Notes:
    name, value = known_name(written), value.strip()
    if not 0 < len(value) <= LONGEST or not value.isprintable():
        raise InputError([Problem(name, f"must be one line of 1 to {LONGEST:,} characters")])
    if name in FORMS and not re.fullmatch(FORMS[name][0], value, re.ASCII):
        raise InputError([Problem(name, f"must be {FORMS[name][1]}")])
    try:
        hide(name, checked_key(value) if is_secret(name) else value)
    except ValueError as error:
        raise InputError([Problem(name, str(error))]) from None
    channels.refuse_if_wrong(ctx, name, value)
    if name == POSTFAST_KEY:
        postfast_key.refuse_if_wrong(ctx, value)
    checked = _checked(ctx, name, value) if name in CHECKED else []
    with ctx.db.transaction() as conn:
        automations.lock_owner(conn, ctx.owner)
        vault.put(conn, ctx.keyring, ctx.owner, name, value)
    stored = f"Stored {name}." + (" It is used instead of the environment's." if ctx.environment_key(name) else "")
    return Notes.of(stored, *checked, *_after_change(ctx, name))


def _checked(ctx: Context, name: str, value: str) -> list[str]:
    """A key that cannot be checked just now is let through, since an outage must not stop a repair."""
    if name == MODEL_KEY and ctx.settings.openrouter_api_url and ctx.owner != tables.DEFAULT_OWNER:
        return []  # other owners must not be able to try keys on the operator's own server
    try:
        check_key(ctx, name, value)
    except BadKey:
        raise InputError([Problem(name, "the service refused it, so it was not stored. Copy it again")]) from None
    except SlotcastError as error:
        return [f"It could not be confirmed. {error}"]
    return ["The service accepts it."]


@needs(Role.ADMIN)
def remove_key(ctx: Context, written: str) -> Notes:
    name = known_name(written)
    with ctx.db.connect() as conn:
        if not vault.remove(conn, ctx.owner, name):
            raise NotFoundError(Note(f"No {name} is stored.", Step.KEYS()))
    removed = f"Removed {name}." + (" The environment's is used again." if ctx.environment_key(name) else "")
    return Notes.of(removed, *_after_change(ctx, name))


def _after_change(ctx: Context, name: str) -> list[str]:
    if name == POSTFAST_KEY:  # a key brings its workspace's accounts with it
        notes = postfast_key.after_change(ctx) + restart_mended(ctx, Code.ACCOUNT_DOWN)
    else:
        notes = channels.after_change(ctx, name)
    return notes + restart_mended(ctx, Code.NO_KEY, Code.KEY_REFUSED, Code.NO_CREDIT, target=name)


@needs(Role.ADMIN)
def list_keys(ctx: Context) -> list[KeyState]:
    states = {
        name: KeyState(name=name, source="environment" if ctx.environment_key(name) else "not set") for name in NAMES
    }
    mine = select(tables.vault).where(tables.vault.c.owner_id == ctx.owner, tables.vault.c.name.in_(NAMES))
    with ctx.db.connect() as conn:
        for row in conn.execute(mine).all():
            states[row.name] = KeyState(name=row.name, source="stored", updated_at=row.updated_at, key_id=row.key_id)
            try:
                ctx.keyring.open(ctx.owner, row.name, row.key_id, row.sealed)
            except KeyringError as error:
                states[row.name].fault = str(error)
        refusals = causes.refusals(conn, ctx.owner)
    for name, state in states.items():
        if state.source != "not set" and not state.fault:
            state.refusal, state.value = refusals.get(name), _readable(ctx, name)
    return list(states.values())


def _readable(ctx: Context, name: str) -> str | None:
    if name.endswith(READABLE):
        return ctx.key(name)
    # Only the server, since some services take a token as the user's name too.
    server = name == "SMTP_URL" and re.fullmatch(r"(smtps?://)(?:.*@)?([\w.-]+(?::\d+)?)/?", ctx.key(name) or "")
    return "".join(server.groups()) if server else None


@needs(Role.ADMIN)
def rotate(ctx: Context) -> Notes:
    """All owners' values, or none."""
    with ctx.db.transaction() as conn:
        count = vault.rotate(conn, ctx.keyring)
    return Notes.of(f"Encrypted {count:,} stored values again. All are now under {ctx.keyring.active()[0]}.")
