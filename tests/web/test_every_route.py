"""These walk whatever routes the app has, so a new one is covered without being named."""

import re
from itertools import product

import pytest
import schemathesis
from fastapi.routing import iter_route_contexts
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from sqlalchemy import insert, select

from slotcast.store.schema import every_table
from slotcast.store.tables import owners
from slotcast.web.app import create_app
from tests.support import automation
from tests.web.support import client, ok, photo, upload, waiting_run

OPEN = {("GET", "/login"), ("GET", "/join"), ("GET", "/healthz"), ("HEAD", "/healthz")}
SECRET = "Confidential"


def routes(ctx):
    found = [
        (method, route.path) for route in iter_route_contexts(create_app(ctx).routes) for method in route.methods or ()
    ]
    assert len(found) > 50
    return [route for route in found if route not in OPEN and not route[1].startswith("/static/")]


def filled(path, value):
    return re.sub(r"{[^}]+}", value, path)


@pytest.fixture
def things(app, api):
    """One of everything that the default owner can have, by the name that a path would give it."""
    upload(api, "teal", "navy")
    ok(api.put("/api/assets/brand", files={"file": ("brand.jpg", photo("red"))}))
    content = {"scripts": [{"slides": [f"{SECRET} {word}"], "caption": SECRET} for word in ("plan", "figures")]}
    run = waiting_run(app, api, kind="slideshow", name=SECRET, images={"collection": "rooms"}, content=content)
    ok(api.post("/api/accounts/refresh"))
    return {
        "automation_id": "tips",
        "run_id": run["id"],
        "job_id": ok(api.get("/api/jobs"))["items"][0]["id"],
        "image_id": run["photos"][0][0],
        "key": run["slide_files"]["9:16"][0],
        "token_id": ok(api.get("/api/tokens"))["items"][0]["id"],
        "account": "tiktok:@acme",
        "name": "rooms",
        "asset": "brand",
    }


def test_every_route_refuses_a_request_without_credentials(ctx, stranger):
    for (method, path), headers in product(routes(ctx), [{}, {"Authorization": "Bearer wrong"}]):
        answer = stranger.request(method, filled(path, "abcd"), headers=headers)
        assert answer.status_code in {401, 403}, (method, path, answer.text)


def test_no_route_shows_or_changes_another_owners_data(ctx, url, things):
    def rows():
        owned = [table for table in every_table().sorted_tables if "owner_id" in table.c]
        with ctx.db.connect() as conn:
            return [conn.execute(select(table).where(table.c.owner_id == "default")).all() for table in owned]

    with ctx.db.connect() as conn:
        conn.execute(insert(owners).values(id="other"))
    before, reached = rows(), 0
    bodies = [{}, {"ids": ["tips"]}, {"runs": [{"id": things["run_id"]}]}, {"id": "copy"}]
    window = {"from": "2027-03-01T00:00:00Z", "to": "2027-03-03T00:00:00Z"}
    with client(url, ctx.for_owner("other")) as other:
        for method, path in routes(ctx):
            own = re.sub(r"{(\w+)[^}]*}", lambda name: things.get(name[1], name[0]), path)
            for target in {own} | {filled(path, value) for value in things.values()}:
                for body in bodies if method != "GET" and target == own else [None]:
                    answer = other.request(method, target, json=body, params=window)
                    reached += answer.status_code == 200
                    assert answer.status_code != 500, (method, target)
                    assert SECRET not in answer.text, (method, target)
                    if "{" in path:
                        assert answer.status_code >= 400, (method, target, answer.text)
                    elif method == "GET" and not path.endswith(".json"):
                        assert not [name for name in things.values() if f'"{name}"' in answer.text], target
        assert other.put("/api/automations/tips", json=automation()).status_code == 404
        ok(other.post("/api/automations", json=automation()))
    assert reached > 15
    assert rows() == before


def test_generated_requests_find_no_500_and_answers_fit_the_description(each_database, api, url, things):
    schema = schemathesis.openapi.from_dict(ok(api.get("/api/openapi.json")))
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) > 50
    for operation in operations:
        if operation.path == "/api/tokens/{token_id}":
            continue  # it would revoke this test's own

        @given(operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE))
        @settings(max_examples=3, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        def call(case):
            case.headers = {name: value for name, value in (case.headers or {}).items() if name != "Authorization"}
            answer = case.call(base_url=url, headers={"Authorization": api.headers["Authorization"]})
            assert answer.status_code < 500, answer.text
            case.operation.validate_response(answer)

        # Whole automations take seconds each to generate from their schema; the next test varies a real one instead.
        if "Automation" not in str(operation.definition.raw.get("requestBody")):
            call()


def test_values_that_a_database_refuses_never_cause_a_500(each_database, api, things):
    spec = ok(api.get("/api/openapi.json"))
    for path, methods in spec["paths"].items():
        for method, operation in methods.items():
            for value in ["%00", "%ED%A0%80", "9" * 30, "..%2F..", "0001-01-01T00:00:00%2B14:00"]:
                names = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
                for query in [f"{name}={value}" for name in names] + [""] * ("{" in path):
                    answer = api.request(method, f"{filled(path, value)}?{query}")
                    assert answer.status_code < 500, (method, path, query, value)
    for value in ['"a\\u0000"', '"\\ud800"', "9" * 30, "1e999", "[]", "null"]:
        bodies = [(f"/api/runs/{things['run_id']}", "PATCH", f'{{"slides": [{{"index": {value}, "text": "a"}}]}}')]
        bodies += [("/api/automations/pause", "POST", f'{{"ids": [{value}]}}')]
        for key in [*automation(), "name", "look", "images", "max_late_minutes"]:
            body = api.build_request("POST", "/", json=automation(id="new") | {key: "@@"}).content.decode()
            bodies += [(f"/api/automations{to}", "POST", body.replace('"@@"', value)) for to in ("", "/slots")]
        for path, method, body in bodies:
            answer = api.request(method, path, content=body, headers={"Content-Type": "application/json"})
            assert answer.status_code < 500, (path, body)
