"""One run's generation: what every step is given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256

from propcache.api import cached_property
from sqlalchemy import Connection

from slotcast.content import history, library
from slotcast.content.model import RunContent, ratio_of
from slotcast.context import Context
from slotcast.schemas.automation import Automation
from slotcast.schemas.look import Ratio
from slotcast.schemas.platforms import OwnLimits, Platform
from slotcast.store.media import run_folder


@dataclass(frozen=True)
class Work:
    ctx: Context
    run_id: str
    automation: Automation
    platforms: Sequence[Platform]
    """Where the run will go, as far as is known."""
    when: datetime
    """The slot, before jitter."""
    tentative: bool
    """Generate-now, which uses no script, hook or photo up."""
    transaction: Callable[[], AbstractContextManager[Connection]]
    """For every write. It raises if the run was taken away, and is never held across a request or a render."""
    save: Callable[[Connection, RunContent], None]
    limits: Mapping[Platform, OwnLimits] = field(default_factory=dict)
    """Of the accounts that have their own."""
    account: str = ""
    """The run's own, if each account has a run. `automation` is as that account sees it."""
    choosing: Callable[[], AbstractContextManager[Connection]] | None = None
    """As `transaction`, but it takes `history.lock` first. Needed where `transaction` locks a run."""

    @contextmanager
    def choice(self) -> Iterator[Connection]:
        """A transaction under `history.lock`, in which to choose or reserve a script, hook or copy."""
        with (self.choosing or self.transaction)() as conn:
            if not self.choosing:
                history.lock(conn, self.ctx.owner)
            yield conn

    def commit(self, content: RunContent) -> RunContent:
        with self.transaction() as conn:
            self.save(conn, content)
        return content

    def store(self, data: bytes, extension: str) -> str:
        """The file's media key. It is named by content, so a worker that lost the run overwrites nothing."""
        key = f"{run_folder(self.ctx.owner, self.run_id)}/{sha256(data).hexdigest()[:24]}.{extension}"
        self.ctx.media.put(key, data)
        return key

    @cached_property
    def ratios(self) -> list[Ratio]:
        """The shapes to make; none for plain text."""
        if not library.shows_pictures(self.automation):
            return []
        platforms: Sequence[Platform | None] = self.platforms or [None]
        return list(dict.fromkeys(ratio_of(self.automation, platform) for platform in platforms))

    @cached_property
    def assets(self) -> dict[library.AssetKind, bytes]:
        return library.load_assets(self.ctx, self.automation)
