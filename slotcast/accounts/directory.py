"""PostFast's accounts as last seen, the connected ones, and which of them an automation's names mean."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from propcache.api import cached_property
from sqlalchemy import Connection, delete, select

from slotcast.accounts import connections
from slotcast.context import Context
from slotcast.schemas.platforms import GROUP, OwnLimits, Platform, is_group, platform_of, with_members
from slotcast.store.database import upsert
from slotcast.store.statements import Statement
from slotcast.store.tables import accounts, instant_of
from slotcast.store.tables.account_settings import account_settings
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import WaitError
from slotcast.support.reasons import Code, Reason
from slotcast.support.settings import POSTFAST_KEY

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
    limits: OwnLimits | None = None  # None: the platform's usual ones
    at_postfast: "Account | None" = None  # the other way to it, if it is connected there too

    @property
    def obstacle(self) -> Reason | None:
        return self.barred_by or (Reason(Code.ACCOUNT_DOWN, self.fault, self.name.lower()) if self.fault else None)

    @property
    def platform(self) -> Platform | None:
        return platform_of(self.name)

    @property
    def direct(self) -> bool:
        return connections.is_direct(self.id)

    @property
    def spellings(self) -> set[str]:
        return {self.name.lower(), *(id_.lower() for id_ in self.ids)}

    @property
    def ids(self) -> list[str]:
        return [self.id, self.at_postfast.id] if self.at_postfast else [self.id]

    @property
    def takes_threads(self) -> bool:
        return self.limits is not None and self.limits.threads


@dataclass(frozen=True)
class Directory:
    accounts: Sequence[Account]
    paused: frozenset[str]
    seen_at: datetime | None
    groups: Mapping[str, list[str]] = field(default_factory=dict)

    @cached_property
    def _by_spelling(self) -> dict[str, list[Account]]:
        found = defaultdict(list)
        for account in self.accounts:
            for spelling in account.spellings:
                found[spelling].append(account)
        return found

    @cached_property
    def _names(self) -> list[str]:
        return [account.name for account in self.accounts]

    @cached_property
    def ids(self) -> set[str]:
        return {id_ for account in self.accounts for id_ in account.ids}

    @property
    def by_postfast(self) -> "Directory":
        """With each account that PostFast also reaches as PostFast knows it."""
        return replace(self, accounts=[account.at_postfast or account for account in self.accounts])

    @property
    def connected(self) -> list[Account]:
        """Those that Slotcast is signed in to itself."""
        return [account for account in self.accounts if account.direct]

    def has_checked(self, account: Account) -> bool:
        """Until PostFast has been asked, its silence about an account is no fault."""
        return account.direct or self.seen_at is not None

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
        from rapidfuzz import fuzz, process  # difflib takes 20 ms a name among 2,000, and every name can be unknown

        likely = process.extractOne(written, self._names, scorer=fuzz.ratio, score_cutoff=60)
        return Account(written, written, _unknown(platform_of(written), likely[0] if likely else None))

    def in_groups(self, names: Iterable[str]) -> list[str]:
        return with_members(names, self.groups)

    def spellings_of(self, written: str) -> set[str]:
        """Of an account, or of every account of a group."""
        return {spelling for account in self.resolve([written]) for spelling in account.spellings}

    @cached_property
    def all_spellings(self) -> Callable[[tuple[str, ...]], frozenset[str]]:
        """Of these accounts. Each run of an automation asks about all of its accounts, so the answer is kept."""
        return lru_cache(16)(lambda names: frozenset(each for one in self.resolve(names) for each in one.spellings))

    def resolve(self, names: Iterable[str]) -> list[Account]:
        """Each account once, however many ways it is spelt and in however many of the groups it is."""
        return list({account.id: account for account in map(self.find, self.in_groups(names))}.values())

    def is_paused(self, account: Account) -> bool:
        return bool(account.spellings & self.paused)


# One statement, as each run reads it at several steps. A 'direct' row says that there are direct accounts too.
_ON_RECORD = Statement("""
    SELECT 'listed', id, name, fault, seen_at FROM accounts WHERE owner_id = :owner
    UNION ALL SELECT 'paused', NULL, account, NULL, NULL FROM account_pauses WHERE owner_id = :owner
    UNION ALL SELECT 'direct', NULL, '', NULL, NULL WHERE EXISTS (SELECT 1 FROM connections WHERE owner_id = :owner)
    ORDER BY name
""")


def load(conn: Connection, owner: str) -> Directory:
    return replace(_with(conn, owner, lambda: connections.of(conn, owner)), groups=groups(conn, owner))


def groups(conn: Connection, owner: str) -> dict[str, list[str]]:
    """The names of the accounts in each `group:NAME`."""
    own, found = account_settings.c, defaultdict(list)
    rows = conn.execute(select(own.name, own.groups).filter_by(owner_id=owner))
    for name, its_groups in sorted(rows, key=lambda row: row.name.lower()):
        for group in its_groups:
            found[GROUP + group].append(name)
    return dict(found)


def load_for(conn: Connection, owner: str, names: Collection[str]) -> Directory:
    """It finds these names as `load` does, but may leave other accounts out, since there can be thousands."""
    if any(map(is_group, names)):
        return load(conn, owner)

    def connected() -> list[connections.Connected]:
        own = connections.named(conn, owner, {*names, *map(str.lower, names)})
        found = {spelling.lower() for each in own for spelling in (each.id, each.name)}
        return own if found.issuperset(map(str.lower, names)) else connections.of(conn, owner)

    return _with(conn, owner, connected)


def _with(conn: Connection, owner: str, connected: Callable[[], list[connections.Connected]]) -> Directory:
    rows = defaultdict(list)
    for row in _ON_RECORD.rows(conn, {"owner": owner}):
        rows[row[0]].append(row[1:])
    own = connected() if rows["direct"] else []
    direct = tuple(Account(each.id, each.name, each.obstacle, limits=each.own_limits) for each in own)
    return _built(tuple(rows["listed"]), direct, frozenset(name for _, name, _, _ in rows["paused"]))


@lru_cache(maxsize=4)  # a run asks at every step, and a thousand accounts take far longer to index than to read
def _built(rows: tuple[tuple[Any, ...], ...], direct: tuple[Account, ...], paused: frozenset[str]) -> Directory:
    seen_at = instant_of(max(at for _, _, _, at in rows)) if rows else None
    listed = [Account(id_, name, fault) for id_, name, fault, _ in rows]
    # Of two with one name, the one that works comes last, and so is the one that is kept.
    named = {account.name.lower(): account for account in sorted(listed, key=lambda account: not account.fault)}
    own = [replace(each, at_postfast=named.get(each.name.lower())) for each in direct]
    both_ways = {account.at_postfast for account in own}
    return Directory([*(account for account in listed if account not in both_ways), *own], paused, seen_at)


@lru_cache
def _unknown(platform: Platform | None, likely: str | None) -> Note:
    from slotcast.providers.networks import NETWORKS  # an idle call does without it

    guess = likely and f"Did you mean {likely}?"
    if platform and platform in NETWORKS:
        fix = guess or Note("Connect it at PostFast, or directly.", Step.CONNECT(platform))
        return Note("No such account is connected.", fix)
    return Note("PostFast has no such account.", guess or Note("Connect it there.", Step.ACCOUNTS()))


def refresh(ctx: Context, postfast: "PostFast") -> Directory:
    listed, now = sorted(postfast.accounts(), key=lambda account: account.id), clock.now()
    if not postfast.uses(ctx.key(POSTFAST_KEY)):  # its accounts must not be stored over the new key's
        raise WaitError(f"{POSTFAST_KEY} has just been replaced.", 0)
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
    known = ctx.db.call(load_for, ctx.owner, names)
    fresh = known.seen_at is not None and clock.now() - known.seen_at < FRESH
    return known if fresh and not any(account.fault for account in known.resolve(names)) else refresh(ctx, postfast)


def require_in_reach(known: Directory, account_id: str, name: str) -> None:
    """What PostFast says about a post means nothing unless the key belongs to the post's workspace."""
    if account_id not in known.ids:
        raise OutOfReach(f"POSTFAST_API_KEY does not reach {name} as it was when the post was made. {PUT_BACK}")


def via_postfast(targets: Iterable[Account]) -> list[Account]:
    return [account for account in targets if not account.direct]


def platforms_of(targets: Iterable[Account]) -> list[Platform]:
    return list(dict.fromkeys(account.platform for account in targets if account.platform))


def own_limits(targets: Iterable[Account]) -> dict[Platform, OwnLimits]:
    """For words that several accounts share. Each account's publisher holds them to that account's own limits."""
    return {account.platform: account.limits for account in targets if account.platform and account.limits}


UNNAMED = Account("by hand", "by hand")  # for an automation with no accounts
