"""A part's files as a network takes them, and the expiring links at which some networks fetch them."""

from base64 import b64decode, b64encode
from contextlib import suppress
from datetime import timedelta
from functools import partial

from slotcast.context import Context
from slotcast.providers.networks.declaration import Network
from slotcast.providers.networks.seam import Limits, Media, Part
from slotcast.schemas.parts import Attachment, PostPart
from slotcast.store.bucket import BucketMedia
from slotcast.store.keyring import KeyringError
from slotcast.support import clock

LINK_LASTS = timedelta(days=1)
HOW_TO_LINK = "Set SLOTCAST_PUBLIC_URL, or keep media in a bucket with SLOTCAST_MEDIA_URL."
LINKS = "link to a file"  # what they are sealed as. No owner has the empty id, so nothing else opens as one


def outgoing(ctx: Context, network: Network, limits: Limits, part: PostPart) -> Part:
    media = tuple(_media(ctx, network, each) for each in part.media)
    return Part(part.text, media, part.first_comment, part.document(limits.document_pages), options=part.options)


def _media(ctx: Context, network: Network, file: Attachment) -> Media:
    address = partial(link_to, ctx, file.key) if network.public_media and can_link(ctx) else None
    width, height, seconds = (file.clip.width, file.clip.height, file.clip.seconds) if file.clip else (0, 0, 0)
    size, read = ctx.media.size(file.key), partial(ctx.media.get, file.key)
    return Media(file.content_type, size, read, address, file.alt, width or None, height or None, seconds or None)


def can_link(ctx: Context) -> bool:
    return isinstance(ctx.media, BucketMedia) or bool(ctx.settings.slotcast_public_url)


def link_to(ctx: Context, key: str) -> str:
    """A bucket that is reached by plain HTTP is taken to be private, if there is another way."""
    public, private = ctx.settings.slotcast_public_url, (ctx.settings.aws_endpoint_url or "").startswith("http://")
    if isinstance(ctx.media, BucketMedia) and not (private and public):
        return ctx.media.signed_link(key, LINK_LASTS)
    key_id, sealed = ctx.keyring.seal("", LINKS, f"{int((clock.now() + LINK_LASTS).timestamp())} {key}")
    token = b64encode(b64decode(sealed), b"-_").decode().rstrip("=")
    return f"{str(public).rstrip('/')}/shared/{key_id}.{token}.{'mp4' if key.endswith('.mp4') else 'jpg'}"


def linked_key(ctx: Context, name: str) -> str | None:
    """The media key behind the end of a link, unless that has expired or was not made here."""
    with suppress(ValueError, KeyringError):
        key_id, token, _ = name.split(".")
        sealed = b64encode(b64decode(f"{token}==", b"-_")).decode()
        until, _, key = ctx.keyring.open("", LINKS, key_id, sealed).partition(" ")
        if clock.now().timestamp() < int(until):
            return key
    return None
