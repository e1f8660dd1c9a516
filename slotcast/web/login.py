"""Signing in with a link, an invitation or a pasted token, and signing out."""

import re
from datetime import timedelta
from typing import Annotated, Literal
from urllib.parse import quote, unquote, urlsplit

from fastapi import APIRouter, Form, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from slotcast.access import tokens
from slotcast.web.deps import Owner, base_url, cookie_name, install, owner_context
from slotcast.web.pages.shell import render

RETURN_SECONDS = 15 * 60
LONGEST_COOKIE = timedelta(days=400)  # that a browser keeps
OWN_PATH = re.compile(r"/(?![/\\])[!-~]{0,1000}")  # to a browser, a second slash or a backslash starts another host

router = APIRouter(include_in_schema=False)


def send_to_sign_in(request: Request) -> Response:
    """A cookie keeps the page that was asked for, since the way back may be a link from a terminal."""
    asked = f"{quote(request.scope['path'])}?{request.url.query}".removesuffix("?")
    response = RedirectResponse("/login", 303)
    response.set_cookie(_return_cookie(request), quote(asked, safe=""), RETURN_SECONDS, httponly=True)
    return response


@router.get("/login")
def follow_link(request: Request, token: str = "") -> Response:
    """Sign in with the `token` of a link, or show the form that takes an API token."""
    if not token:
        return _form()
    if signed_in := _sign_in(request, token, "link"):
        return signed_in
    try:
        owner_context(request)
    except HTTPException:
        return _form("That link has been used or has expired.")
    return RedirectResponse("/", 303)  # a second click from the browser that used it


@router.post("/login")
def paste_token(request: Request, token: Annotated[str, Form()] = "") -> Response:
    """Sign in with an API token."""
    _require_own_page(request)
    return _sign_in(request, token, "api") or _form("That token is not valid.")


@router.get("/join")
def show_invitation() -> Response:
    """Show an invitation. Opening it spends nothing, since a chat app's preview opens it too."""
    return render("join.html")


@router.post("/join")
def accept_invitation(request: Request, token: Annotated[str, Form()] = "") -> Response:
    """Accept an invitation, and sign in."""
    _require_own_page(request)
    spent = "That invitation has been used or has expired. Ask an admin for a new link."
    return _sign_in(request, token, "invite") or _form(spent)


@router.post("/logout", status_code=204)
def logout(ctx: Owner, request: Request, response: Response) -> None:
    """End this browser's session."""
    tokens.close_session(ctx, request.cookies.get(cookie_name(request), ""))
    response.delete_cookie(cookie_name(request))


def _require_own_page(request: Request) -> None:
    own = {request.url.netloc, urlsplit(base_url(request)).netloc}
    if (origin := request.headers.get("origin")) and origin.partition("://")[2] not in own:
        raise HTTPException(403, "Sign in from Slotcast's own page.")


def _return_cookie(request: Request) -> str:
    return f"{cookie_name(request)}_return"


def _form(trouble: str = "") -> Response:
    return render("login.html", 401 if trouble else 200, trouble=trouble)


def _sign_in(request: Request, secret: str, kind: Literal["link", "invite", "api"]) -> Response | None:
    if not (session := tokens.open_session(install(request), secret, kind)):
        return None
    asked = unquote(request.cookies.get(_return_cookie(request), ""))
    response = RedirectResponse(asked if OWN_PATH.fullmatch(asked) else "/", 303)
    response.set_cookie(
        cookie_name(request),
        session.secret,
        max_age=int((LONGEST_COOKIE if kind == "invite" else tokens.LIFETIMES["session"]).total_seconds()),
        httponly=True,
        samesite="lax",
        secure=base_url(request).startswith("https:"),
    )
    if asked:
        response.delete_cookie(_return_cookie(request))
    return response
