"""What an editor needs while an automation is still unsaved."""

from base64 import b64encode
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from slotcast.actions import automations, preview
from slotcast.schemas.json_schema import json_schema
from slotcast.schemas.look import StyleName
from slotcast.schemas.zones import zone_names
from slotcast.views import calendar
from slotcast.views.calendar import UpcomingSlot
from slotcast.web.api.shapes import AutomationToSave, GivenAutomation, Notes
from slotcast.web.deps import Owner

router = APIRouter(tags=["automations"])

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
    return Notes(notes=[f"{given.id} is valid.", *automations.validate(ctx, [given])])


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
