"""Speaking to a network as a connected account: its secrets, their refresh, and what the requests cost."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, insert, select

from slotcast.accounts import connections
from slotcast.accounts.connections import Connected
from slotcast.context import Context
from slotcast.providers import networks
from slotcast.providers.networks.client import Client, Options
from slotcast.providers.networks.errors import AccountBlocked, BadCredential, NeedsRefresh, NoCredit, WrongServer
from slotcast.providers.networks.seam import Credential, Profile
from slotcast.store import tables, vault
from slotcast.store.database import storable
from slotcast.store.keyring import Keyring
from slotcast.store.tables import direct
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches
from slotcast.support.errors import PermanentError, SlotcastError, WaitError
from slotcast.support.reasons import Code, Reason

ACCOUNT_FAULTS = (BadCredential, AccountBlocked, NoCredit, WrongServer)
RECHECK_AFTER = timedelta(minutes=10)
Entries = Mapping[tuple[str, str], vault.Entry]  # by owner and name


@dataclass
class Session:
    connected: Connected
    credential: Credential
    client: Client


def new_client(ctx: Context, platform: str, *, signing_in: bool = False, timeout: float | None = None) -> Client:
    network, settings = networks.NETWORKS[platform], ctx.settings
    variables = {name: settings.variable(name) for name in (network.url_variable, *network.settings)}
    if signing_in and (app := network.oauth):
        variables |= {name: ctx.key(name) for name in (app.id_variable, app.secret_variable)}
    timeout = timeout or ctx.functions.worker.request_timeout_seconds
    return networks.client_for(platform, Options(variables, settings.slotcast_allow_private_urls, timeout))


def secret_names(connected: Connected) -> dict[str, str]:
    """Where in the vault each of its secrets is."""
    return {secret: f"{secret} of {connected.id}" for secret in connected.credential["secrets"]}


def sealed_secrets(conn: Connection, of: Sequence[Connected]) -> Entries:
    found, stored = {}, tables.vault.c
    for some in batches(of):
        names = [name for each in some for name in secret_names(each).values()]
        wanted = stored.owner_id.in_({each.owner_id for each in some}), stored.name.in_(names)
        for row in conn.execute(select(tables.vault).where(*wanted)):
            found[row.owner_id, row.name] = vault.Entry(row.key_id, row.sealed)
    return found


def credential_of(connected: Connected, keyring: Keyring, entries: Entries) -> Credential:
    owner, names = connected.owner_id, secret_names(connected)
    if any((owner, name) not in entries for name in names.values()):
        raise _down(connected.name, connections.removed(connected.id))
    secrets = {secret: keyring.open(owner, name, *entries[owner, name]) for secret, name in names.items()}
    times = {"expires_at": connected.expires_at, "refresh_at": connected.refresh_at}
    return Credential.model_validate(connected.credential | times | {"secrets": secrets})


def columns_of(credential: Credential) -> dict[str, object]:
    plain = credential.model_dump(mode="json", exclude={"secrets", "expires_at", "refresh_at"})
    times = {"expires_at": credential.expires_at, "refresh_at": credential.refresh_at}
    return {"credential": plain | {"secrets": list(credential.secrets)}, "refreshing_until": None, **times}


def store_secrets(conn: Connection, ctx: Context, account_id: str, credential: Credential) -> None:
    keyring = ctx.keyring
    for secret, value in credential.secrets.items():
        vault.put(conn, keyring, ctx.owner, f"{secret} of {account_id}", value)


@contextmanager
def session_of(ctx: Context, account_id: str, *, despite_fault: bool = False) -> Iterator[Session]:
    """With a credential that is fresh. What the requests cost, and how the network refuses the account, are stored."""
    with ctx.db.connect() as conn:
        if not (connected := connections.find(conn, ctx.owner, account_id)):
            raise PermanentError(connections.removed(account_id)).about(Code.ACCOUNT_DOWN)
        entries = sealed_secrets(conn, [connected])
    if connected.obstacle and not despite_fault:
        raise _down(connected.name, connected.obstacle)
    session = Session(connected, credential_of(connected, ctx.keyring, entries), new_client(ctx, connected.platform))
    try:
        if connected.refresh_at and connected.refresh_at <= clock.now():
            _refresh(ctx, session)
        yield session
    except (NeedsRefresh, *ACCOUNT_FAULTS) as error:
        reason = ctx.db.call(note_failure, session.connected, error)
        raise error if isinstance(error, NeedsRefresh) else _down(connected.name, reason.text) from None
    finally:
        if session.client.spent:
            ctx.db.call(note_cost, ctx.owner, session.client)


def note_failure(conn: Connection, connected: Connected, error: SlotcastError) -> Reason:
    """Store what a failed request says about the account, and return the reason to give."""
    now = clock.now()
    if isinstance(error, NeedsRefresh):
        connections.change(conn, connected, refresh_at=now)
    if not isinstance(error, ACCOUNT_FAULTS):
        return error.reason
    refused = isinstance(error, BadCredential)
    connections.change(conn, connected, fault=storable(str(error)), recheck_at=None if refused else now + RECHECK_AFTER)
    return _down(connected.name, Note(error, refused and Step.CONNECT(connected.platform))).reason


def note_cost(conn: Connection, owner: str, client: Client) -> None:
    if client.spent:
        cost = {"platform": client.network.platform, "at": clock.now(), "cost": client.spent}
        conn.execute(insert(direct.network_costs).values(owner_id=owner, **cost))


def check(ctx: Context, account_id: str) -> Profile:
    """Ask the network whether the connection works. If it does, its fault is cleared and its limits are renewed."""
    with session_of(ctx, account_id, despite_fault=True) as session:
        profile = session.client.identify(session.credential)
    # That a token may read does not show that it may post.
    mended = {"fault": None, "recheck_at": None} if session.connected.recheck_at else {}
    ctx.db.call(connections.change, session.connected, limits=profile.limits.model_dump(mode="json"), **mended)
    return profile


def _refresh(ctx: Context, session: Session) -> None:
    """One worker at a time, since a refresh can spend the old credential. It is due well before that stops working."""
    seen, now, lock = session.connected, clock.now(), direct.connections.c.refreshing_until
    until = now + timedelta(seconds=3 * ctx.functions.worker.request_timeout_seconds)
    with ctx.db.connect() as conn:
        # A lock that ends far later than a new one would was taken under a wrong clock.
        free = lock.is_(None) | ~lock.between(now, until + (until - now))
        if not connections.change(conn, seen, free, refreshing_until=until):
            raise WaitError(f"Another worker is renewing the sign-in of {seen.name}.", 1)
    try:
        fresh = session.client.refresh(session.credential)
    except SlotcastError as error:
        ctx.db.call(connections.change, seen, refreshing_until=None)
        if isinstance(error, ACCOUNT_FAULTS):
            raise
        return
    with ctx.db.transaction() as conn:
        if connections.change(conn, seen, version=seen.version + 1, **columns_of(fresh)):
            store_secrets(conn, ctx, seen.id, fresh)
            session.connected = seen._replace(version=seen.version + 1)
    session.credential = fresh


def _down(name: str, fault: str) -> PermanentError:
    return PermanentError(fault).about(Code.ACCOUNT_DOWN, name.lower())
