"""Requests that may be sent again: under one key, an action is carried out once.

A way in passes `keyed(ctx, key)` to an action that is marked `@once`. The action calls `keep` inside the transaction
that saves its work, so no crash or race leaves the work without its receipt.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from hashlib import sha256
from typing import Concatenate, NamedTuple, ParamSpec

from pydantic_core import to_json
from sqlalchemy import Connection, select

from slotcast.context import Context, RequestKey
from slotcast.store.database import upsert
from slotcast.store.tables.access import receipts
from slotcast.support import clock
from slotcast.support.errors import ConflictError, InputError, PermanentError, Problem

LONGEST_KEY = 255
REPEATED = "An earlier try had saved this, so nothing was done twice."

P = ParamSpec("P")


class Saved(NamedTuple):
    id: str
    notes: list[str]


class KeyUsedError(ConflictError):
    """The key's first request was carried out, and this one differs from it."""

    def __init__(self, made: str, version: str) -> None:
        super().__init__(f"This key has saved {made} already, from a different request. Change that, or use a new key.")
        self.made, self.version = made, version


def keyed(ctx: Context, key: str | None) -> Context:
    if key is None:
        return ctx
    if not (0 < len(key) <= LONGEST_KEY and key.isprintable()):
        raise InputError([Problem("Idempotency-Key", f"must be 1 to {LONGEST_KEY} characters, such as a random UUID")])
    return replace(ctx, request=RequestKey(key))


def once(action: Callable[Concatenate[Context, P], Saved]) -> Callable[Concatenate[Context, P], Saved]:
    """A request that was refused leaves no receipt, so its key can be used again."""

    @wraps(action)
    def guarded(ctx: Context, /, *args: P.args, **kwargs: P.kwargs) -> Saved:
        if ctx.request is None:
            return action(ctx, *args, **kwargs)
        asked = to_json([action.__name__, _without_files(args), _without_files(sorted(kwargs.items()))])
        request = ctx.request._replace(digest=sha256(asked).hexdigest())
        try:
            return _earlier(ctx, request) or action(replace(ctx, request=request), *args, **kwargs)
        except PermanentError:  # which the same request causes if it finished meanwhile
            if saved := _earlier(ctx, request):
                return saved
            raise

    return guarded


def keep(conn: Connection, ctx: Context, made: str, version: Callable[[], object], notes: Sequence[str] = ()) -> None:
    """Write the receipt, if the request has a key. `version` reads the one in which the action leaves what it made."""
    if ctx.request is None:
        return
    row = {"owner_id": ctx.owner, "made": made, "version": str(version()), "notes": notes, "created_at": clock.now()}
    new = upsert(conn, receipts).values(row | ctx.request._asdict()).on_conflict_do_nothing()
    if conn.scalar(new.returning(receipts.c.key)) is None:
        raise ConflictError("Another request with this key came first.")


def _earlier(ctx: Context, request: RequestKey) -> Saved | None:
    for receipt in ctx.db.rows(select(receipts).filter_by(owner_id=ctx.owner, key=request.key)):
        if receipt.digest != request.digest:
            raise KeyUsedError(receipt.made, receipt.version)
        return Saved(receipt.made, [REPEATED, *receipt.notes])
    return None


def _without_files(value: object) -> object:
    if isinstance(value, list | tuple):
        return list(map(_without_files, value))
    return sha256(value).hexdigest() if isinstance(value, bytes) else value
