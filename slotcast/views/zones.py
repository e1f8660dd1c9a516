"""The time zone that an automation or a one-off post was written in, for showing beside the viewer's own."""

from collections.abc import Iterable
from contextlib import suppress

from sqlalchemy import Connection, select

from slotcast.context import Context
from slotcast.slots import Timetable
from slotcast.store.tables import automations
from slotcast.store.tables.one_offs import posts
from slotcast.support.counting import batches


class Zones:
    def __init__(self) -> None:
        self.timetables: dict[str, str] = {}  # as stored, by automation
        self.of_posts: dict[str, str] = {}

    def get(self, id_: str, account: str | None = None) -> str | None:
        """By the id of an automation or a one-off post, and the run's own account. None if that is deleted."""
        if not (text := self.timetables.get(id_)):
            return self.of_posts.get(id_)
        with suppress(ValueError):  # the scheduler reports one that cannot be read
            return Timetable.from_text(text).for_account(account or "").timezone
        return None


def of(conn: Connection, owner: str, ids: Iterable[str | None]) -> Zones:
    scheduled = select(automations.c.id, automations.c.timetable)
    one_off = select(posts.c.id, posts.c.timezone)
    found = Zones()
    for some in batches(sorted(set(filter(None, ids)))):
        rows = conn.execute(scheduled.where(automations.c.owner_id == owner, automations.c.id.in_(some)))
        found.timetables |= {row.id: row.timetable for row in rows}
        rows = conn.execute(one_off.where(posts.c.owner_id == owner, posts.c.id.in_(some)))
        found.of_posts |= {row.id: row.timezone for row in rows}
    return found


def load(ctx: Context, ids: Iterable[str | None]) -> Zones:
    return ctx.db.call(of, ctx.owner, ids)
