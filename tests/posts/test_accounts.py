"""A post goes only to an account that exists, and that its row agrees with."""

import pytest

from slotcast.sandbox import Drop
from tests.posts.support import THREADS, add, listed, picture
from tests.posts.test_import import load

X = "x:@acme"


def sheet(header, *rows):
    lines = (f"2027-03-02,{hour}:00,Post {hour},{row}\n" for hour, row in enumerate(rows, 10))
    return f"Date,Time,Caption,{header}\n{''.join(lines)}"


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (sheet("Platform", THREADS, X), []),
        (sheet("Network", THREADS, X), ["--account", "bluesky:@acme"]),
        (sheet("Channel", "Threads", "Twitter"), ["--account", X, "--account", THREADS]),
        (sheet("Platform", THREADS, "All"), ["--account", X]),
        (sheet("Platform,Account", f"Threads,{THREADS}", "X (Twitter),Twitter:@acme"), []),
        (sheet("Platform,Account", "Threads,@acme", "Twitter,@acme"), []),
        (sheet("Platform,Channel", f"Threads,{THREADS}", f",{X}"), []),
        (sheet("Platform,Network,Account", f"Threads,Organic,{THREADS}", f"X,Paid,{X}"), []),
    ],
)
def test_each_row_goes_where_its_columns_say(app, table, options):
    load(app, table, *options)
    assert [post["accounts"] for post in listed(app)] == [[THREADS], [X]]


@pytest.mark.parametrize(
    ("header", "row", "said"),
    [
        ("Platform", "Threads", "add threads:@name"),
        ("Platform", "MySpace", "not a platform"),
        ("Platform", "X @other", "not a platform"),
        ("Platform", "Twitter + FB", "add facebook:@name"),
        ("Platform,Account", f"IG,{X}", "the row's account is 'x:@acme'"),
        ("Platform,Account", f"x:@other,{X}", "the row's account is 'x:@acme'"),
    ],
)
def test_a_row_that_contradicts_its_account_is_refused(app, header, row, said):
    refusal = load(app, sheet(header, row), "--account", X, fails=True)
    assert "row 2: Platform: " in refusal and said in refusal and listed(app) == []


def test_an_id_is_held_against_the_platform(app):
    id_ = app.sandbox.postfast.account(X).id
    assert "correct one" in load(app, sheet("Platform,Channel", f"Threads,{id_}"), fails=True)
    assert "Imported 1" in load(app, sheet("Platform", "Twitter"), "--account", id_)


def test_text_is_not_lost_into_a_platform_column(app):
    table = f"at,account,text,platform\n2027-03-02 09:00,{X},Sleep more, worry less\n"
    assert "double quotes" in load(app, table, fails=True)


def test_a_refusal_uses_the_headings_of_the_sheet(app):
    said = load(app, sheet("Status,Where", f"Idea,{X}").replace("03-02", "13-45"), fails=True)
    assert "row 2: Status: 'Idea'" in said and "row 2: Date and Time: " in said and "not used: 'Where'" in said


def test_photo_url_holds_media(app):
    load(app, sheet("Photo URL", picture("a.jpg")), "--account", X)
    assert len(listed(app)[0]["media"]) == 1


def test_an_account_that_postfast_lacks_is_refused_except_in_a_draft(app):
    typo, table = ["--account", "x:@acmee"], sheet("Account", THREADS, "x:@acmee")
    assert "Did you mean x:@acme?" in app("post", "add", "--text", "Hi", *typo, "--now", fails=True)
    for options in ([], ["--check"]):
        assert "row 3: Account: x:@acmee: No such account" in load(app, table, *options, fails=True)
    assert listed(app) == []
    assert "No such account" in app("post", "schedule", add(app, "--draft", accounts=typo[1:]), fails=True)


@pytest.mark.parametrize("cause", ["no key", "down"])
def test_an_old_list_of_accounts_refuses_nothing(app, monkeypatch, cause):
    add(app)
    if cause == "down":
        app.sandbox.fail("postfast.accounts", Drop())
    else:
        monkeypatch.delenv("POSTFAST_API_KEY")
    add(app, accounts=["x:@new"])
    assert len(listed(app)) == 2
