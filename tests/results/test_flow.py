"""From a scheduled post to the report, through the sandbox."""

from datetime import timedelta

import httpx
import pytest
from sqlalchemy import update

from slotcast.accounts.client import postfast_for
from slotcast.actions.links import mark_published, unlink
from slotcast.analytics.pulls import pull_results
from slotcast.store.tables import runs
from slotcast.support import clock
from tests.support import automation, moment


def publish(app, **changes):
    app.apply(automation(**changes))
    app.tick()
    app.at("11:20")
    app.tick()
    return app.posts


def fresh(app, *arguments):
    return app.json("results", "--refresh", *arguments)


def pulls(app):
    return len(app.sandbox.calls("postfast.analytics"))


def test_figures_reach_their_run_hook_account_and_local_time(each_database, app):
    content = {"topic": "Sleep", "hooks": ["Why {room} light matters"], "variables": {"room": ["bedroom", "hall"]}}
    schedule = {"timezone": "Pacific/Auckland", "posting_times": [{"time": "00:00"}]}
    posts = publish(app, accounts=["threads:@acme", "x:@acme"], content=content, schedule=schedule)
    (post,) = [post for post in posts if post.platform == "threads"]
    waiting = fresh(app)
    assert [waiting["overall"][name] for name in ("posts", "measured", "median", "total")] == [2, 0, None, None]
    assert waiting["trend"][-1]["label"] == "2027-03-02"

    app.sandbox.postfast.set_figures(post.id, impressions=900, likes=7, comments=0, shares="n/a")
    early = fresh(app)
    assert (early["overall"]["total"], early["hooks"]) == (900, [])

    app.at("12:00", day=2)
    report = fresh(app)
    (top,) = report["top_posts"]
    assert (top["run_id"], top["automation_id"], top["account"]) == (app.run()["id"], "tips", "threads:@acme")
    assert [top[name] for name in ("views", "interactions", "comments", "shares")] == [900, 7, 0, None]
    assert [(hook["label"], hook["measured"], hook["thin"]) for hook in report["hooks"]] == [
        ("Why {room} light matters", 1, True)
    ]
    assert [time["label"] for time in report["times"]] == ["Tue 00:00"]
    assert [(each["label"], each["total"]) for each in report["accounts"]] == [
        ("threads:@acme", 900),
        ("x:@acme", None),
    ]
    assert "PostFast gives no figures for X." in app("results", "--automation", "tips")

    app.sandbox.postfast.set_figures(post.id)
    assert fresh(app)["overall"]["total"] == 900


@pytest.mark.parametrize(
    ("account", "url", "platform_id"),
    [
        ("facebook", "https://www.facebook.com/acme/posts/555", "999_555"),
        ("linkedin", "https://www.linkedin.com/feed/update/urn:li:share:7000000000123", "urn:li:share:7000000000123"),
    ],
)
def test_a_linked_post_counts_until_it_is_unlinked(each_database, app, account, url, platform_id):
    publish(app, accounts=[f"{account}:@acme"], posting_mode="manual")
    postfast, run_id = app.sandbox.postfast, app.run()["id"]
    postfast.set_figures(postfast.import_post(account, platform_id, moment("09:30")).id, reach=40)
    postfast.set_figures(postfast.import_post(account, "1", moment("09:00")).id, reach=5_000)
    postfast.set_figures(postfast.import_post("tiktok", "555", moment("09:00")).id, reach=6_000)
    mark_published(app.ctx, run_id, url)
    app.at("12:00", day=2)
    report = fresh(app)
    assert [(post["run_id"], post["views"]) for post in report["top_posts"]] == [(run_id, 40)]
    assert (report["overall"]["posts"], report["times"][0]["label"]) == (1, "Mon 09:00")
    assert fresh(app)["overall"] == report["overall"]
    unlink(app.ctx, run_id)
    assert app.json("results")["overall"]["total"] is None
    assert [fresh(app)["overall"][name] for name in ("posts", "measured")] == [1, 0]


def test_a_post_with_no_automation_goes_by_its_accounts_clock(app):
    (post,) = publish(app, schedule={"timezone": "Asia/Singapore", "posting_times": [{"time": "19:00"}]})
    with app.ctx.db.connect() as conn:
        conn.execute(update(runs).values(automation_id=None))
    app.sandbox.postfast.set_figures(post.id, impressions=5)
    app.at("12:00", day=2)
    report = fresh(app)
    labels = [report[part][0]["label"] for part in ("automations", "times", "hooks")]
    assert labels == ["(one-off posts)", "Mon 19:00", "Tip 0: dim the lights"]


def test_a_one_off_post_is_ranked_and_summed_on_its_own_clock(each_database, app):
    when = "--at", "2027-03-07 20:00", "--timezone", "America/New_York"
    app("post", "add", "--text", "Hello", "--account", "threads:@acme", *when)
    app.tick()
    app.at("12:00", day=10)
    app.tick()
    app.sandbox.postfast.set_figures(app.posts[0].id, impressions=5)
    report = fresh(app)
    assert (report["times"][0]["label"], report["timezones"]) == ("Sun 20:00", ["America/New_York"])
    assert [day["label"] for day in report["trend"] if day["total"]] == ["2027-03-07"]


def test_saves_and_watch_time_are_shown_where_they_are_given(each_database, app):
    (post,) = publish(app)
    app.sandbox.postfast.set_figures(post.id, reach=2000, saveRate=1.25, avgWatchTimeSeconds=6.4)
    report = fresh(app, "--metric", "saves")
    assert [report["overall"][name] for name in ("total", "saves", "watch_seconds")] == [25, 25, 6.4]
    assert app("results", "--csv").splitlines()[1].endswith(",25,6.4")
    assert "watch time: 6.4 s" in app("results")
    app.sandbox.postfast.set_figures(post.id, reach=2000, avgWatchTimeSeconds="n/a")
    assert [fresh(app)["overall"][name] for name in ("saves", "watch_seconds")] == [None, None]


def test_the_worker_pulls_in_turns_and_only_after_recent_posts(each_database, app):
    pull_results(app.ctx)
    assert pulls(app) == 0
    (post,) = publish(app)
    app.sandbox.postfast.set_figures(post.id, impressions=12)
    app.at("18:00")
    app.tick()
    assert app.json("results")["overall"]["total"] == 12
    before = pulls(app)
    for day, time in [(0, "23:00"), (31, "12:00")]:
        app.at(time, day)
        pull_results(app.ctx)
    assert pulls(app) == before

    app.sandbox.postfast.set_figures(post.id, impressions=99)
    assert fresh(app, "--days", "365")["overall"]["total"] == 99
    assert pulls(app) - before <= 2


def test_nothing_is_asked_about_platforms_without_figures(app):
    publish(app, accounts=["bluesky:@acme"])
    assert (fresh(app)["overall"]["posts"], pulls(app)) == (1, 0)


def test_a_failed_pull_is_told_and_keeps_the_figures(app):
    (post,) = publish(app)
    app.sandbox.postfast.set_figures(post.id, impressions=12)
    fresh(app)
    app.sandbox.fail("postfast.analytics", 500)
    assert "PostFast" in app("results", "--refresh", fails=True)
    report = app.json("results")
    assert report["overall"]["total"] == 12
    assert "The last pull failed" in report["notes"][0]
    assert "failed" not in " ".join(fresh(app)["notes"])


def test_analytics_has_a_rate_limit_of_its_own(app):
    app.sandbox.postfast.quotas["analytics"] = (1, 1, 1, 1)
    publish(app)
    postfast = postfast_for(app.ctx)
    if not pulls(app):
        postfast.analytics(clock.now() - timedelta(days=1), clock.now())
    assert "rate limit" in app("results", "--refresh", fails=True)
    assert (pulls(app), len(postfast.posts())) == (1, 1)


@pytest.mark.parametrize("change", [{"endDate": "2027-03-02"}, {"endDate": "2020-01-01T00:00:00.000Z"}, {"page": "1"}])
def test_the_sandbox_refuses_a_loose_question(sandbox, change):
    url, key = f"{sandbox.postfast.url}/social-posts/analytics", {"pf-api-key": sandbox.postfast.key}
    good = {"startDate": "2027-03-01T00:00:00.000Z", "endDate": "2027-03-02T00:00:00.000Z"}
    answers = [httpx.get(url, headers=key, params=query, trust_env=False) for query in (good, good | change, {})]
    assert [answer.status_code for answer in answers] == [200, 400, 400]
