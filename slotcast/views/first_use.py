"""The way from an empty install to its first post. It is read off the data, so work by command counts too."""

from typing import Literal, NamedTuple

from sqlalchemy import exists, select

from slotcast.accounts import directory
from slotcast.context import Context, Role
from slotcast.notify import channels
from slotcast.store.tables import automations, images, runs
from slotcast.support.settings import POSTFAST_KEY

Name = Literal["connect", "alerts", "photos", "automation", "preview", "live"]
OPTIONAL: tuple[Name, ...] = ("alerts", "photos")


class Guide(NamedTuple):
    done: dict[Name, bool]  # in the order in which they are taken
    automation_id: str | None  # the one to preview

    @property
    def next(self) -> Name:
        """Whoever has made an automation has chosen to go without the optional steps."""
        passed = OPTIONAL if self.automation_id else ()
        return next(name for name, done in self.done.items() if not done and name not in passed)


def guide(ctx: Context) -> Guide | None:
    """None once an automation is live, or any post has had a time. Only an admin can take its steps."""
    if not ctx.actor.may(Role.ADMIN):
        return None
    own_runs, own_automations = runs.c.owner_id == ctx.owner, automations.c.owner_id == ctx.owner
    timed = exists().where(own_runs, runs.c.scheduled_for.is_not(None))
    with ctx.db.connect() as conn:
        if conn.scalar(select(timed | exists().where(own_automations, automations.c.armed_at.is_not(None)))):
            return None
        known = directory.load(conn, ctx.owner)
        photos = conn.scalar(select(exists().where(images.c.owner_id == ctx.owner, images.c.collection.is_not(None))))
        latest = select(automations.c.id).where(own_automations).order_by(automations.c.updated_at.desc())
        automation_id = conn.scalar(latest.limit(1))
        previewed = conn.scalar(select(exists().where(own_runs, runs.c.automation_id == automation_id)))
    unasked = known.seen_at is None and bool(ctx.environment_key(POSTFAST_KEY))
    done: dict[Name, bool] = {
        "connect": unasked or any(not account.fault for account in known.accounts),
        "alerts": not channels.troubles(ctx),
        "photos": bool(photos),
        "automation": bool(automation_id),
        "preview": bool(automation_id and previewed),
        "live": False,
    }
    return Guide(done, automation_id)
