"""History belongs to the account, whichever automation gave it a script."""

from datetime import timedelta

import pytest
from sqlalchemy import insert, select

from slotcast.content import repeats, uses
from slotcast.content.model import RunContent
from slotcast.store.tables import accounts, notices
from slotcast.support import clock
from tests.content.support import LINES, SLOT, Run, automation, texts, write
from tests.content.test_uses import DAY, together

pytestmark = pytest.mark.usefixtures("each_database")


def on(account, id_, lines=LINES, **settings):
    return texts(lines, id=id_, accounts=[account], **settings)


def posted(ctx, spec, day):
    return Run(ctx, spec, f"{spec.id}{day}", when=SLOT + day * DAY).generate().text


def test_another_id_goes_on_where_the_account_left_off(ctx):
    assert posted(ctx, on("x:@a", "old"), 0) == LINES[0]
    assert posted(ctx, on("X:@A", "new"), 1) == LINES[1]
    assert posted(ctx, on("x:@b", "sister"), 2) == LINES[0]
    assert posted(ctx, on("x:@a", "recycles", LINES[:1], recycle_after_days=3), 3) == LINES[0]
    with pytest.raises(uses.RunOut):
        posted(ctx, on("x:@a", "too-soon", LINES[:1], recycle_after_days=3), 4)


def test_an_account_keeps_its_history_under_its_id_and_a_new_handle(ctx):
    ctx.db.write(insert(accounts).values(owner_id=ctx.owner, id="id-1", name="x:@a", seen_at=SLOT))
    posted(ctx, on("x:@a", "old"), 0)
    ctx.db.write(accounts.update().values(name="x:@renamed"))
    assert posted(ctx, on("x:@renamed", "new"), 1) == LINES[1]


@pytest.mark.parametrize("shared", [True, False])
def test_automations_that_choose_at_once_get_different_scripts(ctx, shared):
    lines = [f"Post {number}" for number in range(12)]
    specs = [on("x:@a" if shared else f"x:@a{number}", f"auto{number}", lines) for number in range(12)]
    assert len({each.text for each in together([Run(ctx, spec, spec.id) for spec in specs])}) == 12


@pytest.mark.parametrize("count", [3, 4, 5])
def test_sister_accounts_get_every_script_and_never_the_same_on_one_day(ctx, count):
    lines = [f"Post {number}" for number in range(count)]
    specs, got = [on(f"x:@{name}", name, lines) for name in "ab"], []
    for day in range(count):
        got.append({spec.id: posted(ctx, spec, day) for spec in specs[:: (-1) ** day]})
    assert all(day["a"] != day["b"] for day in got)
    assert sorted(day["a"] for day in got) == sorted(day["b"] for day in got) == lines


def test_the_same_script_on_two_accounts_at_once_is_told_once(ctx):
    specs = [on(f"x:@{name}", name, LINES[:1], recycle_after_days=0) for name in "ab"]
    posted(ctx, specs[0], 0), posted(ctx, specs[0], 0.01), posted(ctx, specs[1], 0.5)
    assert not ctx.db.rows(select(notices))
    for day in (1, 2):
        assert len({posted(ctx, spec, day) for spec in specs}) == 1
    assert [row.kind for row in ctx.db.rows(select(notices))] == ["alert"]


def test_a_correction_counts_as_used_in_both_wordings(ctx):
    posted(ctx, on("x:@a", "first"), 0)
    Run(ctx, on("x:@a", "first"), when=clock.now() - DAY).generate()
    old, new = on("x:@a", "second", LINES[1:2]), on("x:@a", "second", [LINES[1].replace("$49", "$39")])
    assert write(ctx, uses.carry_over, old, new)
    assert write(ctx, uses.remaining, new, SLOT) == write(ctx, uses.remaining, old, SLOT) == 0


def test_copy_is_checked_against_all_that_the_account_had_in_the_window(ctx):
    def topic(id_, account="x:@a", **settings):
        return automation({"topic": "sleep"}, kind="text", id=id_, accounts=[account], **settings)

    first, again = (RunContent(posts=[f"{opening}\n{LINES[0]}. {LINES[2]}"]) for opening in ("Tonight", "Try this"))
    with ctx.db.transaction() as conn:
        for number in range(repeats.SHARED_OPENINGS + 2):
            content = RunContent(posts=[f"Other {number}"]) if number else first
            uses.reserve(conn, ctx.owner, f"r{number}", topic("old"), content, SLOT + timedelta(hours=number), False)

    def repeat(spec, content=again, checked_at=None):
        return write(ctx, repeats.repeat_of, "run", spec, content, SLOT + 30 * DAY, False, checked_at)

    assert repeat(topic("old")) and repeat(topic("new")) and repeat(topic("new", recycle_after_days=31))
    assert not (repeat(topic("new", recycle_after_days=29)) or repeat(topic("new", "x:@b")))
    assert repeat(topic("new"), checked_at=clock.now()) and not repeat(topic("new"), checked_at=clock.now() + DAY)
