"""The accounts that are posted to without PostFast: the same routes for each network, made from its declaration."""

from typing import Annotated, Any

from fastapi import APIRouter, Path
from pydantic import Field, create_model

from slotcast.actions import networks, unconfirmed
from slotcast.actions.networks import NetworkState
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.declaration import Network
from slotcast.schemas.views import Notes
from slotcast.web.api.shapes import Given
from slotcast.web.deps import Owner

router = APIRouter()


class GivenAnswer(Given):
    run_id: str = Field(max_length=200)
    account: str = Field(max_length=400)
    answer: unconfirmed.Answer


def _form_of(network: Network) -> type[Given]:
    fields: dict[str, Any] = {
        each.name: (str, Field(title=each.label)) if each.required else (str | None, Field(None, title=each.label))
        for each in network.fields
    }
    if not network.has_handles:
        fields["name"] = (str | None, None)
    return create_model(f"{network.name}SignIn", __base__=Given, **fields)


def _routes_of(network: Network) -> APIRouter:
    platform, form = network.platform, _form_of(network)
    routes = APIRouter(prefix=f"/{platform}", tags=[platform])

    @routes.get("", name=f"get_{platform}")
    def state(ctx: Owner) -> NetworkState:
        """List the connected `members`, and the `questions`: posts that wait for an answer."""
        return networks.overview(ctx, platform)

    @routes.post("/members", name=f"connect_{platform}_member")
    def connect(ctx: Owner, given: form) -> Notes:  # type: ignore[valid-type]
        """Connect an account, or renew its sign-in. The network is asked at once."""
        answers: dict[str, str | None] = dict(given)
        return networks.connect(ctx, platform, answers, answers.get("name"))

    @routes.delete("/members/{account}", name=f"disconnect_{platform}_member")
    def disconnect(ctx: Owner, account: Annotated[str, Path(max_length=400)]) -> Notes:
        """Forget an account's secrets, and stop the posts that wait for it."""
        return networks.disconnect(ctx, platform, account)

    @routes.post("/answers", name=f"answer_for_{platform}_post")
    def answer(ctx: Owner, given: GivenAnswer) -> Notes:
        """Say that a post of unknown outcome is `there`, or that it is not: send it `again`, or `drop` it."""
        return unconfirmed.answer(ctx, platform, given.run_id, given.account, given.answer)

    return routes


for each in NETWORKS.values():
    router.include_router(_routes_of(each))
