"""Seeded walks through a run's states, by the actions of a person and the accidents of the world."""

import random
import re
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from sqlalchemy import select

from slotcast import choices
from slotcast.actions import decisions, links, moving, reopening, review, unconfirmed
from slotcast.actions.one_offs import posts
from slotcast.choices import Action
from slotcast.runs import records
from slotcast.sandbox import Drop, Hold, RateLimit, Status
from slotcast.scheduler import passes
from slotcast.store.states import FROM_ANY, MOVES, WORKING, PubStatus, RunStatus, require_move
from slotcast.store.tables import events, jobs, publications, runs, sends
from slotcast.support import clock
from slotcast.support.errors import ConflictError, NotFoundError
from tests.direct.support import THREAD, Founder
from tests.posts.support import BLUESKY, THREADS, add, published
from tests.support import automation

STEPS = 14
FORWARD = {Action.APPROVE, Action.RETRY, Action.MOVE, Action.MARK_PUBLISHED}
DO = {
    Action.APPROVE: lambda ctx, id_, n: decisions.approve(ctx, id_),
    Action.UNAPPROVE: lambda ctx, id_, n: decisions.unapprove(ctx, id_),
    Action.SEND_BACK: lambda ctx, id_, n: decisions.send_back(ctx, id_, f"Comment {n}"),
    Action.RETRY: lambda ctx, id_, n: decisions.retry_run(ctx, id_),
    Action.EDIT: lambda ctx, id_, n: review.edit(ctx, id_, review.RunEdit(posts=[f"Version {n}"])),
    Action.MOVE: lambda ctx, id_, n: posts.edit(
        ctx, id_, {}, posts.When(at=clock.iso(clock.now() + timedelta(minutes=30 + n)), draft=False)
    ),
    Action.MOVE_SLOT: lambda ctx, id_, n: moving.move(ctx, id_, clock.now() + timedelta(minutes=30 + n, seconds=7)),
    Action.REGENERATE: lambda ctx, id_, n: review.regenerate(ctx, id_),
    Action.REVERT: lambda ctx, id_, n: review.revert(ctx, id_),
    Action.REDRAW: lambda ctx, id_, n: review.redraw(ctx, id_),
    Action.MARK_PUBLISHED: lambda ctx, id_, n: links.mark_published(ctx, id_),
    Action.LINK: lambda ctx, id_, n: links.mark_published(ctx, id_, f"https://www.threads.net/@acme/post/C{n}abcdefgh"),
    Action.ANSWER: lambda ctx, id_, n: unconfirmed.answer(ctx, "threads", id_, THREADS, "there"),
    Action.REJECT: lambda ctx, id_, n: decisions.reject(ctx, id_),
    Action.SKIP: lambda ctx, id_, n: decisions.skip(ctx, id_),
    Action.REOPEN: lambda ctx, id_, n: reopening.reopen(ctx, id_),
}
RARE = {Action.LINK}  # it changes little


def standing(ctx, id_):
    run = records.get(ctx, id_)
    with ctx.db.connect() as conn:
        return choices.standing(conn, ctx, run)


def stored(ctx):
    with ctx.db.connect() as conn:
        return [conn.execute(select(table)).all() for table in (runs, publications, sends, jobs, events)]


def begin(app, seed):
    accounts = [THREADS, BLUESKY][: 1 + seed % 2]
    if (kind := ["auto", "review", "manual", "one-off"][seed // 2 % 4]) == "one-off":
        return add(app, at="2027-03-01T11:00Z", accounts=accounts)
    app.apply(automation(posting_mode=kind, accounts=accounts))
    passes.run_pass(app.ctx)
    return app.run()["id"]


def accident(app, chance):
    postfast, account = app.sandbox.postfast, chance.choice([THREADS, BLUESKY])
    match chance.randrange(7):
        case 0:
            app.sandbox.fail("postfast.create", Status(400), times=1)
        case 1:
            app.sandbox.fail("postfast.create", Status(500, after=chance.random() < 0.5), times=2)
        case 2 | 3:
            postfast.fail_publishing("The platform was down", account)
        case 4:
            postfast.publish_normally(account)
        case 5:
            app("account", "pause", THREADS)
        case 6:
            app("account", "resume", THREADS)


def require_a_way_on(now):
    if any(pub.stopped for pub in now.pubs) and now.run.status not in WORKING:
        assert now.bar(Action.RETRY) in {None, choices.Bar.LOOKING_UP, choices.Bar.ACCOUNTS_PAUSED}, now
    if now.asked:
        assert Action.ANSWER in now.actions, now
        return
    if now.run.status == RunStatus.SKIPPED or any(pub.marked for pub in now.pubs):
        assert now.bar(Action.REOPEN) in {None, choices.Bar.LOOKING_UP, choices.Bar.UNDER_WAY}, now
    if now.run.status == RunStatus.SKIPPED or now.bars & {choices.Bar.POSTED}:
        return
    offered = set(now.actions)
    assert Action.SKIP in offered, now
    by_itself = now.run.status in WORKING or choices.Bar.LOOKING_UP in now.bars
    on_resuming = choices.Bar.ACCOUNTS_PAUSED in now.bars
    assert offered & FORWARD or by_itself or on_resuming, now


def walk(app, id_, chance, do, befall):
    ctx, written = app.ctx, set()
    for step in range(STEPS):
        now, before = standing(ctx, id_), stored(ctx)
        require_a_way_on(now)
        written |= {now.content.text} if now.content.kept else set()
        assert written <= {each.text for each in [now.content, *now.content.earlier]}, now
        # A link for a run that is not posted is a request to mark it as published.
        # To move a one-off post as a slot is to move it.
        for action in set(Action) - set(now.actions) - {Action.LINK, not now.run.slot and Action.MOVE_SLOT}:
            if now.bar(action) in choices.SO_ALREADY:
                do[action](ctx, id_, step)
            else:
                with pytest.raises((ConflictError, NotFoundError)):
                    do[action](ctx, id_, step)
        assert stored(ctx) == before, now
        usable = [action for action in now.actions if action not in RARE or chance.random() < 0.15]
        if usable and chance.random() < 0.55:
            do[action := chance.choice(usable)](ctx, id_, step)
            assert stored(ctx) != before, (action, now)
        else:
            befall()


@pytest.mark.parametrize("seed", range(24))
def test_what_is_offered_works_and_nothing_else_does(app, seed):
    chance = random.Random(seed)

    def befall():
        accident(app, chance)
        app.traveller.shift(timedelta(minutes=chance.choice([0, 1, 3, 25])))
        app.tick()

    walk(app, begin(app, seed), chance, DO, befall)
    assert max(Counter(post.account_id for post in published(app)).values(), default=0) <= 1


@pytest.fixture
def keyring(environment, monkeypatch):
    monkeypatch.setenv("SLOTCAST_KEYRING", f"v1:{'k' * 43}")


@pytest.mark.parametrize("seed", range(16))
def test_no_walk_repeats_or_forks_a_direct_thread(keyring, app, seed):
    chance, founder = random.Random(seed), Founder(app, ["x", "mastodon"][seed % 2])
    founder.writes(*THREAD)
    founder.gets_ready()
    faults = [Status(422), RateLimit(600), Drop(), Drop(after=True)]
    founder.fail("create", Hold(callback=lambda: None), times=1 + seed // 8)
    founder.fail("create", faults[seed // 2 % 4])
    if seed % 3 == 0:
        founder.fail("find*", Status(503), times=4)
    if seed % 5:
        founder.tick("11:00")

    def answer(ctx, id_, n):
        questions = founder.state["questions"]
        out = questions and questions[0]["text"] in [post.text for post in founder.stand_in.published()]
        unconfirmed.answer(ctx, founder.platform, id_, "ada", "there" if out else chance.choice(["again", "drop"]))

    def befall():
        match chance.randrange(5):
            case 0:
                founder.fail("create", chance.choice(faults))
            case 1:
                app("account", "pause", founder.name)
            case 2 | 3:
                app("account", "resume", founder.name)
        app.traveller.shift(timedelta(minutes=chance.choice([0, 3, 7, 45])))
        founder.tick()

    def edit(ctx, id_, n):
        review.edit(ctx, id_, review.RunEdit(posts=[*THREAD[:2], f"Version {n}"]))

    def link(ctx, id_, n):
        page = {"x": "https://x.com/ada/status/", "mastodon": "https://mastodon.social/@ada/"}[founder.platform]
        links.mark_published(ctx, id_, f"{page}{10**17 + n}")

    walk(app, app.run()["id"], chance, DO | {Action.ANSWER: answer, Action.EDIT: edit, Action.LINK: link}, befall)
    texts = [post.text for post in founder.stand_in.published()]
    assert founder.chains in ([], [texts]) and texts[:2] == THREAD[: min(len(texts), 2)] and len(texts) <= 3


def test_every_action_is_walked():
    assert set(DO) == set(choices.RULES) == set(Action)


def test_a_move_that_the_table_lacks_is_refused():
    with pytest.raises(RuntimeError):
        require_move(PubStatus.PUBLISHED, PubStatus.PENDING)


def test_the_diagrams_show_the_table_of_moves():
    manual = (Path(__file__).parents[2] / "docs/architecture.md").read_text()
    drawn = [set(re.findall(r"(\w+) --> (\w+)", part)) for part in re.findall(r"(?s)stateDiagram-v2(.*?)```", manual)]
    of_runs = {(old, new) for old, news in MOVES[RunStatus].items() for new in news if new not in FROM_ANY}
    of_publications = {(old, new) for old, news in MOVES[PubStatus].items() for new in news}
    assert drawn == [
        {move for move in of_runs if move[0] != move[1]} | {("any", new) for new in FROM_ANY},
        of_publications,
    ]
