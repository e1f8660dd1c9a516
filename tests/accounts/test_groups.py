from pathlib import Path

import pytest

from tests.accounts.test_caps import A, B, beta, entries, sent  # noqa: F401
from tests.support import automation, moment


@pytest.mark.parametrize("per_account", [False, True])
def test_an_automation_follows_its_group_at_once(app, per_account):
    grouped = automation(accounts=["Group:DE"], per_account=per_account)
    assert "no account is in group:de" in app.apply(grouped, fails=True)
    app("account", "set", A, "--group", "de")
    app.apply(grouped)
    app.tick()
    app("account", "set", B, "--group", "de")
    app.tick()
    assert sent(app) == sent(app, B) == [moment("11:00")]
    app("account", "set", A, "--leave-group", "de")
    assert (sent(app), sent(app, B)) == ([], [moment("11:00")])
    assert "unchanged" in app.apply(grouped)
    assert "group:de" in (shown := app("automation", "show", "tips"))
    assert B not in shown
    assert "left empty" in app("account", "set", "group:de", "--no-groups", fails=True)


def test_an_account_cannot_join_a_group_whose_posts_it_cannot_take(app):
    app("account", "set", A, "--group", "de")
    app.apply(automation(accounts=["group:de"]))
    assert "takes no text posts" in app("account", "set", "tiktok:@acme", "--group", "de", fails=True)


def test_a_group_stands_for_its_accounts_in_posts_sheets_pauses_and_the_calendar(app):
    app("account", "set", A, B, "x:@acme", "--group", "de")
    add = "post", "add", "--text", "Hallo", "--at", "2027-03-01T15:00Z", "--account"
    assert "did you mean group:de" in app(*add, "group:dee", fails=True)
    assert app.json(*add, "group:de", "--account", A)["accounts"] == [A, B, "x:@acme"]
    Path("posts.csv").write_text("account,platform,time,text\ngroup:de,Threads,2027-03-01T16:00Z,Moin\n")
    app("post", "import", "posts.csv")
    app.apply(automation(kind="slideshow"))
    assert [entry.accounts for entry in entries(app, account="group:de")] == [[A, B, "x:@acme"], [A, B]]
    app("account", "pause", "group:de")
    assert sum(each["paused"] for each in app.json("account", "list")) == 3
    app("account", "resume", "group:de")
    assert not any(each["paused"] for each in app.json("account", "list"))
