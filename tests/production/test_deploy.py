"""`slotcast deploy`, judged by each platform's own tools where they are installed."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from ruamel.yaml import YAML

from slotcast.cli import cli
from slotcast.support.settings import Settings
from tests.production.support import slotcast
from tests.support import require


@pytest.fixture(autouse=True)
def odd_folder(monkeypatch, tmp_path, environment):
    (folder := tmp_path / "my 100% posts").mkdir()
    monkeypatch.chdir(folder)


def schedule(function, cron):
    Path("functions.toml").write_text(f'[functions.{function}]\ncron = "{cron}"\ntimeout_seconds = 200')


def tool(program, *arguments):
    require(shutil.which(program), program)
    done = subprocess.run([program, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_crontab_line_is_valid_and_runs():
    schedule("automation-scheduler", "5/20 8-10 * * *")
    slotcast("deploy", "crontab", "--out", ".")
    line = Path("slotcast.crontab").read_text().splitlines()[1]
    assert line.startswith("5,25,45 8,9,10 * * * cd ") and "timeout -k 10 230 " in line
    tool("sh", "-c", line.split(" ", 5)[5].replace(r"\%", "%"))
    assert "scheduler: last ran" in slotcast("doctor")
    tool("crontab", "-n", "slotcast.crontab")


@pytest.mark.parametrize("variable", ["SLOTCAST_HOME", "XDG_DATA_HOME"])
def test_scheduled_calls_reach_the_install_that_the_shell_names(monkeypatch, variable):
    monkeypatch.delenv("SLOTCAST_HOME")
    monkeypatch.setenv(variable, str(Path("our data").absolute()))
    slotcast("deploy", "crontab", "--out", ".")
    command = Path("slotcast.crontab").read_text().splitlines()[1].split(" ", 5)[5].replace(r"\%", "%")
    tool("env", "-u", variable, f"HOME={Path.cwd()}", "sh", "-c", command)
    assert "scheduler: last ran" in slotcast("doctor")
    assert re.search(r'\nEnvironment="SLOTCAST_HOME=/.*100%% posts/our data.*"\n', slotcast("deploy", "systemd"))


@pytest.mark.parametrize("target", ["crontab", "systemd"])
def test_settings_that_only_the_shell_has_are_named_without_their_values(monkeypatch, target):
    Path(".env").write_text("DEEPL_KEY=secret-same\nRENDI_API_KEY=secret-old\n")
    for name, value in {"DEEPL_KEY": "same", "RENDI_API_KEY": "new", "POSTFAST_API_KEY": "only"}.items():
        monkeypatch.setenv(name, f"secret-{value}")
    result = CliRunner().invoke(cli, ["deploy", target])
    assert result.exit_code == 0 and re.findall(r"\w+_KEY", result.stderr) == ["POSTFAST_API_KEY", "RENDI_API_KEY"]
    assert "secret-" not in result.output and "_KEY" not in result.stdout


def test_systemd_accepts_the_units_and_reads_the_same_times():
    schedule("job-worker", "*/15 */6 * * *")
    slotcast("deploy", "systemd", "--out", "../units")
    assert "slotcast-" not in tool("systemd-analyze", "verify", *Path("../units").iterdir())
    calendar = re.search("OnCalendar=(.*)", Path("../units/slotcast-worker.timer").read_text())[1]
    times = tool("systemd-analyze", "calendar", "--iterations=4", "--base-time=2027-03-01 00:01 UTC", calendar)
    assert re.findall(r"(\d\d:\d\d):00 UTC", times)[-4:] == ["00:15", "00:30", "00:45", "06:00"]


def test_kubernetes_gets_two_cron_jobs_with_deadlines():
    jobs = [job["spec"] for job in YAML().load_all(slotcast("deploy", "kubernetes", "--image", "me/slotcast:1"))]
    assert [(job["schedule"], job["startingDeadlineSeconds"]) for job in jobs] == [
        ("*/5 * * * *", 300),
        ("*/2 * * * *", 120),
    ]
    worker = jobs[1]["jobTemplate"]["spec"]
    (container,) = worker["template"]["spec"]["containers"]
    assert (worker["activeDeadlineSeconds"], container["image"], container["args"]) == (
        930,
        "me/slotcast:1",
        ["worker"],
    )


def test_railway_is_never_asked_for_more_than_a_call_in_five_minutes():
    slotcast("deploy", "railway", "--out", ".")
    assert re.findall('cronSchedule: "(.*?)"', Path(".railway/railway.ts").read_text()) == ["*/5 * * * *"] * 2
    schedule("automation-scheduler", "*/7 * * * *")  # from :56 to :00 is four minutes
    assert "more often than Railway allows" in slotcast("deploy", "railway", fails=True)


def test_applying_railways_file_deletes_no_other_service_and_no_setting():
    text = slotcast("deploy", "railway")
    assert 'export const partial = "slotcast";' in text
    assert set(re.findall(r"(\w+): preserve", text)) >= {*map(str.upper, Settings.model_fields), "AWS_DEFAULT_REGION"}


def test_a_schedule_that_platforms_cannot_follow_is_refused():
    schedule("job-worker", "*/30 * * * * *")
    assert "functions.job-worker.cron" in slotcast("deploy", "crontab", fails=True)
