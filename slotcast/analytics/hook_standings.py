"""Each hook's standing within its automation, as the choice of hooks sees it."""

from collections.abc import Iterator
from itertools import islice

from sqlalchemy import Connection, select

from slotcast.accounts.reach import Reach
from slotcast.analytics.shapes import HookStanding, Place
from slotcast.content import favour, standings
from slotcast.content.standings import Standing
from slotcast.context import Context
from slotcast.schemas.automation import Automation
from slotcast.store import automations, tables
from slotcast.store.tables.figures import results

MOST_AUTOMATIONS, MOST_HOOKS = 50, 100
HINT = 0.7  # a chance nearer to even is not worth telling
ORDER: tuple[Place, ...] = ("ahead", "unclear", "on_trial", "behind", "dropped", "untested")


def of(conn: Connection, ctx: Context, ids: set[str]) -> list[HookStanding]:
    found, row, owner, reach = [], tables.automations.c, ctx.owner, Reach(conn, ctx)
    written = select(row.id).where(row.owner_id == owner, row.source == "topic")
    with_hooks = (
        stored.readable
        for stored in automations.by_id(conn, owner, ids & set(conn.scalars(written))).values()
        if stored.readable and any(each.content.hooks for each in stored.readable.variants())
    )
    for automation in islice(with_hooks, MOST_AUTOMATIONS):
        own = {each.hook: each for each in _of_automation(reach, automation)}
        ranked = sorted(own.values(), key=lambda each: (ORDER.index(each.standing), -(each.chance or 0), -each.runs))
        found += ranked[:MOST_HOOKS]
    return found


def _of_automation(reach: Reach, automation: Automation) -> Iterator[HookStanding]:
    """An actor who is limited to some accounts sees only their hooks, judged by their posts."""
    for variant in (each for each in automation.variants() if each.content.hooks):
        if reach.limited and not any(reach.covers([name]) for name in variant.accounts):
            continue
        seen = automation.for_account("".join(variant.accounts[:1]))
        _, written, known = favour.learnt(reach.conn, reach.ctx.owner, seen, reach.account(results.c.account))
        for row in written if variant.content.favour_best_hooks else ():
            own = known.get(row.hook)
            place = "dropped" if favour.is_dropped(row, own) else _place(own) if favour.is_tried(own) else "on_trial"
            yield _view(automation.id, row.hook, own, place, by_model=True)
        for hook in variant.content.hooks:
            yield _view(automation.id, hook, known.get(hook), _place(known.get(hook)), by_model=False)


def _place(standing: Standing | None) -> Place:
    if standing is None:
        return "untested"
    return "ahead" if standing.leads else "behind" if standing.trails else "unclear"


def _view(automation_id: str, hook: str, standing: Standing | None, place: Place, by_model: bool) -> HookStanding:
    return HookStanding(
        automation_id=automation_id,
        hook=hook,
        by_model=by_model,
        standing=place,
        runs=standing.runs if standing else 0,
        beats=round(standing.beats, 2) if standing else None,
        chance=round(standing.chance, 3) if standing else None,
        sureness=_sureness(standing),
    )


def _sureness(standing: Standing | None) -> str:
    if standing is None:
        return "Nothing to compare yet"
    if standing.runs < standings.ENOUGH:
        return "Too few posts to tell"
    sure = min(0.99, max(standing.chance, 1 - standing.chance))
    if sure < HINT:
        return "No clear difference"
    return f"{sure:.0%} sure that it does {'better' if standing.chance >= 0.5 else 'worse'}"
