"""LinkedIn members that are posted to without PostFast."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Path
from pydantic import BaseModel, Field

from slotcast.actions import linkedin, unconfirmed
from slotcast.schemas.views import Time
from slotcast.web.api.shapes import Given, Notes
from slotcast.web.deps import Owner

router = APIRouter(prefix="/linkedin", tags=["linkedin"])


class LinkedInMember(BaseModel):
    id: str
    name: str
    full_name: str
    connected_at: Time
    expires_at: Time
    expiring: bool = Field(description="The sign-in has 14 days left, or fewer")
    fault: str | None


class UnconfirmedPost(BaseModel):
    run_id: str
    automation_id: str | None
    account: str
    scheduled_at: Time
    text: str


class LinkedInState(BaseModel):
    members: list[LinkedInMember]
    questions: list[UnconfirmedPost] = Field(description="Posts that may or may not have gone out")
    can_sign_in: bool = Field(description="An app's client id and secret are set, so /linkedin/sign-in works")


class PastedToken(Given):
    token: str
    name: str | None = None
    expires: date | Literal[""] | None = Field(None, description="Used if LinkedIn cannot be asked; else in 60 days")


class GivenAnswer(Given):
    run_id: str = Field(max_length=200)
    account: str = Field(max_length=200)
    answer: unconfirmed.Answer


@router.get("", response_model=LinkedInState)
def get_linkedin(ctx: Owner) -> Any:
    return linkedin.overview(ctx)


@router.post("/members")
def connect_linkedin_member(ctx: Owner, given: PastedToken) -> Notes:
    """Connect a member, or renew one, with an access token."""
    expires_at = datetime.combine(given.expires, time(), UTC) if given.expires else None
    return Notes(notes=linkedin.connect(ctx, given.token, given.name, expires_at))


@router.delete("/members/{account}")
def disconnect_linkedin_member(ctx: Owner, account: Annotated[str, Path(max_length=200)]) -> Notes:
    return Notes(notes=linkedin.disconnect(ctx, account))


@router.post("/answers")
def answer_for_linkedin_post(ctx: Owner, given: GivenAnswer) -> Notes:
    """Say that a post of unknown outcome is `there`, or that it is not: send it `again`, or `drop` it."""
    return Notes(notes=unconfirmed.answer(ctx, given.run_id, given.account, given.answer))
