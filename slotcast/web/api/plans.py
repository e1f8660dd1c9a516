"""Making a week of posts ahead."""

from fastapi import APIRouter

from slotcast.lifecycle import plans
from slotcast.web.deps import Owner

router = APIRouter(tags=["automations"])


@router.post("/automations/{automation_id}/plan")
def plan_week(ctx: Owner, automation_id: str) -> plans.Plan:
    """A worker makes the next seven days of posts now, and each waits for approval. Repeating it adds nothing."""
    return plans.plan_week(ctx, automation_id)
