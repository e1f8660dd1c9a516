"""The LinkedIn members that an owner has connected, and a client for each."""

from datetime import datetime
from typing import TYPE_CHECKING, Any

from sqlalchemy import Connection, Row, case, select, update

from slotcast.context import Context
from slotcast.store import vault
from slotcast.store.tables.direct import PREFIX, linkedin_members
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code

if TYPE_CHECKING:
    from slotcast.providers.linkedin import LinkedIn

WARNING_DAYS = (14, 3)  # before a token runs out
RECONNECT = Note("Connect it again.", Step.CONNECT())
REMOVED = Note("The account was disconnected from Slotcast.", RECONNECT)


def is_direct(account_id: str) -> bool:
    return account_id.startswith(PREFIX)


def member_id(account_id: str) -> str:
    return account_id.removeprefix(PREFIX)


def token_name(account_id: str) -> str:
    return f"token of {account_id}"


def of(conn: Connection, owner: str) -> list[Row[Any]]:
    return list(conn.execute(select(linkedin_members).filter_by(owner_id=owner).order_by(linkedin_members.c.name)))


def fault_of(member: Row[Any]) -> str | None:
    expired = f"Its LinkedIn sign-in ran out at {clock.show(member.expires_at)}."
    cause = member.fault or (expired if member.expires_at <= clock.now() else None)
    return cause and Note(cause, RECONNECT)


def client(ctx: Context, token: str) -> "LinkedIn":
    from slotcast.providers.linkedin import LinkedIn

    settings, timeout = ctx.settings, ctx.functions.worker.request_timeout_seconds
    return LinkedIn(token, settings.linkedin_api_version, settings.linkedin_api_url, timeout)


def client_for(ctx: Context, account_id: str) -> "LinkedIn":
    with ctx.db.connect() as conn:
        member = conn.execute(select(linkedin_members).filter_by(owner_id=ctx.owner, id=account_id)).first()
        token = vault.get(conn, ctx.keyring, ctx.owner, token_name(account_id))
    if not (member and token):
        raise PermanentError(REMOVED).about(Code.ACCOUNT_DOWN)
    if fault := fault_of(member):
        raise PermanentError(fault).about(Code.ACCOUNT_DOWN)
    return client(ctx, token)


def refused(conn: Connection, owner: str, account_id: str, cause: str, read_at: datetime) -> None:
    """Disconnect the account, unless it has a newer token than the one read then."""
    stale = case((linkedin_members.c.connected_at <= read_at, cause))
    member = update(linkedin_members).filter_by(owner_id=owner, id=account_id, fault=None)
    conn.execute(member.values(fault=stale))
