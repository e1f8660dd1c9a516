"""Saved automations, and what an editor needs while one is still unsaved."""

import re
from base64 import b64encode
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Query, Response
from pydantic import Field, WithJsonSchema

from slotcast.actions import automation_list, automations, decisions, moving, outputs, preview, reopening
from slotcast.actions.automations import StaleError
from slotcast.actions.outputs import RunDetail
from slotcast.context import Context
from slotcast.lifecycle import plans
from slotcast.schemas.json_schema import json_schema
from slotcast.schemas.look import StyleName
from slotcast.schemas.views import Notes
from slotcast.schemas.zones import zone_names
from slotcast.support.errors import InputError, Problem
from slotcast.views import calendar
from slotcast.views.calendar import UpcomingSlot
from slotcast.web.api.shapes import AutomationToSave, Given, GivenAutomation, Moment, Page, Paged
from slotcast.web.deps import Keyed, Owner

router = APIRouter(tags=["automations"])

IfMatch = Annotated[str | None, Header(description="The ETag that you read. If it is stale, the answer is 412.")]


class Saved(Notes):
    automation: Annotated[dict[str, Any], WithJsonSchema({"type": "object", "description": "See /api/schema.json"})]
    version: int
    live: bool
    held: bool = Field(description="Paused by the switch, which only resume undoes")


class Several(Given):
    ids: list[str] = Field(min_length=1, max_length=10_000)


class Clone(Given):
    id: str


class Skip(Given):
    at: Moment | None = Field(default=None, description="The slot, before or after jitter. Left out: the next one")


class AccountsSlot(Skip):
    account: str = Field(default="", max_length=200, description="With `per_account`, only this account's post")


class Move(AccountsSlot):
    to: Moment


@router.get("/automations")
def list_automations(ctx: Owner, paging: Paged) -> Page[automation_list.Card]:
    """List the automations, each with its next slot, last result, obstacles and the scripts that are left."""
    return paging.of(partial(automation_list.cards, ctx))


@router.post("/automations", status_code=201)
def create_automation(ctx: Keyed, given: AutomationToSave, response: Response) -> Saved:
    """Create an automation."""
    return _saved(ctx, given.id, response, automations.save(ctx, given, 0).notes)


@router.post("/automations/pause")
def pause_automations(ctx: Owner, given: Several) -> Notes:
    """Pause several automations."""
    return automations.pause(ctx, given.ids)


@router.post("/automations/resume")
def resume_automations(ctx: Owner, given: Several) -> Notes:
    """Resume several automations."""
    return automations.resume(ctx, given.ids)


@router.get("/automations/{automation_id}")
def get_automation(ctx: Owner, automation_id: str, response: Response) -> Saved:
    """Read an automation. Its `ETag` is its version."""
    return _saved(ctx, automation_id, response, [])


@router.put("/automations/{automation_id}")
def replace_automation(
    ctx: Keyed,
    automation_id: str,
    given: AutomationToSave,
    response: Response,
    if_match: IfMatch = None,
) -> Saved:
    """Replace an automation. Send its `ETag` as `If-Match`, and a newer edit is never overwritten."""
    automations.get(ctx, automation_id)
    if given.id != automation_id:
        raise InputError([Problem("id", "cannot be changed; clone the automation to give it another")])
    version = _versions(given.id, if_match).get(given.id)
    return _saved(ctx, given.id, response, automations.save(ctx, given, version).notes)


@router.delete("/automations/{automation_id}")
def delete_automation(ctx: Owner, automation_id: str, if_match: IfMatch = None) -> Notes:
    """Delete an automation and withdraw what is scheduled. Its runs stay."""
    return automations.delete(ctx, [automation_id], _versions(automation_id, if_match))


@router.post("/automations/{automation_id}/clone", status_code=201)
def clone_automation(ctx: Keyed, automation_id: str, given: Clone, response: Response) -> Saved:
    """Make a paused copy under a new id."""
    return _saved(ctx, given.id, response, automations.clone(ctx, automation_id, given.id).notes)


@router.post("/automations/{automation_id}/pause")
def pause_automation(ctx: Owner, automation_id: str, response: Response) -> Saved:
    """Stop posting and withdraw what is scheduled. The automation is `held` until it is resumed."""
    return _saved(ctx, automation_id, response, automations.pause(ctx, [automation_id]).notes)


@router.post("/automations/{automation_id}/resume")
def resume_automation(ctx: Owner, automation_id: str, response: Response) -> Saved:
    """Make an automation live."""
    return _saved(ctx, automation_id, response, automations.resume(ctx, [automation_id]).notes)


class Drafts(RunDetail, Notes):
    other_drafts: list[RunDetail] = Field(description="With `per_account`, those of the accounts after the first")


@router.post("/automations/{automation_id}/generate", status_code=201)
def generate_now(ctx: Keyed, automation_id: str, account: str = "") -> Drafts:
    """Make a draft with no date, and answer when it is finished. With `per_account`, each account gets one, unless
    `account` names one."""
    made = outputs.generate_now(ctx, automation_id, account)
    first, *others = (outputs.show(ctx, id_) for id_ in outputs.drafts_with(ctx, made.id))
    return Drafts(**dict(first), other_drafts=others, notes=made.notes)


@router.post("/automations/{automation_id}/skip")
def skip_slot(ctx: Owner, automation_id: str, given: AccountsSlot | None = None) -> Notes:
    """Skip the next slot, or the one that `at` names by its time before or after jitter, for all accounts or one."""
    given = given or AccountsSlot()
    automations.get(ctx, automation_id, given.account)
    return decisions.skip(ctx, automation_id, given.at, given.account)


@router.post("/automations/{automation_id}/move")
def move_slot(ctx: Owner, automation_id: str, given: Move) -> Notes:
    """Give the next slot, or the one that `at` names, another time. It need not have a run yet."""
    return moving.move_slot(ctx, automation_id, given.at, given.to, given.account)


@router.post("/automations/{automation_id}/reopen")
def reopen_slot(ctx: Owner, automation_id: str, given: Skip | None = None) -> Notes:
    """Take back the skip of a slot, for all its accounts."""
    return reopening.reopen(ctx, automations.get(ctx, automation_id).id, given.at if given else None)


def _saved(ctx: Context, automation_id: str, response: Response, notes: list[str]) -> Saved:
    stored = automations.get(ctx, automation_id)
    response.headers["ETag"] = f'"{stored.version}"'
    spec = automations.as_shown(ctx, stored.automation).model_dump(mode="json")
    return Saved(automation=spec, version=stored.version, live=stored.live, held=stored.paused_by_command, notes=notes)


def _versions(automation_id: str, if_match: str | None) -> dict[str, int]:
    if if_match is None or if_match == "*":
        return {}
    # A proxy that compresses answers makes their tags weak.
    if not (tag := re.fullmatch(r'(?:W/)?"?([1-9][0-9]{0,9})"?', if_match)):
        raise StaleError("If-Match is not an ETag of this automation. Nothing was saved.")
    return {automation_id: int(tag[1])}


@router.post("/automations/{automation_id}/plan")
def plan_week(ctx: Owner, automation_id: str) -> plans.Plan:
    """A worker makes the next seven days of posts now, and each waits for approval. Repeating it adds nothing."""
    return plans.plan_week(ctx, automation_id)


SAMPLE_WIDTH = 270  # a quarter of a slide, which a JPEG decodes to directly


@router.get("/schema.json")
def automation_schema() -> dict[str, Any]:
    """The JSON Schema of an automation, with hints on which fields a form should put first."""
    return json_schema()


@router.get("/timezones")
def list_timezones() -> list[str]:
    """List the time zones that a schedule accepts."""
    return list(zone_names().values())


@router.post("/automations/validate")
def validate_automation(ctx: Owner, given: AutomationToSave) -> Notes:
    """Run every check of saving, and save nothing."""
    return Notes.of(f"{given.id} is valid.", *automations.validate(ctx, [given]))


@router.post("/automations/slots")
def upcoming_slots(
    ctx: Owner, given: GivenAutomation, count: Annotated[int, Query(ge=1, le=1000)] = 10
) -> list[UpcomingSlot]:
    """List the next slots of an automation that is not saved yet."""
    return calendar.upcoming(automations.with_members(ctx, [given])[0], count)


@router.post("/automations/sample", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def sample_slide(ctx: Owner, given: GivenAutomation) -> Response:
    """A first slide in this look. No model is called."""
    return Response(preview.sample_slide(ctx, given), media_type="image/jpeg")


@router.post("/automations/sample-slides")
def sample_slides(ctx: Owner, given: GivenAutomation) -> list[str]:
    """Every slide of the first script, or of stand-in words, as small JPEGs in base64. No model is called."""
    return [b64encode(jpeg).decode() for jpeg in preview.sample_slides(ctx, given, SAMPLE_WIDTH)]


@router.get("/style-sample", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def style_sample(style: StyleName) -> Response:
    """A small picture of a text style."""
    return Response(
        preview.style_sample(style), headers={"Cache-Control": "private, max-age=86400"}, media_type="image/jpeg"
    )
