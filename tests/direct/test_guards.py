"""Posts that could be mistaken for one another, the spend cap, and secrets."""

import logging

import pytest

from slotcast.actions import networks
from slotcast.providers.networks import NETWORKS
from slotcast.sandbox import Drop, Status
from slotcast.support.reasons import Code
from tests.direct.support import EVERY, Founder, on
from tests.posts.support import add


@on("mastodon")
def test_a_post_is_not_taken_for_another_with_its_words_whose_reply_was_lost(founder, app):
    ids = [add(app, at=f"2027-03-01T{time}Z", accounts=[founder.name]) for time in ("11:00", "12:00:10")]
    founder.gets_ready()
    founder.fail("create", Drop(after=True))
    founder.fail("find*", Status(503))
    for time in ("11:00", "11:00:11", "11:05", "12:00:10"):
        founder.tick(time)
    pubs = [app.json("runs", "show", id_)["publications"][0] for id_ in ids]
    assert [(pub["status"], pub["code"]) for pub in pubs] == [("published", None)] * 2
    assert len(founder.chains) == len({pub["url"] for pub in pubs}) == 2


def test_posts_that_are_ready_count_against_the_cap(each_database, app):
    founders = [Founder(app, "x", f"user{number}") for number in range(4)]
    first = founders[0]
    first.writes("See example.com", accounts=[each.name for each in founders])
    app("spend", "--cap", "0.30")
    first.gets_ready()
    first.wait()
    assert len(first.stand_in.published()) == 2 and app.json("spend")["cost"] == pytest.approx(0.44, abs=0.01)
    assert [pub["code"] for pub in app.run()["publications"]].count(Code.SPEND_CAP) == 2
    app("spend", "--cap", "5")
    first.wait()
    assert [len(each.chains) for each in founders] == [1] * 4


@on(*EVERY)
def test_no_secret_is_logged_with_a_request(sandbox, ctx, caplog, platform):
    answers = sandbox.networks[platform].add_account().answers
    with caplog.at_level(logging.DEBUG):
        networks.connect(ctx, platform, answers)
    secrets = [answers[each.name] for each in NETWORKS[platform].fields if each.secret]
    assert sandbox.calls(f"{platform}.*") and not [secret for secret in secrets if secret in caplog.text]
