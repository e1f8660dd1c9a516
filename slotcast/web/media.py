"""Photos, slides and videos."""

import re
from enum import IntEnum

from fastapi import APIRouter, HTTPException, Request, Response

from slotcast.actions import media
from slotcast.publish.attachments import linked_key
from slotcast.store.media import content_type
from slotcast.web.deps import Owner

router = APIRouter(tags=["media"])
shared_router = APIRouter(include_in_schema=False)

# A key never gets other content, so a browser need not ask twice.
CACHED = {"Cache-Control": "private, max-age=31536000, immutable", "Accept-Ranges": "bytes"}


class Width(IntEnum):
    SMALL = 96
    MEDIUM = 240
    LARGE = 480


@router.get(
    "/media/{key:path}", response_class=Response, responses={200: {"content": {"image/jpeg": {}, "video/mp4": {}}}}
)
def read_media(ctx: Owner, request: Request, key: str, width: Width | None = None) -> Response:
    """A photo, slide or video by its media key. A `width` of 96, 240 or 480 gives a thumbnail."""
    return _file(request, key, media.read(ctx, key, width), CACHED)


@shared_router.api_route("/shared/{name}", methods=["GET", "HEAD"])
def read_shared(request: Request, name: str) -> Response:
    """For a network that fetches a post's media. The name is the credential, for this one file and for a day."""
    ctx = request.app.state.ctx
    if not ((key := linked_key(ctx, name)) and ctx.media.has(key)):
        raise HTTPException(403, "This link has expired, or was never made here.")
    return _file(request, key, ctx.media.get(key), {"Accept-Ranges": "bytes"})


def _file(request: Request, key: str, data: bytes, headers: dict[str, str]) -> Response:
    kind = content_type(key)
    # Safari plays no video from a server that ignores ranges.
    if wanted := re.fullmatch(r"bytes=([0-9]{1,12})-([0-9]{0,12})", request.headers.get("range", "")):
        first, last = int(wanted[1]), min(int(wanted[2] or len(data)), len(data) - 1)
        if first <= last:
            part = {"Content-Range": f"bytes {first}-{last}/{len(data)}"}
            return Response(data[first : last + 1], 206, headers | part, kind)
    return Response(data, headers=headers, media_type=kind)
