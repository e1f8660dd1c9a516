"""The LinkedIn page, and signing in to LinkedIn from it."""

import hmac
from datetime import timedelta

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from slotcast.actions import networks
from slotcast.support import clock
from slotcast.web.deps import Owner, base_url, cookie_name
from slotcast.web.pages.shell import page

router = APIRouter(prefix="/linkedin")

SIGN_IN_WITHIN = timedelta(minutes=30)


@router.get("")
def linkedin_page(request: Request, ctx: Owner, outcome: str = "") -> Response:
    return page(
        request,
        ctx,
        "linkedin.html",
        outcome=outcome,
        callback=_callback(request),
        **dict(networks.overview(ctx, "linkedin")),
    )


@router.get("/sign-in")
def start_sign_in(request: Request, ctx: Owner) -> Response:
    state = _state(request, ctx.owner, int((clock.now() + SIGN_IN_WITHIN).timestamp()))
    return RedirectResponse(networks.sign_in_address(ctx, "linkedin", _callback(request), state), 303)


@router.get("/callback")
def finish_sign_in(request: Request, ctx: Owner, state: str = "", code: str = "", error: str = "") -> Response:
    written = state.partition(".")[0]
    until = int(written) if written.isdecimal() and len(written) < 12 else 0
    genuine = hmac.compare_digest(state.encode(), _state(request, ctx.owner, until).encode())
    if not genuine or until < clock.now().timestamp():
        raise HTTPException(403, "This sign-in took too long, or was not started in this browser. Start it again.")
    if not code:
        return RedirectResponse(f"/linkedin?outcome={'declined' if error.startswith('user_') else 'refused'}", 303)
    networks.finish_sign_in(ctx, "linkedin", code, _callback(request))
    return RedirectResponse("/linkedin?outcome=connected", 303)


def _callback(request: Request) -> str:
    return f"{base_url(request)}/linkedin/callback"


def _state(request: Request, owner: str, until: int) -> str:
    """Signed with the session's secret, so that no link can attach a stranger's profile to this owner."""
    if not (session := request.cookies.get(cookie_name(request))):
        raise HTTPException(403, "Signing in to LinkedIn needs a dashboard session. With an API token, paste a token.")
    return f"{until}.{hmac.new(session.encode(), f'linkedin {owner} {until}'.encode(), 'sha256').hexdigest()}"
