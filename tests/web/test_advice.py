"""Advice is data: a terminal gets a command, a page a link, and a message a link if the dashboard has an address."""

import ast
import re
from dataclasses import replace
from pathlib import Path

import click

import slotcast
from slotcast.cli import cli
from slotcast.notify import messages
from slotcast.support.advice import Note, Step, with_commands
from slotcast.support.errors import InputError, Problem
from slotcast.web.pages.shell import MAIN_TABS, MORE_TABS
from tests.support import automation
from tests.web.support import ok

SOURCE = Path(slotcast.__file__).parent
HTML = {"Accept": "text/html"}
COMMAND = re.compile(r"(?:`|<code>)slotcast ([^`<]*)")
# What takes a shell on the machine, so that no page can do it.
NEEDS_A_TERMINAL = re.compile(
    r"(dev|web|worker|\{name\}|doctor|init|hold|owner|spend|keys new|token (create|link)|pause-all --owner)(?!\w)"
)
READ_IN_A_TERMINAL = ("cli/", "support/advice.py", "actions/starter.py")


def commands_in(text):
    return [found for found in COMMAND.findall(text) if not NEEDS_A_TERMINAL.match(found)]


def sentences_in(file):
    if file.suffix != ".py":
        return [file.read_text()]
    nodes = list(ast.walk(ast.parse(file.read_text())))
    parts = {id(part) for node in nodes if isinstance(node, ast.JoinedStr) for part in node.values}
    return [
        ast.unparse(node) for node in nodes if isinstance(node, ast.JoinedStr | ast.Constant) and id(node) not in parts
    ]


def test_no_sentence_names_a_command_for_what_a_page_can_do():
    files = [file for kind in ("py", "html", "js") for file in SOURCE.rglob(f"*.{kind}")]
    found = [
        (name, command)
        for file in files
        if not (name := file.relative_to(SOURCE).as_posix()).startswith(READ_IN_A_TERMINAL)
        for sentence in sentences_in(file)
        for command in commands_in(sentence)
    ]
    assert found == []


def test_every_step_has_a_real_command_and_a_real_page(app, api):
    pages = [tab.path for tab in MAIN_TABS + MORE_TABS]
    parents = "/runs", "/posts", "/automations", "/collections", "/queues", "/accounts/connect"
    for step in Step:
        advice = step("bluesky", "two", "three")
        page = advice.path.partition("#")[0]
        assert page in ["", *pages] or page.rpartition("/")[0] in parents
        for words in map(str.split, COMMAND.findall(advice.command)):
            command = cli.get_command(None, words[0])
            assert command, step
            if isinstance(command, click.Group) and words[1:]:
                assert words[1] in command.commands, step


def test_advice_outlasts_joining_and_raising():
    note = Note("No photos.", Step.ADD_PHOTOS("my rooms/a"))
    joined = Note("Failed.", InputError([Problem("images", note)]), None, note, sep="\n")
    assert joined == "Failed.\nimages: No photos.\nNo photos."
    assert [advice.path for advice in joined.advice] == ["/collections"]
    assert "`slotcast collection add 'my rooms/a' PATH`" in with_commands(joined)
    assert Step.PHOTOS("a/b?c").path == "/collections/a%2Fb%3Fc"


def test_each_reader_gets_a_missing_collection_in_their_own_words(each_database, app, api):
    command, link = "slotcast collection add rooms PATH", '<a class="advice" href="/collections">'
    assert command in app.apply(automation(kind="slideshow", images={"collection": "rooms"}))
    app.tick()
    run = app.run()["id"]
    assert command in app("alerts") and command in app("why", run)

    alert = ok(api.get("/api/alerts"))["items"][0]
    for shown in (alert, ok(api.get(f"/api/runs/{run}")), ok(api.get("/api/automations"))["items"][0]):
        assert ("add_photos", ["rooms"]) in [(advice["code"], advice["target"]) for advice in shown["advice"]]
    for path in ("/automations", "/jobs", f"/runs/{run}"):
        assert link in api.get(path, headers=HTML).text, path

    assert command in messages.compose(app.ctx, alert["id"]).text
    public = app.ctx.settings.model_copy(update={"slotcast_public_url": "https://posts.example/"})
    text = messages.compose(replace(app.ctx, settings=public), alert["id"]).text
    assert text.endswith(f"https://posts.example/collections\nhttps://posts.example/runs/{run}")
    assert not commands_in(text)


def test_notes_and_refusals_carry_their_advice(app, api):
    ok(api.post("/api/pause-all"))
    saved = ok(api.post("/api/automations", json=automation()))
    assert "resume_all" in [advice["code"] for advice in saved["advice"]]
    assert not commands_in(" ".join(saved["notes"]))
    refused = api.get("/api/automations/none").json()
    assert [advice["code"] for advice in refused["advice"]] == ["automations"]
    assert 'class="advice" href="/automations"' in api.get("/automations/none", headers=HTML).text


def test_no_page_tells_its_reader_to_run_a_command(app, api):
    look = {"logo": "mark", "font": "sans"}
    app.apply(
        automation(id="photos", kind="slideshow", images={"collection": "rooms"}, look=look, accounts=["x:@nobody"]),
        automation(id="review", posting_mode="review"),
        automation(id="manual", posting_mode="manual", accounts=[]),
        automation(id="direct", accounts=["linkedin:@nobody"]),
    )
    app.tick()
    app("account", "pause", "x:@nobody")
    runs = [run["id"] for run in ok(api.get("/api/runs"))["items"]]
    assert len(runs) == 4
    paths = [tab.path for tab in MAIN_TABS + MORE_TABS] + [f"/runs/{run}" for run in runs]
    for path in [*paths, "/runs/none", "/posts/none", "/collections/none"]:
        assert commands_in(api.get(path, headers=HTML).text) == [], path
    for ref in [*runs, "photos"]:
        assert commands_in(ok(api.get(f"/api/why/{ref}"))["text"]) == []
