"""People, tokens and provider keys. No secret is ever read back."""

from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from slotcast.access import tokens
from slotcast.actions import keys, team
from slotcast.context import Role, RoleName
from slotcast.schemas.views import Notes
from slotcast.web.api.shapes import Given, Page, Paged
from slotcast.web.deps import Owner, base_url

router = APIRouter(tags=["tokens and keys"])


class NewFeed(Given):
    name: str = ""


class Feed(BaseModel):
    id: str
    url: str


class Grant(Given):
    role: RoleName
    accounts: list[Annotated[str, Field(max_length=200)]] = Field(
        [],
        max_length=1_000,
        description="The only accounts, or `group:NAME`, that it may see and act on. Empty means all",
    )


class NewPerson(Grant):
    name: str


class NewToken(NewPerson):
    role: RoleName = "admin"


class PersonChange(Grant):
    telegram_id: int | None = Field(None, ge=1, lt=2**63, description="Their presses in Telegram then have their role")


class Secret(BaseModel):
    id: str
    secret: str


@router.post("/people", status_code=201)
def invite_person(ctx: Owner, request: Request, given: NewPerson) -> team.Invitation:
    """Add a person, and get a link that signs them in once, within seven days."""
    return team.invite(ctx, base_url(request), given.name, Role.named(given.role), given.accounts)


@router.put("/people/{person_id}")
def change_person(ctx: Owner, person_id: str, given: PersonChange) -> Notes:
    """Replace a person's role, accounts and Telegram ID. It holds from their next request."""
    return team.change(ctx, person_id, Role.named(given.role), given.accounts, given.telegram_id)


@router.post("/people/{person_id}/link", status_code=201)
def invite_again(ctx: Owner, request: Request, person_id: str) -> team.Invitation:
    """Get a new link for a person, as for a second device. It replaces any that is unused."""
    return team.invite_again(ctx, base_url(request), person_id)


@router.post("/tokens", status_code=201)
def create_token(ctx: Owner, given: NewToken) -> Secret:
    """Make an API token. It is shown only this once."""
    return Secret(**team.add(ctx, "api", given.name, Role.named(given.role), given.accounts)._asdict())


@router.get("/tokens")
def list_tokens(ctx: Owner, paging: Paged) -> Page[tokens.TokenState]:
    """List people, tokens, feeds, unused links and signed-in browsers."""
    return paging.cut(tokens.list_tokens(ctx))


@router.post("/tokens/feed", status_code=201)
def create_feed(ctx: Owner, request: Request, given: NewFeed | None = None) -> Feed:
    """The address of a new iCalendar feed. It is shown only this once."""
    token = tokens.create(ctx, "feed", given.name if given else "")
    return Feed(id=token.id, url=tokens.feed_url(base_url(request), token))


@router.delete("/tokens/{token_id}")
def revoke_token(ctx: Owner, token_id: str) -> Notes:
    """Remove a token or a person, with the sessions, feeds, tokens and unused invitations that came from it."""
    return tokens.revoke(ctx, token_id)


class NewValue(Given):
    value: str = Field(repr=False)


@router.get("/keys")
def list_keys(ctx: Owner) -> list[keys.KeyState]:
    """Say where each provider key comes from. No route returns a secret."""
    return keys.list_keys(ctx)


@router.put("/keys/{name}")
def set_key(ctx: Owner, name: str, given: NewValue) -> Notes:
    """Store a provider key, encrypted. One that its service refuses is not stored."""
    return keys.set_key(ctx, name, given.value)


@router.delete("/keys/{name}")
def remove_key(ctx: Owner, name: str) -> Notes:
    """Delete a stored key."""
    return keys.remove_key(ctx, name)
