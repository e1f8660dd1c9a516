"""How the accounts and the queue stand. Everything comes from the database; nothing here asks PostFast."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, time, timedelta
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, Text, column, func, select, text, values

from slotcast.accounts import directory, settings
from slotcast.accounts.directory import Account, Directory
from slotcast.accounts.reach import Reach
from slotcast.accounts.settings import Own
from slotcast.accounts.upcoming import first_of_each, next_slots
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.caps import Caps
from slotcast.notify import channels, heartbeat
from slotcast.publish import direct, ledger
from slotcast.runs import causes
from slotcast.schemas.platforms import daily_cap
from slotcast.schemas.views import Advised, Sentence, Time, View
from slotcast.store.owners import is_all_paused
from slotcast.store.states import WAITING, WORKING, JobStatus, PubStatus, RunStatus
from slotcast.store.tables import DEAD_JOB, OPEN_JOB, automation_accounts, automations, jobs, publications, runs
from slotcast.support import clock
from slotcast.support.advice import Note
from slotcast.support.counting import batches
from slotcast.support.settings import POSTFAST_KEY
from slotcast.views.listings import BATCH, Job, accounts_of

MOST_LEASES = 100
MENU = 500  # automations, or accounts that PostFast does not list, offered in a menu


class AccountState(Advised):
    id: str
    name: str
    connected: bool | None = Field(description="Null until PostFast has listed any account")
    fault: Sentence | None
    paused: bool
    own_daily_cap: int | None = Field(description="The most posts in a local day, as a person set it")
    ramp_days: int | None
    ramp_day: int | None = Field(description="Which day of its ramp today is, from 1; null once the ramp is over")
    allowed_today: int | None = Field(description="The posts that its own cap and ramp allow in this local day")
    groups: list[str]


class AccountActivity(AccountState):
    platform: str | None
    last_post_at: Time | None
    next_post_at: Time | None = Field(description="Before jitter, unless PostFast has the post already")
    posts_today: int = Field(description="Slotcast's posts at PostFast for this UTC day")
    daily_cap: int | None = Field(description="The platform's, for a UTC day")


class Accounts(View):
    items: list[AccountActivity]
    groups: list[str] = Field(description="Each as group:NAME")
    seen_at: Time | None
    has_key: bool


class Function(View):
    name: str
    ran_at: Time | None
    warning: str | None


class Queue(View):
    due: int
    oldest_due_at: Time | None
    later: int
    dead: int
    leases: list[Job]
    functions: list[Function]


class Status(View):
    owner: str
    paused: bool
    waiting: int = Field(description="Runs that wait for a person")
    dead_jobs: int
    unconfirmed: int = Field(description="Direct posts that wait for an answer")
    lingering: list[str] = Field(description="Runs with a withdrawn post that PostFast still has, which may go out")
    warnings: list[str]
    alert_troubles: list[channels.Trouble] = Field(description="Why alerts would not arrive")


def status(ctx: Context) -> Status:
    """What every page shows: the emergency stop, what waits for a person, and whatever would keep trouble quiet."""
    waiting = select(func.count()).where(runs.c.owner_id == ctx.owner, runs.c.status.in_(WAITING))
    troubles = list(channels.troubles(ctx))
    with ctx.db.connect() as conn:
        reach = Reach(conn, ctx)
        return Status(
            owner=ctx.owner,
            paused=is_all_paused(conn, ctx.owner),
            waiting=conn.execute(waiting.where(reach.runs)).scalar_one(),
            dead_jobs=0 if reach.limited else _dead(conn, ctx.owner),
            unconfirmed=sum(reach.has_run(row.run_id) for row in conn.execute(direct.unanswered(ctx.owner)).all()),
            lingering=list(filter(reach.has_run, ledger.lingering_runs(conn, ctx.owner))),
            warnings=[each for name in heartbeat.NAMES if (each := heartbeat.silence(conn, ctx, name))],
            alert_troubles=troubles,
        )


def names(ctx: Context, also: Iterable[str | None] = ()) -> dict[str, str]:
    """What to call automations, by id: as many as a menu can offer, and those in `also`."""
    mine = select(automations.c.id, automations.c.name).where(automations.c.owner_id == ctx.owner)
    with ctx.db.connect() as conn:
        menu = mine.where(Reach(conn, ctx).automation()).order_by(automations.c.id).limit(MENU)
        queries = menu, mine.where(automations.c.id.in_(set(filter(None, also))))
        return {id_: name or id_ for query in queries for id_, name in conn.execute(query)}


def reached(ctx: Context, ids: Iterable[str]) -> set[str]:
    """Those of these automations that serve the actor's accounts alone."""
    with ctx.db.connect() as conn:
        return set(filter(Reach(conn, ctx).has_automation, ids))


def search(ctx: Context, words: str, limit: int, offset: int) -> tuple[list[str], int]:
    """A page of the ids whose id or name holds the words, and how many automations there are in all."""
    mine, wanted = automations.c.owner_id == ctx.owner, words.strip().casefold()
    with ctx.db.connect() as conn:
        mine &= Reach(conn, ctx).automation()
        # Matched here, since SQLite knows the case of ASCII letters only.
        everyone = select(automations.c.id, automations.c.name).where(mine).order_by(automations.c.id)
        rows = conn.execute(everyone.limit(None if wanted else offset + limit))
        found = [id_ for id_, name in rows if wanted in f"{id_}\n{name}".casefold()]
        return found[offset : offset + limit], conn.scalar(select(func.count()).where(mine)) or 0


def account_names(ctx: Context) -> list[str]:
    """The groups, the accounts that automations name, and the known ones, which a one-off post can go to."""
    with ctx.db.connect() as conn:
        known = directory.load(conn, ctx.owner)
        everyone = [*known.accounts[:MENU], *known.resolve(_named(conn, ctx.owner))]
        reach = Reach(conn, ctx)
        return [*reach.groups, *sorted({each.name for each in reach.among(everyone)})]


def targets(ctx: Context, ids: Iterable[str]) -> dict[str, list[str]]:
    """The accounts of each of these automations."""
    with ctx.db.connect() as conn:
        return dict(accounts_of(conn, ctx.owner, directory.load(conn, ctx.owner), ids))


def _named(conn: Connection, owner: str) -> list[str]:
    links = automation_accounts.c
    named = select(links.account).distinct().where(links.owner_id == owner)
    return list(conn.scalars(named.order_by(links.account).limit(MENU)))


def of_accounts(ctx: Context) -> Accounts:
    """PostFast's accounts as last seen, then those that only an automation names."""
    has_key = bool(ctx.key(POSTFAST_KEY))
    with ctx.db.connect() as conn:
        known = directory.load(conn, ctx.owner)
        own, caps, reach = settings.load(conn, ctx.owner), Caps.load(conn, ctx.owner), Reach(conn, ctx)
        named = known.resolve(
            [
                *_named(conn, ctx.owner),
                *(each.account_id if each.account_id in known.ids else each.name for each in own.rows),
            ]
        )
        everyone, groups = reach.among(dict.fromkeys([*known.accounts, *named])), reach.groups
        planned, activity = next_slots(conn, ctx.owner, known, everyone), _activity(conn, ctx.owner, everyone)
        planned = first_of_each(known, [*planned.items(), *_in_the_making(conn, ctx.owner, known)])
        no_key = Note(f"{POSTFAST_KEY} is missing.", ctx.how_to_set(POSTFAST_KEY))
        barred = causes.refusals(conn, ctx.owner).get(POSTFAST_KEY) if has_key else no_key
    states = [_describe(known, each, own.of(each), caps) for each in everyone]
    items = [
        _standing(known, each, state, activity[each.id], caps.first_kept(each.name, planned.get(each)), barred)
        for each, state in zip(everyone, states, strict=True)
    ]
    return Accounts(items=items, groups=groups, seen_at=known.seen_at, has_key=has_key)


@needs(Role.VIEWER, everywhere=True)
def of_jobs(ctx: Context) -> Queue:
    now, mine = clock.now(), (text(OPEN_JOB), jobs.c.owner_id == ctx.owner)
    queued = select(func.count(), func.min(jobs.c.available_at)).where(*mine, jobs.c.status == JobStatus.QUEUED)
    leased = select(jobs).where(*mine, jobs.c.status == JobStatus.PROCESSING).order_by(jobs.c.leased_until)
    with ctx.db.connect() as conn:
        due, oldest = conn.execute(queued.where(jobs.c.available_at <= now)).one()
        functions = [
            Function(name=name, ran_at=heartbeat.last_ran(conn, name), warning=heartbeat.silence(conn, ctx, name))
            for name in heartbeat.NAMES
        ]
        return Queue(
            due=due,
            oldest_due_at=oldest,
            later=conn.execute(queued.where(jobs.c.available_at > now)).scalar_one(),
            dead=_dead(conn, ctx.owner),
            leases=list(map(Job.model_validate, conn.execute(leased.limit(MOST_LEASES)))),
            functions=functions,
        )


def _dead(conn: Connection, owner: str) -> int:
    return conn.scalar(select(func.count()).where(jobs.c.owner_id == owner, text(DEAD_JOB))) or 0


def _in_the_making(conn: Connection, owner: str, known: Directory) -> list[tuple[Account, datetime]]:
    """The first post of each account that its automation has moved on from, but that is not handed over yet."""
    links, run = automation_accounts.c, runs.c
    ahead = select(run.automation_id).where(
        run.owner_id == owner, run.status.in_([*WORKING, RunStatus.READY_FOR_REVIEW]), run.scheduled_for > clock.now()
    )
    # Matched here, since a join would compare each account's own run with all the accounts of its automation.
    # With GROUP BY, SQLite would read every run of the owner.
    latest_first = ahead.add_columns(run.account, run.scheduled_for).order_by(run.scheduled_for.desc())
    first = {(id_, account.lower()): at for id_, account, at in conn.execute(latest_first)}
    named = select(links.automation_id, links.account).where(
        links.owner_id == owner, links.posting_mode != "manual", links.automation_id.in_(ahead)
    )
    rows = conn.execute(named)
    return [(known.find(name), at) for id_, name in rows for own in ("", name) if (at := first.get((id_, own)))]


def _activity(conn: Connection, owner: str, everyone: Sequence[Account]) -> dict[str, Any]:
    """By account id: its last post, the next that is handed over, and how many count against today's cap."""
    pub, now, found = publications.c, clock.now(), dict[str, Any]()
    midnight = datetime.combine(now.date(), time(), UTC)  # PostFast counts by UTC day
    today = pub.scheduled_at >= midnight, pub.scheduled_at < midnight + timedelta(days=1)
    for batch in batches(everyone, BATCH):
        ids = values(column("id", Text), name="ids").data([(account.id,) for account in batch]).cte()
        mine = pub.owner_id == owner, pub.account_id == ids.c.id
        times = select(pub.scheduled_at).where(*mine, pub.scheduled_at.is_not(None)).limit(1)
        last = times.where(pub.status == PubStatus.PUBLISHED).order_by(pub.scheduled_at.desc())
        handed = times.where(pub.status == PubStatus.SCHEDULED, pub.scheduled_at > now).order_by(pub.scheduled_at)
        count = select(func.count()).where(*mine, *today, pub.status.in_(ledger.HANDED_OVER), pub.post_id.is_not(None))
        rows = conn.execute(select(ids.c.id, last.label("last"), handed.label("handed"), count.label("today")))
        found |= {row.id: row for row in rows}
    return found


def _standing(
    known: Directory,
    account: Account,
    state: AccountState,
    activity: Row[Any],
    planned: datetime | None,
    barred: str | None,
) -> AccountActivity:
    """`barred` is what keeps Slotcast from all of PostFast's accounts."""
    if not known.has_checked(account):
        state.connected = state.fault = None
    elif barred and not account.direct:
        state.connected, state.fault = False, barred
    return AccountActivity(
        **dict(state),
        platform=account.platform,
        last_post_at=activity.last,
        next_post_at=min(filter(None, [activity.handed, planned]), default=None),
        posts_today=activity.today,
        daily_cap=daily_cap(account.name, account.limits),
    )


def states_of(ctx: Context, known: Directory) -> list[AccountState]:
    with ctx.db.connect() as conn:
        own, caps = settings.load(conn, ctx.owner), Caps.load(conn, ctx.owner)
    return [_describe(known, each, own.of(each), caps) for each in known.accounts]


def _describe(known: Directory, account: Account, own: Own, caps: Caps) -> AccountState:
    today = caps.day_of(account.name, clock.now())
    return AccountState(
        id=account.id,
        name=account.name,
        connected=not account.fault,
        fault=account.fault,
        paused=known.is_paused(account),
        own_daily_cap=own.daily_cap,
        ramp_days=own.ramp_days,
        ramp_day=caps.ramp_day(account.name, today),
        allowed_today=caps.most(account.name, today),
        groups=list(own.groups),
    )
