"""Running one job, and recording how it ended."""

import logging
import random
from contextlib import suppress
from datetime import datetime

from sqlalchemy import Connection

from slotcast.context import Context
from slotcast.jobs import leases
from slotcast.jobs.leases import Lease, LeaseLost
from slotcast.notify import keyring_alerts
from slotcast.runs import causes, notices, records, work
from slotcast.store import vault
from slotcast.store.automations import lock_owner
from slotcast.store.database import Database, DatabaseUnavailable, upsert
from slotcast.store.keyring import KeyMissing
from slotcast.store.states import WORKING, RunStatus
from slotcast.store.tables import provider_calls
from slotcast.support import latency, logs
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError, SlotcastError, WaitError
from slotcast.support.reasons import Code, Reason
from slotcast.support.settings import OWNER_KEYS
from slotcast.worker.handlers import HANDLERS, OF_A_RUN

KILLED = "The job's worker died on every attempt. Look for a crash or a lack of memory in the worker's log."

log = logging.getLogger(__name__)


def _about(lease: Lease) -> logs.About:
    return logs.About(lease.owner_id, lease.id, lease.subject if lease.type in OF_A_RUN else None)


def run(ctx: Context, lease: Lease) -> Exception | None:
    """Run the job, and return what stopped it, if anything."""
    if lease.attempts > lease.max_attempts:
        return PermanentError(KILLED)
    if lease.type not in HANDLERS:
        return PermanentError(f"This worker knows no job of type {lease.type}. Upgrade Slotcast.")
    before = logs.about.set(_about(lease))
    try:
        HANDLERS[lease.type](ctx.for_owner(lease.owner_id), lease)
        log.info("Job %s (%s) is done", lease.id, lease.type)
    except Exception as error:
        return error
    finally:
        save_timings(ctx.db)
        logs.about.reset(before)
    return None


def record(ctx: Context, lease: Lease, error: Exception | None, began: datetime | None = None) -> str:
    """End the lease as the error's kind demands, and name the outcome."""
    if isinstance(error, LeaseLost):
        return "taken back"
    if error and not isinstance(error, SlotcastError):  # only here: a job that outlives its worker's stop fails anyhow
        log.error("Job %s hit an unexpected error", lease.id, exc_info=error, extra={"about": _about(lease)})
    try:
        with ctx.db.transaction() as conn:
            if error is None:
                leases.complete(conn, lease)
                return "completed"
            if began and _met_a_replaced_key(conn, lease, error, began):
                error = WaitError("A key was replaced while the job ran.", 0)
            outcome = _fail(conn, ctx.for_owner(lease.owner_id), lease, error)
    except LeaseLost:
        return "taken back"
    level = logging.INFO if outcome == "waiting" else logging.WARNING
    log.log(level, "Job %s is %s: %s", lease.id, outcome, error, extra={"about": _about(lease)})
    return outcome


def _met_a_replaced_key(conn: Connection, lease: Lease, error: Exception, began: datetime) -> bool:
    """If so, its posts are reopened. Storing the key could not restart a run that had yet to fail."""
    if not (lease.type in OF_A_RUN and isinstance(error, PermanentError) and error.reason.mendable):
        return False
    from slotcast.publish import stoppages

    lock_owner(conn, lease.owner_id)  # as storing a key does, so one of the two sees the other
    if replaced := vault.changed_since(conn, lease.owner_id, OWNER_KEYS, began):
        run = records.lock(conn, lease.subject)
        if lease.type in work.JOB_TYPES.values():
            stoppages.reopen(conn, run)
    return replaced


def _fail(conn: Connection, ctx: Context, lease: Lease, error: Exception) -> str:
    backoff = ctx.functions.worker.backoff_seconds
    unexpected = Reason(Code.ERROR, f"Unexpected {type(error).__name__}: {error}")
    reason = error.reason if isinstance(error, SlotcastError) else unexpected
    for cause in (error, error.__context__):  # a run's job raises a wait again, fitted to its slot
        if isinstance(cause, KeyMissing):
            keyring_alerts.alert(conn, ctx, cause.key_id)
    if isinstance(error, WaitError):
        # With no time given, a provider is down: try often enough to catch it soon after it is back.
        seconds = max(backoff, 1) * min(2**lease.waits, 4) * random.uniform(0.75, 1)
        leases.wait(conn, lease, reason, seconds if error.seconds is None else error.seconds)
        return "waiting"
    if lease.attempts < lease.max_attempts and not isinstance(error, PermanentError):
        leases.back_off(conn, lease, reason, backoff)
        return "retrying"
    if lease.type in OF_A_RUN:
        _dead_letter(conn, ctx, lease, reason)
    else:  # an alert about an alert would fail in the same way
        leases.bury(conn, lease, reason)
    return "dead"


def _dead_letter(conn: Connection, ctx: Context, lease: Lease, reason: Reason) -> None:
    from slotcast.publish import ledger, stoppages  # an idle call does without them

    run = records.lock(conn, lease.subject)
    leases.bury(conn, lease, reason)
    retry = Step.RETRY_JOB(lease.id)
    if lease.type == work.FOLLOW_UP:  # it comes back by itself, so only its first death is news
        if reason.mendable:
            causes.report(conn, ctx, reason, f"Cannot confirm or withdraw the posts of {run.label}.", run)
            if all(send.wanted for send in ledger.sends_of(conn, run.id)):  # or a stopped post may go out
                return
        text = Note(f"Cannot confirm or withdraw the posts of {run.label}.", reason.note, retry, sep="\n")
        notices.alert(conn, ctx, f"dead:{lease.id}", text, run.id)
        return
    told = stoppages.report(conn, ctx, run, reason)
    if run.status in WORKING and lease.type in work.JOB_TYPES.values():
        records.move(conn, run, RunStatus.FAILED, reason)
    if not told:
        text = Note(f"Failed: {run.label}.", reason.note, retry, sep="\n")
        notices.alert(conn, ctx, f"dead:{lease.token}", text, run.id)


def save_timings(db: Database) -> None:
    """Add this process's provider timings to the stored histogram. They are never worth failing a job for."""
    if not (tally := latency.take()):
        return
    rows = [(*key, *sums) for key, sums in sorted(tally.items())]  # in one order, so that workers cannot deadlock
    with suppress(DatabaseUnavailable), db.connect() as conn:
        insert = upsert(conn, provider_calls).values(rows)
        added = {name: provider_calls.c[name] + insert.excluded[name] for name in ("calls", "seconds")}
        conn.execute(insert.on_conflict_do_update(index_elements=["provider", "within_ms"], set_=added))
