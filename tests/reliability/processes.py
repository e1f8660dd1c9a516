"""Real `slotcast` processes. They are forked from a server that has done the imports, so that they start at once."""

import faulthandler
import multiprocessing
import os
import signal
import sys
import time
from contextlib import suppress
from itertools import count

from slotcast.cli import main

FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(
    [
        "pytest",
        "psycopg",
        "sqlalchemy.dialects.postgresql.psycopg",
        "sqlalchemy.dialects.sqlite",
        "httpcore",
        "anyio._backends._asyncio",
        "slotcast.diagnosis.doctor",
        "slotcast.imports.automation_files",
        "slotcast.content.pictures",
        "slotcast.providers.telegram",
        "slotcast.scheduler.passes",
        "slotcast.worker.loop",
        "slotcast.lifecycle.making",
    ]
)
PATIENCE = 90


def wait_for(condition, seconds=PATIENCE):
    """The condition's first true value."""
    give_up = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < give_up, f"still waiting after {seconds} s"
        time.sleep(0.05)
    return value


def write_functions(folder, **worker):
    lines = ["[functions.job-worker]", *(f"{name} = {value}" for name, value in worker.items())]
    (folder / "functions.toml").write_text("\n".join(lines))


def _launch(arguments, environment, folder, log, patches):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    with log.open("ab") as file:
        for stream in (sys.stdout, sys.stderr):
            os.dup2(file.fileno(), stream.fileno())
    faulthandler.enable()
    for patch in patches:
        patch()
    sys.argv = ["slotcast", *arguments]
    main()


class Process:
    def __init__(self, arguments, folder, log, patches):
        self.log = log
        log.touch()
        launch = [list(map(str, arguments)), dict(os.environ), folder, log, patches]
        self._child = FORKS.Process(target=_launch, args=launch)
        self._child.start()
        self.pid = self._child.pid

    @property
    def alive(self):
        return self._child.is_alive()

    @property
    def output(self):
        return self.log.read_text()

    def send(self, number):
        if self.alive:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def wait(self):
        """The exit code; minus the signal's number if one killed it."""
        self._child.join(PATIENCE)
        assert not self.alive, f"still running:\n{self.output}"
        return self._child.exitcode

    def stop(self, number=signal.SIGTERM):
        self.send(number)
        return self.wait()


class Processes:
    """Starts commands in a folder, with this process's environment, and kills what is left at the end."""

    def __init__(self, folder):
        self.folder, self.started, self._numbers = folder, [], count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.started:
            process.stop(signal.SIGKILL)

    def __call__(self, *arguments, patches=()):
        """Each of `patches` is called in the new process before the command."""
        log = self.folder / f"{arguments[0]}-{next(self._numbers)}.log"
        self.started.append(process := Process(arguments, self.folder, log, patches))
        return process
