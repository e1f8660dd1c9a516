import random
from collections import Counter
from datetime import timedelta

import pytest
from sqlalchemy import select

from slotcast.actions import automations, moving, pauses
from slotcast.actions.one_offs import post_queues, posts
from slotcast.lifecycle.queue_line import CLOSE
from slotcast.lifecycle.queue_upkeep import tend
from slotcast.sandbox import Drop, Status
from slotcast.schemas.automation import parse_automation
from slotcast.schemas.platforms import daily_cap
from slotcast.store.tables import notices
from slotcast.support import clock
from slotcast.support.errors import InputError
from slotcast.views import calendar
from slotcast.worker.pruning import prune
from tests.posts.support import BLUESKY, THREADS, add, listed, picture, published
from tests.posts.test_import import load
from tests.support import automation, moment
from tests.web.support import client, fields, ok, served


def a_queue(*times, **changes):
    return automation(*times or ["12:00"], content={"queue": {}}, **changes)


def queue_up(app, *texts, options=()):
    return [add(app, "--next-slot", "tips", *options, text=text, at=None, accounts=()) for text in texts]


def line(app):
    return [(post.text, post.scheduled_for) for post in post_queues.show(app.ctx, "tips").posts]


def daily(texts, time="12:00", first=0):
    return [(text, moment(time, day)) for day, text in enumerate(texts, first)]


def held(app):
    return sorted(((post.content, post.scheduled_at) for post in app.posts), key=lambda each: each[1])


def out(app):
    return [(post.content, post.scheduled_at) for post in published(app)]


def live_through(app, days, time="12:30"):
    for day in days:
        app.at(time, day)
        app.tick()
        tend(app.ctx, "tips")
        app.tick()


def dry_alerts(app):
    return [advice for advice in app.ctx.db.values(select(notices.c.advice)) if ["add_to_queue", "tips"] in advice]


def test_posts_join_at_the_end_or_the_top_and_go_out_in_order(each_database, app):
    app.apply(a_queue())
    queue_up(app, "B", "C")
    app.tick()
    queue_up(app, "A", options=["--top"])
    app.tick()
    assert line(app) == held(app) == daily("ABC")
    live_through(app, range(4))
    assert out(app) == daily("ABC")
    assert {run["status"] for run in app.runs()} == {"posted"}


def test_the_smallest_queue_needs_no_kind_mode_or_model(app, monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY")
    written = {key: a_queue()[key] for key in ("id", "status", "schedule", "content")}
    assert "OPENROUTER" not in app.apply(written | {"accounts": ["instagram:@acme", "youtube:@acme"]})
    assert "unchanged" in app.apply(app.json("automation", "show", "tips"))
    for command in ("generate", "plan", "preview"):
        assert "is a queue" in app(command, "tips", fails=True)


@pytest.mark.parametrize("extra", [{"posting_mode": "review"}, {"per_account": True}, {"translate": {"target": "DE"}}])
def test_a_setting_that_a_queue_would_ignore_is_refused(app, extra):
    assert f"{next(iter(extra))}: does not apply" in app.apply(a_queue(**extra), fails=True)


def test_empty_slots_are_free_and_pass_without_a_trace(each_database, app):
    app.apply(a_queue())
    queue_up(app, "A")
    shown = calendar.entries(app.ctx, moment("00:00"), moment("00:00", 3), calendar.Filter("tips"), 10)
    assert [(each.state == "free", each.scheduled_for) for each in shown] == daily([False, True, True])
    app.tick()
    app("pause-all"), app("resume-all")
    app.tick()
    live_through(app, range(3))
    assert [run["status"] for run in app.runs()] == ["posted"]


def test_a_reorder_resends_only_the_posts_that_change_time(each_database, app):
    app.apply(a_queue())
    ids = queue_up(app, *"ABCDEFGHIJ")
    app.tick()

    def calls_for(*arguments):
        before = [len(app.sandbox.calls(f"postfast.{name}")) for name in ("delete", "create")]
        app(*arguments)
        app.tick()
        after = [len(app.sandbox.calls(f"postfast.{name}")) for name in ("delete", "create")]
        return [now - then for now, then in zip(after, before, strict=True)]

    assert calls_for("queue", "move", ids[3], "2") == [3, 3]
    assert calls_for("queue", "move", ids[9], "up") == [0, 0]  # not handed over yet
    assert calls_for("queue", "move", ids[0], "top") == [0, 0]
    assert calls_for("post", "edit", ids[1], "--text", "b") == [1, 1]
    assert line(app) == daily("ADbCEFGHJI")
    assert held(app) == daily("ADbCEFG")


def test_a_post_that_cannot_be_withdrawn_in_a_reorder_goes_out_once(each_database, app):
    app.apply(a_queue())
    _, b = queue_up(app, "A", "B")
    app.tick()
    app.sandbox.fail("postfast.delete", Status(503), times=1_000)
    assert "Could not withdraw" in app("queue", "move", b, "top")
    app.run_until("13:00", day=2, every=timedelta(hours=3))
    assert sorted(text for text, _ in out(app)) == ["A", "B"]


def test_cancelling_moves_the_rest_up_and_bringing_back_makes_room(each_database, app):
    app.apply(a_queue())
    a, b, _, _ = queue_up(app, *"ABCD")
    app.tick()
    app("post", "cancel", a, b)
    app.tick()
    assert held(app) == daily("CD")
    app("post", "schedule", b)
    app.tick()
    assert held(app) == daily("BCD")
    app("post", "move", b, "--at", "2027-03-06T08:00Z")
    assert line(app) == daily("CD")


@pytest.mark.parametrize(("now", "first"), [("11:00", 0), ("11:59", 1), ("13:00", 1)])
def test_a_new_posting_time_moves_the_queue_and_never_doubles_a_day(each_database, app, now, first):
    app.apply(a_queue("12:00"))
    queue_up(app, *"ABC")
    app.tick()
    app.at(now)
    app.apply(a_queue("15:00"))
    app.tick()
    live_through(app, range(3), "15:30")
    assert out(app) == daily("ABC"[:first]) + daily("ABC"[first:], "15:00", first)


def test_a_post_that_is_out_never_moves(app):
    app.apply(a_queue())
    a, _ = queue_up(app, "A", "B")
    app.tick()
    app.at("12:01")
    app("queue", "move", a, "end", fails=True)
    queue_up(app, "C", options=["--top"])
    live_through(app, range(3))
    assert out(app) == daily("ACB")


def test_a_skipped_slot_moves_the_rest_down(app):
    app.apply(a_queue())
    queue_up(app, "A", "B")
    app("runs", "skip", "tips")
    assert line(app) == daily("AB", first=1)
    app("runs", "reopen", "tips")
    app.tick()
    assert held(app) == daily("AB")


def test_a_skipped_post_that_is_reopened_after_its_time_returns_to_the_line(app):
    app.apply(a_queue())
    a, *_ = queue_up(app, *"ABC")
    app("runs", "skip", a)
    app.tick()
    live_through(app, [0])
    app("runs", "reopen", a)
    app.tick()
    live_through(app, [1, 2])
    assert out(app) == daily("BAC")


@pytest.mark.parametrize("which", [["automation", "{}", "tips"], ["account", "{}", THREADS], ["{}-all"]])
def test_a_long_pause_loses_neither_posts_nor_order_nor_pictures(each_database, app, which):
    app.apply(a_queue())
    queue_up(app, "A", options=["--media", picture("a.jpg")])
    b, _ = queue_up(app, "B", "C")
    app.tick()
    app(*(word.format("pause") for word in which))
    assert (app.posts, line(app)) == ([], [(text, None) for text in "ABC"])
    app("queue", "move", b, "end")
    live_through(app, [100])
    prune(app.ctx)
    assert len(app.json("post", "list", "--coming")) == 3
    app(*(word.format("resume") for word in which))
    app.tick()
    assert held(app) == daily("ACB", first=101)
    assert sum(len(post.media_keys) for post in app.posts) == 1


def test_a_paused_queue_takes_posts_and_edits(app):
    app.apply(a_queue(status="paused"))
    (a,) = queue_up(app, "A")
    (b,) = queue_up(app, "B", options=["--draft"])
    app("post", "edit", a, "--text", "a")
    app("post", "schedule", b)
    app.tick()
    assert app.posts == []
    app("automation", "resume", "tips")
    app.tick()
    assert held(app) == daily("aB")


def test_a_deleted_queue_leaves_drafts_and_a_full_one_stays_a_queue(each_database, app):
    app.apply(a_queue())
    queue_up(app, "A", "B")
    app.tick()
    assert "has to stay a queue" in app.apply(automation("12:00"), fails=True)
    automations.delete(app.ctx, ["tips"])
    app.tick()
    assert (app.posts, [(post["state"], post["queued"]) for post in listed(app)]) == ([], [("draft", False)] * 2)


def test_an_automation_that_becomes_a_queue_stops_writing(app):
    app.apply(automation("11:00"))
    app.tick()
    app.apply(a_queue("11:00"))
    queue_up(app, "A")
    app.tick()
    assert held(app) == daily("A", "11:00")


def test_a_queue_at_the_daily_limit_can_be_filled_and_retimed(app):
    hours = range(12, 12 + daily_cap("x:@acme"))
    app.apply(a_queue(*(f"{hour}:00" for hour in hours), accounts=["x:@acme"]))
    ids = queue_up(app, *"ABCDEF")
    app("post", "edit", ids[0], "--text", "a")
    app.apply(a_queue(*(f"{hour}:30" for hour in hours), accounts=["x:@acme"]))
    assert "per UTC day" in app("post", "add", "--text", "G", "--account", "x:@acme", "--now", fails=True)


def test_an_evergreen_post_fills_empty_slots_and_gives_way(each_database, app):
    app.apply(a_queue())
    queue_up(app, "E", options=["--evergreen", "2", "--media", picture("e.jpg")])
    app.tick()
    live_through(app, range(3))
    assert line(app) == daily("E", first=4)
    queue_up(app, "A", "B")
    app.tick()
    live_through(app, range(3, 6))
    app("queue", "evergreen", post_queues.show(app.ctx, "tips").posts[0].id, "--off")
    live_through(app, range(6, 10))
    assert out(app) == [(text, moment("12:00", day)) for text, day in zip("EEABEE", (0, 2, 3, 4, 5, 7), strict=True)]
    assert all(post.media_keys for post in published(app) if post.content == "E")


def test_a_repeat_keeps_its_picture_when_the_first_post_is_pruned(app):
    rest = app.ctx.functions.worker.keep_media_days + 10
    app.apply(a_queue())
    queue_up(app, "E", options=["--evergreen", str(rest), "--media", picture("e.jpg")])
    app.tick()
    live_through(app, [0])
    app.at("12:30", rest - 8)
    app.tick()
    prune(app.ctx)
    live_through(app, [rest - 1, rest])
    assert [len(post.media_keys) for post in published(app)] == [1, 1]


def test_queued_posts_follow_the_queues_accounts_where_they_fit(each_database, app):
    app.apply(a_queue(accounts=[THREADS, "x:@acme"]))
    queue_up(app, "Short")
    (long,) = queue_up(app, "word " * 70, options=["--text-for", "x=Brief"])
    app.tick()
    assert f"{long} does not go to {BLUESKY}" in app.apply(a_queue(accounts=[THREADS, BLUESKY]))
    assert [post.accounts for post in post_queues.show(app.ctx, "tips").posts] == [[THREADS, BLUESKY], [THREADS]]
    with pytest.raises(InputError, match=long):
        automations.apply(app.ctx, [parse_automation(a_queue(accounts=[BLUESKY]))])
    app.tick()
    live_through(app, range(2))
    assert [(text[:5], at) for text, at in out(app)] == daily(["Short"]) * 2 + daily(["word "], first=1)


def test_a_reorder_cannot_overfill_an_account_that_is_not_the_queues(each_database, app):
    app.apply(a_queue(accounts=[THREADS]))
    queue_up(app, "A")
    other = add(app, "--next-slot", "tips", text="B", at=None, accounts=["x:@acme"])
    for number in range(daily_cap("x:@acme")):
        add(app, text=f"Fixed {number}", at=clock.iso(moment(f"{13 + number}:00")), accounts=["x:@acme"])
    assert "per UTC day" in app("queue", "move", other, "top", fails=True)
    assert line(app) == daily("AB")


def test_an_imported_post_keeps_its_words_and_goes_out_once_through_queue_pause_and_calendar(app):
    def sheet(comment):
        return f"text,at,account,first comment\nSheet,2027-03-20 09:00Z,{THREADS},{comment}\n"

    app.apply(a_queue(accounts=[THREADS]))
    load(app, sheet("Old"))
    (post,) = (each["id"] for each in listed(app))
    app("post", "move", post, "--next-slot", "tips")
    queue_up(app, "Next")
    app("post", "edit", post, "--text", "Mine")
    app.tick()
    load(app, sheet("New"))
    assert line(app) == daily(["Mine", "Next"])
    app("automation", "pause", "tips")
    load(app, sheet("New"))
    app.tick()
    assert app.posts == []
    app("automation", "resume", "tips")
    app("post", "cancel", post)
    app("runs", "reopen", post)
    app.tick()
    moving.move(app.ctx, post, moment("09:00", 2))
    load(app, sheet("New"))
    app.tick()
    live_through(app, [0, 1, 2, 20])
    assert out(app) == [("Next", moment("12:00")), ("Mine", moment("09:00", 2))]
    assert published(app)[1].first_comment == "New"


def test_a_repeat_keeps_each_platforms_wording(app):
    app.apply(a_queue(accounts=[THREADS, BLUESKY]))
    queue_up(app, "Long", options=["--evergreen", "1", "--text-for", "bluesky=Short"])
    app.tick()
    live_through(app, range(2))
    assert sorted(out(app)) == daily(["Long"] * 2) + daily(["Short"] * 2)


def test_running_dry_is_said_once_until_the_queue_is_filled_again(each_database, app):
    app.apply(a_queue())
    queue_up(app, *"ABCDE")
    app.tick()
    told = []
    for day in range(11):
        if day == 6:
            queue_up(app, *"FGHIJK")
        live_through(app, [day])
        told.append(len(dry_alerts(app)))
    assert told == [0, 0, 1, 1, 1, 1, 1, 1, 1, 2, 2]


def test_top_and_evergreen_need_a_queue(app):
    app.apply(automation())
    for arguments in (["--top"], ["--next-slot", "tips", "--evergreen", "3"]):
        assert "name a queue" in app("post", "add", "--text", "A", "--account", THREADS, *arguments, fails=True)
    assert listed(app) == []


def test_the_api(app):
    app.apply(a_queue())
    with served(app.ctx) as url, client(url, app.ctx) as api:
        a, b, c = (ok(api.post("/api/posts", json={"text": text, "next_slot": "tips"}))["id"] for text in "ABC")
        ok(api.post("/api/posts", json={"text": "D", "next_slot": "tips", "top": True, "evergreen_days": 9}))
        ok(api.post(f"/api/posts/{c}/place", json={"to": 2}))
        ok(api.post(f"/api/posts/{c}/evergreen", json={"days": 30}))
        assert fields(api.post(f"/api/posts/{c}/evergreen", json={"days": 0})) == ["evergreen_days"]
        assert fields(api.post(f"/api/posts/{c}/place", json={"to": 0})) == ["to"]
        assert api.post("/api/posts/cancel", json={"ids": [c, "nothing"]}).status_code == 404
        ok(api.post("/api/posts/cancel", json={"ids": [a, b]}))
        queue = ok(api.get("/api/queues/tips"))
        assert [(each["position"], each["text"], each["evergreen_days"]) for each in queue["posts"]] == [
            (1, "D", 9),
            (2, "C", 30),
        ]
        assert ok(api.get("/api/queues"))["items"][0]["free_slots"][0] == "2027-03-03T12:00:00.000Z"


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 4))])
def test_whatever_is_done_each_post_goes_out_once_in_order_at_the_time_shown(each_database, app, seed):
    dice, ctx, accounts = random.Random(seed), app.ctx, [THREADS, BLUESKY]
    order, ids, shown, cancelled = [], {}, {}, set()

    def retime():
        times = [f"{hour}:00" for hour in dice.sample(range(1, 23, 3), 3)]
        app.apply(a_queue(*times, accounts=accounts, schedule={"jitter_minutes": dice.choice([0, 20])}))

    def join():
        text, top = f"Post {len(ids)}", dice.random() < 0.3
        ids[text] = posts.add(ctx, {"text": text}, posts.When(next_slot="tips", top=top)).id
        order.insert(0 if top else len(order), text)

    def move():
        text, place = order.pop(dice.randrange(len(order))), dice.randint(0, len(order))
        post_queues.move(ctx, ids[text], place + 1)
        order.insert(place, text)

    def cancel():
        cancelled.add(text := order.pop(dice.randrange(len(order))))
        posts.cancel(ctx, [ids[text]])

    def pause():
        pauses.pause_all(ctx)
        wait(hours=30)
        pauses.resume_all(ctx)

    def lose_a_reply():
        app.sandbox.fail(dice.choice(["postfast.create", "postfast.delete"]), Drop(after=True), times=1)

    def wait(hours=9):
        for _ in range(3):  # long enough to look up a request whose reply was lost
            app.tick()
            app.traveller.shift(timedelta(minutes=3))
        app.tick()
        app.traveller.shift(timedelta(hours=dice.uniform(0, hours)))

    retime()
    for _ in range(30):
        steps = [join] * 5 + [retime, pause, lose_a_reply, wait, wait, app.tick]
        dice.choice(steps + [move, move, cancel] * bool(order))()
        waiting = [post for post in post_queues.show(ctx, "tips").posts if post.position]
        left = set(order) - {post.text for post in waiting}
        assert all(shown[text] <= clock.now() + CLOSE for text in left)
        order[:] = [text for text in order if text not in left]
        assert [post.text for post in waiting] == order
        assert [post.scheduled_for for post in waiting] == sorted({post.scheduled_for for post in waiting})
        shown |= {post.text: post.scheduled_for for post in waiting}
    while clock.now() < max(shown.values()) + timedelta(minutes=10):
        wait(hours=48)
    assert Counter(out(app)) == {(text, shown[text]): len(accounts) for text in ids.keys() - cancelled}
    assert max(Counter(at.date() for _, at in set(out(app))).values()) <= 3


@pytest.mark.parametrize("status", ["live", "paused"])
def test_an_export_keeps_the_order_of_a_queue_and_what_is_evergreen(each_database, app, status):
    def shown(*owner):
        names = "text", "scheduled_for", "evergreen_days", "repeat", "draft"
        return [[post[name] for name in names] for post in app.json("queue", "show", "tips", *owner)["posts"]]

    app.apply(a_queue())
    queue_up(app, "Out", options=["--evergreen", 5])
    app.run_until("12:04", every=timedelta(hours=1))
    tend(app.ctx, "tips")
    app.apply(a_queue(status=status))
    queue_up(app, "B", options=["--evergreen", 30, "--draft"])
    for colour, size in [("a", (600, 600)), ("b", (700, 600))]:
        queue_up(app, "Same words", options=["--top", "--media", picture(f"{colour}.jpg", size=size)])
    app("post", "export", "posts.zip")
    assert "4 were there already" in app("post", "import", "posts.zip")
    app("owner", "add", "other")
    assert "there is no queue" in app("post", "import", "posts.zip", "--owner", "other", fails=True)
    app("automation", "apply", "automations.json", "--owner", "other")
    app("post", "import", "posts.zip", "--owner", "other")
    assert shown("--owner", "other") == shown() and [row[2] for row in shown()] == [None, None, 30, 5]


def test_a_sheet_fills_a_queue_and_corrects_it(app):
    def days():
        return [post.evergreen_days for post in post_queues.show(app.ctx, "tips").posts]

    app.apply(a_queue())
    said = load(app, "text,queue,evergreen,at\nA,tips,often,\nB,tips,,2027-03-05T10:00Z\nC,,7,", fails=True)
    assert all(each in said for each in ("row 2: evergreen", "row 3: at", "row 4: queue"))
    load(app, "text,queue,evergreen\nA,tips,7\nB,tips,")
    load(app, "text,queue,evergreen\nA,tips,9\nB,tips,\nC,tips,")
    assert (line(app), days()) == (daily("ABC"), [9, None, None])
    app("post", "undo-import", app.json("post", "imports")[0]["id"])
    assert (line(app), days()) == (daily("AB"), [7, None])


def test_a_row_gets_its_queues_options_and_never_moves_a_stored_post_silently(app):
    app.apply(a_queue(options=(options := {"threads": {"topic": "Sleep"}})))
    load(app, "text,account,draft\nA,threads:@acme,yes")
    assert "row 2: queue" in load(app, "text,queue\nA,tips", fails=True)
    app("post", "undo-import", app.json("post", "imports")[0]["id"])
    load(app, "text,queue\nA,tips")
    assert [post.options for post in post_queues.show(app.ctx, "tips").posts] == [options]
