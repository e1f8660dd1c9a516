"""Tools that show how things stand: accounts, the calendar, reasons and results."""

from datetime import date, datetime, time, timedelta
from typing import Annotated

from pydantic import AfterValidator, Field

from slotcast.accounts import directory
from slotcast.actions import automations
from slotcast.analytics import results
from slotcast.analytics.shapes import Metric, Report
from slotcast.context import Context, Role
from slotcast.diagnosis import why as diagnosis
from slotcast.lifecycle.account_checks import refresh
from slotcast.mcp.answers import PAGE, Page
from slotcast.mcp.tool import Name, Paged, tool
from slotcast.schemas.base import Model, quoted
from slotcast.schemas.platforms import limits_of
from slotcast.schemas.spellings import read_zone
from slotcast.schemas.views import Notes
from slotcast.schemas.zones import load_zone
from slotcast.support import clock
from slotcast.support.advice import Note, Step
from slotcast.support.errors import InputError, Problem, SlotcastError
from slotcast.views import calendar, overview
from slotcast.views.states import State

BEST = 8
LIMITS_SHOWN = "text", "unit", "images", "video", "needs_media", "hashtags", "links", "first_comment"

Day = Annotated[date, Field(ge=date(clock.YEARS[0], 1, 1), le=date(clock.YEARS[-1], 12, 31))]


class WhichAccounts(Paged):
    search: Name | None = None
    """Only accounts whose name holds this, such as `tiktok`."""


@tool(Role.VIEWER, "reads")
def list_accounts(ctx: Context, given: WhichAccounts) -> Page:
    """List the accounts that can be posted to: each one's name, whether it works, its daily cap and its limits.

    Other tools take an account by its `name`. In `limits`, `text` is the longest text in `unit`s, `threads` says
    whether it takes replies, and `first_comment` is the longest first comment, or 0 if there can be none.
    `daily_cap` is the platform's, and `allowed_today` is what the account's own cap and ramp allow. An automation can
    name one of its `groups` as group:NAME.
    """
    listed = overview.of_accounts(ctx)
    if listed.has_key and listed.seen_at is None:  # a new install, where nothing has asked PostFast yet
        try:
            refresh(ctx)
        except SlotcastError:
            if not listed.items:
                raise
        listed = overview.of_accounts(ctx)
    found = [each for each in listed.items if (given.search or "").lower() in each.name.lower()]
    known = ctx.db.call(directory.load, ctx.owner)
    shown = found[given.offset :][: PAGE + 1]
    return Page(
        [each.model_dump(mode="json") | {"limits": _limits(known.find(each.id))} for each in shown], given.offset
    )


def _limits(account: directory.Account) -> dict[str, object] | None:
    if account.platform is None:
        return None
    limits = limits_of(account.platform, account.limits)
    return {name: getattr(limits, name) for name in LIMITS_SHOWN} | {"threads": account.takes_threads}


class Window(Paged):
    start: Day | None = None
    """The first day, such as 2027-03-14. Today if left out."""
    days: int = Field(default=7, ge=1, le=90)
    """How many days to show."""
    timezone: Annotated[Name, AfterValidator(read_zone)] = "UTC"
    """Whose days these are, such as Europe/Rome."""
    automation: Name | None = None
    """Only this automation's slots."""
    account: Name | None = None
    """Only the posts of this account."""
    states: list[State] = Field(default=[], max_length=20)
    """Only entries in these states."""


@tool(Role.VIEWER, "reads")
def get_calendar(ctx: Context, given: Window) -> Page:
    """Show what goes out or went out, in order of time, with each entry's state and the reason for it.

    An entry's `run_id` is the id of its post, and is null until the post is being made. Drafts with no time are in
    list_waiting.
    """
    zone = load_zone(given.timezone)
    start = datetime.combine(given.start or clock.now().astimezone(zone).date(), time(), zone)
    which = calendar.Filter(given.automation, given.account, frozenset(given.states))
    found = calendar.entries(ctx, start, start + timedelta(days=given.days), which, PAGE + 1, given.offset)
    if not found:
        _require_known(ctx, given.automation, given.account)
    return Page([each.model_dump(mode="json", exclude={"thumbnail"}) for each in found], given.offset)


def _require_known(ctx: Context, automation: str | None, account: str | None) -> None:
    """A misspelt name must not pass for a time in which nothing was posted."""
    if automation:
        automations.get(ctx, automation)
    if account and not any(account.lower() in (each.name.lower(), each.id) for each in overview.of_accounts(ctx).items):
        raise InputError([Problem("account", Note(f"{quoted(account)} is not a known account.", Step.ACCOUNTS()))])


class Subject(Model):
    id: Name
    """The id of a post, an automation or a job."""


@tool(Role.VIEWER, "reads")
def why(ctx: Context, given: Subject) -> Notes:
    """Explain the state of a post or an automation: why it waits, failed or does not post, and the next step."""
    return Notes.of(diagnosis.why(ctx, given.id))


class Period(Model):
    days: int = results.USUAL_DAYS
    """How many days to cover."""
    end: Day | None = None
    """The last day, such as 2027-03-14. Today if left out."""
    automation: Name | None = None
    """Only this automation's posts."""
    account: Name | None = None
    """Only the posts of this account."""
    metric: Metric | None = None
    """What to rank by."""


@tool(Role.VIEWER, "reads")
def get_results(ctx: Context, given: Period) -> Report:
    """Show how published posts did: the trend, and the first few hooks, times, accounts and posts, the best first.

    A missing figure is null, never 0. A group that is `thin` has too few posts to judge by, and a `lift` of 1 is usual.
    """
    which = results.Filter(given.automation, given.account, last=given.end, days=given.days)
    report = results.report(ctx, which, given.metric, "week" if given.days > 14 else "day")
    if not report.overall.posts and given.automation != results.ONE_OFF:
        _require_known(ctx, given.automation, given.account)
    ranked = {name: getattr(report, name)[:BEST] for name in ("hooks", "times", "automations", "accounts", "top_posts")}
    return report.model_copy(update=ranked)
