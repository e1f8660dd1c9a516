"""Connecting, listing and disconnecting the LinkedIn members that are posted to without PostFast."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, delete, select

from slotcast.accounts import directory, members
from slotcast.accounts.directory import Account
from slotcast.context import Context
from slotcast.lifecycle.mending import restart_mended
from slotcast.lifecycle.withdrawals import changing
from slotcast.providers.errors import BadKey
from slotcast.publish import direct, ledger
from slotcast.runs import records
from slotcast.store import automations, vault
from slotcast.store.database import storable, upsert
from slotcast.store.keyring import KeyringError
from slotcast.store.states import SendState
from slotcast.store.tables import publications, sends
from slotcast.store.tables.direct import PREFIX, linkedin_members
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, PermanentError, Problem
from slotcast.support.reasons import Code, Reason
from slotcast.support.settings import checked_key

if TYPE_CHECKING:
    from slotcast.providers.linkedin import Grant, SignIn

APP = ("LINKEDIN_CLIENT_ID", "LINKEDIN_CLIENT_SECRET")
LIFETIME = timedelta(days=60)
LONGEST_TOKEN = 4096
NAME = re.compile(r"[\w.-]{1,60}")


def sign_in_address(ctx: Context, back_to: str, state: str) -> str:
    return _app(ctx).address(back_to, state)


def finish_sign_in(ctx: Context, code: str, back_to: str) -> list[str]:
    return _store(ctx, _app(ctx).exchange(code, back_to), None)


def connect(ctx: Context, token: str, name: str | None = None, expires_at: datetime | None = None) -> list[str]:
    """With a pasted token. Only the app that issued it can ask LinkedIn when it runs out."""
    from slotcast.providers.linkedin import Grant

    token, name = _checked_token(token), _checked_name(name)
    if expires_at and not clock.now() < expires_at <= clock.now() + timedelta(days=366):
        raise InputError([Problem("expires", "must lie in the coming year")])
    told = _app(ctx).inspect(token) if _has_app(ctx) else None
    grant = told or Grant(token, expires_at or _known_expiry(ctx, token) or clock.now() + LIFETIME)
    guess = "That takes the token to be new. If it is older, connect it again and give its expiry date."
    return _store(ctx, grant, name) + ([] if told or expires_at else [guess])


def disconnect(ctx: Context, written: str) -> list[str]:
    """Forget the token, and stop the posts that wait for it."""
    with changing(ctx) as change:
        conn, account = change.conn, _member(change.conn, ctx.owner, written)
        conn.execute(delete(linkedin_members).filter_by(owner_id=ctx.owner, id=account.id))
        vault.remove(conn, ctx.owner, members.token_name(account.id))
        waiting = select(publications.c.run_id, sends.c.id).join(sends, sends.c.publication_id == publications.c.id)
        waiting = waiting.where(publications.c.owner_id == ctx.owner, publications.c.account_id == account.id)
        for run_id, send_id in conn.execute(waiting.where(sends.c.state == SendState.HELD).order_by(sends.c.id)).all():
            run, send = records.lock(conn, run_id), ledger.send(conn, send_id)
            if send.state == SendState.HELD:
                direct.fail(conn, ctx, run, send, Reason(Code.ERROR, members.REMOVED), tell=False)
                change.notes.append(Note(f"Stopped {run.label}. It needs a reconnect.", Step.POST_AFTER_FIX(run.id)))
        if users := ", ".join(each.id for each in automations.on_accounts(conn, ctx.owner, account.spellings)):
            change.notes.append(f"These automations still name it, and will fail there: {users}.")
    return [f"Disconnected {account.name}.", *change.notes]


def overview(ctx: Context) -> dict[str, Any]:
    """The members, and the posts that wait for an answer. Nothing here asks LinkedIn."""
    soon, asked = clock.now() + timedelta(days=max(members.WARNING_DAYS)), direct.unanswered(ctx.owner)
    with ctx.db.connect() as conn:
        rows, questions = members.of(conn, ctx.owner), [row._asdict() for row in conn.execute(asked)]
    shown = [row._asdict() | {"fault": members.fault_of(row), "expiring": row.expires_at <= soon} for row in rows]
    for member in shown:
        del member["owner_id"]
    return {"members": shown, "questions": questions, "can_sign_in": _has_app(ctx)}


def check(ctx: Context, account_id: str) -> str:
    """Ask LinkedIn whether the token works."""
    try:
        members.client_for(ctx, account_id).me()
    except BadKey as error:
        raise PermanentError(Note(error, members.RECONNECT)) from None
    with ctx.db.connect() as conn:
        until = conn.scalar(select(linkedin_members.c.expires_at).filter_by(owner_id=ctx.owner, id=account_id))
    return f"signed in until {clock.show(until or clock.now())}"


def _has_app(ctx: Context) -> bool:
    return all(map(ctx.key, APP))


def _app(ctx: Context) -> "SignIn":
    from slotcast.providers.linkedin import SignIn

    client_id, secret = map(ctx.require_key, APP)
    return SignIn(client_id, secret, ctx.settings.linkedin_api_url, ctx.functions.worker.request_timeout_seconds)


def _checked_token(pasted: str) -> str:
    token = re.sub(r"(?i)^bearer\s+", "", pasted.strip().strip("\"'"))
    try:
        if not 0 < len(token) <= LONGEST_TOKEN:
            raise ValueError(f"must be one line of 1 to {LONGEST_TOKEN:,} characters")
        return checked_key(token)
    except ValueError as error:
        raise InputError([Problem("token", str(error))]) from None


def _checked_name(written: str | None) -> str | None:
    name = written and spelling(written).removeprefix("linkedin:@")
    if name and not NAME.fullmatch(name):
        raise InputError([Problem("name", "must be 1 to 60 letters, digits, dots, - or _")])
    return name or None


def spelling(written: str) -> str:
    """`ada`, `@ada` and `LinkedIn:@Ada` are all `linkedin:@ada`."""
    written = written.strip().lower()
    return written if members.is_direct(written) else f"linkedin:@{written.removeprefix('linkedin:').lstrip('@')}"


def _member(conn: Connection, owner: str, written: str) -> Account:
    for account in directory.load(conn, owner).accounts:
        if account.direct and account.spellings & {spelling(written), f"linkedin:@{written.lower()}"}:
            return account
    raise NotFoundError(Note("No LinkedIn member of that name is connected.", Step.LINKEDIN()))


def _known_expiry(ctx: Context, token: str) -> datetime | None:
    """Pasting a token a second time does not make it younger."""
    with ctx.db.connect() as conn:
        for row in members.of(conn, ctx.owner):
            with suppress(KeyringError):  # connecting again is how a lost key is mended
                if token == vault.get(conn, ctx.keyring, ctx.owner, members.token_name(row.id)):
                    return row.expires_at if row.expires_at > clock.now() else None
    return None


def _store(ctx: Context, grant: "Grant", wanted: str | None) -> list[str]:
    scopes = "openid, profile and w_member_social"
    if not grant.can_post:
        raise InputError([Problem("token", f"may not post; make one with the scopes {scopes}")])
    try:
        member, full_name = members.client(ctx, grant.token).me()
    except BadKey as error:
        raise InputError([Problem("token", f"{error} Make a new one with the scopes {scopes}.")]) from None
    account_id = PREFIX + member
    with changing(ctx) as change:
        name = _name_for(change.conn, ctx.owner, account_id, wanted, full_name or member)
        vault.put(change.conn, ctx.keyring, ctx.owner, members.token_name(account_id), grant.token)
        fresh = {"full_name": storable(full_name), "connected_at": clock.now(), "expires_at": grant.expires_at}
        row = upsert(change.conn, linkedin_members).values(owner_id=ctx.owner, id=account_id, name=name, **fresh)
        change.conn.execute(row.on_conflict_do_update(index_elements=["owner_id", "id"], set_=fresh | {"fault": None}))
    connected = f"Connected {name} until {clock.show(grant.expires_at)}. Use that name under `accounts`."
    return [connected, *restart_mended(ctx, Code.ACCOUNT_DOWN, target=name.lower())]


def _name_for(conn: Connection, owner: str, account_id: str, wanted: str | None, full_name: str) -> str:
    """A member keeps the name that automations know it by, and never takes another account's."""
    known = {account.id: account.name for account in directory.load(conn, owner).accounts}
    if (own := known.get(account_id)) and wanted and own != f"linkedin:@{wanted}":
        raise ConflictError(f"This member is connected as {own}. Leave the name out, or disconnect it first.")
    if own:
        return own
    plain = "".join(
        each for each in unicodedata.normalize("NFKD", full_name.lower()) if not unicodedata.combining(each)
    )
    slug = "-".join(re.findall(r"\w+", unicodedata.normalize("NFC", plain)))[:50] or "member"
    taken = {name.lower() for name in known.values()}
    for name in [wanted] if wanted else [slug, *(f"{slug}-{number}" for number in range(2, len(taken) + 2))]:
        if f"linkedin:@{name}" not in taken:
            return f"linkedin:@{name}"
    raise InputError([Problem("name", f"linkedin:@{wanted} is another account's; choose another")])
