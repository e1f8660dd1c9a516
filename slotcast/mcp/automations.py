"""Tools for automations: learn their form, read, check, preview and save them."""

import re
from typing import Any, Self

from pydantic import Field, model_validator

from slotcast.actions import automation_list, automations, media, outputs, preview
from slotcast.actions.idempotency import keyed
from slotcast.context import Context, Role
from slotcast.mcp.answers import PAGE, Page, Pictures
from slotcast.mcp.tool import Keyed, Name, Paged, lean, tool
from slotcast.schemas.automation import Automation
from slotcast.schemas.base import Model, refuse
from slotcast.schemas.json_schema import json_schema
from slotcast.schemas.views import Notes
from slotcast.support.errors import ConflictError, InputError, NotFoundError, Problem
from slotcast.views import calendar

SLIDE_WIDTH = 432  # about 450 tokens a slide
MOST_SLIDES = 20
NEXT_SLOTS = 5
EXAMPLE = {
    "id": "sleep-tips",
    "kind": "slideshow",
    "accounts": ["tiktok:@acme"],
    "schedule": {"timezone": "Europe/Rome", "posting_times": [{"time": "09:00"}]},
    "content": {
        "scripts": [{"slides": ["Three ways to sleep better", "Dim the lights"], "caption": "Try one tonight"}]
    },
}


class Part(Model):
    key: Name | None = None
    """A top-level key to describe in full, such as content, schedule or look."""


@tool(Role.VIEWER, "reads")
def get_automation_schema(_ctx: Context, given: Part) -> dict[str, Any]:
    """Learn how to write an automation: a schedule, accounts and a source of content, which makes a post for each slot.

    With no `key`, it gives an example and the JSON Schema of the top level. Ask for a key to get what its `$ref` names.
    """
    schema = lean(json_schema())
    models, keys = schema.pop("$defs"), schema["properties"]
    if given.key is None:
        return {"example": EXAMPLE, "schema": schema}
    if given.key not in keys:
        raise InputError([Problem("key", f"must be one of {', '.join(keys)}")])
    part = keys[given.key] | {"$defs": {}}
    while missing := set(re.findall(r"#/\$defs/(\w+)", str(part))) - part["$defs"].keys():
        part["$defs"] |= {name: models[name] for name in sorted(missing)}
    return {"schema": part}


class Which(Paged):
    id: Name | None = None
    """One automation, to read its settings."""


@tool(Role.VIEWER, "reads")
def get_automations(ctx: Context, given: Which) -> object:
    """List the automations and queues, with their next slots and obstacles, or read one's settings and `version`."""
    if given.id is None:
        return Page(automation_list.cards(ctx, PAGE + 1, given.offset), given.offset)
    stored = automations.get(ctx, given.id)
    settings = automations.as_shown(ctx, stored.automation).model_dump(mode="json", exclude_defaults=True)
    return {"automation": settings, "version": stored.version, "live": stored.live}


class Written(Model):
    automation: dict[str, Any]
    """As get_automation_schema describes it. For one that exists, give its `id` and only the keys that change: a list
    replaces the whole list, and null takes a key back."""


@tool(Role.WRITER, "reads")
def validate_automation(ctx: Context, given: Written) -> dict[str, Any]:
    """Check an automation, or a change to one, and save nothing. It gives every problem, or else the next slots."""
    automation = _read(ctx, given.automation)
    said = Notes.of(f"{automation.id} is valid.", *automations.validate(ctx, [automation]))
    return said.model_dump() | {"next_slots": calendar.upcoming(automation, NEXT_SLOTS)}


class ToSave(Written, Keyed):
    version: int = Field(default=0, ge=0)
    """To change one that exists, its `version` from get_automations. Leave it out for a new one."""


@tool(Role.WRITER, "changes")
def save_automation(ctx: Context, given: ToSave) -> dict[str, Any]:
    """Save a new automation, or change one. It posts only if the answer says `live`.

    A writer can save only one that is paused, which a person then switches on.
    """
    automation = _read(ctx, given.automation) if given.version else automations.read(ctx, given.automation)
    saved = automations.save(keyed(ctx, given.idempotency_key), automation, given.version)
    stored = automations.get(ctx, saved.id)
    return {"id": stored.id, "version": stored.version, "live": stored.live} | Notes(notes=saved.notes).model_dump()


class Shown(Model):
    post_id: Name | None = None
    """A post, to see its slides or pictures as they will go out."""
    automation: dict[str, Any] | None = None
    """In place of `post_id`: an automation as for validate_automation. {"id": "..."} alone shows a saved one."""

    @model_validator(mode="after")
    def _one(self) -> Self:
        refuse([(("post_id",), "give either this or `automation`")] * (bool(self.post_id) == bool(self.automation)))
        return self


@tool(Role.VIEWER, "reads")
def preview_slides(ctx: Context, given: Shown) -> Pictures:
    """See slides as images: a post's own, or an automation's first script in its look. Nothing is saved or used up.

    No model is called, so an automation that has no scripts is shown with stand-in words.
    """
    if given.post_id:
        run = outputs.show(ctx, given.post_id)
        keys = next(iter(run.slide_files.values()), [])
        jpegs, count = [media.read(ctx, key, SLIDE_WIDTH) for key in keys[:MOST_SLIDES]], len(keys)
    else:
        automation = _read(ctx, given.automation or {})
        jpegs = preview.sample_slides(ctx, automation, SLIDE_WIDTH) if automation.kind == "slideshow" else []
        count = len(jpegs)
    if not jpegs:
        raise ConflictError("It has no slides to show now. Call get_post or get_automations to read its words.")
    return Pictures(jpegs[:MOST_SLIDES], {"slides": count, "shown": min(count, MOST_SLIDES)})


def _read(ctx: Context, written: dict[str, Any]) -> Automation:
    """An assistant cannot repeat hundreds of scripts, so it sends only what differs from the saved automation."""
    try:
        saved = automations.get(ctx, str(written.get("id"))).automation
    except NotFoundError:
        return automations.read(ctx, written)
    return automations.read(ctx, _patched(saved.model_dump(mode="json"), written))


def _patched(old: object, changes: object) -> object:
    if not (isinstance(old, dict) and isinstance(changes, dict)):
        return changes
    new = {key: _patched(old.get(key), value) for key, value in changes.items() if value is not None}
    return {key: value for key, value in old.items() if key not in changes} | new
