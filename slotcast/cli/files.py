"""Writing files where a person asked for them."""

from collections.abc import Mapping
from pathlib import Path

from slotcast.errors import PermanentError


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
