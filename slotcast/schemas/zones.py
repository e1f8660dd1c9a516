"""Time zones, always from the tzdata package: two hosts with different system tables must agree on every slot."""

from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo


@cache
def zone_names() -> dict[str, str]:
    """Every IANA name, by its lower-case spelling."""
    names = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {name.lower(): name for name in sorted(names) if name != "Factory"}


@cache
def load_zone(name: str) -> ZoneInfo:
    """The zone of that name, in any letter case. An unknown name is a KeyError."""
    key = zone_names()[name.lower()]
    with files("tzdata").joinpath(f"zoneinfo/{key}").open("rb") as data:
        return ZoneInfo.from_file(data, key=key)
