"""An owner's PostFast client, whose rate limits every worker shares."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING

from sqlalchemy import ColumnElement, case, select, update

from slotcast.context import Context
from slotcast.store import holds
from slotcast.store.database import Database, put
from slotcast.store.tables import rate_limits
from slotcast.support import clock
from slotcast.support.settings import POSTFAST_KEY

if TYPE_CHECKING:
    from slotcast.providers.postfast import PostFast, Window

PLENTY = 500  # calls left in a window, above which they are not worth counting
READ_AGAIN = 30.0  # seconds


def postfast_for(ctx: Context, key: str | None = None) -> "PostFast":
    """Every post and delete starts here, so this is where the hold after a restore stops them."""
    from slotcast.providers.postfast import PostFast, key_hash  # HTTP code, which an idle call does without

    if not ctx.only_reads:
        ctx.db.call(holds.require_lifted)
    key, timeout = key or ctx.require_key(POSTFAST_KEY), ctx.functions.worker.request_timeout_seconds
    return PostFast(key, ctx.settings.postfast_api_url, limits=StoredLimits(ctx.db, key_hash(key)), timeout=timeout)


@dataclass
class StoredLimits:
    """Each write is one statement, so that a process that freezes holds no lock."""

    db: Database
    key_hash: str

    def blocked_for(self, endpoint: str) -> float:
        """A count that has run out is soon read again, since a call that is on its way may be given back."""
        spent = select(rate_limits).where(*self._current(endpoint), rate_limits.c.calls_left <= 0)
        waits = {row.endpoint: (row.blocked_until - clock.now()).total_seconds() for row in self.db.rows(spent)}
        return max([0, waits.pop(endpoint, 0), *(min(wait, READ_AGAIN) for wait in waits.values())])

    def take(self, endpoint: str) -> dict[str, int]:
        return self._add(endpoint, -1, rate_limits.c.endpoint != endpoint)

    def note(self, endpoint: str, taken: Mapping[str, int], windows: Mapping[str, "Window"]) -> None:
        if taken and not windows:  # PostFast did not count it
            self._add(endpoint, 1, rate_limits.c.endpoint.in_([f"{endpoint}/{name}" for name in taken]))
        for name, window in windows.items():
            if window.left < min(taken.get(name, PLENTY), PLENTY):
                self._lower(f"{endpoint}/{name}", window, counted=name in taken)

    def _current(self, endpoint: str) -> tuple[ColumnElement[bool], ...]:
        row = rate_limits.c
        its = (row.endpoint == endpoint) | row.endpoint.startswith(f"{endpoint}/")
        return row.key_hash == self.key_hash, its, row.blocked_until > clock.now()

    def _add(self, endpoint: str, calls: int, which: ColumnElement[bool]) -> dict[str, int]:
        row = rate_limits.c
        in_order = select(row.endpoint).where(*self._current(endpoint), which).order_by(row.endpoint).with_for_update()
        change = update(rate_limits).where(row.key_hash == self.key_hash, row.endpoint.in_(in_order))
        rows = self.db.rows(change.values(calls_left=row.calls_left + calls).returning(row.endpoint, row.calls_left))
        return {name.partition("/")[2]: left for name, left in rows}

    def _lower(self, name: str, window: "Window", counted: bool) -> None:
        """Calls that are on their way are in the stored count but not in PostFast's, so the lower one is right."""
        row, now = rate_limits.c, clock.now()
        fresh = {"blocked_until": now + timedelta(seconds=window.seconds), "calls_left": window.left}
        ours = row.calls_left - int(not counted)
        lower = case(((row.blocked_until > now) & (ours < window.left), ours), else_=window.left)
        new = {"key_hash": self.key_hash, "endpoint": name, **fresh}
        self.db.call(put, rate_limits, new, fresh | {"calls_left": lower})

    def block(self, endpoint: str, seconds: float) -> None:
        until = clock.now() + timedelta(seconds=seconds)
        key = {"key_hash": self.key_hash, "endpoint": endpoint}
        self.db.call(put, rate_limits, key, {"blocked_until": until}, rate_limits.c.blocked_until < until)
