"""What every action and job works with: one owner's view of one install."""

import re
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import wraps
from pathlib import Path
from typing import Concatenate, Literal, NamedTuple, ParamSpec, TypeVar
from urllib.parse import unquote, urlsplit

from slotcast.store import vault
from slotcast.store.bucket import BucketMedia
from slotcast.store.database import Database
from slotcast.store.keyring import Keyring, KeyringError
from slotcast.store.media import FolderMedia, Media, Store
from slotcast.store.tables import DEFAULT_OWNER
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ForbiddenError, InputError, PermanentError, Problem
from slotcast.support.functions import Functions, load_functions
from slotcast.support.reasons import Code
from slotcast.support.settings import ALERT_KEYS, Settings, hide, load_settings

P = ParamSpec("P")
T = TypeVar("T")
RoleName = Literal["viewer", "writer", "reviewer", "admin"]


class Role(IntEnum):
    """Each includes the ones before it."""

    VIEWER = auto()
    WRITER = auto()
    REVIEWER = auto()
    ADMIN = auto()

    def __str__(self) -> str:
        return self.name.lower()

    @staticmethod
    def named(name: str) -> "Role":
        return Role[name.upper()]


class Actor(NamedTuple):
    """Who acts. Each way in sets it."""

    name: str  # as a timeline shows it after "by"
    role: Role = Role.ADMIN
    accounts: tuple[str, ...] = ()  # the only ones that it may see and act on; see `accounts/reach.py`
    token_id: str | None = None  # the API token or person whose removal ends its access

    def may(self, role: Role, everywhere: bool = False) -> bool:
        """`everywhere` is for what concerns all accounts, which an actor who is limited to some may not touch."""
        return self.role >= role and not (everywhere and self.accounts)

    def require(self, role: Role, to: str = "do that", everywhere: bool = False) -> None:
        if not self.may(role):
            who = "an admin" if role == Role.ADMIN else f"a {role} or an admin"
            raise ForbiddenError(f"Only {who} can {to}. Your role is {self.role}.")
        if not self.may(role, everywhere):
            raise ForbiddenError(f"You cannot {to}, since it concerns accounts other than yours.")


class RequestKey(NamedTuple):
    """A caller's name for a request that it may send again. See `actions/idempotency.py`."""

    key: str
    digest: str = ""  # of what it asks for


SLOTCAST, COMMAND_LINE = Actor(Database.actor), Actor("the command line")


@dataclass(frozen=True)
class Context:
    settings: Settings
    functions: Functions
    db: Database
    media: Media
    owner: str = DEFAULT_OWNER
    actor: Actor = SLOTCAST
    only_reads: bool = False  # the caller's word that it changes nothing at PostFast, which a hold allows
    request: RequestKey | None = None

    def for_owner(self, owner: str) -> "Context":
        return self if owner == self.owner else replace(self, owner=owner)

    def acting_as(self, actor: Actor) -> "Context":
        db = copy(self.db)  # shares the pool and the writers' queue
        db.actor = actor.name
        return replace(self, db=db, actor=actor)

    @property
    def keyring(self) -> Keyring:
        return Keyring.load(self.settings)

    def key(self, name: str) -> str | None:
        """A credential by its variable's name, read afresh. Those in the environment are the default owner's alone."""
        entry = self.db.call(vault.find, self.owner, name)
        return self._open(name, entry)

    def require_key(self, name: str) -> str:
        if key := self.key(name):
            return key
        raise PermanentError(Note(f"{name} is not set.", self.how_to_set(name))).about(Code.NO_KEY, name)

    def how_to_set(self, name: str) -> str:
        if self.owner == DEFAULT_OWNER:
            return Note("Set it in the dashboard's Settings, in the environment or in .env.", Step.SETTINGS())
        return Note("Set it in the dashboard's Settings.", Step.SET_KEY(name, "--owner", self.owner))

    @property
    def has_own_model(self) -> bool:
        """The operator's model server needs no key, and serves only the operator without one."""
        url = self.settings.openrouter_api_url
        return bool(url) and urlsplit(url).hostname != "openrouter.ai" and self.owner == DEFAULT_OWNER

    def environment_key(self, name: str) -> str | None:
        if self.owner != DEFAULT_OWNER:
            return None
        if value := getattr(self.settings, name.lower(), self.settings.variable(name)):
            hide(name, value)
        return value

    def _open(self, name: str, entry: vault.Entry | None) -> str | None:
        if entry is None:
            return self.environment_key(name)
        try:
            value = self.keyring.open(self.owner, name, entry.key_id, entry.sealed)
        except KeyringError:
            if name in ALERT_KEYS and (spare := self.environment_key(name)):
                return spare  # or the alert about the keyring could not go out
            raise
        hide(name, value)
        return value


def needs(
    role: Role, everywhere: bool = False
) -> Callable[[Callable[Concatenate[Context, P], T]], Callable[Concatenate[Context, P], T]]:
    """Marks an action with the least role that may call it. Where that depends on the case, it asks for more itself."""

    def mark(action: Callable[Concatenate[Context, P], T]) -> Callable[Concatenate[Context, P], T]:
        @wraps(action)
        def checked(ctx: Context, /, *args: P.args, **kwargs: P.kwargs) -> T:
            ctx.actor.require(role, everywhere=everywhere)
            return action(ctx, *args, **kwargs)

        return checked

    return mark


def open_context(settings: Settings | None = None, functions: Functions | None = None) -> Context:
    """Open the install that the environment names, creating or migrating its tables if need be."""
    settings = settings or load_settings()
    functions = functions or load_functions(Path.cwd())
    media = open_media(settings)
    if settings.slotcast_keyring:
        Keyring.load(settings)  # a mistake in it is told now, not at the first post
    db = Database(settings.database_url, settings.slotcast_home)
    db.migrate()
    return Context(settings, functions, db, media)


def open_media(settings: Settings) -> Store:
    address = settings.slotcast_media_url
    if not address:
        return FolderMedia(settings.slotcast_home / "media")
    if address.startswith("file:///"):
        return FolderMedia(Path(unquote(urlsplit(address).path)))
    if match := re.fullmatch(r"(?i:s3)://([\w.-]+)((?:/[\w-][\w.-]*)*)/?", address, re.ASCII):
        return BucketMedia(match[1], match[2].lstrip("/"), settings)
    fix = "must look like s3://bucket/prefix or file:///shared/folder. A server's address goes in AWS_ENDPOINT_URL."
    raise InputError([Problem("SLOTCAST_MEDIA_URL", fix)])
