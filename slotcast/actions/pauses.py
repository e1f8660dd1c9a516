"""The emergency stop for everything, and the pause for one account."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, delete, func, select, update

from slotcast.accounts import directory
from slotcast.accounts.directory import Account
from slotcast.accounts.reach import Reach
from slotcast.accounts.settings import require_groups
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import one_offs, queues, revision, saving, stopping
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.revision import Revision
from slotcast.lifecycle.withdrawals import changing
from slotcast.notify import channels
from slotcast.publish import ledger
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.schemas.platforms import is_group, read_account_or_group
from slotcast.schemas.views import Notes
from slotcast.store import automations, holds
from slotcast.store.automations import Stored
from slotcast.store.database import upsert
from slotcast.store.posts import naming
from slotcast.store.states import WORKING, PubStatus, RunStatus
from slotcast.store.tables import account_pauses, owners, publications, runs
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, NotFoundError, Problem


@needs(Role.REVIEWER, everywhere=True)
def pause_all(ctx: Context) -> Notes:
    """Stop all posting. Each automation keeps its own status, so `resume_all` restores exactly what was live."""
    with changing(ctx) as change:
        _set_all_paused(change, True)
        saving.disarm_all(change)
        stopping.stop_all(change, one_offs.EVERYTHING_PAUSED)
        one_offs.stop_for_pause(change)
        change.retry_withdrawals()
    return Notes(notes=change.notes)


@needs(Role.ADMIN)
def resume_all(ctx: Context) -> Notes:
    checked = []
    if backup_at := ctx.db.call(holds.unchecked_since, ctx.owner):
        from slotcast.actions import backups  # loads Alembic and HTTP, which no other pause needs

        checked = backups.catch_up(ctx, backup_at)
    with changing(ctx) as change:
        _set_all_paused(change, False)
        saving.arm_all(change)
        to_come = runs.c.owner_id == ctx.owner, runs.c.status == RunStatus.CANCELLED, runs.c.scheduled_for > clock.now()
        ids = change.conn.scalars(select(runs.c.automation_id).where(*to_come, runs.c.automation_id.is_not(None)))
        _bring_into_line(change, saving.lock(change, set(ids)).values())
        one_offs.release(change)
    return Notes.of(*checked, *change.notes, *channels.warnings(ctx))


@needs(Role.REVIEWER)
def pause_account(ctx: Context, written: str) -> Notes:
    with changing(ctx) as change:
        Reach(change.conn, ctx).require([written])
        for account in _accounts(change, written):
            _pause(change, account)
        queues.touch_all(change)
    return Notes(notes=change.notes)


@needs(Role.ADMIN)
def resume_account(ctx: Context, written: str) -> Notes:
    with changing(ctx) as change:
        spellings = {spelling for account in _accounts(change, written) for spelling in account.spellings}
        mine = (account_pauses.c.owner_id == ctx.owner) & account_pauses.c.account.in_(spellings)
        if change.conn.execute(delete(account_pauses).where(mine)).rowcount:
            _bring_into_line(change, automations.on_accounts(change.conn, ctx.owner, spellings), accounts_changed=True)
            one_offs.release(change)
            queues.touch_all(change)
    return Notes(notes=change.notes)


def _pause(change: Change, account: Account) -> None:
    conn, ctx = change.conn, change.ctx
    paused = [{"owner_id": ctx.owner, "account": spelling} for spelling in account.spellings]
    conn.execute(upsert(conn, account_pauses).on_conflict_do_nothing(), paused)
    # With these locked, no new run and no working one can add a publication that the search below would miss.
    saving.lock(change, [stored.id for stored in automations.on_accounts(conn, ctx.owner, account.spellings)])
    working = select(runs.c.id).where(runs.c.owner_id == ctx.owner, runs.c.status.in_(WORKING))
    conn.execute(working.order_by(runs.c.id).with_for_update()).all()
    for run_id in _open_runs(change, account):
        _withdraw_from(change, records.lock(conn, run_id), account)
    change.retry_withdrawals(_posts_to(account))


def _bring_into_line(change: Change, found: Iterable[Stored], accounts_changed: bool = False) -> None:
    readable = ((stored.readable, stored.live) for stored in found if stored.readable)
    revision.apply_all(change, [Revision(change, same, same, live, accounts_changed) for same, live in readable])


def _posts_to(account: Account) -> ColumnElement[bool]:
    """By name too: a worker may have learnt the account's id only since it was looked up."""
    return (publications.c.account_id == account.id) | (func.lower(publications.c.account) == account.name.lower())


def _open_runs(change: Change, account: Account) -> Sequence[str]:
    pub, named = publications.c, _posts_to(account)
    open_ = select(pub.run_id).where(pub.owner_id == change.ctx.owner, named, pub.status.in_(ledger.STOPPABLE))
    return change.conn.scalars(open_).all()


def _withdraw_from(change: Change, run: Run, account: Account) -> None:
    pubs = ledger.publications_of(change.conn, run.id)
    own = [pub for pub in pubs if account.spellings & {pub.account_id.lower(), pub.account.lower()}]
    if all(pub in own or pub.status == PubStatus.WITHDRAWN for pub in pubs):
        change.cancel(run, ledger.ACCOUNT_PAUSED)
    else:
        change.withdraw(run, own, ledger.ACCOUNT_PAUSED)


def _set_all_paused(change: Change, paused: bool) -> None:
    owner = update(owners).where(owners.c.id == change.ctx.owner)
    change.conn.execute(owner.values(paused_at=clock.now() if paused else None))
    change.all_paused = paused
    queues.touch_all(change)


def _accounts(change: Change, written: str) -> list[Account]:
    """A misspelt name is refused: a pause that stops nothing would look like one that worked."""
    try:
        name = read_account_or_group(written)
    except ValueError as error:
        raise InputError([Problem("account", str(error))]) from None
    known = directory.load(change.conn, change.ctx.owner)
    require_groups([name], known.groups, field="account")
    if is_group(name):
        return known.resolve([name])
    account = known.find(name)
    if account in known.accounts or known.is_paused(account):
        return [account]
    one_off = change.conn.scalar(
        select(posts.c.id).where(naming(change.conn, change.ctx.owner, account.spellings)).limit(1)
    )
    if not (one_off or automations.on_accounts(change.conn, change.ctx.owner, account.spellings)):
        raise NotFoundError(Note(f"No automation posts to {name}.", Step.ACCOUNTS()))
    return [account]
