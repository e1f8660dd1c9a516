"""Every route, MCP tool and Telegram button, with every role. A new one fails here until its table states a role."""

import json
import re

import pytest
from fastapi.routing import iter_route_contexts

from slotcast.actions import team
from slotcast.content.model import content_of, version_of
from slotcast.context import Actor, Role
from slotcast.mcp.server import TOOLS
from slotcast.providers.networks import NETWORKS
from slotcast.providers.telegram import Press
from slotcast.runs import records
from slotcast.support.errors import ForbiddenError
from slotcast.telegram import presses
from slotcast.web.app import create_app
from tests.assistant.support import Assistant
from tests.notices.support import review
from tests.roles.support import QUEUE, post, signed_in, stored
from tests.support import automation
from tests.web.support import ok, photo, upload, waiting_run

SECRET = "Confidential"
SOON = "2027-03-02T09:00:00Z"
DRAFT = automation(id="draft", status="paused", posting_mode="review")
PICTURE, SHEET = ("red.jpg", photo("red")), ("posts.csv", f"text,at,account\nHi,{SOON},threads:@acme\n".encode())
FORM = {"data": {"post": json.dumps(post("With media"))}, "files": {"media": PICTURE}}
WINDOW = {"params": {"from": "2027-03-01", "to": "2027-03-05"}}

# These have a credential of their own, or none. tests/web/test_every_route.py tries them without one.
NO_ROLE = "/login /join /calendar.ics /cron/scheduler /cron/worker /healthz /metrics /telegram/webhook /shared/{name}"


def plain(method, paths):
    return {f"{method} {path}": {} for path in paths.split()}


def for_networks(route, request):
    return {route.replace("NETWORK", name): request(network) for name, network in NETWORKS.items()}


# The least role of each route, and a request for it that is well formed. `{name}` in a path or body is one of
# `things`, and `"as"` gives the path other ones. They are tried in this order, so what deletes comes last.
ROUTES = {
    Role.VIEWER: {
        **plain("GET", "/ /posts /posts/{post_id} /review /runs/{run_id} /results /queues/{automation_id} /accounts"),
        **plain("GET", "/automations /automations/{automation_id} /collections /collections/{name} /jobs /settings"),
        **plain("GET", "/media/{key} /api/openapi.json /api/schema.json /api/timezones /api/status /api/feeds"),
        **plain("GET", "/api/automations /api/automations/{automation_id} /api/why/{ref} /api/runs /api/review"),
        **plain("GET", "/api/runs/{run_id} /api/runs/{run_id}/download /api/collections /api/assets /api/accounts"),
        **plain("GET", "/api/collections/{name}/images /api/jobs /api/jobs/overview /api/alerts /api/results"),
        **plain("GET", "/api/posts /api/posts/export.csv /api/posts/export.zip /api/posts/{post_id} /api/queues"),
        **plain("GET", "/api/results.csv"),
        **plain("POST", "/api/runs/{run_id}/redraw /api/tokens/feed /logout"),
        **for_networks("GET /api/NETWORK", lambda _: {}),
        "HEAD /api/openapi.json": {},
        "GET /queues/{automation_id}": {"as": "line"},
        "GET /api/queues/{automation_id}": {"as": "line"},
        "GET /api/style-sample": {"params": {"style": "outline"}},
        "GET /api/calendar": WINDOW,
        "GET /api/calendar/days": WINDOW,
        "POST /api/automations/slots": {"json": DRAFT},
        "POST /api/automations/sample": {"json": automation(kind="slideshow")},
        "POST /api/automations/sample-slides": {"json": automation(kind="slideshow")},
        "POST /api/posts/length": {"json": post("Hi")},
        "POST /api/posts/preview": {"json": post("Hi")},
        "POST /api/posts/thumbnail": {"files": {"file": PICTURE}},
        "POST /mcp": {"json": {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}},
    },
    Role.WRITER: {
        **plain("GET", "/posts/new /posts/import /new-automation /api/posts/imports"),
        **plain("GET", "/api/accounts/boards /api/accounts/locations"),
        "POST /api/automations": {"json": DRAFT | {"id": "another"}},
        "POST /api/automations/validate": {"json": DRAFT},
        "PUT /api/automations/{automation_id}": {"as": "draft", "json": DRAFT | {"name": "Renamed"}},
        "POST /api/automations/{automation_id}/clone": {"json": {"id": "copy"}},
        "POST /api/automations/{automation_id}/generate": {"as": "draft"},
        "POST /api/automations/{automation_id}/import": {"as": "draft", "files": {"file": ("a.csv", b"text\nNew\n")}},
        "PATCH /api/runs/{run_id}": {"json": {"caption": "Edited"}},
        "POST /api/runs/{run_id}/revert": {},
        "POST /api/runs/{run_id}/move": {"as": "{post_id}", "json": {"to": SOON}},
        "POST /api/runs/{run_id}/regenerate": {},
        "POST /api/collections/{name}/images": {"as": "spare", "files": {"files": PICTURE}},
        "POST /api/collections/{name}/search": {"as": "spare", "json": {"search": "bed", "count": 1}},
        "PUT /api/assets/{name}": {"files": {"file": PICTURE}},
        "POST /api/posts": {"json": post("New")},
        "POST /api/posts/with-media": FORM,
        "POST /api/posts/import": {"files": {"file": SHEET}},
        "PATCH /api/posts/{post_id}": {"json": {"text": "Edited"}},
        "PUT /api/posts/{post_id}/media": FORM,
    },
    Role.REVIEWER: {
        **plain("POST", "/api/automations/{automation_id}/plan /api/automations/{automation_id}/skip"),
        **plain("POST", "/api/automations/{automation_id}/reopen /api/automations/{automation_id}/pause"),
        **plain("POST", "/api/automations/{automation_id}/resume /api/runs/{run_id}/approve"),
        **plain("POST", "/api/runs/{run_id}/unapprove /api/runs/{run_id}/retry /api/runs/{run_id}/reject"),
        **plain("POST", "/api/runs/{run_id}/skip /api/runs/{run_id}/reopen /api/runs/{run_id}/mark-published"),
        **plain("POST", "/api/accounts/refresh /api/jobs/{job_id}/retry /api/results/refresh"),
        **plain("POST", "/api/posts/imports/{import_id}/undo /api/posts/{post_id}/cancel"),
        **for_networks(
            "POST /api/NETWORK/answers", lambda _: {"json": {"run_id": "{run_id}", "account": "a", "answer": "again"}}
        ),
        "POST /api/automations/pause": {"json": {"ids": ["tips"]}},
        "POST /api/automations/resume": {"json": {"ids": ["tips"]}},
        "POST /api/automations/{automation_id}/move": {"json": {"to": SOON}},
        "POST /api/runs/approve": {"json": {"runs": [{"id": "{run_id}"}]}},
        "POST /api/runs/{run_id}/send-back": {"json": {"comment": "Shorter, please"}},
        "DELETE /api/runs/{run_id}/links": {},
        "PATCH /api/collections/{name}/images/{image_id}": {"json": {"focus": [0.5, 0.5]}},
        "POST /api/posts/{post_id}/place": {"as": "{queued}", "json": {"to": "top"}},
        "POST /api/posts/{post_id}/evergreen": {"as": "{queued}", "json": {"days": 7}},
        "POST /api/posts/cancel": {"json": {"ids": ["{queued}"]}},
        **plain("POST", "/api/accounts/{account}/pause /api/pause-all"),
    },
    Role.ADMIN: {
        **plain("GET", "/accounts/connect /accounts/connect/postfast /accounts/connect/{platform} /linkedin"),
        **plain("GET", "/linkedin/sign-in /linkedin/callback /api/tokens /api/keys"),
        **plain("POST", "/api/accounts/{account}/resume /api/resume-all /api/alerts/test /api/people/{person_id}/link"),
        **for_networks(
            "POST /api/NETWORK/members", lambda network: {"json": {each.name: "" for each in network.fields}}
        ),
        **for_networks("DELETE /api/NETWORK/members/{account}", lambda _: {}),
        "POST /api/people": {"json": {"name": "Eve", "role": "admin"}},
        "PUT /api/people/{person_id}": {"json": {"role": "admin"}},
        "PATCH /api/accounts": {"json": {"accounts": ["{account}"], "daily_cap": 2}},
        "POST /api/tokens": {"json": {"name": "Mine"}},
        "POST /api/webhooks": {"json": {"url": "not an address"}},
        "GET /api/webhooks": {},
        "POST /api/webhooks/{webhook_id}/test": {},
        "DELETE /api/webhooks/{webhook_id}": {},
        "PUT /api/keys/{name}": {"as": "DEEPL_KEY", "json": {"value": "another-key-0000"}},
        "DELETE /api/keys/{name}": {"as": "DEEPL_KEY"},
        **plain("DELETE", "/api/tokens/{token_id} /api/automations/{automation_id} /api/assets/{name}"),
        **plain("DELETE", "/api/collections/{name}/images/{image_id} /api/collections/{name}"),
    },
}
NEEDS_A_BROWSER = {"GET /linkedin/sign-in", "GET /linkedin/callback"}  # a 403 for a token of any role

TOOL_ROLES = {
    "list_accounts": (Role.VIEWER, {}),
    "get_calendar": (Role.VIEWER, {}),
    "why": (Role.VIEWER, {"id": "{run_id}"}),
    "get_results": (Role.VIEWER, {}),
    "get_post": (Role.VIEWER, {"id": "{run_id}"}),
    "list_waiting": (Role.VIEWER, {}),
    "get_automation_schema": (Role.VIEWER, {}),
    "get_automations": (Role.VIEWER, {}),
    "preview_slides": (Role.VIEWER, {"post_id": "{run_id}"}),
    "create_post": (Role.WRITER, post("New")),
    "edit_post": (Role.WRITER, {"id": "{post_id}", "version": "{version}", "text": "By {role}"}),
    "validate_automation": (Role.WRITER, {"automation": DRAFT}),
    "save_automation": (Role.WRITER, {"automation": DRAFT | {"id": "new-{role}"}}),
    "approve_post": (Role.REVIEWER, {"id": "{post_id}", "version": "{version}"}),
}

BUTTONS = {"regenerate": Role.WRITER} | dict.fromkeys(["approve", "reject", "posted", "reopen"], Role.REVIEWER)


@pytest.fixture
def things(app, api):
    upload(api, "teal", "navy")
    content = {"scripts": [{"slides": [f"{SECRET} {word}"], "caption": SECRET} for word in ("plan", "figures")]}
    run = waiting_run(app, api, kind="slideshow", name=SECRET, images={"collection": "rooms"}, content=content)
    for each in (DRAFT, QUEUE):
        ok(api.post("/api/automations", json=each | {"name": SECRET}))
    ok(api.post("/api/accounts/refresh"))
    person = ok(api.post("/api/people", json={"name": "Ann", "role": "viewer"}))["id"]
    return {
        **dict.fromkeys(["run_id", "ref"], run["id"]),
        **dict.fromkeys(["person_id", "token_id"], person),
        "automation_id": "tips",
        "post_id": ok(api.post("/api/posts", json=post(SECRET)))["id"],
        "queued": ok(api.post("/api/posts", json=post(f"{SECRET} too", next_slot="line")))["id"],
        "job_id": ok(api.get("/api/jobs"))["items"][0]["id"],
        "image_id": run["photos"][0][0],
        "key": run["slide_files"]["9:16"][0],
        "account": "tiktok:@acme",
        "name": "rooms",
        "platform": "bluesky",
    }


def filled(value, things):
    return json.loads(re.sub(r"{(\w+)}", lambda name: things.get(name[1], "none"), json.dumps(value)))


def ask(api, route, request, things):
    (method, path), request = route.split(), dict(request)
    if "as" in request:
        path = re.sub(r"{\w+}", request.pop("as"), path)
    if "json" in request:
        request["json"] = filled(request["json"], things)
    return api.request(method, filled(path, things), headers={"Accept": "application/json"}, **request)


def test_every_route_tool_and_button_states_a_role(ctx):
    routes = iter_route_contexts(create_app(ctx).routes)
    served = {f"{method} {each.path.replace(':path', '')}" for each in routes for method in each.methods or ()}
    stated = [route for own in ROUTES.values() for route in own]
    assert {route for route in served if route.split()[1] not in NO_ROLE.split()} == set(stated)
    assert len(stated) == len(set(stated))
    assert TOOLS.keys() == TOOL_ROLES.keys()
    assert presses.ACTIONS.keys() == BUTTONS.keys()


@pytest.mark.slow
@pytest.mark.parametrize("role", Role, ids=str)
def test_each_route_serves_its_role_and_no_lower_one(app, url, things, role):
    before = stored(app.ctx)
    with signed_in(url, app.ctx, role) as api:
        for route, request in (each for least in Role if least > role for each in ROUTES[least].items()):
            assert (answer := ask(api, route, request, things)).status_code == 403, (route, answer.text)
        assert stored(app.ctx) == before
        for route, request in (each for least in Role if least <= role for each in ROUTES[least].items()):
            answer = ask(api, route, request, things)
            assert answer.status_code not in {401, 403, 500} or route in NEEDS_A_BROWSER, (route, answer.text)


@pytest.mark.slow
def test_no_route_or_tool_shows_or_changes_what_goes_to_other_accounts(each_database, app, url, things):
    # What no automation uses may be added to the library, and listing boards reads the accounts afresh.
    shared = "images", "assets", "accounts", "rate_limits"
    before, own = stored(app.ctx, *shared), "instagram:@acme"
    ids = [things[name] for name in ("post_id", "queued", "job_id", "run_id")]
    with signed_in(url, app.ctx, Role.REVIEWER, own) as api:
        for route, request in (each for own_routes in ROUTES.values() for each in own_routes.items()):
            answer = ask(api, route, request, things)
            assert answer.status_code != 500 and SECRET not in answer.text, route
            if (
                route.startswith("GET")
                and "{" not in route
                and route not in {"GET /api/schema.json", "GET /api/openapi.json"}
            ):
                assert not [each for each in [*ids, "tiktok:@acme", '"tips"'] if each in answer.text], route
            if re.search("{(run_id|post_id|automation_id|key|ref|job_id)}", route):
                assert answer.status_code in {403, 404}, (route, answer.text)
    assistant = Assistant(app.ctx, Role.REVIEWER, accounts=(own,))
    for tool, (_, arguments) in TOOL_ROLES.items():
        assert SECRET not in assistant.result(tool, **filled(arguments, things)).model_dump_json(), tool
    assert stored(app.ctx, *shared) == before


@pytest.mark.slow
def test_each_tool_serves_its_role_and_no_lower_one(app, api, things):
    for role in Role:
        assistant = Assistant(app.ctx, role)
        assert assistant.tools().keys() == {tool for tool, (least, _) in TOOL_ROLES.items() if least <= role}
        things |= {
            "role": str(role),
            "post_id": ok(api.post("/api/posts", json=post(f"Of {role}", at=SOON, draft=True)))["id"],
        }
        for name, (least, arguments) in TOOL_ROLES.items():
            things["version"] = Assistant(app.ctx)("get_post", id=things["post_id"])["version"]
            result = assistant.result(name, **(given := filled(arguments, things)))
            assert result.is_error == (role < least), (role, name, result.content)
            if role < least:  # the action refuses too, were the tool offered by mistake
                with pytest.raises(ForbiddenError):
                    TOOLS[name].run(app.ctx.acting_as(Actor("Eve", role)), TOOLS[name].arguments(**given))


@pytest.mark.slow
@pytest.mark.parametrize("button", BUTTONS)
def test_each_button_serves_its_role_and_no_lower_one(app, button):
    message, run_id = review(app), app.run()["id"]
    person = team.invite(app.ctx, "", "Ann", Role.VIEWER).id
    for role in Role:
        team.change(app.ctx, person, role, [], telegram_id=7)
        if button == "reopen":
            app("runs", "reject", run_id)
        run, seen = records.get(app.ctx, run_id), len(app.json("runs", "show", run_id)["events"])
        data = f"{button}:{run_id}:{version_of(content_of(run))}"
        presses.handle(app.ctx, Press(str(role), role, message.chat_id, 7, message.id, data, public=False))
        app.tick()
        acted = "Ann" in {event["actor"] for event in app.json("runs", "show", run_id)["events"][seen:]}
        assert acted == (role >= BUTTONS[button]), role
        if acted and button in {"approve", "reject", "posted"}:
            app("runs", "unapprove" if button == "approve" else "reopen", run_id)
