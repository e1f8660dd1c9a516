"""API tokens, calendar feed tokens, sign-in links and sessions. Only a digest of each secret is stored."""

from datetime import timedelta
from hashlib import sha256
from secrets import token_hex, token_urlsafe
from typing import Literal, NamedTuple

from sqlalchemy import ColumnElement, delete, insert, select, update

from slotcast.context import Actor, Context
from slotcast.schemas.views import Time, View
from slotcast.store.tables import owners
from slotcast.store.tables.access import tokens
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, NotFoundError, Problem

Kind = Literal["api", "feed", "link", "session"]

LIFETIMES: dict[Kind, timedelta] = {"link": timedelta(minutes=15), "session": timedelta(days=30)}
NOTE_USE_EVERY = timedelta(hours=1)  # so that reading stays free of writes
LONGEST_NAME = 100


class Token(NamedTuple):
    id: str
    secret: str


class TokenState(View):
    id: str
    kind: Kind
    name: str
    created_at: Time
    expires_at: Time | None
    used_at: Time | None


def create(ctx: Context, kind: Kind, name: str = "", parent_id: str | None = None) -> Token:
    """The secret is known only to the caller."""
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError([Problem("name", f"must be one line of at most {LONGEST_NAME} characters")])
    token, now = Token(token_hex(6), f"slotcast_{token_urlsafe(32)}"), clock.now()
    row = {"id": token.id, "owner_id": ctx.owner, "kind": kind, "name": name, "parent_id": parent_id}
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
        row = conn.execute(select(tokens).where(_valid(secret, kind))).first()
        if row and (row.used_at is None or row.used_at < clock.now() - NOTE_USE_EVERY):
            conn.execute(update(tokens).where(tokens.c.id == row.id).values(used_at=clock.now()))
    if row is None:
        return None
    by_link = kind == "session" and row.parent_id is None
    name = "the dashboard" if by_link else f"token {row.name or row.parent_id or row.id}"
    return ctx.for_owner(row.owner_id).acting_as(Actor(name))


def open_session(ctx: Context, secret: str, kind: Literal["link", "api"]) -> Token | None:
    """Exchange a sign-in link, which this uses up, or an API token, whose revocation ends the session too."""
    with ctx.db.connect() as conn:
        found = delete(tokens).returning(tokens) if kind == "link" else select(tokens)
        row = conn.execute(found.where(_valid(secret, kind))).first()
    if row is None:
        return None
    return create(ctx.for_owner(row.owner_id), "session", row.name, row.id if kind == "api" else None)


def close_session(ctx: Context, secret: str) -> None:
    ctx.db.write(delete(tokens).where(_valid(secret, "session")))


def list_tokens(ctx: Context) -> list[TokenState]:
    shown = (
        select(tokens).where(tokens.c.owner_id == ctx.owner, _unexpired()).order_by(tokens.c.created_at, tokens.c.id)
    )
    return list(map(TokenState.model_validate, ctx.db.rows(shown)))


def revoke(ctx: Context, token_id: str) -> None:
    named = (tokens.c.id == token_id) | (tokens.c.parent_id == token_id)
    with ctx.db.connect() as conn:
        if not conn.execute(delete(tokens).where(tokens.c.owner_id == ctx.owner, named)).rowcount:
            raise NotFoundError(Note("There is no token with that id.", Step.TOKENS()))


def _digest(secret: str) -> str:
    """256 random bits cannot be guessed, so a slow hash would add nothing."""
    return sha256(secret.strip().encode(errors="replace")).hexdigest()


def _unexpired() -> ColumnElement[bool]:
    return tokens.c.expires_at.is_(None) | (tokens.c.expires_at > clock.now())


def _valid(secret: str, kind: Kind) -> ColumnElement[bool]:
    known = (tokens.c.digest == _digest(secret)) & (tokens.c.kind == kind)
    return known & _unexpired() & tokens.c.owner_id.in_(select(owners.c.id))
