import signal
import subprocess
import sys

import pytest

from slotcast.web.listener import listen
from tests.web.support import client, ok

SLOTCAST = [sys.executable, "-m", "slotcast"]

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("command", "stop"), [("dev", signal.SIGTERM), ("web", signal.SIGINT)])
def test_the_printed_link_signs_in_and_a_signal_stops_cleanly(command, stop):
    process = subprocess.Popen(
        [*SLOTCAST, command, "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    try:
        link = next(line.split()[-1] for line in process.stdout if line.startswith("Sign in"))
        with client(link.partition("/login")[0]) as browser:
            browser.get(link)
            assert ok(browser.get("/api/status"))["owner"] == "default"
        process.send_signal(stop)
        rest = process.stdout.read()
        assert process.wait(20) == 0
    finally:
        process.kill()
    assert "Stopped." in rest and "Traceback" not in rest and link.partition("=")[2] not in rest


def test_a_busy_port_is_refused_before_anything_starts_unless_none_was_asked_for(tmp_path):
    with listen() as first, listen() as second:
        assert first.url != second.url
        port = str(first.port)
        result = subprocess.run([*SLOTCAST, "dev", "--port", port], capture_output=True, text=True)
    assert result.returncode == 1 and f"Port {port} is in use" in result.stderr
    assert not (tmp_path / "home").exists()


def test_the_server_starts_without_imaging_or_telegram_code():
    code = "import sys, slotcast.web.server; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "fastapi" in loaded and not loaded & {"PIL", "pyvips", "telegram", "openpyxl"}


def test_with_a_port_the_demo_stays_up_with_something_of_everything(monkeypatch, tmp_path):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    process = subprocess.Popen([*SLOTCAST, "demo", "--port", "0"], stdout=subprocess.PIPE, text=True)
    try:
        link = next(line.split()[-1] for line in process.stdout if line.startswith("Sign in"))
        with client(link.partition("/login")[0]) as browser:
            assert "Slow mornings" in browser.get(link, follow_redirects=True).text
            waiting = {run["status"] for run in ok(browser.get("/api/review"))["items"]}
            assert waiting == {"ready_for_review", "awaiting_manual_post", "draft"}
            assert ok(browser.get("/api/status"))["dead_jobs"] == 1
            assert len(ok(browser.get("/api/posts"))["items"]) == 1
        process.terminate()
        assert process.wait(20) == 0
    finally:
        process.kill()
    assert not (tmp_path / "home").exists()
