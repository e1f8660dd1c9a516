"""Commands in this process and in new ones."""

import os
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
from click.testing import CliRunner

from slotcast.cli import cli


def slotcast(*arguments, input=None, fails=False):
    result = CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)
    assert (result.exit_code != 0) == fails, result.output
    return result.output


def start(*arguments, home=None, **options):
    """A new Python process, by default in a folder and a home that no other has."""
    folder = Path(tempfile.mkdtemp(dir=Path.cwd(), prefix="machine-"))
    env = os.environ | {"SLOTCAST_HOME": str(home or folder / "home")}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *arguments], cwd=folder, env=env, **pipes, **options)


def finish(process):
    out, err = process.communicate(timeout=120)
    assert process.returncode == 0, out + err
    return out, err


@contextmanager
def serving():
    """A new process with the importable application, called under a platform's host name."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        fd, url = listener.fileno(), f"http://127.0.0.1:{listener.getsockname()[1]}"
        process = start("-m", "uvicorn", "slotcast.asgi:app", "--fd", str(fd), "--no-access-log", pass_fds=[fd])
    try:
        with httpx.Client(base_url=url, headers={"Host": "app.example"}, timeout=90, trust_env=False) as client:
            yield client
    finally:
        process.kill()
        print(*process.communicate())


def add_owner(sandbox, name, chat):
    """An owner with a PostFast workspace and a Telegram chat of their own."""
    slotcast("owner", "add", name)
    sandbox.postfast.add_workspace(key := f"postfast-key-of-{name}")
    sandbox.telegram.chats.add(chat)
    token = sandbox.env["TELEGRAM_BOT_TOKEN"]
    for variable, value in {"POSTFAST_API_KEY": key, "TELEGRAM_BOT_TOKEN": token, "TELEGRAM_CHAT_ID": chat}.items():
        slotcast("keys", "set", variable, "--owner", name, input=f"{value}\n")
    return key


def add_photos(*arguments):
    from PIL import Image

    for number in range(2):
        Image.new("RGB", (1080, 1920), (90 * number, 120, 140)).save(f"photo{number}.jpg")
    slotcast("collection", "add", "rooms", "photo0.jpg", "photo1.jpg", *arguments)
