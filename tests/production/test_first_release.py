"""An install of 71606bd, stopped at 10:55 with work of every kind under way, carries on. See first_release/make.py."""

import json
import os
import re
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from pkgutil import resolve_name
from zipfile import ZipFile

import click
import pytest
import time_machine
from fastapi.routing import iter_route_contexts
from sqlalchemy import select

from slotcast.actions import automations
from slotcast.cli import cli
from slotcast.content.history import History, of_automation
from slotcast.content.model import RunContent
from slotcast.content.revise import revised
from slotcast.context import open_context
from slotcast.sandbox.ledger import Post
from slotcast.sandbox.networks.linkedin import SCOPES, Grant, Upload
from slotcast.scheduler import passes
from slotcast.store import tables
from slotcast.web.app import create_app
from slotcast.worker.loop import Worker
from tests.posts.support import opened, uploads
from tests.support import App, moment
from tests.web.support import client, ok, served

STORED = Path(__file__).with_name("first_release")
OUTSIDE = json.loads((STORED / "outside.json").read_text())
POSTS = OUTSIDE["posts"]
NAMES = (STORED / "names.txt").read_text().splitlines()[1:]
ADA, UPLOADED = "linkedin:@ada-lovelace", "urn:li:image:7100000000000000000"


def remind(sandbox):
    """Give the stand-ins what the providers held."""
    postfast, linkedin = sandbox.postfast, sandbox.linkedin
    for name in ("north", "south"):
        postfast.add_account("threads", name)
    postfast.fail_publishing("The platform refused the post", "facebook")
    for post in OUTSIDE["postfast"]:
        account, at = postfast.account(post["account"]), datetime.fromisoformat(post["at"])
        media = tuple(post["media_keys"])
        postfast._ledger.add(Post(post["id"], account, post["content"], at, media, None, {}, "SCHEDULED", 0))
    postfast.uploads.update((key, b"") for post in OUTSIDE["postfast"] for key in post["media_keys"])
    postfast.posts  # noqa: B018  (reading them lets the one that is due fail)
    postfast.publish_normally()
    linkedin.member.id = OUTSIDE["linkedin"]["sub"]
    linkedin._grants[OUTSIDE["linkedin"]["token"]] = Grant(linkedin.member, datetime.now(UTC) + timedelta(59), SCOPES)
    linkedin._uploads[UPLOADED] = Upload(linkedin.member, {0: b"the held post's photo"}, moment("10:21"))


@pytest.fixture(params=["home", "backup", pytest.param("backup into postgresql", marks=pytest.mark.slow)])
def upgraded(request, sandbox, monkeypatch):
    monkeypatch.delenv("POSTFAST_API_KEY")  # the install has it, sealed
    if "postgresql" in request.param:
        monkeypatch.setenv("DATABASE_URL", request.getfixturevalue("postgres").new_database())
    with ZipFile(STORED / "home.zip") as home:
        if request.param == "home":
            home.extractall(os.environ["SLOTCAST_HOME"])
        else:
            monkeypatch.setenv("SLOTCAST_KEYRING", home.read("keyring").decode())
    with time_machine.travel(moment("10:56")) as traveller, closing((ctx := open_context()).db):
        remind(sandbox)
        app = App(ctx, sandbox, traveller)
        if request.param != "home":
            app("restore", STORED / "backup.zip")
            app("hold", "lift", "--yes")
            app("linkedin", "answer", POSTS["held"], ADA, "again")  # a restore asks whether it went out early
        yield app


def work_at(app, *times):
    for time in times:
        app.at(time)
        passes.run_pass(app.ctx)
        Worker(app.ctx).drain(50)  # too short to stay up for a LinkedIn post


def statuses(app, post):
    return [each["status"] for each in app.json("runs", "show", POSTS[post])["publications"]]


def test_everything_is_there_and_opens_with_the_old_token(upgraded):
    app = upgraded
    assert [each["id"] for each in app.json("automation", "list")] == ["shops", "slides", "tips"]
    assert {post["id"] for post in app.json("post", "list")} == set(POSTS.values())
    assert len(app.json("collection", "show", "rooms")) == 2
    assert statuses(app, "failed") == ["failed"]
    assert {check["name"]: check["state"] for check in app.json("doctor")}["media"] == "ok"
    with served(app.ctx) as url, client(url) as api:
        api.headers["Authorization"] = f"Bearer {OUTSIDE['api_token']}"
        runs = ok(api.get("/api/runs"))["items"]
        assert len(runs) == 12
        for run in runs:
            assert ok(api.get(f"/api/why/{run['id']}")) and api.get(f"/runs/{run['id']}").is_success


def test_slides_follow_the_new_default_position_and_no_run_is_made_again(upgraded):
    ctx = upgraded.ctx
    slides = automations.get(ctx, "slides").automation
    made = [
        RunContent.model_validate(row.content)
        for row in ctx.db.rows(select(tables.runs).filter_by(automation_id="slides"))
    ]
    assert slides.look.position == "auto" and any(each.slide_files for each in made)
    assert [revised(each, slides) for each in made] == made


def test_every_post_goes_out_once_and_nothing_that_was_stopped_does(upgraded):
    app = upgraded
    work_at(app, "10:57", "11:21", "11:31", "11:51", "12:00", "12:21", "12:31")
    assert "bluesky" not in {post.platform for post in app.posts}
    app("account", "resume", "bluesky:@acme")
    work_at(app, "12:32", "13:31", "14:05")

    out = sorted((f"{post.scheduled_at:%H:%M}", post.account.username, post.content, post.status) for post in app.posts)
    offers = [text for _, _, text, _ in out if text.startswith("Offer")]
    assert sorted(offers) == [f"Offer {number}" for number in range(4)]
    assert out == [
        ("10:30", "acme", "Never published", "FAILED"),
        ("11:00", "acme", "Tip 0: dim the lights", "PUBLISHED"),
        ("11:15", "acme", "Caption 0", "PUBLISHED"),
        ("11:20", "north", offers[0], "PUBLISHED"),
        ("11:20", "south", offers[1], "PUBLISHED"),
        ("12:15", "acme", "Caption 1", "PUBLISHED"),
        ("12:20", "north", offers[2], "PUBLISHED"),
        ("12:20", "south", offers[3], "PUBLISHED"),
        ("13:00", "acme", "In a slot", "PUBLISHED"),
        ("13:30", "acme", "After the pause", "PUBLISHED"),
        ("14:00", "acme", "Tip 1: skip the nap", "PUBLISHED"),
    ]
    assert {post["id"] for post in OUTSIDE["postfast"]} <= {post.id for post in app.posts}
    sizes = {post.content: [opened(data).size for data in uploads(app, post) if data] for post in app.posts}
    assert (sizes["Caption 1"], sizes["After the pause"]) == ([(1080, 1920)] * 2, [(1080, 1920)])
    assert statuses(app, "in_slot") == statuses(app, "held") == ["published"]

    linkedin = app.sandbox.linkedin
    assert [(post.content, len(post.images)) for post in linkedin.posts] == [("Café at noon ☕", 1)]
    assert len(app.json("linkedin", "list")["questions"]) == 1
    app("linkedin", "answer", POSTS["unanswered"], ADA, "again")
    work_at(app, "14:06")
    assert [post.content for post in linkedin.posts[1:]] == ["Did this go out?"]

    app.at("09:00", day=18)
    app.tick()
    assert [post.scheduled_at for post in app.posts if post.content == "Much later"] == [moment("09:00", day=19)]


def test_its_accounts_keep_their_history_under_another_automation(upgraded):
    ctx = upgraded.ctx
    for id_ in ("shops", "slides", "tips"):
        old = automations.get(ctx, id_).automation
        with ctx.db.connect() as conn:
            had = History(ctx.owner, id_, frozenset()).last_used(conn)
            assert had and of_automation(conn, ctx.owner, old.model_copy(update={"id": "new"})).last_used(conn) == had


def lacking(line):
    command, words = cli, line.split()[1:]
    for word in (word for word in words if not word.startswith("-")):
        if not (isinstance(command, click.Group) and (command := command.get_command(click.Context(command), word))):
            return [line]
    options = {name for param in command.params for name in (*param.opts, *param.secondary_opts)}
    return [f"{word} in {line}" for word in words if word.startswith("-") and word not in options]


def test_its_commands_and_options_exist():
    assert len(commands := [line for line in NAMES if line.startswith("slotcast")]) > 80
    assert [name for line in commands for name in lacking(line)] == []


def test_its_routes_exist(ctx):
    def shape(path):
        return re.sub(r"{.*?}", "{}", path)

    routes = iter_route_contexts(create_app(ctx).routes)
    served_now = {f"{method} {shape(route.path)}" for route in routes for method in route.methods or ()}
    assert len(documented := {shape(line) for line in NAMES if not line.startswith("slotcast")}) > 80
    assert documented - served_now == set()


@pytest.mark.parametrize("name", ["scheduler:handler", "worker:handler", "sandbox:Sandbox", "sandbox:Status"])
def test_its_imports_exist(name):
    assert callable(resolve_name(f"slotcast.{name}"))
