"""Connecting, listing and disconnecting the accounts that are posted to without PostFast."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import chain, count

from pydantic import Field
from sqlalchemy import Connection, delete, select

from slotcast.accounts import connections, directory, sessions
from slotcast.accounts.connections import Connected
from slotcast.accounts.reach import Reach
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.mending import restart_mended
from slotcast.lifecycle.withdrawals import changing
from slotcast.providers.networks import NETWORKS
from slotcast.providers.networks.client import Client
from slotcast.providers.networks.declaration import Network
from slotcast.providers.networks.errors import BadCredential, WrongServer
from slotcast.providers.networks.seam import Credential, Profile
from slotcast.publish import direct
from slotcast.schemas.views import Advised, Notes, Sentence, Time, View
from slotcast.store import automations, tables, vault
from slotcast.store.database import put, storable
from slotcast.store.keyring import KeyringError
from slotcast.store.states import SendState
from slotcast.store.tables.direct import connections as connection_rows
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, PermanentError, Problem
from slotcast.support.reasons import Code, Reason

NAME = re.compile(r"[\w.-]{1,60}")


class Member(Advised):
    id: str
    name: str
    full_name: str
    connected_at: Time
    expires_at: Time | None = Field(description="Null for a sign-in that lasts until it is revoked")
    expiring: bool = Field(description="The sign-in has 14 days left, or fewer")
    fault: Sentence | None = Field(validation_alias="obstacle")


class UnconfirmedPost(View):
    run_id: str
    automation_id: str | None
    account: str
    scheduled_at: Time
    text: str = Field(description="Of the part that is in question")

    @property
    def platform(self) -> str:
        return self.account.partition(":")[0]


class NetworkState(View):
    members: list[Member]
    questions: list[UnconfirmedPost] = Field(description="Posts that may or may not have gone out")
    can_sign_in: bool = Field(description="An app's client id and secret are set, so a browser can sign in")


@needs(Role.ADMIN)
def connect(ctx: Context, platform: str, answers: Mapping[str, str | None], name: str | None = None) -> Notes:
    """With the answers to the network's `fields`. `name` is for a network whose accounts have no handles."""
    client = sessions.new_client(ctx, platform, signing_in=True)
    network, wanted = client.network, _checked_name(client.network, name)
    try:
        credential, profile = client.connect(answers)
    except BadCredential as error:
        raise InputError([Problem(next(each.name for each in network.fields if each.secret), str(error))]) from None
    except WrongServer as error:
        named = any(each.name == "server" for each in network.fields)
        raise InputError([Problem("server" if named else "", str(error))]) from None
    return Notes(notes=_store(ctx, client, credential, profile, wanted))


@needs(Role.ADMIN)
def sign_in_address(ctx: Context, platform: str, back_to: str, state: str) -> str:
    return sessions.new_client(ctx, platform, signing_in=True).sign_in_address(back_to, state)


@needs(Role.ADMIN)
def finish_sign_in(ctx: Context, platform: str, code: str, back_to: str) -> Notes:
    client = sessions.new_client(ctx, platform, signing_in=True)
    return Notes(notes=_store(ctx, client, *client.finish_sign_in(code, back_to), None))


@needs(Role.ADMIN)
def disconnect(ctx: Context, platform: str, written: str) -> Notes:
    """Forget the secrets, and stop the posts that wait for them."""
    with changing(ctx) as change:
        conn, pub = change.conn, tables.publications.c
        member = _member(conn, ctx.owner, platform, written)
        for post in direct.waiting(conn, ctx, pub.owner_id == ctx.owner, pub.account_id == member.id):
            if post.send.state == SendState.HELD:
                post.fail(Reason(Code.ERROR, connections.removed(member.id)), tell=False)
                stopped = f"Stopped {post.run.label}. It needs a reconnect."
                change.notes.append(Note(stopped, Step.POST_AFTER_FIX(post.run.id)))
        spellings = directory.load(conn, ctx.owner).find(member.id).spellings
        conn.execute(delete(connection_rows).where(member.row))
        for name in sessions.secret_names(member).values():
            vault.remove(conn, ctx.owner, name)
        if users := ", ".join(each.id for each in automations.on_accounts(conn, ctx.owner, spellings)):
            left = directory.load(conn, ctx.owner).find(member.name)
            fate = "will fail there" if left.fault else "will post to it through PostFast"
            change.notes.append(f"These automations still name it, and {fate}: {users}.")
    return Notes.of(f"Disconnected {member.name}.", *change.notes)


def overview(ctx: Context, platform: str | None = None) -> NetworkState:
    """Of one network, or of all. Nothing here asks a network."""
    with ctx.db.connect() as conn:
        reach = Reach(conn, ctx)
        own = (each for each in connections.of(conn, ctx.owner) if reach.covers([each.id]))
        members = [each for each in own if platform in (None, each.platform)]
        asked = [UnconfirmedPost.model_validate(row) for row in conn.execute(direct.unanswered(ctx.owner))]
        asked = [each for each in asked if reach.has_run(each.run_id)]
    app = NETWORKS[platform].oauth if platform else None
    return NetworkState(
        members=[Member.model_validate(each) for each in members],
        questions=[each for each in asked if platform in (None, each.platform)],
        can_sign_in=bool(app and ctx.key(app.id_variable) and ctx.key(app.secret_variable)),
    )


@needs(Role.ADMIN)
def check(ctx: Context, account_id: str) -> str:
    """Ask the network whether the connection works."""
    sessions.check(ctx, account_id)
    member = ctx.db.call(connections.find, ctx.owner, account_id)
    if member and member.obstacle:
        raise PermanentError(member.obstacle)
    return f"signed in until {clock.show(member.expires_at)}" if member and member.expires_at else "signed in"


def means(platform: str, written: str, account_id: str, name: str) -> bool:
    """`ada`, `@ada`, `LinkedIn:@Ada` and its id all mean `linkedin:@ada`."""
    return written.strip().lower() == account_id.lower() or _spelling(platform, written) == name.lower()


def _spelling(platform: str, written: str) -> str:
    return f"{platform}:@{written.strip().lower().removeprefix(f'{platform}:').lstrip('@')}"


def _checked_name(network: Network, written: str | None) -> str | None:
    if not (written and written.strip()):
        return None
    if network.has_handles:
        raise InputError([Problem("name", f"cannot be chosen: an account on {network.name} is named by its handle")])
    name = _spelling(network.platform, written)
    if not NAME.fullmatch(name.partition("@")[2]):
        raise InputError([Problem("name", "must be 1 to 60 letters, digits, dots, - or _")])
    return name


def _member(conn: Connection, owner: str, platform: str, written: str) -> Connected:
    for each in connections.of(conn, owner):
        if each.platform == platform and means(platform, written, each.id, each.name):
            return each
    raise NotFoundError(Note("No account of that name is connected.", Step.NETWORK(platform)))


def _store(ctx: Context, client: Client, credential: Credential, profile: Profile, wanted: str | None) -> list[str]:
    network = client.network
    account_id = f"{network.platform}-{profile.id}"
    with changing(ctx) as change:
        conn = change.conn
        before = connections.find(conn, ctx.owner, account_id)
        name = _name_for(conn, ctx.owner, network, before, wanted, profile.handle)
        credential = _no_younger(conn, ctx, before, credential)
        fresh = sessions.columns_of(credential) | {"fault": None, "recheck_at": None, "connected_at": clock.now()}
        fresh |= {"full_name": storable(profile.name), "limits": profile.limits.model_dump(mode="json")}
        own = {"owner_id": ctx.owner, "id": account_id, "platform": network.platform, "name": name, "version": 1}
        again = fresh | {"version": connection_rows.c.version + 1}
        put(conn, connection_rows, own, again)
        sessions.store_secrets(conn, ctx, account_id, credential)
        sessions.note_cost(conn, ctx.owner, client)
        both_ways = directory.load_for(conn, ctx.owner, [account_id]).find(account_id).at_postfast
    until = f" until {clock.show(credential.expires_at)}" if credential.expires_at and not credential.refresh_at else ""
    notes = [f"Connected {name}{until}. Posts and automations know it by that name."]
    if until and credential.expiry_guessed:
        notes.append("That takes the token to be new. If it is older, connect it again and give its expiry date.")
    if both_ways:
        notes.append("PostFast has this account too. Its posts now go directly, except those that PostFast holds.")
    return notes + restart_mended(ctx, Code.ACCOUNT_DOWN, target=name.lower())


def _no_younger(conn: Connection, ctx: Context, before: Connected | None, credential: Credential) -> Credential:
    """Pasting a token a second time does not make it younger."""
    if before and credential.expiry_guessed and before.expires_at and before.expires_at > clock.now():
        with suppress(KeyringError, PermanentError):  # connecting again is how a lost key is mended
            old = sessions.credential_of(before, ctx.keyring, sessions.sealed_secrets(conn, [before]))
            if old.secrets == credential.secrets:
                return credential.model_copy(update={"expires_at": old.expires_at, "refresh_at": old.refresh_at})
    return credential


def _name_for(
    conn: Connection, owner: str, network: Network, before: Connected | None, wanted: str | None, handle: str
) -> str:
    """An account keeps the name that automations know it by, and never takes another's."""
    if before and wanted and before.name != wanted:
        raise ConflictError(f"This account is connected as {before.name}. Leave the name out, or disconnect it first.")
    if before:
        return before.name
    usual = f"{network.platform}:@{handle}"
    # Under its handle, PostFast's account is this very one.
    holders = [connection_rows] if network.has_handles else [connection_rows, tables.accounts]
    taken = {name.lower() for each in holders for name in conn.scalars(select(each.c.name).filter_by(owner_id=owner))}
    for name in [wanted] if wanted else chain([usual], (f"{usual}-{number}" for number in count(2))):
        if name.lower() not in taken:
            return name
    raise InputError([Problem("name", f"{wanted} is another account's; choose another")])
