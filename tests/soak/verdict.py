"""The verdict. What went out is read from the sandbox; Slotcast's tables only have to account for the rest."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import select

from slotcast.publish.ledger import UNCONFIRMED
from slotcast.runs.records import WORKING
from slotcast.store.tables import notices, publications, runs
from tests.soak.posts import MARK

# An edit this long before a post's time has to stop it, whatever fails. A later one has to stop it or say so.
IN_TIME = timedelta(seconds=20)
WARNING = re.compile(r"(?i)too late|could not|while it was being sent|may have gone out")
FAULTS = ("duplicates", "posts withdrawn in time", "slots without a final state or a reason", "wrong records")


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
    delay: timedelta = timedelta()


def _direct(post, plan):
    """LinkedIn is told no time, so the post counts for the last slot before it. An early one fits no slot."""
    slots = [slot for slot in (plan.slot, plan.old_slot) if slot and slot <= post.published_at]
    slot = max(slots, default=post.published_at)
    return Out(post.id, f"linkedin:@{post.member.name}", post.content, slot, post.published_at - slot)


def judge(plans, history, direct_posts, conn):
    published, own_runs, pubs, alerts = (defaultdict(list) for _ in range(4))
    for post in (event.post for event in history if event.kind == "publish"):
        out = Out(post.id, f"{post.platform}:@{post.account.username}", post.content, post.scheduled_at)
        published[MARK.search(post.content)[1]].append(out)
    by_id = {plan.id: plan for plan in plans}
    for post in direct_posts:
        plan = by_id[MARK.search(post.content)[1]]
        published[plan.id].append(_direct(post, plan))
    one_offs = {plan.run_id: plan.id for plan in plans}
    for run in conn.execute(select(runs)):
        own_runs[run.automation_id or one_offs[run.id]].append(run)
    for pub in conn.execute(select(publications, runs.c.automation_id).join(runs, runs.c.id == publications.c.run_id)):
        pubs[pub.automation_id or one_offs[pub.run_id]].append(pub)
    for alert in conn.execute(select(notices, runs.c.automation_id).join(runs, runs.c.id == notices.c.run_id)):
        alerts[alert.automation_id or one_offs[alert.run_id]].append(alert.text)
    verdict = Verdict()
    verdict.figures["published directly on LinkedIn"] = len(direct_posts)
    for plan in plans:
        _judge_posts(verdict, plan, published[plan.id], pubs[plan.id], alerts[plan.id])
        _judge_gaps(verdict, plan, published[plan.id], own_runs[plan.id], pubs[plan.id], alerts[plan.id])
    return verdict


def _judge_posts(verdict, plan, posts, pubs, alerts):
    for account, number in Counter(post.account for post in posts).items():
        if number > 1:
            verdict.faults["duplicates"].append(f"{plan.id} ({plan.edit}) went to {account} {number} times")
    for post in posts:
        verdict.figures["published"] += 1
        punctual = post.scheduled_at in {plan.slot, plan.old_slot} and post.delay < timedelta(seconds=1)
        verdict.figures["published at the very second of the slot"] += punctual
        current = int(MARK.search(post.content)[2]) == plan.wording and post.scheduled_at >= plan.slot
        if current and post.account in plan.wanted:
            continue
        notice = post.scheduled_at - plan.edited_at if plan.edited_at else timedelta.max
        if notice >= IN_TIME or (notice > timedelta() and not WARNING.search(" ".join(plan.notes + alerts))):
            fault = f"{plan.id} went to {post.account} {notice.total_seconds():.1f} s after {plan.edit}"
            verdict.faults["posts withdrawn in time"].append(fault)
        else:
            verdict.figures["published before an edit could stop them"] += 1
    # A post that was deleted just as its time came is on record as failed, with the advice to check the account.
    certain = {pub.post_id for pub in pubs if pub.status == "published"}
    doubtful = {pub.post_id for pub in pubs if pub.status == "failed"}
    asked = {pub.account for pub in pubs if pub.post_id == UNCONFIRMED and any("go out?" in text for text in alerts)}
    verdict.figures["direct posts that a person is asked about"] += len(asked)
    if wrong := ({post.id for post in posts if post.account not in asked} ^ certain) - doubtful:
        verdict.faults["wrong records"].append(f"{plan.id} ({plan.edit}): Slotcast and the sandbox differ on {wrong}")


def _judge_gaps(verdict, plan, posts, own_runs, pubs, alerts):
    silent = verdict.faults["slots without a final state or a reason"]
    silent += [f"{plan.id} is still {run.status}" for run in own_runs if run.status in WORKING]
    silent += [f"{plan.id} is still {pub.status}" for pub in pubs if pub.status in {"sending", "scheduled"}]
    served = {post.account for post in posts}
    verdict.figures["stopped by an edit"] += len((set(plan.accounts) | plan.dropped) - plan.wanted - served)
    overtaken = plan.edited_at and plan.edited_at >= (plan.old_slot or plan.slot)
    for account in plan.wanted - served:
        reasons = [run.reason for run in own_runs] + [pub.reason for pub in pubs if pub.account == account]
        if any(reasons) and (alerts or overtaken):
            verdict.figures["not posted, with a reason"] += 1
        else:
            silent.append(f"{plan.id} ({plan.edit}) has no post on {account}: {reasons}")
