"""Trouble that is known before a run starts, for `apply`, `why` and `doctor` to tell."""

from collections.abc import Iterator

from sqlalchemy import Connection

from slotcast.actions.accounts import KEY
from slotcast.content import library, pool
from slotcast.context import Context
from slotcast.errors import PermanentError
from slotcast.publish import accounts
from slotcast.schemas.automation import Automation
from slotcast.store import automations


def obstacles(conn: Connection, ctx: Context, automation: Automation) -> Iterator[str]:
    """What would make the automation's next run fail, as far as the database knows."""
    known = accounts.directory(conn, ctx.owner)
    targets = known.resolve(automation.accounts)
    needs = {
        KEY: automation.posting_mode == "auto" and not all(account.direct for account in targets),
        "OPENROUTER_API_KEY": not automation.content.scripts and not ctx.has_own_model,
        "DEEPL_KEY": automation.translate,
        "RENDI_API_KEY": automation.video and automation.video.renderer == "rendi",
    }
    yield from (f"{name} is missing. {ctx.how_to_set(name)}" for name in needs if needs[name] and not ctx.key(name))
    for name in sorted(library.collections_named(automation)):
        try:
            library.require_collection(conn, ctx.owner, name)
        except PermanentError as error:
            yield str(error)
    for account in targets if automation.posting_mode != "manual" else ():
        if known.is_paused(account):
            yield f"{account.name} is paused until `slotcast account resume {account.name}`."
        elif account.fault and (known.seen_at or account.direct):
            yield f"{account.name}: {account.fault}"


def twins(conn: Connection, owner: str, automation: Automation) -> Iterator[str]:
    """Each automation keeps its own history, so one applied under a new id repeats the old one's posts."""
    own = {pool.script_key(script) for script in automation.content.scripts}
    for stored in automations.on_accounts(conn, owner, automation.accounts) if own else ():
        other = stored.readable if stored.live and stored.id != automation.id else None
        if other and own.intersection(map(pool.script_key, other.content.scripts)):
            yield (
                f"{automation.id} shares scripts and an account with {other.id}, so those posts would go out twice. "
                f"If it replaces that one, run `slotcast automation delete {other.id}`."
            )
            return
