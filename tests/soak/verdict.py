"""The verdict. What went out is read from the sandbox; Slotcast's tables only have to account for the rest.

The soak fails on a duplicate, unless all copies but one were hidden until 3 seconds before their time and an alert
accounts for each. It fails on a post that went out after a command said that it withdrew it, or 20 seconds or more
after the edit that should have stopped it, unless it was hidden in that way. Any other post that an earlier edit did
not stop needs an alert.

It also fails on a thread with a part repeated, out of order or missing with no reason, a slot with no post and no
reason that was told, a record that differs from the sandbox's, a post that a mended cause still stops, and a step that
fails or runs out of time.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select

from slotcast.runs.notices import notice_id
from slotcast.store.states import WORKING
from slotcast.store.tables import notices, publications, runs, sends
from slotcast.support import clock
from slotcast.support.reasons import MENDABLE, Code
from tests.soak.posts import MARK

# An edit this long before a post's time has to stop it, whatever fails. A later one has to stop it or say so.
IN_TIME = timedelta(seconds=20)
LAST_LOOK = 3  # seconds before its time; a post that is listed only after that cannot be found and deleted
WITHDREW = re.compile(r"Withdrew the post to (\S+) for ")  # a command answers in sentences alone
SLIPPED_OUT = {Code.WITHDRAWN_TOO_LATE, Code.MAYBE_OUT, Code.DUPLICATED, Code.UNCONFIRMED}
DUPLICATES = "duplicates that were silent or avoidable"
FALSE_CLAIMS = "false claims of a withdrawal"
NOT_STOPPED = "posts withdrawn in time"
SILENT = "slots without a final state or a reason"
WRONG = "wrong records"
BROKEN = "threads that are broken or out of order"
UNMENDED = "posts that a mended cause still stops"
UNFINISHED = "steps of the soak that did not finish"
FAULTS = DUPLICATES, FALSE_CLAIMS, NOT_STOPPED, SILENT, WRONG, BROKEN, UNMENDED, UNFINISHED


@dataclass
class Verdict:
    figures: Counter = field(default_factory=Counter)
    faults: dict = field(default_factory=lambda: {name: [] for name in FAULTS})

    @property
    def passed(self):
        return not any(self.faults.values())

    def __str__(self):
        lines = [f"{number:>7,}  {name}" for name, number in self.figures.items()]
        for name, found in self.faults.items():
            lines += [f"{len(found):>7,}  {name.upper()}", *(f"           {each}" for each in found[:5])]
        return "\n".join([*lines, "PASSED" if self.passed else "FAILED"])


class Out(NamedTuple):
    id: str
    account: str
    content: str
    scheduled_at: datetime
    created_at: datetime
    delay: timedelta = timedelta()
    hidden: bool = False  # listed too late for any look to help


@dataclass
class Record:
    """What the installs have stored about one plan."""

    runs: list = field(default_factory=list)
    pubs: list = field(default_factory=list)
    alerts: set = field(default_factory=set)  # their ids
    searching: bool = False  # for the post of a request that got no answer

    def pubs_on(self, account):
        return [pub for pub in self.pubs if pub.account == account]


def records_of(plans, installs):
    """By plan. Runs of later days, which a weekly plan makes, are left out."""
    found, one_offs = defaultdict(Record), {plan.run_id: plan.id for plan in plans}
    horizon = max((plan.slot for plan in plans), default=clock.now()) + timedelta(hours=1)
    for ctx in installs:
        with ctx.db.connect() as conn:
            of_run = {}
            for run in conn.execute(select(runs).where(runs.c.scheduled_for < horizon)).all():
                of_run[run.id] = found[run.automation_id or one_offs[run.id]]
                of_run[run.id].runs.append(run)
            unanswered = set(conn.scalars(select(sends.c.publication_id).filter_by(state="open")))
            for pub in conn.execute(select(publications)).all():
                record = of_run.get(pub.run_id, Record())
                record.pubs.append(pub)
                record.searching |= pub.id in unanswered
            for alert in conn.execute(select(notices).filter_by(kind="alert")).all():
                of_run.get(alert.run_id, Record()).alerts.add(alert.id)
    return found


def judge(plans, history, direct_accounts, records):
    verdict, published, by_id = Verdict(), defaultdict(list), {plan.id: plan for plan in plans}
    created = {event.post: event.at for event in history if event.kind == "create"}
    for post in (event.post for event in history if event.kind == "publish"):
        account, at = f"{post.platform}:@{post.account.username}", post.scheduled_at
        out = Out(
            post.id, account, post.content, at, created[post], hidden=post.listed_from > at.timestamp() - LAST_LOOK
        )
        published[MARK.search(post.content)[1]].append(out)
    for name, account in direct_accounts.items():
        verdict.figures[f"parts published directly on {name.partition(':')[0]}"] += len(account.posts)
        for post in (post for post in account.posts if not post.parent):
            plan = by_id[MARK.search(post.text)[1]]
            published[plan.id].append(_direct(name, post, plan))
            _judge_chain(verdict, plan, name, post, records[plan.id])
    deleted = {event.post for event in history if event.kind == "delete"}
    waiting = (post for post in created if post.status == "SCHEDULED" and post not in deleted)
    verdict.faults[WRONG] += [f"PostFast still holds “{post.content}” for {post.scheduled_at}" for post in waiting]
    for plan in plans:
        for check in (_count, _judge_copies, _judge_claims, _judge_edit, _judge_records, _judge_gaps):
            check(verdict, plan, published[plan.id], records[plan.id])
    return verdict


def _direct(account, post, plan):
    """A network is told no time, so the post counts for the last slot before it. An early one fits no slot."""
    at = post.at
    slot = max((slot for slot in (plan.slot, plan.old_slot) if slot and slot <= at), default=at)
    return Out(post.id, account, post.text, slot, at, at - slot)


def _judge_chain(verdict, plan, account, first, record):
    """Each part answers the one before, once. A thread may end early only if its record says why."""
    chain = [first]
    while len(chain[-1].replies) == 1:
        chain += chain[-1].replies
    texts, whole = [post.text for post in chain], plan.thread(first.text)
    if chain[-1].replies or not first.text.startswith("Soak") or texts != whole[: len(texts)]:
        verdict.faults[BROKEN].append(f"{plan} on {account}: {texts}, then {[each.text for each in chain[-1].replies]}")
    elif texts != whole and not (any(pub.code for pub in record.pubs_on(account)) and (record.alerts or plan.edit)):
        verdict.faults[BROKEN].append(f"{plan} on {account} ends silently after {len(texts)} parts")
    elif texts != whole:
        verdict.figures["threads that end early, with a reason"] += 1


def _count(verdict, plan, posts, record):
    punctual = (post.scheduled_at in {plan.slot, plan.old_slot} and post.delay.total_seconds() < 1 for post in posts)
    verdict.figures["published"] += len(posts)
    verdict.figures["published at the very second of the slot"] += sum(punctual)
    verdict.figures["published, and listed only after the last look"] += sum(post.hidden for post in posts)
    if plan.kind.label:
        verdict.figures[f"published {plan.kind.label}"] += len(posts)


def _judge_copies(verdict, plan, posts, record):
    for account, number in Counter(post.account for post in posts).items():
        if number == 1:
            continue
        avoidable = sum(not post.hidden for post in posts if post.account == account) > 1
        own = [post for post in posts if post.account == account]
        if avoidable or not any(_told(pub, own, record.alerts) for pub in record.pubs_on(account)):
            verdict.figures[f"duplicates on {account.partition(':')[0]}"] += 1
            how = "avoidably" if avoidable else "with no alert of that count"
            verdict.faults[DUPLICATES].append(f"{plan} went to {account} {number} times, {how}")
        else:
            verdict.figures["duplicates that were listed too late, and reported"] += 1


def _told(pub, copies, alerts):
    """A copy that was deleted after its time, still unlisted, can never be counted. It needs an alert of its own."""
    counted = sum(notice_id(pub.owner_id, f"lost:{post.id}") not in alerts for post in copies)
    return counted < 2 or notice_id(pub.owner_id, f"copies:{pub.run_id}:{pub.id}:{counted}") in alerts


def _judge_claims(verdict, plan, posts, record):
    """A post that was said to be withdrawn is one made before that command began, or one that nothing brought back."""
    for began, note in plan.notes:
        if claim := WITHDREW.match(note):
            verdict.figures["withdrawals claimed"] += 1
            for post in (post for post in posts if post.account == claim[1]):
                if post.created_at < began or post.account not in plan.wanted:
                    verdict.faults[FALSE_CLAIMS].append(f"{plan} went to {post.account} after “{note}”")


def _judge_edit(verdict, plan, posts, record):
    for post in posts:
        current = int(MARK.search(post.content)[2]) == plan.wording and post.scheduled_at >= plan.slot
        if current and post.account in plan.wanted:
            continue
        notice = post.scheduled_at - plan.edited_at if plan.edited_at else timedelta.max
        told = record.alerts and any(pub.code in SLIPPED_OUT for pub in record.pubs_on(post.account))
        if (notice >= IN_TIME and not post.hidden) or (notice > timedelta() and not told):
            verdict.faults[NOT_STOPPED].append(f"{plan} went to {post.account} {notice.total_seconds():.1f} s later")
        else:
            verdict.figures["published before an edit could stop them"] += 1


def _judge_records(verdict, plan, posts, record):
    """A post that was deleted just as its time came is on record as failed, with the advice to check the account."""
    asked = {pub.account for pub in record.pubs if pub.code == Code.UNCONFIRMED and record.alerts}
    verdict.figures["posts that a person is asked about"] += len(asked)
    certain = {pub.post_id for pub in record.pubs if pub.status == "published"}
    doubtful = {pub.post_id for pub in record.pubs if pub.status == "failed"}
    copies = Counter(post.account for post in posts)
    single = {post.id for post in posts if post.account not in asked and copies[post.account] == 1}
    if wrong := (single - certain - doubtful) | (certain - {post.id for post in posts}):
        verdict.faults[WRONG].append(f"{plan}: Slotcast and the sandbox differ on {wrong}")


def _judge_gaps(verdict, plan, posts, record):
    silent = verdict.faults[SILENT]
    silent += [f"{plan} is still {run.status}" for run in record.runs if run.status in WORKING]
    # A request that made no post is looked for long after the soak ends. Meanwhile, a person has to have been told.
    unfinished = {"scheduled"} if record.alerts and record.searching else {"sending", "scheduled"}
    silent += [f"{plan} is still {pub.status}" for pub in record.pubs if pub.status in unfinished]
    served = {post.account for post in posts}
    verdict.figures["stopped by an edit"] += len((set(plan.accounts) | plan.dropped) - plan.wanted - served)
    overtaken = plan.edited_at and plan.edited_at >= (plan.old_slot or plan.slot)
    for account in plan.wanted - served:
        codes = sorted({each.code for each in [*record.pubs_on(account), *record.runs] if each.code})
        if MENDABLE.intersection(codes):
            verdict.faults[UNMENDED].append(f"{plan} has no post on {account}: {codes}")
        elif codes and (record.alerts or overtaken):
            verdict.figures[f"not posted, with a reason ({', '.join(codes)})"] += 1
        else:
            silent.append(f"{plan} has no post on {account}: {codes}")
