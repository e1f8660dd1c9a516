"""The accounts of queued posts: following their queue's, and keeping within the daily limits of any others."""

from collections.abc import Sequence
from dataclasses import replace

from sqlalchemy import select, update

from slotcast.accounts import directory
from slotcast.actions.one_offs.post_media import MediaSaver
from slotcast.checks.posts import Entry, Names, day_problems, platform_problems
from slotcast.content.model import content_of
from slotcast.content.threads import threadless
from slotcast.lifecycle import queue_line, queues
from slotcast.lifecycle.change import NOT_GOING, Change
from slotcast.lifecycle.saving import Edit
from slotcast.runs import records
from slotcast.schemas.automation import Automation
from slotcast.store import automations
from slotcast.store.posts import row_of
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts, queued
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import counted
from slotcast.support.errors import InputError, Problem

MOST_NAMED = 5


def follow(change: Change, saved: Sequence[Edit]) -> None:
    """Every waiting post loses the accounts that its queue lost. One that had them all gains the new ones it fits."""
    for old, new, _ in saved:
        if new.is_queue and old and old.readable and old.readable.accounts != new.accounts:
            _follow(change, old.readable, new)
    arrange_within_limits(change)


def _follow(change: Change, old: Automation, new: Automation) -> None:
    conn, names = change.conn, Names(directory.load(change.conn, change.ctx.owner))
    had = set(map(names.one, old.accounts))
    lost, changed, misfits = had - set(map(names.one, new.accounts)), 0, []
    for member in queue_line.read(conn, change.ctx.owner, new.id, lock=True).waiting:
        run, row = records.lock(conn, member.id), row_of(conn, member.id)
        entry, saver, own = Entry.of(run, row), MediaSaver(change.ctx, row.folder), set(map(names.one, row.accounts))
        accounts = [name for name in row.accounts if names.one(name) not in lost]
        for name in (name for name in new.accounts if had <= own and names.one(name) not in own):
            if fault := _misfit(_addressed(entry, [name], names, saver), names):
                misfits.append(Note(f"Post {run.id} does not go to {name}: {fault}.", Step.EDIT_POST(run.id)))
            else:
                accounts.append(name)
        if not accounts:
            fault = f"the queued post {run.id} would be left with no account that can take it"
            raise InputError([Problem("accounts", f"{fault}; change or cancel that post first", new.id)])
        if accounts != row.accounts:
            _readdress(change, run, _addressed(entry, accounts, names, saver))
            changed += 1
    change.notes += [f"{counted(changed, 'post')} of {new.id} got its new accounts."] if changed else []
    more = [f"The same goes for {len(misfits) - MOST_NAMED:,} more."] if misfits[MOST_NAMED:] else []
    change.notes += [*misfits[:MOST_NAMED], *more]


def _addressed(entry: Entry, accounts: list[str], names: Names, saver: MediaSaver) -> Entry:
    attached = saver.fit(entry.attached, names.platforms(accounts), entry.post.options)
    return replace(entry, post=entry.post.model_copy(update={"accounts": accounts}), attached=attached)


def _misfit(entry: Entry, names: Names) -> str | None:
    if threadless(entry.content, list(map(names.account, entry.post.accounts))):
        return "it cannot take a thread"
    return next((f"{each.field}: {each.message}" for each in platform_problems(entry, names)), None)


def _readdress(change: Change, run: records.Run, entry: Entry) -> None:
    conn, accounts = change.conn, entry.post.accounts
    attached = entry.attached.model_dump(exclude_defaults=True)
    conn.execute(update(posts).where(posts.c.id == run.id).values(accounts=accounts, attached=attached))
    content = content_of(run).but(**entry.attached.files(entry.post.alts))
    records.change(conn, run, content=content.model_dump(mode="json"))
    records.note(conn, run, f"Its queue's accounts changed, so it goes to {', '.join(accounts)}.")
    # Without its slot, it is withdrawn and started afresh when the queue is arranged.
    conn.execute(update(queued).where(queued.c.id == run.id).values(slot=None))


def arrange_within_limits(change: Change, apart_from: str = "") -> None:
    """A queue's slots were checked for its own accounts. Its posts' other accounts are checked on their new days."""
    conn, owner = change.conn, change.ctx.owner
    coming = runs.c.scheduled_for.is_(None) | (runs.c.scheduled_for > clock.now())
    members = select(posts.c.id, posts.c.accounts, runs.c.scheduled_for).where(coming, posts.c.id != apart_from)
    members = members.join(runs, runs.c.id == posts.c.id).join(queued, queued.c.id == posts.c.id)
    before = {
        id_: at
        for stored in automations.by_id(conn, owner, change.queues).values()
        for id_, names, at in conn.execute(
            members.where(queued.c.owner_id == owner, queued.c.automation_id == stored.id)
        )
        if stored.readable and not set(names) <= set(stored.readable.accounts)
    }
    queues.arrange_touched(change)
    moved = [
        replace(Entry.of(run, row_of(conn, id_)), queue=queue_line.queue_of(conn, id_), source=f"post {id_}")
        for id_, at in before.items()
        if (run := records.lock(conn, id_)).scheduled_for != at and run.status not in NOT_GOING
    ]
    if problems := list(day_problems(conn, owner, moved)):
        raise InputError(problems)
