"""Reading an owner's photos, slides and videos by key."""

import re

from slotcast.context import Context
from slotcast.support.errors import NotFoundError, PermanentError

_SHOWN = re.compile(r"(?:images|runs/[0-9a-f]{1,64})/[0-9a-f]{1,64}\.(?:jpg|mp4)")


def read(ctx: Context, key: str, width: int | None = None) -> bytes:
    """The file, or a picture at this width. Only keys of the shapes that Slotcast writes reach the store."""
    owner, _, rest = key.partition("/")
    missing = NotFoundError("There is no such file. The files of old runs are removed after a while.")
    if owner != ctx.owner or not _SHOWN.fullmatch(rest) or (width and not key.endswith(".jpg")):
        raise missing
    try:
        data = ctx.media.get(key)
    except PermanentError:
        raise missing from None
    if not width:
        return data
    from slotcast.render.photos import thumbnail

    return thumbnail(data, width)
