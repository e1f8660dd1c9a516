"""Where images, slides and videos are kept. A key is a relative path that starts with the owner's id."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol
from uuid import uuid4

from slotcast.support.errors import PermanentError, WaitError
from slotcast.support.reasons import Code


class MediaMissing(PermanentError):
    code = Code.FILES_LOST

    def __init__(self, place: str) -> None:
        super().__init__(
            f"Cannot read {place}: there is no such file. `slotcast doctor` names what to add again. "
            "Every worker needs the same media store."
        )


class Media(Protocol):
    def put(self, key: str, data: bytes) -> None:
        """Store durably, whole or not at all."""

    def get(self, key: str) -> bytes: ...

    def has(self, key: str) -> bool: ...

    def size(self, key: str) -> int: ...

    def delete(self, key: str) -> None: ...

    def delete_folder(self, prefix: str) -> None: ...

    def locate(self, key: str) -> str:
        """Where a person finds the file."""


class Store(Media, Protocol):
    def files_in(self, prefix: str) -> Iterator[str]:
        """Every key in the folder, at any depth."""


def run_folder(owner: str, run_id: str) -> str:
    return f"{owner}/runs/{run_id}"


def crops_folder(owner: str) -> str:
    """A cache, which is made again from the photos."""
    return f"{owner}/crops"


def checked(key: str) -> str:
    if {"", ".", ".."} & set(key.split("/")) or "\\" in key or not key.isprintable():
        raise PermanentError(f"{key!r} is not a media key.")
    return key


def content_type(key: str) -> str:
    return "video/mp4" if key.endswith(".mp4") else "image/jpeg" if key.endswith(".jpg") else "application/octet-stream"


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
        with self._reading(key):
            return self._path(key).read_bytes()

    def has(self, key: str) -> bool:
        with self._reading(key):
            return self._path(key).is_file()

    def size(self, key: str) -> int:
        with self._reading(key):
            return self._path(key).stat().st_size

    def delete(self, key: str) -> None:
        self._path(key).unlink(missing_ok=True)

    def delete_folder(self, prefix: str) -> None:
        shutil.rmtree(self._path(prefix), ignore_errors=True)

    def locate(self, key: str) -> str:
        return str(self._path(key))

    def files_in(self, prefix: str) -> Iterator[str]:
        for folder, _, names in os.walk(self._path(prefix), onerror=_unless_gone):
            inside = Path(folder).relative_to(self.root).as_posix()
            yield from (f"{inside}/{name}" for name in names if not name.startswith("."))  # those are half written

    @contextmanager
    def _reading(self, key: str) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise MediaMissing(self.locate(key)) from None
        except OSError as error:
            raise PermanentError(f"Cannot read {self.locate(key)}: {error.strerror}. Check its permissions.") from None

    def _path(self, key: str) -> Path:
        return self.root / checked(key)


def _unless_gone(error: OSError) -> None:
    if not isinstance(error, FileNotFoundError):
        raise PermanentError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.")
