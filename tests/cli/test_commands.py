"""The commands as a user meets them: what they print, and how they refuse."""

import json
import shlex
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from slotcast.cli import COMMANDS
from slotcast.cli.common import brief
from tests.postgres import free_port
from tests.support import automation

ROOT = Path(__file__).parents[2]


def process(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_listed_command_exists(app, name):
    assert f"Usage: cli {name}" in app(name, "--help")


def test_a_table_cell_is_one_line_without_control_characters():
    assert brief(" Two\r\nlines\x1b[2J\x07 ") == "Two lines [2J"


def test_apply_is_idempotent_and_show_round_trips(each_database, app):
    assert "tips created: live in auto mode, next slot 2027-03-01 11:00 UTC" in app.apply(automation())
    assert "unchanged" in app.apply(automation())
    Path("shown.yaml").write_text(app("automation", "show", "tips"))
    assert "unchanged" in app("automation", "apply", "shown.yaml")
    assert [(each["id"], each["version"]) for each in app.json("automation", "list")] == [("tips", 1)]


def test_apply_reports_every_error_and_saves_nothing(app):
    bad = automation("25:00", id="bad", schedule={"timezone": "Europe/Rom"}, acounts=[])
    output = app.apply(automation(), bad, fails=True)
    for part in ("schedule.timezone", "Europe/Rome", "posting_times[0].time", "acounts", "'accounts'"):
        assert part in output
    assert app.json("automation", "list") == []


def test_daily_caps_are_summed_over_automations_on_apply_validate_and_resume(app):
    def on_x(name, *times):
        return automation(*times, id=name, accounts=["x:@acme"])

    app.apply(on_x("first", "01:00", "02:00", "03:00", "04:00"))
    assert "6" in app.apply(on_x("second", "05:00", "06:00", "07:00"), fails=True)
    app("automation", "validate", "automations.json", fails=True)
    app("automation", "pause", "first")
    app("automation", "apply", "automations.json")
    assert "x:@acme" in app("automation", "resume", "first", fails=True)


def editor(monkeypatch, old, new):
    code = f"import pathlib, sys; p = pathlib.Path(sys.argv[1]); p.write_text(p.read_text().replace({old!r}, {new!r}))"
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", shlex.join([sys.executable, "-c", code]))


def test_edit_saves_valid_text_and_keeps_invalid_text(app, monkeypatch):
    app.apply(automation())
    editor(monkeypatch, "UTC", "Europe/Rome")
    assert "updated" in app("automation", "edit", "tips")
    editor(monkeypatch, "Europe/Rome", "Mars/Base")
    output = app("automation", "edit", "tips", fails=True)
    assert "Mars/Base" in Path(output.split("automation apply ")[1].split("`")[0]).read_text()
    assert app.json("automation", "show", "tips")["schedule"]["timezone"] == "Europe/Rome"


def test_slots_of_a_file_in_a_past_window_and_as_a_week(app):
    Path("rome.json").write_text(json.dumps(automation("9am", schedule={"timezone": "Europe/Rome"})))
    assert app.json("slots", "rome.json", "--from", "2026-10-24T00:00:00Z", "--to", "2026-10-26") == [
        {"slot": time, "scheduled_for": time} for time in ("2026-10-24T07:00:00.000Z", "2026-10-25T08:00:00.000Z")
    ]
    week = app("slots", "rome.json").splitlines()
    assert len(week) == 9 and week[2].split() == ["Tue", "02", "Mar", "2027", "09:00", "2027-03-02", "08:00", "UTC"]
    assert "370" in app("slots", "rome.json", "--to", "2030-01-01", fails=True)
    assert "not a time" in app("slots", "rome.json", "--from", "soon", fails=True)


@pytest.mark.parametrize("kind", ["slideshow", "text"])
def test_init_then_preview_then_apply(app, kind):
    app("init", "mine", "--kind", kind, "--timezone", "Europe/Rome")
    assert "exists already" in app("init", "mine", fails=True)
    app("preview", "mine.yaml")
    assert Path("mine-preview.jpg").exists() == (kind == "slideshow")
    assert "mine created: paused" in app("automation", "apply", "mine.yaml")
    assert app.runs() == []


def test_generate_exports_png_in_a_zip(app):
    app.apply(automation(kind="slideshow"))
    app("generate", "tips", "--out", "post.zip", "--png")
    with zipfile.ZipFile("post.zip") as archive:
        assert Image.open(archive.open("slide-01.png")).format == "PNG"


def test_a_failed_generate_leaves_nothing(app):
    app.apply(automation(kind="slideshow", images={"collection": "bedrooms"}))
    assert "bedrooms" in app("generate", "tips", fails=True)
    app.apply(automation(kind="slideshow"))
    assert "Cannot write" in app("generate", "tips", "--out", "automations.json", fails=True)
    assert app.runs() == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variables", "files", "named"),
    [
        ({"TELEGRAM_CHAT_ID": "42"}, {}, "TELEGRAM_BOT_TOKEN"),
        ({}, {".env": "TELEGRAM_BOT_TOKEN=12345678:hunter2-hunter2"}, "TELEGRAM_CHAT_ID"),
        ({"DATABASE_URL": "postgres://me:hunter2@127.0.0.1:{port}/db"}, {}, "DATABASE_URL"),
        ({"DATABASE_URL": "mysql://me:hunter2@127.0.0.1/db"}, {}, "postgresql://"),
        ({"DATABASE_URL": "postgres://me:a@hunter2@127.0.0.1:{port}/db"}, {}, "%40"),
        ({"POSTFAST_API_URL": "localhost"}, {}, "POSTFAST_API_URL"),
        ({"SLOTCAST_HOME": "file/home"}, {"file": ""}, "SLOTCAST_HOME"),
        ({"SLOTCAST_HOME": "."}, {"slotcast.db": "not a database" * 20}, "slotcast.db"),
        ({}, {"functions.toml": "[functions.job-worker]\nlease_second = 5"}, "did you mean lease_seconds"),
        ({}, {"functions.toml": '[functions.job-worker]\ncron = "often"'}, "functions.job-worker.cron"),
        ({}, {"functions.toml": "[functions"}, "functions.toml"),
    ],
)
def test_a_bad_setting_gets_one_clear_message(monkeypatch, variables, files, named):
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(port=free_port()))
    for name, text in files.items():
        Path(name).write_text(text)
    done = process("-m", "slotcast", "scheduler")
    assert done.returncode == 1 and len(done.stderr.splitlines()) == 1
    assert named in done.stderr and "hunter2" not in done.stderr


@pytest.mark.parametrize("command", ["scheduler", "worker"])
def test_an_idle_call_loads_no_heavy_library(ctx, command):
    loaded = {
        line.split("|")[-1].strip()
        for line in process("-X", "importtime", "-m", "slotcast", command).stderr.splitlines()
    }
    assert "sqlalchemy" in loaded
    assert not loaded & {
        "PIL",
        "pyvips",
        "httpx",
        "telegram",
        "alembic",
        "jinja2",
        "fastapi",
        "uvicorn",
        "slotcast.web",
    }


@pytest.mark.slow
def test_the_demo_posts_at_its_slots_and_leaves_the_users_data_alone(monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", "not even an address")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = process("-m", "slotcast", "demo", "--once")
    assert done.returncode == 0, done.stderr
    lines = {line.split()[0]: line for line in done.stdout.splitlines() if " UTC " in line}
    assert lines["tiktok:@acme"].split()[1:3] == lines["sleep-tips"].split()[1:3]
    assert [lines[part].split()[1] for part in "23"] == ["1", "2"] and "support inbox" in lines["1"]  # the thread
    assert "nothing leaves this machine" in done.stdout
    assert len(list(tmp_path.glob("slotcast-demo-*/slides/sleep-tips/*.jpg"))) == 6
    assert not (tmp_path / "home").exists()


@pytest.mark.parametrize("status", ["paused", "live"])
def test_validate_and_apply_warn_of_names_that_mean_nothing(app, status):
    app("account", "list")
    asked = len(app.sandbox.calls("postfast.accounts"))
    names = {"accounts": ["tiktok:@acmee"], "images": {"collection": "beds"}, "look": {"logo": "mark"}}
    applied = app.apply(automation(kind="slideshow", status=status, **names))
    for said in (applied, *(app("automation", verb, "automations.json") for verb in ("validate", "apply"))):
        assert [said.count(each) for each in ("mean tiktok:@acme?", "'beds' has no", "no logo named 'mark'")] == [1] * 3
    assert len(app.sandbox.calls("postfast.accounts")) == asked > 0


def test_applying_says_when_the_warnings_leave_automations_out(app):
    many = [automation(id=f"a{number}", status="paused") for number in range(21)]
    assert ["first 20" in app.apply(*many[:count]) for count in (20, 21)] == [False, True]
