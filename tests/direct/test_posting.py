"""From an automation to a post or a thread on each network, through the commands and the worker."""

from datetime import timedelta
from threading import Event

import httpx
import pytest

from slotcast.providers.networks import NETWORKS
from slotcast.publish.attachments import link_to
from slotcast.runs import records
from slotcast.sandbox import Drop, Hold, Status
from slotcast.support.reasons import Code
from slotcast.worker import loop
from tests.direct.support import EVERY, THREAD, THREADED, Founder, on
from tests.support import automation, moment


def at_request(founder, number, *fault):
    """Let the requests before this one pass."""
    if number > 1:
        founder.fail("create", Hold(callback=lambda: None), times=number - 1)
    founder.fail("create", *fault)


@on(*EVERY)
def test_a_slideshow_is_uploaded_ahead_and_goes_out_at_its_time_with_its_address(founder, public, app):
    founder.shows("One", "Two")
    founder.gets_ready()
    assert not founder.chains and founder.pub["status"] == "scheduled"
    before = len(founder.calls("*"))
    founder.wait()
    (post,) = founder.stand_in.published()
    assert founder.calls("*")[before].route.endswith(".create") and post.at >= moment("11:00")
    assert [each.alt for each in post.media] == (["One"] if founder.platform == "linkedin" else ["One", "Two"])
    assert founder.pub["status"] == "published" and founder.pub["url"] in app("runs", "show", app.run()["id"])
    assert not founder.alerts and not app.sandbox.calls("postfast.create")
    post.likes = 7
    (result,) = app.json("results", "--refresh", "--metric", "interactions")["top_posts"] or [{"likes": None}]
    assert result["likes"] == (7 if NETWORKS[founder.platform].has_figures else None)


@on(*THREADED)
def test_a_thread_and_its_first_comment_make_one_chain(each_database, founder):
    founder.writes(*THREAD, comment="The link")
    founder.gets_ready()
    founder.wait()
    assert founder.chains == [[*THREAD, "The link"]]
    assert (founder.pub["status"], founder.pub["code"], founder.alerts) == ("published", None, [])


@on("bluesky")
def test_any_part_can_have_media_of_its_own(founder, app):
    founder.shows("A picture", id="source", posting_mode="manual")
    founder.writes(*THREAD, posting_mode="review")
    founder.tick()
    runs = {run["automation_id"]: run["id"] for run in app.runs()}
    ((key,),) = app.json("runs", "show", runs["source"])["slide_files"].values()
    with records.locked(app.ctx, runs["tips"]) as (conn, run):
        records.change(conn, run, content=run.content | {"reply_media": [[], [{"key": key, "alt": "A chart"}]]})
    app("runs", "approve", runs["tips"])
    founder.gets_ready()
    founder.wait()
    assert [[each.alt for each in post.media] for post in founder.stand_in.published()] == [[], [], ["A chart"]]


@on(*THREADED)
@pytest.mark.parametrize("fault", [Drop(after=True), Drop()], ids=["reply lost", "request lost"])
def test_a_loss_in_the_middle_of_a_thread_repeats_nothing(founder, fault):
    founder.writes(*THREAD)
    founder.gets_ready()
    at_request(founder, 2, fault)
    founder.wait()
    assert founder.chains == [THREAD] and founder.pub["status"] == "published"
    assert len(founder.calls("create")) == (3 if fault.after else 4) and not founder.state["questions"]


@on("instagram")
def test_a_lost_reply_is_found_by_its_container(founder, public):
    founder.shows("One")
    founder.gets_ready()
    founder.fail("create", Drop(after=True))
    founder.wait()
    assert founder.chains == [["My slides"]] and founder.pub["url"]


@on("mastodon")
def test_a_refused_part_breaks_the_thread_and_approving_sends_the_rest(founder, app):
    founder.writes(*THREAD)
    founder.gets_ready()
    at_request(founder, 2, 422)
    founder.wait()
    assert founder.chains == [THREAD[:1]] and app.run()["status"] == "failed"
    assert ["1 of its 3 parts is out" in text for text in founder.alerts] == [True]
    app("runs", "approve", app.run()["id"])
    founder.wait()
    assert founder.chains == [THREAD] and founder.pub["status"] == "published"


@on("mastodon")
def test_a_pause_during_a_part_stops_the_rest_and_says_what_is_out(founder, app):
    founder.writes(*THREAD)
    founder.gets_ready()
    said = []
    at_request(founder, 2, Hold(callback=lambda: said.append(app("automation", "pause", "tips"))))
    founder.wait()
    app("automation", "resume", "tips")
    founder.tick("11:05")
    assert founder.chains == [THREAD[:2]] and "1 of its 3 parts is out. One more was being sent" in said[0]
    assert (app.run()["status"], founder.pub["code"]) == ("posted", Code.CUT_SHORT)
    assert "2 of its 3" in founder.pub["reason"] and ["2 of its 3" in text for text in founder.alerts] == [True]


@on("threads")
def test_a_skip_between_parts_stops_the_rest(founder, app):
    founder.writes(*THREAD)
    founder.gets_ready()
    founder.tick("11:00")
    assert "1 of its 3 parts is out" in app("runs", "skip", app.run()["id"])
    founder.tick("11:05")
    assert founder.chains == [THREAD[:1]] and founder.pub["code"] == Code.CUT_SHORT


@on("x")
@pytest.mark.parametrize("said, out", [("again", 3), ("drop", 1), ("there", 1)])
def test_a_part_that_cannot_be_looked_up_is_asked_about(founder, app, said, out):
    founder.writes(*THREAD)
    founder.gets_ready()
    at_request(founder, 2, Drop())
    founder.fail("find*", Status(503), times=None)
    founder.wait(lambda: len(founder.calls("create")) == 2)
    founder.tick("13:00")
    (asked,) = founder.state["questions"]
    assert asked["text"] == THREAD[1] and len(founder.calls("create")) == 2
    app("x", "answer", asked["run_id"], "ada", said)
    founder.wait()
    assert founder.chains == [THREAD[:out]] and founder.pub["status"] == "published"


@on("bluesky")
def test_a_thread_stays_a_draft_if_one_account_is_reached_through_postfast(founder, app):
    founder.writes(*THREAD, accounts=[founder.name, "threads:@acme"])
    founder.gets_ready()
    assert app.run()["status"] == "draft" and "PostFast cannot" in app("runs", "approve", app.run()["id"], fails=True)


@pytest.mark.parametrize("handed_over", [False, True])
def test_an_account_reachable_both_ways_gets_a_post_once(app, handed_over):
    founder = Founder(app, "x")
    founder.writes("Hello", accounts=["x:@acme"])
    app("account", "list")
    if handed_over:
        founder.tick()
    both = Founder(app, "x", "Acme")
    assert [each["name"].lower() for each in app.json("account", "list")].count("x:@acme") == 1
    founder.writes("Hello", accounts=["x:@acme", "threads:@acme"])
    founder.gets_ready()
    founder.wait()
    assert (len(app.posts), both.chains) == ((2, []) if handed_over else (1, [["Hello"]]))


@on("x")
def test_requests_count_in_spend_and_stop_at_its_cap(founder, app):
    founder.writes("See example.com", "More")
    app("spend", "--cap", "0.005")
    founder.gets_ready()
    assert founder.pub["code"] == Code.SPEND_CAP
    app("spend", "--cap", "1")
    founder.wait()
    spent = app.json("spend")
    assert len(founder.chains) == 1 and spent["cost"] == spent["network_cost"] == pytest.approx(0.225, abs=0.003)


@on("instagram")
def test_media_without_a_public_address_names_the_fix(founder, app):
    founder.shows("One")
    founder.tick()
    assert "SLOTCAST_PUBLIC_URL" in app.run()["reason"]


def test_a_link_shows_one_file_for_a_day(app, public):
    for name in ("a", "b"):
        app.ctx.media.put(f"default/runs/1/{name}.jpg", name.encode())
    link = link_to(app.ctx, "default/runs/1/a.jpg")
    assert httpx.get(link).content == b"a" and "runs" not in link
    for other in (link[:-10] + "AAAAAA.jpg", f"{public}/shared/b.jpg", f"{public}/shared/é.é.jpg"):
        assert httpx.get(other).status_code == 403
    app.traveller.shift(timedelta(hours=25))
    assert httpx.get(link).status_code == 403


@on("mastodon")
def test_a_worker_whose_clock_is_ahead_waits_for_the_networks(founder, app):
    founder.writes("Hello")
    founder.gets_ready()
    app.sandbox._server.clock_offset = -300
    for time in ("11:00", "11:04"):
        founder.tick(time)
    assert not founder.chains and ["clock" in text for text in founder.alerts] == [True]
    founder.tick("11:05:02")
    assert founder.chains == [["Hello"]]


@on("bluesky")
def test_a_queue_is_reordered_while_its_posts_are_held(founder, app):
    app.apply(automation(accounts=[founder.name], content={"queue": {}}))
    _, second = (app.json("post", "add", "--next-slot", "tips", "--text", text)["id"] for text in ("One", "Two"))
    founder.tick("10:40")
    app("queue", "move", second, "top")
    for day in (0, 1, 2):
        for time in ("10:56", "10:57", "11:00", "11:02"):
            founder.tick(time, day)
    assert [(post.text, post.at.day) for post in founder.stand_in.published()] == [("Two", 1), ("One", 2)]


@on("bluesky")
def test_a_worker_that_is_stopped_outlasts_its_grace_to_record_what_has_left(founder, app, monkeypatch):
    monkeypatch.setattr(loop, "GRACE_SECONDS", 0)
    founder.writes("One")
    founder.gets_ready()
    stop = Event()
    founder.fail("create", Hold(callback=lambda: (stop.set(), Event().wait(0.6))))
    app.at("11:00")
    loop.Worker(app.ctx, stop=stop).drain()
    assert founder.pub["status"] == "published"
