"""Answering one HTTP request. Nothing is kept between requests, so any web process can take the next."""

from urllib.parse import urlsplit

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from slotcast.context import Context
from slotcast.mcp.server import server_for


class Exchange(Response):
    """Reads the request's body itself. `address` is the dashboard's, as its users reach it."""

    def __init__(self, ctx: Context, address: str) -> None:
        super().__init__()
        origin = "{0.scheme}://{0.netloc}".format(urlsplit(address))
        security = TransportSecuritySettings(validate_host=False, allowed_origins=[origin])  # the guard checks the host
        self.manager = StreamableHTTPSessionManager(
            server_for(ctx, address), json_response=True, stateless=True, security_settings=security
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self.manager.run():
            await self.manager.handle_request(scope, receive, send)
