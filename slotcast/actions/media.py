"""Reading an owner's photos, slides and videos by key."""

import re

from sqlalchemy import select

from slotcast.accounts.reach import Reach
from slotcast.context import Context
from slotcast.store.tables import runs
from slotcast.store.tables.one_offs import posts
from slotcast.support.errors import NotFoundError, PermanentError

_SHOWN = re.compile(r"(?:images|runs/[0-9a-f]{1,64})/[0-9a-f]{1,64}\.(?:jpg|mp4)")


def read(ctx: Context, key: str, width: int | None = None) -> bytes:
    """The file, or a picture at this width. Only keys of the shapes that Slotcast writes reach the store."""
    owner, _, rest = key.partition("/")
    missing = NotFoundError("There is no such file. The files of old runs are removed after a while.")
    if owner != ctx.owner or not _SHOWN.fullmatch(rest) or (width and not key.endswith(".jpg")):
        raise missing
    if rest.startswith("runs/") and not _in_reach(ctx, rest.split("/")[1]):
        raise missing
    try:
        data = ctx.media.get(key)
    except PermanentError:
        raise missing from None
    if not width:
        return data
    from slotcast.render.photos import thumbnail

    return thumbnail(data, width)


def _in_reach(ctx: Context, folder: str) -> bool:
    """A folder is a run's, or is shared by the posts of one import."""
    if not ctx.actor.accounts:
        return True
    sharing = select(posts.c.id).filter_by(owner_id=ctx.owner, folder=folder)
    with ctx.db.connect() as conn:
        showing = select(runs.c.id).where((runs.c.id == folder) | runs.c.id.in_(sharing), Reach(conn, ctx).runs)
        return conn.scalar(showing.limit(1)) is not None
