"""The application: which routes exist, and who may call them."""

from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from fastapi import APIRouter, Depends, FastAPI, Response
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import Scope

from slotcast.context import SLOTCAST, Context
from slotcast.web import assistant, login, media, operations
from slotcast.web.api import (
    access,
    accounts,
    automations,
    calendar,
    jobs,
    library,
    networks,
    posts,
    queues,
    results,
    runs,
    webhooks,
)
from slotcast.web.api.shapes import Failure
from slotcast.web.deps import owner_context
from slotcast.web.errors import handle_errors
from slotcast.web.guard import Guard
from slotcast.web.pages import automation_pages, calendar_page, connect_pages, post_pages, upkeep_pages

API = automations, calendar, runs, library, accounts, networks, jobs, access, posts, queues, results, webhooks
# Like the API, pages need a session or a token. A browser without one is sent to /login.
PAGES = calendar_page, post_pages, automation_pages, connect_pages, upkeep_pages
# Each of these checks its own credential.
SELF_GUARDED: list[APIRouter] = [login.router, calendar.feed_router, operations.router, media.shared_router]

FAILURES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "Refused. `problems` names the fields at fault in a 422."},
    503: {"model": Failure, "description": "The database or a provider is not available. Try again."},
}


def create_app(ctx: Context, host: str = "127.0.0.1") -> FastAPI:
    """`host` is the name or address that the server listens on."""
    app = FastAPI(
        title="Slotcast",
        version=version("slotcast"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # both pages load their scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        responses=FAILURES,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.ctx = ctx.acting_as(SLOTCAST)
    signed_in = [Depends(HTTPBearer(auto_error=False)), Depends(owner_context)]  # the first only tells OpenAPI
    for subject in API:
        app.include_router(subject.router, prefix="/api", dependencies=signed_in)
    app.include_router(media.router, dependencies=signed_in)
    app.include_router(assistant.router, dependencies=signed_in)
    for subject in PAGES:
        app.include_router(subject.router, dependencies=signed_in, include_in_schema=False)
    for router in SELF_GUARDED:
        app.include_router(router)
    app.mount("/static", Static())
    handle_errors(app)
    public = urlsplit(ctx.settings.slotcast_public_url or "").hostname
    app.add_middleware(Guard, hosts={name.lower() for name in ("localhost", host, public) if name})
    return app


class Static(StaticFiles):
    """The stylesheet and scripts. They are the same for everyone, so they need no sign-in."""

    def __init__(self) -> None:
        super().__init__(directory=Path(__file__).with_name("static"))

    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers["Cache-Control"] = "no-cache"  # kept but checked, so that an upgrade shows at once
        return response
