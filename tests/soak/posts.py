"""What the soak posts. Each plan has one slot and names itself in its text, so the sandbox's record can judge it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

from sqlalchemy import select

from slotcast.actions import automations
from slotcast.actions.one_offs import posts
from slotcast.actions.one_offs.posts import When
from slotcast.lifecycle import plans
from slotcast.schemas.automation import parse_automation
from slotcast.store.tables import runs
from slotcast.support import clock
from tests.feeds import FeedServer, item

MARK = re.compile(r"(plan-\d+)[ -]wording[ -](\d+)")


class Kind(NamedTuple):
    share: int
    platforms: tuple[str, ...]  # one account on each
    save: Callable  # (ctx, plan) -> notes; creates the plan's post, or brings it up to date
    one_off: bool = False
    label: str | None = None  # its posts are counted apart
    twinned: bool = False  # the second install has it too
    planned: bool = False  # part of a weekly plan, so a person approves it
    written: bool = False  # by a model, from a feed
    queued: bool = False  # a one-off post that takes its time from a queue
    parts: int = 1


@dataclass(eq=False)
class Plan:
    """What a person currently wants, and when they last said so."""

    id: str
    kind: Kind
    accounts: list[str]
    slot: datetime
    feeds: FeedServer
    run_id: str | None = None  # of a one-off post
    settings: dict = field(default_factory=dict)
    wording: int = 0
    spared: bool = False  # by every edit, so that its kind is sure to be published
    stopped: bool = False
    dropped: set[str] = field(default_factory=set)  # accounts that are to get nothing
    edit: str | None = None
    edited_at: datetime | None = None  # when the edit's last command returned
    old_slot: datetime | None = None
    notes: list[tuple[datetime, str]] = field(default_factory=list)  # when each command began, and what it answered

    def __str__(self):
        return f"{self.id} ({self.edit or self.kind.label or 'unedited'})"

    @property
    def free(self):
        """Whether a fault may pause it."""
        return not (self.edit or self.spared or self.kind.twinned)

    @property
    def text(self):
        return f"Soak {self.id} wording {self.wording}"

    def thread(self, first):
        """All the parts of the post that starts with this text."""
        return [first, *(f"Part {number} after {first}" for number in range(2, self.kind.parts + 1))]

    @property
    def wanted(self):
        return set() if self.stopped else set(self.accounts) - self.dropped


def _text(plan):
    return {"scripts": [{"posts": [plan.text]}]}


def _thread(plan):
    return {"scripts": [{"posts": plan.thread(plan.text)}]}


def _slides(plan):
    return {"scripts": [{"slides": ["One", "Two"], "caption": plan.text}]}


def _feed(plan):
    """The model's words are not ours to choose, so the article's link names the plan."""
    article = item(f"{plan.id}-wording-{plan.wording}", title="News from the garden")
    return {"feeds": [plan.feeds.serve(article, path=f"/{plan.id}")]}


def _automation(kind, content):
    def save(ctx, plan):
        # A zone in which no midnight is near, so that a moved slot stays on its day.
        zone = ZoneInfo("UTC" if 2 <= (plan.old_slot or plan.slot).hour < 22 else "Asia/Tokyo")
        document = {
            "id": plan.id,
            "kind": kind,
            "status": "live",
            "posting_mode": "auto",
            "accounts": plan.accounts,
            "recycle_after_days": 0,  # or running out of scripts would hide a second post
            "schedule": {"timezone": zone.key, "posting_times": [{"time": f"{plan.slot.astimezone(zone):%H:%M:%S}"}]},
            "content": content(plan),
        }
        return automations.apply(ctx, [parse_automation(document | plan.settings)]).notes

    return save


def _week(ctx, plan):
    return _automation("text", _text)(ctx, plan) + plans.plan_week(ctx, plan.id).notes


def _queued(ctx, plan):
    _automation("text", lambda plan: {"queue": {}})(ctx, plan)
    return _one_off(ctx, plan, When(next_slot=plan.id))


def _one_off(ctx, plan, when=None):
    given, when = {"text": plan.text, "accounts": plan.accounts}, when or When(clock.iso(plan.slot))
    # The try before may have committed, and then lost its connection.
    with ctx.db.connect() as conn:
        plan.run_id = plan.run_id or conn.scalar(
            select(runs.c.id).where(
                runs.c.automation_id.is_(None), runs.c.content[("posts", 0)].as_string() == plan.text
            )
        )
    if plan.run_id is None:
        plan.run_id, notes = posts.add(ctx, given, when)
        return notes
    return posts.edit(ctx, plan.run_id, given, when).notes


DIRECT = "direct-"  # before a platform: an account that is posted to without PostFast
LINKEDIN, BLUESKY, MASTODON, X, THREADS, INSTAGRAM = (
    DIRECT + platform for platform in ("linkedin", "bluesky", "mastodon", "x", "threads", "instagram")
)
KINDS = [
    Kind(3, (LINKEDIN, "threads", LINKEDIN, X), _automation("text", _text)),
    Kind(5, (BLUESKY, MASTODON, X, THREADS), _automation("text", _thread), label="as threads", parts=3),
    Kind(2, (LINKEDIN, INSTAGRAM), _automation("slideshow", _slides)),
    Kind(6, ("threads", "bluesky", "linkedin"), _one_off, one_off=True),
    Kind(2, ("bluesky", LINKEDIN, MASTODON), _one_off, one_off=True),
    Kind(2, ("threads", BLUESKY), _queued, label="from a queue", one_off=True, queued=True),
    Kind(12, ("threads", "bluesky", "linkedin", "threads", "bluesky"), _automation("text", _text)),
    Kind(1, ("tiktok", "instagram"), _automation("slideshow", _slides)),
    Kind(2, ("threads",), _automation("text", _feed), label="from a feed", written=True),
    Kind(1, ("threads", "bluesky"), _week, label="from a weekly plan", planned=True),
    Kind(3, ("threads", "bluesky"), _automation("text", _text), label="with a second install", twinned=True),
    Kind(1, ("threads",), _automation("text", _feed), label="with a second install", twinned=True, written=True),
]
