"""A week of posts, made ahead and approved in one sitting."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise

from sqlalchemy import select

from slotcast.actions import review
from slotcast.sandbox import RateLimit
from slotcast.store.tables.sources import planned
from tests.support import automation, moment
from tests.web.support import client, served

THEMES = {"themes": ["Evening routines", "Bedroom fixes"]}


def statuses(app):
    return Counter(run["status"] for run in app.runs())


def texts(app):
    return [app.json("runs", "show", run["id"])["posts"][0] for run in app.runs()]


def angles(app):
    with app.ctx.db.connect() as conn:
        return conn.execute(select(planned.c.theme, planned.c.angle).order_by(planned.c.slot)).all()


def planning_calls(app):
    return [each for each in app.sandbox.openrouter.requests if "angles" in str(each["response_format"])]


def summaries(app):
    return [text for text in app.messages if not text.startswith("Ready for review")]


def settle(app):
    """The worker's upkeep plans the week while its jobs are already draining."""
    app.tick()
    app.tick()


def test_a_week_is_made_now_told_once_and_posted_only_where_approved(each_database, app):
    app.apply(automation("15:00"))
    ids = app.json("plan", "tips")["runs"]
    assert app.json("plan", "tips")["added"] == 0
    app.tick()
    assert "Nothing new to plan" in app("plan", "tips")
    app.tick()
    assert statuses(app) == {"ready_for_review": 7}
    assert [text.split(":")[0] for text in texts(app)] == [f"Tip {number}" for number in range(7)]
    (reminder,) = summaries(app)
    assert "7 posts of tips" in reminder and all(id_[:8] in reminder for id_ in ids)

    review.edit(app.ctx, ids[2], review.RunEdit(posts=["My own words"]))
    app("runs", "approve", ids[2])
    app.run_until("14:50", every=timedelta(hours=2))
    assert [(post.content, post.scheduled_at) for post in app.posts] == [("My own words", moment("15:00", day=2))]
    assert [run["id"] for run in app.runs()] == ids
    assert [message.split(":")[0] for message in summaries(app)[1:]] == ["Still waiting for review"]


def test_a_week_reaches_telegram_post_by_post_no_faster_than_a_group_takes_it(each_database, app):
    telegram = app.sandbox.telegram
    app.apply(automation("15:00", kind="slideshow"), automation("16:00", id="other", accounts=["bluesky:@acme"]))
    ids = [id_ for name in ("tips", "other") for id_ in app.json("plan", name)["runs"]]
    app.sandbox.fail("telegram.sendMediaGroup", RateLimit(40))
    counts = [0]
    for minutes in range(0, 12, 2):
        app.at(f"10:{40 + minutes}")
        app.tick()
        counts.append(sum(len(message.photos) or 1 for message in telegram.messages))
    assert max(after - before for before, after in pairwise(counts)) <= 20 < counts[-1]
    asking = [message for message in telegram.messages if message.buttons]
    shown = [message.buttons["Approve"].split(":")[1] for message in asking]
    assert shown in (ids, ids[7:] + ids[:7])
    assert [len(telegram.messages[each.id - 2].photos) for each in asking if "Slide 1" in each.text] == [2] * 7
    telegram.press(asking[0], "Approve")
    app.run_until("10:54")
    assert len(app.posts) == 1


def test_planned_runs_still_wait_after_an_edit_a_pause_and_regenerating(each_database, app):
    app.apply(automation("15:00", content={"topic": "Sleep"}))
    app("plan", "tips")
    app.tick()
    before = texts(app)
    app.apply(automation("15:00", content={"topic": "Naps"}))
    app.tick()
    assert (statuses(app), len(summaries(app))) == ({"ready_for_review": 7}, 2)
    after = texts(app)
    assert not set(before) & set(after)
    app("automation", "pause", "tips")
    assert "resume tips" in app("plan", "tips", fails=True)
    app("automation", "resume", "tips")
    app.tick()
    assert texts(app) == after
    review.regenerate(app.ctx, app.runs()[0]["id"])
    app.tick()
    assert (statuses(app), app.posts) == ({"ready_for_review": 7}, [])


def test_a_plan_stops_where_the_scripts_run_out(app):
    app.apply(automation("15:00", content={"scripts": [{"posts": ["One"]}, {"posts": ["Two"]}]}))
    assert "from 2027-03-03 15:00 UTC on are not planned" in app("plan", "tips")
    app.tick()
    assert statuses(app) == {"ready_for_review": 2}


def test_hooks_are_recycled_within_the_week(app):
    app.apply(automation("15:00", content={"topic": "Sleep", "hooks": ["Look", "Listen"]}, recycle_after_days=2))
    app("plan", "tips")
    app.tick()
    assert [text.split()[0] for text in texts(app)] == ["Look", "Listen"] * 3 + ["Look"]


def test_a_run_that_fails_does_not_hold_the_reminder_back(app):
    app.apply(automation("15:00", content={"topic": "Sleep"}))
    app.sandbox.openrouter.respond = lambda request: "no" if len(app.sandbox.openrouter.requests) > 3 else None
    app("plan", "tips")
    app.tick()
    app.at("11:20")
    settle(app)
    assert len([message for message in app.messages if "3 posts of tips are planned" in message]) == 1


def test_themes_plan_each_week_in_one_call_and_a_new_row_gets_angles_of_its_own(each_database, app):
    app.apply(automation("15:00", content=THEMES))
    settle(app)
    assert (statuses(app), len(planning_calls(app)), len(summaries(app))) == ({"ready_for_review": 7}, 1, 1)
    assert [theme for theme, _ in angles(app)] == (THEMES["themes"] * 4)[:7]
    asked = [request["messages"][-1]["content"] for request in app.sandbox.openrouter.requests[1:]]
    assert all(any(f"Topic: {angle}" in question for question in asked) for _, angle in angles(app))

    app.at("10:00", day=4)
    settle(app)
    assert len(app.runs()) == 7
    app.at("16:00", day=5)
    settle(app)
    assert (len(app.runs()), len(planning_calls(app))) == (14, 2)

    app.apply(automation("15:00", "16:10", content=THEMES))
    app.tick()
    assert statuses(app) == {"ready_for_review": 15}
    assert len({angle for _, angle in angles(app)}) == 15
    assert app.posts == []


def test_angles_that_are_alike_are_sent_back(app):
    app.sandbox.openrouter.answers.append({"angles": [f"Why a cold room helps you sleep {n}" for n in "abcdefg"]})
    app.apply(automation("15:00", content=THEMES))
    settle(app)
    assert "is too close to" in planning_calls(app)[1]["messages"][-1]["content"]
    assert statuses(app) == {"ready_for_review": 7}


def test_the_api_plans_a_week_and_lists_feeds(app):
    app.apply(automation("15:00"), automation(id="news", status="paused", content={"feeds": ["https://feed.test/"]}))
    with served(app.ctx) as url, client(url, app.ctx) as api:
        assert api.post("/api/automations/tips/plan").json()["added"] == 7
        assert [api.post(f"/api/automations/{name}/plan").status_code for name in ("news", "none")] == [409, 404]
        assert [(feed["automation_id"], feed["state"]) for feed in api.get("/api/feeds").json()] == [("news", "unread")]


def test_a_word_list_named_themes_plans_nothing(app):
    app.apply(
        automation("15:00", content={"topic": "Sleep", "hooks": ["On {themes}"], "variables": {"themes": ["naps"]}})
    )
    settle(app)
    assert app.runs() == []
