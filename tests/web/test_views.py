import re

from tests.web.support import ok, upload, waiting_run

LISTS = {
    "runs list": "/runs",
    "jobs list": "/jobs",
    "alerts": "/alerts",
    "post list": "/posts",
    "collection list": "/collections",
}


def test_the_api_and_json_give_the_same_lists(app, api):
    upload(api, "red")
    waiting_run(app, api)
    ok(api.post("/api/posts", json={"text": "A draft", "accounts": ["threads:@acme"]}))
    for command, route in LISTS.items():
        printed = app.json(*command.split())
        assert printed, command
        assert printed == ok(api.get(f"/api{route}"))["items"]
        assert not {"owner_id", "lease_token", "carrier"} & printed[0].keys()


def test_only_the_command_says_where_a_runs_files_are(app, api):
    answered = ok(api.get(f"/api/runs/{waiting_run(app, api)['id']}"))
    printed = app.json("runs", "show", answered["id"])
    assert printed.keys() - answered.keys() == {"files"}
    assert answered == {key: printed[key] for key in answered}
    assert re.fullmatch(r"[-\d]{10}T[:\d]{8}\.000Z", printed["slot"])
