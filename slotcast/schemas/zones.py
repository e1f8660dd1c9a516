"""Time zones, always from the tzdata package: two hosts with different system tables must agree on every slot."""

from datetime import datetime, tzinfo
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

# IANA lists some of these as zones, but its EST is five hours behind UTC all year, unlike New York.
ABBREVIATIONS = {
    abbreviation: city
    for city, abbreviations in {
        "America/New_York": "EST EDT ET",
        "America/Chicago": "CST CDT CT",
        "America/Denver or America/Phoenix": "MST MDT MT",
        "America/Los_Angeles": "PST PDT PT",
        "Pacific/Honolulu": "HST",
        "Europe/London": "BST",
        "Europe/Lisbon": "WET WEST",
        "Europe/Paris": "CET CEST MET",
        "Europe/Athens": "EET EEST",
        "Asia/Kolkata": "IST",
        "Asia/Tokyo": "JST",
        "Australia/Sydney": "AEST AEDT",
    }.items()
    for abbreviation in abbreviations.split()
}


@cache
def zone_names() -> dict[str, str]:
    """Every IANA name but the abbreviations, by its lower-case spelling."""
    names = files("tzdata").joinpath("zones").read_text(encoding="utf-8").split()
    return {name.lower(): name for name in sorted(names) if name != "Factory" and name not in ABBREVIATIONS}


@cache
def load_zone(name: str) -> ZoneInfo:
    """The zone of that name, in any letter case. An unknown name is a KeyError."""
    key = zone_names()[name.lower()]
    with files("tzdata").joinpath(f"zoneinfo/{key}").open("rb") as data:
        return ZoneInfo.from_file(data, key=key)


def beside(instant: datetime | None, zone: str | None, viewer: tzinfo) -> str:
    """` (Sun 20:00 New York)`, to follow the viewer's own time. Empty if the two clocks agree."""
    if not (instant and zone):
        return ""
    there, here = instant.astimezone(load_zone(zone)), instant.astimezone(viewer)
    if there.utcoffset() == here.utcoffset():
        return ""
    day = "" if there.date() == here.date() else f"{there:%a} "
    place = zone if zone.startswith("Etc/") else zone.rpartition("/")[2].replace("_", " ")
    return f" ({day}{there:%H:%M} {place})"
