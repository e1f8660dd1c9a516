"""Twins: posts at PostFast that are a run's own although the ledger lacks them.

A second install makes them, and so does this one before its database is put back from a copy.

One alert a day tells of them. If two installs both sent, each keeps the same copy, and the other is deleted.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from propcache.api import cached_property
from sqlalchemy import Connection, select

from slotcast.accounts import directory
from slotcast.accounts.client import postfast_for
from slotcast.accounts.directory import Account
from slotcast.content import uses
from slotcast.content.likeness import plain
from slotcast.context import Context
from slotcast.lifecycle import matching
from slotcast.lifecycle.matching import Evidence
from slotcast.providers.postfast_shapes import Post
from slotcast.publish import copies, ledger, listings, lookup, timing
from slotcast.publish.ledger import Publication
from slotcast.runs import records, work
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.store.posts import settings_of
from slotcast.store.states import PubStatus, RunStatus
from slotcast.store.tables import runs
from slotcast.support import clock
from slotcast.support.errors import NotFoundError, PermanentError, SlotcastError, TransientError, WaitError
from slotcast.support.reasons import Code, Reason

ADOPTED = Reason(Code.TWIN, "PostFast had this post already, so it was not sent again.")


def look_before_sending(ctx: Context, run: Run, targets: Sequence[Account]) -> WaitError | None:
    """Adopt what PostFast has already. Returns the wait if it cannot be asked and there is time to ask again."""
    with ctx.db.connect() as conn:
        unsent = {pub.account_id for pub in ledger.publications_of(conn, run.id) if pub.status in ledger.UNSENT}
    try:
        look(ctx, run, [account for account in targets if account.id in unsent and not account.fault])
    except PermanentError:
        return None  # the handover meets it too, and fails each account with it
    except (WaitError, TransientError) as error:
        limits = ctx.functions.worker
        first_try = (run.asked_at or run.created_at) + timing.margin(limits)
        left = (max(timing.last_call(run.scheduled_for or first_try, limits), first_try) - clock.now()).total_seconds()
        if left > 0:
            return WaitError.because(error, min(getattr(error, "seconds", None) or limits.backoff_seconds, left))
        with records.locked(ctx, run.id) as (conn, run):
            records.note(conn, run, f"Sending without a look for an earlier copy. {error}")
    return None


def look_before_giving_up(ctx: Context, run: Run) -> SlotcastError | None:
    """Adopt the posts of a run whose time has passed. Returns why PostFast could not be asked."""
    try:
        with ctx.db.connect() as conn:
            names = settings_of(conn, run).accounts_of(run.account)
            if not directory.via_postfast(directory.load_for(conn, ctx.owner, names).resolve(names)):
                return None
        known = directory.current(ctx, postfast_for(ctx), names)
        targets = [account for account in known.resolve(names) if not known.is_paused(account)]
        if look(ctx, run, [account for account in targets if account in known.accounts]):
            with records.locked(ctx, run.id) as (conn, now):
                served = {pub.account_id for pub in ledger.publications_of(conn, run.id) if pub.reached_postfast}
                if now.status == run.status and served >= {account.id for account in targets}:
                    records.move(conn, now, RunStatus.POSTED, ADOPTED)
    except NotFoundError:  # its automation has been deleted
        return None
    except SlotcastError as error:
        return error
    return None


def look_again(ctx: Context, run_id: str) -> None:
    """Two installs that work at the same moment both find nothing at first, so each looks again before the slot."""
    with ctx.db.connect() as conn:
        sends, limits = ledger.sends_of(conn, run_id), ctx.functions.worker
        due = {s.publication_id: s for s in sends if s.kept and timing.next_look(s, limits) <= clock.now()}
        pubs = [pub for pub in ledger.publications_of(conn, run_id) if pub.id in due] if due else []
    if not pubs:
        return
    try:
        targets = [Account(pub.account_id, pub.account) for pub in pubs]
        posts = _listed(ctx, records.get(ctx, run_id), targets)
        take_in(ctx, run_id, targets, posts)
        # Another workspace's key lists nothing, not even our own post.
        if unlisted := [each for each in targets if all(post.account_id != each.id for post in posts)]:
            known = directory.refresh(ctx, postfast_for(ctx))
            for account in unlisted:
                directory.require_in_reach(known, account.id, account.name)
    except PermanentError:
        return  # the follow-up meets it too
    except (WaitError, TransientError) as error:
        # The rest of the follow-up would count as this look. It goes ahead only if it has something to delete or find.
        left = (min(send.scheduled_at for send in due.values()) - clock.now()).total_seconds()
        if left > 0 and all(send.kept or send.direct for send in sends):
            pause = getattr(error, "seconds", None) or min(limits.backoff_seconds, max(left / 4, 0.25))
            raise WaitError.because(error, pause) from None


def look(ctx: Context, run: Run, targets: Sequence[Account]) -> bool:
    targets = directory.via_postfast(targets)
    return bool(targets) and take_in(ctx, run.id, targets, _listed(ctx, run, targets))


def _listed(ctx: Context, run: Run, targets: Sequence[Account]) -> list[Post]:
    end = max(run.scheduled_for or clock.now(), clock.now()) + timing.margin(ctx.functions.worker) + lookup.WINDOW
    return listings.between(ctx, postfast_for(ctx), [account.id for account in targets], matching.earliest(run), end)


def take_in(ctx: Context, run_id: str, targets: Sequence[Account], posts: Sequence[Post]) -> bool:
    """Put the run's twins among these posts on record. Returns whether there were any."""
    with ctx.db.connect() as conn:
        if not lookup.strangers(conn, ctx.owner, posts):
            return False
    with records.locked(ctx, run_id) as (conn, run):
        search = _Search(conn, ctx, run, settings_of(conn, run))
        strangers = lookup.strangers(conn, ctx.owner, posts)  # again, now that the run is locked
        found = [(account, post) for account in targets for post in search.twins_among(strangers, account)]
        for account, post in found:
            search.take(ledger.publication_for(conn, run, account), post)
        if found:
            work.follow_up_now(conn, ctx, run)
        return bool(found)


def _rank(at: datetime | None, post_id: str | None) -> tuple[float, str]:
    """The order of copies. Every install keeps the first, so two installs never delete each other's."""
    return int(at.timestamp()) if at else 0, post_id or ""


@dataclass
class _Search:
    conn: Connection
    ctx: Context
    run: Run
    automation: Automation

    def twins_among(self, posts: Sequence[Post], account: Account) -> list[Post]:
        own = [post for post in posts if post.account_id == account.id and self._is_twin(post)]
        return sorted(own, key=lambda post: (post.status != "PUBLISHED", _rank(post.scheduled_at, post.id)))

    def take(self, pub: Publication, post: Post) -> None:
        if pub.status == PubStatus.WITHDRAWN or (post.status == "FAILED" and pub.reached_postfast):
            return
        ours, theirs = _rank(pub.scheduled_at, pub.post_id), _rank(post.scheduled_at, post.id)
        if pub.status not in ledger.HANDED_OVER or (pub.status == PubStatus.SCHEDULED and theirs < ours):
            self._tell(f"PostFast already had the post to {pub.account} ({self.run.label}), so Slotcast kept that one.")
            copies.adopt(self.conn, self.run, pub, post, ADOPTED)
            self._take_wording(post)
            return
        self._tell(f"PostFast has a second copy of the post to {pub.account} ({self.run.label}).")
        # Only an exact copy is ours to delete. Any other is left to the install that made it, and counted if it is out.
        if post.status == "PUBLISHED" or (theirs[0] == ours[0] and plain(post.content) == self._own_text):
            copies.add_copy(self.conn, self.ctx, self.run, pub, post)

    @cached_property
    def _own_text(self) -> str:
        return matching.words_of(self.run)

    def _is_twin(self, post: Post) -> bool:
        run, at = self.run, post.scheduled_at
        found = matching.evidence(self.ctx, run, self.automation, post)
        if at and plain(post.content) and found in {Evidence.TEXT_LATE, Evidence.TEXT}:
            in_time = matching.earliest(run) <= at <= matching.latest(self.ctx, run, self.automation)
            return in_time and not self._is_another_slot(at)
        return found in {Evidence.TIME_AND_TEXT, Evidence.TIME_AND_SOURCE}

    def _is_another_slot(self, at: datetime) -> bool:
        """Slideshows can share a caption, so a post at another run's very time is that run's."""
        others = select(runs.c.id).filter_by(owner_id=self.run.owner_id, automation_id=self.run.automation_id)
        return self.conn.scalar(others.where(runs.c.scheduled_for == at).limit(1)) is not None

    def _take_wording(self, post: Post) -> None:
        """Show what went out, and mark its script as used. Words that a person approved are kept."""
        run, when = self.run, self.run.slot or clock.now()
        if (self._own_text and plain(post.content) == self._own_text) or run.approved_at:
            return
        if all(pub.reached_postfast for pub in ledger.publications_of(self.conn, run.id)):
            content = matching.content_from(self.conn, run.owner_id, run.id, self.automation, post.content, when)
            records.change(self.conn, run, content=content.model_dump(mode="json"))
            uses.reserve(self.conn, run.owner_id, run.id, self.automation, content, when, draft=False)

    def _tell(self, news: str) -> None:
        copies.tell_of_twin(self.conn, self.ctx, self.run, news)
