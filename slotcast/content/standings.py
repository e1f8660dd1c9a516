"""How each hook has done against the others. Ranks cancel out an account's size, its growth and a viral post."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from functools import lru_cache
from math import sqrt
from statistics import NormalDist, fmean
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, or_, select

from slotcast.store.tables.figures import counted, results

REMEMBERED = 1_000  # the latest posts; a hook that has dropped out of them is untested again
NEIGHBOURS = 15  # on each side, in time
ENOUGH = 5  # runs, below which nothing is claimed
SURE = 0.95


class Standing(NamedTuple):
    runs: int  # the same words on five accounts are not five trials
    beats: float  # the share of other hooks' neighbouring posts that it did better than
    chance: float  # that it is better than those hooks, and not just lucky

    @property
    def leads(self) -> bool:
        return self.runs >= ENOUGH and self.chance >= SURE

    @property
    def trails(self) -> bool:
        return self.runs >= ENOUGH and self.chance <= 1 - SURE


def of(
    conn: Connection, owner: str, kin: Sequence[str], hooks: Set[str], *where: ColumnElement[bool]
) -> Mapping[str, Standing]:
    """By template, for those with a settled post that can be compared with another hook's.

    All posts of the first automation in `kin` count, and those of the others that open with one of `hooks`.
    """
    post = results.c
    measured = or_(post.views.is_not(None), post.interactions.is_not(None))
    relevant = post.automation_id.in_(kin), (post.automation_id == kin[0]) | post.template.is_not(None)
    latest = (
        select(post.automation_id, post.run_id, post.template, post.account_id, post.views, post.interactions)
        .where(counted(owner), *relevant, post.settled, measured, *where)
        .order_by(post.published_at.desc(), post.run_id, post.account_id)
        .limit(REMEMBERED)
    )
    return _standings(tuple(row[1:] for row in conn.execute(latest) if row[0] == kin[0] or row[2] in hooks))


@lru_cache(maxsize=16)  # figures change a few times a day, and every run asks
def _standings(posts: Sequence[tuple[Any, ...]]) -> Mapping[str, Standing]:
    comparable = defaultdict(list)
    for run_id, template, account, views, interactions in posts:
        comparable[account, views is None].append((run_id, template, interactions if views is None else views))
    shares: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    opponents = defaultdict[str, set[str]](set)
    for row in comparable.values():
        for place, (run_id, template, own) in enumerate(row):
            # Without its own posts, or a winner would sink to the middle as it took over.
            if near := [
                each for each in row[max(0, place - NEIGHBOURS) : place + NEIGHBOURS + 1] if each[1] != template
            ]:
                shares[template][run_id].append(fmean([(own > other) + (own == other) / 2 for *_, other in near]))
                opponents[template].update(each[0] for each in near)
    return {
        template: _standing([fmean(each) for each in by_run.values()], len(opponents[template]))
        for template, by_run in shares.items()
    }


def _standing(shares: Sequence[float], opponents: int) -> Standing:
    """The spread is that of the Mann-Whitney statistic."""
    runs, beats = len(shares), fmean(shares)
    spread = sqrt((runs + opponents + 1) / (12 * runs * opponents))
    return Standing(runs, beats, NormalDist(0.5, spread).cdf(beats))
