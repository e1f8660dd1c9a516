"""A row in the shape that `--json` prints."""

from collections.abc import Mapping
from datetime import datetime
from typing import TYPE_CHECKING, Any

from slotcast.support import clock

if TYPE_CHECKING:
    pass


HIDDEN = {"owner_id", "lease_token", "carrier", "strays", "target"}


def plain(values: Mapping[Any, Any]) -> dict[str, Any]:
    shown = {str(name): value for name, value in values.items() if name not in HIDDEN}
    return {name: clock.iso(value) if isinstance(value, datetime) else value for name, value in shown.items()}
