"""Keeping the runs that are ahead within their accounts' own caps. Every change ends with this."""

from collections.abc import Sequence

from sqlalchemy import select

from slotcast.accounts import directory, settings
from slotcast.accounts.directory import Account
from slotcast.lifecycle import queue_line, queues
from slotcast.lifecycle.caps import Caps, together
from slotcast.lifecycle.change import STOPPED, Change, is_out
from slotcast.lifecycle.revision import Revision
from slotcast.publish import ledger
from slotcast.runs import records
from slotcast.runs.records import Run
from slotcast.store import automations
from slotcast.store.automations import Stored
from slotcast.store.states import WAITING, PubStatus
from slotcast.store.tables import runs
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason


def conclude(change: Change) -> None:
    """Arrange the queues first, since slots give way to their posts."""
    if change.caps_changed or settings.any_limits(change.conn, change.ctx.owner):
        arrange_queues(change)
        _review_runs(change)
    else:
        queues.arrange_touched(change)


def arrange_queues(change: Change) -> None:
    """Any post may have taken or freed the room of one that is queued for an account with a cap."""
    conn, owner = change.conn, change.ctx.owner
    every = queues.ids(conn, owner)
    change.queues.update(every if change.caps_changed else queue_line.with_caps(conn, owner, every))
    queues.arrange_touched(change)


def _review_runs(change: Change) -> None:
    conn, owner = change.conn, change.ctx.owner
    ahead = select(runs).where(runs.c.owner_id == owner, runs.c.scheduled_for > clock.now(), runs.c.slot.is_not(None))
    in_play = runs.c.status.not_in(STOPPED) | (runs.c.code == Code.LEFT_OUT)
    if not (found := [Run(*row) for row in conn.execute(ahead.where(in_play).order_by(runs.c.slot, runs.c.id))]):
        return
    stored = automations.by_id(conn, owner, {run.automation_id for run in found if run.automation_id})
    known = directory.load(conn, owner)
    caps = Caps.load(conn, owner, known=known)
    pubs, _ = ledger.of_runs(conn, [run.id for run in found if not run.account])
    with_room = []
    for run in found:
        if not ((own := stored.get(run.automation_id or "")) and own.readable):
            continue
        targets = known.resolve(own.readable.accounts_of(run.account))
        full = caps.of_run(run, targets)
        if full and run.status not in STOPPED:
            _leave_out(change, records.lock(conn, run.id), targets, full)
        was_full = {pub.account_id for pub in pubs.get(run.id, ()) if pub.code == Code.LEFT_OUT}
        if len(full) < len(targets) and (
            run.status in STOPPED or (was_full - full.keys() and run.status not in WAITING)
        ):
            with_room.append((run, own))
    for run, own in with_room:  # last, so that they find the scripts that the others have just given back
        _restart(change, records.lock(conn, run.id), own)


def _leave_out(change: Change, run: Run, targets: Sequence[Account], full: dict[str, Reason]) -> None:
    pubs = ledger.publications_of(change.conn, run.id)
    if len(full) == len(targets) and not is_out(pubs):
        change.cancel(run, together(full.values()))
        return
    whys = {id_: full[account.id] for account in targets if account.id in full for id_ in account.ids}
    for pub in pubs:
        if pub.account_id in whys and pub.status != PubStatus.WITHDRAWN:
            change.withdraw(run, [pub], whys[pub.account_id])


def _restart(change: Change, run: Run, stored: Stored) -> None:
    Revision(change, stored.automation, stored.automation, stored.live, accounts_changed=True).revise([run], set())
