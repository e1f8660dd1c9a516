import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from slotcast.content import uses
from slotcast.content.revise import revised, without_copy
from slotcast.support import clock
from slotcast.support.errors import PermanentError
from tests.content.support import LINES, SLOT, Run, add_pictures, automation, texts, write
from tests.support import automation as written

pytestmark = pytest.mark.usefixtures("each_database")
DAY = timedelta(days=1)


def posted(ctx, spec, day, **options):
    return Run(ctx, spec, f"day{day}", when=SLOT + day * DAY, **options).generate().text


def together(runs):
    start = threading.Barrier(len(runs))

    def generate(run):
        start.wait()
        return run.generate()

    with ThreadPoolExecutor(len(runs)) as threads:
        return list(threads.map(generate, runs))


def test_scripts_go_out_in_order_once_and_then_run_out(ctx):
    spec = texts()
    assert [posted(ctx, spec, day) for day in range(4)] == LINES
    with pytest.raises(PermanentError, match="Add scripts or set recycle_after_days"):
        posted(ctx, spec, 4)
    assert posted(ctx.for_owner("other"), spec, 4) == LINES[0]


def test_twenty_concurrent_runs_get_different_scripts(ctx):
    spec = texts([f"Post {number}" for number in range(20)])
    assert len({content.text for content in together([Run(ctx, spec, f"run{n}") for n in range(20)])}) == 20


def test_twenty_accounts_get_their_own_hook_words_and_photo(ctx, sandbox):
    add_pictures(ctx, "beds", 20)
    variables = {"room": ["attic", "van", "dorm", "loft", "cabin"], "season": ["winter", "summer"]}
    hooks = ["My {room} in {season}", "The {season} trick for any {room}"]
    content = {"topic": "sleep", "hooks": hooks, "variables": variables}
    accounts = [f"x:@shop{number}" for number in range(20)]
    spec = automation(content, kind="text", images={"collection": "beds"}, per_account=True, accounts=accounts)
    made = together([Run(ctx, spec, account[3:], platforms=["x"]) for account in accounts])
    assert len({each.text.partition("\n")[0] for each in made}) == 20
    assert len({each.photos[0][0] for each in made}) == 20
    with pytest.raises(PermanentError, match="run out of hooks"):
        Run(ctx, spec, "one-more").generate()


def test_a_weekly_cycle_survives_the_night_that_loses_an_hour(ctx):
    spec = texts(LINES[:1], recycle_after_days=7)
    posted(ctx, spec, 7)  # 8 March, 09:00 in New York
    with pytest.raises(PermanentError, match="lower recycle_after_days"):
        posted(ctx, spec, 13)
    assert Run(ctx, spec, "next", when=SLOT + 14 * DAY - timedelta(hours=1)).generate().text == LINES[0]


def test_releasing_a_recycled_script_restores_its_earlier_date(ctx):
    spec = texts(LINES[:2], recycle_after_days=3)
    assert [posted(ctx, spec, day) for day in (0, 1, 3)] == [LINES[0], LINES[1], LINES[0]]
    write(ctx, uses.release, "day3")
    with pytest.raises(PermanentError):
        posted(ctx, spec, 2)
    assert posted(ctx, spec, 4) == LINES[0]


def test_a_cancelled_run_gets_its_script_back_unless_another_took_it(ctx):
    spec = texts()
    run = Run(ctx, spec)
    content = run.generate()
    write(ctx, uses.release, run.id)
    assert write(ctx, uses.reclaim, run.id, spec, content, SLOT)
    assert posted(ctx, spec, 1) == LINES[1]
    write(ctx, uses.release, run.id)
    assert posted(ctx, spec, 2) == LINES[0]
    assert not write(ctx, uses.reclaim, run.id, spec, content, SLOT)
    run.content = content.but(finished=False)  # a failed run that is retried
    assert run.generate().text == LINES[2]


def test_drafts_use_nothing_up_and_take_turns(ctx):
    spec = texts(LINES[:2])
    drafts = [Run(ctx, spec, f"draft{n}", when=SLOT + n * DAY, tentative=True).generate() for n in range(3)]
    assert [draft.text for draft in drafts] == [LINES[0], LINES[1], LINES[0]]
    assert write(ctx, uses.remaining, spec, SLOT) == 2
    assert posted(ctx, spec, 0) == LINES[0]
    assert not write(ctx, uses.reclaim, "draft0", spec, drafts[0], SLOT)
    assert write(ctx, uses.reclaim, "draft1", spec, drafts[1], SLOT)
    assert write(ctx, uses.remaining, spec, SLOT) == 0


def test_regenerate_walks_through_the_other_scripts(ctx):
    run = Run(ctx, texts(LINES[:3]))
    seen = []
    for _ in range(4):
        seen.append(run.generate().text)
        run.content = without_copy(run.content)
    assert seen == [*LINES[:3], LINES[0]]
    assert posted(ctx, run.spec, 1) == LINES[1]


def test_a_corrected_script_is_still_the_same_script(ctx):
    old = texts()
    posted(ctx, old, 0)
    waiting = Run(ctx, old, "waiting")
    waiting.generate()
    corrected = LINES[1].replace("$49", "$39")
    new = texts(["Brand new advice about naps", LINES[3], LINES[0].replace("the bed", "your bed"), corrected, LINES[2]])
    write(ctx, uses.carry_over, old, new)
    waiting.spec, waiting.content = new, revised(waiting.content, new)
    assert waiting.generate().text == corrected
    assert [posted(ctx, new, day) for day in (1, 2, 3)] == ["Brand new advice about naps", LINES[3], LINES[2]]
    assert write(ctx, uses.remaining, new, SLOT) == 0


def test_a_script_replaced_by_another_is_new(ctx):
    old, new = texts(LINES[:1]), texts(LINES[1:2])
    posted(ctx, old, 0)
    write(ctx, uses.carry_over, old, new)
    assert posted(ctx, new, 1) == LINES[1]


def test_what_is_left_is_counted_unless_it_never_runs_out(ctx):
    posted(ctx, five := texts([*LINES, "Nap before three"]), 0)
    specs = five, texts(recycle_after_days=4), automation({"topic": "sleep"})
    assert [write(ctx, uses.remaining, each, SLOT) for each in specs] == [4, None, None]


def test_a_shortage_is_announced_days_ahead_with_what_other_automations_will_use(app):
    def said(id_, time, lines=7, **more):
        content = {"scripts": [{"posts": [f"Post {number}"]} for number in range(lines)]}
        return app.apply(written(time, id=id_, **{"content": content} | more))

    assert "running out" not in said("first", "11:00")
    assert "Thu 04 Mar at 12:00" in said("second", "12:00")
    assert "Fri 05 Mar at 11:00" in app("why", "first")
    assert "running out" not in said("cycle", "11:00", 2, accounts=["x:@a"], recycle_after_days=2)
    assert "Wed 03 Mar" in said("pair", "11:00", 4, accounts=["x:@b", "x:@c"], per_account=True)
    for hook, short in [("The tip of {month}", True), ("The tip of {date}", False)]:
        assert ("Tue 02 Mar" in said("dated", "13:00", content={"topic": "Sleep", "hooks": [hook]})) == short


BAKERY = "This week at the bakery: rye loaves are half price, $3, until Friday"
NEXT_WEEK = BAKERY.replace("rye loaves", "croissants").replace("Friday", "Sunday")


@pytest.mark.parametrize(
    ("before", "after", "corrected"),
    [
        (BAKERY, NEXT_WEEK, False),
        (BAKERY, BAKERY.replace("$3", "$2.50"), True),
        (BAKERY.replace("the bakery", "teh bakrey").replace("half price", "halfprice"), BAKERY, True),
        (BAKERY, BAKERY.replace("the", "our"), True),
        ("本周面包店的黑麦面包半价优惠，活动一直到周五为止", "本周面包店的牛角面包半价优惠，活动一直到月底为止", False),
    ],
)
def test_a_posted_script_is_corrected_only_by_a_small_edit(ctx, before, after, corrected):
    old, new = texts([before]), texts([after])
    Run(ctx, old, when=clock.now() - DAY).generate()
    notes = write(ctx, uses.carry_over, old, new)
    assert ["To post it anew" in note for note in notes] == [True] * corrected
    assert write(ctx, uses.remaining, new, SLOT) == (not corrected)


def test_a_waiting_run_follows_its_script_through_a_larger_edit(ctx):
    old, new = texts([BAKERY]), texts([NEXT_WEEK])
    Run(ctx, old, when=clock.now() + DAY).generate()
    assert write(ctx, uses.carry_over, old, new) == []
    assert write(ctx, uses.remaining, new, SLOT) == 0
