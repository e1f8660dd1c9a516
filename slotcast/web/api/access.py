"""Tokens and provider keys.

API tokens are made only by command, so that no browser session can mint lasting access. Keys are never read back.
"""

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from slotcast.access import tokens
from slotcast.actions import keys
from slotcast.web.api.shapes import Given, Notes, Page, Paged
from slotcast.web.deps import Owner, base_url

router = APIRouter(tags=["tokens and keys"])


class NewFeed(Given):
    name: str = ""


class Feed(BaseModel):
    id: str
    url: str


@router.get("/tokens")
def list_tokens(ctx: Owner, paging: Paged) -> Page[tokens.TokenState]:
    return paging.cut(tokens.list_tokens(ctx))


@router.post("/tokens/feed", status_code=201)
def create_feed(ctx: Owner, request: Request, given: NewFeed | None = None) -> Feed:
    """The address of a new iCalendar feed. It is shown only this once."""
    token = tokens.create(ctx, "feed", given.name if given else "")
    return Feed(id=token.id, url=tokens.feed_url(base_url(request), token))


@router.delete("/tokens/{token_id}")
def revoke_token(ctx: Owner, token_id: str) -> Notes:
    tokens.revoke(ctx, token_id)
    return Notes(notes=[f"Revoked {token_id}."])


class NewValue(Given):
    value: str = Field(repr=False)


@router.get("/keys")
def list_keys(ctx: Owner) -> list[keys.KeyState]:
    return keys.list_keys(ctx)


@router.put("/keys/{name}")
def set_key(ctx: Owner, name: str, given: NewValue) -> Notes:
    return Notes(notes=keys.set_key(ctx, name, given.value))


@router.delete("/keys/{name}")
def remove_key(ctx: Owner, name: str) -> Notes:
    return Notes(notes=keys.remove_key(ctx, name))
