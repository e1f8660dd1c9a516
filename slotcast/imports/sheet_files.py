"""The files that a sheet's media column names: beside it, uploaded with it, in its zip file, or on the web."""

import io
import re
import zipfile
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from slotcast.imports.sheet_layout import refusal
from slotcast.imports.spreadsheets_in import parts_of
from slotcast.schemas.base import quoted
from slotcast.support.errors import InputError, PermanentError, Problem, SlotcastError

MOST_ADDRESSES = 2_000
MOST_GB = 10  # fetched and unpacked for one import
FETCH_SECONDS = 120
AT_ONCE = 8
_ADDRESS = re.compile(r"https?://", re.IGNORECASE)

Source = Callable[[str], Path | bytes]  # from a name that is no web address


def beside(file: Path) -> Source:
    return lambda name: file.parent / name.replace("\\", "/")


def among(uploads: Mapping[str, bytes]) -> Source:
    """A sheet that came over HTTP may name no file on the server."""

    def find(name: str) -> bytes:
        if (short := _path(name).name) not in uploads:
            raise PermanentError("It was not uploaded. Send it along with the spreadsheet.")
        return uploads[short]

    return find


def unzipped(name: str, file: Path | bytes) -> tuple[str, bytes, Source]:
    """The one sheet in a zip file, and the files beside it."""
    from slotcast.imports.image_files import unpack

    try:
        archive = zipfile.ZipFile(io.BytesIO(file) if isinstance(file, bytes) else file)
    except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
        raise refusal(name, "The zip file is damaged. Download or pack it again.") from None
    entries = {_path(entry.filename): entry for entry in archive.infolist()}
    sheets = [path for path in entries if path.suffix.lower() in {".csv", ".xlsx"} and not path.name.startswith(".")]
    if len(sheets) != 1:
        raise refusal(name, f"The zip file has {len(sheets)} CSV or xlsx files. Pack one, with its media.")

    def find(inner: str) -> bytes:
        if (path := sheets[0].parent / _path(inner)) not in entries:
            raise PermanentError("It is not in the zip file.")
        return unpack(archive, entries[path])

    return sheets[0].name, unpack(archive, entries[sheets[0]]), find


def names_in(cell: str) -> list[str]:
    """A web address may hold commas and semicolons of its own."""
    pieces = parts_of(cell, r"\n|[ ,;|](?=https?://)")
    between = r"[;|]|(?<=\.\w{3}),|(?<=\.\w{4}),"
    return [
        name
        for piece in pieces
        for name in ([piece.rstrip(" ,;|")] if _ADDRESS.match(piece) else parts_of(piece, between))
    ]


class SheetFiles:
    """Each named file as one on disk, which is fetched or unpacked into `scratch` once."""

    def __init__(self, source: Source, scratch: Path, allow_private: bool) -> None:
        self.source, self.scratch, self.allow_private = source, scratch, allow_private
        self._found: dict[str, tuple[Path, str] | str] = {}  # with its digest, or else why it cannot be had
        self._sizes: list[int] = []

    def fetch_ahead(self, names: Iterable[str]) -> None:
        addresses = {name for name in names if _ADDRESS.match(name)}
        if len(addresses) > MOST_ADDRESSES:
            raise InputError([Problem("media", f"has over {MOST_ADDRESSES:,} web addresses; split the file")])
        with ThreadPoolExecutor(AT_ONCE) as threads:
            list(threads.map(self._look_up, addresses))

    def find(self, name: str) -> tuple[Path, str]:
        if isinstance(found := self._look_up(name), str):
            raise InputError([Problem("media", f"{quoted(name)}: {found}")])
        return found

    def _look_up(self, name: str) -> tuple[Path, str] | str:
        if name not in self._found:
            try:
                self._found[name] = self._read(name)
            except SlotcastError as error:
                self._found[name] = str(error)
        return self._found[name]

    def _read(self, name: str) -> tuple[Path, str]:
        from slotcast.imports.image_files import read_file

        if sum(self._sizes) > MOST_GB << 30:
            raise PermanentError(f"The sheet's media are over {MOST_GB} GB. Split it.")
        found, suffix = self._fetch(name) if _ADDRESS.match(name) else (self.source(name), _path(name).suffix)
        if isinstance(found, Path):
            return found, sha256(read_file(found)).hexdigest()[:24]
        digest = sha256(found).hexdigest()[:24]
        (copy := self.scratch / (digest + suffix * bool(re.fullmatch(r"\.\w{1,5}", suffix)))).write_bytes(found)
        self._sizes.append(len(found))
        return copy, digest

    def _fetch(self, url: str) -> tuple[bytes, str]:
        from slotcast.providers.fetch import FetchError, fetch
        from slotcast.providers.transport import MEGABYTE
        from slotcast.render.decoding import MAX_FILE_MB

        limits = {"most_bytes": MAX_FILE_MB * MEGABYTE, "seconds": FETCH_SECONDS}
        try:
            page = fetch(url, {}, allow_private=self.allow_private, **limits)
        except FetchError as error:
            raise PermanentError(f"It cannot be fetched: {error}.") from None
        kind = page.headers.get("content-type", "").lower()
        if kind.startswith("text/html"):
            raise PermanentError("It is a web page. Give the address of the picture or video itself.")
        return page.body or b"", ".mp4" if kind.startswith("video/") else _path(urlsplit(page.url).path).suffix


def _path(name: str) -> PurePosixPath:
    return PurePosixPath(name.replace("\\", "/"))
