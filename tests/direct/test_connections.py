"""Connecting each network, and keeping its sign-in alive."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from slotcast.accounts import sessions
from slotcast.providers.networks import NETWORKS
from slotcast.sandbox import Delay
from slotcast.support.errors import WaitError
from slotcast.support.reasons import Code
from tests.direct.support import EVERY, THREAD, on
from tests.direct.test_posting import at_request
from tests.web.support import client, fields, ok


@on(*EVERY)
def test_the_commands_and_routes_connect_list_and_disconnect(founder, app, public, tmp_path):
    platform, answers = founder.platform, founder.account.answers
    secrets = [each.name for each in NETWORKS[platform].fields if each.secret]
    stored = b"".join(file.read_bytes() for file in (tmp_path / "home").glob("slotcast.db*"))
    assert not [name for name in secrets if answers[name].encode() in stored]
    assert platform in app("--help") and founder.name in app("account", "list") and "failed" not in app("doctor")
    app(platform, "disconnect", founder.name)
    with client(public, app.ctx) as api:
        wrong = answers | dict.fromkeys(secrets, "not-the-secret")
        assert fields(api.post(f"/api/{platform}/members", json=wrong)) == secrets[:1]
        assert not ok(api.get(f"/api/{platform}"))["members"]
        ok(api.post(f"/api/{platform}/members", json=answers))
        assert [each["name"] for each in ok(api.get(f"/api/{platform}"))["members"]] == [founder.name]
        ok(api.delete(f"/api/{platform}/members/{founder.name}"))
    assert not founder.state["members"]


@on("bluesky")
def test_several_workers_refresh_once(each_database, founder, app):
    account_id = founder.state["members"][0]["id"]
    app.at("13:00")
    founder.fail("refresh", Delay(0.3))

    def use(_):
        while True:
            with suppress(WaitError):
                return sessions.check(app.ctx, account_id).handle

    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(use, range(4)))) == 1
    assert len(founder.calls("refresh")) == 1


@on("threads")
def test_an_unused_token_renews_itself_and_one_that_cannot_is_reported_ahead(founder):
    for day in (2, 40, 70):
        founder.tick("12:00", day)
    assert not founder.alerts and not founder.state["members"][0]["expiring"]
    founder.fail("refresh", 503, times=None)
    founder.tick("12:00", 120)
    assert ["runs out within 14 days" in text for text in founder.alerts] == [True]


@on("mastodon", "x")
def test_a_token_revoked_in_a_thread_loses_nothing_once_it_is_replaced(founder):
    founder.writes(*THREAD)
    founder.gets_ready()
    at_request(founder, 2, 401)
    founder.wait()
    assert founder.pub["code"] == Code.ACCOUNT_DOWN
    assert [f"slotcast {founder.platform} connect" in text for text in founder.alerts] == [True]
    assert "Restarted 1 post" in founder.connect()
    founder.wait()
    assert founder.chains == [THREAD]
