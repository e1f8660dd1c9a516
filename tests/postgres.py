"""A PostgreSQL server of the tests' own, from the system's binaries."""

import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import psycopg


def binaries():
    """The folder that holds initdb and pg_ctl, or None."""
    on_path = shutil.which("initdb")
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    found = on_path or (debian and debian[-1])
    return Path(found).resolve().parent if found else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def unprivileged():
    """Arguments for subprocess: PostgreSQL and PgBouncer refuse to run as root."""
    return {"user": "nobody"} if os.geteuid() == 0 else {}


def server_folder():
    folder = Path(tempfile.mkdtemp(prefix="slotcast-pg-"))
    if os.geteuid() == 0:
        shutil.chown(folder, "nobody")
    return folder


class Postgres:
    def __init__(self, fsync=False, **settings):
        self.folder = server_folder()
        self.port = free_port()
        # An odd time zone, so that anything that depends on the database's zone fails.
        self.options = (
            f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 -c timezone=Pacific/Chatham "
            f"-c fsync={'on' if fsync else 'off'} -c max_connections=200"
        ) + "".join(f" -c {name}={value}" for name, value in settings.items())

    def __enter__(self):
        self._run("initdb", "-U", "slotcast", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "-w", "-l", str(self.folder / "log"), "-o", self.options, "start")

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def url(self, name):
        return f"postgresql://slotcast@127.0.0.1:{self.port}/{name}"

    def new_database(self, like="template1"):
        """The address of an empty one, or of a copy of the one at another address."""
        name = f"test_{uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as conn:
            conn.execute(f"CREATE DATABASE {name} TEMPLATE {like.rpartition('/')[2]}")
        return self.url(name)

    def _run(self, program, *arguments):
        command = [binaries() / program, "-D", self.folder / "data", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **unprivileged())
        assert done.returncode == 0, done.stdout + done.stderr
