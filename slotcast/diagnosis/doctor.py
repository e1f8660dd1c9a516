"""`doctor`: check everything that a post depends on."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from secrets import token_hex
from typing import Literal, NamedTuple

from sqlalchemy import func, select, text

from slotcast.accounts.directory import via_postfast
from slotcast.accounts.upcoming import in_trouble
from slotcast.actions import automation_list, keys, networks
from slotcast.checks.obstacles import Survey
from slotcast.content import lost_files
from slotcast.content.retirements import retirements
from slotcast.context import Context
from slotcast.diagnosis.smoke import smoke_test
from slotcast.lifecycle.account_checks import refresh
from slotcast.lifecycle.mend_signs import check_key
from slotcast.notify import channels, disk, heartbeat
from slotcast.publish import ledger
from slotcast.store import holds, last_runs, vault
from slotcast.store.keyring import KeyMissing, KeyringError
from slotcast.store.last_runs import went_back
from slotcast.store.tables import DEAD_JOB, DEFAULT_OWNER, jobs
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError, SlotcastError
from slotcast.support.reasons import Code, Reason
from slotcast.support.settings import DEEPL_KEY, MODEL_KEY, POSTFAST_KEY, RENDI_KEY

State = Literal["ok", "warning", "failed"]
MOST_AUTOMATIONS = 1000
DAMAGED = Reason(Code.ERROR, "Damaged; apply it again.")


class Check(NamedTuple):
    name: str
    state: State
    detail: str


def examine(ctx: Context, smoke: bool = False) -> Iterator[Check]:
    yield Check("database", "ok", ctx.db.name)
    yield Check("migrations", "ok", f"up to date (format {ctx.db.revision()})")
    yield _attempt("media", partial(_media, ctx))
    if shortage := disk.shortage(ctx):
        yield Check("disk", "failed" if shortage.full else "warning", str(shortage))
    with ctx.db.connect() as conn:
        if hold := holds.reason(conn):
            yield Check("hold", "failed", hold)
    yield from _keyring(ctx)
    reader = replace(ctx, only_reads=True)
    parts: list[Callable[[Context], Iterator[Check]]] = [_postfast, _connections, _channels]
    parts += [partial(_provider, name) for name in (MODEL_KEY, DEEPL_KEY, RENDI_KEY)]
    for part in [*parts, _models, _withdrawals, _automations, _functions, _dead_jobs]:
        with suppress(KeyringError):  # the keyring's check has named it
            yield from part(reader)
    if smoke:
        yield _attempt("smoke test", partial(smoke_test, ctx))


def _attempt(name: str, check: Callable[[], str | None]) -> Check:
    try:
        return Check(name, "ok", check() or "accepted")
    except SlotcastError as error:
        return Check(name, "failed", str(error))


def _media(ctx: Context) -> str:
    key, data = f"{ctx.owner}/doctor-{token_hex(4)}", token_hex().encode()
    ctx.media.put(key, data)
    stored = ctx.media.get(key)
    ctx.media.delete(key)
    if stored != data:
        raise PermanentError("The media store gave back other bytes than were stored.")
    if lost := lost_files.losses(ctx):
        raise PermanentError(Note(f"Files are missing from {ctx.media.locate(ctx.owner)}.", *lost, sep="\n"))
    return f"{ctx.media.locate(ctx.owner)} is writable, and holds every photo, asset and attachment"


def _keyring(ctx: Context) -> Iterator[Check]:
    stored = [state for state in keys.list_keys(ctx) if state.source == "stored"]
    faults = [state.fault for state in stored if state.fault]
    if ctx.owner == DEFAULT_OWNER:  # the operator also hears of the keys that only others need
        with ctx.db.connect() as conn:
            missing = vault.missing_keys(conn, ctx.keyring).keys() - {state.key_id for state in stored}
        faults += [str(KeyMissing(key_id, "the other values stored under it")) for key_id in sorted(missing)]
    yield from (Check("keyring", "failed", fault) for fault in faults)
    if stored and not faults:
        yield Check("keyring", "ok", f"opens all {len(stored)} stored keys")


def _provider(name: str, ctx: Context) -> Iterator[Check]:
    if ctx.key(name):
        yield _attempt(name, partial(check_key, ctx, name))


def _models(ctx: Context) -> Iterator[Check]:
    try:
        for found in retirements(ctx):
            yield Check("model", "warning" if found.last_day or found.covered else "failed", str(found))
    except SlotcastError as error:
        yield Check("model", "warning", f"could not read which models are served: {error}")


def _postfast(ctx: Context) -> Iterator[Check]:
    if not ctx.key(POSTFAST_KEY):
        state: State = "ok" if networks.overview(ctx).members else "warning"
        yield Check(POSTFAST_KEY, state, "not set, so nothing can be posted through PostFast")
        return
    try:
        known = refresh(ctx)
    except SlotcastError as error:
        yield Check(POSTFAST_KEY, "failed", str(error))
        return
    connected = sum(not each.fault for each in via_postfast(known.accounts))
    yield Check(POSTFAST_KEY, "ok", f"accepted; {connected} accounts are connected")
    needed = ctx.db.call(in_trouble, ctx.owner, known)
    for account in via_postfast(dict.fromkeys([*known.accounts, *needed])):
        if account.fault:
            yield Check(account.name, "failed" if account in needed else "warning", account.fault)


def _connections(ctx: Context) -> Iterator[Check]:
    found = networks.overview(ctx)
    for member in found.members:
        check = _attempt(member.name, partial(networks.check, ctx, member.id))
        yield check._replace(state="warning") if check.state == "ok" and member.expiring else check
    for platform, count in Counter(each.platform for each in found.questions).items():
        yield Check(platform, "warning", Note(f"posts that wait for your answer: {count}.", Step.NETWORK(platform)))


def _channels(ctx: Context) -> Iterator[Check]:
    if not (used := channels.in_use(ctx)):
        yield Check("alerts", "warning", channels.NO_CHANNEL)
    for channel in used:
        yield _attempt(channels.LABELS[channel], partial(_channel_works, ctx, channel))


def _channel_works(ctx: Context, channel: channels.Channel) -> str:
    found = channels.examine(ctx, channel)
    if fault := channels.faults(ctx).get(channel):
        raise PermanentError(Note(f"{found}, but the last message failed. {fault}", Step.TEST_ALERTS()))
    return found


def _withdrawals(ctx: Context) -> Iterator[Check]:
    found = ctx.db.call(ledger.lingering, ctx.owner)
    for pub, send in found:
        if send.stray:
            post = f"the post to {pub.account} for {clock.show(send.scheduled_at)} is still at PostFast"
            yield Check(
                "withdrawal", "failed", f"{post}. Run `slotcast worker` with {POSTFAST_KEY} set, or delete it there."
            )


def _automations(ctx: Context) -> Iterator[Check]:
    live = automation_list.page(ctx, limit=MOST_AUTOMATIONS + 1, live_only=True)
    with ctx.db.connect() as conn:
        survey = Survey(conn, ctx)
        for stored in live[:MOST_AUTOMATIONS]:
            for why in survey.reasons(stored.readable) if stored.readable else [DAMAGED]:
                yield Check(stored.id, "warning" if why.code == Code.ACCOUNT_PAUSED else "failed", why.text)
    if len(live) > MOST_AUTOMATIONS:
        checked = Note(f"only the first {MOST_AUTOMATIONS:,} live ones were checked.", Step.WHY("ID"))
        yield Check("automations", "warning", checked)


def _functions(ctx: Context) -> Iterator[Check]:
    any_live = bool(automation_list.page(ctx, limit=1, live_only=True))
    with ctx.db.connect() as conn:
        if (latest := last_runs.latest(conn)) and went_back(latest):
            seen = f"it has gone back from {clock.show(latest)}, or differs between machines"
            yield Check("clock", "failed", f"{seen}. Once it is right, the scheduler or the worker mends the rest.")
        for name in heartbeat.NAMES:
            ran_at, silence = heartbeat.last_ran(conn, name), heartbeat.silence(conn, ctx, name)
            state: State = "ok" if not silence else "failed" if any_live and ran_at else "warning"
            yield Check(name, state, silence or f"last ran at {clock.show(ran_at or clock.now())}")


def _dead_jobs(ctx: Context) -> Iterator[Check]:
    lately = jobs.c.owner_id == ctx.owner, text(DEAD_JOB), jobs.c.finished_at > clock.now() - timedelta(days=1)
    with ctx.db.connect() as conn:
        if dead := conn.scalar(select(func.count()).where(*lately)):
            yield Check("jobs", "warning", Note(f"{dead} died in the last day.", Step.DEAD_JOBS()))
