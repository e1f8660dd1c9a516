"""Trouble that is known before a run starts, for `apply`, `why` and `doctor` to tell."""

from collections.abc import Callable, Iterator
from functools import cache

from sqlalchemy import Connection

from slotcast.accounts import directory
from slotcast.content import library, pool
from slotcast.context import Context
from slotcast.schemas.automation import Automation
from slotcast.store import automations
from slotcast.store.keyring import KeyringError
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError
from slotcast.support.reasons import Code, Reason
from slotcast.support.settings import DEEPL_KEY, MODEL_KEY, POSTFAST_KEY, RENDI_KEY

ALL_PAUSED = Note("Everything is paused, so nothing posts.", Step.RESUME_ALL())
MOST_WARNINGS = 20


class Survey:
    """Finds the obstacles of many automations, looking up each key, collection and asset once."""

    def __init__(self, conn: Connection, ctx: Context) -> None:
        self._conn, self._ctx = conn, ctx
        self._known = directory.load(conn, ctx.owner)
        self._of_key, self._of = cache(self._key_fault), cache(self._fault)

    def obstacles(self, automation: Automation) -> Iterator[str]:
        return (reason.text for reason in self.reasons(automation))

    def of_names(self, automation: Automation) -> Iterator[str]:
        """Those of the collections, assets and accounts that it names, which are worth knowing before it is live."""
        return (reason.text for reason in self._of_names(automation))

    def reasons(self, automation: Automation) -> Iterator[Reason]:
        targets, services = self._known.resolve(automation.accounts), automations.services_of(automation)
        needs = {
            POSTFAST_KEY: automation.posting_mode == "auto" and directory.via_postfast(targets),
            MODEL_KEY: not (automation.content.scripts or automation.is_queue or self._ctx.has_own_model),
            DEEPL_KEY: services.uses_deepl,
            RENDI_KEY: services.uses_rendi,
        }
        yield from filter(None, (self._of_key(name) for name in needs if needs[name]))
        yield from self._of_names(automation)

    def _of_names(self, automation: Automation) -> Iterator[Reason]:
        known = self._known
        photos = library.collections_named(automation) | library.pictures_named(automation)
        yield from filter(None, (self._of(library.require_photos, name) for name in sorted(photos)))
        assets = {named for each in automation.variants() for named in library.assets_named(each).items()}
        yield from filter(None, (self._of(library.asset_file, *named) for named in sorted(assets)))
        for account in known.resolve(automation.accounts) if automation.posting_mode != "manual" else ():
            if known.is_paused(account):
                paused = Note(f"{account.name} is paused.", Step.RESUME_ACCOUNT(account.name))
                yield Reason(Code.ACCOUNT_PAUSED, paused)
            elif account.obstacle and known.has_checked(account):
                yield account.obstacle.saying(Note(f"{account.name}:", account.fault))

    def _key_fault(self, name: str) -> Reason | None:
        try:
            missing = Reason(Code.NO_KEY, Note(f"{name} is missing.", self._ctx.how_to_set(name)), name)
            return None if self._ctx.key(name) else missing
        except KeyringError as error:
            return error.reason

    def _fault(self, look_up: Callable[..., object], *named: str) -> Reason | None:
        try:
            look_up(self._conn, self._ctx.owner, *named)
        except PermanentError as error:
            return error.reason
        return None


def obstacles(conn: Connection, ctx: Context, automation: Automation) -> Iterator[str]:
    """What would make the automation's next run fail, as far as the database knows."""
    return Survey(conn, ctx).obstacles(automation)


def twins(conn: Connection, owner: str, automation: Automation) -> Iterator[str]:
    """An account gets each script once, so two automations that list it use it up for each other."""
    own = {pool.script_key(script) for script in automation.content.scripts}
    for stored in automations.on_accounts(conn, owner, automation.accounts) if own else ():
        other = stored.readable if stored.live and stored.id != automation.id else None
        if other and own.intersection(map(pool.script_key, other.content.scripts)):
            yield Note(
                f"{automation.id} shares scripts and an account with {other.id}, so only one of them posts each.",
                f"If it replaces {other.id}, that one should go.",
                Step.DELETE_AUTOMATION(other.id),
            )
            return
