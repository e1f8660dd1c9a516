"""People, API tokens, calendar feeds, sign-in links and sessions. Only a digest of each secret is stored.

A person is a row whose secret nobody has. Their invitations, sessions and feeds name it as their parent, as the
sessions and feeds of an API token name that. A row with a parent has the parent's role and accounts at every request.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from hashlib import sha256
from secrets import token_hex, token_urlsafe
from typing import Any, Literal, NamedTuple

from pydantic import Field
from sqlalchemy import ColumnElement, Connection, Row, Select, delete, func, insert, select, update

from slotcast.context import COMMAND_LINE, SLOTCAST, Actor, Context, Role, RoleName, needs
from slotcast.schemas.views import Notes, Time, View
from slotcast.store.database import lock_subject
from slotcast.store.tables import owners
from slotcast.store.tables.access import tokens
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import some_of
from slotcast.support.errors import ConflictError, InputError, NotFoundError, Problem

Kind = Literal["api", "person", "invite", "feed", "link", "session"]

LIFETIMES: dict[Kind, timedelta] = {
    "link": timedelta(minutes=15),
    "invite": timedelta(days=7),
    "session": timedelta(days=30),
}
NOTE_USE_EVERY = timedelta(hours=1)  # so that reading stays free of writes
LONGEST_NAME = 100


class Token(NamedTuple):
    id: str
    secret: str


class TokenState(View):
    id: str
    kind: Kind
    name: str
    role: RoleName
    accounts: list[str] = Field(description="The only ones that it may see and act on. Empty means all")
    telegram_id: int | None
    parent_id: str | None = Field(description="The person or API token that it came from, and ends with")
    created_at: Time
    expires_at: Time | None
    used_at: Time | None


def create(
    ctx: Context,
    kind: Kind,
    name: str = "",
    parent_id: str | None = None,
    role: Role = Role.ADMIN,
    accounts: Sequence[str] = (),
) -> Token:
    """The secret is known only to the caller. Anyone may have a feed, which shows what they see and ends with them."""
    if kind == "feed":
        parent_id, role, accounts = ctx.actor.token_id, Role.VIEWER, ctx.actor.accounts or accounts
    else:
        ctx.actor.require(Role.ADMIN)
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError([Problem("name", f"must be one line of at most {LONGEST_NAME} characters")])
    token, now = Token(token_hex(6), f"slotcast_{token_urlsafe(32)}"), clock.now()
    row: dict[str, Any] = {"id": token.id, "owner_id": ctx.owner, "kind": kind, "name": name, "parent_id": parent_id}
    row |= {"role": str(role), "accounts": list(accounts)}
    row["made_by"] = ctx.actor.token_id if kind in ("api", "invite") else None
    expires_at = now + LIFETIMES[kind] if kind in LIFETIMES else None
    with ctx.db.transaction() as conn:
        conn.execute(delete(tokens).where(tokens.c.expires_at <= now))
        conn.execute(insert(tokens).values(digest=_digest(token.secret), created_at=now, expires_at=expires_at, **row))
    return token


def sign_in_link(ctx: Context, base_url: str) -> str:
    return f"{base_url}/login?token={create(ctx, 'link').secret}"


def feed_url(base_url: str, token: Token) -> str:
    return f"{base_url}/calendar.ics?token={token.secret}"


def authenticate(ctx: Context, secret: str, kind: Kind) -> Context | None:
    """The install as the token's owner sees it, with the token as the actor."""
    with ctx.db.connect() as conn:
        if not (row := conn.execute(_in_force().where(_valid(secret, kind))).first()):
            return None
        if row.used_at is None or row.used_at < clock.now() - NOTE_USE_EVERY:
            renewed = kind == "session" and row.holder_kind == "person"  # who cannot make themselves a new link
            expires_at = clock.now() + LIFETIMES[kind] if renewed else row.expires_at
            conn.execute(update(tokens).filter_by(id=row.id).values(used_at=clock.now(), expires_at=expires_at))
    return ctx.for_owner(row.owner_id).acting_as(actor_of(row))


def actor_of(row: Row[Any]) -> Actor:
    if row.holder_kind == "session":  # opened with a link from the command line
        return Actor("the dashboard")
    name = row.name if row.holder_kind == "person" else f"token {row.name or row.parent_id or row.id}"
    return Actor(name, Role.named(row.role), tuple(row.accounts or ()), row.parent_id or row.id)


def people(ctx: Context) -> Sequence[Row[Any]]:
    return ctx.db.rows(_in_force().where(tokens.c.owner_id == ctx.owner, tokens.c.kind == "person"))


def open_session(ctx: Context, secret: str, kind: Literal["link", "invite", "api"]) -> Token | None:
    """Exchange a link or an invitation, which this uses up, or an API token, whose revocation ends the session too."""
    with ctx.db.connect() as conn:
        found = select(tokens) if kind == "api" else delete(tokens).returning(tokens)
        row = conn.execute(found.where(_valid(secret, kind))).first()
    if row is None:
        return None
    return create(ctx.for_owner(row.owner_id), "session", row.name, row.id if kind == "api" else row.parent_id)


def close_session(ctx: Context, secret: str) -> None:
    ctx.db.write(delete(tokens).where(_valid(secret, "session")))


@needs(Role.ADMIN)
def list_tokens(ctx: Context) -> list[TokenState]:
    rows = ctx.db.rows(_in_force().where(tokens.c.owner_id == ctx.owner).order_by(tokens.c.created_at, tokens.c.id))
    return [TokenState(**row._asdict() | {"accounts": row.accounts or []}) for row in rows]


@needs(Role.ADMIN)
def revoke(ctx: Context, token_id: str) -> Notes:
    """It names the API tokens that end with it, since whatever uses them will stop."""
    named, before = (tokens.c.id == token_id) | (tokens.c.parent_id == token_id), list_tokens(ctx)
    with keeping_an_admin(ctx) as conn:
        if not conn.execute(delete(tokens).where(tokens.c.owner_id == ctx.owner, named)).rowcount:
            raise NotFoundError(Note("There is no token with that id.", Step.TOKENS()))
    known = {token_id, *(each.id for each in list_tokens(ctx))}
    ended = [each.name or each.id for each in before if each.kind == "api" and each.id not in known]
    also = [f"The API tokens that it made have ended too: {some_of(ended)}."] if ended else []
    return Notes.of(f"Revoked {token_id}.", *also)


@contextmanager
def keeping_an_admin(ctx: Context) -> Iterator[Connection]:
    """A transaction that is undone if it leaves no admin a way in. The command line can always make a new one."""
    with ctx.db.transaction() as conn:
        lock_subject(conn, "tokens", ctx.owner)
        yield conn
        _end_what_former_admins_made(conn, ctx.owner)
        ways_in = _in_force().where(tokens.c.owner_id == ctx.owner, tokens.c.kind.in_(["api", "session"]))
        if ctx.actor not in {COMMAND_LINE, SLOTCAST} and all(row.role != "admin" for row in conn.execute(ways_in)):
            raise ConflictError("That would lock out the last admin. Let another admin sign in first.")


def _end_what_former_admins_made(conn: Connection, owner: str) -> None:
    """A person or token has seen the secrets of its API tokens and unused invitations, which would let it back in."""
    row = tokens.c
    admins = select(row.id).filter_by(owner_id=owner, role="admin").correlate(None)
    lapsed = select(row.id).where(row.owner_id == owner, row.made_by.is_not(None), row.made_by.not_in(admins))
    while ids := conn.scalars(lapsed).all():  # and then what those made
        conn.execute(delete(tokens).where(row.id.in_(ids) | row.parent_id.in_(ids)))


def _in_force() -> Select[Any]:
    """Unexpired rows, each with the role and accounts of its holder: its parent if it has one, or else itself."""
    own, holder = tokens.c, tokens.alias("holder")
    facts = own["id", "owner_id", "kind", "name", "parent_id", "telegram_id", "created_at", "expires_at", "used_at"]
    held = tokens.join(holder, holder.c.id == func.coalesce(own.parent_id, own.id))
    granted = holder.c.kind.label("holder_kind"), holder.c.role, holder.c.accounts
    return select(*facts, *granted).select_from(held).where(_unexpired())


def _digest(secret: str) -> str:
    """256 random bits cannot be guessed, so a slow hash would add nothing."""
    return sha256(secret.strip().encode(errors="replace")).hexdigest()


def _unexpired() -> ColumnElement[bool]:
    return tokens.c.expires_at.is_(None) | (tokens.c.expires_at > clock.now())


def _valid(secret: str, kind: Kind) -> ColumnElement[bool]:
    known = (tokens.c.digest == _digest(secret)) & (tokens.c.kind == kind)
    return known & _unexpired() & tokens.c.owner_id.in_(select(owners.c.id))
