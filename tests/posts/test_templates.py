"""Other tools' templates, and columns that a person assigns."""

from pathlib import Path

import pytest

from tests.feeds import FeedServer
from tests.posts.support import THREADS, listed, picture
from tests.posts.test_import import START, load

X, AT = "x:@acme", "2027-03-15T09:30:00.000Z"
PUBLER = (
    "Date - Intl. format or prompt,Text,Link(s) - Separated by comma for FB carousels,"
    'Media URL(s) - Separated by comma,"Title - For the video, pin, PDF ..",Label(s) - Separated by comma,'
    'Alt text(s) - Separated by ||,Comment(s) - Separated by ||,"Pin board, FB album, or Google category",'
    '"Post subtype - I.e. story, reel, PDF ..",CTA - For Facebook links or Google'
)


@pytest.fixture
def web(app, monkeypatch):
    monkeypatch.setenv("SLOTCAST_ALLOW_PRIVATE_URLS", "1")
    with FeedServer() as server:
        server.pages["/a.jpg"] = Path(picture("a.jpg")).read_bytes()
        server.pages["/w_1,h_2/b?x=1;2"] = Path(picture("b.jpg", (900, 900))).read_bytes()
        yield server


def posts(app):
    names = "text", "scheduled_for", "accounts", "first_comment"
    return [(*(post[name] for name in names), len(post["media"])) for post in listed(app)]


def test_metricool_rows_go_to_their_own_networks(app, web):
    table = (
        "Text,Date,Time,Draft,Facebook,Twitter/X,LinkedIn,GBP,Threads,Picture Url 1,Picture Url 2,Shortener,"
        "Twitter/X Can reply,Instagram Post Type,Pinterest Board,First Comment Text\n"
        f"For X 1,2027-03-15,10:30,false,false,true,false,false,false,{web.root}/a.jpg,b.jpg,false,,POST,Ideas,More\n"
        "For both,2027-03-16,10:30:00,TRUE,FALSE,TRUE,FALSE,FALSE,TRUE,,,false,,STORY,,\n"
    )
    load(app, table, "--account", X, "--account", THREADS)
    assert posts(app) == [("For X 1", AT, [X], "More", 2), ("For both", AT.replace("15", "16"), [X, THREADS], "", 0)]
    assert [(post["draft"], post["options"]) for post in listed(app)] == [(False, {}), (True, {})]


@pytest.mark.parametrize(
    ("ticks", "said"), [("false,false", "none is true"), ("true,true", "facebook:@name"), ("Hi,", "true or false")]
)
def test_ticks_that_name_no_account_are_refused(app, ticks, said):
    assert said in load(app, f"Text,At,Facebook,Twitter/X\nHi,{AT},{ticks}", "--account", X, fails=True)


def test_numbered_alt_text_goes_with_its_picture(app, web):
    header = "Text,At,Picture Url 1,Picture Url 2,Alt text picture 1,Alt text picture 2"
    load(app, f"{header}\nHi,{AT},a.jpg,b.jpg,,A square", "--account", X)
    assert listed(app)[0]["alts"] == ["", "A square"]


def test_a_platforms_own_column_sets_its_option(app):
    table = f"Text,At,Instagram,Image,Instagram Post Type\nHi,{AT},true,{picture('a.jpg')},STORY"
    load(app, table, "--account", "instagram:@acme")
    assert listed(app)[0]["options"] == {"instagram": {"type": "story"}}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (
            PUBLER + '\n2027/03/15 10:30,Hi,https://example.com/a,"WEB/a.jpg,WEB/w_1,h_2/b?x=1;2",,Spring,,More,,,',
            ("Hi\n\nhttps://example.com/a", "More", 2),
        ),
        (
            "postAtSpecificTime (YYYY-MM-DD HH:mm:ss),content,link (OGmetaUrl),imageUrls,gifUrl,videoUrls\n"
            "2027-03-15 10:30:00,Hi,,WEB/a.jpg,,",
            ("Hi", "", 1),
        ),
        ("postAtSpecificTime,content\n2027-03-15 10:30:00,Hi", ("Hi", "", 0)),
        ("15/03/2027 10:30,Hi,https://example.com/a\n", ("Hi\n\nhttps://example.com/a", "", 0)),
        ('15/03/2027 10:30,"Hi; you, all"\n', ("Hi; you, all", "", 0)),
        (
            "Text,Date,Link,Media URLs\nSee example.com,2027-03-15 10:30,example.com,WEB/a.jpg",
            ("See example.com", "", 1),
        ),
        ("Day,Date,Time,Text,Hashtags,Comments\nDay 1,2027-03-15,10:30,Hi,#a #b,Ask Ann", ("Hi\n\n#a #b", "", 0)),
        ("Day,Time,Text,Image,Video\n2027-03-15,10:30,Hi,a.jpg,", ("Hi", "", 1)),
    ],
    ids=["Publer", "HighLevel", "bare HighLevel", "Hootsuite", "no link", "link", "day and date", "image and video"],
)
def test_a_template_gives_its_posts_whole(app, web, table, expected):
    load(app, table.replace("WEB", web.root), "--account", THREADS)
    assert posts(app) == [(expected[0], AT, [THREADS], *expected[1:])]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [
        ("Poll Option 1", "Tea"),
        ("Artwork", "https://example.com/a"),
        ("Threads Reply Control", "Mentions"),
        ("Text (German)", "Hallo"),
    ],
)
def test_a_column_that_would_change_a_post_waits_for_a_decision(app, heading, cell):
    table = f"at,account,text,{heading}\n{START},Hi,{cell}"
    assert "--column 4=ignore" in load(app, table, fails=True) and listed(app) == []
    load(app, table, "--column", f"{heading}=ignore")
    assert [post["text"] for post in listed(app)] == ["Hi"]


def test_columns_can_be_assigned(app):
    table = f"Piano di marzo\nQuando;Testo;Dove;Note\n2027-03-15 10:30;Ciao;{X};Segue"
    assert "No column is named text. Rename one of 'Quando', 'Testo'" in load(app, table, fails=True)
    assert "no single column" in load(app, table, "--column", "Nessuna=text", fails=True)
    load(app, table, *(f"--column={each}" for each in ("quando=at", "Testo=text", "3=account", "Note=first comment")))
    assert posts(app) == [("Ciao", AT, [X], "Segue", 0)]


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ("Date,Time (EST),Text\n2027-03-15,10:30,Hi", "no time of day"),
        ("15/03/2027 10:30,Sleep more, worry less", "double quotes"),
        (PUBLER + "\n2027/03/15 10:30,Hi,,,,,,One||Two,,,", "several comments"),
        ("Date,Account\n2027-03-15 10:30,x:@acme", "No column is named text"),
    ],
)
def test_what_a_template_cannot_say_is_refused(app, table, said):
    assert said in load(app, table, "--account", X, fails=True)


def test_a_web_address_is_fetched_once_and_within_the_guards(app, web, monkeypatch):
    def table(path):
        return "text,at,account,media\n" + "".join(f"{text},{START},{web.root}{path}\n" for text in "AB")

    web.pages["/share"] = 200, {"Content-Type": "text/html"}, b"<html>"
    web.pages["/broken.jpg"] = b"no picture"
    assert "HTTP 404" in load(app, table("/gone.jpg"), fails=True) and len(web.requests) == 1
    assert "is a web page" in load(app, table("/share"), fails=True)
    assert f"media: {web.root}/broken.jpg: " in load(app, table("/broken.jpg"), fails=True)
    monkeypatch.delenv("SLOTCAST_ALLOW_PRIVATE_URLS")
    assert "private address" in load(app, table("/a.jpg"), fails=True) and len(web.requests) == 3
