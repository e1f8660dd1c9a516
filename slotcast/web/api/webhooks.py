"""Outgoing webhooks. An address is never read back, and a secret only when it is made."""

from fastapi import APIRouter
from pydantic import Field

from slotcast.actions import webhooks
from slotcast.actions.webhooks import NewWebhook, Webhook
from slotcast.runs.webhook_events import Event
from slotcast.schemas.views import Notes
from slotcast.web.api.shapes import Given
from slotcast.web.deps import Owner

router = APIRouter(tags=["webhooks"])


class Receiver(Given):
    url: str = Field(repr=False)
    name: str = Field(default="", description="What lists and alerts call it. Left out: its site")
    events: list[Event] = Field(default=list(Event), description="Left out: all")


@router.get("/webhooks")
def list_webhooks(ctx: Owner) -> list[Webhook]:
    """Each webhook, and whether it works."""
    return webhooks.list_webhooks(ctx)


@router.post("/webhooks", status_code=201)
def add_webhook(ctx: Owner, given: Receiver) -> NewWebhook:
    """The answer holds the signing secret, which is shown only this once."""
    return webhooks.add(ctx, given.url, given.name, given.events)


@router.post("/webhooks/{webhook_id}/test")
def test_webhook(ctx: Owner, webhook_id: str) -> Notes:
    """Send a signed example now. Answers 409 unless the webhook takes it."""
    return webhooks.send_test(ctx, webhook_id)


@router.delete("/webhooks/{webhook_id}")
def remove_webhook(ctx: Owner, webhook_id: str) -> Notes:
    """Delete a webhook, with the events that it has yet to take."""
    return webhooks.remove(ctx, webhook_id)
