"""Stored photos, ready to draw: each one's subject, and its crops from the cache or made afresh."""

import logging
from collections.abc import Collection
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from sqlalchemy import select, update

from slotcast.content.library import crops_key, image_key
from slotcast.context import Context
from slotcast.render.crops import Crops, read_crops, read_cut
from slotcast.render.photos import find_subjects_apart, make_cut
from slotcast.render.subject import Subject
from slotcast.store.tables import images
from slotcast.support.errors import PermanentError, SlotcastError, TransientError

log = logging.getLogger(__name__)


class Drawable(NamedTuple):
    crops: Crops
    subject: Subject
    description: str


def drawable(ctx: Context, image_ids: Collection[str]) -> dict[str, Drawable]:
    if not image_ids:
        return {}
    rows = ctx.db.rows(select(images).where(images.c.owner_id == ctx.owner, images.c.id.in_(image_ids)))
    subjects = {row.id: Subject.model_validate(row.subject) for row in rows if row.subject}
    subjects |= _found(ctx, [row.id for row in rows if not row.subject])
    subjects = dict.fromkeys(image_ids, Subject()) | subjects
    described = {row.id: row.description or "" for row in rows}
    return {
        id_: Drawable(read_crops(partial(_cut, ctx, id_, subject)), subject, described.get(id_, ""))
        for id_, subject in subjects.items()
    }


def _found(ctx: Context, image_ids: list[str]) -> dict[str, Subject]:
    """For photos that were stored without a subject. If the search fails they are cropped as they always were."""
    if not image_ids:
        return {}
    masters = [ctx.media.get(image_key(ctx.owner, image)) for image in image_ids]
    try:
        subjects = dict(zip(image_ids, find_subjects_apart(masters), strict=True))
    except TransientError as error:
        log.warning("%s They are cropped about their centres this time.", error)
        return {}
    for image, subject in subjects.items():
        unknown = update(images).where(images.c.id == image, images.c.subject.is_(None))
        ctx.db.write(unknown.values(subject=subject.model_dump(mode="json")))
    return subjects


def _cut(ctx: Context, image_id: str, subject: Subject, name: str) -> bytes:
    key = crops_key(ctx.owner, image_id, subject.crops_key, name)
    with suppress(PermanentError):  # not there, or damaged
        read_cut(cached := ctx.media.get(key))
        return cached
    cut = make_cut(ctx.media.get(image_key(ctx.owner, image_id)), subject, name)
    with suppress(SlotcastError):  # a cache that cannot be written costs only time
        ctx.media.put(key, cut)
    return cut
