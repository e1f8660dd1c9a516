"""Inviting people and making API tokens, each with a role and perhaps only some accounts."""

from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Connection, delete, select, update

from slotcast.access import tokens
from slotcast.access.tokens import Token
from slotcast.accounts import directory, settings
from slotcast.context import Context, Role, needs
from slotcast.schemas.platforms import is_group
from slotcast.schemas.views import Notes, View
from slotcast.store.tables import owners
from slotcast.store.tables.access import tokens as rows
from slotcast.support.errors import InputError, NotFoundError, Problem


class Invitation(View):
    id: str
    url: str


@needs(Role.ADMIN)
def add(
    ctx: Context, kind: Literal["api", "feed", "person"], name: str, role: Role, accounts: Sequence[str] = ()
) -> Token:
    limited = ctx.db.call(_checked, ctx, role, accounts)
    if kind == "person":
        ctx.db.write(update(owners).filter_by(id=ctx.owner).values(has_invited=True))
    return tokens.create(ctx, kind, name, role=role, accounts=limited)


@needs(Role.ADMIN)
def invite(ctx: Context, base_url: str, name: str, role: Role, accounts: Sequence[str] = ()) -> Invitation:
    """Timelines know a person by name alone, so no two share one."""
    if not (name := " ".join(name.split())):
        raise InputError([Problem("name", "is empty; say who it is for")])
    if any(person.name.casefold() == name.casefold() for person in tokens.people(ctx)):
        raise InputError([Problem("name", f"{name} is here already. Give them a new link, or use another name")])
    return invite_again(ctx, base_url, add(ctx, "person", name, role, accounts).id)


@needs(Role.ADMIN)
def invite_again(ctx: Context, base_url: str, person_id: str) -> Invitation:
    """It replaces any unused link. The secret is in the fragment, which reaches no server's or proxy's log."""
    with ctx.db.transaction() as conn:
        name = _name_of(conn, ctx, person_id)
        conn.execute(delete(rows).filter_by(parent_id=person_id, kind="invite"))
    return Invitation(id=person_id, url=f"{base_url}/join#{tokens.create(ctx, 'invite', name, person_id).secret}")


@needs(Role.ADMIN)
def change(ctx: Context, person_id: str, role: Role, accounts: Sequence[str], telegram_id: int | None) -> Notes:
    with tokens.keeping_an_admin(ctx) as conn:
        name = _name_of(conn, ctx, person_id)
        others = (
            select(rows.c.name).filter_by(owner_id=ctx.owner, telegram_id=telegram_id).where(rows.c.id != person_id)
        )
        if telegram_id and (other := conn.scalar(others)):
            raise InputError([Problem("telegram_id", f"belongs to {other}; take it from them first")])
        values = {"role": str(role), "accounts": _checked(conn, ctx, role, accounts), "telegram_id": telegram_id}
        conn.execute(update(rows).filter_by(id=person_id).values(values))
    return Notes.of(f"Saved. It holds for {name} at once.")


def _name_of(conn: Connection, ctx: Context, person_id: str) -> str:
    name: str | None = conn.scalar(select(rows.c.name).filter_by(owner_id=ctx.owner, id=person_id, kind="person"))
    if name is None:
        raise NotFoundError("There is no person with that id.")
    return name


def _checked(conn: Connection, ctx: Context, role: Role, accounts: Sequence[str]) -> list[str]:
    if not accounts:
        return []
    if role == Role.ADMIN:
        raise InputError([Problem("accounts", "an admin has every account; choose another role, or leave these out")])
    known = directory.load(conn, ctx.owner)
    settings.require_groups(accounts, known.groups)
    for account in known.resolve(name for name in accounts if not is_group(name)):
        # Until PostFast has listed its accounts, any well-formed name may be one of them.
        if account.id not in known.ids and (known.seen_at or not account.platform):
            raise InputError([Problem("accounts", f"{account.name}: {account.fault}")])
    return list(dict.fromkeys(accounts))
