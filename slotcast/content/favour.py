"""Which hooks to try first, by Thompson sampling, and what becomes of those that the model has added.

The model writes three hooks in the manner of the best, in each language and topic: at most weekly once a hook is ahead,
and whenever no hook is free. One with a figure or claim that is not in `facts` is refused. New hooks go first in one
choice of ten until they have six measured runs. From then on, one whose chance of being better falls below 30% is
dropped for good.
"""

import random
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Row, and_, func, select, update

from slotcast.content import history, standings
from slotcast.content.model import digest
from slotcast.content.standings import Standing
from slotcast.schemas.automation import Automation
from slotcast.store.database import upsert
from slotcast.store.tables.sources import hook_askings, use_accounts, written_hooks
from slotcast.support import clock

EXPLORE = 0.1  # the share of draws that ignore results, since an audience's taste moves
TRY_OUT = 0.1  # and the share that put the hooks on trial first
# A rank varies a third as much as the coin toss that a Beta assumes. 2 rather than 3 leaves room for doubt.
EVIDENCE = 2
TRIAL_RUNS = 6
KEPT_FROM = 0.3  # the least chance of being better that keeps a hook after its trial
LONGEST_TRIAL = timedelta(days=45)  # after this, a hook that gets no figures holds up no new ones
NEW_EVERY, ASK_EVERY = timedelta(days=7), timedelta(days=1)
MOST_WRITTEN = 300  # older ones are forgotten


def _subject(owner: str, automation: Automation) -> dict[str, str]:
    """Hooks suit one language and topic, and an account may have its own."""
    about = [automation.content.language.casefold(), sorted(each.topic for each in automation.content.weighted_topics)]
    return {"owner_id": owner, "automation_id": automation.id, "subject": digest(about)}


def _kin(conn: Connection, owner: str, automation: Automation) -> list[str]:
    """The automation, and those that have posted to its accounts, as it did itself under an earlier id."""
    had, accounts = use_accounts.c, history.of_accounts(conn, owner, automation.accounts).accounts
    others = select(had.automation_id).distinct().where(had.owner_id == owner, had.account.in_(sorted(accounts)))
    return [automation.id, *conn.scalars(others.where(had.automation_id != automation.id))]


def _written_for(owner: str, automation: Automation, kin: Sequence[str]) -> ColumnElement[bool]:
    row, subject = written_hooks.c, _subject(owner, automation)["subject"]
    return and_(row.owner_id == owner, row.automation_id.in_(kin), row.subject == subject)


class Learnt(NamedTuple):
    """What an automation's accounts have taught, whichever automation posted to them."""

    kin: list[str]
    written: Sequence[Row[*tuple[Any, ...]]]  # the model's hooks, the newest first
    standings: Mapping[str, Standing]


def learnt(conn: Connection, owner: str, automation: Automation, *results_where: ColumnElement[bool]) -> Learnt:
    kin, row = _kin(conn, owner, automation), written_hooks.c
    times = func.max(row.written_at).label("written_at"), func.max(row.dropped_at).label("dropped_at")
    own = select(row.hook, *times).where(_written_for(owner, automation, kin)).group_by(row.hook)
    rows = conn.execute(own.order_by(times[0].desc(), row.hook).limit(MOST_WRITTEN)).all()
    hooks = {*automation.content.hooks, *(each.hook for each in rows)}
    return Learnt(kin, rows, standings.of(conn, owner, kin, hooks, *results_where))


def add(conn: Connection, owner: str, automation: Automation, hooks: Sequence[str]) -> None:
    rows = [_subject(owner, automation) | {"hook": hook, "written_at": clock.now()} for hook in hooks]
    conn.execute(upsert(conn, written_hooks).on_conflict_do_nothing(), rows)


def is_tried(standing: Standing | None) -> bool:
    return standing is not None and standing.runs >= TRIAL_RUNS


def is_dropped(row: Row[Any], standing: Standing | None) -> bool:
    return row.dropped_at is not None or bool(standing and is_tried(standing) and standing.chance < KEPT_FROM)


def _on_trial(rows: Sequence[Row[*tuple[Any, ...]]], known: Mapping[str, Standing]) -> list[str]:
    recent = (row for row in rows if not row.dropped_at and row.written_at > clock.now() - LONGEST_TRIAL)
    return [row.hook for row in recent if not is_tried(known.get(row.hook))]


def ranked_templates(conn: Connection, owner: str, automation: Automation, rng: random.Random) -> list[str]:
    """Each hook in use once, the best draw first. A written one that has failed is dropped for good on the way."""
    kin, rows, known = learnt(conn, owner, automation)
    kept = [row.hook for row in rows if not is_dropped(row, known.get(row.hook))]
    if failed := [row.hook for row in rows if not row.dropped_at and row.hook not in kept]:
        drop = update(written_hooks).where(_written_for(owner, automation, kin), written_hooks.c.hook.in_(failed))
        conn.execute(drop.values(dropped_at=clock.now()))
    templates = list(dict.fromkeys([*automation.content.hooks, *kept]))
    rng.shuffle(templates)
    if (lot := rng.random()) < EXPLORE:
        return templates
    untested = rng.random()  # one draw for them all, or a long list would outdraw any proven pattern
    draws = {template: _draw(known[template], rng) if template in known else untested for template in templates}
    first = _on_trial(rows, known) if lot < EXPLORE + TRY_OUT else []
    return sorted(templates, key=lambda template: (template in first, draws[template]), reverse=True)


def _draw(standing: Standing, rng: random.Random) -> float:
    weight = EVIDENCE * standing.runs
    return rng.betavariate(1 + weight * standing.beats, 1 + weight * (1 - standing.beats))


def best_first(automation: Automation, past: Learnt) -> list[tuple[str, Standing]]:
    """The hooks in use that have a standing."""
    known = past.standings
    kept = (row.hook for row in past.written if not is_dropped(row, known.get(row.hook)))
    measured = [(hook, known[hook]) for hook in dict.fromkeys([*automation.content.hooks, *kept]) if hook in known]
    return sorted(measured, key=lambda each: -each[1].chance)


def wants_new(conn: Connection, owner: str, automation: Automation) -> bool:
    """Whether there is a winner to learn from, and room for a trial. Only one caller a day is told so."""
    past, now = learnt(conn, owner, automation), clock.now()
    if (past.written and past.written[0].written_at > now - NEW_EVERY) or _on_trial(past.written, past.standings):
        return False
    if not any(standing.leads for _, standing in best_first(automation, past)):
        return False
    subject = _subject(owner, automation)
    claim = upsert(conn, hook_askings).values(subject | {"asked_at": now})
    claim = claim.on_conflict_do_update(
        index_elements=list(subject), set_={"asked_at": now}, where=hook_askings.c.asked_at <= now - ASK_EVERY
    )
    return conn.execute(claim.returning(hook_askings.c.asked_at)).first() is not None
