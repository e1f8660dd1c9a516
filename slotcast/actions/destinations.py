"""The Pinterest boards and Google Business locations that posts name by id."""

from typing import Literal

from slotcast.actions import accounts
from slotcast.context import Context
from slotcast.errors import NotFoundError
from slotcast.schemas.platforms import LIMITS, Platform

Kind = Literal["boards", "locations"]
PLATFORMS: dict[Kind, Platform] = {"boards": "pinterest", "locations": "google_business_profile"}


def list_destinations(ctx: Context, kind: Kind, name: str | None = None) -> list[dict[str, str]]:
    """As PostFast has them now, for one account or for every connected one on the platform."""
    from slotcast.publish.client import postfast_for

    known, platform = accounts.refresh(ctx), PLATFORMS[kind]
    chosen = [account for account in known.accounts if account.platform == platform and not account.fault]
    if name:
        account = known.find(name)
        if account not in chosen:
            raise NotFoundError(f"{name}: {account.fault or f'Only {LIMITS[platform].name} accounts have {kind}.'}")
        chosen = [account]
    postfast = postfast_for(ctx)
    ask = postfast.boards if kind == "boards" else postfast.locations
    return [{"account": each.name, "id": found.id, "name": found.name} for each in chosen for found in ask(each.id)]
