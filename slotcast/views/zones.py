"""The time zone that an automation or a one-off post was written in, for showing beside the viewer's own."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from slotcast.context import Context
from slotcast.store.tables import automations
from slotcast.store.tables.one_offs import posts
from slotcast.support.counting import batches


def of(conn: Connection, owner: str, ids: Iterable[str | None]) -> dict[str, str]:
    """By the id of an automation or a one-off post. One that is deleted is left out."""
    scheduled = select(automations.c.id, automations.c.timetable)
    one_off = select(posts.c.id, posts.c.timezone)
    found: dict[str, str] = {}
    for some in batches(sorted(set(filter(None, ids)))):
        rows = conn.execute(scheduled.where(automations.c.owner_id == owner, automations.c.id.in_(some)))
        found |= {id_: timetable.partition("|")[0] for id_, timetable in rows}
        rows = conn.execute(one_off.where(posts.c.owner_id == owner, posts.c.id.in_(some)))
        found |= {row.id: row.timezone for row in rows}
    return found


def load(ctx: Context, ids: Iterable[str | None]) -> dict[str, str]:
    with ctx.db.connect() as conn:
        return of(conn, ctx.owner, ids)
