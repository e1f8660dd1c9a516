"""PostFast's rate limits: four windows for each key and endpoint."""

import math
import time
from collections import defaultdict
from dataclasses import dataclass

WINDOWS = {"short": 60, "medium": 300, "long": 3_600, "daily": 86_400}
QUOTAS = {
    "create": (180, 180, 360, 1_260),
    "upload": (180, 180, 360, 1_260),
    "list": (216, 540, 2_160, 21_600),
    "accounts": (216, 540, 3_780, 37_800),
    "analytics": (216, 540, 3_780, 37_800),
    "boards": (72, 180, 990, 9_900),
    "locations": (72, 180, 990, 9_900),
    "delete": (72, 180, 600, 6_000),
}


@dataclass
class _Window:
    ends: float = -math.inf
    calls: int = 0


class Meter:
    """One key's use of one endpoint."""

    def __init__(self) -> None:
        self._windows: dict[str, _Window] = defaultdict(_Window)

    def count(self, limits: list[int]) -> dict[str, str]:
        """Count a call and give its headers. They include Retry-After if it is one too many."""
        now, headers, waits = time.time(), {}, []
        for (name, length), limit in zip(WINDOWS.items(), limits, strict=True):
            window = self._windows[name]
            if now >= window.ends:
                window.ends, window.calls = now + length, 0
            window.calls += 1
            if window.calls == limit + 1:  # overrunning locks the endpoint for a whole window
                window.ends = now + length
            left = math.ceil(window.ends - now)
            headers[f"X-RateLimit-Limit-{name}"] = str(limit)
            headers[f"X-RateLimit-Remaining-{name}"] = str(max(limit - window.calls, 0))
            headers[f"X-RateLimit-Reset-{name}"] = str(left)
            if window.calls > limit:
                headers[f"Retry-After-{name}"] = str(left)
                waits.append(left)
        return headers | ({"Retry-After": str(max(waits))} if waits else {})
