"""The kinds of call that are timed.

`$name` in a step is filled in from the stage before the clock starts. `says` is a pattern that the answer must hold;
each of its named groups becomes a `$name` for later steps.
"""

import json
import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median_low
from string import Template

import httpx

from benchmarks.harness import check
from benchmarks.wide.stage import Stage, slotcast

READY = r"dashboard at (?P<address>\S+)\. "
PAGE = "</html>"
REPEATS = 3
PATIENCE = 1  # seconds spent on one read, after which it is not repeated


@dataclass(frozen=True)
class Step:
    line: str
    says: str

    def _require(self, stage: Stage, succeeded: bool, answer: str) -> None:
        found = re.search(self.says, answer, re.DOTALL)
        check(succeeded and found, f"`{self}` should succeed and say {self.says!r}, but gave: {answer[-2000:]}")
        stage.names |= found.groupdict()


@dataclass(frozen=True)
class Command(Step):
    """Timed once, from the start of its process to the end."""

    stdin: str = ""
    restored: bool = False  # run it in the second install, which is empty until a backup is loaded

    def __str__(self) -> str:
        return f"slotcast {self.line}"

    def seconds(self, stage: Stage) -> float:
        arguments, given = shlex.split(_filled(self.line, stage)), _filled(self.stdin, stage)
        began = stage.time()
        process = slotcast(stage.restored if self.restored else stage.ctx, arguments, stage.env)
        output, _ = process.communicate(given)
        took = stage.time() - began
        self._require(stage, process.returncode == 0, output)
        return took


class Service(Command):
    """Timed until it prints the line that `says` it is ready. It runs until the next service starts."""

    def __str__(self) -> str:
        return f"slotcast {self.line}, until ready"

    def seconds(self, stage: Stage) -> float:
        stage.stop_service()
        began, output = stage.time(), ""
        stage.service = slotcast(stage.ctx, shlex.split(self.line), stage.env)
        while not re.search(self.says, output) and (line := stage.service.stdout.readline()):
            output += line
        took = stage.time() - began
        self._require(stage, stage.service.poll() is None, output)
        stage.discard_output()
        return took


@dataclass(frozen=True)
class Request(Step):
    """A GET is the median of a few, unless it is slow or can be made only `once`. Anything else is timed once."""

    body: object = None
    form: dict[str, str] | None = None
    files: Sequence[tuple[str, str]] = ()  # a field, and a file of the stage
    headers: dict[str, str] | None = None  # in place of the API token
    status: int | None = None  # if it is not to be 2xx
    once: bool = False

    def __str__(self) -> str:
        return self.line

    def seconds(self, stage: Stage) -> float:
        send, times = self._prepared(stage), []
        repeats = REPEATS if self.line.startswith("GET") and not self.once else 1
        while len(times) < repeats and sum(times) < PATIENCE:
            began = stage.time()
            answer = send()
            times.append(stage.time() - began)
            expected = answer.status_code == self.status if self.status else answer.is_success
            headers = "".join(f"{name}: {value}\n" for name, value in answer.headers.items())
            self._require(stage, expected, f"{answer.status_code}\n{headers}{answer.text}")
        return median_low(times)

    def _prepared(self, stage: Stage) -> Callable[[], httpx.Response]:
        headers = {"Authorization": "Bearer $token"} if self.headers is None else self.headers
        parts = {"json": self.body, "data": self.form, "headers": headers}
        method, path = _filled(self.line, stage).split()
        options = json.loads(_filled(json.dumps(parts), stage))
        files = [(field, (name, (stage.folder / name).read_bytes())) for field, name in self.files]
        return lambda: stage.http.request(method, stage["address"] + path, files=files or None, **options)


class Call(Request):
    """A call of an assistant's tool. Its `line` is the route, and its `body` names the tool."""

    @classmethod
    def of(cls, tool: str, says: str, /, **arguments: object) -> "Call":
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
        return cls("POST /mcp", rf'(?=.*"isError":false).*?{says}', body)

    def __str__(self) -> str:
        return f"{self.line} {self.body['params']['name']}"


def _filled(text: str, stage: Stage) -> str:
    return Template(text).substitute(stage)
