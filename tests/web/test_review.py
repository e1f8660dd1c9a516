import io
import zipfile

import pytest

from tests.support import automation
from tests.web.support import fields, ok, upload, waiting_run


def test_an_edit_is_drawn_checked_and_posted(each_database, app, api):
    upload(api, "teal", "navy", "olive")
    run = waiting_run(app, api, kind="slideshow", images={"collection": "rooms"})
    path, seen = f"/api/runs/{run['id']}", {"version": run["version"]}
    assert fields(api.patch(path, json={"caption": "x" * 4001})) == ["caption"]
    assert fields(api.patch(path, json={"caption": "New", "slides": [{"index": 1, "text": "line\n" * 90}]})) == [
        "slides[1]"
    ]
    assert fields(api.patch(path, json={"photos": [{"index": 0, "image": "abc"}]})) == ["image"]
    assert ok(api.get(path))["version"] == run["version"]

    edited = ok(api.patch(path, json=seen | {"caption": "Mine", "slides": [{"index": 1, "text": "Sleep on it"}]}))
    old, new = run["slide_files"]["9:16"], edited["slide_files"]["9:16"]
    assert old[0] == new[0] and old[1] != new[1]
    swapped = ok(api.patch(path, json={"photos": [{"index": 0, "image": run["photos"][1][0]}]}))
    assert swapped["slide_files"]["9:16"][0] != old[0]
    assert api.patch(path, json=seen | {"caption": "Stale"}).status_code == 409
    assert zipfile.ZipFile(io.BytesIO(api.get(f"{path}/download").content)).read("caption.txt") == b"Mine\n"

    stale = ok(api.post("/api/runs/approve", json={"runs": [{"id": run["id"]} | seen]}))
    both = ok(api.post("/api/runs/approve", json={"runs": [{"id": "none"}, {"id": run["id"]}]}))
    assert [outcome["ok"] for outcome in stale + both] == [False, False, True]
    app.tick()
    assert [post.content for post in app.posts] == ["Mine"]
    app.at("11:01")
    assert api.patch(path, json={"caption": "Late"}).status_code == 409


def test_regenerating_twice_moves_on_by_one_script(app, api):
    run = waiting_run(app, api)
    for _ in range(2):
        app("runs", "regenerate", run["id"], "--version", run["version"])
    app.tick()
    app("runs", "regenerate", run["id"], "--version", run["version"], fails=True)
    assert [each["posts"] for each in ok(api.get("/api/review"))["items"]] == [["Tip 1: skip the nap"]]
    app("runs", "edit", run["id"], "--post", "One", "--post", "Two")
    assert ok(api.get(f"/api/runs/{run['id']}"))["status"] == "draft"


@pytest.mark.parametrize("accounts", [["threads:@acme"], []])
def test_a_run_posted_by_hand_is_never_sent_and_keeps_its_script(app, api, accounts):
    run = waiting_run(app, api, "manual", accounts=accounts)
    for _ in range(2):
        app("runs", "mark-published", run["id"])
    ok(api.put("/api/automations/tips", json=automation()))
    app.tick()
    assert ok(api.get(f"/api/runs/{run['id']}"))["state"] == "published"
    assert app.posts == []
    app.at("10:40", day=1)
    app.tick()
    assert [post.content for post in app.posts] == ["Tip 1: skip the nap"]


def test_one_post_links_to_one_run(each_database, app, api):
    first = f"/api/runs/{waiting_run(app, api, 'manual', accounts=['x:@acme'])['id']}"
    second = f"/api/runs/{ok(api.post('/api/automations/tips/generate'))['id']}"
    assert fields(api.post(f"{first}/mark-published", json={"url": "https://bsky.app/profile/a/post/1"})) == ["url"]
    assert ok(api.get(first))["status"] == "awaiting_manual_post"
    for _ in range(2):
        ok(api.post(f"{first}/mark-published", json={"url": "https://mobile.twitter.com/acme/status/12?s=20"}))
    (link,) = ok(api.get(first))["links"]
    assert (link["url"], link["platform_post_id"]) == ("https://x.com/acme/status/12", "12")
    same = {"url": "https://x.com/i/web/status/12"}
    assert api.post(f"{second}/mark-published", json=same).status_code == 409
    ok(api.delete(f"{first}/links"))
    ok(api.post(f"{second}/mark-published", json=same))
    day = {"from": "2027-03-01T00:00:00Z", "to": "2027-03-02T00:00:00Z", "state": "published"}
    assert len(ok(api.get("/api/calendar", params=day))["items"]) == 2


def test_a_regenerated_script_waits_for_approval_even_in_auto_mode(app, api):
    run = waiting_run(app, api, "auto", content={"scripts": [{"posts": ["A", "thread"]}, {"posts": ["Single"]}]})
    ok(api.post(f"/api/runs/{run['id']}/regenerate"))
    app.tick()
    again = ok(api.get(f"/api/runs/{run['id']}"))
    assert (again["posts"], again["status"], app.posts) == (["Single"], "ready_for_review", [])


def test_cleared_slides_are_drawn_again_as_they_were(app, api):
    run = waiting_run(app, api, kind="slideshow")
    path = f"/api/runs/{run['id']}"
    app.at("11:05")
    app.tick()
    app.at("11:05", 40)
    app.tick()
    cleared = ok(api.get(path))
    assert (cleared["files_cleared"], cleared["slide_files"]) == (True, {})
    ok(api.post(f"{path}/redraw"))
    drawn = ok(api.get(path))
    assert not drawn["files_cleared"]
    assert (drawn["slide_files"], drawn["version"]) == (run["slide_files"], run["version"])
