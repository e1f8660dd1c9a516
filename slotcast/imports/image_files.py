"""Finding the pictures among the files, folders, zip files and uploads that a person hands over."""

import io
import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from slotcast.render.decoding import MAX_FILE_MB
from slotcast.support.errors import InputError, PermanentError, Problem

Upload = tuple[str, bytes]

MAX_FILES = 50_000
MAX_UNPACKED_GB = 50
MAX_EXPANSION = 100  # photos barely compress, so a zip file that unpacks to this many times its size holds none
_SMALL = 50 << 20  # below this, flat graphics may well compress that far
# Formats that cannot be used count too: their owner meant them as pictures, and should hear that they were not taken.
_PICTURES = {".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".heic", ".heif", ".hif", ".avif"}
_PICTURES |= {".gif", ".bmp", ".tif", ".tiff", ".jxl"}
_LITTER = {"__MACOSX", "@eaDir"}


class Found(NamedTuple):
    name: str
    read: Callable[[], bytes]


def read_file(path: Path) -> bytes:
    """A regular file's bytes, refused unread if it is larger than any picture, font or sound should be."""
    try:
        if not path.is_file():
            raise PermanentError("There is no such file. Check the path.")
        _require_small(path.stat().st_size)
        return path.read_bytes()
    except OSError as error:
        raise PermanentError(f"The file cannot be read: {error.strerror}.") from None


def _require_small(size: int) -> None:
    if size > MAX_FILE_MB << 20:
        raise PermanentError(f"The file is larger than {MAX_FILE_MB} MB. Export it smaller.")


def _is_litter(name: str) -> bool:
    return name.startswith(".") or name in _LITTER


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


def unpack(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    _require_small(entry.file_size)
    # Python unpacks other methods without a bound, whatever size the entry claims.
    if entry.flag_bits & 1 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise PermanentError("The zip file has a password or an unusual compression. Unpack it and add the folder.")
    try:
        with archive.open(entry) as file:
            return file.read(entry.file_size)
    except (zipfile.BadZipFile, zlib.error, OSError, EOFError, ValueError, NotImplementedError):
        raise PermanentError("The zip file is damaged here. Download or pack it again.") from None


class Finder:
    """Lists pictures without reading them. Zip files stay open until `stack` closes."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.strays: list[str] = []

    def find(self, sources: Iterable[Path | Upload]) -> list[Found]:
        found = []
        for source in sources:
            for picture in self._in_path(source) if isinstance(source, Path) else self._in_upload(*source):
                found.append(picture)
                self._require_few(len(found))
        return found

    def _require_few(self, pictures: int = 0) -> None:
        if max(pictures, len(self.strays)) > MAX_FILES:
            raise InputError([Problem("", f"One add takes at most {MAX_FILES:,} files. Add fewer at a time.")])

    def _in_upload(self, name: str, data: bytes) -> Iterator[Found]:
        if _suffix(name) == ".zip":
            return self._in_zip(name, io.BytesIO(data), len(data))
        return self._one(name, name, lambda: data)

    def _in_path(self, path: Path) -> Iterator[Found]:
        try:
            if path.is_dir():
                yield from self._in_folder(path)
            else:
                path.stat()
                yield from self._in_file(path)
        except OSError as error:
            raise InputError([Problem("", f"{error.strerror}. Check the path.", str(error.filename))]) from None

    def _in_folder(self, folder: Path) -> Iterator[Found]:
        def fail(error: OSError) -> None:
            raise error

        for root, folders, files in os.walk(folder, onerror=fail):
            folders[:] = sorted(name for name in folders if not _is_litter(name))
            # A link to a folder may lead in circles, so it is reported and not followed.
            self.strays += [name for name in folders if Path(root, name).is_symlink()]
            for name in sorted(files):
                yield from self._in_file(Path(root, name))

    def _in_file(self, path: Path) -> Iterator[Found]:
        if _suffix(path.name) == ".zip" and not _is_litter(path.name) and path.is_file():
            return self._in_zip(str(path), path, path.stat().st_size)
        return self._one(str(path), path.name, partial(read_file, path))

    def _in_zip(self, name: str, file: Path | io.BytesIO, size: int) -> Iterator[Found]:
        try:
            archive = self.stack.enter_context(zipfile.ZipFile(file))
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            raise InputError([Problem("", "The zip file is damaged. Download or pack it again.", name)]) from None
        entries = sorted((entry for entry in archive.infolist() if not entry.is_dir()), key=lambda one: one.filename)
        unpacked = sum(entry.file_size for entry in entries)
        if unpacked > min(MAX_UNPACKED_GB << 30, max(_SMALL, size * MAX_EXPANSION)):
            fault = f"The zip file unpacks to {unpacked >> 20:,} MB, too much for its size or for one add."
            raise InputError([Problem("", f"{fault} Unpack the pictures and add their folder.", name)])
        for entry in entries:
            yield from self._one(f"{name}/{entry.filename}", entry.filename, partial(unpack, archive, entry))

    def _one(self, name: str, inner_path: str, read: Callable[[], bytes]) -> Iterator[Found]:
        name = name.encode(errors="replace").decode().replace("\0", "")  # a file name need not be valid text
        parts = PurePosixPath(inner_path.replace("\\", "/")).parts
        if _suffix(inner_path) in _PICTURES and not any(_is_litter(part) for part in parts if part != ".."):
            yield Found(name, read)
        else:
            self.strays.append(name)
            self._require_few()
