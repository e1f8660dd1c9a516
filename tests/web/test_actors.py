from slotcast.access import tokens
from tests.web.support import client, ok, waiting_run


def test_each_event_names_who_acted(each_database, app, api, url, ctx):
    run = waiting_run(app, api)["id"]
    with client(url) as intern, client(url) as browser:
        intern.headers["Authorization"] = f"Bearer {tokens.create(ctx, 'api', '<intern>').secret}"
        ok(intern.patch(f"/api/runs/{run}", json={"posts": ["One"]}))
        browser.get(tokens.sign_in_link(ctx, url))
        ok(browser.patch(f"/api/runs/{run}", json={"posts": ["Two"]}, headers={"X-Requested-With": "fetch"}))
    app("runs", "approve", run)
    app.tick()
    actors = [event["actor"] for event in ok(api.get(f"/api/runs/{run}"))["events"]]
    people = [actor for actor in actors if actor not in ("Slotcast", None)]
    assert list(dict.fromkeys(people)) == ["token <intern>", "the dashboard", "the command line"]
    assert actors[-1] == "Slotcast"
    assert "by token &lt;intern&gt;" in api.get(f"/runs/{run}").text
    assert "[token <intern>]" in app("runs", "show", run)
