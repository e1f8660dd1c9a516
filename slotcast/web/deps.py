"""Whose request this is."""

from typing import Annotated

from fastapi import Depends, Header, HTTPException, Request

from slotcast.access import tokens
from slotcast.actions.idempotency import keyed
from slotcast.context import Context

CSRF_HEADER = "X-Requested-With"
READS = {"GET", "HEAD"}


def install(request: Request) -> Context:
    """The default owner's context, with no authentication."""
    ctx: Context = request.app.state.ctx
    return ctx


def owner_context(request: Request) -> Context:
    """The context of the owner whose API token or session cookie came with the request."""
    if not hasattr(request.state, "owner"):
        request.state.owner = _authenticate(request)
    ctx: Context = request.state.owner
    return ctx


Owner = Annotated[Context, Depends(owner_context)]


def _keyed(
    ctx: Owner,
    idempotency_key: Annotated[str | None, Header(description="Sent again, the request repeats nothing")] = None,
) -> Context:
    return keyed(ctx, idempotency_key)


Keyed = Annotated[Context, Depends(_keyed)]  # for a route whose action is marked `@once`


def cookie_name(request: Request) -> str:
    """Browsers share cookies between ports, and the demo may run beside a real install."""
    return f"slotcast_session_{request.url.port}" if request.url.port else "slotcast_session"


def base_url(request: Request) -> str:
    return (install(request).settings.slotcast_public_url or str(request.base_url)).rstrip("/")


def _authenticate(request: Request) -> Context:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    owner = None
    if scheme.lower() == "bearer":
        owner = tokens.authenticate(install(request), secret, "api")
    elif session := request.cookies.get(cookie_name(request)):
        owner = tokens.authenticate(install(request), session, "session")
        # Another site can make a browser send the cookie, but not a header of its choice.
        if owner and request.method not in READS and CSRF_HEADER not in request.headers:
            raise HTTPException(403, f"A change made with a session cookie needs the header {CSRF_HEADER}: fetch.")
    if owner is None:
        advice = "Sign in, or send Authorization: Bearer with a token from `slotcast token create`."
        raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
    return owner
