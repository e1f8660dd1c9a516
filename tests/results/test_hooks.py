"""Hooks that come back without their posts, and hooks that the model adds."""

import random
from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select

from slotcast.analytics import results
from slotcast.content import favour, repeats, uses
from slotcast.content.model import RunContent
from slotcast.content.revise import revised
from slotcast.context import Actor, Role
from slotcast.store.tables import model_calls
from slotcast.support import clock
from tests.content.support import LINES, SLOT, Run, write
from tests.content.support import automation as settings
from tests.results.support import result, store
from tests.support import automation

DAY = timedelta(days=1)
WINNER, LOSER = "Nobody told me this about naps", "Some thoughts on rest"
NEW = ["Nobody warned me about hotel pillows", "I wish I had known this about alarms"]


def favouring(**content):
    content = {"topic": "Sleep", "hooks": [WINNER, LOSER], "favour_best_hooks": True} | content
    return settings(content, id="tips", kind="text", accounts=["x:@a"])


def measure(ctx, first_day=0, **views):
    hooks = {"winner": WINNER, "loser": LOSER, "good": NEW[0], "bad": NEW[1]}
    days = range(first_day, first_day + 8)
    store(ctx, [result(count + day, day=day, template=hooks[name]) for day in days for name, count in views.items()])


def test_eighteen_accounts_do_not_run_out_and_mostly_get_the_winner(ctx):
    accounts, got = [f"x:@a{number}" for number in range(18)], []
    content = {"topic": "Sleep", "hooks": ["Win {n}", "Lose {n}"], "variables": {"n": list("abcde")}}
    spec = settings(
        content | {"favour_best_hooks": True}, id="tips", accounts=accounts, per_account=True, recycle_after_days=2
    )
    store(
        ctx,
        [
            result(views, day=day, template=hook)
            for day in range(9)
            for hook, views in [("Win {n}", 10), ("Lose {n}", 1)]
        ],
    )
    with ctx.db.transaction() as conn:
        for day, account in ((day, account) for day in range(3) for account in accounts):
            holder, when = (conn, ctx.owner, f"{day}{account}", spec), SLOT + day * DAY
            source = uses.choose(*holder, [], when, False, account)
            uses.reserve(*holder, RunContent(source=source), when, False, account)
            got.append((account, day, source))
    assert Counter(source.template for *_, source in got)["Win {n}"] > 45
    had = {(account, day, source.key) for account, day, source in got}
    assert not any((account, day + 1, key) in had for account, day, key in had)


def test_a_hook_comes_back_but_its_post_does_not(ctx, sandbox):
    spec = favouring(hooks=[WINNER], favour_best_hooks=False, reuse_hooks_after_days=2)
    first = Run(ctx, spec, "first").generate()
    with pytest.raises(uses.RunOut, match="reuse_hooks_after_days"):
        Run(ctx, spec, "soon", when=SLOT + DAY).generate()
    assert Run(ctx, spec, "later", when=SLOT + 2 * DAY).generate().source.hook == WINNER
    assert write(ctx, repeats.repeat_of, "again", spec, first, SLOT + 900 * DAY, False)
    assert revised(first, favouring(reuse_hooks_after_days=5)) == first


def test_the_model_adds_checked_hooks_that_are_kept_or_dropped(each_database, ctx, sandbox):
    spec = favouring(reuse_hooks_after_days=0, language="Scots")
    measure(ctx, winner=1_000, loser=100)
    bad = ["Studies show that naps add 40% to your pay", WINNER + "!", "Read more at example.com/naps today"]
    sandbox.openrouter.answers += [{"hooks": bad}, {"hooks": [*NEW, "Naps for {everyone} here"]}]
    for number in range(2):
        Run(ctx, spec, f"run{number}", when=clock.now() + DAY).generate()
    asked = str(sandbox.openrouter.requests[0])
    assert "Scots" in asked and f"readers:\\n- {WINNER}\\n\\n" in asked
    assert len(ctx.db.rows(select(model_calls))) == 4
    assert {row.hook for row in write(ctx, favour.learnt, spec).written} == set(NEW)
    assert not write(ctx, favour.learnt, favouring(language="German")).written
    measure(ctx, 8, winner=1_000, loser=100, good=2_000, bad=10)
    made = [Run(ctx, spec, f"later{number}", when=SLOT + number * DAY).generate() for number in range(5)]
    assert NEW[0] in {each.source.hook for each in made} and all(revised(each, spec) == each for each in made)
    assert [row.hook for row in write(ctx, favour.learnt, spec).written if row.dropped_at] == [NEW[1]]


def test_a_model_that_fails_at_new_hooks_costs_no_post_and_is_not_asked_again_that_day(ctx, sandbox):
    measure(ctx, winner=1_000, loser=100)
    sandbox.openrouter.answers += [{"hooks": ["", "", ""]}] * 3
    for number in range(2):
        assert Run(ctx, favouring(), f"run{number}", when=clock.now() + DAY).generate().finished
    assert len(ctx.db.rows(select(model_calls))) == 5


def test_favoured_hooks_that_are_used_up_get_new_ones(ctx, sandbox):
    made = [Run(ctx, favouring(), f"run{number}").generate().source for number in range(3)]
    assert [each.by_model for each in made] == [False, False, True]


def test_what_was_learnt_stays_with_the_account_under_another_id(each_database, ctx):
    write(ctx, lambda *holder: uses.reserve(*holder, "run", favouring(), RunContent(), SLOT, False))
    write(ctx, favour.add, favouring(), NEW)
    measure(ctx, winner=1_000, loser=100, bad=10)
    renamed = favouring().model_copy(update={"id": "renamed"})
    assert write(ctx, favour.learnt, renamed).standings[WINNER].leads
    assert set(write(ctx, favour.ranked_templates, renamed, random.Random(1))) == {WINNER, LOSER, NEW[0]}
    elsewhere = write(ctx, favour.learnt, renamed.model_copy(update={"accounts": ["x:@b"]}))
    assert not (elsewhere.written or elsewhere.standings)


def test_a_limited_viewer_sees_only_their_accounts_hooks(app):
    accounts, content = ["threads:@acme", "x:@acme"], {"topic": "Sleep", "hooks": [WINNER, LOSER]}
    app.apply(automation(accounts=accounts, content=content, overrides={"x:@acme": {"hooks": NEW}}))
    store(app.ctx, [result(5, day=-3, account=name) for name in accounts])
    viewer = app.ctx.acting_as(Actor("Vi", Role.VIEWER, ("x:@acme",)))
    assert {each.hook for each in results.report(viewer, results.Filter()).standings} == set(NEW)


def test_results_say_how_each_hook_stands(app):
    content = {"topic": "Sleep", "hooks": [LINES[0], LOSER, WINNER], "favour_best_hooks": True}
    app.apply(automation(content=content))
    write(app.ctx, favour.add, favouring(), NEW)
    measure(app.ctx, -10, winner=1_000, loser=100, bad=10)
    found = [(each["hook"], each["standing"], each["by_model"]) for each in app.json("results")["standings"]]
    assert found == [
        (WINNER, "ahead", False),
        (LOSER, "unclear", False),
        (NEW[0], "on_trial", True),
        (NEW[1], "dropped", True),
        (LINES[0], "untested", False),
    ]
    assert "99% sure that it does better" in app("results")


@pytest.mark.slow
def test_a_worker_gives_eighteen_accounts_new_posts_under_few_hooks(each_database, app):
    names = [f"threads:@a{number}" for number in range(18)]
    for name in names:
        app.sandbox.postfast.add_account("threads", name.partition("@")[2])
    content = {"topic": "Sleep", "hooks": [WINNER, LOSER], "favour_best_hooks": True, "reuse_hooks_after_days": 1}
    app.apply(automation(accounts=names, per_account=True, content=content))
    measure(app.ctx, -10, winner=1_000, loser=100)
    for day in range(2):
        app.at("10:31", day)
        app.tick()
    assert len({post.content for post in app.posts}) == 36
    assert sum(post.content.startswith(WINNER) for post in app.posts) > 18
    assert len(write(app.ctx, favour.learnt, favouring()).written) == 3
