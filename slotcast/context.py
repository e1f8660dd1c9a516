"""What every action and job works with: one owner's view of one install."""

from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import urlsplit

from slotcast.errors import PermanentError
from slotcast.functions import Functions, load_functions
from slotcast.reasons import Code
from slotcast.settings import ALERT_KEYS, Settings, hide, load_settings
from slotcast.store import holds, vault
from slotcast.store.database import Database
from slotcast.store.keyring import Keyring, KeyringError
from slotcast.store.media import Media, open_media
from slotcast.store.tables import DEFAULT_OWNER


@dataclass(frozen=True)
class Context:
    settings: Settings
    functions: Functions
    db: Database
    media: Media
    owner: str = DEFAULT_OWNER
    only_reads: bool = False  # the caller's word that it changes nothing at PostFast, which a hold allows

    def for_owner(self, owner: str) -> "Context":
        return self if owner == self.owner else replace(self, owner=owner)

    @property
    def keyring(self) -> Keyring:
        return Keyring.load(self.settings)

    def key(self, name: str) -> str | None:
        """A credential by its variable's name, read afresh. Those in the environment are the default owner's alone."""
        with self.db.connect() as conn:
            entry = vault.find(conn, self.owner, name)
        return self._open(name, entry)

    def require_key(self, name: str) -> str:
        with self.db.connect() as conn:
            entry = vault.find(conn, self.owner, name)
        # Every post and delete needs this key, and the hold arrives in the same row.
        if entry.held_since and name == "POSTFAST_API_KEY" and not self.only_reads:
            raise holds.OnHold(holds.explain(entry.held_since))
        if key := self._open(name, entry):
            return key
        raise PermanentError(f"{name} is not set. {self.how_to_set(name)}").about(Code.NO_KEY, name)

    def how_to_set(self, name: str) -> str:
        if self.owner == DEFAULT_OWNER:
            return "Set it in the dashboard's Settings, in the environment or in .env."
        return f"Set it in the dashboard's Settings, or with `slotcast keys set {name} --owner {self.owner}`."

    @property
    def has_own_model(self) -> bool:
        """The operator's model server needs no key, and serves only the operator without one."""
        url = self.settings.openrouter_api_url
        return bool(url) and urlsplit(url).hostname != "openrouter.ai" and self.owner == DEFAULT_OWNER

    def environment_key(self, name: str) -> str | None:
        return getattr(self.settings, name.lower(), None) if self.owner == DEFAULT_OWNER else None

    def _open(self, name: str, entry: vault.Entry) -> str | None:
        if not (entry.key_id and entry.sealed):
            return self.environment_key(name)
        try:
            value = self.keyring.open(self.owner, name, entry.key_id, entry.sealed)
        except KeyringError:
            if name in ALERT_KEYS and (spare := self.environment_key(name)):
                return spare  # or the alert about the keyring could not go out
            raise
        hide(name, value)
        return value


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
