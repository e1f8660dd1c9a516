"""The route for assistants."""

from fastapi import APIRouter, Request, Response

from slotcast.web.deps import Owner, base_url

router = APIRouter()


@router.post("/mcp", include_in_schema=False)
def model_context_protocol(ctx: Owner, request: Request) -> Response:
    """The Model Context Protocol, with the tools that the token's role may use."""
    from slotcast.mcp.server import Exchange  # the SDK takes most of a second and 12 MB, which most installs never need

    return Exchange(ctx, base_url(request))
