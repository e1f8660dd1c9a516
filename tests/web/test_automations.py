from tests.support import automation
from tests.web.support import fields, ok


def test_saving_over_a_newer_edit_is_refused(app, api):
    created = api.post("/api/automations", json=automation())
    assert api.post("/api/automations", json=automation()).status_code == 409
    seen, spec = {"If-Match": created.headers["etag"]}, created.json()["automation"]
    ok(api.put("/api/automations/tips", json=spec | {"name": "First"}, headers=seen))
    assert api.put("/api/automations/tips", json=spec | {"name": "Second"}, headers=seen).status_code == 412
    assert api.delete("/api/automations/tips", headers=seen).status_code == 412
    assert ok(api.get("/api/automations/tips"))["automation"]["name"] == "First"
    ok(api.delete("/api/automations/tips"))
    assert api.get("/api/automations/tips").status_code == 404


def test_an_unsaved_automation_is_checked_projected_and_drawn(app, api):
    assert fields(api.post("/api/automations/validate", json=automation("25:00"))) == ["schedule.posting_times[0].time"]
    slots = ok(api.post("/api/automations/slots?count=2", json=automation()))
    assert [slot["scheduled_for"] for slot in slots] == ["2027-03-01T11:00:00.000Z", "2027-03-02T11:00:00.000Z"]
    assert api.post("/api/automations/sample", json=automation(kind="slideshow")).content[:2] == b"\xff\xd8"
    assert ok(api.get("/api/automations"))["items"] == []


def test_cards_clones_pauses_and_overviews_follow_a_real_post(each_database, app, api):
    ok(api.post("/api/automations", json=automation()))
    assert not ok(api.post("/api/automations/tips/clone", json={"id": "twin"}))["live"]
    app.tick()
    app.run_until("11:04")
    page = ok(api.get("/api/automations?limit=1"))
    (card,) = page["items"]
    assert (card["remaining"], card["last_run"]["state"], page["next_offset"]) == (11, "published", 1)
    account = next(each for each in ok(api.get("/api/accounts"))["items"] if each["name"] == "threads:@acme")
    assert (account["connected"], account["posts_today"], account["daily_cap"]) == (True, 1, 65)
    assert (account["last_post_at"][:13], account["next_post_at"][:13]) == ("2027-03-01T11", "2027-03-02T11")
    ok(api.post("/api/automations/resume", json={"ids": ["tips", "twin"]}))
    assert api.post("/api/automations/pause", json={"ids": ["tips", "nothing"]}).status_code == 404
    assert [card["live"] for card in ok(api.get("/api/automations"))["items"]] == [True, True]


def test_a_dead_job_is_shown_and_retried(app, api):
    ok(api.post("/api/automations", json=automation(kind="slideshow", images={"collection": "empty"})))
    app.tick()
    queue = ok(api.get("/api/jobs/overview"))
    assert queue["dead"] == 1 and all(function["ran_at"] for function in queue["functions"])
    assert "no images" in ok(api.get("/api/alerts"))["items"][0]["text"]
    (job,) = ok(api.get("/api/jobs?status=dead"))["items"]
    ok(api.post(f"/api/jobs/{job['id']}/retry"))
    queue = ok(api.get("/api/jobs/overview"))
    assert (queue["dead"], queue["due"]) == (0, 1)


def card(api):
    return ok(api.get("/api/automations"))["items"][0]


def test_the_next_slot_goes_by_the_runs(each_database, app, api):
    def shown():
        (listed,) = app.json("automation", "list")
        assert listed["next_slot"] == card(api)["next_slot"]
        assert listed["next_slot"][:16].replace("T", " ") in app("why", "tips").partition(".")[0]
        return listed["next_slot"]

    app.apply(automation(generation_lead_minutes=120))
    app.tick()
    app.apply(automation(generation_lead_minutes=120, schedule={"jitter_minutes": 20}))
    assert shown() == app.run()["scheduled_for"]
    ok(api.post("/api/automations/tips/skip"))
    assert shown().startswith("2027-03-02")


def test_the_last_result_counts_what_was_settled_without_waiting_for_a_slot(each_database, app, api):
    app.apply(automation(posting_mode="manual"))
    app.tick()
    assert card(api)["last_run"] is None
    ok(api.post(f"/api/runs/{app.run()['id']}/mark-published", json={}))
    assert (card(api)["last_run"]["state"], card(api)["next_slot"][:10]) == ("published", "2027-03-02")
    app.at("12:00")
    draft = ok(api.post("/api/automations/tips/generate"))
    ok(api.post(f"/api/runs/{draft['id']}/mark-published", json={}))
    assert card(api)["last_run"]["id"] == draft["id"]


def test_themes_wait_for_approval_in_auto_mode(app, api):
    app.apply(automation(content={"themes": ["Evenings"]}))
    assert "You approve" in api.get("/automations").text
