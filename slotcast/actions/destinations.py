"""Listing the Pinterest boards and Google Business locations that a post can name."""

from typing import Literal

from pydantic import Field

from slotcast.accounts.client import postfast_for
from slotcast.accounts.reach import Reach
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.account_checks import refresh
from slotcast.schemas.platforms import LIMITS, Platform
from slotcast.schemas.views import View
from slotcast.support.errors import NotFoundError

Kind = Literal["boards", "locations"]
PLATFORMS: dict[Kind, Platform] = {"boards": "pinterest", "locations": "google_business_profile"}


class Destination(View):
    account: str
    id: str = Field(description="What the platform's option takes")
    name: str


@needs(Role.WRITER)
def list_destinations(ctx: Context, kind: Kind, name: str | None = None) -> list[Destination]:
    """As PostFast has them now, for one account or for every connected one on the platform."""
    known, platform = refresh(ctx), PLATFORMS[kind]
    chosen = [account for account in known.accounts if account.platform == platform and not account.fault]
    with ctx.db.connect() as conn:
        chosen = Reach(conn, ctx).among(chosen)
    if name:
        account = known.find(name)
        if account not in chosen:
            raise NotFoundError(f"{name}: {account.fault or f'Only {LIMITS[platform].name} accounts have {kind}.'}")
        chosen = [account]
    postfast = postfast_for(ctx)
    ask = postfast.boards if kind == "boards" else postfast.locations
    return [Destination(account=each.name, id=found.id, name=found.name) for each in chosen for found in ask(each.id)]
