import csv
import io
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from slotcast.access import tokens
from slotcast.analytics import results
from slotcast.analytics.groups import Comparison, Post
from slotcast.context import Actor, Role
from slotcast.imports.spreadsheets_out import csv_text
from tests.results.support import result, store
from tests.web.support import client, served


@pytest.fixture
def month(app):
    """A small account where "Better" does twice as well as "Dull", and a big one with a single hook."""
    rows = [result(10**6, day=-1, hour=3, template="Lucky"), result(None, day=-1, account="x:@acme")]
    for day in range(-14, -7):
        rows.append(result(200, day=day, hour=18, template="Better"))
        rows.append(result(100 if day > -14 else 9_000_000, day=day, hour=9, template="Dull"))
        rows.append(result(100, day=day, hour=10, template="Plain"))
        rows.append(result(50_000, day=day, account="instagram:@big", automation_id="big", template="Big"))
    store(app.ctx, [*rows, result(7, owner_id="other"), result(7, day=-40)])
    return app


def test_hooks_and_times_rank_by_median_lift_with_thin_evidence_last(each_database, month):
    report = month.json("results")
    hooks = [(hook["label"], hook["measured"], hook["thin"]) for hook in report["hooks"]]
    assert (hooks[0], hooks[-1]) == (("Better", 7, False), ("Lucky", 1, True))
    lifts = {hook["label"]: hook["lift"] for hook in report["hooks"]}
    assert (lifts["Better"], lifts["Big"], lifts["Dull"]) == (2, 1, 0.5)
    assert {hour["label"]: hour["median"] for hour in report["hours"]}["09:00"] == 100
    assert (report["overall"]["posts"], report["overall"]["measured"]) == (30, 29)
    assert report["top_posts"][0]["views"] == 9_000_000
    assert report["unmeasured_platforms"] == ["x"]


def test_one_run_on_many_accounts_is_thin(app):
    store(app.ctx, [result(0, run_id="one", account=f"tiktok:@a{number}") for number in range(6)])
    (hook,) = app.json("results")["hooks"]
    assert (hook["measured"], hook["median"], hook["lift"], hook["thin"]) == (6, 0, 1, True)


def test_a_few_good_posts_outrank_one_viral_one(app):
    usual = [result(100, template=f"Usual {number}") for number in range(6)]
    store(app.ctx, [*usual, result(10**6, template="Viral"), *(result(200, template="Good") for _ in range(4))])
    assert [hook["label"] for hook in app.json("results")["hooks"][:2]] == ["Good", "Viral"]


@pytest.mark.parametrize(
    ("own", "other", "lift", "verdict"),
    [
        (1000, 100, 10, "10 times the views of other hooks"),
        (140, 100, 1.4, "40% more views than other hooks"),
        (102, 100, 1.02, "About as many views as other hooks"),
        (100, 1000, 0.1, "90% fewer views than other hooks"),
        (5, 0, 6, "More views than other hooks, which mostly get none"),
        (5, None, 1, "No other hooks on its account to compare with"),
    ],
)
def test_a_hook_is_compared_with_the_others_in_words(app, own, other, lift, verdict):
    store(app.ctx, [result(views, template=name) for name, views in [("Own", own), ("Other", other)] * 6])
    (hook,) = [hook for hook in app.json("results")["hooks"] if hook["label"] == "Own"]
    assert (hook["lift"], hook["verdict"]) == (lift, verdict)
    assert verdict in app("results")


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 9)), min_size=1))
def test_a_hooks_own_posts_never_count_towards_what_it_is_compared_with(drawn):
    posts = [Post("run", None, "a", "a", "UTC", "", 0, 0, True, None, None, *each) for each in drawn]
    for group in Comparison(posts, posts, "views").hooks():
        own, rest = ([views for hook, views in drawn if (hook == group.label) == mine] for mine in (True, False))
        assert group.lift == pytest.approx(median(own) / median(rest) if rest else 1, abs=0.006)


def test_times_on_different_clocks_are_ranked_apart_and_named(app):
    store(app.ctx, [result(300, timezone="America/New_York"), result(100, timezone="Asia/Tokyo")])
    labels = [time["label"] for time in app.json("results")["times"]]
    assert labels == ["Mon 11:00 (America/New York)", "Mon 11:00 (Asia/Tokyo)"]


def test_posts_that_have_no_views_are_ranked_by_interactions(app):
    store(app.ctx, [result(None, interactions=4, account="mastodon:@acme"), result(9)])
    assert app.json("results")["metric"] == "views"
    assert app.json("results", "--account", "mastodon:@acme")["overall"]["total"] == 4


def test_filters_and_steps(each_database, month):
    assert month.json("results", "--automation", "big")["overall"]["total"] == 350_000
    assert month.json("results", "--account", "Instagram:@BIG")["unmeasured_platforms"] == []
    weeks = month.json("results", "--from", "2027-02-10", "--to", "2027-02-27", "--by", "week")["trend"]
    assert [(week["label"], week["posts"], week["median"]) for week in weeks] == [
        ("2027-02-10", 0, None),
        ("2027-02-15", 28, 200),
        ("2027-02-22", 0, None),
    ]
    assert month.json("results", "--metric", "interactions")["overall"]["total"] is None


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--automation tipz", "no automation 'tipz'"),
        ("--account tiktok:@nobody", "no account"),
        ("--days 0", "days: must be 1 to"),
        ("--days 7 --from 2027-01-01", "days:"),
        ("--from 2027-04-01", "from: must be on or before"),
        ("--csv --json", "not both"),
    ],
)
def test_a_bad_question_is_refused(app, arguments, said):
    assert said in app("results", *arguments.split(), fails=True)


def test_the_terminal_draws_bars_and_keeps_text_as_text(month):
    store(month.ctx, [result(10**8, opening="Ring\x07\x1b]0;title")])
    shown = month("results")
    lines = {line.split()[0]: line for line in shown.splitlines() if line}
    assert lines["Better"].count("█") > lines["Dull"].count("█") > 0
    assert lines["Lucky"].endswith("1 (thin)")
    assert lines["x:@acme"].split() == ["x:@acme", "-", "-", "0", "of", "1"]
    assert not set(shown) & {"\x07", "\x1b"}


def test_the_export_leaves_missing_figures_empty(app):
    store(app.ctx, [result(0, opening="=1+1, café")])
    (row,) = csv.DictReader(io.StringIO(app("results", "--csv").removeprefix("\ufeff")))
    assert (row["opening"], row["views"], row["likes"]) == ("'=1+1, café", "0", "")


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(A1)", "\tA1", "\r=A1", "  =A1", "\uff1dA1"])
def test_no_cell_becomes_a_formula(text):
    written = csv_text([text, "b", "c", "d"], [[text, -3, None, "a;=B1"]])
    assert list(csv.reader(io.StringIO(written))) == [[f"'{text}", "b", "c", "d"], [f"'{text}", "-3", "", "a;'=B1"]]


def test_the_api_gives_what_the_command_does(month):
    with served(month.ctx) as url, client(url) as api:
        assert api.get("/api/results").status_code == 401
        api.headers["Authorization"] = f"Bearer {tokens.create(month.ctx, 'api').secret}"
        assert api.get("/api/results?days=60").json() == month.json("results", "--days", "60")
        assert len(api.get("/api/results.csv?automation=big").text.splitlines()) == 8
        assert api.get("/api/results?from=0001-01-01").json()["problems"][0]["field"] == "from"
        assert api.get("/api/results?automation=nothing").status_code == 404
        assert api.post("/api/results/refresh").status_code == 200
        assert api.get("/api/results").json()["pulled_at"]


def test_someone_with_some_accounts_gets_only_their_figures(month):
    ann = month.ctx.acting_as(Actor("Ann", Role.VIEWER, ("instagram:@big",)))
    report = results.report(ann, results.Filter())
    assert (report.overall.posts, [hook.label for hook in report.hooks]) == (7, ["Big"])
    assert len(results.export(ann, results.Filter()).splitlines()) == 8


def test_an_account_is_found_whatever_the_script_of_its_name(each_database, app):
    account = app.sandbox.postfast.add_account("facebook", "Émile")
    app("account", "list")
    store(app.ctx, [result(5, account="facebook:@Émile", account_id=account.id), result(7)])
    for name in ("facebook:@Émile", "Facebook:@émile", account.id):
        assert app.json("results", "--account", name)["overall"]["total"] == 5


def test_a_ranking_by_views_names_the_accounts_that_count_none(each_database, app):
    liked = [result(None, day=-3, account="bluesky:@acme", interactions=9) for _ in range(2)]
    store(app.ctx, [result(100, day=-3, interactions=4), *liked])
    (note,) = (note for note in app.json("results")["notes"] if "bluesky:@acme" in note)
    assert "2 of them" in note and "interactions" in note
    report = app.json("results", "--metric", "interactions")
    assert len(report["top_posts"]) == 3 and not any("bluesky:@acme" in note for note in report["notes"])
