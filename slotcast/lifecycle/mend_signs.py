"""Whether a cause is mended, by checks that cost no money. Each client loads only when it has to be asked.

A service is asked every minute within half an hour of a stopped post's time, and otherwise at least every five minutes.
No free request shows model credit or a subscription, so for those the nearest run is tried alone, and the rest once it
gets through. Those tries come at a tenth of the time to that post, between a minute and an hour apart.
"""

from datetime import datetime
from enum import Enum, auto
from typing import cast

from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.content import library, lost_files, uses
from slotcast.context import Context
from slotcast.runs.causes import SOON, Cause
from slotcast.store import automations
from slotcast.store.tables import model_calls, publications, runs
from slotcast.store.tables.direct import parts
from slotcast.support import clock
from slotcast.support.errors import SlotcastError
from slotcast.support.reasons import Code
from slotcast.support.settings import DEEPL_KEY, MODEL_KEY, POSTFAST_KEY


class Sign(Enum):
    STANDS = auto()
    MENDED = auto()
    UNKNOWN = auto()  # only a real request can tell


def needs_trial(cause: Cause) -> bool:
    """Whether only a real request can show a mend, as with a lapsed subscription. A refused one is not billed."""
    of_model = (cause.code, cause.target) == (Code.NO_CREDIT, MODEL_KEY)
    return of_model or cause.code in {Code.SUBSCRIPTION_LAPSED, Code.FILES_LOST}


def sign_of(ctx: Context, cause: Cause, needed_at: datetime | None) -> Sign:
    """`needed_at` is the time of the first post that waits for it."""
    try:
        if not needs_trial(cause):
            return Sign.MENDED if _is_mended(ctx, cause, needed_at) else Sign.STANDS
        if cause.code == Code.FILES_LOST:  # the files that a run needs may be back while others are not
            return Sign.UNKNOWN if lost_files.lost_originals(ctx) else Sign.MENDED
        with ctx.db.connect() as conn:
            if _has_worked_since(conn, cause):
                return Sign.MENDED
        if needed_at and cause.code == Code.NO_CREDIT:
            check_key(ctx, MODEL_KEY)
        return Sign.UNKNOWN
    except SlotcastError as error:
        # A good key with no credit is another cause, which the restarted run reports.
        replaced = error.reason.mendable and error.target == cause.target and error.code != cause.code
        return Sign.MENDED if replaced else Sign.STANDS


def check_key(ctx: Context, name: str, unsaved: str | None = None) -> None:
    """Raises unless the model's, DeepL's or Rendi's key is accepted."""
    from slotcast.content.asking import model_for
    from slotcast.providers.deepl import DeepL
    from slotcast.providers.openrouter import OpenRouter
    from slotcast.providers.rendi import Rendi

    if name == MODEL_KEY:
        (OpenRouter(unsaved, ctx.settings.openrouter_api_url) if unsaved else model_for(ctx)).check_key()
    elif name == DEEPL_KEY:
        DeepL(unsaved or ctx.require_key(name), ctx.settings.deepl_api_url).check_key()
    else:
        Rendi(unsaved or ctx.require_key(name), ctx.settings.rendi_api_url).check_key()


def _is_mended(ctx: Context, cause: Cause, needed_at: datetime | None) -> bool:
    match cause.code:
        case Code.NO_KEY:
            return bool(ctx.key(cause.target))
        case Code.ACCOUNT_DOWN:
            return _account_is_back(ctx, cause, ask=needed_at is not None)
        case Code.KEY_REFUSED if cause.target == POSTFAST_KEY:
            _listed_since(ctx, cause.seen_at)
        case Code.KEY_REFUSED | Code.NO_CREDIT:
            check_key(ctx, cause.target)
        case _:
            return ctx.db.call(_is_stocked, cause, needed_at or clock.now())
    return True


def _is_stocked(conn: Connection, cause: Cause, when: datetime) -> bool:
    owner = cause.owner_id
    match cause.code:
        case Code.NO_PHOTOS:
            library.require_photos(conn, owner, cause.target)
        case Code.NO_ASSET:
            kind, _, name = cause.target.partition(":")
            library.asset_file(conn, owner, cast(library.AssetKind, kind), name)
        case Code.SPEND_CAP:
            from slotcast.publish.budget import require_room  # loads every network's declaration

            require_room(conn, owner)
        case _:
            stored = automations.find(conn, owner, cause.target)
            return not (stored and stored.readable) or uses.remaining(conn, owner, stored.automation, when) != 0
    return True


def _account_is_back(ctx: Context, cause: Cause, ask: bool) -> bool:
    """While no post waits for it, the upkeep's own listings are enough."""
    known = ctx.db.call(directory.load, ctx.owner)
    if (account := known.find(cause.target)).direct:
        return not account.fault
    if ask:
        return not _listed_since(ctx, max(cause.seen_at, clock.now() - SOON / 2)).find(cause.target).fault
    return known.seen_at is not None and known.seen_at > cause.seen_at and not account.fault


def _listed_since(ctx: Context, since: datetime) -> directory.Directory:
    """One listing serves every cause that is looked at in the same round."""
    known = ctx.db.call(directory.load, ctx.owner)
    if known.seen_at and known.seen_at > since:
        return known
    return directory.refresh(ctx, postfast_for(ctx))


def _has_worked_since(conn: Connection, cause: Cause) -> bool:
    owner, since, pub = cause.owner_id, cause.seen_at, publications.c
    called = select(model_calls.c.at).where(model_calls.c.owner_id == owner, model_calls.c.at > since)
    later = runs.c.owner_id == owner, runs.c.scheduled_for > since, runs.c.created_at > since
    posted = select(runs.c.created_at).join(publications, pub.run_id == runs.c.id)
    direct = select(parts.c.number).where(parts.c.publication_id == pub.id)
    posted = posted.where(*later, pub.post_id.is_not(None), ~direct.exists())
    return conn.scalar((called if cause.code == Code.NO_CREDIT else posted).limit(1)) is not None
