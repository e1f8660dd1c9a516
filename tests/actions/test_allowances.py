"""TikTok's five drafts, and what PostFast's plans allow on X."""

from slotcast.checks.x_allowances import LINK_NOTE
from tests.posts.support import picture
from tests.support import automation

DRAFT = {"tiktok": {"draft": True}}
FIVE = ("09:00", "10:00", "11:00", "12:00", "13:00")


def drafts(*times, **changes):
    return automation(*times, **{"kind": "slideshow", "options": DRAFT} | changes)


def add_draft(app, *when, fails=False):
    given = ("--account", "tiktok:@acme", "--media", picture("a.jpg"), "--option", "tiktok.draft=true")
    return app("post", "add", *given, *when, fails=fails)


def test_a_sixth_draft_in_24_hours_is_refused_also_across_automations(app):
    assert "TikTok holds 5" in app.apply(drafts(*FIVE, "14:00"), fails=True)
    app.apply(drafts(*FIVE))
    assert "TikTok holds 5" in app.apply(drafts("23:00", id="more"), fails=True)
    app.apply(drafts("23:00", id="more", accounts=["tiktok:@other"]), drafts("22:00", id="public", options={}))


def test_five_a_day_pass_with_daylight_saving_but_not_with_jitter(app):
    five = drafts(*FIVE)
    five["schedule"] |= {"timezone": "America/New_York"}  # its clocks change on March 14
    app.apply(five)
    five["schedule"] |= {"jitter_minutes": 15}
    assert "TikTok holds 5" in app.apply(five, fails=True)


def test_one_off_drafts_count_across_midnight_and_against_automations(app):
    for at in ("02T21", "02T22", "02T23", "03T00", "03T01"):
        add_draft(app, "--at", f"2027-06-{at}:00:00Z")
    assert "TikTok holds 5" in add_draft(app, "--at", "2027-06-03T02:00:00Z", fails=True)
    add_draft(app, "--at", "2027-06-03T21:00:00Z")
    assert "TikTok holds 5" in app.apply(drafts("09:00"), fails=True)


def test_a_one_off_draft_can_take_the_place_of_a_slot(app):
    app.apply(drafts(*FIVE))
    assert "TikTok holds 5" in add_draft(app, "--at", "2027-03-05T20:00:00Z", fails=True)
    add_draft(app, "--next-slot", "tips")


def test_saving_a_link_for_x_mentions_the_plans(app):
    linked = {"scripts": [{"posts": ["Read example.com"], "first_comment": "Or https://example.org"}]}
    said = app.apply(automation(accounts=["x:@acme"], content=linked))
    assert LINK_NOTE in said and "about 60 " in said
    assert LINK_NOTE not in app.apply(automation(id="plain", accounts=["x:@acme"]), automation(id="b", content=linked))
    assert LINK_NOTE in app("post", "add", "--account", "x:@acme", "--text", "Hi", "--first-comment", "example.com")
    assert LINK_NOTE not in app("post", "add", "--account", "x:@acme", "--text", "Node.js")


def test_more_x_posts_than_the_smallest_plan_takes_are_mentioned(app):
    assert "about 10 a day" in app.apply(automation(*FIVE, accounts=["x:@acme", "x:@other"]))
