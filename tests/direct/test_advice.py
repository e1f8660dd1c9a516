"""What a person is told and can do by command, on each network."""

from tests.direct.support import on


@on("mastodon", "x", "linkedin")
def test_a_revoked_sign_in_names_the_command_that_mends_it(app, founder, platform):
    founder.writes("One small step")
    founder.account.revoked = True
    founder.gets_ready()
    founder.wait()
    assert f"`slotcast {platform} connect`" in founder.alerts[0]
    for command in (("why", app.run()["id"]), ("account", "list"), (platform, "list")):
        assert f"`slotcast {platform} connect`" in app(*command), command


@on("mastodon")
def test_a_post_made_by_hand_on_mastodon_takes_its_address(app, founder):
    founder.writes("One small step", posting_mode="manual")
    founder.tick()
    address = "https://mastodon.example/@ada/113765432109876543"
    assert f"Linked {address}." in app("runs", "mark-published", app.run()["id"], "--url", f"{address}?via=share")
    assert founder.pub["status"] == "published"
