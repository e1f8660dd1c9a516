"""What an editor needs while an automation is still unsaved."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response

from slotcast.actions import automations, preview
from slotcast.schemas.json_schema import json_schema
from slotcast.schemas.zones import zone_names
from slotcast.views import calendar
from slotcast.views.calendar import UpcomingSlot
from slotcast.web.api.shapes import GivenAutomation, Notes
from slotcast.web.deps import Owner

router = APIRouter(tags=["automations"])


@router.get("/schema.json")
def automation_schema() -> dict[str, Any]:
    """The JSON Schema of an automation, with hints on which fields a form should put first."""
    return json_schema()


@router.get("/timezones")
def list_timezones() -> list[str]:
    return list(zone_names().values())


@router.post("/automations/validate")
def validate_automation(ctx: Owner, given: GivenAutomation) -> Notes:
    """Run every check of saving, and save nothing."""
    return Notes(notes=[f"{given.id} is valid.", *automations.validate(ctx, [given])])


@router.post("/automations/slots")
def upcoming_slots(given: GivenAutomation, count: Annotated[int, Query(ge=1, le=1000)] = 10) -> list[UpcomingSlot]:
    return calendar.upcoming(given, count)


@router.post("/automations/sample", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def sample_slide(ctx: Owner, given: GivenAutomation) -> Response:
    """A first slide in this look. No model is called."""
    return Response(preview.sample_slide(ctx, given), media_type="image/jpeg")
