"""Tokens. API tokens are made only by command, so that no browser session can mint lasting access."""

from fastapi import APIRouter, Request
from pydantic import BaseModel

from slotcast.access import tokens
from slotcast.web.api.shapes import Given, Notes, Page, Paged
from slotcast.web.deps import Owner, base_url

router = APIRouter(prefix="/tokens", tags=["tokens"])


class NewFeed(Given):
    name: str = ""


class Feed(BaseModel):
    id: str
    url: str


@router.get("")
def list_tokens(ctx: Owner, paging: Paged) -> Page[tokens.TokenState]:
    return paging.cut(tokens.list_tokens(ctx))


@router.post("/feed", status_code=201)
def create_feed(ctx: Owner, request: Request, given: NewFeed | None = None) -> Feed:
    """The address of a new iCalendar feed. It is shown only this once."""
    token = tokens.create(ctx, "feed", given.name if given else "")
    return Feed(id=token.id, url=tokens.feed_url(base_url(request), token))


@router.delete("/{token_id}")
def revoke_token(ctx: Owner, token_id: str) -> Notes:
    tokens.revoke(ctx, token_id)
    return Notes(notes=[f"Revoked {token_id}."])
