import random
from collections import Counter

import pytest

from slotcast.content.favour import ranked_templates
from slotcast.schemas.automation import Automation
from tests.results.support import result, store
from tests.support import automation

HOOKS = ["Plain", "Dull", "Better", "Usual"]


def with_hooks(hooks):
    return Automation.model_validate(automation(content={"topic": "Sleep", "hooks": hooks}))


def firsts(ctx, hooks, draws=200):
    tips, rng = with_hooks(hooks), random.Random(1)
    with ctx.db.connect() as conn:
        return Counter(ranked_templates(conn, "default", tips, rng)[0] for _ in range(draws))


@pytest.mark.parametrize("seed", range(3))
def test_favouring_finds_the_better_pattern_and_keeps_trying_the_others(ctx, seed):
    """One pattern doubles views, amid heavy noise, viral posts, growth, unequal accounts and late figures."""
    tips, rng, chosen, late = with_hooks(HOOKS), random.Random(seed), [], []
    for day in range(260):
        with ctx.db.connect() as conn:
            hook = ranked_templates(conn, "default", tips, rng)[0]
        account, size = rng.choice([("tiktok:@big", 50_000), ("tiktok:@small", 300)])
        luck = rng.lognormvariate(0, 0.7) * (100 if rng.random() < 0.02 else 1)
        views = size * 1.005**day * luck * (2 if hook == "Better" else 1)
        chosen.append(hook)
        late.append(result(int(views), day=day, account=account, template=hook))
        if len(late) > 2:
            store(ctx, [late.pop(0)])
    later = Counter(chosen[60:])
    assert later["Better"] > 0.65 * 200  # taking turns would give 0.25
    assert set(later) == set(HOOKS)


def test_neither_a_viral_post_nor_a_big_account_decides(each_database, ctx):
    rows = []
    for day in range(20):
        rows.append(result(200 + day, day=day, account="tiktok:@small", template="Better"))
        rows.append(result(100 + day if day else 9_000_000, day=day, account="tiktok:@small", template="Dull"))
        rows.append(result(50_000 + day, day=day, account="tiktok:@big", template="Plain"))
    store(ctx, rows)
    assert firsts(ctx, ["Plain", "Dull", "Better"], 60)["Better"] > 45


def test_untested_patterns_are_tried_but_do_not_drown_a_proven_one(ctx):
    store(ctx, [result(views, day=day, template=hook) for day in range(8) for hook, views in [("A", 9), ("B", 1)]])
    chosen = firsts(ctx, ["A", "B", *(f"New {number}" for number in range(200))])
    assert 100 < chosen["A"] < 170
    assert len(chosen) > 20


def test_missing_early_and_foreign_figures_count_for_nothing(ctx):
    before = firsts(ctx, HOOKS)
    for change in [{"views": None}, {"settled": False}, {"owner_id": "other"}, {"automation_id": None}]:
        store(ctx, [result(views, template=hook) | change for views, hook in enumerate(HOOKS * 5)])
    assert firsts(ctx, HOOKS) == before
    assert set(before) == set(HOOKS)
