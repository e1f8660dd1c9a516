"""Where images, slides and videos are kept. A key is a relative path that starts with the owner's id."""

import os
import shutil
from pathlib import Path
from typing import Protocol
from uuid import uuid4

from slotcast.errors import PermanentError, WaitError


class Media(Protocol):
    def put(self, key: str, data: bytes) -> None:
        """Store durably, whole or not at all."""

    def get(self, key: str) -> bytes: ...

    def delete(self, key: str) -> None: ...

    def delete_folder(self, prefix: str) -> None: ...

    def locate(self, key: str) -> str:
        """Where a person finds the file."""


def run_folder(owner: str, run_id: str) -> str:
    return f"{owner}/runs/{run_id}"


class FolderMedia:
    def __init__(self, root: Path) -> None:
        self.root = root

    def put(self, key: str, data: bytes) -> None:
        path = self._path(key)
        partial = path.with_name(f".{uuid4().hex}")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                with partial.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)
        except OSError as error:
            raise WaitError(f"Cannot write to {self.root}: {error.strerror}. Check its disk and permissions.") from None

    def get(self, key: str) -> bytes:
        try:
            return self._path(key).read_bytes()
        except OSError as error:
            raise PermanentError(
                f"Cannot read {self.locate(key)}: {error.strerror}. Every worker needs the same media store."
            ) from None

    def delete(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def delete_folder(self, prefix: str) -> None:
        shutil.rmtree(self._path(prefix), ignore_errors=True)

    def locate(self, key: str) -> str:
        return str(self._path(key))

    def _path(self, key: str) -> Path:
        if {"", ".", ".."} & set(key.split("/")) or "\\" in key:
            raise PermanentError(f"{key!r} is not a media key.")
        return self.root / key
