"""One automation, and a different post for each account."""

import re
from collections import defaultdict
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from sqlalchemy import select

from slotcast.store.tables import runs
from slotcast.views import calendar
from tests.support import automation, moment

HOME, BERLIN, YORK = ACCOUNTS = ["threads:@home", "threads:@berlin", "threads:@york"]
ZONES = {BERLIN: {"timezone": "Europe/Berlin"}, YORK: {"timezone": "America/New_York"}}
TOPIC = {"topic": "Small habits for better sleep"}


@pytest.fixture(autouse=True)
def _accounts(app):
    for name in ACCOUNTS:
        app.sandbox.postfast.add_account("threads", name.partition("@")[2])


def spread(*times, overrides, **changes):
    return automation(*times, accounts=ACCOUNTS, overrides=overrides, **changes)


def posted(app):
    found = defaultdict(list)
    for post in sorted(app.posts, key=lambda post: post.scheduled_at):
        found[f"threads:@{post.account.username}"].append(post)
    return found


def test_each_account_posts_on_its_own_clock_as_the_calendar_and_slots_say(each_database, app):
    app.at("00:00", day=12)  # New York's clocks go forward the next day, and Berlin's do not
    app.apply(spread("11:00", overrides=ZONES, schedule={"jitter_minutes": 5}))
    shown = calendar.entries(app.ctx, moment("00:00", 12), moment("00:00", 14), calendar.Filter(), 100)
    listed = app.json("slots", "tips", "--to", "2027-03-15")
    hours = [(each.account, each.slot.hour) for each in shown]
    assert hours == [(BERLIN, 10), (HOME, 11), (YORK, 16), (BERLIN, 10), (HOME, 11), (YORK, 15)]
    assert [datetime.fromisoformat(each["scheduled_for"]) for each in listed] == [each.scheduled_for for each in shown]
    for entry in shown:
        assert f"{entry.scheduled_for:%H:%M}" in app("why", "tips")
        app.traveller.move_to(entry.scheduled_for - timedelta(minutes=20))
        app.tick()
        app.traveller.move_to(entry.scheduled_for + timedelta(seconds=1))
    sent = {(name, post.scheduled_at) for name, posts in posted(app).items() for post in posts}
    assert sent == {(each.account, each.scheduled_for) for each in shown}
    assert len(app.posts) == 6


def test_a_new_zone_moves_only_its_account_and_serves_no_day_twice(app):
    app.apply(spread(overrides={}, per_account=True))
    app.tick()
    before = {name: (post.id, post.content) for name, (post,) in posted(app).items()}
    app.apply(spread(overrides={YORK: ZONES[YORK]}))
    app.run_until("11:10", every=timedelta(minutes=10))
    app.apply(spread(overrides={YORK: ZONES[YORK], BERLIN: {"timezone": "America/Chicago"}}))  # its post is out
    app.run_until("18:00", every=timedelta(minutes=25))
    after = {name: post for name, (post,) in posted(app).items()}
    assert [(after[name].id, after[name].content) for name in (HOME, BERLIN)] == [before[HOME], before[BERLIN]]
    assert (after[YORK].scheduled_at, after[YORK].content) == (moment("16:00"), before[YORK][1])


def test_an_override_reaches_the_model_and_its_edit_remakes_only_its_own_post(app):
    def apply(language):
        app.apply(spread(content=TOPIC, overrides={BERLIN: {"language": language, "topic": "Naps at work"}}))
        app.tick()
        return {name: post.id for name, (post,) in posted(app).items()}

    before, asked = apply("German"), [str(each["messages"]) for each in app.sandbox.openrouter.requests]
    assert {("German" in text, "Naps at work" in text) for text in asked} == {(True, True), (False, False)}
    after = apply("French")
    assert [name for name in ACCOUNTS if before[name] != after[name]] == [BERLIN]


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"overrides": {"threads:@berln": {}}}, "overrides.threads:@berln:"),
        ({"overrides": {BERLIN: {"timezone": "CEST"}}}, f"overrides.{BERLIN}.timezone"),
        ({"overrides": {BERLIN: {"language": "German"}}}, f"overrides.{BERLIN}.language"),
        ({"overrides": ZONES, "per_account": False}, "per_account"),
        ({"overrides": {YORK: {"hooks": ["A {room}"]}}, "content": TOPIC}, f"overrides.{YORK}.hooks[0]"),
        ({"overrides": {YORK: {"first_comment": "a" * 600}}, "content": TOPIC}, f"overrides.{YORK}.first_comment"),
        ({"overrides": {YORK: {"look": {"style": ["card", "crad"]}}}}, f"overrides.{YORK}.look.style[1]"),
        ({"overrides": {}, "content": TOPIC | {"hashtags": [["a"], ["b c"]]}}, "content.hashtags[1][0]"),
    ],
)
def test_a_fault_names_its_field(app, changes, field):
    assert field in app.apply(spread(**changes), fails=True)


def test_lists_take_turns_across_a_skip_and_an_edit_keeps_what_is_still_listed(each_database, app):
    closings, tags = ["Follow us.", "Save this.", "Tell a friend."], [["#one"], ["#two"], ["#three", "#more"]]

    def apply():
        content = TOPIC | {"call_to_action": closings, "hashtags": tags}
        app.apply(spread("11:00", "12:00", "13:00", "14:00", overrides={}, per_account=True, content=content))

    apply()
    for hour in (12, 13):  # by a count of slots, 14:00 would get what 11:00 had
        app("runs", "skip", "tips", "--at", f"2027-03-01T{hour}:00Z")
    app.tick()
    app.run_until("13:40", every=timedelta(minutes=30))
    endings = [[tuple(post.content.split("\n\n")[-2:]) for post in own] for own in posted(app).values()]
    assert {each for own in endings for each in own} == set(zip(closings, map(" ".join, tags), strict=True))
    assert [len(set(each)) for each in (*endings, *zip(*endings, strict=True))] == [2, 2, 2, 3, 3]
    before = {post.id: post.content for post in app.posts if post.scheduled_at == moment("14:00")}
    closings[0] = "Read on."
    apply()
    app.tick()
    assert [text.split("\n\n")[-2] for id_, text in before.items() if id_ not in {p.id for p in app.posts}] == [
        "Follow us."
    ]
    assert len(app.posts) == 6


def test_generate_makes_a_draft_for_each_account_and_one_goes_only_to_its_own(app):
    look = {"style": ["card", "poster"], "ratio": "1:1"}
    scripts = [{"slides": [f"Tip number {number}"]} for number in range(3)]
    overrides = {BERLIN: {"look": {"style": "shadow"}, "translate": {"target": "DE"}}}
    given = spread(kind="slideshow", status="paused", content={"scripts": scripts}, look=look, overrides=overrides)
    app.apply(given | {"accounts": [HOME, YORK, BERLIN]})
    first = app.json("generate", "tips")
    drafts = {each["account"]: each for each in (first, *first["other_drafts"])}
    assert [drafts[name]["slides"] == [f"Tip number {at}"] for at, name in enumerate((HOME, YORK, BERLIN))] == [
        True,
        True,
        False,
    ]
    styles = {row.account: row.content["turn"]["style"] for row in app.ctx.db.rows(select(runs))}
    assert styles == {HOME: "card", YORK: "poster", BERLIN: "shadow"}
    app("runs", "approve", drafts[YORK]["id"])
    app.tick()
    assert {name: len(posts) for name, posts in posted(app).items()} == {YORK: 1}
    assert app.json("generate", "tips", "--account", BERLIN)["other_drafts"] == []


def test_a_slot_is_named_on_its_accounts_clock_and_an_export_changes_nothing(app):
    overrides = {YORK: ZONES[YORK] | {"look": {"style": "outline"}, "hashtags": [], "language": "Spanish"}}
    content = TOPIC | {"call_to_action": ["One.", "Two."], "hashtags": [["a"], ["b"]]}
    assert f"overrides.{YORK}.call_to_action" in app.apply(spread(overrides=overrides, content=content), fails=True)
    overrides[YORK]["call_to_action"] = []
    app.apply(spread(overrides=overrides, content=content, look={"style": "card"}))
    Path("exported.yaml").write_text(app("automation", "show", "tips"))
    assert "unchanged" in app("automation", "apply", "exported.yaml")
    app("runs", "move", "tips", "--account", YORK, "--at", "2027-03-02T11:00", "--to", "2027-03-02 13:00")
    assert (app.run()["account"], datetime.fromisoformat(app.run()["scheduled_for"])) == (YORK, moment("18:00", 1))
    assert "#" not in app("preview", "exported.yaml", "--account", YORK)
    assert "Two.\n\n#b" in app("preview", "tips", "--account", BERLIN)


def in_groups(app, **groups):
    for group, names in groups.items():
        app("account", "set", *names, "--group", group)


def test_an_account_wins_over_its_group_and_settles_two_that_disagree(app):
    app("account", "list")
    in_groups(app, east=[BERLIN, YORK], west=[YORK])
    groups = {"group:east": ZONES[BERLIN], "group:west": {"timezone": "America/Denver"}}
    said = app.apply(spread(overrides=groups), fails=True)
    assert all(word in said for word in ("overrides.group:west.timezone", "group:east", YORK))
    app.apply(spread(overrides=groups | {YORK: ZONES[YORK]}))
    listed = app.json("slots", "tips", "--from", "2027-03-02", "--to", "2027-03-03")
    assert {each["account"]: each["slot"][11:13] for each in listed} == {BERLIN: "10", HOME: "11", YORK: "16"}


def test_a_misspelt_account_is_refused_among_groups_but_one_that_left_is_not(app):
    in_groups(app, east=[BERLIN])
    given = automation(accounts=["group:east"])
    assert BERLIN in app.apply(given | {"overrides": {"threads:@berln": ZONES[BERLIN]}}, fails=True)
    app.apply(given | {"overrides": {YORK: ZONES[YORK]}})


def test_no_draft_goes_to_an_account_that_left_or_to_all_that_now_get_their_own(each_database, app):
    app.apply(automation("20:00", accounts=ACCOUNTS))
    shared = app.json("generate", "tips")["id"]
    in_groups(app, all=ACCOUNTS)
    app.apply(automation("20:00", accounts=["group:all"], per_account=True))
    app("runs", "approve", shared, fails=True)
    drafts = {name: app.json("generate", "tips", "--account", name)["id"] for name in ACCOUNTS}
    app("runs", "approve", drafts[YORK], drafts[HOME])
    app.tick()
    app("account", "set", BERLIN, YORK, "--leave-group", "all")
    app("runs", "approve", drafts[BERLIN], fails=True)
    app.tick()
    assert list(posted(app)) == [HOME]


def test_a_draft_that_fails_costs_no_other_account_its_own(app):
    overrides = {HOME: {"images": {"collection": "absent"}}}
    app.apply(spread(content=TOPIC, status="paused", overrides=overrides))
    assert f"{HOME} got no draft" in app("generate", "tips", fails=True)
    assert {run["account"] for run in app.runs()} == {BERLIN, YORK}


def test_a_retry_keeps_its_turn_and_results_go_by_the_accounts_clock(app):
    content = TOPIC | {"call_to_action": ["One.", "Two."]}
    app.apply(automation("05:00", "06:00", accounts=[YORK], overrides={YORK: ZONES[YORK]}, content=content))
    app.at("10:31")
    app.tick()
    app.sandbox.openrouter.answers += [{"posts": [""]}] * 3
    app.at("09:31", 1)
    app.tick()
    assert app.runs()[-1]["status"] == "generating"
    app.at("09:45", 1)
    app.tick()
    app.run_until("11:30", 1, every=timedelta(minutes=30))
    assert [re.search(r"(One|Two)\.", post.content)[0] for post in posted(app)[YORK]] == ["One.", "Two.", "One."]
    app("results", "--refresh")
    assert app.json("results")["timezones"] == ["America/New_York"]
