"""An assistant that talks to a server in memory, through the official client."""

import json

import anyio
from mcp import Client

from slotcast.context import Actor, Role
from slotcast.mcp.server import server_for

POST = {"text": "We shipped dark mode.", "accounts": ["threads:@acme"], "at": "2027-03-01T11:00:00Z"}


class Assistant:
    def __init__(self, ctx, role=Role.WRITER, local=False, **actor):
        self.server = server_for(ctx.acting_as(Actor("an assistant", role, **actor)), "https://posts.example", local)

    def ask(self, question):
        async def connected():
            async with Client(self.server) as client:
                return await question(client)

        return anyio.run(connected)

    def tools(self):
        return {tool.name: tool for tool in self.ask(lambda client: client.list_tools()).tools}

    def result(self, tool, /, **arguments):
        return self.ask(lambda client: client.call_tool(tool, arguments))

    def __call__(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert not result.is_error, result.content[0].text
        assert json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    def refused(self, tool, /, **arguments):
        result = self.result(tool, **arguments)
        assert result.is_error, result.content[0].text
        return result.content[0].text
