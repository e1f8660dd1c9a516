"""The stored photos, fonts, logos and audio that automations name, and whose turn it is among the photos."""

import json
import random
import unicodedata
from collections.abc import Collection, Iterator, Sequence
from functools import lru_cache
from typing import Any, Literal

from sqlalchemy import ColumnElement, Connection, Select, Text, Update, and_, bindparam, case, func, select, update

from slotcast.context import Context
from slotcast.schemas.automation import Automation
from slotcast.schemas.look import Images
from slotcast.store.automations import WITH_SPECS, Stored
from slotcast.store.database import lock_subject
from slotcast.store.media import crops_folder
from slotcast.store.tables import assets, automations, images
from slotcast.support.errors import InputError, NotFoundError, Problem
from slotcast.support.reasons import Code

AssetKind = Literal["font", "logo", "audio"]


def stored_name(name: str) -> str:
    """`Bedrooms` and `bedrooms` are one collection or asset."""
    return unicodedata.normalize("NFC", name.strip()).lower()


def checked_name(name: str) -> str:
    """The stored name for something new."""
    name = stored_name(name)
    if not (0 < len(name) <= 100 and name.isprintable()) or {"/", "\\"} & set(name):
        fix = "must be 1 to 100 characters with no slash, such as bedrooms. The name comes first, then the files."
        raise InputError([Problem("name", fix)])
    return name


def image_key(owner: str, image_id: str) -> str:
    return f"{owner}/images/{image_id}.jpg"


def crops_key(owner: str, image_id: str, version: str, cut: str) -> str:
    return f"{crops_folder(owner)}/{image_id}/{version}-{cut}.bin"


def forget_crops(ctx: Context, image_id: str) -> None:
    ctx.media.delete_folder(f"{crops_folder(ctx.owner)}/{image_id}")


def in_collection(owner: str, name: str) -> ColumnElement[bool]:
    return and_(images.c.owner_id == owner, images.c.collection == stored_name(name))


def shows_pictures(automation: Automation) -> bool:
    return automation.kind == "slideshow" or automation.images is not None


def collections_named(automation: Automation) -> set[str]:
    chosen = (each.images for each in automation.variants() if each.images)
    names = ((each.collection, each.hook_collection, each.body_collection, each.cta_collection) for each in chosen)
    return {stored_name(name) for some in names for name in some if name}


def pictures_named(automation: Automation) -> set[str]:
    """Each COLLECTION/FILE that a slide, a role or a post asks for."""
    on_posts = {stored_name(each.image) for script in automation.content.scripts for each in script.pictures}
    if not (looks := [each.look for each in automation.variants() if shows_pictures(each)]):
        return on_posts
    of_roles = (each for look in looks for each in (look.hook, look.body, look.cta))
    own = (slide for script in automation.content.scripts for slide in script.slides if not isinstance(slide, str))
    return on_posts | {stored_name(each.image) for each in (*of_roles, *own) if each and each.image}


def image_named(conn: Connection, owner: str, picture: str) -> str:
    """The id of COLLECTION/FILE, where FILE is a name in any case, or an id. Of two with one name, the newer."""
    collection, _, file = map(stored_name, picture.partition("/"))
    listed = select(images.c.id, images.c.name).where(in_collection(owner, collection))
    for image_id, name in conn.execute(listed.order_by(images.c.added_at.desc(), images.c.id)).all():
        if file in (image_id, stored_name(name)):
            return str(image_id)
    missing = NotFoundError(f"The collection '{collection}' has no picture '{file}'.")
    raise missing.about(Code.NO_PHOTOS, f"{collection}/{file}")


def require_photos(conn: Connection, owner: str, name: str) -> None:
    """`name` is a collection, or one picture as COLLECTION/FILE."""
    if "/" in name:
        image_named(conn, owner, name)
    else:
        require_collection(conn, owner, name)


def collection_for(chosen: Images, slide: int, slides: int) -> str:
    last = slide == slides - 1
    own = chosen.hook_collection if slide == 0 else chosen.cta_collection if last else chosen.body_collection
    return stored_name(own or chosen.collection)


def require_collection(conn: Connection, owner: str, name: str) -> None:
    if conn.scalar(select(images.c.id).where(in_collection(owner, name)).limit(1)) is None:
        raise NotFoundError(f"The collection '{name}' has no images.").about(Code.NO_PHOTOS, stored_name(name))


def removed_among(conn: Connection, owner: str, image_ids: Sequence[str]) -> set[str]:
    removed = select(images.c.id).where(images.c.owner_id == owner, images.c.collection.is_(None))
    return set(conn.scalars(removed.where(images.c.id.in_(image_ids)))) if image_ids else set()


def longest_unused(
    conn: Connection, owner: str, name: str, needed: int, choice: int, shown: Collection[str] = ()
) -> list[str]:
    """The ids of up to `needed * choice` images, least recently used first. Other runs wait for the transaction.

    Those that the post has `shown` already are offered only if the others are too few.
    """
    lock_subject(conn, "images", owner)
    front = _queue(owner, name).limit(needed * (choice + 1))
    present = front.where(images.c.lost_at.is_(None))
    rows = conn.execute(present.where(images.c.id.not_in(shown)) if shown else present).all()
    if len(rows) < needed and shown:
        rows = conn.execute(present).all()
    if len(rows) < needed:  # better to stop at a lost photo than to repeat the few that are left
        rows = conn.execute(front).all()
    if not rows:
        require_collection(conn, owner, name)
    # A wide choice from a small collection must still leave out what the last post showed.
    rested = max(needed, len(rows) - needed, sum(row.turn == 0 for row in rows))
    return [row.id for row in rows[: min(rested, needed * choice)]]


def next_in_turn(conn: Connection, owner: str, name: str, count: int, shown: Collection[str]) -> list[str]:
    """Unlike `longest_unused`, this includes what the last post showed, and never what is lost or `shown`."""
    usable = _queue(owner, name).where(images.c.lost_at.is_(None), images.c.id.not_in(shown))
    return list(conn.scalars(usable.limit(count)))


def _queue(owner: str, name: str) -> Select[Any]:
    return select(images.c.id, images.c.turn).where(in_collection(owner, name)).order_by(images.c.turn, images.c.id)


def mark_used(conn: Connection, owner: str, image_ids: Sequence[str]) -> None:
    """Send the images to the back of their collections' queues."""
    if not image_ids:
        return
    lock_subject(conn, "images", owner)
    # Shuffled, or a collection of twelve would replay the same two slideshows for ever.
    unique = list(set(image_ids))
    shuffled = {f"id_{place}": image for place, image in enumerate(random.sample(unique, len(unique)))}
    conn.execute(_to_the_back(len(unique)), {"owner": owner, **shuffled})


@lru_cache  # building it takes longer than running it
def _to_the_back(count: int) -> Update:
    ids = [bindparam(f"id_{place}", type_=images.c.id.type) for place in range(count)]
    sister, owner = images.alias(), bindparam("owner", type_=Text)
    same_queue = and_(sister.c.owner_id == owner, sister.c.collection == images.c.collection)
    last = func.coalesce(select(func.max(sister.c.turn)).where(same_queue).scalar_subquery(), 0)
    place = case({id_: place for place, id_ in enumerate(ids, 1)}, value=images.c.id)
    return update(images).where(images.c.owner_id == owner, images.c.id.in_(ids)).values(turn=last + place)


def assets_named(automation: Automation) -> dict[AssetKind, str]:
    named: dict[AssetKind, str | None] = {
        "font": automation.look.font if automation.kind == "slideshow" else None,
        "logo": automation.look.logo if shows_pictures(automation) else None,
        "audio": automation.video.audio if automation.video else None,
    }
    return {kind: stored_name(name) for kind, name in named.items() if name}


def asset_file(conn: Connection, owner: str, kind: AssetKind, name: str) -> str:
    named = assets.c.owner_id == owner, assets.c.name == name, assets.c.kind == kind
    if key := conn.scalar(select(assets.c.file).where(*named)):
        return str(key)
    raise NotFoundError(f"There is no {kind} named '{name}'.").about(Code.NO_ASSET, f"{kind}:{name}")


def load_assets(ctx: Context, automation: Automation) -> dict[AssetKind, bytes]:
    files = {}
    for kind, name in assets_named(automation).items():
        key = ctx.db.call(asset_file, ctx.owner, kind, name)
        files[kind] = ctx.media.get(key)
    return files


def stored_automations(conn: Connection, owner: str, name: str, *, live: bool) -> Iterator[Automation]:
    """The owner's automations, or only the live ones, whose settings hold this stored name anywhere."""
    query = WITH_SPECS.where(automations.c.owner_id == owner).order_by(automations.c.id)
    if live:
        query = query.where(automations.c.armed_at.is_not(None))
    written = json.dumps(name, ensure_ascii=False)[1:-1]
    likely = (row for row in conn.execute(query) if written in stored_name(row.spec))  # parsing costs far more
    yield from (automation for row in likely if (automation := Stored.of(row).readable))
