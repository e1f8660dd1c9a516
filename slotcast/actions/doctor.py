"""`doctor`: check everything that a post depends on."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from secrets import token_hex
from typing import Literal, NamedTuple

from sqlalchemy import func, select

from slotcast import clock
from slotcast.actions import accounts, automations, heartbeat
from slotcast.actions.accounts import KEY
from slotcast.actions.delivery import telegram_for
from slotcast.actions.smoke import smoke_test
from slotcast.actions.why import obstacles
from slotcast.context import Context
from slotcast.errors import PermanentError, SlotcastError
from slotcast.providers.deepl import DeepL
from slotcast.providers.openrouter import OpenRouter
from slotcast.providers.rendi import Rendi
from slotcast.store.tables import jobs

State = Literal["ok", "warning", "failed"]
CLIENTS: dict[str, type[OpenRouter | DeepL | Rendi]] = {
    "OPENROUTER_API_KEY": OpenRouter,
    "DEEPL_KEY": DeepL,
    "RENDI_API_KEY": Rendi,
}
MOST_AUTOMATIONS = 1000


class Check(NamedTuple):
    name: str
    state: State
    detail: str


def examine(ctx: Context, smoke: bool = False) -> Iterator[Check]:
    yield Check("database", "ok", ctx.db.name)
    yield Check("migrations", "ok", f"up to date (format {ctx.db.revision()})")
    yield _attempt("media", partial(_media, ctx))
    yield from _postfast(ctx)
    yield _telegram(ctx)
    for variable, client in CLIENTS.items():
        if key := ctx.key(variable):
            yield _attempt(variable, partial(_key_works, ctx, client, key))
    yield from _progress(ctx)
    if smoke:
        yield _attempt("smoke test", partial(smoke_test, ctx))


def _attempt(name: str, check: Callable[[], str]) -> Check:
    try:
        return Check(name, "ok", check())
    except SlotcastError as error:
        return Check(name, "failed", str(error))


def _media(ctx: Context) -> str:
    key, data = f"{ctx.owner}/doctor-{token_hex(4)}", token_hex().encode()
    ctx.media.put(key, data)
    stored = ctx.media.get(key)
    ctx.media.delete(key)
    if stored != data:
        raise PermanentError("The media store gave back other bytes than were stored.")
    return f"{ctx.media.locate(ctx.owner)} is writable"


def _key_works(ctx: Context, client: type[OpenRouter | DeepL | Rendi], key: str) -> str:
    client(key, getattr(ctx.settings, f"{client.__name__.lower()}_api_url")).check_key()
    return "accepted"


def _postfast(ctx: Context) -> Iterator[Check]:
    if not ctx.key(KEY):
        yield Check(KEY, "warning", "not set, so nothing can be posted through PostFast")
        return
    try:
        known = accounts.refresh(ctx)
    except SlotcastError as error:
        yield Check(KEY, "failed", str(error))
        return
    yield Check(KEY, "ok", f"accepted; {sum(not each.fault for each in known.accounts)} accounts are connected")
    with ctx.db.connect() as conn:
        needed = accounts.in_use(conn, ctx.owner, known)
    for account in dict.fromkeys([*known.accounts, *needed]):
        if account.fault:
            yield Check(account.name, "failed" if account in needed else "warning", account.fault)


def _telegram(ctx: Context) -> Check:
    if channel := telegram_for(ctx):
        return _attempt("Telegram", lambda: f"the bot is @{channel[0].me()}")
    return Check("Telegram", "warning", "not set up, so alerts show only in `slotcast alerts`")


def _progress(ctx: Context) -> Iterator[Check]:
    live = automations.page(ctx, limit=MOST_AUTOMATIONS, live_only=True)
    with ctx.db.connect() as conn:
        for stored in live:
            found = list(obstacles(conn, ctx, stored.readable)) if stored.readable else ["Damaged; apply it again."]
            yield from (Check(stored.id, "warning" if "is paused" in each else "failed", each) for each in found)
        for name in heartbeat.NAMES:
            ran_at, silence = heartbeat.last_ran(conn, name), heartbeat.silence(conn, ctx, name)
            state: State = "ok" if not silence else "failed" if live and ran_at else "warning"
            yield Check(name, state, silence or f"last ran at {clock.show(ran_at or clock.now())}")
        recent = jobs.c.finished_at > clock.now() - timedelta(days=1)
        if dead := conn.scalar(
            select(func.count()).where(jobs.c.owner_id == ctx.owner, jobs.c.status == "dead", recent)
        ):
            yield Check("jobs", "warning", f"{dead} died in the last day; see `slotcast jobs list --status dead`")
