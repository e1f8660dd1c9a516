"""Which platforms give figures, and how to say so."""

from collections.abc import Container, Iterator

from slotcast.schemas.platforms import LIMITS, Platform, platform_of

UNMEASURED: tuple[Platform, ...] = ("x", "bluesky", "telegram", "google_business_profile")


def gives_figures(account: str) -> bool:
    return platform_of(account) not in UNMEASURED


def unmeasured(platforms: Container[Platform | None]) -> list[Platform]:
    return [platform for platform in UNMEASURED if platform in platforms]


def notes(platforms: Container[Platform | None]) -> Iterator[str]:
    if names := [LIMITS[platform].name for platform in unmeasured(platforms)]:
        yield f"PostFast gives no figures for {', '.join(names)}. Posts there are counted but not measured."
    if "linkedin" in platforms:
        yield "LinkedIn gives figures only for company pages that post through PostFast, not for profiles."
