"""How an automation names an account: `platform:@name`, or its id at PostFast."""

import re

from slotcast.schemas.base import closest, quoted
from slotcast.schemas.platforms import LIMITS, platform_named

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_FORM = "write platform:@name, such as tiktok:@acme, or the account's id at PostFast"


def read_account(value: str) -> str:
    """The canonical spelling of an account, or a ValueError."""
    prefix, colon, name = (part.strip() for part in value.partition(":"))
    if not colon:
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", prefix) or platform_named(prefix):
            raise ValueError(f"{quoted(value)} is not an account; {_FORM}")
        return prefix.lower() if _UUID.fullmatch(prefix) else prefix
    platform = platform_named(prefix)
    if platform is None:
        likely = closest(prefix, LIMITS)
        advice = f"did you mean '{likely}'?" if likely else f"{_FORM} (platforms: {', '.join(LIMITS)})"
        raise ValueError(f"{quoted(prefix)} is not a platform; {advice}")
    name = name.removeprefix("@")
    if not name or re.search(r"[,\r\n\t]|:\s*@", name):
        raise ValueError(f"{quoted(value)} is not one account; {_FORM}")
    return f"{platform}:@{name}"
