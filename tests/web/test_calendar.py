from icalendar import Calendar

from tests.support import automation
from tests.web.support import fields, ok

WINDOW = {"from": "2027-03-01T00:00:00Z", "to": "2027-03-04T00:00:00Z"}


def entries(api, **filters):
    return ok(api.get("/api/calendar", params=WINDOW | filters))["items"]


def states(api, **filters):
    return [entry["state"] for entry in entries(api, **filters)]


def test_a_slot_keeps_one_entry_through_its_life(each_database, app, api):
    ok(api.post("/api/automations", json=automation(kind="slideshow", posting_mode="review")))
    ok(api.post("/api/automations/tips/skip", json={"at": "2027-03-02T11:00:00Z"}))
    assert states(api) == ["planned", "skipped", "planned"]
    app("scheduler")
    assert states(api)[0] == "generating"
    app.tick()
    (entry,) = entries(api, state="needs_action")
    assert entry["text"] == "Tip 0: dim the lights"
    assert api.get(f"/media/{entry['thumbnail']}").headers["content-type"] == "image/jpeg"
    assert "awaiting review" in ok(api.get(f"/api/why/{entry['run_id']}"))["text"]
    ok(api.post(f"/api/runs/{entry['run_id']}/approve"))
    app.tick()
    assert states(api, account="tiktok:@acme")[0] == "scheduled"
    app.run_until("11:04")
    app.at("12:00", day=2)
    assert states(api) == ["published", "skipped", "missed"]
    app.tick()
    assert states(api) == ["published", "skipped", "missed"]


def test_per_account_entries_are_filtered_and_show_the_time_that_is_kept(app, api):
    names = ["threads:@acme", "x:@acme"]
    spec = automation("11:30", accounts=names, per_account=True, schedule={"jitter_minutes": 10})
    ok(api.post("/api/automations", json=spec))
    shown = [(entry["account"], entry["scheduled_for"]) for entry in entries(api)]
    assert len(set(shown)) == 6
    app.run_until("11:16")
    assert [(entry["account"], entry["scheduled_for"]) for entry in entries(api)] == shown
    assert states(api, account="X:@acme") == ["scheduled", "planned", "planned"]
    assert states(api, automation="other") == []
    ok(api.post("/api/accounts/x:@acme/pause"))
    assert states(api, account="x:@acme") == ["cancelled"] * 3


def test_days_are_the_viewers(app, api):
    ok(api.post("/api/automations", json=automation("12:00", "20:00")))
    query = {"from": "2027-03-01", "days": 2, "timezone": "Asia/Singapore", "entries": 1}
    days = ok(api.get("/api/calendar/days", params=query))
    assert [(day["counts"], len(day["entries"])) for day in days] == [({"planned": 1}, 1), ({"planned": 2}, 1)]
    assert fields(api.get("/api/calendar/days", params=query | {"timezone": "Mars"})) == ["timezone"]
    assert fields(api.get("/api/calendar", params=WINDOW | {"to": "2028-01-01T00:00:00Z"})) == ["to"]


def test_the_feed_has_a_token_that_reads_nothing_else(app, api, stranger):
    ok(api.post("/api/automations", json=automation()))
    feed = ok(api.post("/api/tokens/feed"))
    before = Calendar.from_ical(stranger.get(feed["url"]).content).events
    app.tick()
    after = Calendar.from_ical(stranger.get(feed["url"]).content).events
    assert len(before) == 60 and [event["uid"] for event in before] == [event["uid"] for event in after]
    assert after[0]["summary"] == "tips: scheduled"
    secret = feed["url"].partition("=")[2]
    assert stranger.get("/api/runs", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
    ok(api.delete(f"/api/tokens/{feed['id']}"))
    assert stranger.get(feed["url"]).status_code == 401


def test_a_window_may_be_given_in_dates(app, api):
    app.apply(automation())
    assert len(entries(api)) == 3
    assert entries(api, **{"from": "2027-03-01", "to": "2027-03-04"}) == entries(api)
    assert fields(api.get("/api/calendar", params=WINDOW | {"to": "2027-03-04T00:00"})) == ["to"]


def test_why_tells_of_the_slot_that_was_asked_about(app, api):
    app.apply(automation(posting_mode="review"))
    app.tick()
    today, tomorrow, _ = (ok(api.get("/api/why/tips", params={"slot": each["slot"]}))["text"] for each in entries(api))
    assert "awaiting review" in today
    assert "generated at 2027-03-02 10:30 UTC, and then waits for your approval" in tomorrow
    assert api.get("/api/why/tips", params={"slot": "2027-03-02T11:07:00Z"}).status_code == 404
    assert api.post(f"/api/runs/{app.run()['id']}/retry").status_code == 409
