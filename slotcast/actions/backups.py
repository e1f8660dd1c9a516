"""Backup, restore, and the review that ends a restored install's hold."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TypeGuard

from pydantic import Field
from sqlalchemy import func, select

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.actions import automation_list
from slotcast.content import uses
from slotcast.content.model import RunContent
from slotcast.context import Context, Role, needs, open_media
from slotcast.lifecycle.adoption import ADOPTED, DELETED, Adoption
from slotcast.lifecycle.change import begin_change, planned_runs
from slotcast.publish import direct
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import Time, View
from slotcast.slots import instants, timetable_of
from slotcast.store import holds, owners, tables
from slotcast.store.automations import on_accounts
from slotcast.store.backup.restoring import restore_backup
from slotcast.store.backup.writing import Manifest, write_backup
from slotcast.store.owners import is_all_paused
from slotcast.support import clock
from slotcast.support.errors import ConflictError, SlotcastError
from slotcast.support.settings import POSTFAST_KEY

SLACK = timedelta(minutes=10)  # for clocks that differ


class Matched(View):
    """A post at PostFast that was found to be a run's."""

    run_id: str
    automation_id: str | None
    account: str
    status: str
    scheduled_at: Time
    reason: str
    code: str


class Unmatched(View):
    post_id: str
    account: str
    status: str
    scheduled_at: Time
    text: str


class Review(View):
    """One owner's part of a restored install."""

    owner: str
    paused: bool = False
    trouble: str | None = None  # why PostFast could not be asked
    live: list[automation_list.Summary] = Field(default=[])
    more_live: int = 0  # than are listed
    adopted: list[Matched] = Field(default=[])
    deleted: list[Matched] = Field(default=[])
    unmatched: list[Unmatched] = Field(default=[])


@needs(Role.ADMIN)
def back_up(ctx: Context, path: Path) -> Manifest:
    return write_backup(ctx.db, open_media(ctx.settings), path)


@needs(Role.ADMIN)
def restore(ctx: Context, path: Path) -> Manifest:
    return restore_backup(ctx.db, open_media(ctx.settings), path)


@needs(Role.ADMIN)
def review(ctx: Context, most_live: int | None = None) -> list[Review]:
    """Adopt every owner's posts since the backup, and say what a person has to judge. PostFast is only read."""
    with ctx.db.connect() as conn:
        backup_at, everyone = holds.since(conn), owners.everyone(conn)
        if backup_at is None:
            raise ConflictError("Slotcast is not on hold.")
        known_until = {owner: holds.unchecked_since(conn, owner) or backup_at for owner in everyone}
    return [
        _review(replace(ctx, owner=owner, only_reads=True), at - SLACK, most_live) for owner, at in known_until.items()
    ]


def require_checked(reviews: list[Review]) -> None:
    if unchecked := [f"{each.owner}: {each.trouble}" for each in reviews if each.trouble and not each.paused]:
        advice = "Mend that, or leave an owner out with `slotcast pause-all --owner ID`."
        advice += " They can resume once PostFast can be asked."
        heading = "Still on hold: PostFast could not be asked what went out."
        raise ConflictError("\n".join([heading, *unchecked, advice]))


@needs(Role.ADMIN)
def lift(ctx: Context) -> None:
    """Lift the hold. The review is made once more first, since the person may have seen it long ago."""
    require_checked(reviews := review(ctx, most_live=0))
    with ctx.db.transaction() as conn:
        for each in reviews:
            (holds.leave_unchecked if each.trouble else holds.mark_checked)(conn, each.owner)
        direct.note_restore(conn, ctx)
        holds.lift(conn)


@needs(Role.ADMIN)
def catch_up(ctx: Context, backup_at: datetime) -> list[str]:
    """The hold was lifted without reviewing this owner's posts. Review them now, or refuse to resume."""
    found, backup = _review(replace(ctx, only_reads=True), backup_at - SLACK, 0), clock.show(backup_at)
    if found.trouble:
        raise ConflictError(
            f"Still paused: PostFast could not be asked what went out since the restored backup of {backup}, so a "
            f"post could go out twice. Mend this, then resume again: {found.trouble}"
        )
    with ctx.db.transaction() as conn:
        holds.mark_checked(conn, ctx.owner)
    return [
        f"Checked PostFast for posts since the restored backup of {backup}: {len(found.adopted):,} adopted, so not "
        f"sent again, and {len(found.unmatched):,} fitting no run, so left alone."
    ]


def _review(ctx: Context, since: datetime, most_live: int | None) -> Review:
    found = Review(owner=ctx.owner)
    try:
        if ctx.key(POSTFAST_KEY) or _could_post(ctx):
            found.unmatched = _adopt(ctx, since)
    except SlotcastError as error:
        found.trouble = str(error)
    _use_up_direct_slots(ctx, since)
    found.live = list(islice(automation_list.summaries(ctx, live_only=True), most_live))
    live = select(func.count(tables.automations.c.armed_at)).where(tables.automations.c.owner_id == ctx.owner)
    found.more_live = ctx.db.value(live) - len(found.live)
    pubs, runs = tables.publications.c, tables.runs.c
    changed = select(
        pubs.run_id, runs.automation_id, pubs.account, pubs.status, pubs.scheduled_at, pubs.reason, pubs.code
    )
    changed = changed.join(tables.runs, runs.id == pubs.run_id).where(
        pubs.owner_id == ctx.owner, pubs.scheduled_at >= since, pubs.code.in_([ADOPTED.code, DELETED.code])
    )
    with ctx.db.connect() as conn:
        found.paused = is_all_paused(conn, ctx.owner)
        for row in conn.execute(changed.order_by(pubs.scheduled_at, pubs.id)):
            (found.deleted if row.code == DELETED.code else found.adopted).append(Matched.model_validate(row))
    return found


def _use_up_direct_slots(ctx: Context, since: datetime) -> None:
    """No list says which scripts went out, so each slot since the backup takes the one that it would have."""
    with begin_change(ctx) as change:
        conn, known = change.conn, directory.load(change.conn, ctx.owner)
        runs = tables.runs.c
        begun = select(runs.id).where(runs.owner_id == ctx.owner, runs.slot >= since, runs.status != "accepted")
        sent = set(conn.scalars(begun))
        members = [spelling for account in known.connected for spelling in account.spellings]
        live = [stored.readable for stored in on_accounts(conn, ctx.owner, members) if stored.live]
        for automation in filter(_takes_scripts_unaided, live):
            timetable = timetable_of(automation)
            slots = instants(timetable, since, clock.now() + timetable.jitter)
            for run in (run for slot in slots for run in planned_runs(ctx.owner, automation, slot)):
                targets = known.resolve(automation.accounts_of(run.account))
                if run.id not in sent and not directory.via_postfast(targets):
                    holder = conn, ctx.owner, run.id, automation.for_account(run.account)
                    with suppress(uses.RunOut):
                        source = uses.choose(*holder, [], run.slot, False, run.account)
                        uses.reserve(*holder, RunContent(source=source), run.slot, False, run.account)


def _takes_scripts_unaided(automation: Automation | None) -> TypeGuard[Automation]:
    return bool(
        automation and automation.posting_mode == "auto" and (automation.content.scripts or automation.content.hooks)
    )


def _could_post(ctx: Context) -> bool:
    """Whether the old install may have had a key that this one lacks."""
    links = tables.automation_accounts.c
    automatic = select(links.account).where(links.owner_id == ctx.owner, links.posting_mode == "auto")
    with ctx.db.connect() as conn:
        known = directory.load(conn, ctx.owner).by_postfast
        return bool(directory.via_postfast([*known.accounts, *known.resolve(conn.scalars(automatic.distinct()))]))


def _adopt(ctx: Context, since: datetime) -> list[Unmatched]:
    postfast = postfast_for(ctx)
    known, listed = directory.refresh(ctx, postfast), postfast.posts(start=since)
    with begin_change(ctx) as change:
        unmatched = Adoption(change, since, listed).carry_out()
    return [
        Unmatched(
            post_id=post.id,
            account=known.find(post.account_id).name,
            status=post.status.lower(),
            scheduled_at=post.scheduled_at or since,
            text=post.content,
        )
        for post in unmatched
    ]
