"""From a feed to a post at its slot."""

from datetime import timedelta

import pytest

from tests.feeds import FeedServer, item
from tests.support import automation, moment

STEP = timedelta(minutes=5)


@pytest.fixture
def server(sandbox, monkeypatch):
    monkeypatch.setenv("SLOTCAST_ALLOW_PRIVATE_URLS", "1")
    with FeedServer() as running:
        yield running


def links(app):
    return [post.content.rpartition("/")[2] for post in sorted(app.posts, key=lambda post: post.scheduled_at)]


def tick_at(app, *times):
    for time in times:
        app.at(time)
        app.tick()


def test_reordering_and_new_tracking_parameters_post_no_article_twice(each_database, server, app):
    url = server.serve(item("b?utm_source=one", 1, guid=""), item("a", 2, guid=""))
    app.apply(automation("11:00", "12:00", "13:00", content={"feeds": [url]}))
    app.tick()
    app.at("11:40")
    server.serve(item("a?fbclid=2", guid=""), item("c", 0.5, guid=""), item("b?utm_source=two", guid=""))
    tick_at(app, "11:40", "12:40")
    assert links(app) == ["b", "c"]
    last = app.runs()[-1]
    assert (last["status"], last["code"], app.messages) == ("skipped", "no_article", [])
    assert server.statuses[-1] == 304


def test_a_post_waits_for_review_by_default_and_a_cancelled_run_gives_its_article_back(server, app):
    document = automation("11:00", "12:00", content={"feeds": [server.serve(item("a"))]})
    del document["posting_mode"]
    app.apply(document)
    app.tick()
    assert (app.run()["status"], app.posts) == ("ready_for_review", [])
    app("runs", "skip", app.run()["id"])
    tick_at(app, "11:40")
    app("runs", "approve", app.runs()[-1]["id"])
    app.tick()
    assert (links(app), app.times) == (["a"], [moment("12:00")])


def test_an_article_that_scrolls_off_between_slots_is_still_posted(server, app):
    app.apply(automation("15:00", content={"feeds": [server.serve()]}))
    app.tick()
    server.serve(item("brief"))
    tick_at(app, "11:00")
    server.serve()
    (feed,) = app.json("feeds", "list")
    assert (feed["state"], feed["unused"]) == ("ok", 1)
    tick_at(app, "14:40")
    assert links(app) == ["brief"]


def test_an_outage_alerts_once_before_the_slot_and_is_never_nothing_new(each_database, server, app):
    app.apply(automation("12:00", "13:00", content={"feeds": [f"{server.root}/feed?auth=private"]}))
    app.run_until("11:10", every=STEP)
    (alert,) = app.messages
    assert "HTTP 404" in alert and "private" not in alert
    assert "failing" in app("feeds", "list", "tips")
    tick_at(app, "11:40", "12:30", "12:40", "13:30")
    assert [(run["status"], "cannot be read" in run["reason"]) for run in app.runs()] == [("failed", True)] * 2
    assert len(app.messages) == 1
    server.serve(path="/feed?auth=private")
    tick_at(app, "14:00")
    server.pages.clear()
    tick_at(app, "14:20", "14:40")
    assert len(app.messages) == 2


def test_a_token_in_the_address_reaches_no_message_record_or_log(server, app, caplog):
    caplog.set_level("INFO")
    server.pages["/echo/s3cret"] = lambda wire: wire.write(b"GET /echo/s3cret is not understood\r\n\r\n")
    urls = [f"{server.root}/private/s3cret/feed.xml?u=s3cret", f"{server.root}/echo/s3cret"]
    app.apply(automation(content={"feeds": urls}))
    tick_at(app, "10:40", "11:30")
    assert len(app.messages) == 2 and any("number 2" in message for message in app.messages)
    shown = [*app.messages, app("alerts"), app("runs", "show", app.run()["id"]), app("why", "tips"), str(app.jobs())]
    assert "s3cret" not in "".join([*shown, caplog.text])


def test_each_dry_spell_alerts_once_at_its_third_slot(each_database, server, app):
    app.apply(automation(content={"feeds": [server.serve()]}))
    told = []
    for day in range(9):
        app.at("10:40", day)
        if day == 5:
            server.serve(item("a"))
        app.tick()
        told.append(len(app.messages))
    assert told == [0, 0, 1, 1, 1, 1, 1, 1, 2] and "skipped 3 slots in a row" in app.messages[0]


def test_a_short_failure_costs_no_post_and_no_alert(server, app):
    app.apply(automation(content={"feeds": [f"{server.root}/feed"]}))
    app.tick()
    server.serve(item("a"))
    tick_at(app, "10:43")
    assert (app.times, app.messages) == ([moment("11:00")], [])


def test_a_planned_slot_with_no_article_yet_looks_again_at_its_usual_time(server, app):
    app.apply(automation(content={"feeds": [server.serve()]}))
    app.at("12:00")
    app.tick()
    app("plan", "tips")
    app.tick()
    assert [run["status"] for run in app.runs()[1:]] == ["accepted"] * 7
    app.at("10:35", day=1)
    server.serve(item("a"))
    app.tick()
    assert (app.runs()[1]["status"], app.posts) == ("ready_for_review", [])
