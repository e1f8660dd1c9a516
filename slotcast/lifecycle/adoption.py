"""After a restore: tie the posts that PostFast got since the backup to their runs, so that none is sent again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import select

from slotcast.accounts import directory
from slotcast.content import articles, uses
from slotcast.content.likeness import plain
from slotcast.content.model import RunContent, Source, content_of, digest
from slotcast.lifecycle import matching
from slotcast.lifecycle.change import Change, planned_runs
from slotcast.lifecycle.follow_up import conclude
from slotcast.lifecycle.matching import Evidence
from slotcast.providers.postfast_shapes import Post
from slotcast.publish import copies, ledger
from slotcast.publish.ledger import Publication
from slotcast.runs import planning, records, work
from slotcast.runs.planning import NewRun
from slotcast.runs.records import Run
from slotcast.schemas.automation import Automation
from slotcast.slots import instants, timetable_of
from slotcast.store import automations
from slotcast.store.posts import naming, settings_of
from slotcast.store.states import PubStatus, RunStatus, SendState
from slotcast.store.tables import publications, runs, sends
from slotcast.store.tables.one_offs import posts
from slotcast.support import clock
from slotcast.support.reasons import Code, Reason

ADOPTED = Reason(Code.ADOPTED, "Found at PostFast after a restore.")
DELETED = Reason(Code.DELETED_THERE, "Its post was deleted at PostFast after the backup.")
SECOND = timedelta(seconds=1)
LONGEST_LEAD = timedelta(hours=12)  # the lead may have been raised since the backup


@dataclass(frozen=True)
class Match:
    evidence: Evidence
    post: Post
    at: datetime
    automation: Automation
    run: Run | NewRun

    @property
    def rank(self) -> tuple[int, timedelta, str]:
        return self.evidence.rank, abs(self.at - (self.run.scheduled_for or self.at)), self.run.id


class Adoption:
    """Records one owner's posts at PostFast as their runs'. It changes only the database, and is safe to repeat."""

    def __init__(self, change: Change, since: datetime, listed: Sequence[Post]) -> None:
        self.change, self.conn, self.ctx, self.since = change, change.conn, change.ctx, since
        self.listed = {post.id: post for post in listed if post.status != "DRAFT" and post.scheduled_at}
        self.known = directory.load(self.conn, self.ctx.owner).by_postfast
        self.touched: dict[str, Automation | None] = {}  # by run id
        self._on_account: dict[str, list[tuple[Automation, list[Run]]]] = {}

    def carry_out(self) -> list[Post]:
        """Returns the posts that fit no run."""
        self._close_deleted()
        tied = set(self.conn.scalars(select(sends.c.post_id).where(sends.c.owner_id == self.ctx.owner)))
        new = [post for post in self.listed.values() if post.id not in tied]
        chosen = self._choose([match for post in new for match in self._matches(post)])
        # In order of time, as scripts were taken: several can share a caption.
        for post in sorted(new, key=lambda post: (post.scheduled_at, post.id)):
            if post.id in chosen:
                self._adopt(chosen[post.id])
            else:
                self._mark_script(post)
            if not (post.id in chosen and self._has_article(chosen[post.id].run.id)):
                self._mark_articles(post)
        for run_id, automation in self.touched.items():
            self._conclude(records.lock(self.conn, run_id), automation)
        return [post for post in new if post.id not in chosen]

    def _close_deleted(self) -> None:
        """Close the sends whose posts PostFast no longer has: they were withdrawn or replaced after the backup."""
        waiting = select(publications.c.run_id, sends.c.id, sends.c.post_id)
        waiting = waiting.join(publications, publications.c.id == sends.c.publication_id).where(
            sends.c.owner_id == self.ctx.owner, sends.c.state == SendState.LIVE, sends.c.scheduled_at >= self.since
        )
        for run_id, send_id, post_id in self.conn.execute(waiting.where(sends.c.wanted)).all():
            if post_id not in self.listed:
                run, send = records.lock(self.conn, run_id), ledger.send(self.conn, send_id)
                ledger.change_send(self.conn, send, state=SendState.CLOSED, wanted=False)
                pub = ledger.publication(self.conn, send.publication_id)
                ledger.move(self.conn, run, pub, PubStatus.WITHDRAWN, DELETED, post_id=None)
                self.touched[run_id] = None

    def _candidates_for(self, post: Post) -> list[tuple[Automation, list[Run]]]:
        """The automations that post to its account, each with the runs that could have been posted since."""
        if post.account_id not in self._on_account:
            spellings = self.known.find(post.account_id).spellings
            recent = runs.c.scheduled_for >= self.since - timedelta(days=1)
            mine = select(runs).where(runs.c.owner_id == self.ctx.owner)
            mine = mine.where((runs.c.status != RunStatus.POSTED) | runs.c.id.in_(self.touched) | recent)
            stored = automations.on_accounts(self.conn, self.ctx.owner, spellings)
            self._on_account[post.account_id] = [
                (automation, [Run(*row) for row in self.conn.execute(mine.where(runs.c.automation_id == each.id))])
                for each in stored
                if (automation := each.readable)
            ]
            one_offs = select(posts.c.id).where(naming(self.conn, self.ctx.owner, spellings))
            for row in self.conn.execute(mine.where(runs.c.id.in_(one_offs))).all():
                self._on_account[post.account_id].append((settings_of(self.conn, Run(*row)), [Run(*row)]))
        return self._on_account[post.account_id]

    def _matches(self, post: Post) -> Iterator[Match]:
        spellings = self.known.find(post.account_id).spellings
        at, now = post.scheduled_at or self.since, clock.now()
        for automation, existing in self._candidates_for(post):
            margin = timedelta(seconds=self.ctx.functions.worker.post_margin_seconds)
            late, timetable = timedelta(minutes=automation.max_late_minutes) + margin, timetable_of(automation)
            slots = instants(timetable, at - late - timetable.jitter, at + timetable.jitter + SECOND)
            planned = [run for slot in slots for run in planned_runs(self.ctx.owner, automation, slot)]
            reach = now + max(timedelta(minutes=automation.lead_minutes), LONGEST_LEAD)
            candidates: dict[str, Run | NewRun] = {run.id: run for run in planned if run.scheduled_for <= reach}
            for run in (candidates | {run.id: run for run in existing}).values():
                its_own = not run.account or run.account.lower() in spellings
                if its_own and (found := matching.evidence(self.ctx, run, automation, post)):
                    yield Match(found, post, at, automation, run)

    def _choose(self, matches: Sequence[Match]) -> dict[str, Match]:
        """Match posts to runs, the best evidence first, with one post for each run and account."""
        chosen: dict[str, Match] = {}
        served: dict[str, set[str]] = defaultdict(set)
        for match in sorted(matches, key=lambda match: match.rank):
            run_id, post = match.run.id, match.post
            if run_id not in served:
                pubs = ledger.publications_of(self.conn, run_id)
                served[run_id] |= {pub.account_id for pub in pubs if pub.reached_postfast}
            if post.id not in chosen and post.account_id not in served[run_id]:
                chosen[post.id] = match
                served[run_id].add(post.account_id)
        return chosen

    def _adopt(self, match: Match) -> None:
        conn, post, automation = self.conn, match.post, match.automation.for_account(match.run.account)
        if isinstance(match.run, NewRun):
            planning.add_runs(conn, [match.run], RunStatus.ACCEPTED)
        run = records.lock(conn, match.run.id)
        content = content_of(run)
        if not (content.parts and plain(content.text) == plain(post.content)):
            content = matching.content_from(conn, run.owner_id, run.id, automation, post.content, match.at)
            content = content.but(first_comment=post.first_comment or content.first_comment)
            run = records.change(conn, run, content=content.model_dump(mode="json"))
        uses.reserve(conn, run.owner_id, run.id, automation, content, run.slot or match.at, draft=False)
        self._record(run, ledger.publication_for(conn, run, self.known.find(post.account_id)), match)
        self.touched[run.id] = automation

    def _record(self, run: Run, pub: Publication, match: Match) -> None:
        for send in ledger.sends_of(self.conn, run.id):
            if send.publication_id == pub.id and send.state == SendState.OPEN:  # PostFast's list has just settled it
                ledger.change_send(self.conn, send, state=SendState.CLOSED)
        copies.adopt(
            self.conn, run, pub, match.post, ADOPTED.saying(f"Matched by {match.evidence.value} after a restore.")
        )

    def _mark_script(self, post: Post) -> None:
        """A post that fits no run may still show which script it used."""
        at = post.scheduled_at or self.since
        for automation, _ in self._candidates_for(post):
            if plain(post.content) and matching.scripts_saying(automation, post.content):
                holder = f"{articles.FOUND}{digest([automation.id, post.content, clock.iso(at)])}"
                content = matching.content_from(self.conn, self.ctx.owner, holder, automation, post.content, at)
                uses.reserve(self.conn, self.ctx.owner, holder, automation, content, at, draft=False)

    def _has_article(self, run_id: str) -> bool:
        source = content_of(records.lock(self.conn, run_id)).source
        return bool(source and source.article)

    def _mark_articles(self, post: Post) -> None:
        """Mark the articles that the post links to as used, even if the post fits no run."""
        at, said = post.scheduled_at or self.since, f"{post.content} {post.first_comment or ''}"
        for automation, _ in self._candidates_for(post):
            for key in articles.keys_linked(said) if automation.content.feeds else ():
                holder = f"{articles.FOUND}{digest([automation.id, key])}"
                content = RunContent(source=Source(key=key))
                uses.reserve(self.conn, self.ctx.owner, holder, automation, content, at, draft=False)

    def _conclude(self, run: Run, automation: Automation | None) -> None:
        pubs = ledger.publications_of(self.conn, run.id)
        served = {pub.account_id for pub in pubs if pub.reached_postfast}
        done = served | {pub.account_id for pub in pubs if pub.code == DELETED.code}
        names = automation.accounts_of(run.account) if automation else filter(None, [run.account])
        left = [each for each in self.known.resolve(names) if each.id not in done and not self.known.is_paused(each)]
        if not served:
            work.stop(self.conn, run)
            run = records.move(self.conn, run, RunStatus.SKIPPED, DELETED)
        elif automation and left and run.status not in {RunStatus.CANCELLED, RunStatus.SKIPPED}:
            run = self._finish_later(run, automation, content_of(run))
        elif automation:
            work.stop(self.conn, run)
            run = records.move(self.conn, run, RunStatus.POSTED, ADOPTED)
        conclude(self.conn, self.ctx, run)

    def _finish_later(self, run: Run, automation: Automation, content: RunContent) -> Run:
        """Some accounts have no post. The run's job serves them, or says that it is too late."""
        if content.source:  # a run that ends unfinished gives its own hold back
            when = run.slot or clock.now()
            uses.reserve(self.conn, run.owner_id, articles.FOUND + run.id, automation, content, when, draft=False)
        return work.start(self.conn, self.ctx, run, "Only some of its posts were at PostFast after a restore.")
