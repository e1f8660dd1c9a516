import io
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pytest
from openpyxl import Workbook

from slotcast.schemas.moments import read_moment
from slotcast.schemas.zones import load_zone
from slotcast.support import clock
from tests.posts.support import BLUESKY, THREADS, add, listed, picture, published
from tests.support import automation

ROWS = [("Café “crème” at 5 €", "2027-03-02 09:00", THREADS), ("Größer, wärmer; schön", "2027-03-14 18:30", BLUESKY)]
CLEAN = f'text,at,account\n{",".join(ROWS[0])}\n"{ROWS[1][0]}",{ROWS[1][1]},{BLUESKY}\n'
EXPECTED = [(ROWS[0][0], "2027-03-02T08:00:00.000Z", [THREADS]), (ROWS[1][0], "2027-03-14T17:30:00.000Z", [BLUESKY])]


def load(app, data, *arguments, fails=False):
    Path("posts.csv").write_bytes(data.encode() if isinstance(data, str) else data)
    return app("post", "import", "posts.csv", "--timezone", "Europe/Rome", *arguments, fails=fails)


def saved(app):
    return [(post["text"], post["scheduled_for"], post["accounts"]) for post in listed(app)]


def separated(separator):
    return "".join(separator.join(f'"{cell}"' for cell in row) + "\n" for row in [("text", "at", "account"), *ROWS])


def workbook(*rows, copies=()):
    book, output = Workbook(), io.BytesIO()
    for sheet in (book.active, *map(book.create_sheet, copies)):
        for row in rows:
            sheet.append(row)
    book.save(output)
    return output.getvalue()


FORMS = {
    "clean": CLEAN,
    "copied from a chat": f"```csv\n{CLEAN}```\n",
    "semicolons": separated(";"),
    "tabs in UTF-16": separated("\t").encode("utf-16"),
    "sep line": "sep=|\n" + separated("|"),
    "BOM and CRLF": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "CR": CLEAN.replace("\n", "\r"),
    "other headings": CLEAN.replace("text,at,account", " Caption ,Scheduled_At,CHANNEL"),
    "title and empty rows": "Posts, March\n\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "order shown by a row": CLEAN.replace("2027-03-02", "02/03/2027").replace("2027-03-14", "14/03/2027"),
    "serials": CLEAN.replace("2027-03-02 09:00", "46448.375").replace("2027-03-14 18:30", "46460.77083"),
    "xlsx": workbook(
        ["Plan"], [], ["Text", "At", "Account"], *([t, datetime.fromisoformat(at), a] for t, at, a in ROWS)
    ),
    "xlsx with two columns": workbook(
        ["date", "time", "text", "account"],
        *([date.fromisoformat(at[:10]), time.fromisoformat(at[11:]), t, a] for t, at, a in ROWS),
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_give_the_same_posts(app, form):
    load(app, FORMS[form])
    assert saved(app) == EXPECTED


@pytest.mark.parametrize(
    ("written", "instant"),
    [
        ("2027-03-14T09:00:00.000Z", "03-14T09:00"),
        ("2027-03-14 09:00-05:00", "03-14T14:00"),
        ("Sun, 14 Mar 2027 9:00 PM UTC+2", "03-14T19:00"),
        ("March 14th, 2027 at 9am", "03-14T08:00"),
        ("3/14/27 9:00", "03-14T08:00"),
        ("14.03.2027 9.30", "03-14T08:30"),
        ("14.03.2027 0.30", "03-13T23:30"),
        ("2027-03-28 02:30", "03-28T01:30"),  # skipped by the clocks: 03:30
        ("2027-10-31 02:30", "10-31T00:30"),  # repeated: the first
    ],
)
def test_times_as_people_write_them(written, instant):
    assert clock.iso(read_moment(written, load_zone("Europe/Rome"))) == f"2027-{instant}:00.000Z"


def test_every_bad_row_is_named_and_nothing_is_saved(app):
    rows = [
        f'"Two\nlines",2027-03-02 09:00,{THREADS},{picture("good.jpg")}',
        f"Past,2020-01-01 09:00,{THREADS}",
        "",
        f"Which,03/04/2027 09:00,{THREADS}",
        "Nobody,2027-03-02 09:00,myspace:@acme",
        f"Lost,2027-03-02 10:00,{THREADS},missing.jpg",
        f"No hour,2027-03-02,{THREADS}",
        f"#NAME?,2027-03-02 11:00,{THREADS}",
        f"Too,many,2027-03-02 12:00,{THREADS},cells",
    ]
    lines = load(app, "\n".join(["text,at,account,media", *rows]), fails=True).splitlines()[1:]
    said = {3: "past", 5: "--date-order", 6: "platform", 7: "missing.jpg", 8: "no time", 9: "#NAME?", 10: "more cells"}
    assert len(lines) == len(said)
    for line, (number, words) in zip(lines, said.items(), strict=True):
        assert f"row {number} (line {number + 1}):" in line and words in line
    assert listed(app) == [] and not list(Path("home").rglob("*.jpg"))


def bomb():
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(20 << 20))
    return output.getvalue()


@pytest.mark.parametrize(
    ("make", "said"),
    [
        (lambda: "", "no header"),
        (lambda: "text,at\nCafé — ok,1\n".encode() + "Don’t go,2".encode("cp1252"), "Line 2 is in UTF-8"),
        (lambda: CLEAN.replace("Café", '"Café'), "row 2: A double quote"),
        (lambda: CLEAN.replace("text,", "text,caption,"), "both mean text"),
        (lambda: FORMS["xlsx"][:500], "damaged"),
        (lambda: workbook(["text", "at"], copies=["Archive"]), "--sheet"),
        (bomb, "unpacks"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(app, make, said):
    assert said in load(app, make(), fails=True)


@pytest.mark.parametrize("text", ["Gaë Föté-Baçgâlé", "👩‍💻 ✅ → ★★★", "Привет"])
def test_short_utf8_is_never_taken_for_another_encoding(app, text):
    load(app, f"text,at,account\n{text},2027-03-02 09:00,{THREADS}")
    assert saved(app)[0][0] == text


def test_the_date_order_option_settles_an_ambiguous_date(app):
    load(app, f"text,at,account\nHello,03/04/2027 09:00,{THREADS}", "--date-order", "dmy")
    assert saved(app)[0][1] == "2027-04-03T07:00:00.000Z"


def test_importing_again_adds_nothing_whatever_became_of_the_posts(each_database, app):
    table = CLEAN + f"Third,2027-03-20 09:00,{THREADS}\n"
    assert "Would import 3" in load(app, table, "--check") and listed(app) == []
    load(app, table)
    third = listed(app)[2]
    assert "row 4: at: an earlier import" in load(app, table.replace("Third", "Corrected"), fails=True)
    app("post", "edit", third["id"], "--text", "Edited", "--at", "2027-03-21T09:00Z")
    app.tick()
    app.at("09:00", day=1)
    app.tick()
    assert len(published(app)) == 1
    assert "Imported 0 posts. 3 were there already." in load(app, table)
    assert "Imported 1 post," in load(app, table + f"Fourth,2027-03-22 09:00,{THREADS}\n")


def test_rows_count_against_the_daily_limit_together(app):
    rows = "".join(f"Post {hour},2027-03-02 {hour}:00,x:@acme\n" for hour in range(10, 17))
    assert "row 8: at: x:@acme would get 7 posts" in load(app, "text,at,account\n" + rows, fails=True)


def test_an_export_is_inert_and_imports_as_the_same_posts(app):
    add(app, "--first-comment", "+1", "--option", "threads.topic=Sleep", text='=SUM(A1);-2 "so"\nnext')
    add(app, "--media", picture("in/a.jpg"), text="@you", accounts=[THREADS, BLUESKY])
    add(app, at=None)
    app("post", "export", "out/posts.csv")
    assert "'=SUM(A1);'-2" in Path("out/posts.csv").read_text(encoding="utf-8")
    assert "Imported 0" in app("post", "import", "out/posts.csv")
    app("owner", "add", "other")
    app("post", "import", "out/posts.csv", "--owner", "other")

    def kept(found):
        names = "text", "scheduled_for", "accounts", "draft", "first_comment", "options"
        return sorted(repr([*(post[name] for name in names), len(post["media"])]) for post in found)

    assert kept(app.json("post", "list", "--owner", "other")) == kept(listed(app))


def test_scripts_and_hooks_import_through_the_same_reader(app):
    app.apply(automation(kind="slideshow"), automation(id="ideas", content={"topic": "Sleep"}))
    Path("scripts.csv").write_text(f"Slide 2;Slide 1;Caption\nBody;Hook;Save it\n;;No slides\nb;a;{'x' * 4001}\n")
    assert "row 3: slides" in app("automation", "import", "tips", "scripts.csv", fails=True)
    Path("scripts.csv").write_text("Slide 2;Slide 1;Caption\nBody;Hook;Save it\n")
    assert "Added 1 script" in app("automation", "import", "tips", "scripts.csv")
    assert "Added 0" in app("automation", "import", "tips", "scripts.csv")
    assert '"Hook",' in app("automation", "show", "tips", "--json")
    Path("hooks.csv").write_text("Hook\nSleep better, tonight\nOne {unknown} trick\n")
    assert "row 3: {unknown}" in app("automation", "import", "ideas", "hooks.csv", fails=True)


@pytest.mark.parametrize(
    ("written", "said"),
    [("2027-03-04 09:00-10:00", "span"), ("Mon 2027-03-04 09:00", "Thursday"), ("27-03-28 09:00", "four digits")],
)
def test_a_time_that_could_mean_two_things_is_refused(written, said):
    with pytest.raises(ValueError, match=said):
        read_moment(written, load_zone("Europe/Rome"))


def test_a_row_whose_time_was_corrected_is_not_scheduled_twice(app):
    def rows(*times):
        return "text,at,account\n" + "".join(f"Hello,{at},{THREADS}\n" for at in times)

    load(app, rows("2027-03-04 09:00"))
    for corrected in ("2027-03-04 10:00", "2027-04-03 09:00"):
        assert "post move" in load(app, rows(corrected), fails=True)
    load(app, rows("2027-03-04 09:00", "2027-03-04 18:00"))
    load(app, rows("2027-03-11 09:00"))
    assert len(listed(app)) == 3


@pytest.mark.parametrize(
    ("text", "encoding", "sure"),
    [
        ("今日はいい天気ですね", "cp932", True),
        ("今天天气很好我们出去", "gb18030", True),
        ("Zapraszamy na świeże pączki już od dziewiątej", "cp1250", True),
        ("Přijďte ochutnat naše čerstvé koláče", "cp1250", True),
        ("Découvrez notre crème brûlée dès demain", "cp1252", False),
        ("Größer, wärmer und schöner für alle", "mac_roman", True),
        ("Feliz año nuevo", "cp1252", False),
        ("It’s here", "cp1252", False),
        ("It’s here", "mac_roman", False),
        ("Café", "mac_roman", False),
    ],
)
def test_a_legacy_file_is_read_as_typed_or_asks_for_its_encoding(app, text, encoding, sure):
    data = f"text;at;account\r\n{text};2027-03-14 09:00;{THREADS}\r\n".encode(encoding)
    assert "--encoding" in load(app, data, fails=not sure)
    if not sure:
        assert listed(app) == []
        load(app, data, "--encoding", encoding)
    assert [post["text"] for post in listed(app)] == [text]


@pytest.mark.parametrize("encoding", ["klingon", "ascii", "hex"])
def test_an_encoding_that_does_not_fit_is_refused(app, encoding):
    assert "encoding: the file cannot be read as" in load(app, CLEAN, "--encoding", encoding, fails=True)


START = f"2027-03-02 09:00,{THREADS}"


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("text,notes", "Sleep more, worry less"),
        ("text,notes", "Sleep more, worry less,"),
        ("text,notes", 'She said, "yes"'),
        ("text,notes", "We have 1,500 readers"),
        ("text,notes", f"Sleep more,worry less,\n{START},Whole,"),
        ("text,,notes", "Thanks, Anna"),
        ("text, notes", "Thanks, Anna"),
        ("text,first comment", "Sleep more, worry less"),
        ("text,first comment", "We have 1,500 readers"),
        ("text,first comment", f"We have 1,500 readers\n{START},Whole,More"),
        ("text,spare", f"Now only 9,5 euro\n{START},Whole,Noted"),
        ("text, first comment", "Sleep more, worry less"),
        ("notes,text,owner", "For Anna, maybe,Hello"),
        ("notes,text", f" {BLUESKY},Hello"),
    ],
)
def test_text_cut_at_its_own_comma_is_refused(app, header, row):
    said = load(app, f"at,account,{header}\n{START},{row}\n", fails=True)
    assert "row 2: " in said and "double quotes" in said


@pytest.mark.parametrize(
    ("table", "text"),
    [
        (f'at,account,text,notes\n{START},"Sleep more, worry less", ask Anna', "Sleep more, worry less"),
        (f"at,account,text,notes\n{START},Hello,ask Anna", "Hello"),
        (f"at,account,text,notes\n{START},Hello,ask Anna,", "Hello"),
        (f"at,account,text\n{START},Hello,,\n{START},Another", "Hello"),
        (f"at,account,text,id\n{START},Tip 1,100\n{START},Tip 2,101", "Tip 1"),
        (f'at, account, text, first comment\n2027-03-02 09:00, {THREADS}, "Hello", More', "Hello"),
        (f"at,account,text,first comment\n{START}, Hello,More", "Hello"),
        (f"text,at,account,first comment\nHello,{START}, More", "Hello"),
        (f"at,account,text\n2027-03-02 09:00, {THREADS}, Hello", "Hello"),
    ],
)
def test_whole_text_beside_another_column_is_taken(app, table, text):
    load(app, table)
    assert text in [post["text"] for post in listed(app)]


def test_pictures_do_not_go_out_without_words_whose_heading_is_unknown(app):
    table = f"at,account,media,Wording\n{START},{picture('a.jpg')},Hello"
    assert "Rename one of 'Wording'" in load(app, table, fails=True)
