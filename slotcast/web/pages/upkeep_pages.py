"""Accounts, jobs and settings."""

from fastapi import APIRouter, Request, Response

from slotcast.access import tokens
from slotcast.actions import keys, networks, webhooks
from slotcast.actions.one_offs import post_list
from slotcast.context import Role
from slotcast.providers.networks import APP_KEYS
from slotcast.schemas.platforms import GROUP
from slotcast.store.states import JobStatus
from slotcast.views import listings, overview
from slotcast.web.deps import Owner
from slotcast.web.pages.shell import Offset, page

SIZE = 20
ROLES = {
    "viewer": "sees posts and results",
    "writer": "also drafts",
    "reviewer": "also approves and pauses",
    "admin": "does everything",
}

router = APIRouter()

ACCOUNTS_A_PAGE = 200


@router.get("/accounts")
def show_accounts(
    request: Request, ctx: Owner, outcome: str = "", q: str = "", group: str = "", offset: Offset = 0
) -> Response:
    direct = networks.overview(ctx)
    values = {"members": {each.id: each for each in direct.members}, "questions": direct.questions, "outcome": outcome}
    accounts = overview.of_accounts(ctx)
    found = [each for each in accounts.items if q.strip().casefold() in each.name.casefold()]
    found = [each for each in found if not group or group.removeprefix(GROUP) in each.groups]
    found.sort(key=lambda each: each.next_post_at is None)
    paging = {"found": found[offset:][: ACCOUNTS_A_PAGE + 1], "offset": offset, "size": ACCOUNTS_A_PAGE}
    return page(request, ctx, "accounts.html", accounts=accounts, q=q, group=group, **paging, **values)


@router.get("/jobs")
def show_jobs(request: Request, ctx: Owner, only: JobStatus | None = None, offset: Offset = 0) -> Response:
    return page(
        request,
        ctx,
        "jobs.html",
        queue=overview.of_jobs(ctx),
        dead=listings.list_jobs(ctx, "dead", SIZE),
        jobs=listings.list_jobs(ctx, only, SIZE + 1, offset),
        alerts=listings.list_notices(ctx, SIZE),
        only=only,
        offset=offset,
        size=SIZE,
    )


@router.get("/settings")
def show_settings(request: Request, ctx: Owner) -> Response:
    if not ctx.actor.may(Role.ADMIN):
        return page(request, ctx, "own_settings.html")
    by_name = {key.name: key for key in keys.list_keys(ctx)}
    return page(
        request,
        ctx,
        "settings.html",
        keys=by_name,
        app_keys=APP_KEYS,
        webhooks=webhooks.list_webhooks(ctx),
        tokens=tokens.list_tokens(ctx),
        roles=ROLES,
        accounts=post_list.account_choices(ctx),
    )
