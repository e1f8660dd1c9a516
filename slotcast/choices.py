"""What an actor may do with a run now. Every way in shows these answers, and every action refuses through them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from propcache.api import cached_property
from sqlalchemy import Connection, Text, cast, select

from slotcast.accounts import directory
from slotcast.accounts.directory import Account
from slotcast.accounts.reach import Reach
from slotcast.content.model import RunContent, content_of, version_of
from slotcast.content.threads import stays_draft, threadless, why_no_thread
from slotcast.context import Context, Role
from slotcast.publish import direct_post, ledger
from slotcast.publish.ledger import Publication, Send
from slotcast.runs.records import Run
from slotcast.store.owners import is_all_paused
from slotcast.store.states import WAITING, WORKING, PubStatus, RunStatus, SendState
from slotcast.store.tables import automation_accounts, automations
from slotcast.store.tables.one_offs import posts
from slotcast.support.advice import Note, Step
from slotcast.support.counting import batches
from slotcast.support.errors import ConflictError, ForbiddenError
from slotcast.support.reasons import TURNED_DOWN, Code


class Action(StrEnum):
    APPROVE = auto()
    UNAPPROVE = auto()
    SEND_BACK = auto()  # to its writer, with a comment
    RETRY = auto()
    EDIT = auto()
    MOVE = auto()  # a one-off post, or change anything else about it
    MOVE_SLOT = auto()  # give one slot's post another time
    REGENERATE = auto()
    REVERT = auto()  # to an earlier version
    REDRAW = auto()
    MARK_PUBLISHED = auto()
    LINK = auto()
    ANSWER = auto()  # whether a direct post went out
    REJECT = auto()
    SKIP = auto()
    REOPEN = auto()


class Bar(Enum):
    """Why an action is not offered: what is said after the run's label, and any advice."""

    ROLE = "can be changed in that way only by a reviewer or an admin.", None
    UNANSWERED = "may be out already.", None
    LOOKING_UP = (
        "may already be out or at PostFast, and the worker is still looking it up. Try again once it has.",
        None,
    )
    OUT = "has already gone out. Too late to change that.", Step.WHY
    ALL_OUT = "has already gone out. Too late to stop it.", Step.WHY
    MAY_BE_OUT = "may have gone out as it is, so it cannot be made afresh or reviewed again.", Step.WHY
    ALL_PAUSED = "cannot go out while everything is paused.", Step.RESUME_ALL()
    ACCOUNTS_PAUSED = "cannot go out, because every account that still needs it is paused.", Step.ACCOUNTS()
    NO_ACCOUNTS = "has no accounts to post to. Add one to its automation first.", None
    ACCOUNT_REMOVED = "is for an account that its automation no longer posts to.", None
    SHARED = "is one post for all accounts, and its automation now makes one for each. Generate new drafts.", None
    NO_AUTOMATION = "belongs to an automation that has been deleted.", None
    THREAD = (
        "is a thread, which not all of its accounts can take: PostFast cannot post threads. Post it by hand.",
        Step.SHOW,
    )
    OWN_WORDS = "is in your own words, so no model can write it again. Edit it instead.", None
    NO_TEXT = "has no text yet.", Step.WHY
    NOT_READY = "is not ready for review yet.", Step.WHY
    UNDER_WAY = "is with the worker, which is making or sending it.", Step.WHY
    HANDED_OVER = "has been handed over already.", Step.WHY
    STOPPED = "is {status}.", Step.WHY
    MISSED = "was missed before it was made.", Step.POST_NOW
    SKIPPED = "is skipped.", Step.WHY
    NOT_FAILED = "is {status}. Only a run that failed can be retried.", None
    NOT_GOING = "is {status}. Only a run that is approved or scheduled can go back to review.", None
    NOT_OPEN = "is {status}. Only a run that waits for review, or is approved or scheduled, can be sent back.", None
    NOT_POSTED = "is {status}, so it has no post to link.", None
    NOT_ONE_OFF = "is not a one-off post.", None
    NO_SLOT = "is not the post of a slot.", None
    FAILED = "has failed, so retry it instead.", Step.WHY
    NO_QUESTION = "has no post that waits for an answer.", None
    NO_VERSIONS = "has no earlier version.", None
    NOT_DECIDED = "is {status}. Only what a person skipped, rejected or marked as published can be reopened.", None
    # The rest are no errors: what was asked for is so already.
    POSTED = "is already posted.", None
    APPROVED = "is already approved.", None
    RESTARTED = "has started again by itself.", None
    GENERATING = "is already being generated.", None
    DISMISSED = "is already {status}.", None
    DRAWN = "has no cleared pictures to draw again.", None


B = Bar
SO_ALREADY = {B.POSTED, B.APPROVED, B.RESTARTED, B.GENERATING, B.DISMISSED, B.DRAWN}
TO_SEND = (B.UNANSWERED, B.NO_AUTOMATION, B.ACCOUNT_REMOVED, B.ALL_PAUSED, B.LOOKING_UP, B.ACCOUNTS_PAUSED)
TO_CHANGE = (B.UNANSWERED, B.STOPPED, B.OUT, B.NO_AUTOMATION, B.LOOKING_UP)
_DECIDED = (B.RESTARTED, B.POSTED, B.APPROVED, B.HANDED_OVER, B.STOPPED)

# The role that each action needs, and what bars it. The first bar that applies is the one that the person is told.
RULES: Mapping[Action, tuple[Role, Sequence[Bar]]] = {
    Action.APPROVE: (
        Role.REVIEWER,
        (B.UNANSWERED, *_DECIDED, B.NOT_READY, B.THREAD, *TO_SEND, B.NO_ACCOUNTS, B.SHARED),
    ),
    Action.UNAPPROVE: (Role.REVIEWER, (B.UNANSWERED, B.OUT, B.NOT_GOING, B.MAY_BE_OUT, B.NO_AUTOMATION)),
    Action.SEND_BACK: (Role.REVIEWER, (B.UNANSWERED, B.OUT, B.NOT_OPEN, B.MAY_BE_OUT, B.NO_AUTOMATION, B.NO_TEXT)),
    Action.RETRY: (Role.REVIEWER, (B.UNANSWERED, B.RESTARTED, B.NOT_FAILED, *TO_SEND)),
    Action.EDIT: (Role.WRITER, (*TO_CHANGE, B.NOT_READY, B.MISSED, B.NO_TEXT)),
    Action.MOVE: (Role.WRITER, (B.NOT_ONE_OFF, B.UNANSWERED, B.OUT)),
    Action.MOVE_SLOT: (Role.REVIEWER, (B.NO_SLOT, *TO_CHANGE, B.MISSED, B.FAILED, B.MAY_BE_OUT)),
    Action.REGENERATE: (Role.WRITER, (B.GENERATING, *TO_CHANGE, B.UNDER_WAY, B.HANDED_OVER, B.MAY_BE_OUT, B.OWN_WORDS)),
    Action.REVERT: (Role.WRITER, (B.NO_VERSIONS, *TO_CHANGE, B.MISSED)),
    Action.REDRAW: (Role.VIEWER, (B.DRAWN, B.NO_AUTOMATION)),
    Action.MARK_PUBLISHED: (
        Role.REVIEWER,
        (B.UNANSWERED, B.POSTED, B.UNDER_WAY, B.SKIPPED, B.NO_TEXT, B.NO_AUTOMATION, B.LOOKING_UP),
    ),
    Action.LINK: (Role.REVIEWER, (B.NOT_POSTED,)),
    Action.ANSWER: (Role.REVIEWER, (B.NO_QUESTION,)),
    Action.REJECT: (Role.REVIEWER, (B.DISMISSED, B.ALL_OUT)),
    Action.SKIP: (Role.REVIEWER, (B.DISMISSED, B.ALL_OUT)),
    Action.REOPEN: (Role.REVIEWER, (B.NOT_DECIDED, B.UNANSWERED, B.NO_AUTOMATION, B.UNDER_WAY, B.LOOKING_UP)),
}


@dataclass(frozen=True)
class Standing:
    """A run, and everything else that decides what this actor may do with it."""

    run: Run
    role: Role
    pubs: Sequence[Publication]
    sends: Sequence[Send]
    targets: Sequence[Account] | None  # None once its automation is deleted
    paused: Sequence[Account]
    all_paused: bool
    own_words: bool
    has_taken_a_slot: bool
    account_removed: bool
    per_account: bool  # as its automation is now

    @cached_property
    def content(self) -> RunContent:
        return content_of(self.run)

    @property
    def actions(self) -> list[Action]:
        return [action for action in Action if not self.bar(action)]

    def bar(self, action: Action) -> Bar | None:
        role, bars = RULES[action]
        if role == Role.WRITER and (not self.undecided or (action == Action.MOVE and self.has_taken_a_slot)):
            role = Role.REVIEWER  # the change could go out unapproved, or shift other posts
        return B.ROLE if self.role < role else next((bar for bar in bars if bar in self.bars), None)

    def require(self, action: Action) -> list[str]:
        """Raises unless the action is offered. If there is nothing left for it to do, returns what to say instead."""
        return self._refuse(self.bar(action))

    def require_none(self, *bars: Bar) -> list[str]:
        """The same, for an action on something else that starts this run, such as its job."""
        return self._refuse(next((bar for bar in bars if bar in self.bars), None))

    def _refuse(self, bar: Bar | None) -> list[str]:
        if bar is None:
            return []
        run = self.run
        questions = [direct_post.question(run, pub) for pub in self.asked if bar in {B.UNANSWERED, B.ALL_OUT}]
        text, step = (B.UNANSWERED if questions else bar).value
        advice = step(run.id) if isinstance(step, Step) else step
        said = Note(run.label, text.format(status=run.status), *questions, advice)
        if bar not in SO_ALREADY:
            raise (ForbiddenError if bar == B.ROLE else ConflictError)(said)
        return [said]

    @property
    def undecided(self) -> bool:
        """Whether it waits for a person, with nothing of it out or on its way."""
        begun = any(pub.out or pub.on_its_way or pub.may_be_out for pub in self.pubs)
        return self.run.status in WAITING and not (self.run.approved_at or begun)

    @property
    def going(self) -> bool:
        """Whether it goes out if nobody does anything more."""
        approved = self.run.status in WORKING and self.run.approved_at and self.content.finished
        return bool(approved) or any(pub.on_its_way for pub in self.pubs)

    @property
    def lingers(self) -> bool:
        """Whether PostFast still has a post of it that has to be deleted."""
        return any(send.stray for send in self.sends)

    @property
    def by_hand(self) -> bool:
        """Whether it is meant for a person to post."""
        return self.run.status == RunStatus.AWAITING_MANUAL_POST or B.THREAD in self.bars

    @property
    def next_steps(self) -> list[object]:
        """Parts of a Note: the likeliest way forward and a way to stop, of those that are offered."""
        run, offered = self.run, self.actions
        forward = {
            Action.RETRY: Step.RETRY(run.id),
            Action.APPROVE: Step.APPROVE(run.id, version_of(self.content)),
            Action.MOVE: Step.SCHEDULE_POST(run.id),
        }
        if any(pub.stopped for pub in self.pubs):
            forward[Action.RETRY] = Step.SEND_REST(run.id)
        elif run.code in TURNED_DOWN:
            forward = {Action.REOPEN: Step.REOPEN(run.id)} | forward
        if run.status == RunStatus.MISSED:
            forward[Action.APPROVE] = Step.POST_NOW(run.id)
        way = next((advice for action, advice in forward.items() if action in offered), None)
        if run.status in WAITING:
            look = Step.POST_BY_HAND if self.by_hand and Action.MARK_PUBLISHED in offered else Step.SHOW
            stuck = threadless(self.content, self.targets or ())
            thread = why_no_thread(stuck) if stuck and B.THREAD in self.bars else None
            return [thread, look(run.id), way, Action.REJECT in offered and Step.REJECT(run.id)]
        return [way, Action.SKIP in offered and B.NOT_FAILED not in self.bars and Step.DISMISS(run.id)]

    @property
    def asked(self) -> list[Publication]:
        asked = {send.publication_id for send in self.sends if send.state == SendState.ASKED}
        return [pub for pub in self.pubs if pub.id in asked]

    @cached_property
    def bars(self) -> set[Bar]:
        run, pubs, status, content = self.run, self.pubs, self.run.status, self.content
        working, posted, one_off = status in WORKING, status == RunStatus.POSTED, run.automation_id is None
        failed = [pub for pub in pubs if pub.status == PubStatus.FAILED]
        stoppable = any(pub.status in ledger.STOPPABLE for pub in pubs) or len(failed) > len(self.asked)
        served = {pub.account_id for pub in pubs if pub.status in ledger.HANDED_OVER and not pub.stopped}
        unserved = [account for account in self.targets or () if served.isdisjoint(account.ids)]
        has_pictures = not one_off and bool(content.slides or content.photos)
        cleared = (has_pictures and not content.slide_files) or bool(content.unmade_pictures)
        dropped = status in {RunStatus.SKIPPED, RunStatus.CANCELLED}
        applies = {
            B.UNANSWERED: self.asked,
            B.NO_QUESTION: not self.asked,
            B.LOOKING_UP: any(send.unknown for send in self.sends),
            B.OUT: any(pub.out and pub.status != PubStatus.FAILED for pub in pubs),
            B.ALL_OUT: posted and not stoppable,
            B.MAY_BE_OUT: any(pub.may_be_out or pub.begun for pub in pubs),
            B.ALL_PAUSED: self.all_paused,
            B.ACCOUNTS_PAUSED: unserved and all(account in self.paused for account in unserved),
            B.NO_ACCOUNTS: not self.targets,
            B.ACCOUNT_REMOVED: self.account_removed,
            B.SHARED: self.per_account and not (run.slot or pubs) and len(self.targets or ()) > 1,
            B.NO_AUTOMATION: self.targets is None,
            B.THREAD: stays_draft(content, self.targets or ()),
            B.OWN_WORDS: self.own_words,
            B.NO_TEXT: not content.parts,
            B.NOT_READY: working and not (self.going and content.finished),
            B.UNDER_WAY: working,
            B.HANDED_OVER: posted,
            B.STOPPED: dropped,
            B.MISSED: status == RunStatus.MISSED,
            B.SKIPPED: status == RunStatus.SKIPPED,
            B.NOT_FAILED: not (status == RunStatus.FAILED or (posted and (failed or any(pub.stopped for pub in pubs)))),
            B.NOT_GOING: not self.going or status in WAITING,
            B.NOT_OPEN: not (self.going or status in WAITING),
            B.NOT_POSTED: not posted,
            B.NOT_ONE_OFF: not one_off,
            B.NO_SLOT: run.slot is None,
            B.FAILED: status == RunStatus.FAILED or (posted and failed),
            B.NO_VERSIONS: not content.earlier,
            B.NOT_DECIDED: not (run.code in TURNED_DOWN or (any(pub.marked for pub in pubs) and not dropped)),
            B.POSTED: posted and not failed,
            B.APPROVED: working and (run.approved_at or self.going),
            B.RESTARTED: run.code == Code.RESTARTED,
            B.GENERATING: working and not run.approved_at,
            B.DISMISSED: status == RunStatus.SKIPPED or (status == RunStatus.CANCELLED and run.code == Code.CANCELLED),
            B.DRAWN: not (status in WAITING and content.finished and cleared),
        }
        return {bar for bar, holds in applies.items() if holds}


def standings(conn: Connection, ctx: Context, found: Sequence[Run]) -> dict[str, Standing]:
    """By run id. It costs a few queries however many runs there are, and parses no automation."""
    if not found:
        return {}
    known = directory.load(conn, ctx.owner)
    all_paused = is_all_paused(conn, ctx.owner)
    pubs, sends = ledger.of_runs(conn, [run.id for run in found])
    named, apart = _accounts_named(conn, ctx.owner, sorted({run.automation_id for run in found if run.automation_id}))
    one_offs = batches([run.id for run in found if run.automation_id is None])
    rows = {row.id: row for ids in one_offs for row in conn.execute(select(posts).where(posts.c.id.in_(ids)))}

    def of(run: Run) -> Standing:
        row = rows.get(run.id)
        names = row.accounts if row else named.get(run.automation_id or "")
        targets = None if names is None else known.resolve([run.account] if run.account else names)
        paused = [account for account in targets or () if known.is_paused(account)]
        own_words = row is not None and not row.spec.get("idea")
        removed = bool(run.account and targets) and known.spellings_of(run.account).isdisjoint(names or ())
        facts = all_paused, own_words, bool(row and row.slot_of), removed, run.automation_id in apart
        return Standing(run, ctx.actor.role, pubs[run.id], sends[run.id], targets, paused, *facts)

    return {run.id: of(run) for run in found}


def standing(conn: Connection, ctx: Context, run: Run) -> Standing:
    Reach(conn, ctx).require_run(run.id)
    return standings(conn, ctx, [run])[run.id]


def _accounts_named(conn: Connection, owner: str, ids: Sequence[str]) -> tuple[dict[str, list[str]], set[str]]:
    """Each automation's accounts, and the automations that give each account a run of its own."""
    links, named, apart = automation_accounts.c, dict[str, list[str]](), set[str]()
    own = (links.owner_id == owner) & (links.automation_id == automations.c.id)
    per_account = cast(automations.c.run_accounts, Text).startswith("[")  # not read, since it can be long
    query = select(automations.c.id, per_account, links.account).outerjoin(automation_accounts, own)
    for some in batches(ids):
        rows = conn.execute(query.where(automations.c.owner_id == owner, automations.c.id.in_(some)))
        for id_, is_apart, account in rows:
            named.setdefault(id_, []).extend(filter(None, [account]))
            apart.update([id_] if is_apart else ())
    return named, apart
