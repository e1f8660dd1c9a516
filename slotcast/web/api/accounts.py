"""Accounts, and the emergency stop."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Path, Query
from pydantic import BaseModel, PlainValidator

from slotcast.actions import accounts, pauses
from slotcast.actions.destinations import Destination, list_destinations
from slotcast.lifecycle.account_checks import look_again
from slotcast.schemas.account_settings import AccountChange
from slotcast.schemas.views import Notes
from slotcast.views import overview
from slotcast.views.overview import Accounts
from slotcast.web.deps import Owner

router = APIRouter(tags=["accounts"])

Named = Annotated[str, Path(max_length=200, description="platform:@name, or its id at PostFast")]
Only = Annotated[str | None, Query(max_length=200, description="One account; left out, all on the platform")]


class Destinations(BaseModel):
    items: list[Destination]


@router.get("/accounts")
def list_accounts(ctx: Owner) -> Accounts:
    """List the accounts, with each one's connection, last and next post, and use of its daily cap. Those at PostFast
    are as it last listed them, at `seen_at`."""
    return overview.of_accounts(ctx)


@router.patch("/accounts")
def change_accounts(
    ctx: Owner, given: Annotated[Any, PlainValidator(lambda data: data, AccountChange), Body()]
) -> Notes:
    """Set or clear the daily cap, ramp and groups of many accounts. It takes effect at once, for all or none."""
    return accounts.change_accounts(ctx, given)


@router.get("/accounts/boards")
def list_boards(ctx: Owner, account: Only = None) -> Destinations:
    """Pinterest boards, as PostFast has them now."""
    return Destinations(items=list_destinations(ctx, "boards", account))


@router.get("/accounts/locations")
def list_locations(ctx: Owner, account: Only = None) -> Destinations:
    """Google Business locations, as PostFast has them now."""
    return Destinations(items=list_destinations(ctx, "locations", account))


@router.post("/accounts/refresh")
def refresh_accounts(ctx: Owner) -> Accounts:
    """Ask for the accounts afresh, and list them."""
    look_again(ctx)
    return overview.of_accounts(ctx)


@router.post("/accounts/{account:path}/pause")
def pause_account(ctx: Owner, account: Named) -> Notes:
    """Stop posting to one account from every automation, and withdraw what is scheduled for it."""
    return pauses.pause_account(ctx, account)


@router.post("/accounts/{account:path}/resume")
def resume_account(ctx: Owner, account: Named) -> Notes:
    """Post to the account again."""
    return pauses.resume_account(ctx, account)


@router.post("/pause-all")
def pause_all(ctx: Owner) -> Notes:
    """Stop all posting and withdraw what is scheduled."""
    return pauses.pause_all(ctx)


@router.post("/resume-all")
def resume_all(ctx: Owner) -> Notes:
    """Undo `pause-all`. Automations that were paused by themselves stay paused."""
    return pauses.resume_all(ctx)
