from datetime import UTC, datetime

import pytest
import time_machine

from slotcast.accounts.directory import Account
from slotcast.checks.automations import limit_problems
from slotcast.schemas.automation import parse_automation


def make(name="a", hours=(9,), accounts=("x:@acme",), schedule=None, **changes):
    rows = [{"time": f"{hour}:00"} for hour in hours]
    data = {"id": name, "kind": "text", "status": "live", "accounts": list(accounts), "content": {"topic": "t"}}
    return parse_automation(
        data | {"schedule": {"timezone": "UTC", "posting_times": rows} | (schedule or {})} | changes
    )


def slideshow(account, slides=2, caption="", **changes):
    content = {"scripts": [{"slides": ["a"] * slides, "caption": caption}]}
    return make(accounts=[account], **{"kind": "slideshow", "content": content} | changes)


def check(changed, others=(), known=None):
    with time_machine.travel(datetime(2027, 1, 4, tzinfo=UTC)):
        return limit_problems([changed], others, [Account(*each) for each in (known or {}).items()])


def test_seven_x_posts_a_day_are_refused_even_while_paused():
    assert check(make(hours=range(9, 15))) == []
    [problem] = check(make(hours=range(9, 16), status="paused"))
    assert (problem.source, problem.field) == ("a", "schedule.posting_times")
    assert "7 posts" in problem.message and "X allows 6 per UTC day" in problem.message


def test_the_cap_is_summed_over_automations_and_spellings():
    other = make("b", range(1, 5), ["id-1"])
    [problem] = check(make(hours=range(9, 12)), [other], {"id-1": "x:@Acme"})
    assert "3 from a, 4 from b" in problem.message


@pytest.mark.parametrize(
    "changes",
    [
        {"status": "paused"},
        {"schedule": {"paused": True}},
        {"posting_mode": "manual"},
        {"accounts": ["x:@other"]},
        {"name": "a"},
    ],
)
def test_what_does_not_count_towards_the_cap(changes):
    assert check(make(hours=range(9, 12)), [make(**{"name": "b", "hours": range(1, 9)} | changes)]) == []


def test_the_cap_follows_utc_days():
    def on(day, hours):
        return [{"time": f"{hour}:00", "days": day} for hour in hours]

    one_local_day = {"timezone": "Asia/Singapore", "posting_times": on("Mon", range(4, 12))}
    two_local_days = {"timezone": "Asia/Singapore", "posting_times": on("Mon", range(20, 24)) + on("Tue", range(3))}
    assert check(make(schedule=one_local_day)) == []
    assert len(check(make(schedule=two_local_days))) == 1


def test_a_slot_that_daylight_saving_moves_over_midnight_utc_is_counted():
    [problem] = check(make(hours=range(14, 20), schedule={"timezone": "America/New_York"}))
    assert "2027-03-14" in problem.message and "midnight UTC" in problem.message


@pytest.mark.parametrize(
    ("automation", "field", "words"),
    [
        (slideshow("tiktok:@a", 11), "content.scripts[0].slides", "at most 10 images"),
        (slideshow("unlisted-id", 11), "content.scripts[0].slides", "at most 10 images"),
        (slideshow("instagram:@a", caption="#a #b #c #d #e #f"), "content.scripts[0].caption", "Instagram allows 5"),
        (slideshow("instagram:@a", 10, video={"seconds_per_slide": 10}), "content.scripts[0].slides", "allows 90"),
        (slideshow("instagram:@a", options={"instagram": {"type": "reel"}}), "options.instagram.type", "video"),
        (slideshow("x:@a", 15, video={"seconds_per_slide": 10}), "content.scripts[0].slides", "X allows 140"),
        (slideshow("telegram:@a", caption="a" * 1025), "content.scripts[0].caption", "allows 1,024"),
        (slideshow("youtube:@a"), "accounts[0]", "only video"),
        (slideshow("pinterest:@a"), "options.pinterest.board", "needs a board"),
        (slideshow("gbp:@a", 1), "options.google_business_profile.location", "needs a location"),
        (slideshow("x:@a", content={"topic": "t"}), "content.slides", "at most 4 images"),
        (slideshow("instagram:@a", content={"topic": "t", "hashtag_count": 6}), "content.hashtag_count", "allows 5"),
        (make(accounts=["x:@a", "tiktok:@a"]), "accounts[1]", "no text posts"),
        (make(content={"scripts": [{"posts": ["ok", "語" * 141]}]}), "content.scripts[0].posts[1]", "X allows 280"),
        (
            make(accounts=["threads:@a"], content={"scripts": [{"posts": ["a" * 495 + "🔥🔥"]}]}),
            "content.scripts[0].posts[0]",
            "Threads allows 500",
        ),
        (
            make(accounts=["bluesky:@a"], content={"topic": "t", "first_comment": "a"}),
            "content.first_comment",
            "no first",
        ),
    ],
)
def test_a_post_that_a_platform_would_refuse_is_caught(automation, field, words):
    [problem] = check(automation)
    assert problem.field == field and words in problem.message


def test_posts_within_the_limits_pass():
    assert check(slideshow("tiktok:@a", 1)) == []
    assert check(slideshow("youtube:@a", 11, video={})) == []
    assert check(make(content={"scripts": [{"posts": ["語" * 140]}]})) == []


def test_one_account_under_both_spellings_would_post_twice():
    [problem] = check(make(accounts=["x:@acme", "id-1"]), known={"id-1": "x:@acme"})
    assert problem.field == "accounts[1]"


def with_slide(text, **changes):
    return slideshow("tiktok:@a", content={"scripts": [{"slides": ["Fine", text]}]}, **changes)


@pytest.mark.parametrize(("text", "words"), [("Hi \U00013000", "No font has"), ("Many more words " * 61, "not fit")])
def test_a_slide_that_cannot_be_drawn_is_refused(text, words):
    [problem] = check(with_slide(text))
    assert problem.field == "content.scripts[0].slides[1]" and words in problem.message
    assert check(with_slide(text, look={"font": "own"})) == check(with_slide(text, translate={"target": "ZH"})) == []
