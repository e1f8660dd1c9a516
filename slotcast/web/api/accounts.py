"""Accounts, and the emergency stop."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field

from slotcast.actions import accounts, pauses
from slotcast.lifecycle.account_checks import look_again
from slotcast.views import overview
from slotcast.web.api.shapes import Notes, Time
from slotcast.web.deps import Owner

router = APIRouter(tags=["accounts"])

Named = Annotated[str, Path(max_length=200, description="platform:@name, or its id at PostFast")]
Only = Annotated[str | None, Query(max_length=200, description="One account; left out, all on the platform")]


class Account(BaseModel):
    id: str
    name: str
    platform: str | None
    connected: bool | None = Field(description="Null until PostFast has listed any account")
    fault: str | None
    paused: bool
    last_post_at: Time | None
    next_post_at: Time | None = Field(description="Before jitter, unless PostFast has the post already")
    posts_today: int = Field(description="Slotcast's posts at PostFast for this UTC day")
    daily_cap: int | None


class Accounts(BaseModel):
    items: list[Account]
    seen_at: Time | None
    has_key: bool


class Destination(BaseModel):
    account: str
    id: str = Field(description="What the platform's option takes")
    name: str


class Destinations(BaseModel):
    items: list[Destination]


@router.get("/accounts", response_model=Accounts)
def list_accounts(ctx: Owner) -> Any:
    """As PostFast last listed them, at `seen_at`."""
    return overview.of_accounts(ctx)


@router.get("/accounts/boards", response_model=Destinations)
def list_boards(ctx: Owner, account: Only = None) -> Any:
    """Pinterest boards, as PostFast has them now."""
    return {"items": accounts.list_destinations(ctx, "boards", account)}


@router.get("/accounts/locations", response_model=Destinations)
def list_locations(ctx: Owner, account: Only = None) -> Any:
    """Google Business locations, as PostFast has them now."""
    return {"items": accounts.list_destinations(ctx, "locations", account)}


@router.post("/accounts/refresh", response_model=Accounts)
def refresh_accounts(ctx: Owner) -> Any:
    look_again(ctx)
    return overview.of_accounts(ctx)


@router.post("/accounts/{account:path}/pause")
def pause_account(ctx: Owner, account: Named) -> Notes:
    return Notes(notes=pauses.pause_account(ctx, account))


@router.post("/accounts/{account:path}/resume")
def resume_account(ctx: Owner, account: Named) -> Notes:
    return Notes(notes=pauses.resume_account(ctx, account))


@router.post("/pause-all")
def pause_all(ctx: Owner) -> Notes:
    """Stop all posting and withdraw what is scheduled."""
    return Notes(notes=pauses.pause_all(ctx))


@router.post("/resume-all")
def resume_all(ctx: Owner) -> Notes:
    return Notes(notes=pauses.resume_all(ctx))
