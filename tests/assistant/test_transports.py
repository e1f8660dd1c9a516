"""Real processes and real HTTP, with both official clients, set up as the guide says."""

import json
import os
import subprocess
import sys
from pathlib import Path

import anyio
import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from slotcast.access import tokens
from slotcast.context import Role
from slotcast.store.tables import events
from tests.guides.support import blocks
from tests.support import automation, require
from tests.web.support import client, served

ROOT = Path(__file__).parents[2]
JAVASCRIPT = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "slotcast/mcp-client")
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def python_client(server, calls):
    async def talk():
        async with httpx2.AsyncClient(headers=server.get("headers"), trust_env=False, timeout=60) as http:
            url = server.get("url")
            way = streamable_http_client(url, http_client=http) if url else StdioServerParameters(**server)
            async with Client(way) as connected:
                tools = [tool.name for tool in (await connected.list_tools()).tools]
                return tools, [(await connected.call_tool(*call)).model_dump(by_alias=True) for call in calls]

    return anyio.run(talk)


def javascript_client(server, calls):
    require((JAVASCRIPT / "installed.json").exists(), "The JavaScript MCP client (tests/assistant/client/install)")
    script = Path(__file__).with_name("client").joinpath("calls.mjs").read_text()
    given = json.dumps({"server": server, "calls": calls})
    command = [JAVASCRIPT / "node/bin/node", "--input-type=module", "--eval", script, given]
    return json.loads(subprocess.run(command, cwd=JAVASCRIPT, stdout=subprocess.PIPE, check=True).stdout).values()


@pytest.mark.slow
@pytest.mark.parametrize("talk", [python_client, javascript_client])
@pytest.mark.parametrize("way", ["stdio", "http"])
def test_the_guides_setup_and_example(sandbox, ctx, tmp_path, talk, way):
    local, remote, example = map(json.loads, blocks("docs/guides/assistant.md", "json"))
    (file := tmp_path / "missing.jpg").touch()
    calls = [
        ("create_post", example),
        ("preview_slides", {"automation": automation(kind="slideshow")}),
        ("create_post", example | {"media": [str(file)], "idempotency_key": "another"}),
    ]
    with served(ctx) as url:
        server = (local if way == "stdio" else remote)["mcpServers"]["slotcast"]
        if way == "stdio":
            server["command"] = str(Path(sys.executable).with_name(Path(server["command"]).name))
            server["env"] = {name: os.environ[name] for name in [*server["env"], *sandbox.env]} | {
                "PYTHONPATH": str(ROOT)
            }
        else:
            secret = tokens.create(ctx, "api", "claude", role=Role.WRITER).secret
            server = json.loads(json.dumps(server).replace("https://posts.example", url).replace("TOKEN", secret))
        tools, (made, shown, refused) = talk(server, calls)
    assert "create_post" in tools and "approve_post" not in tools
    assert made["structuredContent"]["state"] == "draft"
    assert [each["type"] for each in shown["content"]] == ["text", "image", "image"]
    assert refused["isError"] and ("cannot read your files" in refused["content"][0]["text"]) == (way == "http")
    assert {event.actor for event in ctx.db.rows(events.select())} == {
        "an assistant" if way == "stdio" else "token claude"
    }


def test_http_needs_a_token_and_works_behind_a_proxy(ctx, monkeypatch):
    monkeypatch.setattr(ctx.settings, "slotcast_public_url", "https://posts.example/")
    with served(ctx) as url, client(url, ctx) as api, client(url) as stranger:

        def status(caller, **headers):
            return caller.post("/mcp", json=LIST, headers={"Accept": "application/json", **headers}).status_code

        assert status(stranger) == 401
        assert status(api) == status(api, Host="posts.example", Origin="https://posts.example") == 200
        assert status(api, Origin="https://posts.example") == 200  # a proxy that passes on its own Host
        assert (status(api, Host="other.example"), status(api, Origin="https://other.example")) == (400, 403)
        assert api.get("/mcp").status_code == 405


@pytest.mark.slow
def test_the_sdk_loads_only_when_an_assistant_calls():
    code = "import sys, slotcast.cli.processes, slotcast.web.server, slotcast.worker.loop; print('mcp' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "False\n"
