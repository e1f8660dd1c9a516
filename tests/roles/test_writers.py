"""Nothing that a writer does makes a post go out, or changes one that is approved or live."""

import pytest

from slotcast.context import Role
from tests.roles.support import QUEUE, post, signed_in, stored
from tests.support import automation, moment
from tests.web.support import ok, photo, waiting_run

NOON = "2027-03-01T12:00:00Z"
PICTURE = ("red.jpg", photo("red"))


@pytest.fixture
def writer(app, url):
    with signed_in(url, app.ctx, Role.WRITER) as api:
        yield api


def sheet(*rows):
    return {"file": ("posts.csv", "\n".join(["text,at,account,status,first_comment", *rows]).encode())}


def test_whatever_a_writer_makes_waits_for_a_person(app, api, writer):
    timed = ok(writer.post("/api/posts", json=post("Timed", at=NOON, draft=False)))
    ok(writer.post("/api/posts", json=post("At once", now=True)))
    ok(writer.post("/api/posts/import", files=sheet(f"From a sheet,{NOON},threads:@acme,approved")))
    assert not ok(writer.post("/api/automations", json=automation(posting_mode="review")))["live"]
    assert not ok(writer.put("/api/automations/tips", json=automation(posting_mode="review", name="Tips")))["live"]
    ok(writer.post("/api/automations/tips/generate"))
    ok(writer.patch(f"/api/posts/{timed['id']}", json={"text": "Better", "at": "2027-03-01T11:30:00Z"}))
    app.tick()
    app.at("11:20")
    app.tick()
    assert app.posts == [] and {run["status"] for run in app.runs()} == {"draft"}
    ok(api.post(f"/api/runs/{timed['id']}/approve"))
    app.tick()
    assert app.times == [moment("11:30")]


def test_a_writers_words_wait_even_when_auto_mode_is_switched_on(app, writer):
    app.apply(automation(posting_mode="review"))
    app.tick()
    ok(writer.patch(f"/api/runs/{app.run()['id']}", json={"posts": ["Slipped in"]}))
    app.apply(automation())
    app.tick()
    assert app.posts == [] and app.run()["status"] == "ready_for_review"
    app("runs", "approve", app.run()["id"])
    app.tick()
    assert [post.content for post in app.posts] == ["Slipped in"]


def test_a_writer_is_refused_every_way_to_what_is_approved_or_live(app, api, writer):
    ok(api.put("/api/assets/brand", files={"file": PICTURE}))
    slides = {
        "kind": "slideshow",
        "posting_mode": "review",
        "images": {"collection": "rooms"},
        "look": {"logo": "brand"},
    }
    paused = automation(id="was-live", posting_mode="review")
    for each in (automation(), automation(id="slides", **slides), paused, QUEUE):
        ok(api.post("/api/automations", json=each))
    approved = ok(api.post("/api/posts/import", files=sheet(f"Approved,{NOON},threads:@acme,ready")))
    one_off = ok(api.get("/api/posts"))["items"][0]["id"]
    holding = ok(api.post("/api/posts", json=post("Holds a slot", next_slot="line", draft=True)))["id"]
    later = [f"{text},2027-04-0{day}T12:00:00Z,threads:@acme" for day, text in enumerate(["Drafted", "Far off"], 1)]
    ok(api.post("/api/posts/import", files=sheet(f"{later[0]},draft", f"{later[1]},ready")))
    own = ok(writer.post("/api/posts", json=post("Mine", at=NOON)))["id"]
    app.tick()
    ok(api.post("/api/automations/was-live/pause"))
    runs = {run["automation_id"]: run for run in app.runs()}
    live, failed = runs["tips"]["id"], runs["slides"]["id"]
    assert approved["added"] and runs["slides"]["code"] == "no_photos"
    attempts = [
        *(
            ("PATCH", f"posts/{own}", {"json": each})
            for each in ({"now": True}, {"draft": False}, {"next_slot": "line"})
        ),
        *(("POST", "posts", {"json": post("Cuts in", next_slot=each, draft=True)}) for each in ("line", "tips")),
        *(("PATCH", f"posts/{one_off}", {"json": each}) for each in ({"text": "Swapped"}, {"draft": True})),
        *(("POST", f"runs/{id_}/move", {"json": {"to": "2027-03-01T13:00:00Z"}}) for id_ in (one_off, holding, live)),
        *(("PATCH", f"runs/{id_}", {"json": {"posts": ["Swapped"]}}) for id_ in (one_off, live)),
        *(("POST", f"runs/{id_}/{action}", {}) for id_ in (live, failed) for action in ("regenerate", "revert")),
        ("PUT", f"posts/{one_off}/media", {"files": {"media": PICTURE}}),
        ("POST", "posts/import", {"files": sheet(f"Approved,{NOON},threads:@acme,ready,Buy now")}),
        ("POST", "posts/import", {"files": sheet(*(f"{row},draft,Buy now" for row in later))}),
        ("POST", "automations", {"json": automation(id="auto", status="paused")}),
        ("POST", "automations", {"json": QUEUE | {"id": "second-line"}}),
        ("PUT", "automations/tips", {"json": automation(posting_mode="review", status="paused")}),
        ("PUT", "automations/slides", {"json": automation(id="slides", **slides | {"images": None})}),
        ("PUT", "automations/was-live", {"json": paused | {"name": "Changed"}}),
        ("PUT", "automations/line", {"json": QUEUE | {"accounts": ["x:@acme"]}}),
        ("POST", "automations/tips/import", {"files": {"file": ("more.csv", b"text\nUnseen\n")}}),
        ("POST", "collections/rooms/images", {"files": {"files": PICTURE}}),
        ("POST", "collections/Rooms/search", {"json": {"search": "bed"}}),
        ("PUT", "assets/Brand", {"files": {"file": PICTURE}}),
    ]
    before = stored(app.ctx)
    for method, path, request in attempts:
        answer = writer.request(method, f"/api/{path}", **request)
        assert answer.status_code == 403, (path, request, answer.text)
    assert stored(app.ctx) == before


def test_a_post_held_back_in_auto_mode_stays_held_whatever_a_writer_does_to_it(app, api, writer):
    ok(api.post("/api/automations", json=automation()))
    app.tick()
    ok(api.post(f"/api/runs/{(id_ := app.run()['id'])}/unapprove"))
    for method, path, body in [
        ("PATCH", "", {"posts": ["Mine"]}),
        ("POST", "/regenerate", {}),
        ("POST", "/revert", {}),
    ]:
        ok(writer.request(method, f"/api/runs/{id_}{path}", json=body))
        app.tick()
        assert (app.run()["status"], app.posts) == ("ready_for_review", [])
    ok(api.put("/api/automations/tips", json=automation(name="Saved again")))
    app.tick()
    assert app.posts == []


def test_only_an_admin_touches_auto_mode(app, api, url):
    waiting_run(app, api)
    with signed_in(url, app.ctx, Role.REVIEWER) as reviewer:
        ok(reviewer.put("/api/automations/tips", json=automation(posting_mode="review", name="Tips")))
        assert reviewer.put("/api/automations/tips", json=automation()).status_code == 403
        ok(api.put("/api/automations/tips", json=automation()))
        ok(reviewer.post("/api/automations/tips/pause"))
        assert reviewer.post("/api/automations/tips/resume").status_code == 403
        copy = ok(reviewer.post("/api/automations/tips/clone", json={"id": "copy"}))
        assert copy["automation"]["posting_mode"] == "review"
