"""Reading and writing the files that a person names."""

import os
from collections.abc import Mapping
from pathlib import Path

import click

from slotcast.support.errors import PermanentError

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
sheet_option = click.option("--sheet", help="The sheet to read, in a workbook that has several.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="Of a CSV file that is not UTF-8, such as windows-1252."
)


def read_start(file: Path, most_mb: int) -> bytes:
    """A byte more than the limit, so that the reader can tell that it is too large."""
    try:
        with file.open("rb") as source:
            return source.read((most_mb << 20) + 1)
    except OSError as error:
        raise PermanentError(f"Cannot read {file}: {error.strerror}.") from None


def require_writable(target: Path) -> None:
    """Refuse before the work is done, so that a refusal leaves nothing behind."""
    folder = (target.parent if target.suffix.lower() == ".zip" else target).absolute()
    nearest = next(each for each in (folder, *folder.parents) if each.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise PermanentError(f"Cannot write to {target}: {nearest} is not a writable folder. Choose another place.")


def write_files(files: Mapping[str, bytes], target: Path) -> list[Path]:
    """Into a folder, or into one archive if its name ends in .zip."""
    if target.suffix.lower() == ".zip":
        from slotcast.render.export import zip_files

        files, target = {target.name: zip_files(files)}, target.parent
    try:
        for name, data in files.items():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            (target / name).write_bytes(data)
    except OSError as error:
        raise PermanentError(f"Cannot write to {target}: {error.strerror}. Choose another place.") from None
    return [target / name for name in files]
