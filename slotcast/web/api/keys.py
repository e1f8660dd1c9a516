"""An owner's provider keys. They can be set and removed, and never read."""

from fastapi import APIRouter
from pydantic import Field

from slotcast.actions import keys
from slotcast.web.api.shapes import Given, Notes
from slotcast.web.deps import Owner

router = APIRouter(prefix="/keys", tags=["keys"])


class NewValue(Given):
    value: str = Field(repr=False)


@router.get("")
def list_keys(ctx: Owner) -> list[keys.KeyState]:
    return keys.list_keys(ctx)


@router.put("/{name}")
def set_key(ctx: Owner, name: str, given: NewValue) -> Notes:
    return Notes(notes=keys.set_key(ctx, name, given.value))


@router.delete("/{name}")
def remove_key(ctx: Owner, name: str) -> Notes:
    return Notes(notes=keys.remove_key(ctx, name))
