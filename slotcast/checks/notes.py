"""What saving warns of: a thread or first comment that cannot go, a missing address, the bill, an idle override."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from sqlalchemy import Connection

from slotcast.accounts.directory import Account, Directory
from slotcast.checks import x_allowances
from slotcast.checks.automations import samples_of
from slotcast.checks.slides import count_warnings
from slotcast.checks.x_allowances import posts_a_day
from slotcast.content.model import RunContent
from slotcast.content.postable import Outlet
from slotcast.content.threads import threadless, why_no_thread
from slotcast.context import Context
from slotcast.publish.attachments import HOW_TO_LINK, can_link
from slotcast.schemas.automation import Automation
from slotcast.schemas.parts import PostPart
from slotcast.schemas.platforms import limits_of
from slotcast.store.spend import month_at_networks, monthly_cap
from slotcast.support import clock
from slotcast.support.advice import Note

DAYS_A_MONTH = 30
Sample = tuple[RunContent, Automation]


def automation_notes(conn: Connection, ctx: Context, known: Directory, automation: Automation) -> Iterator[str]:
    yield from x_allowances.automation_notes(known, automation)
    yield from _way_notes(conn, ctx, known, automation)
    yield from _override_notes(automation)
    yield from chain(*map(count_warnings, automation.variants()))


def _way_notes(conn: Connection, ctx: Context, known: Directory, automation: Automation) -> Iterator[str]:
    if automation.posting_mode == "manual":
        return
    targets, samples = known.resolve(automation.accounts), [content for _, content in samples_of(automation)]
    if stuck := list(dict.fromkeys(each for content in samples for each in threadless(content, targets))):
        yield Note(f"The threads of {automation.id} stay drafts, for you to post by hand.", why_no_thread(stuck))
    billed = list[tuple[Outlet, float]]()
    for account, outlet in _direct(targets):
        posts = [content.parts_for(outlet.platform, automation, outlet.own) for content in samples]
        yield from address_notes(ctx, outlet, (part for parts in posts for part in parts))
        if outlet.network.prices:
            a_month = posts_a_day(known, automation, [account.name.lower()]) * DAYS_A_MONTH
            billed.append((outlet, a_month * sum(map(outlet.cost, posts)) / len(posts)))
    yield from _bills(conn, ctx, billed, f"a month for {automation.id}")


def post_notes(conn: Connection, ctx: Context, known: Directory, saved: Sequence[Sample]) -> list[str]:
    notes, billed = list[str](), list[tuple[Outlet, float]]()
    for content, settings in saved:
        targets = known.resolve(settings.accounts)
        if stuck := threadless(content, targets):
            notes.append(Note("The thread stays a draft, for you to post by hand.", why_no_thread(stuck)))
        if content.first_comment and (without := commentless(targets)):
            names = ", ".join(each.name for each in without)
            notes.append(f"The first comment is left out for {names}, where there can be none.")
        for _, outlet in _direct(targets):
            parts = content.parts_for(outlet.platform, settings, outlet.own)
            notes += address_notes(ctx, outlet, parts)
            billed.append((outlet, 0 if stuck else outlet.cost(parts)))
    return [*dict.fromkeys(notes), *_bills(conn, ctx, billed, "for this" if len(saved) == 1 else "for these")]


def commentless(targets: Iterable[Account]) -> list[Account]:
    return [each for each in targets if each.platform and not limits_of(each.platform, each.limits).first_comment]


def address_notes(ctx: Context, outlet: Outlet, parts: Iterable[PostPart]) -> list[str]:
    """Not a refusal, since the worker may have a setting that this process lacks."""
    if outlet.own and outlet.network.public_media and not can_link(ctx) and any(part.media for part in parts):
        return [f"{outlet.name} fetches media from a public address, and there is none, so this fails. {HOW_TO_LINK}"]
    return []


def _direct(targets: Iterable[Account]) -> list[tuple[Account, Outlet]]:
    return [(each, Outlet(each.platform, each.limits)) for each in targets if each.platform and each.limits]


def dollars(amount: float) -> str:
    return f"${amount:,.3f}" if round(amount, 2) != round(amount, 3) and amount < 1 else f"${amount:,.2f}"


def _bills(conn: Connection, ctx: Context, billed: Sequence[tuple[Outlet, float]], what: str) -> Iterator[str]:
    for name, network in {outlet.name: outlet.network for outlet, cost in billed if cost}.items():
        total = sum(cost for outlet, cost in billed if outlet.name == name)
        spent, cap = month_at_networks(conn, ctx.owner, clock.now()), monthly_cap(conn, ctx.owner)
        prices = network.prices
        yield Note(
            f"{name} bills about {dollars(total)} {what}.",
            prices and f"A post costs {dollars(prices.post)}, or {dollars(prices.post_with_link)} with a link.",
            f"This month's bill is {dollars(spent)} so far"
            + ("." if cap is None else f", under a cap of ${cap:,.2f}."),
        )


def _override_notes(automation: Automation) -> Iterator[str]:
    """An idle key is no error, since an account may leave a group and come back."""
    keys = automation.override_keys()
    applied = {key for account in automation.accounts for key in keys.get(account.lower(), ())}
    for key in automation.overrides:
        if key not in applied:
            yield f"{automation.id}: overrides.{key} changes nothing, since it names none of the automation's accounts."
