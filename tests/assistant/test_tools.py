import io
import json
from base64 import b64decode
from datetime import timedelta

import pytest
from jsonschema import Draft202012Validator
from PIL import Image

from slotcast.context import Role
from slotcast.mcp.answers import CALLS, MOST_BYTES
from slotcast.mcp.server import TOOLS
from slotcast.store.tables import events
from tests.assistant.support import POST, Assistant
from tests.feeds import FeedServer
from tests.support import automation
from tests.web.support import photo


@pytest.fixture
def writer(app):
    return Assistant(app.ctx)


@pytest.fixture
def reviewer(app):
    return Assistant(app.ctx, Role.REVIEWER)


def fields(refusal):
    return {line.partition(":")[0] for line in refusal.splitlines()}


def test_each_role_is_offered_only_its_tools_and_each_is_described(ctx):
    viewer, writer, reviewer = (Assistant(ctx, role).tools() for role in (Role.VIEWER, Role.WRITER, Role.REVIEWER))
    assert all(tool.annotations.read_only_hint for tool in viewer.values())
    assert writer.keys() - viewer.keys() == {"create_post", "edit_post", "validate_automation", "save_automation"}
    assert reviewer.keys() - writer.keys() == {"approve_post"}
    assert {name for name, _ in CALLS.values()} <= reviewer.keys() == TOOLS.keys()
    for tool in reviewer.values():
        Draft202012Validator.check_schema(tool.input_schema)
        assert tool.description and all(each["description"] for each in tool.input_schema["properties"].values())
        assert "idd" in fields(Assistant(ctx, Role.ADMIN).refused(tool.name, idd="x"))


def test_a_rejected_post_is_not_approved(app, writer, reviewer):
    app("runs", "reject", id_ := writer("create_post", **POST)["id"])
    reviewer.refused("approve_post", id=id_, version=reviewer("get_post", id=id_)["version"])
    app.tick()
    assert app.posts == []


def test_a_writers_post_waits_until_it_is_approved_as_it_was_seen(app, writer, reviewer):
    made = writer("create_post", **POST, draft=False)
    app.tick()
    assert (made["state"], app.posts) == ("draft", [])
    assert "ask a person" in writer.refused("approve_post", id=made["id"], version=made["version"])

    edited = writer("edit_post", id=made["id"], version=made["version"], at="2027-03-01 12:10", timezone="Europe/Rome")
    [waiting] = reviewer("list_waiting")["items"]
    assert waiting["version"] == edited["version"] == writer("get_post", id=made["id"])["version"]
    reviewer.refused("approve_post", id=made["id"], version=made["version"])
    approved = reviewer("approve_post", id=made["id"], version=waiting["version"])
    writer.refused("edit_post", id=made["id"], version=approved["version"], text="Slipped in")
    app.tick()
    assert [(post.content, f"{post.scheduled_at:%H:%M}") for post in app.posts] == [(POST["text"], "11:10")]
    assert [(each["run_id"], each["state"]) for each in writer("get_calendar")["items"]] == [(made["id"], "scheduled")]
    assert app.ctx.db.rows(events.select().filter_by(actor="an assistant"))


def test_a_new_install_lists_postfasts_accounts(writer):
    [account] = writer("list_accounts", search="threads")["items"]
    assert (account["name"], account["limits"]["text"], account["limits"]["threads"]) == ("threads:@acme", 500, False)


def test_a_repeated_call_creates_nothing_more(app, writer):
    first, again = (writer("create_post", **POST, replies=["And more"], idempotency_key="k") for _ in range(2))
    assert (first["id"], first["replies"]) == (again["id"], ["And more"])
    assert fields(writer.refused("create_post", **POST, idempotency_key="k")) == {"idempotency_key"}
    assert len(app.json("post", "list")) == 1

    for given in ({"automation": automation(posting_mode="review", status="paused")}, {"version": 1}):
        given = {"automation": {"id": "tips", "name": "Renamed"}, "idempotency_key": str(list(given)), **given}
        assert writer("save_automation", **given)["version"] == writer("save_automation", **given)["version"]


def test_errors_name_every_field_and_advise_tools_or_a_person(app, writer):
    assert "did you mean 'accounts'" in writer.refused("create_post", text="Hi", acounts=["threads:@acme"])
    refusal = writer.refused("create_post", **POST | {"text": "x" * 600, "at": "2027-03-02 09:00"})
    assert {"text", "at"} <= fields(refusal) and "--" not in refusal
    assert fields(writer.refused("get_calendar", start="0001-01-01", timezone="Rome/Europe")) == {"start", "timezone"}
    assert "Call get_automations" in writer.refused("why", id="nothing")

    assert writer("get_calendar", account="threads:@acme")["items"] == []
    for tool in ("get_calendar", "get_results"):
        assert "Call list_accounts" in writer.refused(tool, account="threads:@acne")
        assert "Call get_automations" in writer.refused(tool, automation="tisp")

    app.apply(automation(status="paused"))
    answer = writer("why", id="tips")
    assert "https://posts.example/automations" in answer["next_steps"][0] and "slotcast " not in json.dumps(answer)


def test_only_an_assistant_on_this_machine_can_name_its_files(app, monkeypatch, tmp_path):
    (file := tmp_path / "red.jpg").write_bytes(photo("red"))
    for name in (str(file), file.as_uri(), file.name):
        assert fields(Assistant(app.ctx).refused("create_post", **POST, media=[name])) == {"media[0]"}
    local = Assistant(app.ctx, local=True)
    made = local("create_post", **POST, media=[str(file)])
    assert local("preview_slides", post_id=made["id"])["slides"] == 1

    with FeedServer() as site:
        site.pages["/blue.jpg"] = photo("blue")
        given = POST | {"text": "Blue", "media": [f"{site.root}/blue.jpg"]}
        assert "media" in fields(local.refused("create_post", **given)) and not site.requests
        monkeypatch.setattr(app.ctx.settings, "slotcast_allow_private_urls", True)
        assert len(Assistant(app.ctx)("create_post", **given)["media"]) == 1


def test_an_automation_is_learnt_checked_seen_and_saved_paused(app, writer):
    top = writer("get_automation_schema")
    for key in top["schema"]["properties"]:
        part = writer("get_automation_schema", key=key)
        assert "left_out" not in part
        if key in top["example"]:
            Draft202012Validator(part["schema"]).validate(top["example"][key])
    example = top["example"] | {"status": "live"}
    assert "shedule" in fields(writer.refused("validate_automation", automation=example | {"shedule": {}}))
    assert writer("validate_automation", automation=example)["next_slots"][0]["slot"].startswith("2027-03-02T08:00")
    _, *slides = writer.result("preview_slides", automation=example).content
    assert [Image.open(io.BytesIO(b64decode(each.data))).size for each in slides] == [(432, 768)] * 2
    assert writer("get_automations")["items"] == []

    assert not writer("save_automation", automation=example)["live"]
    writer.refused("save_automation", automation=example | {"name": "Overwritten"})
    change = {"id": example["id"], "schedule": {"timezone": "Asia/Tokyo"}}
    writer("save_automation", automation=change, version=1)
    saved = writer("get_automations", id=example["id"])["automation"]
    assert saved["schedule"]["timezone"] == "Asia/Tokyo" and len(saved["content"]["scripts"]) == 1


@pytest.mark.slow
def test_a_generated_slideshow_is_seen_edited_and_approved(app, reviewer):
    app.apply(automation(kind="slideshow", posting_mode="review"))
    app.tick()
    [run] = reviewer("list_waiting")["items"]
    seen = {"id": run["id"], "version": run["version"]}
    assert reviewer("preview_slides", post_id=run["id"])["shown"] == 2
    assert fields(reviewer.refused("edit_post", **seen, accounts=["x:@acme"])) == {"accounts"}
    edited = reviewer("edit_post", **seen, slides=["A better hook"], caption="New")
    assert edited["slides"] == ["A better hook", "Try it tonight"]
    reviewer.refused("approve_post", **seen)
    reviewer("approve_post", id=run["id"], version=edited["version"])
    app.run_until("11:40", every=timedelta(minutes=10))
    assert [post.content for post in app.posts] == ["New"]
    assert reviewer("get_results")["overall"]["posts"] == 1
    [account] = reviewer("list_accounts", search="TikTok:@acme")["items"]
    assert account["limits"]["needs_media"] and account["daily_cap"] == 15


def test_big_answers_come_in_pages_and_what_is_left_out_is_kept(app, reviewer):
    scripts = [{"posts": [f"{number} {'眠' * 100}"]} for number in range(200)]
    times = [f"{hour:02}:00" for hour in range(12, 22)]
    app.apply(automation(*times, posting_mode="review", content={"scripts": scripts}))

    slots, offset = [], 0
    while offset is not None:
        page = reviewer("get_calendar", days=10, offset=offset)
        assert len(json.dumps(page, ensure_ascii=False, separators=(",", ":")).encode()) <= MOST_BYTES
        slots, offset = slots + [each["slot"] for each in page["items"]], page["next_offset"]
    assert len(slots) == len(set(slots)) == 100

    read = reviewer("get_automations", id="tips")
    assert read["left_out"]["fields"] == ["automation.content.scripts"]
    reviewer("save_automation", automation=read["automation"] | {"name": "Renamed"}, version=read["version"])
    assert reviewer("get_automations")["items"][0]["remaining"] == 200

    reviewer("create_post", text="word " * 12_000, accounts=["facebook:@acme"])
    assert reviewer("list_waiting")["left_out"]["fields"] == ["text"]


def test_an_assistant_with_some_accounts_sees_and_writes_for_no_other(app, writer):
    app.apply(automation(kind="slideshow"))
    other = writer("create_post", **POST | {"accounts": ["facebook:@acme"]})["id"]
    limited = Assistant(app.ctx, accounts=("threads:@acme",))
    own = limited("create_post", **POST)["id"]
    assert "accounts" in fields(limited.refused("create_post", **POST | {"accounts": ["x:@acme"]}))
    assert [each["name"] for each in limited("list_accounts")["items"]] == ["threads:@acme"]
    assert [each["id"] for each in limited("list_waiting")["items"]] == [own]
    assert [each["run_id"] for each in limited("get_calendar")["items"]] == [own]
    assert limited("get_automations")["items"] == []
    for tool, id_ in (("get_post", other), ("why", other), ("why", "tips"), ("get_automations", "tips")):
        limited.refused(tool, id=id_)
    limited.refused("preview_slides", automation={"id": "tips"})
