"""Commands run where there is no `.env`: the same database, but no keys."""

from contextlib import contextmanager

import pytest

from slotcast.support.settings import TELEGRAM
from tests.support import automation

pytestmark = pytest.mark.usefixtures("each_database")
TWO = ["threads:@acme", "x:@acme"]


@contextmanager
def elsewhere():
    with pytest.MonkeyPatch.context() as patch:
        for name in ("POSTFAST_API_KEY", *TELEGRAM):
            patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def approved(app):
    app.apply(automation(accounts=TWO, posting_mode="review"))
    app.tick()
    app("runs", "approve", app.run()["id"])
    app.tick()
    assert len(app.posts) == 2


@pytest.mark.parametrize(
    ("pause", "count"),
    [(("automation", "pause", "tips"), 2), (("pause-all",), 2), (("account", "pause", "x:@acme"), 1)],
)
def test_a_repeated_pause_retries_what_was_left(app, pause, count):
    with elsewhere():
        assert [app(*pause).count("Could not withdraw") for _ in range(2)] == [count, count]
    assert app(*pause).count("Withdrew the post") == count
    assert len(app.posts) == 2 - count
    assert "ithdr" not in app(*pause)


def test_a_withdrawal_waits_for_a_worker_that_has_the_key(app):
    with elsewhere():
        app("pause-all")
        for time in ("10:42", "10:45", "10:48", "10:51"):
            app.at(time)
            assert "0 dead" in app("worker")
    assert app("alerts").count("could not be withdrawn yet") == len(app.posts) == 2
    app("worker")
    assert app.posts == []
    app.run_until("10:55")
    assert "".join(app.messages).count("could not be withdrawn yet") == 2


def test_the_wait_for_a_key_ends_once_nothing_can_be_stopped(app):
    with elsewhere():
        app("pause-all")
        app.at("11:20")
        assert "0 dead" in app("worker")
        app.at("11:31")
        assert "1 dead" in app("worker")


def test_doctor_and_why_name_each_post_that_is_still_at_postfast(app):
    with elsewhere():
        app("pause-all")
    for said in (app("doctor", fails=True), app("why", "tips")):
        assert [said.count(f"post to {account} for") for account in TWO] == [1, 1]
    app("pause-all")
    assert "still at PostFast" not in app("doctor")
