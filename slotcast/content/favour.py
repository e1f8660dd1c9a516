"""Which hook patterns to try first: Thompson sampling on how each post ranked among its neighbours."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Connection, or_, select

from slotcast.schemas.automation import Automation
from slotcast.store.tables.figures import counted, results

REMEMBERED = 600  # the latest posts; a pattern that has dropped out of them is untested again
NEIGHBOURS = 15  # on each side, in time
EXPLORE = 0.1  # the share of draws that ignore results, since an audience's taste moves
# A rank varies a third as much as the coin toss that a Beta assumes. 2 rather than 3 leaves room for doubt.
EVIDENCE = 2


def ranked_templates(conn: Connection, owner: str, automation: Automation, rng: random.Random) -> list[str]:
    """Each of the automation's hook templates once, the best draw first."""
    templates = list(dict.fromkeys(automation.content.hooks))
    rng.shuffle(templates)
    if rng.random() < EXPLORE:
        return templates
    ranks = _ranks_by_template(conn, owner, automation.id)
    untested = rng.random()  # one draw for them all, or a long list would outdraw any proven pattern
    draws = {template: _draw(ranks[template], rng) if template in ranks else untested for template in templates}
    return sorted(templates, key=draws.__getitem__, reverse=True)


def _draw(ranks: Sequence[float], rng: random.Random) -> float:
    wins = sum(ranks)
    return rng.betavariate(1 + EVIDENCE * wins, 1 + EVIDENCE * (len(ranks) - wins))


def _ranks_by_template(conn: Connection, owner: str, automation_id: str) -> dict[str, list[float]]:
    """One rank a run: the same words on five accounts are not five trials."""
    post = results.c
    measured = or_(post.views.is_not(None), post.interactions.is_not(None))
    latest = (
        select(post.run_id, post.template, post.account_id, post.views, post.interactions)
        .where(counted(owner), post.automation_id == automation_id, post.settled, measured)
        .order_by(post.published_at.desc(), post.run_id, post.account_id)
        .limit(REMEMBERED)
    )
    comparable = defaultdict(list)
    for row in conn.execute(latest):
        comparable[row.account_id, row.views is None].append(row)
    of_run = defaultdict(list)
    for rows in comparable.values():
        for row, rank in _ranked(rows):
            of_run[row.template, row.run_id].append(rank)
    ranks = defaultdict(list)
    for (template, _), own in of_run.items():
        ranks[template].append(sum(own) / len(own))
    return ranks


def _ranked(rows: Sequence[Any]) -> Iterator[tuple[Any, float]]:
    """Between 0 and 1, so that an account's size, its growth and a viral post all cancel out."""
    figures = [row.interactions if row.views is None else row.views for row in rows]
    for place, (row, own) in enumerate(zip(rows, figures, strict=True)):
        near = figures[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1]
        yield row, (sum(other < own for other in near) + near.count(own) / 2) / len(near)
