"""How the accounts and the queue stand. Everything comes from the database; nothing here asks PostFast."""

from collections import defaultdict
from datetime import UTC, datetime, time, timedelta
from typing import Any

from pydantic_core import from_json
from sqlalchemy import Connection, func, select, text

from slotcast import clock
from slotcast.actions import heartbeat
from slotcast.actions.accounts import KEY, describe, in_use
from slotcast.actions.listings import plain
from slotcast.context import Context
from slotcast.publish import accounts, direct, ledger
from slotcast.publish.accounts import Account, Directory
from slotcast.publish.members import is_direct
from slotcast.runs.records import WAITING
from slotcast.schemas.platforms import LIMITS
from slotcast.store.tables import OPEN_JOB, automation_accounts, automations, jobs, owners, publications, runs

MOST_LEASES = 100
SPEC_OPENING = 1400  # characters, enough for the id and the name, which stored settings start with


def status(ctx: Context) -> dict[str, Any]:
    """What every page shows: the emergency stop, what waits for a person, and a function that has gone quiet."""
    waiting = select(func.count()).where(runs.c.owner_id == ctx.owner, runs.c.status.in_(WAITING))
    asked = direct.unanswered(ctx.owner).subquery()
    with ctx.db.connect() as conn:
        return {
            "owner": ctx.owner,
            "paused": conn.scalar(select(owners.c.paused_at).where(owners.c.id == ctx.owner)) is not None,
            "waiting": conn.scalar(waiting),
            "dead_jobs": _dead(conn, ctx.owner),
            "unconfirmed": conn.scalar(select(func.count()).select_from(asked)),
            "warnings": [each for name in heartbeat.NAMES if (each := heartbeat.silence(conn, ctx, name))],
        }


def names(ctx: Context) -> dict[str, str]:
    """What to call each automation, by id, without reading its whole settings."""
    mine = select(automations.c.id, func.substr(automations.c.spec, 1, SPEC_OPENING))
    mine = mine.where(automations.c.owner_id == ctx.owner)
    with ctx.db.connect() as conn:
        return {id_: _name_in(opening) or id_ for id_, opening in conn.execute(mine.order_by(automations.c.id))}


def _name_in(opening: str) -> str | None:
    try:
        name = from_json(opening, allow_partial=True).get("name")
    except (ValueError, AttributeError):  # damaged, which its card says
        return None
    return name if isinstance(name, str) else None


def account_names(ctx: Context) -> list[str]:
    """The accounts that automations post to."""
    with ctx.db.connect() as conn:
        return sorted({each.name for each in accounts.directory(conn, ctx.owner).resolve(_named(conn, ctx.owner))})


def targets(ctx: Context) -> dict[str, list[str]]:
    """Each automation's accounts."""
    links, found = automation_accounts.c, defaultdict(list)
    with ctx.db.connect() as conn:
        known = accounts.directory(conn, ctx.owner)
        for id_, account in conn.execute(select(links.automation_id, links.account).where(links.owner_id == ctx.owner)):
            found[id_].append(known.find(account).name)
    return dict(found)


def _named(conn: Connection, owner: str) -> list[str]:
    links = automation_accounts.c
    return sorted(conn.scalars(select(links.account).distinct().where(links.owner_id == owner)))


def of_accounts(ctx: Context) -> dict[str, Any]:
    """PostFast's accounts as last seen, then those that only an automation names."""
    has_key = bool(ctx.key(KEY))
    with ctx.db.connect() as conn:
        known = accounts.directory(conn, ctx.owner)
        everyone = list(dict.fromkeys([*known.accounts, *known.resolve(_named(conn, ctx.owner))]))
        planned = in_use(conn, ctx.owner, known)
        items = [
            shown | _activity(conn, ctx.owner, account, planned.get(account))
            for account, shown in zip(everyone, describe(Directory(everyone, known.paused, None)), strict=True)
        ]
    if known.seen_at is None:  # PostFast has not been asked, so its silence is no fault
        items = [item if is_direct(item["id"]) else item | {"connected": None, "fault": None} for item in items]
    return plain({"items": items, "seen_at": known.seen_at, "has_key": has_key})


def of_jobs(ctx: Context) -> dict[str, Any]:
    now, mine = clock.now(), (text(OPEN_JOB), jobs.c.owner_id == ctx.owner)
    queued = select(func.count(), func.min(jobs.c.available_at)).where(*mine, jobs.c.status == "queued")
    leased = select(jobs).where(*mine, jobs.c.status == "processing").order_by(jobs.c.leased_until)
    with ctx.db.connect() as conn:
        due, oldest = conn.execute(queued.where(jobs.c.available_at <= now)).one()
        functions = [
            {"name": name, "ran_at": heartbeat.last_ran(conn, name), "warning": heartbeat.silence(conn, ctx, name)}
            for name in heartbeat.NAMES
        ]
        found = {
            "due": due,
            "oldest_due_at": oldest,
            "later": conn.scalar(queued.where(jobs.c.available_at > now)),
            "dead": _dead(conn, ctx.owner),
            "leases": [plain(row._mapping) for row in conn.execute(leased.limit(MOST_LEASES))],
            "functions": [plain(each) for each in functions],
        }
    return plain(found)


def _dead(conn: Connection, owner: str) -> int:
    return conn.scalar(select(func.count()).where(jobs.c.owner_id == owner, jobs.c.status == "dead")) or 0


def _activity(conn: Connection, owner: str, account: Account, planned: datetime | None) -> dict[str, Any]:
    pub, now = publications.c, clock.now()
    mine = pub.owner_id == owner, pub.account_id == account.id
    times = select(pub.scheduled_at).where(*mine, pub.scheduled_at.is_not(None)).limit(1)
    last = conn.scalar(times.where(pub.status == "published").order_by(pub.scheduled_at.desc()))
    handed = conn.scalar(times.where(pub.status == "scheduled", pub.scheduled_at > now).order_by(pub.scheduled_at))
    midnight = datetime.combine(now.date(), time(), UTC)  # PostFast counts by UTC day
    today = pub.scheduled_at >= midnight, pub.scheduled_at < midnight + timedelta(days=1)
    counted = pub.status.in_(ledger.HANDED_OVER), pub.post_id.is_not(None)
    found = {
        "platform": account.platform,
        "last_post_at": last,
        "next_post_at": min(filter(None, [handed, planned]), default=None),
        "posts_today": conn.scalar(select(func.count()).where(*mine, *today, *counted)),
        "daily_cap": account.platform and LIMITS[account.platform].daily_posts,
    }
    return plain(found)
