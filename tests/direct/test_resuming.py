"""A thread that is partly out always has a way on, and none that repeats a part."""

import pytest

from slotcast.actions import review
from slotcast.sandbox import Drop, Hold, RateLimit, Status
from slotcast.support.reasons import Code
from tests.direct.support import THREAD, Founder, on


def break_after_first_part(founder, fault):
    founder.writes(*THREAD)
    founder.gets_ready()
    founder.fail("create", Hold(callback=lambda: None))
    founder.fail("create", fault)
    founder.tick("11:00")
    return founder.app.run()["id"]


@on("mastodon")
@pytest.mark.parametrize("what", ["automation", "account", "all"])
def test_the_rest_of_a_paused_thread_is_sent_when_a_person_asks(founder, app, what):
    id_ = break_after_first_part(founder, RateLimit(600))

    def switch(verb):
        return (
            app(f"{verb}-all") if what == "all" else app(what, verb, "tips" if what == "automation" else founder.name)
        )

    assert f"runs retry {id_}" in switch("pause")
    if what != "automation":
        app("runs", "retry", id_, fails=True)
    switch("resume")
    founder.tick("15:00")
    assert founder.chains == [THREAD[:1]] and f"runs retry {id_}" in app("why", id_)
    app("runs", "retry", id_)
    founder.wait()
    assert founder.chains == [THREAD] and (founder.pub["status"], founder.pub["code"]) == ("published", None)


@on("mastodon")
def test_a_skipped_thread_is_reopened_and_then_goes_on(founder, app):
    id_ = break_after_first_part(founder, RateLimit(600))
    app("runs", "skip", id_)
    app("runs", "reopen", id_)
    founder.tick("11:20")
    assert founder.chains == [THREAD[:1]] and app.run()["status"] == "failed"
    app("runs", "retry", id_)
    founder.wait()
    assert founder.chains == [THREAD]


@on("bluesky", "x")
def test_a_post_that_is_skipped_when_ready_and_reopened_goes_out_once(founder, app):
    founder.writes(*THREAD)
    founder.gets_ready()
    app("runs", "skip", id_ := app.run()["id"])
    app("runs", "reopen", id_)
    founder.tick("10:58")
    assert not founder.chains
    founder.wait()
    assert founder.chains == [THREAD] and not founder.alerts


@on("x")
def test_a_part_that_was_leaving_at_a_pause_and_cannot_be_found_is_asked_about(founder, app):
    founder.fail("find*", Status(503), times=None)
    id_ = break_after_first_part(founder, Drop(after=True))
    app("automation", "pause", "tips")
    founder.tick("13:00")
    assert [asked["text"] for asked in founder.state["questions"]] == [THREAD[1]]
    app("runs", "retry", id_, fails=True)
    app("x", "answer", id_, "ada", "there")
    app("runs", "retry", id_, fails=True)
    assert founder.chains == [THREAD[:2]]


@on("mastodon")
def test_only_the_version_that_began_is_continued(founder, app):
    id_ = break_after_first_part(founder, Status(422))
    review.edit(app.ctx, id_, review.RunEdit(posts=["A new opening", *THREAD]))
    app("runs", "retry", id_)
    founder.wait()
    assert founder.chains == [THREAD[:1]] and founder.pub["status"] == "failed"
    review.edit(app.ctx, id_, review.RunEdit(posts=[THREAD[0], "Put better", THREAD[2]]))
    app("runs", "retry", id_)
    founder.wait()
    assert founder.chains == [[THREAD[0], "Put better", THREAD[2]]]


@on("mastodon")
def test_a_retry_leaves_out_an_account_that_was_paused_after_it_failed(founder, app):
    other = Founder(app, "x")
    founder.writes("Hello", accounts=[founder.name, other.name])
    founder.gets_ready()
    for each in (founder, other):
        each.fail("create", Status(422))
    founder.wait()
    app("account", "pause", other.name)
    app("runs", "retry", app.run()["id"])
    founder.wait()
    assert (founder.chains, other.chains) == ([["Hello"]], [])
    assert Code.ACCOUNT_PAUSED in [pub["code"] for pub in app.run()["publications"]]
