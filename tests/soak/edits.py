"""What a person does to a plan. Each edit notes the new wish, then yields its commands."""

from datetime import timedelta

from sqlalchemy import select

from slotcast.actions import automations, decisions, pauses
from slotcast.actions.one_offs import posts
from slotcast.store.database import DatabaseUnavailable
from slotcast.store.states import WORKING
from slotcast.store.tables import runs
from slotcast.support import clock
from slotcast.support.errors import ConflictError, InputError, NotFoundError
from tests.reliability.processes import wait_for

EDITED = 0.25


def pause(ctx, plan):
    plan.stopped = True
    yield lambda: automations.pause(ctx, [plan.id]).notes


def pause_and_resume(ctx, plan):
    yield lambda: automations.pause(ctx, [plan.id]).notes
    yield lambda: automations.resume(ctx, [plan.id]).notes


def delete(ctx, plan):
    def command():
        try:
            return automations.delete(ctx, [plan.id]).notes
        except NotFoundError:  # the try before committed, and then lost its connection
            return []

    plan.stopped = True
    yield command


def skip(ctx, plan):
    plan.stopped = True
    yield lambda: decisions.skip(ctx, plan.id, plan.slot).notes


def pause_account(ctx, plan):
    """The plan's last account is its own."""
    plan.dropped = {plan.accounts[-1]}
    yield lambda: pauses.pause_account(ctx, plan.accounts[-1]).notes


def move(ctx, plan):
    plan.old_slot, plan.slot = plan.slot, plan.slot + timedelta(seconds=6)
    yield lambda: plan.kind.save(ctx, plan)


def reword(ctx, plan):
    plan.wording += 1
    yield lambda: plan.kind.save(ctx, plan)


def rename(ctx, plan):
    plan.settings["name"] = "Renamed"
    yield lambda: plan.kind.save(ctx, plan)


def remove_account(ctx, plan):
    plan.dropped = {plan.accounts.pop()}
    yield lambda: plan.kind.save(ctx, plan)


def leave_auto_mode(ctx, plan):
    plan.stopped, plan.settings["posting_mode"] = True, "review"
    yield lambda: plan.kind.save(ctx, plan)


EDITS = [pause, pause_and_resume, delete, skip, pause_account, move, reword, rename, remove_account, leave_auto_mode]


def cancel(ctx, plan):
    plan.stopped = True
    yield lambda: posts.cancel(ctx, [plan.run_id]).notes


def cancel_and_schedule(ctx, plan):
    yield lambda: posts.cancel(ctx, [plan.run_id]).notes
    yield lambda: posts.edit(ctx, plan.run_id, {}, posts.When(draft=False)).notes


ONE_OFF_EDITS = [cancel, cancel_and_schedule, move, move, reword, remove_account, pause_account]


def approve(ctx, plan):
    """The first post of a weekly plan, once it is ready."""

    def ready():
        own = select(runs.c.id).filter_by(automation_id=plan.id, slot=plan.slot).where(runs.c.status.not_in(WORKING))
        with ctx.db.connect() as conn:
            return conn.scalar(own)

    run_id = wait_for(lambda: insist(ready))
    yield lambda: decisions.approve(ctx, run_id).notes


def choose(kind, dice, spared):
    """The edit that a plan of this kind gets, if any."""
    if kind.planned:
        return approve
    if spared or kind.twinned or dice.random() >= EDITED:  # an edit in one install does not reach the other
        return None
    if kind.queued:
        return cancel
    fitting = [edit for edit in EDITS if not (kind.written and edit is reword)]
    if len(kind.platforms) == 1:
        fitting.remove(remove_account)
    return dice.choice(ONE_OFF_EDITS if kind.one_off else fitting)


def insist(command):
    """Run the command, again and again while the database is away, or another workspace's key lacks its accounts."""

    def attempt():
        try:
            return [command()]
        except DatabaseUnavailable:
            return None
        except InputError as error:
            if any(problem.field != "accounts" for problem in error.problems):
                raise
            return None

    return wait_for(attempt)[0]


def carry_out(ctx, plan, edit):
    for command in edit(ctx, plan):
        began = clock.now()
        try:
            plan.notes += [(began, note) for note in insist(command)]
        except (ConflictError, InputError):
            # A one-off post whose time has come refuses changes. Nothing else may.
            if not (plan.kind.one_off and clock.now() >= (plan.old_slot or plan.slot)):
                raise
    plan.edited_at = clock.now()
