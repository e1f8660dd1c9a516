"""What the pages say has happened, and will."""

import pytest

from tests.results.support import result, store
from tests.support import automation, script
from tests.web.support import fields, ok, upload
from tests.web.test_calendar import entries, states
from tests.web.test_pages import HTML, read


def one_off(app, text="The first words"):
    app("post", "add", "--text", text, "--account", "threads:@acme", "--at", "2027-03-01T11:00Z")
    app.tick()
    return app.run()["id"]


def test_a_post_that_postfast_still_has_is_not_called_cancelled(each_database, app, api):
    id_ = one_off(app)
    app.sandbox.fail("postfast.delete", 503, times=None)
    app("pause-all")
    assert [(post["id"], post["state"]) for post in app.json("post", "list")] == [(id_, "withdrawing")]
    assert states(api) == ["withdrawing"] and ok(api.get(f"/api/runs/{id_}"))["state"] == "withdrawing"
    page = read(api, "/posts")
    assert f"post-{id_}" in page and "1 withdrawn post may still go out" in page and "Nothing posts" not in page
    app.sandbox.clear("postfast.delete")
    app.run_until("10:50")
    assert states(api) == ["cancelled"] and "may still go out" not in read(api, "/posts")


def test_the_words_that_went_out_are_shown_and_not_the_edit_that_came_too_late(app, api):
    id_ = one_off(app)
    app.sandbox.fail("postfast.delete", 503, times=None)
    app("post", "edit", id_, "--text", "The later words")
    assert "may still go out" in read(api, "/posts")
    app.run_until("11:30")
    assert [post.content for post in app.posts] == ["The first words"]
    assert [(entry["state"], entry["text"]) for entry in entries(api)] == [("published", "The first words")]
    assert "The later words" not in read(api, "/posts?which=past")
    assert "The first words" in read(api, f"/runs/{id_}") and "The first words" in app("runs", "show", id_)


@pytest.mark.parametrize(("day", "date"), [(0, "2027-03-01"), (2, "2027-03-03")])
def test_a_late_post_stands_where_it_goes_out(each_database, app, api, day, date):
    weekly = {"posting_times": [{"time": "11:00", "days": "Mon"}]}
    app.apply(automation(posting_mode="review", schedule=weekly))
    app.tick()
    app.at("15:00", day)
    app("runs", "approve", app.run()["id"])
    app.tick()
    (entry,) = entries(api)
    assert entry["scheduled_for"].startswith(f"{date}T15:0") and entry["slot"].startswith("2027-03-01T11:00")
    assert entries(api, to="2027-03-01T12:00:00Z") == []
    assert ok(api.get(f"/api/runs/{entry['run_id']}"))["posting_at"] == entry["scheduled_for"]


@pytest.mark.parametrize(
    ("changes", "skipped", "expected"),
    [
        ({}, None, "++----"),
        ({}, 1, "+s+---"),
        ({"recycle_after_days": 3}, None, "++-++-"),
        ({"recycle_after_days": 2}, None, "++++++"),
    ],
)
def test_slots_with_no_script_left_are_foretold_as_they_turn_out(each_database, app, api, changes, skipped, expected):
    app.apply(automation(content={"scripts": [{"posts": script(n)["slides"][:1]} for n in range(2)]}, **changes))
    if skipped:
        ok(api.post("/api/automations/tips/skip", json={"at": f"2027-03-0{1 + skipped}T11:00:00Z"}))
    signs = {"planned": "+", "scheduled": "+", "published": "+", "skipped": "s"}
    assert ("nothing_to_post" in states(api, to="2027-03-07")) == ("-" in expected)
    for day in range(6):
        assert "".join(signs.get(state, "-") for state in states(api, to="2027-03-07")) == expected
        app.at("10:40", day)
        app.tick()
    assert len(app.posts) == expected.count("+")


def test_why_agrees_that_a_slot_has_nothing_to_post(app, api):
    app.apply(automation())
    (entry, *_) = entries(api, to="2027-04-01", state="nothing_to_post")
    assert entry["slot"].startswith("2027-03-13")
    assert "will have run out" in ok(api.get("/api/why/tips", params={"slot": entry["slot"]}))["text"]


def test_history_does_not_call_a_scheduled_post_posted(app, api):
    page = read(api, f"/runs/{one_off(app)}")
    assert "Handed over" in page and "Posted<" not in page


def test_an_outage_is_named_wherever_the_post_is_shown(app, api):
    app("account", "list")
    app.sandbox.fail("postfast.*", 503, times=None)
    id_ = one_off(app)
    cause = app.jobs()[0]["last_error"]
    assert "PostFast" in cause and cause in entries(api)[0]["reason"]
    assert cause in read(api, f"/runs/{id_}") and cause in read(api, "/posts")


@pytest.mark.parametrize(
    "name",
    [
        "POSTFAST_API_KEY",
        "OPENROUTER_API_KEY",
        "DEEPL_KEY",
        "RENDI_API_KEY",
        "SMTP_URL",
        "ALERT_EMAIL_TO",
        "ALERT_EMAIL_FROM",
    ],
)
def test_a_wrong_setting_is_not_stored(app, api, name):
    assert fields(api.put(f"/api/keys/{name}", json={"value": "wrongkey"})) == [name]
    assert "stored" not in {key["source"] for key in app.json("keys", "list")}


def test_only_what_is_no_secret_can_be_read(app, api):
    app("keys", "set", "SMTP_URL", stdin="smtp://a-token:a-p@ssword@127.0.0.1:2525")
    shown = read(api, "/settings") + app("keys", "list")
    assert shown.count("smtp://127.0.0.1:2525") == 2 and "a-token" not in shown and "ssword@" not in shown
    values = {key["name"]: key["value"] for key in app.json("keys", "list")}
    assert (values["TELEGRAM_CHAT_ID"], values["TELEGRAM_BOT_TOKEN"]) == (str(app.sandbox.telegram.chat_id), None)


@pytest.fixture
def no_key(sandbox, monkeypatch):
    monkeypatch.delenv("POSTFAST_API_KEY")


def test_accounts_are_connected_only_while_a_key_works(no_key, app, api):
    def connected():
        return {account["connected"] for account in ok(api.get("/api/accounts"))["items"]}

    key = {"value": app.sandbox.postfast.key}
    ok(api.put("/api/keys/POSTFAST_API_KEY", json=key))
    assert connected() == {True}
    ok(api.delete("/api/keys/POSTFAST_API_KEY"))
    assert connected() == {False} and ">Connected<" not in read(api, "/accounts")
    ok(api.put("/api/keys/POSTFAST_API_KEY", json=key))
    app.apply(automation())
    app.sandbox.fail("postfast.*", 401, times=None)
    app.tick()
    assert connected() == {False} and ">Refused<" in read(api, "/settings")


def test_removing_photos_names_the_posts_and_automations_that_need_them(each_database, app, api):
    upload(api, "teal", "navy")
    app.apply(automation(kind="slideshow", images={"collection": "rooms"}))
    app.tick()
    run = ok(api.get(f"/api/runs/{app.run()['id']}"))
    removal = ok(api.delete(f"/api/collections/rooms/images/{run['photos'][1][0]}"))
    assert [advice["path"] for advice in removal["advice"]] == [f"/runs/{run['id']}"]
    assert ok(api.get(f"/api/runs/{run['id']}"))["removed_photos"] == [2]
    assert "removed from its collection" in read(api, f"/runs/{run['id']}")
    app("automation", "pause", "tips")
    assert "It is used by tips" in read(api, "/collections/rooms")
    said = app("collection", "remove", "rooms", stdin="y\n")
    assert "It is used by tips" in said and "tips cannot post until" in said


@pytest.mark.parametrize("path", ["/review", "/posts?which=past", "/automations", "/?view=day", "/collections/rooms"])
def test_a_page_past_the_end_leads_to_the_first(app, api, path):
    upload(api, "teal")
    answer = api.get(f"{path}{'&' if '?' in path else '?'}offset=900", headers=HTML, follow_redirects=False)
    assert (answer.status_code, answer.headers["location"]) == (303, path)


def test_the_account_filter_offers_accounts_that_no_automation_names(app, api):
    one_off(app)
    store(app.ctx, [result(5, account="tiktok:@gone", automation_id=None)])
    assert "<option>threads:@acme" in read(api, "/")
    assert "<option>threads:@acme" in (page := read(api, "/results")) and "<option>tiktok:@gone" in page
