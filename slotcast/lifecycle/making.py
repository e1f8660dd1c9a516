"""`run-automation` and `run-x-automation`: generate a run, then post it or leave it for a person."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial

from sqlalchemy import Connection

from slotcast.accounts import directory
from slotcast.accounts.directory import Account, Directory
from slotcast.content import history, uses
from slotcast.content.articles import NoArticle
from slotcast.content.generate import generate
from slotcast.content.model import RunContent, clip_of, content_of
from slotcast.content.threads import stays_draft
from slotcast.content.work import Work
from slotcast.context import Context
from slotcast.jobs import leases, queue
from slotcast.jobs.leases import Lease
from slotcast.lifecycle import feeds, missed, plans, twins
from slotcast.lifecycle.caps import Caps, together
from slotcast.lifecycle.follow_up import conclude, settle_replaced
from slotcast.lifecycle.moves import take_files
from slotcast.lifecycle.one_offs import EVERYTHING_PAUSED, is_stopped_by_pause
from slotcast.notify import reminders
from slotcast.publish import ledger, publishers, stoppages
from slotcast.publish.handover import Handover, Message
from slotcast.runs import notices, records
from slotcast.runs.records import Run
from slotcast.runs.work import deadline
from slotcast.schemas.automation import Automation
from slotcast.store.database import DatabaseUnavailable
from slotcast.store.posts import settings_of
from slotcast.store.states import WORKING, PubStatus, RunStatus, SendState
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import PermanentError, WaitError
from slotcast.support.reasons import Code, Reason


def handle(ctx: Context, lease: Lease) -> None:
    with records.locked(ctx, lease.subject, lease) as (conn, run):
        if run.status not in WORKING:
            return
        automation = settings_of(conn, run)
        job = RunJob(ctx, lease, run, automation, plans.needs_approval(conn, run, automation))
        known = directory.load_for(conn, ctx.owner, job.names)
        targets = known.resolve(job.names)
        if is_stopped_by_pause(conn, run):
            job.cancel(conn, run, EVERYTHING_PAUSED)
            return
        too_late = clock.now() > job.deadline
        full = _left_out(conn, run, targets, known)
        if full and all(each.id in full or known.is_paused(each) for each in targets) and not _has_sent(conn, run):
            job.cancel(conn, run, together(full.values()))
            return
        if not too_late and job.posts_itself and targets and all(map(known.is_paused, targets)):
            job.cancel(conn, run)
            return
        if not too_late and run.status == RunStatus.ACCEPTED:
            records.move(conn, run, RunStatus.GENERATING)
    if too_late:
        job.run_out_of_time()
        return
    try:
        job.make_and_post(targets)
    except NoArticle as error:
        feeds.end_without_article(ctx, lease, job.automation, error)
    except DatabaseUnavailable:
        raise
    except WaitError as error:
        raise job.timed(error) from None
    if job.planned:
        plans.remind(ctx, job.automation.id)


def _left_out(conn: Connection, run: Run, targets: Sequence[Account], known: Directory) -> dict[str, Reason]:
    names = [each.name for each in targets]
    apart_from = {run.id} if run.approved_late else set()  # or it would count as certain on every account
    return Caps.load(conn, run.owner_id, names, apart_from, known).of_run(run, targets) if run.slot else {}


def _has_sent(conn: Connection, run: Run) -> bool:
    return any(pub.status != PubStatus.WITHDRAWN and not pub.refused for pub in ledger.publications_of(conn, run.id))


class RunJob:
    def __init__(self, ctx: Context, lease: Lease, run: Run, automation: Automation, planned: bool) -> None:
        self.ctx, self.lease, self.run, self.automation = ctx, lease, run, automation
        self.planned = planned  # part of a weekly plan, which waits for approval in any mode
        self.names = automation.accounts_of(run.account)
        late = timedelta(minutes=automation.max_late_minutes)
        self.automatic_until = (run.scheduled_for or run.created_at) + late
        self.deadline = deadline(run, automation.max_late_minutes)

    @property
    def posts_itself(self) -> bool:
        automatic = self.automation.posting_mode == "auto" and self.run.slot is not None and not self.planned
        return self.run.approved_at is not None or automatic

    def make_and_post(self, targets: Sequence[Account]) -> None:
        if self.run.slot and not self.run.content:
            missed.look_first(self.ctx)
        # Files first, or a step that is saved would put back the keys that the follow-up has just replaced.
        content = self._generate(content_of(take_files(self.ctx, self.run)), targets)
        if resting := self._waiting_status(content, targets):
            with self._locked() as (conn, run):
                self._rest(conn, run, *resting)
            return
        targets, away = publishers.reach(self.ctx, self.run.id, self.names)
        content = self._generate(content, targets)  # an account named by id may turn out to need another shape
        settle_replaced(self.ctx, self.run)
        with self._locked() as (conn, run):
            records.move(conn, run, RunStatus.GENERATED)
            known = directory.load_for(conn, run.owner_id, self.names)
            ledger.open_for(conn, run, targets, known, _left_out(conn, run, targets, known))
        away = away or twins.look_before_sending(self.ctx, self.run, targets)
        until = self.deadline if self.run.approved_at else self.automatic_until
        handover = Handover(self.ctx, self.lease, self.run, until, partial(self._message, content))
        publishers.send_all(handover, targets, away)
        self._finish()

    def timed(self, error: WaitError) -> WaitError:
        """Fit a wait to the slot: never past the deadline, and with word to the owner if it makes the post late."""
        now, limits, seconds = clock.now(), self.ctx.functions.worker, error.seconds
        due = self.run.scheduled_for or now
        if seconds is None and (left := (due - now).total_seconds()) < 8 * limits.backoff_seconds and left > 0:
            seconds = max(left / 3, limits.backoff_seconds / 3, 1)
        if seconds is not None:
            seconds = min(seconds, max((self.deadline - now).total_seconds(), 0) + 1)
        expected = max(due, self.run.asked_at or due) + timedelta(seconds=limits.post_margin_seconds)
        if now + timedelta(seconds=seconds or 0) > expected:
            text = f"Running late: {self.run.label}.\n{error}\nSlotcast keeps trying until {clock.show(self.deadline)}."
            with self._locked() as (conn, run):
                notices.alert(conn, self.ctx, f"late:{run.id}:{run.asked_at}", text, run.id)
        return WaitError.because(error, seconds)

    def run_out_of_time(self) -> None:
        twins.look_before_giving_up(self.ctx, self.run)
        with self._locked() as (conn, run):
            if run.status in WORKING:
                self._give_up(conn, run)

    def _give_up(self, conn: Connection, run: Run) -> None:
        job = queue.find(conn, self.lease.id)
        cause = (job and job.last_error) or "No worker got to it."
        reason = f"It was not done by {clock.show(self.deadline)}, the limit that max_late_minutes sets. {cause}"
        finished = content_of(self.run).finished
        status = RunStatus.READY_FOR_REVIEW if finished else RunStatus.MISSED
        run = conclude(conn, self.ctx, records.move(conn, run, status, Reason(Code.TOO_LATE, reason)))
        if not (finished or any(pub.reached_postfast for pub in ledger.publications_of(conn, run.id))):
            uses.release(conn, run.owner_id, run.id)
        if run.status != RunStatus.POSTED:
            text = f"Not posted: {run.label}.\n{reason}"
            if any(send.state == SendState.OPEN for send in ledger.sends_of(conn, run.id)):
                text += " A request got no clear answer and may have made a post, so look at the account first."
            notices.alert(conn, self.ctx, f"too-late:{self.lease.token}", Note(text, Step.POST_NOW(run.id)), run.id)

    def cancel(self, conn: Connection, run: Run, reason: Reason = ledger.ACCOUNT_PAUSED) -> None:
        uses.release(conn, run.owner_id, run.id)
        conclude(conn, self.ctx, records.move(conn, run, RunStatus.CANCELLED, reason))

    def _locked(self) -> AbstractContextManager[tuple[Connection, Run]]:
        return records.locked(self.ctx, self.run.id, self.lease)

    @contextmanager
    def _transaction(self) -> Iterator[Connection]:
        with self._locked() as (conn, _):
            yield conn

    @contextmanager
    def _choosing(self) -> Iterator[Connection]:
        with self.ctx.db.transaction() as conn:
            history.lock(conn, self.run.owner_id)
            records.lock(conn, self.run.id)
            leases.prove(conn, self.lease)
            yield conn

    def _generate(self, content: RunContent, targets: Sequence[Account]) -> RunContent:
        run = self.run

        def save(conn: Connection, progress: RunContent) -> None:
            records.change(conn, run, content=progress.model_dump(mode="json"), media_at=clock.now())

        tentative = run.slot is None and run.approved_at is None
        platforms, when = directory.platforms_of(targets), run.slot or clock.now()
        limits = directory.own_limits(targets)
        work = Work(self.ctx, run.id, self.automation, platforms, when, tentative, self._transaction, save, limits)
        return generate(replace(work, account=run.account, choosing=self._choosing), content)

    def _waiting_status(
        self, content: RunContent, targets: Sequence[Account]
    ) -> tuple[RunStatus, Reason | None] | None:
        """The status in which the run waits for a person, and why; None if it goes out."""
        doubts = Reason(Code.NEEDS_REVIEW, " ".join(content.review_reasons)) if content.review_reasons else None
        if stays_draft(content, targets) or (self.run.slot is None and not self.run.approved_at):
            return RunStatus.DRAFT, doubts
        if not self.posts_itself:
            manual = self.automation.posting_mode == "manual"
            return RunStatus.AWAITING_MANUAL_POST if manual else RunStatus.READY_FOR_REVIEW, doubts
        if not self.run.approved_at and clock.now() > self.automatic_until:
            return RunStatus.READY_FOR_REVIEW, Reason(
                Code.TOO_LATE, "It is later than max_late_minutes allows for posting unaided."
            )
        return (RunStatus.READY_FOR_REVIEW, doubts) if doubts else None

    def _rest(self, conn: Connection, run: Run, status: RunStatus, reason: Reason | None) -> None:
        run = conclude(conn, self.ctx, records.move(conn, run, status, reason, approved_at=None))
        if self.planned and run.status == status:
            plans.defer_reminder(conn, run)
        elif (run.slot or run.automation_id is None) and run.status == status:
            reminders.waiting(conn, self.ctx, run)

    def _message(self, content: RunContent, account: Account) -> Message:
        automation, platform = self.automation, account.platform
        controls, parts = {}, content.parts_for(platform, automation, account.limits)
        if platform:
            video = clip_of(automation, platform, len(content.slides))
            controls = automation.options.controls(platform, title=content.title, video=video, text=parts[0].text)
        return Message(parts, controls)

    def _finish(self) -> None:
        with self._locked() as (conn, run):
            every = ledger.publications_of(conn, run.id)
            if not (pubs := [pub for pub in every if pub.status != PubStatus.WITHDRAWN]):
                full = (pub.why for pub in every if pub.why and pub.code == Code.LEFT_OUT)
                self.cancel(conn, run, next(full, ledger.ACCOUNT_PAUSED))
                return
            done = all(pub.reached_postfast for pub in pubs)
            conclude(conn, self.ctx, records.move(conn, run, RunStatus.POSTED) if done else run)
        if any(pub.status in ledger.UNSENT for pub in pubs):
            raise WaitError("A post still has to be accounted for.")
        if refused := [pub for pub in pubs if not pub.reached_postfast]:
            whys = [stoppages.for_account(pub.why, pub.account) for pub in refused if pub.why]
            cause = next((why for why in whys if why.mendable), Reason(Code.ERROR, ""))
            raise PermanentError(_refusals(refused, len(pubs))).about(cause.code, cause.target)


def _refusals(refused: Sequence[ledger.Publication], total: int) -> str:
    accounts_by_reason: dict[str | None, list[str]] = {}
    for pub in refused:
        accounts_by_reason.setdefault(pub.reason, []).append(pub.account)
    lines = [f"{', '.join(names)}: {reason}" for reason, names in accounts_by_reason.items()]
    others = [f"The other {total - len(refused)} of {total} accounts have their post."] if total > len(refused) else []
    return "\n".join(lines + others)
