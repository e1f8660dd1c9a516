"""The worker's periodic duties. Each imports what it needs only when it runs, so that an idle call stays quick."""

from collections.abc import Callable
from datetime import timedelta
from functools import partial
from itertools import groupby

from sqlalchemy import select, text, tuple_, update

from slotcast.accounts import connections
from slotcast.context import Context
from slotcast.jobs import queue
from slotcast.runs import causes, notices, work
from slotcast.store.automations import WITH_SPECS, Stored
from slotcast.store.states import JobStatus
from slotcast.store.tables import OPEN_JOB, automations, direct, jobs, owners, runs
from slotcast.store.tables.alerts import deliveries, digests
from slotcast.support import clock
from slotcast.support.advice import Note
from slotcast.support.reasons import Code
from slotcast.support.settings import POSTFAST_KEY
from slotcast.worker.background import attempt

BATCH = 500


def watch_accounts(ctx: Context) -> None:
    from slotcast.lifecycle.account_checks import watch

    _for_everyone(ctx, watch)


def watch_keys(ctx: Context) -> None:
    from slotcast.lifecycle import account_checks

    _for_everyone(ctx, account_checks.watch_keys)


def check_channels(ctx: Context) -> None:
    """Only those of owners with something to post, so that an idle install asks nobody."""
    live = select(automations.c.id).where(automations.c.owner_id == owners.c.id, automations.c.armed_at.is_not(None))
    coming = select(runs.c.id).where(runs.c.owner_id == owners.c.id, runs.c.scheduled_for > clock.now())
    for owner in ctx.db.values(select(owners.c.id).where(live.exists() | coming.exists())):
        from slotcast.notify.channels import examine_if_due

        attempt(partial(examine_if_due, ctx.for_owner(owner)))


def watch_files(ctx: Context) -> None:
    from slotcast.content.lost_files import watch

    _for_everyone(ctx, watch)


def _for_everyone(ctx: Context, duty: Callable[[Context], object]) -> None:
    for owner in ctx.db.values(select(owners.c.id)):
        attempt(partial(duty, ctx.for_owner(owner)))


def recheck_posts(ctx: Context) -> None:
    from slotcast.accounts import postfast_key
    from slotcast.lifecycle import rechecks

    _for_everyone(ctx, postfast_key.warn_of_unreachable)
    _for_everyone(ctx, rechecks.recheck_published)


def recount_direct_posts(ctx: Context) -> None:
    held = direct.direct_posts.c
    for owner, send_id in ctx.db.rows(select(held.owner_id, held.send_id).where(held.recount_at <= clock.now())):
        from slotcast.publish.recounts import recount

        attempt(partial(recount, ctx.for_owner(owner), send_id))


def plan_weeks(ctx: Context) -> None:
    from slotcast.lifecycle.plans import plan_coming_weeks

    plan_coming_weeks(ctx)


def tend_queues(ctx: Context) -> None:
    for row in ctx.db.rows(select(automations.c.owner_id, automations.c.id).where(automations.c.source == "queue")):
        from slotcast.lifecycle.queue_upkeep import tend

        attempt(partial(tend, ctx.for_owner(row.owner_id), row.id))


def poll_feeds(ctx: Context) -> None:
    from slotcast.lifecycle.feeds import poll_due

    poll_due(ctx)


def warn_of_shortages(ctx: Context) -> None:
    """Alert once per version of an automation. Saving it gave the warning too, so a fresh edit is left alone."""
    from slotcast.content import forecast, uses
    from slotcast.lifecycle.caps import Caps

    now = clock.now()
    soon = WITH_SPECS.where(
        automations.c.next_due_at < now + uses.WARNING,
        ~automations.c.updated_at.between(now - timedelta(hours=12), now),
    )
    after = ("", "")
    while True:
        key = automations.c.owner_id, automations.c.id
        with ctx.db.connect() as conn:
            rows = conn.execute(soon.where(tuple_(*key) > after).order_by(*key).limit(BATCH)).all()
            short = []
            for owner, own in groupby(rows, lambda row: row.owner_id):
                stored = {row.id: row for row in own}
                readable = [each for row in stored.values() if (each := Stored.of(row).readable)]
                found = forecast.shortages(conn, owner, readable, Caps.load(conn, owner).leaves_out)
                short += [(stored[id_], text) for id_, text in found.items()]
        for row, warning in short:
            with ctx.db.transaction() as conn:
                notices.alert(conn, ctx.for_owner(row.owner_id), f"shortage:{row.id}:{row.version}", warning)
        if len(rows) < BATCH:
            return
        after = rows[-1].owner_id, rows[-1].id


def renew_connections(ctx: Context) -> None:
    """Refresh the sign-ins that would run out unused, and try those whose fault can be mended at their network."""
    row, now = direct.connections.c, clock.now()
    perishing = row.fault.is_(None) & (row.refresh_at <= now) & (row.expires_at > now)
    due = ctx.db.call(connections.matching, perishing | (row.recheck_at <= now))
    for each in due:
        from slotcast.accounts import sessions

        attempt(partial(sessions.check, ctx.for_owner(each.owner_id), each.id))


def warn_of_expiries(ctx: Context) -> None:
    """A sign-in that renews itself gets this near its end only if that keeps failing."""
    row, now = direct.connections.c, clock.now()
    ending = row.expires_at > now, row.expires_at <= now + timedelta(days=max(connections.WARNING_DAYS))
    found = ctx.db.call(connections.matching, row.fault.is_(None), *ending)
    for each in found:
        end = each.expires_at or now
        days = min(days for days in connections.WARNING_DAYS if end <= now + timedelta(days=days))
        text = f"The sign-in of {each.name} runs out within {days} days, at {clock.show(end)}."
        with ctx.db.transaction() as conn:
            warning = Note(text, connections.how_to_reconnect(each.platform))
            notices.alert(conn, ctx.for_owner(each.owner_id), f"expiry:{each.id}:{end}:{days}", warning)


def warn_of_retirements(ctx: Context) -> None:
    """Alert once before a model's last day, and once more if it is still in use when it has gone."""
    live = ctx.db.values(select(automations.c.owner_id).where(automations.c.armed_at.is_not(None)).distinct())
    for owner in live:
        attempt(partial(_warn_of_retirements, ctx.for_owner(owner)))


def _warn_of_retirements(ctx: Context) -> None:
    from slotcast.content.retirements import retirements

    for found in retirements(ctx):
        with ctx.db.transaction() as conn:
            notices.alert(conn, ctx, f"retirement:{found.model}:{found.last_day}:{found.covered}", str(found))


def send_digests(ctx: Context) -> None:
    for owner in ctx.db.values(select(digests.c.owner_id).where(digests.c.next_at <= clock.now())):
        from slotcast.notify.digest import send_if_due

        attempt(partial(send_if_due, ctx.for_owner(owner)))


def route_backlogs(ctx: Context) -> None:
    """Every worker does this, since only some may have an owner's channels in their environment."""
    behind = ctx.db.values(select(deliveries.c.owner_id).where(deliveries.c.kept_at.is_not(None)).distinct())
    for owner in map(ctx.for_owner, behind):
        from slotcast.notify import backlog, channels

        if used := channels.in_use(owner):
            with ctx.db.transaction() as conn:
                backlog.route(conn, owner, used)


def look_for_mends(ctx: Context) -> None:
    due = ctx.db.call(causes.due)
    for cause in due:
        from slotcast.lifecycle.mending import check_in_turn

        attempt(partial(check_in_turn, ctx.for_owner(cause.owner_id), cause))


def wake_withdrawals(ctx: Context) -> None:
    """Retry at once the follow-ups that wait for a PostFast key which this worker has."""
    follow_ups = text(OPEN_JOB), jobs.c.priority == queue.URGENT, jobs.c.type == work.FOLLOW_UP
    waiting = *follow_ups, jobs.c.status == JobStatus.QUEUED, jobs.c.code == Code.NO_KEY
    owners = set(ctx.db.values(select(jobs.c.owner_id).where(*waiting)))
    for owner in filter(lambda owner: ctx.for_owner(owner).key(POSTFAST_KEY), owners):
        free = select(jobs.c.id).where(*waiting, jobs.c.owner_id == owner).with_for_update(skip_locked=True)
        with ctx.db.transaction() as conn:
            conn.execute(update(jobs).where(jobs.c.id.in_(free)).values(available_at=clock.now()))
