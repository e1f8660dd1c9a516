"""Apply, clone, pause, resume and delete automations."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from sqlalchemy import Connection

from slotcast.accounts import directory, settings
from slotcast.accounts.reach import Reach
from slotcast.actions import guards, overwrites
from slotcast.actions.idempotency import Saved, keep, once
from slotcast.actions.one_offs import queue_accounts
from slotcast.checks.automations import check_days, check_posts, checked_automation
from slotcast.checks.notes import automation_notes
from slotcast.checks.obstacles import ALL_PAUSED, MOST_WARNINGS, Survey, twins
from slotcast.content import forecast
from slotcast.context import Context, Role, needs
from slotcast.lifecycle import saving, stopping
from slotcast.lifecycle.caps import Caps
from slotcast.lifecycle.change import Change
from slotcast.lifecycle.mending import restart_mended
from slotcast.lifecycle.saving import Edit
from slotcast.lifecycle.withdrawals import changing
from slotcast.notify import channels
from slotcast.schemas.automation import Automation, parse_automation
from slotcast.schemas.views import Notes
from slotcast.store import automations as store
from slotcast.store.automations import Stored
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError
from slotcast.support.reasons import Code
from slotcast.views.feeds import addresses_shown


class StaleError(ConflictError):
    """Someone else has saved a newer version."""


@dataclass(frozen=True)
class Applied:
    results: dict[str, str]  # id -> created, updated or unchanged
    notes: list[str]


@needs(Role.WRITER)
def apply(ctx: Context, given: Sequence[Automation], versions: Mapping[str, int] | None = None) -> Applied:
    """Save all of them or none. `versions` holds the version that an editor started from; 0 means a new one.

    With None they come from files, which name no version, so the notes say which edits they undo.
    """
    ids, (given, waiting) = [new.id for new in given], _as_allowed(ctx, given)
    with ctx.db.connect() as conn:  # parsing and drawing take longest, and need no lock
        seen, given = store.by_id(conn, ctx.owner, ids), settings.filled(conn, ctx.owner, given)
        _require_may_save(conn, ctx, seen, given)
        check_posts(conn, ctx, [edit.new for edit in _edits(seen, given)])
    with changing(ctx) as change:
        given = settings.filled(change.conn, ctx.owner, given)  # again, now that no group can change
        stored = saving.lock(change, ids, seen)
        _require_may_save(change.conn, ctx, stored, given)
        change.notes += waiting
        for id_, version in (versions or {}).items():
            _require_version(id_, stored.get(id_), version)
        changed, paused = _edits(stored, given), {id_ for id_, old in stored.items() if old.paused_by_command}
        check_days(change.conn, ctx.owner, [edit.new for edit in changed])
        change.notes += [
            Note(f"{new.id} stays paused.", Step.RESUME_AUTOMATION(new.id))
            for new in given
            if new.id in paused and new.status == "live"
        ]
        saving.save(change, changed)
        queue_accounts.follow(change, changed)
        if versions is None:
            change.notes += overwrites.record(change.conn, ctx.owner, ids, changed)
        else:
            overwrites.remember(change.conn, ctx.owner, changed)
        notes = _warnings(change, Survey(change.conn, ctx), changed) + _general_warnings(change.conn, ctx, given)
        change.notes += dict.fromkeys(notes)
        for id_ in ids[:1]:  # only `save` takes a key, and it gives one automation
            keep(change.conn, ctx, id_, lambda: store.get(change.conn, ctx.owner, ids[0]).version, change.notes)
    change.notes += restart_mended(ctx, Code.RUN_OUT, Code.NO_PHOTOS, Code.NO_ASSET, Code.NO_KEY)
    change.notes += _alert_warnings(ctx, changed)
    results = dict.fromkeys(ids, "unchanged")
    return Applied(results | {edit.new.id: "updated" if edit.old else "created" for edit in changed}, change.notes)


@needs(Role.WRITER)
@once
def save(ctx: Context, given: Automation, version: int | None) -> Saved:
    """One automation from an editor. `version` is as for `apply`, and None overwrites whatever is stored."""
    return Saved(given.id, apply(ctx, [given], {} if version is None else {given.id: version}).notes)


def read(ctx: Context, data: object) -> Automation:
    """The automation in a form's data, or every problem that can be found in it."""
    if ctx.actor.accounts:
        with suppress(InputError):  # first, since a problem could name another group's members
            with_members(ctx, [parse_automation(data)])
    return as_meant(ctx, ctx.db.call(checked_automation, ctx, data))


def would_undo(ctx: Context, given: Sequence[Automation]) -> list[str]:
    """The edits that these files lack, and that `apply` would therefore undo."""
    with ctx.db.connect() as conn:
        stored = store.by_id(conn, ctx.owner, [new.id for new in given])
        return overwrites.foresee(conn, ctx.owner, _edits(stored, settings.filled(conn, ctx.owner, given)))


def with_members(ctx: Context, given: Sequence[Automation]) -> Sequence[Automation]:
    """Unsaved automations, with the accounts that their groups have now."""
    with ctx.db.connect() as conn:
        if groups := [group for each in given for group in each.groups]:
            Reach(conn, ctx).require(groups)
        return settings.filled(conn, ctx.owner, given)


@needs(Role.WRITER)
def validate(ctx: Context, given: Sequence[Automation]) -> list[str]:
    """Refuse what `apply` would, and return warnings."""
    with ctx.db.connect() as conn:
        stored = store.by_id(conn, ctx.owner, [new.id for new in given])
        _require_may_save(conn, ctx, stored, _as_allowed(ctx, given)[0])
        given = settings.filled(conn, ctx.owner, given)
        check_posts(conn, ctx, given)
        check_days(conn, ctx.owner, given)
        return _general_warnings(conn, ctx, given)


@needs(Role.WRITER)
def clone(ctx: Context, automation_id: str, new_id: str) -> Saved:
    """A paused copy. What its accounts have had stays used."""
    original = get(ctx, automation_id).automation
    name = original.name and f"{original.name[:190]} (copy)"
    copy = parse_automation(original.model_dump(mode="json") | {"id": new_id, "name": name, "status": "paused"})
    if copy.posting_mode == "auto" and not (copy.is_queue or ctx.actor.may(Role.ADMIN)):
        copy = copy.model_copy(update={"posting_mode": "review"})
    return save(ctx, copy, 0)


@needs(Role.REVIEWER)
def pause(ctx: Context, ids: Sequence[str]) -> Notes:
    with changing(ctx) as change:
        chosen = saving.lock_all(change, ids)
        saving.save(change, [Edit(old, old.automation.model_copy(update={"status": "paused"}), True) for old in chosen])
        # One that was not live can still have a post that a person approved.
        stopping.stop_paused(change, [old.id for old in chosen if not old.live])
    return Notes(notes=change.notes)


@needs(Role.REVIEWER)
def resume(ctx: Context, ids: Sequence[str]) -> Notes:
    with ctx.db.connect() as conn:
        seen, reach = store.by_id(conn, ctx.owner, ids), Reach(conn, ctx)
        check_posts(conn, ctx, [old.automation for old in seen.values() if reach.has_automation(old.id)])
    with changing(ctx) as change:
        edits = [Edit(old, _switched_on(old.automation), False) for old in saving.lock_all(change, ids, seen)]
        guards.require_may_save(change.conn, ctx, edits)
        check_days(change.conn, ctx.owner, [edit.new for edit in edits])
        saving.save(change, edits)
        overwrites.remember(change.conn, ctx.owner, edits)
        change.notes += _warnings(change, Survey(change.conn, ctx), edits)
    return Notes.of(*change.notes, *_alert_warnings(ctx, edits))


@needs(Role.ADMIN)
def delete(ctx: Context, ids: Sequence[str], versions: Mapping[str, int] | None = None) -> Notes:
    with changing(ctx) as change:
        chosen = saving.lock_all(change, ids)
        for old in chosen:
            _require_version(old.id, old, (versions or {}).get(old.id, old.version))
        saving.remove(change, [old.id for old in chosen])
    return Notes(notes=change.notes)


def get(ctx: Context, automation_id: str, account: str = "") -> Stored:
    """With `account`, it is enough that this account is in the actor's reach, so show them no more of it."""
    with ctx.db.connect() as conn:
        Reach(conn, ctx).require_automation(automation_id, account)
        return store.get(conn, ctx.owner, automation_id)


def as_shown(ctx: Context, automation: Automation) -> Automation:
    return _with_feeds(automation, addresses_shown(ctx, automation))


def as_meant(ctx: Context, sent: Automation) -> Automation:
    """The reverse of `as_shown`: a hidden address that a writer sends back stands for the stored one."""
    if ctx.actor.may(Role.REVIEWER) or not (sent.content.feeds and guards.editable(ctx, [sent.id])):
        return sent
    stored = get(ctx, sent.id).automation
    meant = dict(zip(addresses_shown(ctx, stored), stored.content.feeds, strict=True))
    return _with_feeds(sent, list(dict.fromkeys(meant.get(url, url) for url in sent.content.feeds)))


def _with_feeds(automation: Automation, feeds: list[str]) -> Automation:
    return automation.model_copy(update={"content": automation.content.model_copy(update={"feeds": feeds})})


def _as_allowed(ctx: Context, given: Sequence[Automation]) -> tuple[Sequence[Automation], list[str]]:
    """What a writer saves stays paused, with a note that says so."""
    if ctx.actor.may(Role.REVIEWER):
        return given, []
    paused = [new.model_copy(update={"status": "paused"}) for new in given]
    return paused, [f"{new.id} is paused until a reviewer or an admin switches it on." for new in given]


def _require_may_save(
    conn: Connection, ctx: Context, stored: Mapping[str, Stored], given: Sequence[Automation]
) -> None:
    guards.require_may_save(conn, ctx, [Edit(stored.get(new.id), new, False) for new in given])


def _require_version(id_: str, stored: Stored | None, version: int) -> None:
    if stored and not version:
        raise ConflictError(f"{id_} exists already. Nothing was saved.")
    if version != (stored.version if stored else 0):
        raise StaleError(f"{id_} was changed by someone else since you opened it. Nothing was saved.")


def _edits(stored: Mapping[str, Stored], given: Sequence[Automation]) -> list[Edit]:
    """Those that change something."""
    edits = (_edit(stored.get(new.id), new) for new in given)
    return [edit for edit in edits if not (edit.old and edit.old.equals(edit.new))]


def _edit(old: Stored | None, new: Automation) -> Edit:
    paused = bool(old and old.paused_by_command)
    if old and (paused or "status" not in new.model_fields_set):
        heading = old.heading
        new = new.model_copy(update={"status": heading.status if heading else "paused"})
    return Edit(old, new, paused)


def _switched_on(automation: Automation) -> Automation:
    schedule = automation.schedule.model_copy(update={"paused": False})
    return automation.model_copy(update={"status": "live", "schedule": schedule})


def _general_warnings(conn: Connection, ctx: Context, given: Sequence[Automation]) -> list[str]:
    """Those that are worth knowing before an automation is live."""
    survey, known = Survey(conn, ctx), directory.load(conn, ctx.owner)
    notes: list[str] = []
    for automation in given[:MOST_WARNINGS]:
        notes += [*survey.of_names(automation), *automation_notes(conn, ctx, known, automation)]
    if len(given) > MOST_WARNINGS:
        notes.append(f"Warnings cover only the first {MOST_WARNINGS} of these {len(given):,} automations.")
    return list(dict.fromkeys(notes))


def _alert_warnings(ctx: Context, saved: Sequence[Edit]) -> list[str]:
    """This may ask a service, so call it when nothing is locked."""
    goes_live = any(new.status == "live" and not (old and old.live) for old, new, _ in saved)
    return channels.warnings(ctx) if goes_live else []


def _warnings(change: Change, survey: Survey, saved: Sequence[Edit]) -> list[str]:
    live = [edit.new for edit in saved[:MOST_WARNINGS] if edit.new.status == "live"]
    conn, ctx = change.conn, change.ctx
    notes: list[str | None] = [ALL_PAUSED if live and change.all_paused else None]
    caps = Caps.load(conn, ctx.owner, [name for automation in live for name in automation.accounts])
    for automation in live:
        notes += [*survey.obstacles(automation), *twins(conn, ctx.owner, automation)]
    notes += forecast.shortages(conn, ctx.owner, live, caps.leaves_out).values()
    return list(dict.fromkeys(filter(None, notes)))
