"""Fonts, logos and audio, stored under a name so that no automation ever holds a path."""

from collections.abc import Iterator
from pathlib import Path, PurePath
from uuid import uuid4

from sqlalchemy import Connection, delete, insert, select

from slotcast.actions import guards
from slotcast.content.library import AssetKind, assets_named, checked_name, stored_automations, stored_name
from slotcast.context import Context, Role, needs
from slotcast.lifecycle.mending import restart_mended
from slotcast.render.video import check_audio
from slotcast.schemas.automation import Automation
from slotcast.schemas.views import View
from slotcast.store.database import lock_subject
from slotcast.store.tables import assets
from slotcast.support.advice import Note, Step
from slotcast.support.errors import ConflictError, InputError, NotFoundError, PermanentError, Problem
from slotcast.support.reasons import Code

SUFFIXES: dict[AssetKind, tuple[str, ...]] = {
    "font": (".ttf", ".otf", ".ttc", ".woff", ".woff2"),
    "logo": (".png", ".jpg", ".jpeg", ".webp", ".heic", ".avif"),
    "audio": (".mp3", ".m4a", ".aac", ".wav", ".flac", ".ogg"),
}


class Asset(View):
    name: str
    kind: AssetKind
    size: int


@needs(Role.WRITER)
def add_asset(ctx: Context, name: str, source: Path | tuple[str, bytes]) -> Asset:
    """Store a file or a `(file name, bytes)` upload, in place of any asset of the same name and kind."""
    name = checked_name(name)
    with ctx.db.connect() as conn:
        guards.require_may_affect(conn, ctx, _users(conn, ctx.owner, name), f"the asset {name}")
    kind, data = _read(source)
    key = f"{ctx.owner}/assets/{uuid4().hex}"
    ctx.media.put(key, data)
    try:
        with ctx.db.transaction() as conn:
            old = _take_out(conn, ctx.owner, name)
            if old and old[0] != kind:
                raise ConflictError(f"'{name}' is already the name of a {old[0]} asset. Choose another name.")
            conn.execute(insert(assets).values(owner_id=ctx.owner, name=name, kind=kind, file=key, size=len(data)))
    except ConflictError:
        ctx.media.delete(key)
        raise
    if old:
        ctx.media.delete(old[1])
    restart_mended(ctx, Code.NO_ASSET, Code.FILES_LOST)
    return Asset(name=name, kind=kind, size=len(data))


def list_assets(ctx: Context) -> list[Asset]:
    query = select(assets.c.name, assets.c.kind, assets.c.size).where(assets.c.owner_id == ctx.owner)
    return list(map(Asset.model_validate, sorted(ctx.db.rows(query))))


@needs(Role.ADMIN)
def remove_asset(ctx: Context, name: str) -> None:
    name = stored_name(name)
    with ctx.db.transaction() as conn:
        if not (old := _take_out(conn, ctx.owner, name)):
            raise NotFoundError(Note(f"There is no asset named '{name}'.", Step.ASSETS()))
        if users := [each.id for each in _users(conn, ctx.owner, name)]:
            raise ConflictError(f"'{name}' is used by {', '.join(users)}. Take it out of the automation first.")
    ctx.media.delete(old[1])


def _users(conn: Connection, owner: str, name: str) -> Iterator[Automation]:
    likely = stored_automations(conn, owner, name, live=False)
    return (each for each in likely if any(name in assets_named(variant).values() for variant in each.variants()))


def _take_out(conn: Connection, owner: str, name: str) -> tuple[str, str] | None:
    """Delete the asset's row, and return its kind and media key."""
    lock_subject(conn, "assets", owner)
    named = delete(assets).where(assets.c.owner_id == owner, assets.c.name == name)
    row = conn.execute(named.returning(assets.c.kind, assets.c.file)).first()
    return None if row is None else (row.kind, row.file)


def _read(source: Path | tuple[str, bytes]) -> tuple[AssetKind, bytes]:
    from slotcast.imports.image_files import read_file

    file_name = str(source) if isinstance(source, Path) else source[0]
    suffix = PurePath(file_name).suffix.lower()
    try:
        data = read_file(source) if isinstance(source, Path) else source[1]
        for kind, suffixes in SUFFIXES.items():
            if suffix in suffixes:
                return kind, _prepared(kind, data)
    except PermanentError as error:
        raise InputError([Problem("", str(error), file_name)]) from None
    kinds = "; ".join(f"{kind}: {', '.join(suffixes)}" for kind, suffixes in SUFFIXES.items())
    raise InputError([Problem("", f"is not a kind of file that an asset can be ({kinds}).", file_name)])


def _prepared(kind: AssetKind, data: bytes) -> bytes:
    """What to store. Raises PermanentError if the file cannot be used."""
    from slotcast.render.fonts import read_font
    from slotcast.render.logos import prepare_logo

    if kind == "logo":
        return prepare_logo(data)
    if kind == "font":
        read_font(data)
    else:
        check_audio(data)
    return data
