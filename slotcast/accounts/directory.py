"""PostFast's accounts as last seen, the connected LinkedIn members, and which of them an automation's names mean."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from difflib import get_close_matches
from functools import cached_property
from typing import TYPE_CHECKING

from sqlalchemy import Connection, delete, select

from slotcast.accounts import members
from slotcast.context import Context
from slotcast.schemas.platforms import Platform, platform_of
from slotcast.store.database import upsert
from slotcast.store.tables import account_pauses, accounts
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import WaitError
from slotcast.support.reasons import Code, Reason

if TYPE_CHECKING:
    from slotcast.providers.postfast import PostFast

FRESH = timedelta(minutes=1)


PUT_BACK = "If the key was replaced, put back a key of the earlier workspace."


class OutOfReach(WaitError):
    code = Code.OUT_OF_REACH


@dataclass(frozen=True)
class Account:
    id: str
    name: str
    fault: str | None = None  # what stops it from posting, and the fix
    barred_by: Reason | None = None  # a fault that is not the account's own, such as a refused key

    @property
    def obstacle(self) -> Reason | None:
        return self.barred_by or (Reason(Code.ACCOUNT_DOWN, self.fault, self.name.lower()) if self.fault else None)

    @property
    def platform(self) -> Platform | None:
        return platform_of(self.name)

    @property
    def direct(self) -> bool:
        return members.is_direct(self.id)

    @property
    def spellings(self) -> set[str]:
        return {self.id.lower(), self.name.lower()}


@dataclass(frozen=True)
class Directory:
    accounts: Sequence[Account]
    paused: frozenset[str]
    seen_at: datetime | None

    @cached_property
    def _by_spelling(self) -> dict[str, list[Account]]:
        found = defaultdict(list)
        for account in self.accounts:
            for spelling in account.spellings:
                found[spelling].append(account)
        return found

    def find(self, written: str) -> Account:
        """The account meant, or a stand-in whose fault says why there is none."""
        matches = self._by_spelling.get(written.lower(), [])
        matches = [account for account in matches if account.direct] or matches  # whatever PostFast gains later
        matches = [account for account in matches if not account.fault] or matches  # a reconnect can leave a twin
        if len(matches) == 1:
            return matches[0]
        if matches:
            ids = ", ".join(account.id for account in matches)
            return Account(written, written, f"There are several accounts of this name. Use its id instead: {ids}.")
        likely = get_close_matches(written, [account.name for account in self.accounts], 1)
        fix = f"Did you mean {likely[0]}?" if likely else Note("Connect it there.", Step.ACCOUNTS())
        if platform_of(written) == "linkedin":
            fix = fix if likely else Note("Connect it at PostFast, or directly.", Step.CONNECT())
            return Account(written, written, Note("No such account is connected.", fix))
        return Account(written, written, Note("PostFast has no such account.", fix))

    def resolve(self, names: Iterable[str]) -> list[Account]:
        """Each account once, however many ways it is spelt."""
        return list({account.id: account for account in map(self.find, names)}.values())

    def is_paused(self, account: Account) -> bool:
        return bool(account.spellings & self.paused)


def load(conn: Connection, owner: str) -> Directory:
    rows = conn.execute(select(accounts).where(accounts.c.owner_id == owner).order_by(accounts.c.name)).all()
    paused = conn.scalars(select(account_pauses.c.account).where(account_pauses.c.owner_id == owner)).all()
    seen_at = max((row.seen_at for row in rows), default=None)
    found = [Account(row.id, row.name, row.fault) for row in rows]
    found += [Account(row.id, row.name, members.fault_of(row)) for row in members.of(conn, owner)]
    return Directory(found, frozenset(paused), seen_at)


def refresh(ctx: Context, postfast: "PostFast") -> Directory:
    listed, now = sorted(postfast.accounts(), key=lambda account: account.id), clock.now()
    rows = []
    for account in listed:
        name = f"{account.platform}:@{(account.username or account.display_name or account.id).removeprefix('@')}"
        cause = account.disabled_reason or "no reason given"
        fault = None if account.connected else f"The account is disconnected ({cause}). Reconnect it in PostFast."
        rows.append({"owner_id": ctx.owner, "id": account.id, "name": name, "fault": fault})
    with ctx.db.transaction() as conn:
        insert = upsert(conn, accounts).values(seen_at=now)
        seen = {column: insert.excluded[column] for column in ("name", "fault", "seen_at")}
        if rows:
            conn.execute(insert.on_conflict_do_update(index_elements=["owner_id", "id"], set_=seen), rows)
        ids = {account.id for account in listed}
        conn.execute(delete(accounts).where(accounts.c.owner_id == ctx.owner, accounts.c.id.not_in(ids)))
        known = load(conn, ctx.owner)
    # While a key is being replaced, another process may just have stored the other workspace's accounts.
    return replace(known, accounts=[account for account in known.accounts if account.direct or account.id in ids])


def current(ctx: Context, postfast: "PostFast", names: Sequence[str]) -> Directory:
    """A directory good enough to post by. Bad news is never taken from the cache."""
    with ctx.db.connect() as conn:
        known = load(conn, ctx.owner)
    fresh = known.seen_at is not None and clock.now() - known.seen_at < FRESH
    return known if fresh and not any(account.fault for account in known.resolve(names)) else refresh(ctx, postfast)


def require_in_reach(known: Directory, account_id: str, name: str) -> None:
    """What PostFast says about a post means nothing unless the key belongs to the post's workspace."""
    if not any(account.id == account_id for account in known.accounts):
        raise OutOfReach(f"POSTFAST_API_KEY does not reach {name} as it was when the post was made. {PUT_BACK}")


def platforms_of(targets: Iterable[Account]) -> list[Platform]:
    return list(dict.fromkeys(account.platform for account in targets if account.platform))


UNNAMED = Account("by hand", "by hand")  # for an automation with no accounts
