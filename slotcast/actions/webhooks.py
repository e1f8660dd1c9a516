"""Add, list, test and remove the addresses that are told what became of posts."""

from collections.abc import Sequence
from contextlib import suppress
from secrets import token_hex
from typing import Any

from pydantic import Field
from sqlalchemy import Connection, Row, delete, func, insert, select, text

from slotcast.context import Context, Role, needs
from slotcast.notify import webhooks as delivery
from slotcast.providers import webhooks as wire
from slotcast.providers.fetch import FetchError
from slotcast.runs.webhook_events import JOB_TYPE, Event
from slotcast.schemas.views import Notes, Time, View
from slotcast.store import vault
from slotcast.store.automations import lock_owner
from slotcast.store.keyring import KeyringError
from slotcast.store.tables import OPEN_JOB, jobs
from slotcast.store.tables.alerts import webhooks
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, PermanentError, Problem

MOST = 20
LONGEST_NAME = 60


class Webhook(View):
    id: str
    name: str
    events: list[Event]
    created_at: Time
    delivered_at: Time | None
    failing_since: Time | None
    fault: str | None = Field(description="Why the last try failed")
    waiting: int = Field(default=0, description="The events that it has yet to take")


class NewWebhook(Webhook):
    secret: str = Field(repr=False, description="Verifies the signatures. It is shown only this once")


@needs(Role.ADMIN)
def add(ctx: Context, url: str, name: str = "", events: Sequence[Event] = tuple(Event)) -> NewWebhook:
    url, name = url.strip(), " ".join(name.split())
    if len(name) > LONGEST_NAME or not name.isprintable():
        raise InputError([Problem("name", f"must be plain text of at most {LONGEST_NAME} characters")])
    if not events:
        raise InputError([Problem("events", f"choose at least one of {', '.join(Event)}")])
    site = wire.checked_site(url, allow_private=ctx.settings.slotcast_allow_private_urls)
    id_, secret = token_hex(4), wire.new_secret()
    new = {"id": id_, "name": name or site, "events": [each for each in Event if each in events]}
    with ctx.db.transaction() as conn:
        lock_owner(conn, ctx.owner)
        _require_room(conn, ctx, url)
        for place, value in zip(delivery.vault_names(id_), (url, secret), strict=True):
            vault.put(conn, ctx.keyring, ctx.owner, place, value)
        row = conn.execute(
            insert(webhooks).values(owner_id=ctx.owner, created_at=clock.now(), **new).returning(webhooks)
        )
        return NewWebhook(**row.one()._asdict(), secret=secret)


def _require_room(conn: Connection, ctx: Context, url: str) -> None:
    others = _all(conn, ctx)
    for other in others:
        with suppress(KeyringError):  # adding it again is the way to mend that
            if vault.get(conn, ctx.keyring, ctx.owner, delivery.vault_names(other.id)[0]) == url:
                fix = f"is the webhook {other.name} ({other.id}) already; for a new secret, remove that first"
                raise InputError([Problem("url", fix)])
    if len(others) >= MOST:
        raise ConflictError(Note(f"There can be {MOST} webhooks at most. Remove one first.", Step.WEBHOOKS()))


@needs(Role.ADMIN)
def list_webhooks(ctx: Context) -> list[Webhook]:
    counts = select(jobs.c.subject, func.count()).filter_by(owner_id=ctx.owner, type=JOB_TYPE).where(text(OPEN_JOB))
    with ctx.db.connect() as conn:
        waiting = {row[0]: row[1] for row in conn.execute(counts.group_by(jobs.c.subject))}
        return [Webhook(**row._asdict(), waiting=waiting.get(row.id, 0)) for row in _all(conn, ctx)]


@needs(Role.ADMIN)
def send_test(ctx: Context, webhook_id: str) -> Notes:
    hook = _find(ctx, webhook_id)
    try:
        delivery.send(ctx, hook, f"msg_{token_hex(12)}", delivery.example(ctx))
    except FetchError as error:
        raise PermanentError(f"The webhook {hook.name} did not take the test: {error}.") from None
    return Notes.of(f"The webhook {hook.name} took the test.")


@needs(Role.ADMIN)
def remove(ctx: Context, webhook_id: str) -> Notes:
    """The events that it has yet to take go with it."""
    hook = _find(ctx, webhook_id)
    with ctx.db.transaction() as conn:
        conn.execute(delete(webhooks).filter_by(owner_id=ctx.owner, id=hook.id))
        conn.execute(delete(jobs).filter_by(owner_id=ctx.owner, type=JOB_TYPE, subject=hook.id))
        for place in delivery.vault_names(hook.id):
            vault.remove(conn, ctx.owner, place)
    return Notes.of(f"Removed the webhook {hook.name}.")


def _all(conn: Connection, ctx: Context) -> Sequence[Row[Any]]:
    return conn.execute(select(webhooks).filter_by(owner_id=ctx.owner).order_by(webhooks.c.created_at)).all()


def _find(ctx: Context, webhook_id: str) -> Row[Any]:
    with ctx.db.connect() as conn:
        found = next((row for row in _all(conn, ctx) if row.id == webhook_id.strip().lower()), None)
    if found is None:  # what was given is not repeated, since it may be the address
        raise NotFoundError(Note("No webhook has that id.", Step.WEBHOOKS()))
    return found
