"""The duty that notices a mend. With no cause standing it is one query, and loads nothing."""

from functools import partial

from slotcast.context import Context
from slotcast.runs import causes
from slotcast.worker.background import attempt


def look_for_mends(ctx: Context) -> None:
    with ctx.db.connect() as conn:
        due = causes.due(conn)
    for cause in due:
        from slotcast.actions.mending.restarts import look_in_turn

        attempt(partial(look_in_turn, ctx.for_owner(cause.owner_id), cause))
