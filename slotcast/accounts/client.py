"""An owner's PostFast client, whose rate limits every worker shares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Executable, bindparam, case, select, update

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

# Built once: every call to PostFast uses these.
_row, _endpoint = rate_limits.c, bindparam("name", type_=rate_limits.c.endpoint.type)
_OF_KEY = _row.key_hash == bindparam("key")
_CURRENT = _OF_KEY, _row.blocked_until > bindparam("now")
_OF_WINDOW = _row.endpoint.startswith(_endpoint + "/")
_SPENT = select(rate_limits).where(*_CURRENT, (_row.endpoint == _endpoint) | _OF_WINDOW, _row.calls_left <= 0)


def _adding(calls: int, which: ColumnElement[bool]) -> Executable:
    in_order = select(_row.endpoint).where(*_CURRENT, which).order_by(_row.endpoint).with_for_update()
    change = update(rate_limits).where(_OF_KEY, _row.endpoint.in_(in_order))
    return change.values(calls_left=_row.calls_left + calls).returning(_row.endpoint, _row.calls_left)


_TAKE, _GIVE_BACK = _adding(-1, _OF_WINDOW), _adding(1, _row.endpoint.in_(bindparam("windows")))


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
        spent = self._rows(_SPENT, name=endpoint)
        waits = {row.endpoint: (row.blocked_until - clock.now()).total_seconds() for row in spent}
        return max([0, waits.pop(endpoint, 0), *(min(wait, READ_AGAIN) for wait in waits.values())])

    def take(self, endpoint: str) -> dict[str, int]:
        return {name.partition("/")[2]: left for name, left in self._rows(_TAKE, name=endpoint)}

    def note(self, endpoint: str, taken: Mapping[str, int], windows: Mapping[str, "Window"]) -> None:
        if taken and not windows:  # PostFast did not count it
            self._rows(_GIVE_BACK, windows=[f"{endpoint}/{name}" for name in taken])
        for name, window in windows.items():
            if window.left < min(taken.get(name, PLENTY), PLENTY):
                self._lower(f"{endpoint}/{name}", window, counted=name in taken)

    def _rows(self, statement: Executable, **values: object) -> Sequence[Any]:
        return self.db.rows(statement, key=self.key_hash, now=clock.now(), **values)

    def _lower(self, name: str, window: "Window", counted: bool) -> None:
        """Calls that are on their way are in the stored count but not in PostFast's, so the lower one is right."""
        now = clock.now()
        fresh = {"blocked_until": now + timedelta(seconds=window.seconds), "calls_left": window.left}
        ours = _row.calls_left - int(not counted)
        lower = case(((_row.blocked_until > now) & (ours < window.left), ours), else_=window.left)
        new = {"key_hash": self.key_hash, "endpoint": name, **fresh}
        self.db.call(put, rate_limits, new, fresh | {"calls_left": lower})

    def block(self, endpoint: str, seconds: float) -> None:
        until = clock.now() + timedelta(seconds=seconds)
        key = {"key_hash": self.key_hash, "endpoint": endpoint}
        self.db.call(put, rate_limits, key, {"blocked_until": until}, _row.blocked_until < until)
