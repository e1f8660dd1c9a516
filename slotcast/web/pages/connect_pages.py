"""Connecting PostFast or a network. Each network's form, and its sign-in if it has one, come from its declaration."""

import hmac
from datetime import timedelta

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from slotcast.actions import networks
from slotcast.context import Role
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.declaration import Network
from slotcast.support import clock
from slotcast.web.deps import Owner, base_url, cookie_name
from slotcast.web.pages.shell import page
from slotcast.web.pages.upkeep_pages import show_accounts

SIGN_IN_WITHIN = timedelta(minutes=30)


def _admin(ctx: Owner) -> None:
    ctx.actor.require(Role.ADMIN, "connect an account")


router = APIRouter(dependencies=[Depends(_admin)])


@router.get("/accounts/connect")
def choose_way(request: Request, ctx: Owner) -> Response:
    return page(request, ctx, "connect.html", networks=sorted(NETWORKS.values(), key=lambda each: each.name))


@router.get("/accounts/connect/postfast")
def connect_postfast(request: Request, ctx: Owner) -> Response:
    return page(request, ctx, "connect_postfast.html")


@router.get("/accounts/connect/{platform}")
def connect_network(request: Request, ctx: Owner, platform: str, outcome: str = "") -> Response:
    if not (network := NETWORKS.get(platform)):
        raise HTTPException(404, "Slotcast does not post to that network by itself.")
    values = {"state": networks.overview(ctx, platform), "callback": _callback(request, network), "outcome": outcome}
    return page(request, ctx, "connect_network.html", network=network, **values)


def _sign_in_routes(network: Network) -> APIRouter:
    platform = network.platform
    routes = APIRouter(prefix=f"/{platform}")
    routes.get("")(show_accounts)  # where a sign-in ends

    @routes.get("/sign-in")
    def start_sign_in(request: Request, ctx: Owner) -> Response:
        state = _state(request, network, ctx.owner, int((clock.now() + SIGN_IN_WITHIN).timestamp()))
        return RedirectResponse(networks.sign_in_address(ctx, platform, _callback(request, network), state), 303)

    @routes.get("/callback")
    def finish_sign_in(request: Request, ctx: Owner, state: str = "", code: str = "", error: str = "") -> Response:
        written = state.partition(".")[0]
        until = int(written) if written.isdecimal() and len(written) < 12 else 0
        genuine = hmac.compare_digest(state.encode(), _state(request, network, ctx.owner, until).encode())
        if not genuine or until < clock.now().timestamp():
            raise HTTPException(403, "This sign-in took too long, or was not started in this browser. Start it again.")
        if not code:
            outcome = "declined" if error.startswith("user_") else "refused"
            return RedirectResponse(f"/accounts/connect/{platform}?outcome={outcome}", 303)
        networks.finish_sign_in(ctx, platform, code, _callback(request, network))
        return RedirectResponse(f"/{platform}?outcome=connected", 303)

    return routes


def _callback(request: Request, network: Network) -> str:
    return f"{base_url(request)}/{network.platform}/callback"


def _state(request: Request, network: Network, owner: str, until: int) -> str:
    """Signed with the session's secret, so that no link can attach a stranger's profile to this owner."""
    if not (session := request.cookies.get(cookie_name(request))):
        fix = "With an API token, paste a token."
        raise HTTPException(403, f"Signing in to {network.name} needs a dashboard session. {fix}")
    signed = f"{network.platform} {owner} {until}"
    return f"{until}.{hmac.new(session.encode(), signed.encode(), 'sha256').hexdigest()}"


for each in NETWORKS.values():
    if each.oauth:
        router.include_router(_sign_in_routes(each))
