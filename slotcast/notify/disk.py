"""A disk that fills up: a warning while there is room, and an alert that needs no write once there is none."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from slotcast.context import Context, open_media
from slotcast.notify.unrecorded import alert_unrecorded
from slotcast.runs import notices
from slotcast.store import owners
from slotcast.store.database import Database, DatabaseFull, DatabaseUnavailable
from slotcast.store.media import FolderMedia
from slotcast.support import clock
from slotcast.support.functions import load_functions
from slotcast.support.settings import Settings, load_settings

MEGABYTE = 1024 * 1024
LOW, LOW_SHARE = 1024 * MEGABYTE, 0.1  # whichever is less
FULL = MEGABYTE

_telling = Lock()


class Shortage(NamedTuple):
    folder: Path
    free: int

    @property
    def full(self) -> bool:
        return self.free < FULL

    def __str__(self) -> str:
        state = "is full" if self.full else f"has only {self.free // MEGABYTE} MB left"
        return f"The disk of {self.folder} {state}. Posting stops on a full disk: free some space or enlarge it."


def shortage(ctx: Context) -> Shortage | None:
    """The fullest of the disks that hold the SQLite file and the media folder, if it is short of room."""
    folders = [] if ctx.settings.database_url else [ctx.settings.slotcast_home]
    folders += [ctx.media.root] if isinstance(ctx.media, FolderMedia) else []
    usages = [(folder, shutil.disk_usage(folder)) for folder in folders if folder.exists()]
    short = [Shortage(folder, disk.free) for folder, disk in usages if disk.free < min(LOW, disk.total * LOW_SHARE)]
    return min(short, key=lambda each: each.free, default=None)


def warn_of_low_disk(ctx: Context) -> None:
    """Once a day. Only the operator can make room."""
    if found := shortage(ctx):
        with ctx.db.transaction() as conn:
            notices.alert(conn, ctx, f"disk:{clock.today()}:{found.full}", str(found))


@contextmanager
def alarm_when_full() -> Iterator[None]:
    """Alert if the block fails for a full disk. It opens the install itself, since that may be what failed."""
    try:
        yield
    except DatabaseFull as error:
        settings = load_settings()
        with _telling, suppress(DatabaseUnavailable), closing(_readable(settings)) as db:
            ctx = Context(settings, load_functions(None), db, open_media(settings))
            affected = db.call(owners.with_posts_to_come)
            for owner in affected:
                text = f"No new posts go out: Slotcast cannot write to its disk.\n{error}"
                alert_unrecorded(ctx.for_owner(owner), "disk-full", text)
        raise


def _readable(settings: Settings) -> Database:
    db = Database(settings.database_url, settings.slotcast_home)
    try:
        db.revision()
    except DatabaseUnavailable:
        db.close()
        return Database(settings.database_url, settings.slotcast_home, file_only=True)
    return db
