"""What every action and job works with: one owner's view of one install."""

from dataclasses import dataclass, replace
from pathlib import Path

from slotcast.errors import PermanentError
from slotcast.functions import Functions, load_functions
from slotcast.settings import Settings, load_settings
from slotcast.store.database import Database
from slotcast.store.media import FolderMedia, Media
from slotcast.store.tables import DEFAULT_OWNER


@dataclass(frozen=True)
class Context:
    settings: Settings
    functions: Functions
    db: Database
    media: Media
    owner: str = DEFAULT_OWNER

    def for_owner(self, owner: str) -> "Context":
        return self if owner == self.owner else replace(self, owner=owner)

    def key(self, name: str) -> str | None:
        """A credential by its variable's name. Those in the environment are the default owner's alone."""
        return getattr(self.settings, name.lower()) if self.owner == DEFAULT_OWNER else None

    def require_key(self, name: str) -> str:
        if key := self.key(name):
            return key
        raise PermanentError(f"{name} is not set. Set it in the environment or in .env.")


def open_context(settings: Settings | None = None, functions: Functions | None = None) -> Context:
    """Open the install that the environment names, creating or migrating its tables if need be."""
    settings = settings or load_settings()
    functions = functions or load_functions(Path.cwd())
    db = Database(settings.database_url, settings.slotcast_home)
    db.migrate()
    return Context(settings, functions, db, FolderMedia(settings.slotcast_home / "media"))
