"""What every page shares. A new page needs a route in `app.PAGES`, a template that extends base.html, and a `Tab`.

There is no build step. Pages are Jinja2 templates that read through the actions, and their scripts write through the
API. The content security policy forbids inline scripts and styles. Most pages need no script: the top of
`static/shell.js` lists the attributes that make a button or form call the API. Shared styles are in
`static/slotcast.css`, and each page's in `pages.css`.
"""

from typing import Annotated, Any, NamedTuple
from urllib.parse import unquote, urlencode
from zoneinfo import ZoneInfo

from fastapi import Query, Request
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from slotcast.context import Context, Role
from slotcast.schemas.zones import load_zone
from slotcast.support import clock
from slotcast.views import first_use, overview
from slotcast.web.pages import formats

ZONE_COOKIE = "slotcast_zone"  # set by shell.js

Offset = Annotated[int, Query(ge=0, le=10**9)]


class Tab(NamedTuple):
    label: str
    path: str
    icon: str  # a name in icons.html
    counter: str = ""  # a key of `overview.status`


MAIN_TABS = [
    Tab("Calendar", "/", "calendar"),
    Tab("Review", "/review", "review", "waiting"),
    Tab("Posts", "/posts", "text"),
    Tab("Automations", "/automations", "bolt"),
    Tab("Results", "/results", "chart"),
]
MORE_TABS = [  # behind "More" on a phone
    Tab("Collections", "/collections", "image"),
    Tab("Accounts", "/accounts", "people", "unconfirmed"),
    Tab("Jobs", "/jobs", "jobs", "dead_jobs"),
    Tab("Settings", "/settings", "settings"),
]

templates = Environment(
    loader=PackageLoader("slotcast.web"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
templates.filters.update(formats.FILTERS)
templates.globals.update(main_tabs=MAIN_TABS, more_tabs=MORE_TABS)


def page(request: Request, ctx: Context, template: str, **values: Any) -> HTMLResponse:
    """A page inside the navigation."""

    def link(**changes: object) -> str:
        """This page's address with some of its query changed. None removes a value."""
        query = {name: value for name, value in {**request.query_params, **changes}.items() if value}
        return f"{request.url.path}?{urlencode(query)}".removesuffix("?")

    may = ctx.actor.may
    can = {"write": may(Role.WRITER), "review": may(Role.REVIEWER), "admin": may(Role.ADMIN)}
    values |= {
        "actor": ctx.actor,
        "can": can | {"all_accounts": may(Role.VIEWER, everywhere=True)},
        "guide": first_use.guide(ctx),
        "here": request.url.path,
        "named": {id_: name for id_, name in overview.names(ctx).items() if name != id_},
        "now": clock.now().astimezone(viewer_zone(request)),
    }
    return render(template, status=overview.status(ctx), zone=viewer_zone(request), link=link, **values)


def first_page(request: Request) -> RedirectResponse:
    """For a page past the end of its list, which would otherwise say that the list is empty."""
    url = request.url.remove_query_params("offset")
    return RedirectResponse(f"{url.path}?{url.query}".removesuffix("?"), 303)


def render(template: str, status_code: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(templates.get_template(template).render(values), status_code)


def viewer_zone(request: Request) -> ZoneInfo:
    try:
        return load_zone(unquote(request.cookies.get(ZONE_COOKIE, "UTC")))
    except KeyError:
        return load_zone("UTC")
