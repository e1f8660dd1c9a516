"""The views that `favour_best_hooks` gains over taking turns, for a made-up audience.

Hooks are chosen, tried and dropped by the real code, on a real database. Only the audience and the model are made up.

Three accounts of 300 to 30,000 usual views post twice a day for 60 days. There are eight hooks with three fillings
each, which rest two days. A hook's worth is log-normal (sigma 0.5), and the model's are drawn like the listed ones. A
post's luck is log-normal (sigma 1), one in fifty goes viral (Pareto, 10 times or more), and figures come 54 hours late.
"""

import random
import sys
from collections import deque
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from itertools import product
from statistics import fmean, stdev
from typing import NamedTuple

import time_machine
from sqlalchemy import insert

from benchmarks.harness import check, install
from slotcast.content import favour, new_hooks, uses
from slotcast.content.model import RunContent
from slotcast.schemas.automation import parse_automation
from slotcast.store.tables import accounts
from slotcast.store.tables.figures import SETTLES_AFTER, results

SEEDS = range(1000, 1012)  # the rules were settled on seeds below 100
START, DAYS, HOURS = datetime(2027, 3, 1, tzinfo=UTC), 60, (9, 18)
SIZES = {"tiktok:@a": 300, "tiktok:@b": 3_000, "tiktok:@c": 30_000}
HOOKS = [f"Hook {number} about the {{room}}" for number in range(8)]
POSTS = list(product(range(DAYS), HOURS, SIZES))
DELAY = SETTLES_AFTER + timedelta(hours=6)  # the next pull


class World(NamedTuple):
    """How many times the usual views a listed hook brings, and one that the model writes."""

    listed: Callable[[random.Random], float]
    written: Callable[[random.Random], float]


def _spread(rng: random.Random) -> float:
    return rng.lognormvariate(0, 0.5)


WORLDS = {
    "hooks differ, and the model's are as the listed ones": World(_spread, _spread),
    "hooks differ, and the model's get half the views": World(_spread, lambda rng: _spread(rng) / 2),
    "all hooks are equal": World(lambda rng: 1, lambda rng: 1),
}


def _automation(favoured: bool):
    content = {"topic": "Sleep", "hooks": HOOKS, "variables": {"room": ["attic", "van", "dorm"]}}
    return parse_automation(
        {
            "id": "tips",
            "accounts": list(SIZES),
            "per_account": True,
            "schedule": {"timezone": "UTC", "posting_times": [{"time": f"{hour:02}:00"} for hour in HOURS]},
            "content": content | {"favour_best_hooks": favoured, "reuse_hooks_after_days": 2},
        }
    )


def _views(world: World, seed: int, post: tuple[int, int, str], hook: str) -> tuple[float, float]:
    """As they turn out, and without luck. Both ways of choosing meet the same audience and the same luck."""
    day, _, account = post
    rng = random.Random(f"{seed}{post}")
    luck = rng.lognormvariate(0, 1) * (10 * rng.paretovariate(1.5) if rng.random() < 0.02 else 1)
    worth = (world.listed if hook in HOOKS else world.written)(random.Random(f"{seed}{hook}"))
    usual = SIZES[account] * 1.005**day * worth
    return usual * luck, usual


def play(world: World, seed: int, favoured: bool) -> tuple[list[str], float]:
    """The hook of each post, and the share of hooks that Results calls ahead or behind at the end."""
    automation, late, chosen = _automation(favoured), deque(), []
    with install(None) as ctx, time_machine.travel(START, tick=False) as now, ctx.db.transaction() as conn:
        conn.execute(insert(accounts), [{"owner_id": ctx.owner, "id": a, "name": a, "seen_at": START} for a in SIZES])
        for day, hour, account in POSTS:
            now.move_to(at := START + timedelta(days=day, hours=hour))
            while late and late[0]["published_at"] + DELAY <= at:
                conn.execute(insert(results), late.popleft())
            holder = conn, ctx.owner, f"{seed}-{day}-{hour}-{account}", automation
            source = uses.choose(*holder, [], at, False, account)
            uses.reserve(*holder, RunContent(source=source), at, False, account)
            if favoured and favour.wants_new(conn, ctx.owner, automation):
                favour.add(conn, ctx.owner, automation, [f"Written {day}.{n}" for n in range(new_hooks.AT_ONCE)])
            chosen.append(source.template)
            views, _ = _views(world, seed, (day, hour, account), source.template)
            late.append(
                {"owner_id": ctx.owner, "automation_id": "tips", "run_id": holder[2], "opening": source.hook}
                | {"account_id": account, "account": account, "template": source.template, "published_at": at}
                | {"timezone": "UTC", "day": str(at.date()), "weekday": at.weekday(), "hour": hour}
                | {"settled": True, "views": round(views)}
            )
        known = favour.learnt(conn, ctx.owner, automation).standings.values()
    return chosen, fmean(each.leads or each.trails for each in known)


def _gains(world: World, seed: int, ours: list[str], turns: list[str]) -> list[float]:
    def totals(hooks: list[str]) -> list[float]:
        each = (_views(world, seed, *pair) for pair in zip(POSTS, hooks, strict=True))
        return [sum(figures) for figures in zip(*each, strict=True)]

    return [one / other - 1 for one, other in zip(totals(ours), totals(turns), strict=True)]


def main(seeds: range = SEEDS) -> None:
    turns, _ = play(World(_spread, _spread), 0, favoured=False)  # taking turns ignores the audience
    check({turns.count(hook) for hook in HOOKS} == {len(POSTS) // len(HOOKS)}, "the hooks did not take turns")
    for name, world in WORLDS.items():
        plays = {seed: play(world, seed, favoured=True) for seed in seeds}
        gains, steady = zip(*(_gains(world, seed, ours, turns) for seed, (ours, _) in plays.items()), strict=True)
        print(
            f"{name}: {fmean(gains):+.0%} views, ±{2 * stdev(gains) / len(gains) ** 0.5:.0%} (two standard errors), "
            f"from {min(gains):+.0%} to {max(gains):+.0%}; without luck {fmean(steady):+.0%}; "
            f"{fmean(called for _, called in plays.values()):.0%} of hooks called ahead or behind",
            flush=True,
        )


if __name__ == "__main__":
    main(range(*map(int, sys.argv[1:])) if sys.argv[1:] else SEEDS)
