"""Writing files where a person asked for them."""

import os
from collections.abc import Mapping
from pathlib import Path

from slotcast.support.errors import PermanentError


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
