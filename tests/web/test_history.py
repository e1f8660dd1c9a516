"""Accounts' histories, as a user meets them."""

import pytest

from tests.support import automation
from tests.web.test_calendar import states

pytestmark = pytest.mark.usefixtures("each_database")


def scripts(count):
    return {"scripts": [{"posts": [f"Script {number}"]} for number in range(count)]}


def work(app, day, *times):
    for time in times:
        app.at(time, day)
        app.tick()


def test_a_renamed_automation_posts_nothing_again(app):
    app.apply(automation(content=scripts(3)))
    work(app, 0, "10:31", "11:05")
    app("automation", "delete", "tips")
    app.apply(automation(id="renamed", content=scripts(3)))
    work(app, 1, "10:31")
    assert [post.content for post in app.posts] == ["Script 0", "Script 1"]


def test_the_calendar_knows_that_two_automations_use_up_the_same_scripts(app, api):
    app.apply(automation("11:00", content=scripts(3)), automation("15:00", id="later", content=scripts(3)))

    assert states(api, to="2027-03-04") == ["planned"] * 3 + ["nothing_to_post"] * 3
    assert states(api, to="2027-03-04", automation="later") == ["planned"] + ["nothing_to_post"] * 2
    for day in range(2):
        work(app, day, "10:31", "11:05", "14:31", "15:05")
    assert [post.content for post in app.posts] == ["Script 0", "Script 1", "Script 2"]


def test_an_account_that_joins_a_waiting_post_is_not_given_what_it_has_had(app):
    app.apply(automation("10:45", id="first", accounts=["x:@acme"], content=scripts(1)))
    work(app, 0, "10:20", "10:50")
    app.at("10:00", 2)
    app("automation", "delete", "first")
    app.apply(automation(content=scripts(2)))
    work(app, 2, "10:31")
    assert app.posts[-1].content == "Script 0"
    app.apply(automation(content=scripts(2), accounts=["threads:@acme", "x:@acme"]))
    work(app, 2, "10:35", "11:05")
    assert sorted((post.platform.lower(), post.content) for post in app.posts) == [
        ("threads", "Script 1"),
        ("x", "Script 0"),
        ("x", "Script 1"),
    ]
