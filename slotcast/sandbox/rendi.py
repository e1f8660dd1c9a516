"""A stand-in for Rendi that really runs FFmpeg, on its own stored files only."""

import hashlib
import re
import subprocess
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from slotcast.sandbox import ffmpeg
from slotcast.sandbox.wire import Refusal, Reply, Request, Route, fields, only, require, retry_header

FILE_NAME = r"[A-Za-z0-9_]+\.[a-z0-9]+"


@dataclass
class File:
    name: str
    size: int
    id: str = field(default_factory=lambda: str(uuid4()))
    signature: str = field(default_factory=lambda: uuid4().hex)
    parts: dict[int, bytes] = field(default_factory=dict, repr=False)
    data: bytes | None = field(default=None, repr=False)  # None until the upload is complete


@dataclass
class Command:
    text: str
    status: str = "PROCESSING"
    outputs: dict[str, File] = field(default_factory=dict)
    error: str | None = None


class RendiSandbox:
    """It runs FFmpeg with no shell, and with the fixed list of options and filters in `ffmpeg.py`.

    Read `files` and `commands`, after `wait()`. Set `stalled` and `part_size`. The routes under `rendi.` are `upload`,
    `put`, `complete`, `file`, `run`, `poll`, `download` and `delete`.
    """

    def __init__(self, root: str, closing: threading.Event) -> None:
        self.url = f"{root}/rendi/v1"
        self.key = "sandbox-rendi-key"
        self.files: dict[str, File] = {}  # by id; uploads and outputs that are not deleted
        self.commands: dict[str, Command] = {}
        self.part_size = 5_000_000
        self.stalled = False  # while true, every command reads PROCESSING
        self._storage = f"{root}/rendi/storage"
        self._closing = closing
        self._renders: list[threading.Thread] = []

    def wait(self) -> None:
        """Until no FFmpeg is running."""
        for render in self._renders:
            render.join()

    def routes(self) -> list[Route]:
        return [
            self._keyed("upload", "POST", "/files/init-upload", self._start_upload),
            self._keyed("complete", "POST", "/files/([^/]+)/complete-upload", self._complete_upload),
            self._keyed("file", "GET", "/files/([^/]+)", lambda request: self._described(self._file(request))),
            self._keyed("run", "POST", "/run-ffmpeg-command", self._run),
            self._keyed("poll", "GET", "/commands/([^/]+)", self._poll),
            self._keyed("delete", "DELETE", "/files/([^/]+)", self._delete_file),
            self._keyed("delete", "DELETE", "/commands/([^/]+)/files", self._delete_outputs),
            Route("rendi.put", "PUT", r"/rendi/storage/([^/]+)/(\d+)", self._put),
            Route("rendi.download", "GET", "/rendi/storage/([^/]+)/[^/]+", self._download),
        ]

    def error(self, status: int, message: str, retry_after: int | None = None) -> Reply:
        return Reply({"detail": message}, status, retry_header(retry_after))

    def _keyed(self, name: str, method: str, path: str, act: Callable[[Request], object]) -> Route:
        def keyed(request: Request) -> Reply:
            require(request.headers.get("x-api-key") == self.key, "Invalid authorization key", 401)
            only(request.query, ())
            return Reply(act(request))

        return Route(f"rendi.{name}", method, f"/rendi/v1{path}", keyed)

    def _file(self, request: Request) -> File:
        require(request.parts[0] in self.files, "File not found", 404)
        return self.files[request.parts[0]]

    def _command(self, request: Request) -> Command:
        require(request.parts[0] in self.commands, "Command not found", 404)
        return self.commands[request.parts[0]]

    def _link(self, file: File) -> str:
        return f"{self._storage}/{file.id}/{file.name}"

    def _described(self, file: File) -> dict[str, object]:
        if file.data is None:
            return {"file_id": file.id, "status": "QUEUED", "storage_url": None}
        return {"file_id": file.id, "status": "STORED", "storage_url": self._link(file)}

    def _start_upload(self, request: Request) -> object:
        body = fields(request.json, {"filename": str, "size_bytes": int})
        require(re.fullmatch(r"[\w-]+\.\w+", body["filename"], re.ASCII), "filename must be a bare name")
        require(0 < body["size_bytes"] <= 1e9, "size_bytes must be between 1 byte and 1 GB")
        file = File(body["filename"], body["size_bytes"])
        self.files[file.id] = file
        numbers = range(1, (file.size - 1) // self.part_size + 2)
        links = [f"{self._storage}/{file.id}/{number}?X-Amz-Signature={file.signature}" for number in numbers]
        return {"file_id": file.id, "part_size": self.part_size, "upload_urls": links}

    def _put(self, request: Request) -> Reply:
        require("x-api-key" not in request.headers, "the API key was sent to the storage host")
        file = self._file(request)
        require(request.query == {"X-Amz-Signature": file.signature}, "SignatureDoesNotMatch", 403)
        require(len(request.body) <= self.part_size, "EntityTooLarge")
        file.parts[int(request.parts[1])] = request.body
        return Reply(headers={"ETag": _etag(request.body)})

    def _complete_upload(self, request: Request) -> object:
        file = self._file(request)
        parts = sorted(file.parts.items())
        stored = [{"part_number": number, "etag": _etag(data)} for number, data in parts]
        require(fields(request.json, {"parts": list})["parts"] == stored, "parts do not match what was uploaded")
        require(sum(len(data) for _, data in parts) == file.size, "size_bytes does not match what was uploaded")
        file.data, file.parts = b"".join(data for _, data in parts), {}
        return {"file_id": file.id, "status": "UPLOADED"}

    def _download(self, request: Request) -> Reply:
        require("x-api-key" not in request.headers, "the API key was sent to the storage host")
        data = self._file(request).data
        require(data is not None, "File not found", 404)
        return Reply(data)

    def _run(self, request: Request) -> object:
        required = {"ffmpeg_command": str, "input_files": dict, "output_files": dict}
        body = fields(request.json, required, {"max_command_run_seconds": int, "vcpu_count": int})
        seconds, outputs = body.get("max_command_run_seconds", 300), body["output_files"]
        require(0 < seconds <= 60, "the free plan allows max_command_run_seconds up to 60")
        require(outputs, "output_files is empty")
        for alias, name in outputs.items():
            require(re.fullmatch(r"out_\w+", alias), "output_files keys start with out_")
            require(re.fullmatch(FILE_NAME, str(name)), "an output's name takes letters, digits and _")
        inputs = {alias: self._input(alias, link) for alias, link in body["input_files"].items()}
        names = {alias: alias + Path(file.name).suffix for alias, file in inputs.items()}
        words = [ffmpeg.program(), *ffmpeg.arguments(body["ffmpeg_command"], _braced(names), _braced(outputs))]
        command_id, command = str(uuid4()), Command(body["ffmpeg_command"])
        self.commands[command_id] = command
        data = {names[alias]: file.data for alias, file in inputs.items()}
        render = threading.Thread(target=self._render, args=(command, words, data, outputs, seconds), daemon=True)
        render.start()
        self._renders.append(render)
        return {"command_id": command_id}

    def _input(self, alias: str, link: object) -> File:
        require(re.fullmatch(r"in_\w+", alias), "input_files keys start with in_")
        file = self.files.get(str(link).removeprefix(f"{self._storage}/").partition("/")[0])
        if not file or file.data is None or link != self._link(file):
            raise Refusal(f"{alias} is not a file stored in the sandbox")
        return file

    def _render(
        self, command: Command, words: list[str], inputs: dict[str, bytes], outputs: dict[str, str], seconds: int
    ) -> None:
        with TemporaryDirectory(prefix="slotcast-rendi-") as folder:
            for name, data in inputs.items():
                Path(folder, name).write_bytes(data)
            command.error = self._execute(words, folder, seconds)
            if not command.error:
                for alias, name in outputs.items():
                    data = Path(folder, name).read_bytes()
                    file = command.outputs[alias] = File(name, len(data), data=data)
                    self.files[file.id] = file
        command.status = "FAILED" if command.error else "SUCCESS"

    def _execute(self, words: list[str], folder: str, seconds: int) -> str | None:
        """What went wrong, if anything."""
        deadline = time.monotonic() + seconds
        with subprocess.Popen(words, cwd=folder, stderr=subprocess.PIPE, text=True, errors="replace") as process:
            while time.monotonic() < deadline and not self._closing.is_set():
                try:
                    complaint: str = process.communicate(timeout=0.1)[1]
                except subprocess.TimeoutExpired:
                    continue
                return (complaint[-400:] or "FFmpeg failed") if process.returncode else None
            process.kill()
        return f"The command ran for more than {seconds} seconds"

    def _poll(self, request: Request) -> object:
        command = self._command(request)
        status = "PROCESSING" if self.stalled else command.status
        answer: dict[str, Any] = {"command_id": request.parts[0], "status": status}
        if status == "SUCCESS":
            answer["output_files"] = {alias: self._described(file) for alias, file in command.outputs.items()}
        if status == "FAILED":
            answer |= {"error_status": "FFMPEG_ERROR", "error_message": command.error}
        return answer

    def _delete_file(self, request: Request) -> object:
        self.files.pop(self._file(request).id, None)
        return {}

    def _delete_outputs(self, request: Request) -> object:
        for file in self._command(request).outputs.values():
            self.files.pop(file.id, None)
        return {}


def _etag(data: bytes) -> str:
    return f'"{hashlib.sha256(data).hexdigest()[:32]}"'


def _braced(names: dict[str, str]) -> dict[str, str]:
    return {"{{" + alias + "}}": name for alias, name in names.items()}
