"""Saved automations."""

import re
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Response
from pydantic import Field, WithJsonSchema

from slotcast.actions import automations, decisions, moving, outputs, reopening
from slotcast.actions.automations import Card, StaleError
from slotcast.actions.outputs import RunDetail
from slotcast.context import Context
from slotcast.lifecycle import plans
from slotcast.support.errors import InputError, Problem
from slotcast.web.api.shapes import AutomationToSave, Given, Moment, Notes, Page, Paged
from slotcast.web.deps import Keyed, Owner

router = APIRouter(prefix="/automations", tags=["automations"])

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


@router.get("")
def list_automations(ctx: Owner, paging: Paged) -> Page[Card]:
    """List the automations, each with its next slot, last result, obstacles and the scripts that are left."""
    return paging.of(partial(automations.cards, ctx))


@router.post("", status_code=201)
def create_automation(ctx: Keyed, given: AutomationToSave, response: Response) -> Saved:
    """Create an automation."""
    return _saved(ctx, given.id, response, automations.save(ctx, given, 0).notes)


@router.post("/pause")
def pause_automations(ctx: Owner, given: Several) -> Notes:
    """Pause several automations."""
    return Notes(notes=automations.pause(ctx, given.ids))


@router.post("/resume")
def resume_automations(ctx: Owner, given: Several) -> Notes:
    """Resume several automations."""
    return Notes(notes=automations.resume(ctx, given.ids))


@router.get("/{automation_id}")
def get_automation(ctx: Owner, automation_id: str, response: Response) -> Saved:
    """Read an automation. Its `ETag` is its version."""
    return _saved(ctx, automation_id, response, [])


@router.put("/{automation_id}")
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


@router.delete("/{automation_id}")
def delete_automation(ctx: Owner, automation_id: str, if_match: IfMatch = None) -> Notes:
    """Delete an automation and withdraw what is scheduled. Its runs stay."""
    return Notes(notes=automations.delete(ctx, [automation_id], _versions(automation_id, if_match)))


@router.post("/{automation_id}/clone", status_code=201)
def clone_automation(ctx: Keyed, automation_id: str, given: Clone, response: Response) -> Saved:
    """Make a paused copy under a new id."""
    return _saved(ctx, given.id, response, automations.clone(ctx, automation_id, given.id).notes)


@router.post("/{automation_id}/pause")
def pause_automation(ctx: Owner, automation_id: str, response: Response) -> Saved:
    """Stop posting and withdraw what is scheduled. The automation is `held` until it is resumed."""
    return _saved(ctx, automation_id, response, automations.pause(ctx, [automation_id]))


@router.post("/{automation_id}/resume")
def resume_automation(ctx: Owner, automation_id: str, response: Response) -> Saved:
    """Make an automation live."""
    return _saved(ctx, automation_id, response, automations.resume(ctx, [automation_id]))


class Drafts(RunDetail, Notes):
    other_drafts: list[RunDetail] = Field(description="With `per_account`, those of the accounts after the first")


@router.post("/{automation_id}/generate", status_code=201)
def generate_now(ctx: Keyed, automation_id: str, account: str = "") -> Drafts:
    """Make a draft with no date, and answer when it is finished. With `per_account`, each account gets one, unless
    `account` names one."""
    made = outputs.generate_now(ctx, automation_id, account)
    first, *others = (outputs.show(ctx, id_) for id_ in outputs.drafts_with(ctx, made.id))
    return Drafts(**dict(first), other_drafts=others, notes=made.notes)


@router.post("/{automation_id}/skip")
def skip_slot(ctx: Owner, automation_id: str, given: AccountsSlot | None = None) -> Notes:
    """Skip the next slot, or the one that `at` names by its time before or after jitter, for all accounts or one."""
    given = given or AccountsSlot()
    automations.get(ctx, automation_id, given.account)
    return Notes(notes=decisions.skip(ctx, automation_id, given.at, given.account))


@router.post("/{automation_id}/move")
def move_slot(ctx: Owner, automation_id: str, given: Move) -> Notes:
    """Give the next slot, or the one that `at` names, another time. It need not have a run yet."""
    return Notes(notes=moving.move_slot(ctx, automation_id, given.at, given.to, given.account))


@router.post("/{automation_id}/reopen")
def reopen_slot(ctx: Owner, automation_id: str, given: Skip | None = None) -> Notes:
    """Take back the skip of a slot, for all its accounts."""
    return Notes(notes=reopening.reopen(ctx, automations.get(ctx, automation_id).id, given.at if given else None))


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


@router.post("/{automation_id}/plan")
def plan_week(ctx: Owner, automation_id: str) -> plans.Plan:
    """A worker makes the next seven days of posts now, and each waits for approval. Repeating it adds nothing."""
    return plans.plan_week(ctx, automation_id)
