"""The stored photos, fonts, logos and audio that automations name, and whose turn it is among the photos."""

import random
import shlex
import unicodedata
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import ColumnElement, Connection, and_, case, func, select, update

from slotcast.content.locks import take_turn
from slotcast.errors import NotFoundError
from slotcast.schemas.automation import Automation, Images
from slotcast.store.tables import assets, images

AssetKind = Literal["font", "logo", "audio"]


def stored_name(name: str) -> str:
    """`Bedrooms` and `bedrooms` are one collection or asset."""
    return unicodedata.normalize("NFC", name.strip()).lower()


def image_key(owner: str, image_id: str) -> str:
    return f"{owner}/images/{image_id}.jpg"


def in_collection(owner: str, name: str) -> ColumnElement[bool]:
    return and_(images.c.owner_id == owner, images.c.collection == stored_name(name))


def collections_named(automation: Automation) -> set[str]:
    chosen = automation.images
    if chosen is None:
        return set()
    names = (chosen.collection, chosen.hook_collection, chosen.body_collection, chosen.cta_collection)
    return {stored_name(name) for name in names if name}


def collection_for(chosen: Images, slide: int, slides: int) -> str:
    last = slide == slides - 1
    own = chosen.hook_collection if slide == 0 else chosen.cta_collection if last else chosen.body_collection
    return stored_name(own or chosen.collection)


def require_collection(conn: Connection, owner: str, name: str) -> None:
    if conn.scalar(select(images.c.id).where(in_collection(owner, name)).limit(1)) is None:
        raise NotFoundError(
            f"The collection '{name}' has no images. Add some with `slotcast collection add {shlex.quote(name)} PATH`."
        )


def longest_unused(conn: Connection, owner: str, name: str, limit: int) -> list[str]:
    """Image ids, least recently used first. No other run can look until the transaction ends."""
    take_turn(conn, "images", owner)
    query = select(images.c.id).where(in_collection(owner, name)).order_by(images.c.turn, images.c.id).limit(limit)
    found = list(conn.scalars(query))
    if not found:
        require_collection(conn, owner, name)
    return found


def mark_used(conn: Connection, owner: str, image_ids: Sequence[str]) -> None:
    """Send the images to the back of their collections' queues."""
    if not image_ids:
        return
    take_turn(conn, "images", owner)
    mine = and_(images.c.owner_id == owner, images.c.id.in_(image_ids))
    sister = images.alias()
    same_queue = and_(sister.c.owner_id == owner, sister.c.collection == images.c.collection)
    last = func.coalesce(select(func.max(sister.c.turn)).where(same_queue).scalar_subquery(), 0)
    # Shuffled, or a collection of twelve would replay the same two slideshows for ever.
    places = {image: place for place, image in enumerate(random.sample(image_ids, len(image_ids)), 1)}
    conn.execute(update(images).where(mine).values(turn=last + case(places, value=images.c.id)))


def assets_named(automation: Automation) -> dict[AssetKind, str]:
    shown = automation.kind == "slideshow" or automation.images is not None
    named: dict[AssetKind, str | None] = {
        "font": automation.look.font if automation.kind == "slideshow" else None,
        "logo": automation.look.logo if shown else None,
        "audio": automation.video.audio if automation.video else None,
    }
    return {kind: stored_name(name) for kind, name in named.items() if name}


def asset_keys(conn: Connection, owner: str, automation: Automation) -> dict[AssetKind, str]:
    """The media key of each asset that the automation needs."""
    keys = {}
    for kind, name in assets_named(automation).items():
        row = conn.execute(select(assets).where(assets.c.owner_id == owner, assets.c.name == name)).first()
        if row is None or row.kind != kind:
            raise NotFoundError(
                f"There is no {kind} named '{name}'. Add it with `slotcast asset add {shlex.quote(name)} FILE`."
            )
        keys[kind] = row.file
    return keys
