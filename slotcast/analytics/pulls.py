"""When results are pulled, and how the last pull went."""

import logging
from dataclasses import replace
from datetime import timedelta
from typing import Any

from sqlalchemy import exists, or_, select

from slotcast.context import Context
from slotcast.store.database import put, storable
from slotcast.store.states import PubStatus
from slotcast.store.tables import owners, publications
from slotcast.store.tables.figures import result_pulls
from slotcast.support import clock
from slotcast.support.errors import PermanentError, SlotcastError, WaitError

RECENT = timedelta(days=30)  # older posts keep the figures that they had
LONGEST = timedelta(days=370)
EVERY = timedelta(hours=6)
RETRY = timedelta(minutes=30)
TURN = timedelta(seconds=20)  # after this long no further owner is begun; they come first in the next turn

log = logging.getLogger(__name__)


def pull_results(ctx: Context) -> None:
    """The worker's duty: pull for each owner who is due and has published lately."""
    started, pub, due_at = clock.now(), publications.c, result_pulls.c.due_at
    lately = exists().where(
        pub.owner_id == owners.c.id, pub.status == PubStatus.PUBLISHED, pub.scheduled_at > started - RECENT
    )
    due = (
        select(owners.c.id)
        .outerjoin(result_pulls, result_pulls.c.owner_id == owners.c.id)
        .where(or_(due_at.is_(None), due_at <= started), lately)
        .order_by(due_at.nulls_first())
    )
    for owner in ctx.db.values(due):
        try:
            pull(ctx.for_owner(owner))
        except Exception as error:
            log.warning("No results for %s: %s", owner, error, exc_info=not isinstance(error, SlotcastError))
        if clock.now() - started > TURN:
            return


def pull(ctx: Context, back: timedelta = RECENT) -> int:
    """Fetch the figures of the posts of the last 30 to 370 days, and return how many have some."""
    from slotcast.analytics.attribution import collect

    now = clock.now()
    _note(ctx, due_at=now + RETRY)
    try:
        measured = collect(replace(ctx, only_reads=True), now - min(max(back, RECENT), LONGEST), now)
    except Exception as error:
        reason = str(error) if isinstance(error, SlotcastError) else "Something went wrong; the log has the details."
        _note(ctx, due_at=now + _rest_after(error), error=storable(reason))
        raise
    _note(ctx, due_at=now + EVERY, pulled_at=now, error=None)
    return measured


def _rest_after(error: Exception) -> timedelta:
    if isinstance(error, WaitError):
        return max(RETRY, timedelta(seconds=error.seconds or 0))
    return EVERY if isinstance(error, PermanentError) else RETRY


def _note(ctx: Context, **values: Any) -> None:
    ctx.db.call(put, result_pulls, {"owner_id": ctx.owner}, values)
