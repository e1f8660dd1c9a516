"""An angle for each run of an automation with themes. One run asks the model for the whole week's.

The first week is planned within five minutes of going live. An angle that is 75% the same, by characters, as one of
those remembered is refused. A posting time that is added later gets new angles, and so does Regenerate.
"""

import time
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, select, update

from slotcast.content import pool
from slotcast.content.answers import Unfit, list_field, text_field
from slotcast.content.asking import DEADLINE_SECONDS, ask
from slotcast.content.checks import wording_faults
from slotcast.content.likeness import repeated
from slotcast.content.model import Angle, Source, digest
from slotcast.content.prompting import prompt
from slotcast.content.work import Work
from slotcast.schemas.fields import Range
from slotcast.store.database import lock_subject, put
from slotcast.store.states import WORKING
from slotcast.store.tables import runs
from slotcast.store.tables.sources import planned
from slotcast.support import clock
from slotcast.support.errors import WaitError

AT_ONCE = 40  # angles in one answer
REMEMBERED, SHOWN = 200, 60  # earlier angles that new ones are compared with, and that the model sees
LONGEST = 400
ABANDONED = timedelta(seconds=DEADLINE_SECONDS + 30)
PATIENCE_SECONDS = 20.0  # a run waits this long for another's answer before it gives its thread up


def angle_for(work: Work, passed_over: Sequence[str]) -> Source:
    if work.tentative:
        return _source(_planned(work, [work.when])[0])
    give_up = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < give_up:
        with work.transaction() as conn:
            lock_subject(conn, "angles", work.ctx.owner, work.automation.id)
            if (own := _stored(conn, work)) and own.key not in passed_over:
                return own
            slots = _claim(conn, work)
        if slots:
            return _plan_and_store(work, slots)
        time.sleep(0.2)
    raise WaitError("Another run is planning the week's angles.", 5)


def _mine(work: Work) -> ColumnElement[bool]:
    return (planned.c.owner_id == work.ctx.owner) & (planned.c.automation_id == work.automation.id)


def _source(angle: Angle) -> Source:
    return Source(key=digest(angle.text), angle=angle)


def _stored(conn: Connection, work: Work) -> Source | None:
    row = conn.execute(select(planned).where(planned.c.run_id == work.run_id)).first()
    listed = row and row.theme in work.automation.content.themes
    return _source(Angle(theme=row.theme, text=row.angle)) if row and listed else None


def _claim(conn: Connection, work: Work) -> dict[str, datetime]:
    """Take the slots that this run is to plan, by run id. It gets none while another run is planning."""
    others, now = _mine(work) & (planned.c.run_id != work.run_id), clock.now()
    if conn.scalar(select(planned.c.run_id).where(others, planned.c.planning_since > now - ABANDONED).limit(1)):
        return {}
    row = {"run_id": work.run_id, "owner_id": work.ctx.owner, "automation_id": work.automation.id, "slot": work.when}
    put(conn, planned, row, {"planning_since": now})
    lacking = planned.c.theme.is_(None) | planned.c.theme.not_in(work.automation.content.themes)
    waiting = select(planned.c.run_id, planned.c.slot).join(runs, runs.c.id == planned.c.run_id)
    waiting = waiting.where(others, lacking, runs.c.status.in_(WORKING)).order_by(planned.c.slot).limit(AT_ONCE - 1)
    slots = [(work.run_id, work.when), *((row.run_id, row.slot) for row in conn.execute(waiting))]
    return dict(sorted(slots, key=lambda pair: pair[1]))


def _plan_and_store(work: Work, slots: dict[str, datetime]) -> Source:
    angles: dict[str, Angle] = {}
    try:
        angles = dict(zip(slots, _planned(work, list(slots.values())), strict=True))
    finally:
        # Not the run's transaction: the others need their angles even if this run has been taken away.
        with work.ctx.db.transaction() as conn:
            lock_subject(conn, "angles", work.ctx.owner, work.automation.id)
            for run_id, angle in angles.items():
                conn.execute(
                    update(planned).where(planned.c.run_id == run_id).values(theme=angle.theme, angle=angle.text)
                )
            conn.execute(update(planned).where(planned.c.run_id == work.run_id).values(planning_since=None))
    return _source(angles[work.run_id])


def _planned(work: Work, slots: Sequence[datetime]) -> list[Angle]:
    """The themes take turns, going on from the latest slot that has one."""
    settings = work.automation.content
    latest = select(planned.c.theme, planned.c.angle).where(_mine(work), planned.c.angle.is_not(None))
    before = work.ctx.db.rows(latest.order_by(planned.c.slot.desc()).limit(REMEMBERED))
    first = next((settings.themes.index(row.theme) + 1 for row in before if row.theme in settings.themes), 0)
    themes = [settings.themes[(first + place) % len(settings.themes)] for place in range(len(slots))]
    days = [pool.date_words(pool.local_time(work.automation, slot).date()) for slot in slots]
    earlier = [row.angle for row in before]
    values = settings.model_dump(include={"audience", "tone", "language", "banned_phrases"}) | {
        "slots": [day | {"theme": theme} for day, theme in zip(days, themes, strict=True)],
        "recent": earlier[:SHOWN],
    }

    def accept(answer: dict[str, Any]) -> list[Angle]:
        if faults := list(_faults(answer["angles"], [*earlier, *settings.themes], settings.banned_phrases)):
            raise Unfit(faults)
        return [Angle(theme=theme, text=text) for theme, text in zip(themes, answer["angles"], strict=True)]

    angle = text_field("The angle of one post", Range(min=6, max=25))
    fields = {"angles": list_field(angle, Range(min=len(slots), max=len(slots)))}
    return ask(work, prompt(work, "plan", values), fields, accept)


def _faults(angles: list[str], earlier: list[str], banned: list[str]) -> Iterator[str]:
    for index, angle in enumerate(angles):
        yield from wording_faults(f"angles[{index}]", angle, banned)
        if len(angle) > LONGEST:
            yield f"angles[{index}] is too long; write one sentence"
        elif other := repeated(angle, [*angles[:index], *earlier], own_hook=False):
            yield f"angles[{index}] is too close to {other[:120]!r}; take another subject"
