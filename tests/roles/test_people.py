import logging
import re
import shlex

import pytest

from slotcast.access import tokens
from slotcast.actions import team
from slotcast.context import Role
from tests.assistant.support import Assistant
from tests.guides.support import blocks
from tests.notices.support import review
from tests.roles.support import post, signed_in
from tests.support import automation, moment
from tests.web.support import client, fields, ok, photo


def invited(api, name="Ann", role="reviewer", **more):
    return ok(api.post("/api/people", json={"name": name, "role": role, **more}))


def join(browser, invitation):
    browser.headers["X-Requested-With"] = "fetch"
    return browser.post("/join", data={"token": invitation["url"].partition("#")[2]}).status_code


def test_an_invitation_works_once_and_no_preview_or_log_gets_it(app, api, url, stranger, caplog):
    caplog.set_level(logging.DEBUG, "slotcast")
    ann = invited(api)
    secret = ann["url"].partition("#")[2]
    with client(url) as preview:
        assert preview.get(ann["url"]).status_code == 200 and not preview.cookies
        assert preview.get("/api/runs", headers={"Authorization": f"Bearer {secret}"}).status_code == 401
        assert preview.get("/login", params={"token": secret}).status_code == 401
        assert (join(stranger, ann), join(preview, ann)) == (303, 401)
    made = ok(stranger.post("/api/posts", json=post("Hello")))
    assert ok(api.get(f"/api/runs/{made['id']}"))["events"][-1]["actor"] == "Ann"
    assert secret not in caplog.text + api.get("/api/tokens").text + api.get("/settings").text


def test_a_link_expires_or_is_replaced_and_a_session_in_use_lasts(app, api, stranger):
    first, late = invited(api), invited(api, "Bo")
    second = ok(api.post(f"/api/people/{first['id']}/link"))
    assert (join(stranger, first), join(stranger, second)) == (401, 303)
    for day, status in [(25, 200), (50, 200), (81, 401)]:
        app.at("10:40", day)
        assert stranger.get("/api/runs").status_code == status
    assert join(stranger, late) == 401


def test_a_change_or_removal_holds_at_the_next_request(app, api, stranger):
    ann = invited(api)
    join(stranger, ann)
    feed = ok(stranger.post("/api/tokens/feed"))["url"]
    ok(api.post("/api/automations", json=automation()))
    assert "tips" in stranger.get(feed).text
    ok(api.put(f"/api/people/{ann['id']}", json={"role": "viewer", "accounts": ["x:@acme"]}))
    assert stranger.post("/api/posts", json=post("Hello")).status_code == 403
    assert "tips" not in stranger.get(feed).text
    ok(api.delete(f"/api/tokens/{ann['id']}"))
    assert {stranger.get(each).status_code for each in ("/api/runs", feed)} == {401}


def test_the_last_admin_cannot_be_locked_out(each_database, app, api, stranger):
    (own,) = ok(api.get("/api/tokens"))["items"]
    ann = invited(api, role="admin")
    assert api.delete(f"/api/tokens/{own['id']}").status_code == 409  # she may never open her link
    join(stranger, ann)
    ok(api.delete(f"/api/tokens/{own['id']}"))
    assert stranger.put(f"/api/people/{ann['id']}", json={"role": "writer"}).status_code == 409
    assert stranger.delete(f"/api/tokens/{ann['id']}").status_code == 409
    ok(stranger.get("/api/keys"))
    app("token", "revoke", ann["id"])


def test_mistakes_name_their_field_and_add_nobody(app, api):
    ok(api.post("/api/accounts/refresh"))
    invited(api)
    mistakes = [{"name": " ann "}, {"name": " "}, {"role": "boss"}, {"accounts": ["tiktok:@acne"]}]
    for mistake in [*mistakes, {"accounts": ["group:none"]}, {"accounts": ["tiktok:@acme"], "role": "admin"}]:
        assert fields(api.post("/api/people", json={"name": "Bo", "role": "writer"} | mistake)) == [next(iter(mistake))]
    assert [each["kind"] for each in ok(api.get("/api/tokens"))["items"]].count("person") == 1


def test_a_limited_reviewer_has_their_accounts_own_posts_of_a_shared_automation(each_database, app, api, url):
    both = ["threads:@acme", "x:@acme"]
    ok(api.post("/api/accounts/refresh"))
    app("account", "set", both[0], "--group", "de")
    ok(api.post("/api/automations", json=automation(posting_mode="review", accounts=both, per_account=True)))
    ok(api.post("/api/posts", json=post("For both", accounts=both)))
    app.tick()
    with signed_in(url, app.ctx, Role.REVIEWER, "group:de") as ann:
        (own,) = ok(ann.get("/api/review"))["items"]
        entries = ok(ann.get("/api/calendar", params={"from": "2027-03-01", "to": "2027-03-04"}))["items"]
        assert [each["accounts"] for each in entries] == [both[:1]] * 3
        ok(ann.get("/api/why/tips", params={"slot": entries[-1]["slot"], "account": both[0]}))
        assert [each["name"] for each in ok(ann.get("/api/accounts"))["items"]] == both[:1]
        assert ok(ann.get("/api/status"))["waiting"] == 1 and both[1] not in ann.get("/").text
        assert ann.post("/api/automations/tips/skip").status_code == 404
        slot = {"at": entries[-1]["slot"], "account": both[0]}
        assert ann.post("/api/automations/tips/skip", json=slot | {"account": both[1]}).status_code == 404
        for account, status in [(both[1], 404), (both[0], 200)]:
            moved = slot | {"account": account, "to": "2027-03-03T15:00:00Z"}
            assert ann.post("/api/automations/tips/move", json=moved).status_code == status
        ok(ann.post("/api/automations/tips/skip", json=slot))
        assert [run["account"] for run in app.runs() if run["status"] == "skipped"] == both[:1]
        app("account", "set", both[1], "--group", "us")
        others = automation(accounts=["group:us"], overrides={"x:@acne": {}})
        for path, body in [("automations/slots", others), ("automations", others)]:
            assert ann.post(f"/api/{path}", json=body).status_code == 403
        assert ok(ann.post("/api/posts/preview", json=post("Hi", accounts=["group:us"]))) == []
        mine = ok(ann.post("/api/posts", json=post("Mine")))["id"]
        shown = ok(ann.put(f"/api/posts/{mine}/media", files={"media": ("red.jpg", photo("red"))}))
        assert ann.get(f"/media/{shown['media'][0]}").status_code == 200
        assert ann.patch(f"/api/posts/{mine}", json={"accounts": both}).status_code == 403
        ok(ann.post(f"/api/runs/{own['id']}/approve"))
        app.tick()
        assert app.times == [moment("11:00")]


@pytest.mark.parametrize(("people", "user", "approves"), [(False, 7, True), (True, 7, False), (True, 42, True)])
def test_once_there_is_a_team_only_a_chats_administrators_approve_unnamed(app, people, user, approves):
    if people:  # and it stays so when the last of them is removed
        tokens.revoke(app.ctx, team.invite(app.ctx, "", "Wen", Role.WRITER).id)
    app.sandbox.telegram.press(message := review(app), "Approve", user_id=user)
    app.tick()
    assert (bool(app.posts), bool(message.buttons)) == (approves, not approves)
    assert approves or "Telegram user 7" in app.messages[-1]


def test_the_guides_example(app, url):
    """Its `curl` lines are sent with the same method, address, header and body."""
    app("account", "list")
    known = {"http://127.0.0.1:8400": url}
    for line in blocks("docs/guides/team.md", "sh")[0].replace("\\\n", "").splitlines():
        for name, value in known.items():
            line = line.replace(name, value)
        if made := re.fullmatch(r"(\w+)=\$\(slotcast (.*)\)", line):
            known[f"${made[1]}"] = app(*shlex.split(made[2])).split()[0]
            continue
        _, *options, address = shlex.split(line, comments=True)
        given = dict(zip(options[::2], options[1::2], strict=True))
        headers = dict([given["-H"].split(": "), ("Content-Type", "application/json")])
        with client(url) as caller:
            answer = caller.post(address, headers=headers, content=given["--json"])
        assert answer.status_code == int(line.rpartition("# ")[2][:3]), answer.text
        known.setdefault("POST_ID", answer.json().get("id"))
        app.tick()
        assert bool(app.posts) == (answer.status_code == 200)
    assert app.times == [moment("09:00", day=2)]


@pytest.mark.parametrize("removed", [True, False])
def test_what_an_admin_made_ends_with_their_rights(each_database, app, api, url, stranger, removed):
    join(stranger, ann := invited(api, role="admin"))
    unused = invited(stranger, "Bo", "admin")
    with client(url) as first, client(url) as second:
        for maker, holder in [(stranger, first), (first, second)]:
            holder.headers["Authorization"] = f"Bearer {ok(maker.post('/api/tokens', json={'name': 'n8n'}))['secret']}"
        ok(api.put(f"/api/people/{ann['id']}", json={"role": "admin", "telegram_id": 7}))
        ok(second.get("/api/keys"))
        demotion = {"json": {"role": "reviewer"}}
        ok(api.delete(f"/api/tokens/{ann['id']}") if removed else api.put(f"/api/people/{ann['id']}", **demotion))
        assert {each.get("/api/runs").status_code for each in (first, second)} == {401}
    assert join(stranger, unused) == 401


def test_what_a_token_made_ends_with_it(each_database, app, api, url, stranger):
    made = [team.add(app.ctx, "api", "leaked", Role.ADMIN)._asdict()]
    for _ in range(2):
        stranger.headers["Authorization"] = f"Bearer {made[-1]['secret']}"
        made.append(ok(stranger.post("/api/tokens", json={"name": "spare"})))
    unused, others = invited(stranger), ok(api.post("/api/tokens", json={"name": "n8n"}))
    assert "spare, spare" in ok(api.delete(f"/api/tokens/{made[0]['id']}"))["notes"][-1]
    assert [bool(tokens.authenticate(app.ctx, each["secret"], "api")) for each in [*made, others]] == [0, 0, 0, 1]
    assert join(stranger, unused) == 401


@pytest.mark.parametrize("status", ["live", "paused"])
def test_a_feeds_address_is_kept_from_writers(app, api, url, status):
    content = {"feeds": ["https://blog.example/s3cret/feed.xml", "https://blog.example/s3cret/more.xml"]}
    app.apply(automation(posting_mode="review", content=content, status=status))
    assert "s3cret" in api.get("/api/automations/tips").text
    with signed_in(url, app.ctx, Role.WRITER) as writer:
        for path in ("/api/automations/tips", "/api/feeds", "/automations"):
            assert "blog.example" in (text := writer.get(path).text) and "s3cret" not in text
        ok(writer.post("/api/automations/slots", json=ok(writer.get("/api/automations/tips"))["automation"]))
        copy = ok(writer.post("/api/automations/tips/clone", json={"id": "copy"}))["automation"]
        copy["content"]["feeds"][0] = "https://news.example/rss"
        assert "s3cret" not in str([copy, ok(writer.put("/api/automations/copy", json=copy))])
    saved = ok(api.get("/api/automations/copy"))["automation"]["content"]["feeds"]
    assert saved == ["https://news.example/rss", content["feeds"][1]]
    assert "s3cret" not in str(Assistant(app.ctx)("get_automations", id="tips"))
