"""Changing the caps, ramps and groups of many accounts at once."""

from collections.abc import Iterator, Sequence

from sqlalchemy import delete, insert, select

from slotcast.accounts import directory, settings
from slotcast.accounts.directory import Account
from slotcast.accounts.settings import Own, Settings
from slotcast.actions.one_offs import queue_accounts
from slotcast.checks.automations import check_days, check_posts
from slotcast.checks.posts import Names
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import capping, saving
from slotcast.lifecycle.caps import Caps
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.saving import Edit
from slotcast.lifecycle.withdrawals import changing
from slotcast.schemas.account_settings import AccountChange
from slotcast.schemas.platforms import GROUP, LIMITS, daily_cap
from slotcast.schemas.problems import parsed
from slotcast.schemas.views import Notes
from slotcast.store.tables import automations
from slotcast.store.tables.account_settings import account_settings
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches, counted
from slotcast.support.errors import InputError, Problem

MOST_GROUPS = 50  # of one account
MOST_NAMED = 5


@needs(Role.ADMIN)
def change_accounts(ctx: Context, data: object) -> Notes:
    """All of them or none. `data` has the fields of an AccountChange."""
    wanted = parsed(AccountChange, data)
    Names.of(ctx, wanted.accounts)  # asks PostFast about new ones
    with changing(ctx) as change:
        before = settings.load(change.conn, ctx.owner)
        accounts = _accounts(change, before, wanted)
        edits = [(old, _changed(old, account, wanted)) for account in accounts for old in [before.of(account)]]
        edits = [(old, new) for old, new in edits if _values(old) != _values(new)]
        _write(change, edits)
        _follow_groups(change)
        if wanted.daily_cap or wanted.ramp_days:
            change.notes += _crowded_days(change, accounts)
        change.caps_changed = True
    same = [f"{len(accounts) - len(edits):,} had these settings already."] if len(edits) < len(accounts) else []
    return Notes.of(" ".join([f"Changed {counted(len(edits), 'account')}.", *same]), *change.notes)


def _values(own: Own) -> tuple[object, ...]:
    return own.daily_cap, own.ramp_days, own.ramp_from, list(own.groups), own.name


def _accounts(change: Change, before: Settings, wanted: AccountChange) -> list[Account]:
    """A misspelt name is refused: a cap on no account would look like one that works."""
    known = directory.load(change.conn, change.ctx.owner)
    settings.require_groups(wanted.accounts, known.groups)
    settings.require_groups([GROUP + group for group in wanted.remove_groups], known.groups, field="remove_groups")
    accounts, listed, problems = known.resolve(wanted.accounts), set(known.accounts), []
    for account in accounts:
        # Until PostFast has been asked, any name may be right. One that has settings can always lose them.
        unchecked = known.seen_at is None and account.platform
        if not (account in listed or unchecked or before.of(account) in before.rows):
            problems.append(Problem("accounts", f"{account.name}: {account.fault}"))
        elif account.platform and (wanted.daily_cap or 0) > (most := daily_cap(account.name, account.limits) or 0) > 0:
            fault = f"{LIMITS[account.platform].name} allows {most} posts a day; give {most} or fewer"
            problems.append(Problem("daily_cap", fault))
    if problems:
        raise InputError(list(dict.fromkeys(problems)))
    return accounts


def _changed(old: Own, account: Account, wanted: AccountChange) -> Own:
    kept = set() if wanted.clear_groups else set(old.groups) - set(wanted.remove_groups)
    groups = sorted(kept | set(wanted.add_groups))
    if len(groups) > MOST_GROUPS:
        raise InputError([Problem("add_groups", f"{account.name} would be in over {MOST_GROUPS}; remove some first")])
    id_ = old.account_id if account.id == account.name else account.id
    new = old._replace(name=account.name, account_id=id_, groups=groups)
    if "daily_cap" in wanted.model_fields_set:
        new = new._replace(daily_cap=wanted.daily_cap)
    if "ramp_days" in wanted.model_fields_set:
        # A ramp that has been set keeps its start, so that a set-up script can be run again.
        start = (old.ramp_from or clock.now()) if wanted.ramp_days else None
        new = new._replace(ramp_days=wanted.ramp_days, ramp_from=start)
    if wanted.restart_ramp:
        if not new.ramp_days:
            raise InputError([Problem("restart_ramp", f"{account.name} has no ramp; give its length in days too")])
        new = new._replace(ramp_from=clock.now())
    return new


def _write(change: Change, edits: Sequence[tuple[Own, Own]]) -> None:
    conn, owner = change.conn, change.ctx.owner
    for names in batches([old.name for old, _ in edits]):
        conn.execute(delete(account_settings).filter_by(owner_id=owner).where(account_settings.c.name.in_(names)))
    if rows := [{"owner_id": owner, **new._asdict()} for _, new in edits if new.limited or new.groups]:
        conn.execute(insert(account_settings), rows)


def _follow_groups(change: Change) -> None:
    """An automation whose groups have other members now is checked and saved as if a person had edited it."""
    conn, owner, edits = change.conn, change.ctx.owner, []
    groups = directory.groups(conn, owner)
    naming = select(automations.c.id).filter_by(owner_id=owner).where(automations.c.members.is_not(None))
    for old in saving.lock(change, conn.scalars(naming).all()).values():
        if old.readable is None:
            continue
        if emptied := [group for group in old.readable.groups if group not in groups]:
            fault = f"{old.id} names {emptied[0]}, which would be left empty; take it out of {old.id} first"
            raise InputError([Problem("remove_groups", fault)])
        if (
            new := old.readable.with_members({name: groups[name] for name in old.readable.groups})
        ).members != old.readable.members:
            edits.append(Edit(old, new, old.paused_by_command))
    if edits:
        check_posts(conn, change.ctx, [edit.new for edit in edits])
        check_days(conn, owner, [edit.new for edit in edits])
        saving.save(change, edits)
        queue_accounts.follow(change, edits)
        change.notes += [f"{new.id} now posts to {counted(len(new.accounts), 'account')}." for _, new, _ in edits]


def _crowded_days(change: Change, accounts: Sequence[Account]) -> list[str]:
    """Posts that a person timed keep their time, so a new cap cannot make room among them."""
    capping.arrange_queues(change)
    caps = Caps.load(change.conn, change.ctx.owner, [account.name for account in accounts])
    return [*_over(caps, accounts)][:MOST_NAMED]


def _over(caps: Caps, accounts: Sequence[Account]) -> Iterator[str]:
    for account in accounts:
        times = caps.bookings.timed_ahead(caps.bookings.name(account.name))
        for day in sorted({caps.day_of(account.name, at) for at in times}):
            if (caps.spare(account.name, day) or 0) < 0:
                text = f"Posts that you timed yourself take it over that on {day:%a %Y-%m-%d}, and still go out."
                yield Note(caps.why_full(account.name, day).text, text, Step.POSTS())
