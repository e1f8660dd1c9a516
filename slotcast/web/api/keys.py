"""An owner's provider keys. They can be set and removed, and never read."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from slotcast.actions import keys
from slotcast.web.api.shapes import Given, Notes, Time
from slotcast.web.deps import Owner

router = APIRouter(prefix="/keys", tags=["keys"])


class Key(BaseModel):
    name: str
    source: Literal["stored", "environment", "not set"]
    updated_at: Time | None
    fault: str | None = Field(description="Why a stored one cannot be opened")


class NewValue(Given):
    value: str = Field(repr=False)


@router.get("", response_model=list[Key])
def list_keys(ctx: Owner) -> Any:
    return [key._asdict() for key in keys.list_keys(ctx)]


@router.put("/{name}")
def set_key(ctx: Owner, name: str, given: NewValue) -> Notes:
    return Notes(notes=keys.set_key(ctx, name, given.value))


@router.delete("/{name}")
def remove_key(ctx: Owner, name: str) -> Notes:
    return Notes(notes=keys.remove_key(ctx, name))
