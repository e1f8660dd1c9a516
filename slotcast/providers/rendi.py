"""Rendi, a hosted FFmpeg. Its upload and delete routes are known only from third-party clients."""

import logging
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

import httpx

from slotcast.providers.service import Service, expect, json_request, words
from slotcast.support.errors import NotFoundError, SlotcastError, TransientError
from slotcast.support.settings import RENDI_KEY

log = logging.getLogger(__name__)

SERVICE = Service("Rendi", RENDI_KEY, "RENDI_API_URL", key_statuses=(401, 403))
TIMEOUT = 30.0
STORING_TIMEOUT = 60.0
DOWNLOAD_TIMEOUT = 300.0
CLEAN_UP_TIMEOUT = 5.0


class StoredFile(NamedTuple):
    id: str
    url: str  # public; goes in the `inputs` of `run`


@dataclass(frozen=True)
class Command:
    status: str  # SUCCESS and FAILED are final; anything else is still running
    outputs: dict[str, str]  # alias: URL for `download`
    error: str | None

    @property
    def finished(self) -> bool:
        return self.status in ("SUCCESS", "FAILED")


class Rendi:
    def __init__(self, key: str, url: str | None = None) -> None:
        self._headers = {"X-API-KEY": SERVICE.checked_key(key)}
        self._url = SERVICE.checked_url(url or "https://api.rendi.dev").removesuffix("/v1") + "/v1"

    def upload(self, name: str, data: bytes) -> StoredFile:
        """Returns once the file can be used in a command."""
        response = self._call("POST", "/files/init-upload", {"filename": name, "size_bytes": len(data)})
        with SERVICE.reading():
            plan = response.json()
            file_id, size = expect(str, plan["file_id"]), int(plan["part_size"])
            slices = list(zip(plan["upload_urls"], range(0, len(data), size), strict=True))
            parts = []
            for number, (link, start) in enumerate(slices, 1):
                stored = SERVICE.transfer("PUT", link, TIMEOUT, data[start : start + size])
                parts.append({"part_number": number, "etag": stored.headers["ETag"]})
        self._call("POST", f"/files/{file_id}/complete-upload", {"parts": parts})
        return self._once_stored(file_id, name)

    def run(self, command: str, inputs: Mapping[str, str], outputs: Mapping[str, str], *, max_seconds: int = 60) -> str:
        """Starts a command that names its files as `{{in_x}}` and `{{out_x}}`. The free plan allows 60 seconds."""
        body = {
            "ffmpeg_command": command,
            "input_files": dict(inputs),
            "output_files": dict(outputs),
            "max_command_run_seconds": max_seconds,
        }
        response = self._call("POST", "/run-ffmpeg-command", body)
        with SERVICE.reading():
            return expect(str, response.json()["command_id"])

    def poll(self, id: str) -> Command:
        """One look, without waiting. Raises NotFoundError for a command that Rendi does not know."""
        response = self._call("GET", f"/commands/{id}")
        with SERVICE.reading():
            return _command(response.json())

    def download(self, url: str) -> bytes:
        data = SERVICE.transfer("GET", url, DOWNLOAD_TIMEOUT).content
        if not data:
            raise SERVICE.unusable()
        return data

    def clean_up(self, file_ids: Iterable[str] = (), command_id: str | None = None) -> bool:
        """Deletes uploads and a command's outputs, and says if all are gone. Never raises: the video is made by now."""
        gone = True
        paths = [f"/commands/{command_id}/files"] if command_id else []
        for path in (*paths, *(f"/files/{file_id}" for file_id in file_ids)):
            try:
                with suppress(NotFoundError):
                    self._call("DELETE", path, seconds=CLEAN_UP_TIMEOUT)
            except SlotcastError as error:
                log.warning("Could not delete %s at Rendi: %s", path, error)
                gone = False
        return gone

    def check_key(self) -> None:
        """Rendi documents no route for this, so ask for a command that cannot exist and see if the key is refused."""
        with suppress(NotFoundError):
            self.poll(str(UUID(int=0, version=4)))

    def _once_stored(self, file_id: str, name: str) -> StoredFile:
        deadline, pause = time.monotonic() + STORING_TIMEOUT, 0.05
        while (left := deadline - time.monotonic()) > pause:
            response = self._call("GET", f"/files/{file_id}", seconds=min(left, TIMEOUT))
            with SERVICE.reading():
                file = response.json()
                if file["status"] == "STORED":
                    return StoredFile(file_id, expect(str, file["storage_url"]))
                if file["status"] == "FAILED":
                    raise TransientError(f"Rendi could not store {name}. If this repeats, check its storage quota.")
            time.sleep(pause)
            pause = min(2 * pause, 2)
        raise SERVICE.down(f"{name} was not stored within {STORING_TIMEOUT:g} s")

    def _call(self, method: str, path: str, body: object = None, seconds: float = TIMEOUT) -> httpx.Response:
        response = SERVICE.send(json_request(method, self._url + path, self._headers, body), seconds)
        if response.is_success:
            return response
        if response.status_code == 404:
            raise NotFoundError(f"Rendi has nothing at {path}. Generate the video again, or check RENDI_API_URL.")
        raise SERVICE.refusal(response)


def _command(answer: Mapping[str, Any]) -> Command:
    status = expect(str, answer["status"]).upper()
    files = answer["output_files"] if status == "SUCCESS" else {}
    error = words(answer.get("error_message") or answer.get("error_status")) or "no reason given"
    outputs = {alias: expect(str, file["storage_url"]) for alias, file in files.items()}
    return Command(status, outputs, error if status == "FAILED" else None)
