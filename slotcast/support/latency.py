"""How long providers take to answer, collected until a job's end stores it."""

from bisect import bisect_left
from threading import Lock

BUCKETS_MS = (50, 100, 250, 500, 1_000, 2_500, 5_000, 10_000, 30_000, 120_000)
SLOWER = 2**31 - 1  # the bucket of everything beyond those
OTHER = "other"  # mostly the file storage that a provider links to

Tally = dict[tuple[str, int], tuple[int, float]]  # (provider, bucket) -> (calls, seconds)

_lock = Lock()
_names: dict[str, str] = {}
_tally: Tally = {}


def name(root: str, provider: str) -> None:
    """Count the requests under this address for that provider."""
    with _lock:
        _names[root] = provider.lower()


def note(url: str, seconds: float) -> None:
    bucket = (*BUCKETS_MS, SLOWER)[bisect_left(BUCKETS_MS, seconds * 1000)]
    with _lock:
        root = max((root for root in _names if url.startswith(root)), key=len, default="")
        key = _names.get(root, OTHER), bucket
        calls, total = _tally.get(key, (0, 0.0))
        _tally[key] = calls + 1, total + seconds


def take() -> Tally:
    global _tally
    with _lock:
        taken, _tally = _tally, {}
    return taken
