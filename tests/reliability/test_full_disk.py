"""A real file system of a few megabytes, mounted in a namespace of the test's own."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from slotcast.actions import keys
from tests.support import automation, moment
from tests.web.support import client, served

MOUNT = [
    "unshare",
    "--map-root-user",
    "--mount",
    "sh",
    "-c",
    'mount -t tmpfs -o size=32m tmpfs "$SMALL_DISK" && "$@"',
    "-",
]
INSIDE = "SMALL_DISK" in os.environ


def test_on_a_small_disk(tmp_path):
    environment = os.environ | {"SMALL_DISK": str(tmp_path)}
    if not shutil.which("unshare") or subprocess.run([*MOUNT, "true"], env=environment, check=False).returncode:
        pytest.skip("this system lets no user mount a file system")
    inner = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-m", "slow", f"{__file__}::TestInside"]
    done = subprocess.run(
        [*MOUNT, *inner], env=environment, cwd=Path(__file__).parents[2], capture_output=True, check=False
    )
    assert done.returncode == 0, done.stdout.decode()


class TestInside:
    __test__ = INSIDE

    @pytest.fixture
    def environment(self, environment, monkeypatch, request):
        monkeypatch.setenv("SLOTCAST_HOME", f"{os.environ['SMALL_DISK']}/{request.node.name}")

    @pytest.fixture
    def filler(self):
        path = Path(os.environ["SMALL_DISK"], "filler")
        yield path
        path.unlink(missing_ok=True)

    @staticmethod
    def fill(filler, leaving=0):
        with suppress(OSError), filler.open("ab", buffering=0) as file:
            file.write(bytes(shutil.disk_usage(filler.parent).free - leaving))

    def test_it_warns_once_while_there_is_room(self, app, filler):
        app.apply(automation("18:00"))
        app.tick()
        assert app.messages == []
        self.fill(filler, leaving=3_000_000)
        app.run_until("10:52", every=moment("10:46") - moment("10:40"))
        (warning,) = app.messages
        assert "MB left" in warning and "MB left" in app("doctor")

    def test_a_process_that_has_the_database_open_alerts_and_fails_the_health_check(self, app, filler):
        app.apply(automation())
        with served(app.ctx) as url, client(url) as stranger:
            assert stranger.get("/healthz").status_code == 200
            self.fill(filler)
            app("scheduler", fails=True)
            answer = stranger.get("/healthz")
            assert (answer.status_code, answer.json()) == (503, {"status": "disk full"})
            assert len(app.messages) == 1
            filler.unlink()
            assert stranger.get("/healthz").status_code == 200

    def test_cron_calls_that_cannot_open_the_database_alert_once_on_a_stored_channel(self, app, filler, monkeypatch):
        for name in ("TELEGRAM_BOT_TOKEN", "TELEGRAM_CHAT_ID"):
            keys.set_key(app.ctx, name, os.environ[name])
            monkeypatch.delenv(name)
        app.apply(automation())
        app.ctx.db.close()
        before = len(app.messages)
        self.fill(filler)
        for command in ("scheduler", "worker"):
            done = subprocess.run([sys.executable, "-m", "slotcast", command], capture_output=True, check=False)
            assert done.returncode == 1 and b"Traceback" not in done.stderr
        (alert,) = app.messages[before:]
        assert "cannot write to its disk" in alert
        filler.unlink()
        app.tick()
        assert app.times == [moment("11:00")]
