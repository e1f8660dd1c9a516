"""Which platforms give figures, and how to say so."""

from collections.abc import Iterable

from slotcast.schemas.platforms import LIMITS, Platform, platform_of

UNMEASURED: tuple[Platform, ...] = ("x", "bluesky", "telegram", "google_business_profile")


def gives_figures(account: str) -> bool:
    return platform_of(account) not in UNMEASURED


def unmeasured(accounts: Iterable[str]) -> list[Platform]:
    own = set(map(platform_of, accounts))
    return [platform for platform in UNMEASURED if platform in own]


def coverage_notes(accounts: Iterable[str]) -> list[str]:
    accounts, notes = list(accounts), []
    if names := [LIMITS[platform].name for platform in unmeasured(accounts)]:
        notes.append(f"PostFast gives no figures for {', '.join(names)}. Posts there are counted but not measured.")
    if "linkedin" in map(platform_of, accounts):
        notes.append("LinkedIn gives figures only for company pages that post through PostFast, not for profiles.")
    return notes
